"""Reject text that must not be written to files that a whole team reads."""

from collections.abc import Mapping

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.escaping import collapse_to_line
from claude_memory.private_memory.leak_detection import validate_no_private_text
from claude_memory.secret_scanning.scanner import find_secrets


def validate_shareable(fields: Mapping[str, str]) -> None:
    """Raise if a value of `fields` has a secret or private text. The error omits the value."""
    for name, text in fields.items():
        # Collapsing whitespace can both create and hide a match.
        for variant in dict.fromkeys([text, collapse_to_line(text, f"the {name}")]):
            if secrets := find_secrets(variant):
                raise ClaudeMemoryError(
                    f"nothing was saved: the {name} appears to contain a secret "
                    f"({secrets[0].kind}); name the variable or vault entry instead of its value"
                )
    validate_no_private_text(*fields.values())
