"""The location and directory structure of private memory (the "home"). On the prompt path."""

import os
from zlib import crc32

from claude_memory.core.paths import get_file_signature, get_private_home_directory
from claude_memory.core.project_paths import find_main_checkout

INDEX_FILE = "INDEX.md"
ALIASES_FILE = "ALIASES.md"
RESUME_FILE = "RESUME.md"
RESUME_ARCHIVE_FILE = "RESUME_ARCHIVE.md"
CACHE_DIRECTORY = ".cache"
JOURNAL_DIRECTORY = ".journal"
DIRECTORY_BY_KIND = {
    "project": "projects",
    "preference": "preferences",
    "workflow": "workflows",
    "decision": "decisions",
}
PROJECT_STATES = ("active", "paused", "archive")
PREFERENCE_CATEGORIES = ("stable", "writing", "tools")
SENSITIVITIES = ("low", "medium", "high")


def find_home() -> str | None:
    """Return the real path of the home, or None if it contains no private memory.

    Other tools use the same directory, so its existence is not sufficient.
    """
    directory = get_private_home_directory()
    for name in (INDEX_FILE, RESUME_FILE):
        if os.path.isfile(os.path.join(directory, name)):
            return os.path.realpath(directory)
    return None


def find_project_root(directory: str) -> str:
    """Return the main checkout of `directory`, so that all worktrees count as one project."""
    return find_main_checkout(os.path.realpath(directory))


def list_markdown_files(root: str, prefix: str = "") -> list[str]:
    """Return the Markdown paths that start with the directory `prefix`, relative to `root`.

    Symlinks are not followed, so no file outside `root` is ever read.
    """
    paths = []
    with os.scandir(os.path.join(root, prefix)) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                paths += list_markdown_files(root, f"{prefix}{entry.name}/")
            elif entry.name.lower().endswith(".md") and entry.is_file(follow_symlinks=False):
                paths.append(prefix + entry.name)
    return sorted(paths)


def get_entry_kind(path: str) -> str:
    """Return the kind of the entries in `path`, or "note" outside the standard directories."""
    if path in (RESUME_FILE, RESUME_ARCHIVE_FILE):
        return "resume"
    top_directory = path.partition("/")[0].lower()
    for kind, directory in DIRECTORY_BY_KIND.items():
        if directory == top_directory:
            return kind
    return "note"


def get_project_state(path: str) -> str:
    """Return the state that the directory of `path` names. Any other path is "active"."""
    for state in PROJECT_STATES:
        if path.lower().startswith(f"projects/{state}/"):
            return state
    return "active"


def get_search_index_path(root: str) -> str:
    return os.path.join(root, CACHE_DIRECTORY, "index.sqlite")


def compute_fingerprint(root: str) -> int:
    """Hash the paths and signatures of the files in `root`.

    The index stores this in place of a file list, because a file name can be sensitive.
    """
    signatures = [
        (crc32(os.fsencode(path)), get_file_signature(f"{root}/{path}"))
        for path in list_markdown_files(root)
    ]
    return hash(tuple(signatures))
