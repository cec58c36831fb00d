"""Determines which files of a project are memory, and the authority of each."""

import os
import posixpath
from itertools import chain
from typing import Any

from claude_memory.claude_code.instructions import (
    AGENTS_FILES,
    CLAUDE_FILES,
    RULES_DIRECTORY,
    ClientInstructions,
)
from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import get_claude_config_directory, resolve_within
from claude_memory.core.project_paths import (
    ALTERNATE_MEMORY_DIR,
    DEFAULT_MEMORY_DIR,
    INSTRUCTION_NAMES,
    LOG_ARCHIVE_FILE,
    LOG_FILE,
    get_active_directory,
    get_archive_directory,
    get_inbox_directory,
    get_manifest_path,
)
from claude_memory.indexing.inventory import FileInventory
from claude_memory.markdown.document import read_bytes
from claude_memory.project.compiled_manifest import load_manifest_config
from claude_memory.project.duplicate_files import CopyFilter
from claude_memory.project.limits import TextSize
from claude_memory.project.manifest_modules import add_manifest_sources
from claude_memory.project.nested_instructions import add_nested_files
from claude_memory.project.other_agent_rules import list_other_agent_rules
from claude_memory.project.tracked_files import get_tracked_markdown
from claude_memory.project.visibility import find_personal_files, find_shared_imports
from claude_memory.storage.schema import IMPORTED, IMPORTED_PERSONALLY, LOADED

# The default authority of each governing file.
GOVERNING_FILES = {
    "CONSTITUTION.md": "constitution",
    "AGENTS.md": "governance",
    "OPERATING_SYSTEM.md": "governance",
    "GOVERNANCE.md": "governance",
    "TRUTH.md": "governance",
}


def collect_project_sources(inventory: FileInventory, memory_dir: str | None) -> ClientInstructions:
    """Fill `inventory` with the default sources, refined by the manifest in `memory_dir`."""
    config = load_manifest_config(inventory, memory_dir)
    tracked_paths = get_tracked_markdown(inventory)
    instructions = ClientInstructions(inventory)
    rule_groups = list_other_agent_rules(inventory)
    _add_root_files(inventory, instructions, rule_groups)
    if memory_dir:
        _add_memory_directory(inventory, memory_dir)
    else:
        _add_memory_directory(inventory, DEFAULT_MEMORY_DIR)
        _add_memory_directory(inventory, ALTERNATE_MEMORY_DIR)
    add_manifest_sources(inventory, config, tracked_paths)
    imported_paths = add_nested_files(inventory, instructions, tracked_paths)
    manifest_path = get_manifest_path(memory_dir or DEFAULT_MEMORY_DIR)
    _add_startup_files(inventory, instructions, imported_paths, manifest_path)
    _remove_user_memory(inventory)
    _mark_excluded_files(inventory, instructions)
    CopyFilter(inventory, config["modules"]).filter_copies(instructions, rule_groups)
    _set_derived_fields(inventory, config["authority_order"])

    metadata = inventory.metadata
    semantic_config = config["meaning"]
    metadata.configured_model = semantic_config["model"] if semantic_config["enabled"] else None
    metadata.root_file = instructions.root_file
    metadata.startup_paths = list(instructions.startup_files)
    metadata.oversized_root_message = _describe_oversized_root(
        inventory, instructions.root_file, config["limits"]["root"]
    )
    return instructions


def _add_root_files(
    inventory: FileInventory, instructions: ClientInstructions, rule_groups: list[list[str]]
) -> None:
    for path, patterns in instructions.rules.items():
        inventory.add_source(path, client_path_patterns=patterns)
    for path in chain(*rule_groups, AGENTS_FILES):
        inventory.add_source(path)
    for path in filter(None, [*CLAUDE_FILES, instructions.root_file]):
        inventory.add_source(path, authority="root")
    inventory.add_source("README.md", authority="readme")
    for path, authority in GOVERNING_FILES.items():
        inventory.add_source(path, authority=authority)


def _add_memory_directory(inventory: FileInventory, memory_dir: str) -> None:
    for directory in (get_active_directory(memory_dir), get_inbox_directory(memory_dir)):
        for path in inventory.list_markdown_files(directory):
            inventory.add_source(path)
    inventory.add_source(f"{memory_dir}/{LOG_FILE}")
    archive_paths = inventory.list_markdown_files(get_archive_directory(memory_dir))
    for path in (*archive_paths, f"{memory_dir}/{LOG_ARCHIVE_FILE}"):
        inventory.add_source(path, authority="archive", load_mode="search_only")


def _add_startup_files(
    inventory: FileInventory,
    instructions: ClientInstructions,
    imported_paths: set[str],
    manifest_path: str,
) -> None:
    """Add the files that load at start, and set the visibility of every source.

    A source in `imported_paths` is shared only if a shared file imports it.
    """
    startup_files = instructions.startup_files
    personal_paths = find_personal_files(
        inventory, {*inventory.sources, *startup_files}, manifest_path
    )
    shared_paths = find_shared_imports(
        inventory.sources.keys() - imported_paths, instructions.imports, personal_paths
    )
    entry_paths = [path for path, startup_load in startup_files.items() if startup_load == LOADED]
    entry_paths += instructions.rules
    loaded_for_everyone = find_shared_imports(
        shared_paths.intersection(entry_paths), instructions.imports, personal_paths
    )
    for path, startup_load in startup_files.items():
        if path == instructions.local_file and path not in inventory.sources:
            continue  # The client loads it whole, so there is nothing to route.
        if startup_load == IMPORTED and path not in loaded_for_everyone:
            inventory.add_source(path, startup_load=IMPORTED_PERSONALLY)
        elif path in instructions.rules or path in inventory.explicit_authority_paths:
            inventory.add_source(path, startup_load=startup_load)
        else:
            inventory.add_source(path, startup_load=startup_load, authority="root")
    for path, source in inventory.sources.items():
        if path not in shared_paths:
            inventory.sources[path] = source._replace(is_personal=True)


def _remove_user_memory(inventory: FileInventory) -> None:
    """Remove private memory and auto-memory, if Claude Code's directory is inside the project."""
    config_directory = get_claude_config_directory()
    relative_directory = resolve_within(inventory.root, config_directory)
    if relative_directory:
        prefixes = (f"{relative_directory}/memory/", f"{relative_directory}/projects/")
    elif os.path.realpath(config_directory) == inventory.root:
        prefixes = ("memory/", "projects/")
    else:
        return
    inventory.sources = {
        path: source for path, source in inventory.sources.items() if not path.startswith(prefixes)
    }


def _mark_excluded_files(inventory: FileInventory, instructions: ClientInstructions) -> None:
    """Mark the instruction files and rules that match `claudeMdExcludes`."""
    for path, source in inventory.sources.items():
        is_rule = path in instructions.rules or f"/{RULES_DIRECTORY}/" in path
        is_instruction_file = is_rule or posixpath.basename(path) in INSTRUCTION_NAMES
        if is_instruction_file and instructions.is_excluded(path):
            inventory.sources[path] = source._replace(is_excluded=True)


def _set_derived_fields(inventory: FileInventory, authority_order: list[str]) -> None:
    for path, source in inventory.sources.items():
        default_module_id = posixpath.splitext(path.rpartition("/active/")[2])[0]
        inventory.sources[path] = source._replace(
            module=source.module or default_module_id,
            authority_rank=authority_order.index(source.authority),
        )


def _describe_oversized_root(
    inventory: FileInventory, root_file: str | None, limit: dict[str, Any]
) -> str | None:
    """Return a message if `root_file` exceeds the hard level of `limit`."""
    if root_file is None:
        return None
    inventory.parsed_paths.add(root_file)
    try:
        size = TextSize.from_bytes(read_bytes(os.path.join(inventory.root, root_file)))
    except UnreadableError:
        return None
    if size.get_limit_status(limit) != "hard":
        return None
    return f"{root_file} is {size}, and loads at every start; `claude_memory rollover` shrinks it"
