"""Durable, atomic operations on single files."""

import contextlib
import errno
import os
import sys
import time
from collections.abc import Iterable
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:  # A hook imports this module after an edit.
    from pathlib import Path

TEMPORARY_FILE_PATTERN = ".claude-memory-*.tmp"
# On Windows a reader, a sync client or a virus scanner may briefly hold a file open.
REPLACE_ATTEMPTS = 30 if os.name == "nt" else 1


def get_temporary_path(path: Path) -> Path:
    """Return the sibling path at which new content for `path` is staged."""
    name_hash = f"{crc32(os.fsencode(path.name)):08x}"
    return path.with_name(TEMPORARY_FILE_PATTERN.replace("*", name_hash))


def get_inherited_mode(source_paths: Iterable[Path]) -> int | None:
    """Return the mode for a new file with text of `source_paths`, or None for the default mode."""
    # The umask can be read only by setting it. Other threads briefly get a restrictive one.
    umask = os.umask(0o077)
    os.umask(umask)
    mode = default_mode = 0o666 & ~umask
    for path in source_paths:
        with contextlib.suppress(OSError):
            mode &= path.stat().st_mode | 0o600
    return None if mode == default_mode else mode


def write_synced(path: Path, data: bytes, mode: int | None = None) -> None:
    """Recreate `path` with `data`, never following a symlink. Without `mode`, the umask applies."""
    path.unlink(missing_ok=True)
    if os.name == "nt":
        mode = None  # Windows has only a read-only flag, which would prevent deletion.
    permissions = 0o666 if mode is None else mode
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, permissions)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if mode is not None:
        with contextlib.suppress(PermissionError):  # FAT and some network drives have no modes.
            path.chmod(mode)


def stage_file(path: Path, data: bytes, mode: int | None = None) -> None:
    """Write `data` to the temporary path of `path`, verify it, and copy the owner of `path`."""
    temporary_path = get_temporary_path(path)
    write_synced(temporary_path, data, mode)
    if temporary_path.read_bytes() != data:
        raise OSError(errno.EIO, "The file did not read back as it was written", str(path))
    if sys.platform != "win32" and path.exists():
        status = path.stat()
        user_id = status.st_uid if os.geteuid() == 0 else -1  # Only root may change the owner.
        with contextlib.suppress(OSError):
            os.chown(temporary_path, user_id, status.st_gid)


def remove_synced(path: Path) -> None:
    path.unlink()
    sync_directory(path.parent)


def replace_synced(source: Path, target: Path) -> None:
    rename_with_retry(source, target)
    sync_directory(target.parent)


def rename_with_retry(source: str | Path, target: str | Path) -> None:
    """Rename `source` over `target`, trying up to REPLACE_ATTEMPTS times."""
    for remaining_attempts in reversed(range(REPLACE_ATTEMPTS)):
        try:
            os.replace(source, target)
            break
        except PermissionError:
            if not remaining_attempts:
                raise
            time.sleep(0.1)


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    temporary_path = get_temporary_path(path)
    try:
        stage_file(path, data, mode)
        replace_synced(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def sync_directory(directory: Path) -> None:
    if os.name != "posix":
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Network shares may not support it.
            raise
    finally:
        os.close(descriptor)
