"""Rejects text that would be misread, or that would cost the parser too much time or memory."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from claude_memory.core.errors import UnreadableError

MAX_LINES = 500_000
MAX_LINE_CHARS = 4_000_000
MAX_AT_SIGNS = 100_000  # Each may be an import, which costs a file system lookup.
# The parser allocates a node for each syntax mark and table cell, so these determine its memory.
MAX_SYNTAX_MARKS = MAX_TABLE_CELLS = 3_000_000
_SYNTAX_MARKS = (*"[]*_`<>|!&\\\r", *(bullet + space for bullet in "-+.)" for space in " \t"))
_MARK_INITIALS = "".join(mark[0] for mark in _SYNTAX_MARKS).encode()
_UTF16_LINE_ENDING = re.compile("\0[^\0]\0\n")  # As `>>` appends it in Windows PowerShell.


def validate_text(text: str, name: str) -> None:
    """Raise UnreadableError for the file `name` if `text` is misencoded or exceeds a limit."""
    if match := _UTF16_LINE_ENDING.search(text):
        line = text.count("\n", 0, match.start()) + 1
        raise UnreadableError(name, "has text in UTF-16; save it all as UTF-8", line)
    body = text.rstrip()
    if "\r" in body and "\n" not in body:
        raise UnreadableError(name, "ends its lines with CR alone; save it with LF or CRLF")
    for count, limit, unit in _measure_text(text):
        if count > limit:
            problem = f"is over the limit of {limit:,} {unit}; split it into smaller files"
            raise UnreadableError(name, problem)


def _measure_text(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield (count, limit, unit), cheapest first, skipping limits that `text` is too short for."""
    line_count = text.count("\n")
    yield line_count, MAX_LINES, "lines"
    yield text.count("@"), MAX_AT_SIGNS, "@ signs"
    if len(text) > MAX_SYNTAX_MARKS:
        yield _count_syntax_marks(text), MAX_SYNTAX_MARKS, "Markdown marks"
        yield max(map(len, text.split("\n"))), MAX_LINE_CHARS, "characters in a line"
    if text.count("|") * line_count > MAX_TABLE_CELLS:
        yield _estimate_cell_count(text.split("\n")), MAX_TABLE_CELLS, "table cells"


def _count_syntax_marks(text: str) -> int:
    """Return the count, or an upper bound if that is within the limit. It takes only one pass."""
    data = text.encode(errors="replace")
    upper_bound = len(data) - len(data.translate(None, _MARK_INITIALS))
    if upper_bound <= MAX_SYNTAX_MARKS:
        return upper_bound
    return sum(map(text.count, _SYNTAX_MARKS))


def _estimate_cell_count(lines: Sequence[str]) -> int:
    """Return an upper bound. The parser pads each short row to the width of its table."""
    cell_count = 0
    for _, group in groupby(lines, lambda line: not line.strip(" \t\r")):
        rows = list(group)
        cell_count += len(rows) * max(row.count("|") for row in rows)
    return cell_count
