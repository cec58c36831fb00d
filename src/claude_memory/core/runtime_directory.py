"""A project's untracked runtime directory, which holds state and metrics. On the prompt path."""

import os

from claude_memory.core.c_modules import encode_json
from claude_memory.core.paths import get_user_cache_directory, hash_path

RUNTIME_DIR = ".claude/.runtime"
PENDING_DIRECTORY = "pending"
MAX_METRICS_BYTES = 2**20
# The stamp file names the state directory. Git cannot set an mtime, so a stamp file with this
# mtime did not come from a clone or a pull.
_STAMP_MTIME = 1_000_000_000
_APPEND_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT
_PLATFORM_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


class RuntimeDirectory:
    """`state_directory` has a random name, so no committed file can be mistaken for state."""

    def __init__(self, path: str) -> None:
        self.path = path
        state_name = _read_state_name(path) or _create_state_name(path)
        self.state_directory = os.path.join(path, state_name)
        if not os.path.isdir(self.state_directory):
            os.makedirs(self.state_directory, mode=0o700, exist_ok=True)

    @classmethod
    def for_project(cls, root: str) -> RuntimeDirectory:
        """Open the directory under `root`, or in the user cache if it is read-only or a symlink."""
        path = os.path.join(root, RUNTIME_DIR)
        if not (os.path.islink(path) or os.path.islink(os.path.dirname(path))):
            try:
                runtime = cls(path)
                if os.access(runtime.state_directory, os.W_OK):
                    return runtime
            except OSError:
                pass
        return cls.in_cache(root)

    @classmethod
    def in_cache(cls, root: str) -> RuntimeDirectory:
        return cls(os.path.join(get_user_cache_directory(), "projects", hash_path(root)))

    def append_metrics(self, name: str, metrics: dict[str, object]) -> None:
        """Append `metrics` to NAME.jsonl, and rotate a full file to NAME.1.jsonl."""
        path = os.path.join(self.path, f"{name}.jsonl")
        try:
            size = append_line(path, encode_json(metrics))
            # Check the size again, because another process may have just rotated the file.
            if size > MAX_METRICS_BYTES and os.stat(path).st_size >= MAX_METRICS_BYTES:
                os.replace(path, os.path.join(self.path, f"{name}.1.jsonl"))
        except OSError:
            pass  # Metrics must never make a hook fail.


def is_interrupted(state_directory: str) -> bool:
    """Return whether `state_directory` holds an unfinished transaction."""
    return os.path.exists(os.path.join(state_directory, PENDING_DIRECTORY))


def append_line(path: str, line: str) -> int:
    """Append `line` to `path`, and return the new file size.

    It is a single write, so lines from concurrent processes never interleave.
    """
    descriptor = os.open(path, _APPEND_FLAGS | _PLATFORM_FLAGS, 0o600)
    try:
        os.write(descriptor, line.encode("utf-8", "replace") + b"\n")
        return os.lseek(descriptor, 0, os.SEEK_CUR)
    finally:
        os.close(descriptor)


def _read_state_name(directory: str) -> str | None:
    stamp_path = os.path.join(directory, "stamp")
    try:
        if os.lstat(stamp_path).st_mtime != _STAMP_MTIME:
            return None
        with open(stamp_path, "rb") as file:
            return file.read().decode().strip()
    except FileNotFoundError:
        return None


def _create_state_name(directory: str) -> str:
    """Name a new state directory in `directory`, and delete any that this checkout did not make."""
    import shutil

    os.makedirs(directory, exist_ok=True)
    ignore_path = os.path.join(directory, ".gitignore")
    if not os.path.lexists(ignore_path):
        append_line(ignore_path, "*")
    state_name = _write_stamp(directory, f"state-{os.urandom(8).hex()}")
    for name in os.listdir(directory):
        if name.startswith("state-") and len(name) == len(state_name) and name != state_name:
            shutil.rmtree(os.path.join(directory, name), ignore_errors=True)
    return state_name


def _write_stamp(directory: str, state_name: str) -> str:
    """Return `state_name`, or the name from a concurrent process that wrote the stamp first."""
    stamp_path = os.path.join(directory, "stamp")
    temporary_path = f"{stamp_path}-{state_name}"
    append_line(temporary_path, state_name)
    os.utime(temporary_path, (_STAMP_MTIME, _STAMP_MTIME))
    try:
        os.link(temporary_path, stamp_path)  # Fails if the stamp exists, unlike a rename.
    except OSError:
        if not _read_state_name(directory):
            os.replace(temporary_path, stamp_path)
    if os.path.exists(temporary_path):
        os.unlink(temporary_path)
    return _read_state_name(directory) or state_name
