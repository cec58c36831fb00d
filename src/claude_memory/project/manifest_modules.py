"""Adds the files that the manifest's `modules` and `mandatory` fields name to an inventory."""

import os
import posixpath
import re
from typing import Any

from claude_memory.core.project_paths import LOCAL_FILE
from claude_memory.indexing.inventory import FileInventory
from claude_memory.project.compiled_manifest import add_manifest_problem
from claude_memory.project.tracked_files import MAX_WALKED_DIRECTORIES

GLOB_CHARACTER = re.compile(r"[*?\[{]")


def add_manifest_sources(
    inventory: FileInventory, config: dict[str, Any], tracked_paths: list[str]
) -> None:
    """Add or refine the sources that the manifest `config` names."""
    for module in config["modules"]:
        _add_module(inventory, module, tracked_paths)
    for path in config["mandatory"]:
        inventory.add_source(path, load_mode="always")
        if not inventory.watch_path(path):
            problem = f"{path} is mandatory in the manifest but does not exist"
            add_manifest_problem(inventory, problem)


def _add_module(inventory: FileInventory, module: dict[str, Any], tracked_paths: list[str]) -> None:
    fields = {
        "module": module["id"],
        "priority": module["priority"],
        "load_mode": module["load_mode"],
        "keywords": tuple(module["keywords"]),
        "path_hints": tuple(hint.replace("\\", "/") for hint in module["path_hints"]),
    }
    if module["authority"]:
        fields["authority"] = module["authority"]
    pattern = module["path"]
    for path in _expand_module_path(inventory, pattern, tracked_paths):
        inventory.add_source(path, **fields)
    if not GLOB_CHARACTER.search(pattern) and not inventory.watch_path(pattern):
        add_manifest_problem(inventory, f'{pattern} is module "{module["id"]}" but does not exist')


def _expand_module_path(
    inventory: FileInventory, pattern: str, tracked_paths: list[str]
) -> list[str]:
    """Return the files that `pattern`, a file, a directory or a glob, matches."""
    absolute_path = os.path.join(inventory.root, pattern)
    if os.path.isdir(absolute_path):
        pattern += "/**"
    elif os.path.exists(absolute_path) or not GLOB_CHARACTER.search(pattern):
        return [pattern]
    from wcmatch import glob

    base_directory = posixpath.dirname(GLOB_CHARACTER.split(pattern)[0])
    max_directories = MAX_WALKED_DIRECTORIES if base_directory else 1
    walked_paths = inventory.list_markdown_files(base_directory, max_directories)
    candidates = sorted({*walked_paths, *tracked_paths})
    try:
        matches = glob.globfilter(candidates, pattern, flags=glob.GLOBSTAR | glob.BRACE)
    except Exception as error:  # wcmatch and bracex raise unrelated types for too many braces.
        inventory.problems.append(f"the module path {pattern} cannot be used: {error}")
        return []
    return [path for path in map(str, matches) if path != LOCAL_FILE]
