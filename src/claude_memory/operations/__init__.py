"""Applies plans and builds reports for the entry points."""
