"""Parses MEMORY.md into entries, which refer to notes, and inline text, which does not."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from claude_memory.auto_memory.note import Note
from claude_memory.auto_memory.references import Reference, find_bare_names
from claude_memory.markdown.blocks import Block, iterate_heading_paths

ENTRY_LENGTH_LIMIT = 150  # Exclusive, in characters.
_LINK_LABEL = re.compile(r"\[([^\[\]]+)\]")
_LIST_MARKER = re.compile(r"[\s>]*(?:[-*+]|\d+[.)])\s")
_INTRODUCTION = re.compile(r"(?i)\b(?:index|pointers?|memories|one line)\b|索引|индекс")
_NOTE_FILE_NAME = re.compile(r"[^A-Z/\s]+\.md")

type LinkResolver = Callable[[Reference, Note], str | None]


class IndexEntry(NamedTuple):
    line: int
    text: str
    references: list[Reference]
    targets: list[str]  # The paths of the notes that `references` resolve to.
    continuation_lines: range = range(0)


class InlineText(NamedTuple):
    """Lines `start` to `end` of the index, which refer to no note."""

    heading: str
    start: int
    end: int
    is_whole_block: bool


class ParsedIndex(NamedTuple):
    entries: list[IndexEntry]
    inline_texts: list[InlineText]


def parse_index(index: Note, resolve_link: LinkResolver) -> ParsedIndex:
    entries_by_line = _find_entries(index, resolve_link)
    parsed = ParsedIndex([], [])
    blocks = index.document.blocks
    for (block, headings), next_block in zip_longest(iterate_heading_paths(blocks), blocks[1:]):
        heading = headings[-1].title if headings else ""
        entry_lines = [line for line in _get_line_range(block) if line in entries_by_line]
        if not entry_lines:
            precedes_entry = next_block is not None and next_block.start in entries_by_line
            if not _is_boilerplate(index, block, precedes_entry):
                parsed.inline_texts.append(InlineText(heading, block.start, block.end, True))
        elif block.kind in ("item", "paragraph") and entry_lines == [block.start]:
            entry = entries_by_line[block.start]
            parsed.entries.append(entry._replace(continuation_lines=_get_line_range(block)[1:]))
        else:
            parsed.entries.extend(entries_by_line[line] for line in entry_lines)
            for line in _find_inline_lines(index, block, set(entry_lines)):
                parsed.inline_texts.append(InlineText(heading, line, line, False))
    return parsed


def _get_line_range(block: Block) -> range:
    return range(block.start, block.end + 1)


def _is_boilerplate(index: Note, block: Block, precedes_entry: bool) -> bool:
    """Return whether `block` is a heading, a comment, or a one-line introduction to entries."""
    if block.level or block.kind in ("comment", "rule", "definitions"):
        return True
    if block.kind not in ("paragraph", "quote"):
        return False
    text = index.document.get_text(block.start, block.end).strip()
    if "\n" in text or len(text) >= ENTRY_LENGTH_LIMIT:
        return False
    if precedes_entry and text.endswith((":", "：")):
        return True
    return block in index.document.blocks[:2] and bool(_INTRODUCTION.search(text))


def _find_inline_lines(index: Note, block: Block, entry_lines: set[int]) -> Iterator[int]:
    """Yield the lines of `block` that are neither in `entry_lines` nor the label of an entry."""
    if block.kind in ("html", "definitions"):
        return
    lines = index.document.lines
    header_line_count = 2 if block.kind == "table" else 0
    for line_number in _get_line_range(block)[header_line_count:]:
        line = lines[line_number - 1]
        if line_number in entry_lines or not line.strip().strip("> "):
            continue
        if line_number + 1 in entry_lines and _is_label(line, next_line=lines[line_number]):
            continue
        yield line_number


def _is_label(line: str, next_line: str) -> bool:
    """Return whether `line` ends in a colon, or is the parent list item of `next_line`."""
    if line.strip().endswith((":", "：")):
        return True
    parent_marker, child_marker = _LIST_MARKER.match(line), _LIST_MARKER.match(next_line)
    return bool(parent_marker and child_marker and child_marker.end() > parent_marker.end())


def _find_entries(index: Note, resolve_link: LinkResolver) -> dict[int, IndexEntry]:
    links_by_line = _group_links_by_line(index)
    entries = {}
    for block in index.document.blocks:
        if block.kind in ("code", "comment", "definitions"):
            continue
        for line_number in _get_line_range(block):
            links = links_by_line[line_number]
            references = [*links, *_find_note_names(index, line_number, links, resolve_link)]
            if references:
                text = index.document.lines[line_number - 1].rstrip()
                paths = (resolve_link(reference, index) for reference in references)
                targets = list(dict.fromkeys(filter(None, paths)))
                entries[line_number] = IndexEntry(line_number, text, references, targets)
    return entries


def _group_links_by_line(index: Note) -> defaultdict[int, list[Reference]]:
    """Group the links of `index`. A link definition counts on each line that uses its label."""
    links_by_line = defaultdict(list)
    for link in index.links:
        links_by_line[link.line].append(link)
    definitions = {}
    for block in index.document.blocks:
        if block.kind != "definitions":
            continue
        for line_number in _get_line_range(block):
            label = _LINK_LABEL.search(index.document.lines[line_number - 1])
            if label and line_number in links_by_line:
                definitions[label[1].lower()] = links_by_line.pop(line_number)[0]
    if definitions:
        for line_number, line in enumerate(index.prose_lines, 1):
            labels = _LINK_LABEL.findall(line.lower())
            links_by_line[line_number] += [definitions[key] for key in labels if key in definitions]
    return links_by_line


def _find_note_names(
    index: Note, line_number: int, links: list[Reference], resolve_link: LinkResolver
) -> Iterator[Reference]:
    """Yield the note names after `links`. An unresolved one must be a leading file name."""
    links_end = max((link.end for link in links if link.line == line_number), default=0)
    for reference in find_bare_names(index.document.lines[line_number - 1], line_number):
        if reference.start < links_end:
            continue
        is_file_name = _NOTE_FILE_NAME.fullmatch(reference.name)
        if resolve_link(reference, index) or (reference.style == "leading name" and is_file_name):
            yield reference
