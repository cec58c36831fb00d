"""Computes how much of MEMORY.md or an instruction file Claude Code loads."""

from typing import NamedTuple

from claude_memory.markdown.document import Document

MAX_LINES = 200
MAX_UTF16_LENGTH = 25_000


class IndexLoad(NamedTuple):
    line_count: int
    utf16_length: int  # UTF-16 code units, which the client calls characters.
    first_truncated_line: int | None  # The first line that is not loaded.

    def __str__(self) -> str:
        return (
            f"{self.line_count:,} of {MAX_LINES} lines, "
            f"{self.utf16_length:,} of {MAX_UTF16_LENGTH:,} characters"
        )


def measure_index_load(document: Document) -> IndexLoad:
    lines = _list_loaded_lines(document)
    utf16_length = -1  # The last line has no line ending.
    first_truncated_line = None
    for line_count, (line_number, text) in enumerate(lines, 1):
        utf16_length += len(text.encode("utf-16-le")) // 2 + 1
        is_over_limit = line_count > MAX_LINES or utf16_length > MAX_UTF16_LENGTH
        if is_over_limit and first_truncated_line is None:
            first_truncated_line = line_number
    return IndexLoad(len(lines), max(utf16_length, 0), first_truncated_line)


def count_loaded_bytes(document: Document) -> int:
    """Return the size of the instruction file `document` without the lines that are stripped."""
    if not document.frontmatter.end and "<!--" not in document.text:
        return len(document.data)  # Avoids parsing.
    stripped_lines = _find_stripped_lines(document)
    return len(document.data) - sum(len(document.lines[n - 1].encode()) for n in stripped_lines)


def _find_stripped_lines(document: Document) -> set[int]:
    """Return the line numbers of frontmatter, block comments, and blank lines after either."""
    stripped_lines = set(range(document.frontmatter.end + 1))  # Line 0 strips leading blank lines.
    for block in document.blocks:
        if block.kind == "comment":
            stripped_lines.update(range(block.start, block.end + 1))
    for line_number, line in enumerate(document.lines, 1):
        if line_number - 1 in stripped_lines and not line.strip():
            stripped_lines.add(line_number)
    return stripped_lines - {0}


def _list_loaded_lines(document: Document) -> list[tuple[int, str]]:
    """Return the number and text of each line that the client keeps, before it truncates."""
    stripped_lines = _find_stripped_lines(document)
    # Stripping comments also converts every line ending to LF.
    has_comment = any(block.kind == "comment" for block in document.blocks)
    line_ending = "\r\n" if has_comment else "\n"
    lines = [
        (line_number, line.rstrip(line_ending))
        for line_number, line in enumerate(document.lines, 1)
        if line_number not in stripped_lines
    ]
    while lines and not lines[-1][1].strip():
        lines.pop()
    if lines:
        line_number, text = lines[-1]
        lines[-1] = (line_number, text.rstrip())
    return lines
