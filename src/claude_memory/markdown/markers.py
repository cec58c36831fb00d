"""Managed blocks: generated text in a user's file, between a pair of marker comments."""

from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import append_block

ROUTING_MARKER = "bootstrap"  # The stored name of the block that holds the routing table.


def format_marker(name: str, boundary: str) -> str:
    """Return the marker of the block `name`. `boundary` is "start" or "end"."""
    return f"<!-- claude_memory:{name}:{boundary} -->"


def find_managed_block(document: Document, name: str) -> tuple[int, int] | None:
    """Return the lines of the two markers of the block `name`, or None if it is absent.

    A marker counts only if it is alone on its line and outside code.
    """
    if f"claude_memory:{name}:" not in document.text:
        return None
    expected_markers = [format_marker(name, "start"), format_marker(name, "end")]
    markers, line_numbers = [], []
    for block in document.blocks:
        if block.kind == "code":
            continue
        for line_number in range(block.start, block.end + 1):
            line = document.lines[line_number - 1].rstrip()
            if line in expected_markers:
                markers.append(line)
                line_numbers.append(line_number)
    if not markers:
        return None
    if markers != expected_markers:
        start, end = expected_markers
        problem = f"needs one `{start}` followed by one `{end}`; restore or remove a marker"
        raise UnreadableError(document.name, problem, line_numbers[-1])
    return line_numbers[0], line_numbers[1]


def set_managed_block(document: Document, name: str, body: str) -> bytes:
    """Return the bytes of `document` with `body` in the block `name`, appending it if absent."""
    block = f"{format_marker(name, 'start')}\n{body}{format_marker(name, 'end')}\n"
    span = find_managed_block(document, name)
    if span is None:
        return append_block(document, block).data
    before, after = document.lines[: span[0] - 1], document.lines[span[1] :]
    return document.encode_text("".join([*before, block.replace("\n", document.newline), *after]))
