"""Splits a document into chunks of a few hundred characters."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.blocks import Block, iterate_heading_paths
from claude_memory.markdown.document import Document
from claude_memory.markdown.elements import find_enclosing_tags, is_markup_only
from claude_memory.markdown.markers import ROUTING_MARKER, find_managed_block
from claude_memory.markdown.section_triggers import Triggers, parse_trigger_comments

TARGET_CHARS = 450  # Adjacent blocks are joined up to this length.
MAX_BLOCK_CHARS = 1600  # A longer block is divided, and a longer line becomes excerpts.

_LINK_TARGET = re.compile(r"\]\([^)]{0,500}\)")
_EMBEDDED_FILE = re.compile(r";base64,[A-Za-z0-9+/=]{100,}")  # Such as a pasted screenshot.
_EXCERPT_BOUNDARIES = [re.compile(r"[.;!?]\s+|[。！？]"), re.compile(r"\s+|[、，]")]
_IMAGE = r"!\[[^\]]{0,200}\](?:\([^)]{0,500}\)|\[[^\]]{0,100}\])"
_BADGE = re.compile(rf"\[{_IMAGE}\](?:\([^)]{{0,500}}\)|\[[^\]]{{0,100}}\])")


class Chunk(NamedTuple):
    start: int
    end: int
    heading_path: tuple[str, ...]
    text: str  # Preceded by the opening tags of the XML elements around it.
    is_excerpt: bool = False
    opens_section: bool = False
    triggers: tuple[Triggers, ...] = ()  # Of its section and of the sections around that.


def normalize_line(line: str) -> str:
    """Return `line` without what a move may change: link targets, heading level and spacing."""
    if "](" in line:
        line = _LINK_TARGET.sub("]", line)
    return line.strip().lstrip("#")


def split_into_chunks(document: Document, known_lines: Container[str] = ()) -> Iterator[Chunk]:
    """Yield the chunks of `document`, except text that consists of `known_lines`."""
    enclosing_tags = find_enclosing_tags(document)
    for chunk in _join_units(document, known_lines, enclosing_tags):
        if tags := enclosing_tags.get(chunk.start):
            chunk = chunk._replace(text="\n".join([*tags, chunk.text]))
        yield chunk


def _join_units(
    document: Document, known_lines: Container[str], enclosing_tags: dict[int, tuple[str, ...]]
) -> Iterator[Chunk]:
    pending: Chunk | None = None
    for unit in _iterate_units(document):
        is_copy = bool(known_lines) and _is_known_text(document, unit, known_lines)
        if (
            pending
            and not is_copy
            and _can_join(pending, unit)
            and enclosing_tags.get(pending.start) == enclosing_tags.get(unit.start)
        ):
            pending = _append_unit(document, pending, unit)
            continue
        if pending:
            yield pending
        pending = None if is_copy else unit
    if pending:
        yield pending


def _is_known_text(document: Document, unit: Chunk, known_lines: Container[str]) -> bool:
    lines = filter(str.strip, document.lines[unit.start - 1 : unit.end])
    return all(normalize_line(line) in known_lines for line in lines)


def _can_join(pending: Chunk, unit: Chunk) -> bool:
    if pending.is_excerpt or unit.is_excerpt or unit.opens_section:
        return False
    joined_length = len(pending.text) + len(unit.text)
    if pending.text.rstrip("*").endswith((":", "：")):  # A lead-in stays with its list or command.
        return joined_length <= MAX_BLOCK_CHARS
    return joined_length <= TARGET_CHARS


def _append_unit(document: Document, pending: Chunk, unit: Chunk) -> Chunk:
    separator = "\n" if document.lines[unit.start - 2].strip() else "\n\n"
    text = unit.text
    if text.startswith("|"):  # A table row, which need not repeat the header here.
        text = _clean_text(document.get_text(unit.start, unit.end))
    return pending._replace(end=unit.end, text=pending.text + separator + text)


def _iterate_units(document: Document) -> Iterator[Chunk]:
    """Yield the smallest pieces that a chunk is made of."""
    section_triggers = _read_section_triggers(document)
    empty_heading: Chunk | None = None
    level = 0
    routing_table_lines = _find_routing_table(document)
    for block, headings in iterate_heading_paths(document.blocks):
        if block.start in routing_table_lines:
            continue

        template = Chunk(block.start, block.end, tuple(heading.title for heading in headings), "")
        if section_triggers:
            starts = (0, *(heading.start for heading in headings))
            triggers = tuple(section_triggers[n] for n in starts if n in section_triggers)
            template = template._replace(triggers=triggers)
        if block.level:
            if empty_heading and block.level <= level:
                yield empty_heading  # A heading with nothing under it is itself the text.
            empty_heading = template._replace(text=block.title, opens_section=True)
            level = block.level
        elif _has_content(document, block):
            for unit in _split_block(document, block, template):
                yield unit._replace(opens_section=True) if empty_heading else unit
                empty_heading = None
    if empty_heading:
        yield empty_heading


def _find_routing_table(document: Document) -> range:
    """Return the lines of rollover's generated block, which only repeats the modules' names."""
    try:
        span = find_managed_block(document, ROUTING_MARKER)
    except UnreadableError:  # `check` reports the markers.
        span = None
    return range(*span) if span else range(0)


def _read_section_triggers(document: Document) -> dict[int, Triggers]:
    """Map the line of each heading to its triggers. Line 0 stands for the whole file."""
    section_triggers: dict[int, Triggers] = {}
    if "memory:" not in document.text:
        return section_triggers
    for block, headings in iterate_heading_paths(document.blocks):
        if block.kind in ("comment", "html"):
            triggers = parse_trigger_comments(document.get_text(block.start, block.end))
            if any(triggers):
                line = headings[-1].start if headings else 0
                section_triggers[line] = section_triggers.get(line, Triggers()).merge(triggers)
    return section_triggers


def _has_content(document: Document, block: Block) -> bool:
    """Return False for comments, horizontal rules, bare tags and rows of badges."""
    if block.kind in ("comment", "rule"):
        return False
    if block.kind not in ("html", "paragraph"):
        return True
    text = document.get_text(block.start, block.end)
    if text.startswith("[![") and not re.sub(_IMAGE, "", _BADGE.sub("", text)).strip():
        return False
    return not is_markup_only(text)


def _split_block(document: Document, block: Block, template: Chunk) -> Iterator[Chunk]:
    block_text = document.get_text(block.start, block.end)
    if len(block_text) <= MAX_BLOCK_CHARS:
        yield template._replace(text=_clean_text(block_text))
        return
    header = document.lines[block.start - 1] if block.kind == "table" else ""
    for start, next_start in pairwise([block.start, *block.split_lines, block.end + 1]):
        text = document.get_text(start, next_start - 1)
        if len(text) > MAX_BLOCK_CHARS:
            for line_number in range(start, next_start):
                line_template = template._replace(start=line_number, end=line_number)
                yield from _split_line(document.lines[line_number - 1], line_template)
        elif text.strip():
            end = start + text.rstrip().count("\n")
            if start > block.start and len(header) < TARGET_CHARS // 3:
                text = header + text
            yield template._replace(start=start, end=end, text=_clean_text(text))


def _split_line(line: str, template: Chunk) -> Iterator[Chunk]:
    line = _clean_text(line)
    if len(line) <= MAX_BLOCK_CHARS:
        if line:
            yield template._replace(text=line)
        return
    start = 0
    while len(line) - start > 2 * TARGET_CHARS:
        end = _find_excerpt_end(line, start)
        yield template._replace(text=line[start:end].strip(), is_excerpt=True)
        start = end
    yield template._replace(text=line[start:].strip(), is_excerpt=True)


def _find_excerpt_end(line: str, start: int) -> int:
    for pattern in _EXCERPT_BOUNDARIES:
        if match := pattern.search(line, start + TARGET_CHARS, start + TARGET_CHARS * 7 // 4):
            return match.end()
    return start + TARGET_CHARS


def _clean_text(text: str) -> str:
    if ";base64," in text:
        text = _EMBEDDED_FILE.sub(";base64,…", text)
    return text.replace("\r\n", "\n").rstrip()
