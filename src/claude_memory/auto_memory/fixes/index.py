"""Fixes that reduce MEMORY.md to one short entry for each note."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from textwrap import dedent

from claude_memory.auto_memory.fixes.pending_edits import PendingEdits
from claude_memory.auto_memory.index_lines import (
    MIN_SUMMARY_LENGTH,
    append_summary,
    format_entry,
    remove_unpaired_backticks,
    split_entry,
    strip_bullet,
    truncate_text,
)
from claude_memory.auto_memory.index_parser import ENTRY_LENGTH_LIMIT, IndexEntry, InlineText
from claude_memory.auto_memory.note import Note
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.references import normalize_name
from claude_memory.auto_memory.rules.derivable import find_derivable_index_lines
from claude_memory.claude_code.auto_memory_directory import INDEX_NAME
from claude_memory.claude_code.load_limit import MAX_LINES, measure_index_load
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import LineEdit, apply_edits
from claude_memory.markdown.frontmatter import format_frontmatter
from claude_memory.text.slugs import NameAllocator
from claude_memory.text.tokenizer import split_words

MAX_STEM_WORDS = 5
MAX_STEM_LENGTH = 40
_TWO_WORDS = re.compile(r"\w\W+\w|[^\x00-\u2fff]")  # Or any character of an unsegmented script.


def move_inline_text(edits: PendingEdits) -> int:
    """Move the inline text under each heading to a new note. The user chooses its type."""
    directory, index = edits.directory, edits.directory.index
    if not directory.parsed_index.inline_texts or not _is_index_editable(directory):
        return 0
    allocator = _create_name_allocator(directory)
    fix_count = 0
    for heading, texts in groupby(_find_movable_texts(edits), key=lambda text: text.heading):
        line_numbers = list(_iterate_line_numbers(list(texts), index.document))
        body = _join_lines(index, line_numbers).strip("\n")
        path = allocator.allocate_name(_build_stem(heading))
        name = path.removesuffix(".md")
        summary = _extract_summary(body) or heading or name
        if heading:
            body = f"# {heading}\n\n{body}"
        content = format_frontmatter({"name": name, "description": summary}) + body + "\n"
        edits.write_file(path, content.replace("\n", index.document.newline).encode())
        edits.remove_lines(index, line_numbers)
        edits.replace_line(index, line_numbers[0], format_entry(heading, path, summary))
        fix_count += 1
    return fix_count


def _find_movable_texts(edits: PendingEdits) -> Iterator[InlineText]:
    """Yield the inline blocks, except derivable text and its lead-in, which should be deleted."""
    index = edits.directory.index.document
    derivable_lines = find_derivable_index_lines(edits.directory, edits.repository)
    next_starts = {block.end: next_block.start for block, next_block in pairwise(index.blocks)}
    for text in edits.directory.parsed_index.inline_texts:
        is_lead_in = index.lines[text.end - 1].rstrip("*\r\n ").endswith((":", "："))
        if is_lead_in and next_starts.get(text.end) in derivable_lines:
            continue
        if text.is_whole_block and derivable_lines.isdisjoint(range(text.start, text.end + 1)):
            yield text


def _iterate_line_numbers(texts: list[InlineText], index: Document) -> Iterator[int]:
    """Yield the lines of `texts`, and the blank lines between adjacent ones."""
    previous_end = None
    for text in texts:
        start = text.start
        if previous_end and not index.get_text(previous_end + 1, text.start - 1).strip():
            start = previous_end + 1
        yield from range(start, text.end + 1)
        previous_end = text.end


def _join_lines(note: Note, line_numbers: Iterable[int]) -> str:
    text = "".join(note.document.lines[line_number - 1] for line_number in line_numbers)
    return text.replace("\r\n", "\n")


def _extract_summary(text: str) -> str:
    for line in text.split("\n"):
        content = strip_bullet(line).strip("#>| ")
        if _TWO_WORDS.search(content) and not content.startswith(("```", "~~~")):
            return truncate_text(remove_unpaired_backticks(content), ENTRY_LENGTH_LIMIT)
    return ""


def _create_name_allocator(directory: NoteDirectory) -> NameAllocator:
    """Reserve the existing file names, and every name that a wikilink resolves to."""
    used_names = os.listdir(directory.root) if directory.root.is_dir() else []
    for note in directory.notes.values():
        used_names += [f"{normalize_name(name)}.md" for name in (note.stem, note.get_field("name"))]
    return NameAllocator(used_names)


def _build_stem(heading: str) -> str:
    words = re.findall("[a-z0-9]+", " ".join(split_words(heading)).lower()) or ["index"]
    stem = "-".join(words[:MAX_STEM_WORDS])[:MAX_STEM_LENGTH].strip("-")
    return stem.removesuffix("-notes") + "-notes"


def shorten_entries(edits: PendingEdits) -> int:
    """Shorten each long or multi-line entry, and append its full text to its note."""
    directory = edits.directory
    if not _is_index_editable(directory):
        return 0
    fix_count = 0
    for entry in directory.parsed_index.entries:
        is_long = entry.continuation_lines or len(entry.text) >= ENTRY_LENGTH_LIMIT
        if not is_long or not _is_entry_editable(entry, directory):
            continue
        note = directory.notes[entry.targets[0]]
        new_line, original_text = _shorten_first_line(entry, note)
        if len(new_line) >= ENTRY_LENGTH_LIMIT:
            continue
        continuation = dedent(_join_lines(directory.index, entry.continuation_lines))
        edits.append_if_absent(note, f"{original_text}\n{continuation}".strip("\n"))
        edits.replace_line(directory.index, entry.line, new_line)
        edits.remove_lines(directory.index, entry.continuation_lines)
        fix_count += 1
    return fix_count


def _is_entry_editable(entry: IndexEntry, directory: NoteDirectory) -> bool:
    if len(entry.targets) != 1 or entry.text.lstrip().startswith(("|", "#", ">", "<")):
        return False
    # A link to another file would be truncated here, or broken in a note in a subdirectory.
    paths = {directory.resolve_link(link, directory.index) for link in entry.references}
    return len(paths) == 1 and directory.notes[entry.targets[0]].is_safe_to_edit


def _shorten_first_line(entry: IndexEntry, note: Note) -> tuple[str, str]:
    """Return the new line for `entry`, and the text of the old line to preserve in `note`."""
    parts = split_entry(entry)
    if len(entry.text) < ENTRY_LENGTH_LIMIT:
        new_line = remove_unpaired_backticks(entry.text)  # A code span can end on the next line.
        return new_line, parts.summary if parts else strip_bullet(entry.text)
    if parts and len(parts.prefix) < ENTRY_LENGTH_LIMIT - MIN_SUMMARY_LENGTH:
        return append_summary(parts.prefix, parts.summary), parts.summary
    indentation = entry.text.removesuffix(entry.text.lstrip())
    summary = parts.summary if parts else note.get_field("description")
    new_line = indentation + format_entry(_get_title(note), note.path, summary)
    return new_line, strip_bullet(entry.text)


def link_orphans(edits: PendingEdits) -> int:
    """Append entries for as many orphans as fit within the load limit."""
    directory, index = edits.directory, edits.directory.index.document
    if not directory.orphans or not _is_index_editable(directory):
        return 0
    header_lines = _build_orphan_header(index)
    entry_lines = [
        format_entry(_get_title(note), note.path, note.get_field("description"))
        for note in directory.orphans[:MAX_LINES]
    ]
    load = measure_index_load(Document(_append_lines(index, header_lines + entry_lines)))
    if load.first_truncated_line:
        capacity = load.first_truncated_line - 1 - len(index.lines) - len(header_lines)
        if capacity <= 0:
            return 0
        entry_lines = entry_lines[:capacity]
    edits.write_file(INDEX_NAME, _append_lines(index, header_lines + entry_lines))
    # Count again, because an unclosed comment at the end of the index hides the new entries.
    return len(directory.orphans) - len(edits.build_directory().orphans)


def _append_lines(document: Document, lines: list[str]) -> bytes:
    return apply_edits(document, [LineEdit.insert_after(len(document.lines), lines)])


def _build_orphan_header(index: Document) -> list[str]:
    """Return the lines that separate new entries from an unrelated topic or block."""
    blank_lines = [""] if index.blocks and index.lines[-1].strip() else []
    topics = [block.title for block in index.blocks if block.level > 1]
    if topics and topics[-1] != "Other":
        return [*blank_lines, "## Other"]
    if blank_lines and index.blocks[-1].kind == "item":
        return []
    return blank_lines


def _get_title(note: Note) -> str:
    return note.get_field("name") or note.stem


def _is_index_editable(directory: NoteDirectory) -> bool:
    if INDEX_NAME in directory.files:
        return directory.index.is_safe_to_edit
    # Do not create a second index next to one that is unreadable or differs in letter case.
    return directory.find_index_file_name() is None
