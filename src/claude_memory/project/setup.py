"""Plans the manifest and the index file, which must exist before memory is written."""

import contextlib
import json
from typing import NamedTuple

from claude_memory.core import git
from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.core.project_paths import (
    AGENTS_FILE,
    get_active_directory,
    get_archive_directory,
    get_inbox_directory,
    get_manifest_path,
)
from claude_memory.indexing.inventory import FileInventory
from claude_memory.markdown.conflicts import find_conflict_marker_lines
from claude_memory.markdown.markers import format_marker
from claude_memory.project import index_file
from claude_memory.project.manifest import AUTHORITIES, VERSION, Manifest, parse_manifest
from claude_memory.project.memory_directory import select_memory_dir
from claude_memory.project.sources import GOVERNING_FILES, collect_project_sources
from claude_memory.storage.schema import IMPORTED_PERSONALLY, NOT_LOADED
from claude_memory.transaction.json_editor import JsonEditor
from claude_memory.transaction.plan import Plan

_INDEX_FILE_NAMES = ("CLAUDE_MEMORY.md", "CLAUDE_MEMORY_INDEX.md")


class ProjectSetup(NamedTuple):
    memory_dir: str
    manifest: Manifest
    inventory: FileInventory  # The memory files before the plan is applied.
    messages: list[str]  # To be shown to the user.

    @property
    def manifest_path(self) -> str:
        return get_manifest_path(self.memory_dir)

    def get_index_file_paths(self) -> list[str]:
        """Return the shared sources that Claude Code does not load at start."""
        return [
            path
            for path, source in self.inventory.sources.items()
            if source.startup_load in (NOT_LOADED, IMPORTED_PERSONALLY)
            and not source.is_personal
            and source.authority not in ("readme", "root")
            and path != AGENTS_FILE  # Agents without hooks load it themselves.
        ]


def plan_setup(
    plan: Plan, *, memory_dir: str | None = None, hooks: bool | None = None
) -> ProjectSetup:
    """Add the manifest and the ignore rule for index.json to `plan`, unless they exist.

    `memory_dir` requests a directory, and `hooks` sets the manifest field of that name.
    """
    messages: list[str] = []
    memory_dir = select_memory_dir(plan.root, memory_dir, messages)
    inventory = FileInventory(str(plan.root))
    collect_project_sources(inventory, memory_dir)
    manifest_path = get_manifest_path(memory_dir)
    data = plan.read_file(manifest_path) or _build_manifest(plan, memory_dir, inventory, messages)
    plan.write_file(manifest_path, data)
    if hooks is not None:
        plan_hooks_enabled(plan, manifest_path, hooks)
    if not git.list_files(plan.root, f"{memory_dir}/index.json"):
        plan.ensure_line(f"{memory_dir}/.gitignore", "/index.json")
    manifest = parse_manifest(plan.read_file(manifest_path) or b"", manifest_path)
    return ProjectSetup(memory_dir, manifest, inventory, messages)


def plan_hooks_enabled(plan: Plan, manifest_path: str, is_enabled: bool) -> None:
    """Set the manifest's `hooks` field to `is_enabled`. The default, true, is omitted."""
    data = plan.read_file(manifest_path)
    if not data or parse_manifest(data, manifest_path).hooks == is_enabled:
        return
    editor = JsonEditor(data, manifest_path)
    if is_enabled:
        editor.remove_value(("hooks",))
    else:
        editor.set_value(("hooks",), False)
    plan.write_file(manifest_path, editor.data)


def plan_index_regeneration(plan: Plan, setup: ProjectSetup) -> None:
    """Regenerate the index file from the existing sources and those that `plan` adds."""
    prefixes = (
        f"{get_active_directory(setup.memory_dir)}/",
        f"{get_inbox_directory(setup.memory_dir)}/",
        f"{get_archive_directory(setup.memory_dir)}/",
    )
    added_paths = [
        change.path
        for change in plan.changes
        if change.path.startswith(prefixes) and change.path.endswith(".md")
    ]
    personal_paths = {
        path for path, source in setup.inventory.sources.items() if source.is_personal
    }
    paths = {*setup.get_index_file_paths(), *added_paths} - personal_paths
    index_file.plan_index_file(plan, setup.manifest, paths)


def plan_index_update(plan: Plan, setup: ProjectSetup) -> None:
    """Regenerate the index file, unless it is unreadable or conflicted: `check` reports that."""
    with contextlib.suppress(UnreadableError):
        if not find_conflict_marker_lines(plan.read_document(setup.manifest.index_file)):
            plan_index_regeneration(plan, setup)


def _build_manifest(
    plan: Plan, memory_dir: str, inventory: FileInventory, messages: list[str]
) -> bytes:
    manifest = {
        "version": VERSION,
        "index_file": _select_index_file(plan, memory_dir, messages),
        "authority_order": AUTHORITIES,
        "mandatory": [path for path in GOVERNING_FILES if _is_original(inventory, path)],
        "modules": [],
    }
    return json.dumps(manifest, indent=2).encode() + b"\n"


def _is_original(inventory: FileInventory, path: str) -> bool:
    """Return whether `path` is a source that does not copy another file."""
    source = inventory.sources.get(inventory.resolve_file(path) or path)
    return source is not None and not source.unique_line_ranges


def _select_index_file(plan: Plan, memory_dir: str, messages: list[str]) -> str:
    """Return the first candidate path that is unused or already has a generated index."""
    default_path = _INDEX_FILE_NAMES[0]
    manifest_path = get_manifest_path(memory_dir)
    candidates = [*_INDEX_FILE_NAMES, f"{memory_dir}/{default_path}"]
    ignored_paths = list(git.get_ignore_rules(plan.root, [manifest_path, default_path]))
    if ignored_paths == [manifest_path] and plan.read_file(default_path) is None:
        candidates = candidates[-1:]  # An index of ignored files must be ignored too.
    start_marker = format_marker(index_file.MARKER, "start").encode()
    for path in candidates:
        data = plan.read_file(path)
        if data is None or start_marker in data:
            if path != candidates[0]:
                messages.append(f"{candidates[0]} is already in use, so the index is {path}.")
            return path
    raise ClaudeMemoryError(f"{', '.join(candidates)} are all in use; rename one for the index")
