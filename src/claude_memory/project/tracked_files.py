"""Lists the Markdown files known to git: the candidates for nested instruction files and globs."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from claude_memory.core import git
from claude_memory.indexing.inventory import MARKDOWN_SUFFIXES, FileInventory

# A directory walk stops after this many directories. Past it, only git finds files.
MAX_WALKED_DIRECTORIES = 100


def get_tracked_markdown(inventory: FileInventory) -> list[str]:
    """Return the Markdown paths. Runs git only in a full scan or if the git index has changed."""
    cached = inventory.previous_metadata.tracked_files
    if not cached:
        cached = {"index": None, "signature": None, "paths": []}
    git_index_path = cached["index"]
    if not git_index_path:
        with contextlib.suppress(git.GitError):  # The visibility check reports it.
            git_index_path = git.find_git_path(Path(inventory.root), "index")
    signature = inventory.watch_path(git_index_path or ".git")
    paths = cached["paths"]
    if inventory.full_scan:
        paths = list_tracked_markdown(inventory, [], use_git=bool(git_index_path))
    elif (git_index_path, signature) != (cached["index"], cached["signature"]):
        paths = list_tracked_markdown(inventory, paths, use_git=bool(git_index_path))
    inventory.metadata.tracked_files = {
        "index": git_index_path,
        "signature": signature,
        "paths": paths,
    }
    return list(paths)


def list_tracked_markdown(
    inventory: FileInventory, known_paths: Iterable[str], *, use_git: bool = True
) -> list[str]:
    """Return the Markdown paths from git or a directory walk, plus existing `known_paths`."""
    root = Path(inventory.root)
    paths = None
    if use_git:
        pathspecs = [f"*{suffix}" for suffix in MARKDOWN_SUFFIXES]
        with contextlib.suppress(git.GitError):  # The visibility check reports it.
            paths = git.list_files(root, *pathspecs, untracked=inventory.full_scan)
    if paths is None:
        paths = list(FileInventory(inventory.root).list_markdown_files("", MAX_WALKED_DIRECTORIES))
    # An untracked file that `reindex` found stays listed for as long as it exists.
    untracked_paths = [
        path for path in set(known_paths).difference(paths) if (root / path).exists()
    ]
    return sorted([*paths, *untracked_paths])
