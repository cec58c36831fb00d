"""Models what the Claude Code client reads and loads."""
