"""Splits a document into its `#` and `##` sections, and edits its lines.

Edits preserve the byte order mark and the bytes of every line that they do not change.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from claude_memory.markdown.blocks import Block
from claude_memory.markdown.document import Document


class Section(NamedTuple):
    title: str
    level: int  # 0 for the text above the first heading.
    start: int
    end: int  # The last non-blank line.
    blocks: list[Block]  # Excludes the heading.


class LineEdit(NamedTuple):
    """Replaces lines `start` to `end`, inclusive, with `lines`, which have no line endings."""

    start: int
    end: int
    lines: Sequence[str] = ()

    @classmethod
    def insert_after(cls, line: int, lines: Sequence[str]) -> LineEdit:
        return cls(line + 1, line, lines)


def split_sections(document: Document) -> list[Section]:
    groups: list[list[Block]] = []
    for block in document.blocks:
        if not groups or _is_section_heading(block):
            groups.append([])
        groups[-1].append(block)
    return [_build_section(group) for group in groups]


def get_lines_without_endings(document: Document, start: int, end: int) -> list[str]:
    return [line.rstrip("\r\n") for line in document.lines[start - 1 : end]]


def apply_edits(document: Document, edits: Iterable[LineEdit]) -> bytes:
    """Return the bytes of `document` after `edits`, which must not overlap."""
    lines: list[str] = []
    consumed_count = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        lines += document.lines[consumed_count : edit.start - 1]
        if edit.lines and lines and not lines[-1].endswith("\n"):
            lines[-1] += document.newline
        lines += [line + document.newline for line in edit.lines]
        consumed_count = max(consumed_count, edit.end)
    return document.encode_text("".join(lines + document.lines[consumed_count:]))


def build_append_edit(document: Document, lines: Sequence[str]) -> LineEdit:
    """Return an edit that appends `lines` to `document` after a blank line."""
    if document.lines and document.lines[-1].strip():
        lines = ["", *lines]
    return LineEdit.insert_after(len(document.lines), lines)


def build_list_item_edit(
    document: Document, section: Section | None, title: str, item: str
) -> LineEdit:
    """Return an edit that adds `item` to the last list of `section`, or to a new one, `title`."""
    if section is None:
        return build_append_edit(document, [f"## {title}", item])
    items = [block for block in section.blocks if block.kind == "item"]
    if items:
        return LineEdit.insert_after(items[-1].end, [item])
    if section.blocks:
        return LineEdit.insert_after(section.end, ["", item])
    return LineEdit.insert_after(section.end, [item])


def append_block(document: Document, text: str) -> Document:
    """Return `document` with a blank line and `text` appended. `text` has LF line endings."""
    return _apply_edit(document, build_append_edit(document, _split_lines(text)))


def insert_text(document: Document, line: int, text: str) -> Document:
    """Return `document` with `text` inserted before `line`. `text` has LF line endings."""
    return _apply_edit(document, LineEdit.insert_after(line - 1, _split_lines(text)))


def replace_lines(document: Document, replacements: Mapping[int, str | None]) -> Document:
    """Return `document` with `replacements`, keyed by line number. None deletes a line.

    A replaced line keeps its own line ending.
    """
    lines = []
    for line_number, line in enumerate(document.lines, 1):
        if line_number not in replacements:
            lines.append(line)
        elif (replacement := replacements[line_number]) is not None:
            line_ending = line[len(line.rstrip("\r\n")) :]
            lines.append(replacement + line_ending)
    return Document(document.encode_text("".join(lines)), document.name)


def _apply_edit(document: Document, edit: LineEdit) -> Document:
    return Document(apply_edits(document, [edit]), document.name)


def _split_lines(text: str) -> list[str]:
    """Split `text` at LF only, unlike `str.splitlines`."""
    if not text:
        return []
    return text.removesuffix("\n").split("\n")


def _is_section_heading(block: Block) -> bool:
    # In notes, a setext heading is usually a line of prose with a horizontal rule under it.
    return block.kind == "heading" and block.level <= 2 and block.start == block.end


def _build_section(blocks: list[Block]) -> Section:
    first, last = blocks[0], blocks[-1]
    if _is_section_heading(first):
        return Section(first.title, first.level, first.start, last.end, blocks[1:])
    return Section("", 0, first.start, last.end, blocks)
