"""Decides whether each source is shared or personal. Only Claude Code's hooks get personal text."""

import os
import posixpath
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from claude_memory.core.project_paths import LOCAL_FILE
from claude_memory.indexing.inventory import FileInventory


def find_personal_files(
    inventory: FileInventory, paths: Collection[str], manifest_path: str
) -> set[str]:
    """Return those of `paths` that are local or that git ignores.

    A rule that also ignores `manifest_path` covers all memory, so it marks no file as personal.
    If git fails, every file is personal.
    """
    ignored = _get_ignore_state(inventory, sorted({*paths, manifest_path}))
    if ignored["error"]:
        inventory.problems.append(ignored["error"])
        return set(paths)
    rules = ignored["rules"]
    personal_paths = {path for path in rules if rules[path] != rules.get(manifest_path)}
    return personal_paths | {path for path in paths if posixpath.basename(path) == LOCAL_FILE}


def find_shared_imports(
    entry_paths: Iterable[str], imports: Mapping[str, list[str]], personal_paths: Collection[str]
) -> set[str]:
    """Return the files that `entry_paths` reach through `imports` with no personal file between."""
    shared_paths: set[str] = set()
    pending = list(entry_paths)
    while pending:
        path = pending.pop()
        if path not in shared_paths and path not in personal_paths:
            shared_paths.add(path)
            pending += imports.get(path, [])
    return shared_paths


def _get_ignore_state(inventory: FileInventory, paths: list[str]) -> dict[str, Any]:
    """Run git only if `paths`, an ignore file or the tracked files have changed."""
    inputs = [paths, inventory.metadata.tracked_files["signature"]]
    inputs.append([inventory.watch_path(path) for path in _list_gitignore_files(paths)])
    state = inventory.previous_metadata.ignore_state
    is_current = (
        state
        and not inventory.full_scan
        and state["inputs"] == inputs
        and all(
            inventory.watch_path(path) == signature for path, signature in state["watched"].items()
        )
    )
    if not is_current:
        state = {"inputs": inputs, **_read_ignore_state(inventory, paths)}
    inventory.metadata.ignore_state = state
    return dict(state)


def _read_ignore_state(inventory: FileInventory, paths: list[str]) -> dict[str, Any]:
    from claude_memory.core import git

    root = Path(inventory.root)
    user_config = os.path.expanduser(os.path.join("~", ".gitconfig"))
    try:
        watched = {
            path: inventory.watch_path(path)
            for path in [user_config, *git.find_exclude_files(root)]
        }
        return {"watched": watched, "rules": git.get_ignore_rules(root, paths), "error": None}
    except git.GitError as error:
        watched = {
            path: inventory.watch_path(path) for path in (user_config, ".git", ".git/config")
        }
        return {"watched": watched, "rules": {}, "error": str(error)}


def _list_gitignore_files(paths: Iterable[str]) -> list[str]:
    directories = {""}
    for path in paths:
        while (path := posixpath.dirname(path)) not in directories:
            directories.add(path)
    return [posixpath.join(directory, ".gitignore") for directory in sorted(directories)]
