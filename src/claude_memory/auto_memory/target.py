"""Selects the directory to audit, and the project to compare its notes with."""

import os
from pathlib import Path
from typing import NamedTuple

from claude_memory.claude_code.auto_memory_directory import INDEX_NAME, AutoMemoryLocation
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.project.project import Project


class AuditTarget(NamedTuple):
    directory: Path  # Symlinks are resolved. It need not exist.
    project: Project | None  # What the notes are compared with.
    messages: list[str]


def find_target(project: Project, requested_path: Path | None = None) -> AuditTarget:
    """Return the target for `requested_path`, or by default the auto-memory of `project`."""
    location = AutoMemoryLocation(str(project.root))
    default_directory = Path(os.path.realpath(location.directory))
    if requested_path is None:
        _validate_location(location)
        return AuditTarget(default_directory, project, _describe_location(location))
    is_index = requested_path.name.upper() == INDEX_NAME.upper() and requested_path.is_file()
    directory = Path(os.path.realpath(requested_path.parent if is_index else requested_path))
    if not directory.is_dir():
        raise ClaudeMemoryError(
            f"{requested_path} is not a directory; pass the directory that contains {INDEX_NAME}"
        )
    belongs_to_other_project = directory.match("projects/*/memory")
    is_in_project = project.is_initialized or (project.root / ".git").exists()
    if directory == default_directory or (is_in_project and not belongs_to_other_project):
        return AuditTarget(directory, project, [])
    message = "Not compared with a project's files or history; for that, run this in its project"
    return AuditTarget(directory, None, [message])


def _describe_location(location: AutoMemoryLocation) -> list[str]:
    messages = []
    if location.settings_path:
        messages.append(f"Set by autoMemoryDirectory in {location.settings_path}")
    if not location.is_enabled:
        messages.append("Auto-memory is disabled for this project")
    return messages


def _validate_location(location: AutoMemoryLocation) -> None:
    """Reject a `location` by which a project's settings could expose unrelated files."""
    setting = f"{location.settings_path} sets autoMemoryDirectory to {location.directory}"
    if location.is_untrusted():
        raise ClaudeMemoryError(
            f"{setting}, outside the project. That setting can come with a clone, so the "
            "directory was not read. If it is yours, pass it as FOLDER, or set "
            "autoMemoryDirectory in an untracked .claude/settings.local.json"
        )
    has_index = os.path.exists(os.path.join(location.directory, INDEX_NAME))
    if location.is_set_by_project and not has_index and any(Path(location.directory).glob("*")):
        raise ClaudeMemoryError(
            f"{setting}, which has no {INDEX_NAME}. To audit it anyway, pass it as FOLDER"
        )
