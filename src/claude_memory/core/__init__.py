"""Errors, paths, git, hashing and atomic writes."""

__version__ = "0.2.0"
