"""Moves text between instruction files, rules, modules and the archive."""
