"""The automatic fixes of `audit --apply`."""
