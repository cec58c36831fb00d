"""Convert a record between its list item form and the section that `promote` writes."""

import textwrap

from claude_memory.markdown.blocks import Block
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import LineEdit
from claude_memory.markdown.record_syntax import InboxRecord


def format_section(record: InboxRecord, heading_level: int = 2) -> str:
    first_line, _, continuation = record.body.partition("\n")
    heading = f"{'#' * heading_level} {record.title}"
    return f"{heading}\n\nRecorded {record.date} {first_line}\n{textwrap.dedent(continuation)}"


def build_replacement_edit(module: Document, old: InboxRecord, new: InboxRecord) -> LineEdit:
    """Return an edit that replaces the promoted record `old` in `module` with `new`."""
    heading, *_ = _get_blocks_from(module, old.start)
    return LineEdit(old.start, old.end, format_section(new, heading.level).rstrip().split("\n"))


def build_removal_edit(module: Document, record: InboxRecord) -> LineEdit:
    """Return an edit that removes `record`. Its heading stays if other text depends on it."""
    heading, _, *later_blocks = _get_blocks_from(module, record.start)
    if heading.level == 1 or has_additional_text(module, record):
        return LineEdit(heading.end + 1, record.end)
    if later_blocks:
        return LineEdit(record.start, later_blocks[0].start - 1)
    earlier_end = max((block.end for block in module.blocks if block.end < record.start), default=0)
    return LineEdit(max(earlier_end, module.frontmatter.end) + 1, record.end)


def has_additional_text(module: Document, record: InboxRecord) -> bool:
    """Return whether the section of `record` has more than its heading and first paragraph."""
    heading, _, *later_blocks = _get_blocks_from(module, record.start)
    if not later_blocks:
        return False
    return later_blocks[0].kind != "heading" or later_blocks[0].level > heading.level


def _get_blocks_from(module: Document, line: int) -> list[Block]:
    return [block for block in module.blocks if block.start >= line]
