"""The write-ahead journal of one transaction: the old and new content of each file.

Undo data outlives a release, so a change to this layout needs a new JOURNAL_FORMAT and a migration.
"""

import contextlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import orjson

from claude_memory.core.atomic_write import (
    get_temporary_path,
    remove_synced,
    replace_synced,
    stage_file,
    sync_directory,
    write_atomically,
    write_synced,
)
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.transaction.plan import Change, Plan, read_if_present

JOURNAL_FORMAT = 1
JOURNAL_FILE = "journal.json"


@dataclass(frozen=True)
class Journal:
    root: Path
    directory: Path
    title: str
    changes: list[Change]
    modes: dict[str, int | None]
    new_directories: list[str]  # Outermost first.
    undone_id: str | None = None  # The directory name of the transaction that this one reverses.

    @classmethod
    def from_plan(cls, plan: Plan, directory: Path, new_file_mode: int | None) -> Journal:
        """Build the journal of `plan`. `new_file_mode` overrides the modes of its new files."""
        changes = plan.changes
        modes = {path: new_file_mode or mode for path, mode in plan.get_new_file_modes().items()}
        for change in changes:
            if change.before is not None:
                modes[change.path] = stat.S_IMODE((plan.root / change.path).stat().st_mode)
        parents = {parent for change in changes for parent in Path(change.path).parents}
        new_directories = [path.as_posix() for path in parents if not (plan.root / path).exists()]
        return cls(plan.root, directory, plan.title, changes, modes, sorted(new_directories))

    @classmethod
    def load(cls, root: Path, directory: Path) -> Journal | None:
        """Load the journal in `directory`. Return None if it is incomplete, so changed no file."""
        if not (directory / JOURNAL_FILE).exists():
            return None
        try:
            fields = orjson.loads((directory / JOURNAL_FILE).read_bytes())
            if fields["format"] != JOURNAL_FORMAT:
                raise ClaudeMemoryError(
                    f"the journal in {directory} has format {fields['format']}, from a newer "
                    "claude_memory; upgrade to continue"
                )
            changes = []
            for index, (path, before_checksum, after_checksum) in enumerate(fields["changes"]):
                before = _read_content(directory / f"{index}.before", before_checksum)
                after = _read_content(directory / f"{index}.after", after_checksum)
                changes.append(Change(path, before, after))
            return cls(
                root=root,
                directory=directory,
                title=fields["title"],
                changes=changes,
                modes=fields["modes"],
                new_directories=fields["new_folders"],
                undone_id=fields["undoes"],
            )
        except ValueError, KeyError, FileNotFoundError:
            raise ClaudeMemoryError(
                f"the journal in {directory} is damaged, so no file was changed; copy what you "
                "need from that directory, then delete it"
            ) from None

    def save(self) -> None:
        self.directory.mkdir(mode=0o700)
        checksums = []
        for index, change in enumerate(self.changes):
            before_checksum = _write_content(self.directory / f"{index}.before", change.before)
            after_checksum = _write_content(self.directory / f"{index}.after", change.after)
            checksums.append((change.path, before_checksum, after_checksum))
        fields = {
            "format": JOURNAL_FORMAT,
            "title": self.title,
            "changes": checksums,
            "modes": self.modes,
            "new_folders": self.new_directories,
            "undoes": self.undone_id,
        }
        write_atomically(self.directory / JOURNAL_FILE, orjson.dumps(fields))
        sync_directory(self.directory.parent)

    def stage_files(self, directory_mode: int) -> None:
        """Run every step that needs disk space, while each file still has its old content."""
        self._create_directories(directory_mode)
        for change in self.changes:
            if change.after is not None:
                stage_file(self.root / change.path, change.after, self.modes[change.path])

    def replace_files(self) -> None:
        for change in self.changes:
            path = self.root / change.path
            # A text editor takes no lock, so check again immediately before the rename.
            validate_unchanged(self.root, change.path, change.before)
            if change.after is None:
                remove_synced(path)
            else:
                replace_synced(get_temporary_path(path), path)

    def find_externally_edited(self) -> list[Change]:
        """Return the changes whose file has neither the old nor the new content."""
        return [
            change
            for change in self.changes
            if self._read_current(change) not in (change.before, change.after)
        ]

    def has_edit_of_new_content(self) -> bool:
        """Return whether the user has edited content that this transaction had already written."""
        for change in self.find_externally_edited():
            current = self._read_current(change)
            if current and change.is_closer_to_after(current):
                return True
        return False

    def roll_back(self) -> None:
        """Restore the old content of each file that the user has not edited."""
        self._apply_to_unedited([change.inverse for change in reversed(self.changes)])
        self.remove_empty_directories()

    def roll_forward(self, directory_mode: int) -> None:
        """Write the new content of each file that the user has not edited."""
        self._create_directories(directory_mode)
        self._apply_to_unedited(self.changes)

    def remove_empty_directories(self) -> None:
        for name in reversed(self.new_directories):
            with contextlib.suppress(OSError):
                (self.root / name).rmdir()

    def _create_directories(self, mode: int) -> None:
        for name in self.new_directories:
            (self.root / name).mkdir(mode, exist_ok=True)
            sync_directory((self.root / name).parent)

    def _apply_to_unedited(self, changes: list[Change]) -> None:
        for change in changes:  # Delete the staged files first, to free space on a full disk.
            temporary_path = get_temporary_path(self.root / change.path)
            if os.path.lexists(temporary_path):
                temporary_path.unlink()
        for change in changes:
            path = self.root / change.path
            if self._read_current(change) != change.before:
                continue
            if change.after is None:
                remove_synced(path)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, change.after, self.modes[change.path])

    def _read_current(self, change: Change) -> bytes | None:
        return read_if_present(self.root / change.path)


def validate_unchanged(root: Path, path: str, expected: bytes | None) -> None:
    if read_if_present(root / path) != expected:
        raise ClaudeMemoryError(f"{path} changed while this command ran; run it again")


def _write_content(path: Path, data: bytes | None) -> int | None:
    """Write `data` to `path`, and return its checksum. None stands for an absent file."""
    if data is None:
        return None
    write_synced(path, data, 0o600)
    return crc32(data)


def _read_content(path: Path, checksum: int | None) -> bytes | None:
    """Read and verify `path`. Only a `checksum` of None, never a lost copy, means "absent"."""
    if checksum is None:
        return None
    data = path.read_bytes()
    if crc32(data) != checksum:
        raise ValueError(f"checksum mismatch in {path}")
    return data


def validate_single_link(root: Path, path: str) -> None:
    """A write replaces the file, which would separate a hard link from its other names."""
    if (root / path).stat().st_nlink > 1:
        raise ClaudeMemoryError(
            f"{path} is a hard link, and its other names would keep the old text; keep one file, "
            "and replace each other name with a symbolic link or an `@import` line"
        )
