"""User-level directories, path hashes and path containment. On the prompt path."""

import os

from claude_memory.core.c_modules import compute_blake2b


def get_claude_config_directory() -> str:
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join("~", ".claude"))


def get_user_cache_directory() -> str:
    """Create and return the cache directory of all the user's projects. It is safe to delete."""
    import platformdirs

    directory = platformdirs.user_cache_dir("claude_memory", appauthor=False)
    os.makedirs(directory, mode=0o700, exist_ok=True)
    return directory


def hash_text(text: str) -> str:
    """Unlike that of a string, the hash of a tuple of integers is the same in every process."""
    return f"{hash(tuple(text.encode(errors='replace'))) % 2**32:08x}"


def hash_path(path: str) -> str:
    """Return a file name that uniquely identifies the real path of `path`."""
    return compute_blake2b(os.fsencode(os.path.realpath(path)), digest_size=12)


def get_file_signature(path: str) -> int:
    """Return a number that changes whenever the file `path` does, or 0 if it is absent."""
    try:
        return _hash_status(os.stat(path))
    except OSError, ValueError:
        return 0


def find_changed_files(root: str, signatures: dict[str, int]) -> list[str]:
    """Return the paths whose `signatures` are outdated. Each is absolute or relative to `root`."""
    try:
        descriptor = os.open(root, os.O_RDONLY)  # The system then resolves `root` only once.
    except OSError:  # Windows cannot open a directory.
        return [
            path
            for path, signature in signatures.items()
            if get_file_signature(os.path.join(root, path)) != signature
        ]
    changed_paths = []
    for path, signature in signatures.items():
        try:
            if _hash_status(os.stat(path, dir_fd=descriptor)) != signature:
                changed_paths.append(path)
        except OSError, ValueError:
            if signature:
                changed_paths.append(path)
    os.close(descriptor)
    return changed_paths


def _hash_status(status: os.stat_result) -> int:
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def resolve_within(root: str, path: str) -> str | None:
    """Return the real path of `path` relative to `root`, or None if it is outside `root`.

    `root` must be a real path. The result uses forward slashes.
    """
    absolute_path = os.path.join(root, path)
    drive = os.path.splitdrive(absolute_path)[0].replace("/", "\\").lower()
    if drive.startswith("\\\\") and not root.lower().startswith(drive):
        return None  # Windows would connect to the UNC host to resolve the path.
    try:
        real_path = os.path.realpath(absolute_path)
    except ValueError:  # The path has a null byte or cannot be encoded.
        return None
    prefix = os.path.join(root, "")
    if not real_path.startswith(prefix):
        return None
    return real_path.removeprefix(prefix).replace(os.sep, "/")


def get_private_home_directory() -> str:
    return os.path.join(get_claude_config_directory(), "memory")
