"""Ranks, selects and formats passages."""
