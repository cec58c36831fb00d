"""Selects the project files that may be copied to the mirror."""

import os

from claude_memory.claude_code.auto_memory_directory import AutoMemoryLocation
from claude_memory.core import git
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.paths import (
    get_claude_config_directory,
    get_private_home_directory,
    resolve_within,
)
from claude_memory.core.project_paths import LOCAL_FILE
from claude_memory.project.project import Project


def select_files(project: Project) -> dict[str, str | None]:
    """Map each memory file of `project` to the reason for skipping it, or to None."""
    inventory = project.scan_files()
    if git_error := inventory.metadata.ignore_state["error"]:
        raise ClaudeMemoryError(git_error)
    candidates = {
        path for path, source in inventory.sources.items() if source.authority != "readme"
    }
    for path in (project.manifest_path, project.read_manifest().index_file):
        if resolved_path := inventory.resolve_file(path):
            candidates.add(resolved_path)
    paths = _exclude_local_files(project, sorted(candidates))
    ignore_rules = git.get_ignore_rules(project.root, [project.manifest_path, *paths])
    skip_reasons: dict[str, str | None] = dict.fromkeys(paths)
    for path in paths:
        rule = ignore_rules.get(path)
        # A rule that also ignores the manifest covers all memory, so it marks nothing as personal.
        if rule and rule != ignore_rules.get(project.manifest_path):
            skip_reasons[path] = f"git ignores it ({rule})"
        elif path in inventory.sources and inventory.sources[path].is_personal:
            skip_reasons[path] = "only a personal file imports it"
    return skip_reasons


def _exclude_local_files(project: Project, paths: list[str]) -> list[str]:
    """Return `paths` without the files that are never copied or reported."""
    # Each of these can be configured to be inside a project.
    personal_directories = [
        os.path.realpath(get_claude_config_directory()),
        os.path.realpath(get_private_home_directory()),
        os.path.realpath(AutoMemoryLocation(str(project.root)).directory),
    ]
    shared_paths = []
    for path in paths:
        if os.path.basename(path) == LOCAL_FILE or {".git", ".runtime"} & set(path.split("/")):
            continue
        absolute_path = str(project.root / path)
        if not any(resolve_within(directory, absolute_path) for directory in personal_directories):
            shared_paths.append(path)
    return shared_paths
