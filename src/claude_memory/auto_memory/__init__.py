"""Audits, fixes and retrieves the auto-memory notes that Claude Code keeps for a project."""
