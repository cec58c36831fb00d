"""Rules for MEMORY.md: one short entry for each note, all within the load limit."""

import os
import re
from collections.abc import Iterator
from itertools import groupby

from claude_memory.auto_memory.index_parser import ENTRY_LENGTH_LIMIT
from claude_memory.auto_memory.note import Note
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.references import Reference
from claude_memory.auto_memory.repository_context import RepositoryContext
from claude_memory.claude_code.auto_memory_directory import INDEX_NAME
from claude_memory.claude_code.load_limit import MAX_LINES, MAX_UTF16_LENGTH, measure_index_load
from claude_memory.transaction.findings import Finding

NEAR_LIMIT_RATIO = 0.9
MAX_REPORTED_LINES = 10
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DATED_HEADING = re.compile(
    r"\W*(?:(?:session|week of|notes? from|update[sd]?|added|log)\W+)?"
    r"(?:20\d\d(?:[-/.]\d\d?\b|年|\W*Q[1-4]|$)|\d\d?[./]\d\d?[./]20\d\d|Q[1-4]\W+20\d\d"
    rf"|(?:\d\d? )?{_MONTH}\W+\d)",
    re.IGNORECASE,
)


def check_index(
    directory: NoteDirectory, repository: RepositoryContext | None
) -> Iterator[Finding]:
    if INDEX_NAME not in directory.files and directory.orphans:
        message = "is missing, so no note is listed"
        if file_name := directory.find_index_file_name():
            message += f"; rename {file_name}"
        yield Finding("no-index", "error", INDEX_NAME, None, message)
    if directory.index.frontmatter.state != "absent":
        message = "an index has no frontmatter; remove it"
        yield Finding("index-frontmatter", "warning", INDEX_NAME, 1, message)
    yield from _check_load_limit(directory)
    yield from _check_entry_lengths(directory)
    yield from _check_entries(directory)
    yield from _check_inline_text(directory)
    yield from _check_headings(directory)
    yield from check_links(directory, repository)
    for note in directory.orphans:
        yield Finding("orphan", "warning", note.path, None, f"is not named in {INDEX_NAME}")


def _check_load_limit(directory: NoteDirectory) -> Iterator[Finding]:
    load = measure_index_load(directory.index.document)
    if load.first_truncated_line:
        message = f"Claude Code loads nothing from here on: the index has {load}"
        yield Finding("over-load-limit", "error", INDEX_NAME, load.first_truncated_line, message)
        for entry in directory.parsed_index.entries:
            if entry.line >= load.first_truncated_line:
                names = ", ".join(dict.fromkeys(reference.name for reference in entry.references))
                message = f"the entry for {names} is never loaded"
                yield Finding("entry-not-loaded", "error", INDEX_NAME, entry.line, message)
    elif (
        load.line_count >= NEAR_LIMIT_RATIO * MAX_LINES
        or load.utf16_length >= NEAR_LIMIT_RATIO * MAX_UTF16_LENGTH
    ):
        message = f"has {load}; past either limit, the last entries are not loaded"
        yield Finding("near-load-limit", "warning", INDEX_NAME, None, message)


def _check_entry_lengths(directory: NoteDirectory) -> Iterator[Finding]:
    entries = directory.parsed_index.entries
    long_lines = [entry.line for entry in entries if len(entry.text) >= ENTRY_LENGTH_LIMIT]
    if not long_lines:
        return
    noun = "line" if len(long_lines) == 1 else "lines"
    line_list = ", ".join(map(str, long_lines[:MAX_REPORTED_LINES]))
    message = f"{ENTRY_LENGTH_LIMIT} characters or more on {noun} {line_list}"
    if len(long_lines) > MAX_REPORTED_LINES:
        message += f" and {len(long_lines) - MAX_REPORTED_LINES} more"
    yield Finding("long-entry", "warning", INDEX_NAME, long_lines[0], message)


def _check_entries(directory: NoteDirectory) -> Iterator[Finding]:
    first_lines: dict[str, int] = {}
    for entry in directory.parsed_index.entries:
        if entry.continuation_lines:
            last_line = entry.continuation_lines[-1]
            message = f"this entry continues to line {last_line}; detail belongs in its note"
            yield Finding("multi-line-entry", "warning", INDEX_NAME, entry.line, message)
        if len(entry.targets) == 1:
            first_line = first_lines.setdefault(entry.targets[0], entry.line)
            if first_line < entry.line:
                message = f"{entry.targets[0]} already has an entry on line {first_line}"
                yield Finding("repeated-entry", "hint", INDEX_NAME, entry.line, message)


def _check_inline_text(directory: NoteDirectory) -> Iterator[Finding]:
    for _, group in groupby(directory.parsed_index.inline_texts, key=lambda text: text.heading):
        texts = list(group)
        line_count = sum(text.end - text.start + 1 for text in texts)
        subject = "this line links" if line_count == 1 else f"{line_count} lines from here link"
        message = f"{subject} to no note; the index is for links only"
        yield Finding("inline-text", "warning", INDEX_NAME, texts[0].start, message)


def _check_headings(directory: NoteDirectory) -> Iterator[Finding]:
    for block in directory.index.document.blocks:
        if block.level and _DATED_HEADING.match(block.title):
            message = f'entries are grouped by date ("{block.title}"); group them by topic'
            yield Finding("grouped-by-date", "warning", INDEX_NAME, block.start, message)
            return


def check_links(
    directory: NoteDirectory, repository: RepositoryContext | None
) -> Iterator[Finding]:
    for reference in directory.index_references:
        if _is_dead_link(reference, directory.index, directory, repository):
            message = f"links to {reference.name}, which does not exist"
            yield Finding("dead-link", "error", INDEX_NAME, reference.line, message)
    for note in directory.notes.values():
        for link in note.links:
            if not _is_dead_link(link, note, directory, repository):
                continue
            if link.style == "wikilink":  # Claude Code allows one for a note yet to be written.
                message = f"[[{link.name}]] matches no note's file or name"
                yield Finding("dangling-wikilink", "hint", note.path, link.line, message)
            else:
                message = f"links to {link.name}, which does not exist"
                yield Finding("dead-link", "warning", note.path, link.line, message)


def _is_dead_link(
    link: Reference, source: Note, directory: NoteDirectory, repository: RepositoryContext | None
) -> bool:
    if not directory.is_dead_link(link, source):
        return False
    # A model often writes a link relative to the project root.
    return not (repository and os.path.exists(repository.root / link.name))
