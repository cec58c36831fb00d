"""Deletes exact duplicates, and redirects their links to the original note."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable

from claude_memory.auto_memory.fixes.pending_edits import PendingEdits
from claude_memory.auto_memory.index_lines import EntryParts, split_entry
from claude_memory.auto_memory.note import Note
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.references import Reference, normalize_name
from claude_memory.auto_memory.rules.duplicates import find_exact_duplicates
from claude_memory.markdown.links import format_link_target


def merge_duplicates(edits: PendingEdits) -> int:
    directory = edits.directory
    if directory.read_errors:
        return 0  # An unreadable file may link to a duplicate.
    originals = _find_mergeable_duplicates(directory)
    if not originals:
        return 0
    for path, original_path in originals.items():
        duplicate, original = directory.notes[path], directory.notes[original_path]
        edits.write_file(path, None)
        _preserve_alias(edits, duplicate.get_field("name"), duplicate, original)
    for note in directory.notes.values():
        _redirect_links(edits, note, note.links, originals)
    _redirect_links(edits, directory.index, directory.index_references, originals)
    _remove_duplicate_entries(edits, originals)
    return len(originals)


def _find_mergeable_duplicates(directory: NoteDirectory) -> dict[str, str]:
    """Map each duplicate to its original, unless deleting it loses a comment or breaks a link."""
    originals = find_exact_duplicates(directory)
    if not originals:
        return {}
    uneditable_notes = (note for note in directory.files.values() if not note.is_safe_to_edit)
    link_targets = {
        directory.resolve_link(link, note) for note in uneditable_notes for link in note.links
    }
    symlinks = (path for path in directory.root.rglob("*") if path.is_symlink())
    symlink_targets = set(map(os.path.realpath, symlinks))
    mergeable = {}
    for path, original_path in originals.items():
        if path in link_targets or str(directory.root / path) in symlink_targets:
            continue
        duplicate, original = directory.notes[path], directory.notes[original_path]
        has_own_comment = _get_comment_lines(duplicate) - _get_comment_lines(original)
        if duplicate.is_safe_to_edit and not has_own_comment:
            mergeable[path] = original_path
    return mergeable


def _get_comment_lines(note: Note) -> set[str]:
    frontmatter_lines = note.document.lines[: note.frontmatter.end]
    return {line.strip() for line in frontmatter_lines if "#" in line}


def _preserve_alias(edits: PendingEdits, alias: str, duplicate: Note, original: Note) -> None:
    """Append `alias` to `original`: it can state a fact, unless it repeats a known name."""
    known_names = (duplicate.stem, original.stem, original.get_field("name"))
    if alias and normalize_name(alias) not in map(normalize_name, known_names):
        edits.append_if_absent(original, f"Also called: {alias}")


def _redirect_links(
    edits: PendingEdits, source: Note, references: Iterable[Reference], originals: dict[str, str]
) -> None:
    replacements_by_line = defaultdict(list)
    for reference in references:
        path = edits.directory.resolve_link(reference, source)
        if path in originals:
            name = _format_reference(reference, source, originals[path])
            replacements_by_line[reference.line].append((reference.start, reference.end, name))
    for line_number, replacements in replacements_by_line.items():
        line = source.document.lines[line_number - 1].rstrip("\r\n")
        for start, end, name in sorted(replacements, reverse=True):
            line = line[:start] + name + line[end:]
        edits.replace_line(source, line_number, line)


def _format_reference(reference: Reference, source: Note, path: str) -> str:
    """Format `path` in the style of `reference`, keeping its anchor or file extension."""
    old_text = source.document.lines[reference.line - 1][reference.start : reference.end]
    if reference.style == "link":
        _, separator, anchor = old_text.partition("#")
        return format_link_target(source.path, path) + separator + anchor
    if old_text.endswith(".md"):
        return path
    return posixpath.splitext(path)[0]


def _remove_duplicate_entries(edits: PendingEdits, originals: dict[str, str]) -> None:
    """Remove each duplicate's entry that follows one for its original, keeping unique text."""
    directory = edits.directory
    first_entries: dict[str, EntryParts] = {}
    for entry in directory.parsed_index.entries:
        parts = split_entry(entry)
        if not parts or len(entry.references) > 1 or entry.continuation_lines:
            continue
        note = directory.notes[entry.targets[0]]
        original = directory.notes[originals.get(note.path, note.path)]
        first_entry = first_entries.get(original.path)
        if first_entry is None:
            first_entries[original.path] = parts
        elif note is not original:
            is_note_name = normalize_name(parts.title) == normalize_name(note.get_field("name"))
            if parts.title not in first_entry and not is_note_name:
                _preserve_alias(edits, parts.title, note, original)
            if parts.summary not in first_entry:
                edits.append_if_absent(original, parts.summary)
            edits.remove_lines(directory.index, [entry.line])
