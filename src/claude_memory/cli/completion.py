"""Shell completion for arguments. It reads the project, and writes nothing."""

import posixpath
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

from claude_memory.core.errors import ClaudeMemoryError

if TYPE_CHECKING:
    from claude_memory.project.project import Project

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _create_completer(list_names: Callable[[Project], Iterable[str]]) -> Completer:
    def complete_prefix(ctx: click.Context, param: click.Parameter, prefix: str) -> list[str]:
        from pathlib import Path

        from claude_memory.core.project_paths import find_root
        from claude_memory.project.project import Project

        try:
            names = set(list_names(Project(Path(find_root(".")))))
        except ClaudeMemoryError, OSError:
            return []
        return sorted(name for name in names if name.startswith(prefix) and _is_shell_safe(name))

    return complete_prefix


def _is_shell_safe(name: str) -> bool:
    """Check `name`, which can come from a clone, because bash inserts it without quoting."""
    return all(character.isalnum() or character in "/._-" for character in name)


@_create_completer
def complete_module_id(project: Project) -> Iterable[str]:
    from claude_memory.project.limit_selection import is_module

    sources = project.scan_files().sources.values()
    return (source.module for source in sources if is_module(project.memory_dir, source.path))


@_create_completer
def complete_instruction_file(project: Project) -> Iterable[str]:
    from claude_memory.core.project_paths import INSTRUCTION_NAMES

    paths = project.scan_files().sources
    return (path for path in paths if posixpath.basename(path) in INSTRUCTION_NAMES)


@_create_completer
def complete_archive_name(project: Project) -> Iterable[str]:
    entries = project.read_manifest().modules
    return (posixpath.basename(entry.path) for entry in entries if entry.archived_from)
