"""Tokenization, word frequencies and slugs."""
