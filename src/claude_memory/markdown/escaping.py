"""Escapes user text so that Markdown renders it literally."""

import re

from claude_memory.core.errors import ClaudeMemoryError

# Control characters, and characters that reorder or hide the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e001f]")
# Claude Code reads ` @path` and comments even inside a code span, if that is in a list item.
_CODE_SPAN = re.compile(r"(?<![`\\])(`(?:(?!\s@|<!--)[^`])+`)(?!`)")
_SYNTAX_PATTERN = r"\\(?![^\W_])|`|<(?=[A-Za-z/!?])|(?<![^\W_])@|(?<=\])\("


def collapse_to_line(text: str, name: str) -> str:
    """Return `text` as one line of visible characters. `name` identifies it in error messages."""
    if re.search("[\ud800-\udfff]", text):
        raise ClaudeMemoryError(f"{name} is not valid Unicode; pass it as UTF-8")
    return " ".join(_INVISIBLE.sub(" ", text).split())


def escape_markdown(line: str, extra_characters: str = "") -> str:
    """Escape the imports, links, tags, comments and `extra_characters` in `line`.

    Code spans and all other text are unchanged.
    """
    syntax = re.compile("|".join([_SYNTAX_PATTERN, *map(re.escape, extra_characters)]))
    parts = _CODE_SPAN.split(line)
    parts[::2] = [syntax.sub(r"\\\g<0>", prose) for prose in parts[::2]]
    return "".join(parts)
