"""Builds the search index from memory files. Only `corpus` is on the prompt path."""
