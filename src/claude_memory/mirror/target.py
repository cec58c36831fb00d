"""Resolves and validates the mirror directory, and records the user's approval of it."""

import os
from pathlib import Path
from typing import NamedTuple

from wcmatch import glob

from claude_memory.core.errors import ClaudeMemoryError, UnavailableError
from claude_memory.core.paths import get_claude_config_directory, hash_path
from claude_memory.project.project import Project

TARGET_VARIABLE = "CLAUDE_MEMORY_DRIVE_CLONE"
_MOUNT_POINT_MARKER = b"mounted"


class MirrorTarget(NamedTuple):
    directory: Path
    is_approved: bool  # A manifest path needs approval, because it arrives with a clone.


def find_target(project: Project, requested_path: str | None = None) -> MirrorTarget:
    """Resolve `requested_path`, else TARGET_VARIABLE, else the first existing manifest path."""
    if requested_path == "":
        raise ClaudeMemoryError("--target is empty; pass a directory")
    explicit_path = requested_path or os.environ.get(TARGET_VARIABLE)
    patterns = [explicit_path] if explicit_path else project.read_manifest().mirror.paths
    if not patterns:
        raise ClaudeMemoryError(
            f"no mirror is set; pass --target, set {TARGET_VARIABLE}, or list a directory under "
            f"mirror.paths in {project.manifest_path}"
        )
    directory = _find_first_directory(Path.cwd() if requested_path else project.root, patterns)
    _validate_location(project.root, directory)
    approval_path = _get_approval_path(project, directory)
    has_approval = approval_path.exists()
    was_mount_point = has_approval and approval_path.read_bytes() == _MOUNT_POINT_MARKER
    if was_mount_point and not os.path.ismount(directory):
        raise UnavailableError(
            f"the mirror is unavailable: no drive is mounted at {directory}. "
            f"Mount it or, if it is no longer a mount point, delete {approval_path}"
        )
    return MirrorTarget(directory, bool(explicit_path) or has_approval)


def approve_target(project: Project, directory: Path) -> None:
    """Record the approval of `directory`, and whether it is a mount point.

    A mount point remains as an empty directory after its drive is unmounted.
    """
    approval_path = _get_approval_path(project, directory)
    approval_path.parent.mkdir(parents=True, exist_ok=True)
    approval_path.write_bytes(_MOUNT_POINT_MARKER if os.path.ismount(directory) else b"")


def _get_approval_path(project: Project, directory: Path) -> Path:
    name = f"{hash_path(str(project.root))}-{hash_path(str(directory))}"
    return Path(get_claude_config_directory(), "claude_memory", "mirrors", name)


def _find_first_directory(base_directory: Path, patterns: list[str]) -> Path:
    for pattern in patterns:
        if directory := _resolve_pattern(base_directory, pattern):
            return directory
    raise UnavailableError(
        f"the mirror is unavailable: there is no directory {' or '.join(patterns)}. "
        "Mount the drive or, for a new mirror, create the directory"
    )


def _resolve_pattern(base_directory: Path, pattern: str) -> Path | None:
    """Return the directory that `pattern` names as a literal path or as a glob, if any."""
    if "\0" in pattern or not pattern.strip():
        return None
    literal_path = base_directory / os.path.expanduser(pattern)
    if os.path.isdir(literal_path):
        return literal_path.resolve()
    flags = glob.GLOBTILDE | glob.NOUNIQUE
    matches = glob.glob(pattern.replace(os.sep, "/"), flags=flags, root_dir=base_directory)
    paths = [base_directory / match for match in matches]
    directories = sorted({path.resolve() for path in paths if path.is_dir()})
    if len(directories) > 1:  # With two accounts, a guess could copy work notes to the wrong one.
        raise ClaudeMemoryError(
            f"{pattern} matches both {directories[0]} and {directories[1]}; "
            f"choose one with --target or {TARGET_VARIABLE}"
        )
    return directories[0] if directories else None


def _validate_location(project_root: Path, directory: Path) -> None:
    """Reject a `directory` from which Claude Code would load the copy of CLAUDE.md."""
    config_directories = [
        Path(get_claude_config_directory()).resolve(),
        (Path.home() / ".claude").resolve(),
    ]
    contains_project = _is_within(project_root, directory)
    is_in_project = _is_within(directory, project_root)
    if _is_within(Path.home().resolve(), directory):
        reason = "is or contains your home directory"
    elif any(_is_overlapping(directory, config) for config in config_directories):
        reason = "overlaps Claude Code's config directory"
    elif contains_project and not is_in_project:
        reason = "contains the project"
    elif is_in_project and not contains_project:
        reason = "is inside the project"
    else:
        return
    raise ClaudeMemoryError(
        f"{directory} {reason}, so it cannot be the mirror; use a separate directory"
    )


def _is_overlapping(first: Path, second: Path) -> bool:
    return _is_within(first, second) or _is_within(second, first)


def _is_within(path: Path, directory: Path) -> bool:
    """Return whether `path` is `directory` or is below it.

    Compares file identities, because most macOS and Windows file systems ignore letter case.
    """
    return directory.exists() and any(
        ancestor.exists() and ancestor.samefile(directory) for ancestor in (path, *path.parents)
    )
