"""A snapshot of an auto-memory directory, as read from disk or after planned edits."""

import os
import posixpath
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from claude_memory.auto_memory.corpus import list_note_paths
from claude_memory.auto_memory.index_parser import ParsedIndex, parse_index
from claude_memory.auto_memory.note import NOTE_TYPES, Note
from claude_memory.auto_memory.references import Reference, normalize_name
from claude_memory.claude_code.auto_memory_directory import INDEX_NAME
from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.indexing.inventory import MAX_FILES, FileInventory
from claude_memory.markdown.document import Document
from claude_memory.transaction.findings import Finding

MIN_SUBINDEX_LINKS = 3


class NoteDirectory:
    def __init__(self, root: Path, files: dict[str, Note], read_errors: list[Finding]) -> None:
        self.root = root
        self.files = files
        self.read_errors = read_errors
        self.notes = {path: note for path, note in files.items() if path != INDEX_NAME}
        self.index = files.get(INDEX_NAME) or Note(INDEX_NAME, Document(b"", INDEX_NAME))

    @classmethod
    def from_path(cls, root: Path, previous: NoteDirectory | None = None) -> NoteDirectory:
        """Read `root`. A file that is unchanged since `previous` is not parsed again."""
        inventory = FileInventory(str(root))
        paths = list_note_paths(inventory)
        if len(paths) > MAX_FILES:
            raise ClaudeMemoryError(f"{root} has over {MAX_FILES:,} notes; audit a subdirectory")
        errors = [Finding("unreadable", "error", ".", None, text) for text in inventory.problems]
        real_index_path = inventory.resolve_file(INDEX_NAME)
        if os.path.lexists(root / INDEX_NAME):
            paths.insert(0, INDEX_NAME)
        files = {}
        for path in paths:
            real_path = inventory.resolve_file(path)
            is_alias = real_path and (real_path != path or real_path == real_index_path)
            if is_alias and path != INDEX_NAME:
                continue  # The file is read under its other name.
            try:
                files[path] = _read_note(root, path, real_path, previous)
            except UnreadableError as error:
                errors.append(Finding("unreadable", "error", path, error.line, error.problem, path))
        return cls(root, files, errors)

    def with_contents(self, contents: Mapping[str, bytes | None]) -> NoteDirectory:
        """Return a copy in which each path of `contents` has those bytes. None deletes a file."""
        files = {path: note for path, note in self.files.items() if path not in contents}
        for path, data in contents.items():
            if data is not None:
                files[path] = Note(path, Document(data, path))
        return NoteDirectory(self.root, dict(sorted(files.items())), self.read_errors)

    @property
    def is_auto_memory(self) -> bool:
        has_typed_note = any(note.type in NOTE_TYPES for note in self.notes.values())
        return has_typed_note or not self.notes or os.path.lexists(self.root / INDEX_NAME)

    @property
    def is_index_readable(self) -> bool:
        return all(finding.path != INDEX_NAME for finding in self.read_errors)

    def find_index_file_name(self) -> str | None:
        """Return the name on disk that equals MEMORY.md in any letter case."""
        names = (path.name for path in self.root.glob("*"))
        return next((name for name in names if name.upper() == INDEX_NAME.upper()), None)

    @cached_property
    def parsed_index(self) -> ParsedIndex:
        return parse_index(self.index, self.resolve_link)

    @cached_property
    def index_references(self) -> list[Reference]:
        """The references of all entries. A link definition that several use is listed once."""
        entries = self.parsed_index.entries
        return list(dict.fromkeys(reference for entry in entries for reference in entry.references))

    @cached_property
    def orphans(self) -> list[Note]:
        """The notes that neither the index nor a subindex that it lists refers to."""
        if not self.is_index_readable:
            return []
        reachable = {target for entry in self.parsed_index.entries for target in entry.targets}
        for note in [self.notes[path] for path in reachable]:
            if _is_subindex(note):
                paths = (self.resolve_link(link, note) for link in note.links)
                reachable.update(filter(None, paths))
        return [note for path, note in self.notes.items() if path not in reachable]

    def resolve_link(self, reference: Reference, source: Note) -> str | None:
        """Return the path of the note that `reference`, which is in `source`, refers to."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(source.path), reference.name))
        if path in self.notes:
            return path
        if reference.style != "link":
            name_match = self._paths_by_name.get(normalize_name(reference.name))
            return name_match or self._paths_by_normalized_path.get(normalize_name(path))
        real_path = resolve_within(str(self.root), self._get_absolute_path(reference, source))
        if real_path in self.notes:
            return real_path
        path = path.removeprefix(f"{self.root.name}/")
        path_match = self._paths_by_normalized_path.get(normalize_name(path))
        # A wikilink with `-` in place of `_` is still understood, but such a path does not open.
        if path_match and path_match.count("_") == path.count("_"):
            return path_match
        return None

    def is_dead_link(self, reference: Reference, source: Note) -> bool:
        """Return whether `reference` in `source` refers to neither a note nor another file."""
        if self.resolve_link(reference, source):
            return False
        path = self._get_absolute_path(reference, source)
        if reference.style == "wikilink":
            path += ".md"
        return not os.path.exists(path)

    def _get_absolute_path(self, reference: Reference, source: Note) -> str:
        name = reference.name
        if name.startswith("~/"):
            name = os.path.expanduser(name)
        return os.path.join(self.root, posixpath.dirname(source.path), name)

    @cached_property
    def _paths_by_normalized_path(self) -> dict[str, str]:
        return {normalize_name(path): path for path in reversed(self.notes)}

    @cached_property
    def _paths_by_name(self) -> dict[str, str]:
        """A file name takes precedence over the `name` field of another note."""
        paths_by_field, paths_by_stem = {}, {}
        for note in reversed(self.notes.values()):
            paths_by_stem[normalize_name(note.stem)] = note.path
            if name := note.get_field("name"):
                paths_by_field[normalize_name(name)] = note.path
        return paths_by_field | paths_by_stem


def _is_subindex(note: Note) -> bool:
    """Return whether `note` is mostly a list of links."""
    link_line_count = len({link.line for link in note.links})
    return link_line_count >= max(MIN_SUBINDEX_LINKS, note.body.count("\n") // 2)


def _read_note(
    root: Path, path: str, real_path: str | None, previous: NoteDirectory | None
) -> Note:
    if not real_path:
        raise UnreadableError(path, "is not a file inside the directory, so it is not read")
    if not path.isprintable():
        raise UnreadableError(path, "has a non-printable character in its name; rename it")
    document = Document.from_path(root / real_path, path)
    cached_note = previous.files.get(path) if previous else None
    if cached_note and cached_note.document.data == document.data:
        return cached_note
    return Note(path, document)
