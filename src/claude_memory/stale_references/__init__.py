"""Finds the references in memory that the repository no longer satisfies."""
