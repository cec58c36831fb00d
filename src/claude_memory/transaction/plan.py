"""Plans: file changes as data, which the transaction engine applies."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from claude_memory.core.atomic_write import get_inherited_mode
from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.markdown.document import MAX_FILE_BYTES, Document, read_bytes
from claude_memory.markdown.edits import insert_text


@dataclass(frozen=True)
class Change:
    """`path` is relative to the plan's root, with symlinks resolved. None is an absent file."""

    path: str
    before: bytes | None
    after: bytes | None

    @property
    def inverse(self) -> Change:
        return Change(self.path, self.after, self.before)

    @property
    def has_removed_lines(self) -> bool:
        return not _get_line_set(self.before) <= _get_line_set(self.after)

    def is_closer_to_after(self, data: bytes) -> bool:
        """Return whether `data` differs from `after` in fewer lines than from `before`."""
        lines = _get_line_set(data)
        return len(lines ^ _get_line_set(self.after)) < len(lines ^ _get_line_set(self.before))


def read_if_present(path: Path) -> bytes | None:
    # Checking for existence first would be a race: git may remove a file at any moment.
    try:
        return read_bytes(path)
    except UnreadableError as error:
        if isinstance(error.__cause__, FileNotFoundError | NotADirectoryError):
            return None
        raise


class Plan:
    """An overlay on the files under `root`: reads see earlier writes, and the disk is unchanged.

    Paths are relative to `root`. One that escapes it, by `..` or by a symlink, is rejected.
    """

    def __init__(self, root: Path, title: str) -> None:
        self.root = Path(os.path.realpath(root))
        self.title = title
        self.original_contents: dict[str, bytes | None] = {}  # As first read from the disk.
        self._planned_contents: dict[str, bytes | None] = {}
        self._allowed_external_paths: set[str] = set()
        self._mode_sources: dict[str, list[str]] = {}

    def allow_external_symlink(self, path: str) -> None:
        """Allow `path` to resolve outside the root, as a user's symlink to their dotfiles does."""
        self._allowed_external_paths.add(os.path.realpath(self.root / path))

    def read_file(self, path: str) -> bytes | None:
        real_path = self._resolve_path(path)
        if real_path not in self.original_contents:
            self.original_contents[real_path] = read_if_present(self.root / real_path)
        return self._planned_contents.get(real_path, self.original_contents[real_path])

    def read_document(self, path: str) -> Document:
        """Return the planned content of `path`. An absent file is an empty document."""
        return Document.from_file_bytes(self.read_file(path) or b"", path)

    def write_file(self, path: str, data: bytes | None) -> None:
        if data and len(data) > MAX_FILE_BYTES:
            raise ClaudeMemoryError(
                f"{path} would exceed {MAX_FILE_BYTES // 2**20} MiB; split it into smaller files"
            )
        self.read_file(path)
        self._planned_contents[self._resolve_path(path)] = data

    def create_file(self, path: str, data: bytes) -> None:
        """Write `data` to `path`, or raise if `path` exists with different content."""
        if self.read_file(path) not in (None, data):
            raise ClaudeMemoryError(f"{path} already exists with other content; rename it first")
        self.write_file(path, data)

    def delete_file(self, path: str) -> None:
        self.write_file(path, None)

    def ensure_line(self, path: str, line: str) -> None:
        """Append `line` to `path`, such as a .gitignore, unless the file has it."""
        document = self.read_document(path)
        if line not in map(str.strip, document.lines):
            self.write_file(path, insert_text(document, len(document.lines) + 1, line).data)

    def inherit_mode(self, path: str, source_paths: Iterable[str]) -> None:
        """Record that `path` gets text of `source_paths`, although the plan may not change them."""
        self._mode_sources[self._resolve_path(path)] = list(source_paths)

    def get_new_file_modes(self) -> dict[str, int | None]:
        """Return the mode of each new file: no wider than that of a file whose text it may hold."""
        changes = self.changes
        edited_paths = [
            change.path
            for change in changes
            if change.before and change.path.lower().endswith(".md")
        ]
        shared_mode = get_inherited_mode(self.root / path for path in edited_paths)
        modes = {change.path: shared_mode for change in changes if change.before is None}
        for path in modes.keys() & self._mode_sources.keys():
            source_paths = [*edited_paths, *self._mode_sources[path]]
            modes[path] = get_inherited_mode(self.root / source for source in source_paths)
        return modes

    @property
    def changes(self) -> list[Change]:
        """The effective changes, in the order in which they are applied."""
        changes = [
            Change(path, self.original_contents[path], data)
            for path, data in self._planned_contents.items()
            if data != self.original_contents[path]
        ]
        return sorted(changes, key=_get_write_order)

    def format_diff(self) -> str:
        return "".join(map(_format_change_diff, self.changes))

    def _resolve_path(self, path: str) -> str:
        relative_path = resolve_within(str(self.root), path)
        if relative_path is not None and ".git" not in relative_path.lower().split("/"):
            return relative_path
        real_path = os.path.realpath(self.root / path)
        if real_path in self._allowed_external_paths:
            return real_path
        raise ClaudeMemoryError(
            f"{path} leads outside the working tree of {self.root}; it was not changed"
        )


def _get_write_order(change: Change) -> tuple[bool, bool, bool]:
    """Order files that gain text before files that lose it, so moved text is always on disk."""
    if change.before is None:
        return False, False, False
    return True, change.after is None, change.has_removed_lines


def _get_line_set(data: bytes | None) -> set[bytes]:
    return set((data or b"").splitlines())


def _format_change_diff(change: Change) -> str:
    old_lines = (change.before or b"").decode("utf-8-sig", "replace").splitlines()
    new_lines = (change.after or b"").decode("utf-8-sig", "replace").splitlines()
    old_path = "/dev/null" if change.before is None else change.path
    new_path = "/dev/null" if change.after is None else change.path
    diff_lines = difflib.unified_diff(old_lines, new_lines, old_path, new_path, lineterm="")
    return "".join(f"{line}\n" for line in diff_lines)
