"""Adds the instruction files and rules of subdirectories, scoped to those directories."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from claude_memory.claude_code.instructions import ClientInstructions
from claude_memory.indexing.inventory import FileInventory
from claude_memory.storage.path_patterns import scope_path_patterns

_NESTED_PATH = re.compile(
    r"(?P<directory>.+?)/"
    r"(?:(?:\.claude/)?(?:CLAUDE|AGENTS)\.md|\.(?P<rule_owner>claude|cursor|windsurf)/rules/.+)"
)
# Instruction files below these directories are test data or describe third-party code.
_NON_MEMORY_DIRECTORY = re.compile(
    r"(?:^|/)[_.]*(?:"
    r"(?:test[-_]?)?fixtures?|test[-_]?data|snapshots"
    r"|node_modules|bower_components|site-packages|venv|vendor|vendored|(?:third|3rd)[-_]?party"
    r")_*(?:/|$)",
    re.IGNORECASE,
)


def add_nested_files(
    inventory: FileInventory, instructions: ClientInstructions, tracked_paths: Iterable[str]
) -> set[str]:
    """Add the nested files among `tracked_paths`, and the files that they import.

    Return the paths that are sources only because they are imported.
    """
    path_hints: dict[str, list[str]] = defaultdict(list)
    client_patterns: dict[str, list[str]] = defaultdict(list)
    imported_paths = set()
    nested_files = list(_find_nested_files(inventory, instructions, tracked_paths))
    for path, _, _ in nested_files:
        inventory.add_source(path)
    for path, real_path, match in nested_files:
        directory = match["directory"]
        scope = scope_path_patterns(directory, [])
        if match["rule_owner"]:
            inventory.add_source(path, scope_directory=directory)
        else:
            path_hints[real_path] += scope
        if not _is_loaded_by_client(instructions, path, match):
            continue
        rule_patterns = instructions.read_rule_patterns(real_path) if match["rule_owner"] else ()
        client_patterns[real_path] += scope_path_patterns(directory, rule_patterns)
        # The imports of a rule load with its directory, even if its `paths` do not match.
        for imported_path in instructions.list_transitive_imports(real_path):
            if imported_path not in inventory.sources:
                imported_paths.add(imported_path)
            path_hints[imported_path] += scope
            client_patterns[imported_path] += scope

    for path in dict.fromkeys([*path_hints, *client_patterns]):
        if path not in instructions.startup_files:
            _add_patterns(inventory, path, path_hints[path], client_patterns[path])
    return imported_paths


def _find_nested_files(
    inventory: FileInventory, instructions: ClientInstructions, tracked_paths: Iterable[str]
) -> Iterator[tuple[str, str, re.Match[str]]]:
    """Yield the path, resolved path and `_NESTED_PATH` match of each nested file that is memory."""
    for path in tracked_paths:
        match = _NESTED_PATH.fullmatch(path)
        if not match or match["directory"] == ".claude" or path in instructions.rules:
            continue
        is_in_manifest = path in inventory.sources
        if _NON_MEMORY_DIRECTORY.search(match["directory"]) and not is_in_manifest:
            continue
        if real_path := inventory.resolve_file(path):
            yield path, real_path, match


def _is_loaded_by_client(instructions: ClientInstructions, path: str, match: re.Match[str]) -> bool:
    if instructions.is_excluded(path):
        return False
    if match["rule_owner"]:
        return match["rule_owner"] == "claude" and path.endswith(".md")
    return path.endswith("/CLAUDE.md") or instructions.is_agents_file_loaded(match["directory"])


def _add_patterns(
    inventory: FileInventory, path: str, path_hints: list[str], client_patterns: list[str]
) -> None:
    """Add patterns to the source `path`. The `path_hints` of a manifest entry take precedence."""
    inventory.add_source(path)
    if source := inventory.sources.get(path):
        inventory.add_source(
            path,
            path_hints=source.path_hints or tuple(dict.fromkeys(path_hints)),
            client_path_patterns=(*source.client_path_patterns, *dict.fromkeys(client_patterns)),
        )
