"""The rules of `check`, which also validate every transaction."""
