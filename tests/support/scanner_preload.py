"""Importing this loads the secret scanner's rules, which would take half of each command's time."""

from claude_memory.secret_scanning import scanner

scanner._get_scanner()
