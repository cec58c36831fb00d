"""Parses git's merge conflict markers."""

import re
from typing import NamedTuple

from claude_memory.markdown.document import Document

_MARKER = re.compile(r"([<|=>])\1{6}(?:\s|$)")


class Conflict(NamedTuple):
    """`start` and `end` are the lines of the outer markers. `base` needs git's diff3 style."""

    start: int
    end: int
    ours: str
    base: str
    theirs: str


def find_conflict_marker_lines(document: Document) -> list[int]:
    """Return the lines of `document` that open or close a conflict, even an incomplete one.

    `=======` does not count, because it also underlines a heading.
    """
    if "<<<<<<<" not in document.text and ">>>>>>>" not in document.text:
        return []
    return [
        line_number
        for line_number, line in enumerate(document.lines, 1)
        if _get_marker_character(line) in ("<", ">")
    ]


def blank_conflict_markers(document: Document) -> Document:
    """Return `document` with blank lines for its markers. All sides and line numbers are kept."""
    if not find_conflict_marker_lines(document):
        return document
    lines = ("\n" if _get_marker_character(line) else line for line in document.lines)
    return Document("".join(lines).encode(), document.name)


def find_conflicts(document: Document) -> list[Conflict]:
    """Return the complete conflicts in `document`, including those in code blocks."""
    if not find_conflict_marker_lines(document):
        return []
    conflicts = []
    start = 0
    open_marker = ""
    lines_by_marker: dict[str, list[str]] = {}
    for line_number, line in enumerate(document.lines, 1):
        marker = _get_marker_character(line)
        if marker == "<":
            start, open_marker = line_number, marker
            lines_by_marker = {"<": [], "|": [], "=": []}
        elif (open_marker, marker) in (("<", "|"), ("<", "="), ("|", "=")):
            open_marker = marker
        elif (open_marker, marker) == ("=", ">"):
            ours, base, theirs = map("".join, lines_by_marker.values())
            conflicts.append(Conflict(start, line_number, ours, base, theirs))
            open_marker = ""
        elif open_marker:
            lines_by_marker[open_marker].append(line)
    return conflicts


def is_in_code(document: Document, line: int) -> bool:
    return any(
        block.kind == "code" and block.start < line <= block.end for block in document.blocks
    )


def _get_marker_character(line: str) -> str:
    return line[0] if _MARKER.match(line) else ""
