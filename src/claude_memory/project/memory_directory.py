"""Selects the memory directory of a project: `.claude/memory` or `.memory`."""

from pathlib import Path

from claude_memory.core import git
from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.core.project_paths import (
    ALTERNATE_MEMORY_DIR,
    DEFAULT_MEMORY_DIR,
    find_memory_dir,
    get_active_directory,
    get_manifest_path,
)
from claude_memory.project.manifest import VERSION, Manifest
from claude_memory.transaction.json_editor import JsonEditor
from claude_memory.transaction.plan import read_if_present


def select_memory_dir(root: Path, requested_dir: str | None, messages: list[str]) -> str:
    """Return the existing memory directory of `root`, or select one.

    The reason for an unusual selection is appended to `messages`.
    """
    existing_dir = find_memory_dir(str(root))
    if existing_dir and not _has_third_party_manifest(root, existing_dir):
        if requested_dir and requested_dir != existing_dir:
            raise ClaudeMemoryError(
                f"this project's memory is in {existing_dir}, not {requested_dir}; "
                "move that directory instead"
            )
        return existing_dir
    candidates = [
        memory_dir
        for memory_dir in (DEFAULT_MEMORY_DIR, ALTERNATE_MEMORY_DIR)
        if not _has_third_party_manifest(root, memory_dir)
    ]
    # `find_memory_dir` prefers the alternate directory, so a manifest there hides the default.
    is_request_blocked = requested_dir and requested_dir not in candidates
    if existing_dir == ALTERNATE_MEMORY_DIR or is_request_blocked or not candidates:
        manifest_path = get_manifest_path(requested_dir or existing_dir or DEFAULT_MEMORY_DIR)
        raise ClaudeMemoryError(f"{manifest_path} is another tool's; move it away")
    return _select_candidate(root, candidates, requested_dir, messages)


def _select_candidate(
    root: Path, candidates: list[str], requested_dir: str | None, messages: list[str]
) -> str:
    problems = {path: _find_directory_problem(root, path) for path in candidates}
    populated_dirs = [path for path in candidates if (root / get_active_directory(path)).is_dir()]
    suitable_dirs = [path for path in candidates if not problems[path]]
    memory_dir = requested_dir or (populated_dirs or suitable_dirs or candidates)[0]
    if problems[memory_dir]:
        messages.append(f"Memory is in {memory_dir}/, although {problems[memory_dir]}.")
    elif memory_dir != DEFAULT_MEMORY_DIR and not requested_dir and not populated_dirs:
        reason = problems.get(DEFAULT_MEMORY_DIR)
        if not reason:
            reason = f"another tool has {get_manifest_path(DEFAULT_MEMORY_DIR)}"
        messages.append(f"Memory is in {memory_dir}/, because {reason}.")
    return memory_dir


def _find_directory_problem(root: Path, memory_dir: str) -> str | None:
    """Return why `memory_dir` is unsuitable for shared memory, or None."""
    sample_paths = [get_manifest_path(memory_dir), f"{get_active_directory(memory_dir)}/module.md"]
    ignore_rules = list(git.get_ignore_rules(root, sample_paths).values())
    if ignore_rules:
        return f"git ignores {memory_dir}/ ({ignore_rules[0]})"
    if not resolve_within(str(root), memory_dir):
        return f"{memory_dir}/ leads outside the project"
    if (root / memory_dir / "MEMORY.md").exists():
        return f"{memory_dir}/ holds other notes, indexed by its MEMORY.md"
    return None


def _has_third_party_manifest(root: Path, memory_dir: str) -> bool:
    """Return whether manifest.json in `memory_dir` belongs to another tool."""
    try:
        data = read_if_present(root / get_manifest_path(memory_dir))
        content = JsonEditor(data, memory_dir).value
    except UnreadableError:
        return False  # Invalid JSON may be a damaged manifest of this tool.
    if not content or content == {"version": VERSION}:
        return False
    return content.keys().isdisjoint(Manifest.model_fields.keys() - {"version"})
