"""Undoes the latest transaction started from a project, including one outside its root."""

from collections.abc import Iterator
from pathlib import Path

import orjson

from claude_memory.core.atomic_write import write_atomically
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.paths import get_claude_config_directory, hash_path
from claude_memory.core.project_paths import ALTERNATE_MEMORY_DIR, DEFAULT_MEMORY_DIR
from claude_memory.core.runtime_directory import RUNTIME_DIR
from claude_memory.project.project import Project
from claude_memory.transaction.engine import TransactionEngine
from claude_memory.transaction.journal import Journal
from claude_memory.transaction.plan import read_if_present


def register_engine(project: Project, engine: TransactionEngine) -> None:
    """Record `engine`, which edits files outside `project`, so that `undo` can find it."""
    registry_directory = _get_registry_directory(project)
    registry_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    state_directory = str(engine.state_directory)
    entry = [str(engine.root), state_directory, str(engine.lock_path), engine.owner_only]
    write_atomically(registry_directory / f"{hash_path(state_directory)}.json", orjson.dumps(entry))


def undo_latest_transaction(project: Project) -> Journal:
    """Undo the latest transaction of `project` or a registered engine, and return its journal."""
    engines = {engine.get_latest_timestamp(): engine for engine in _iterate_engines(project)}
    latest_timestamp = max(engines, default=0)
    if not latest_timestamp:
        raise ClaudeMemoryError(
            f"there is nothing to undo in {project.root}; undo a change made in another clone or "
            "worktree there, or use git or `claude_memory restore`"
        )
    journal = engines[latest_timestamp].undo_latest()
    if journal.root == project.root:
        if project.is_initialized:
            project.refresh_index()
        else:
            _remove_catalog(journal)
    return journal


def _remove_catalog(journal: Journal) -> None:
    """Delete index.json, which would otherwise keep an undone memory directory in existence."""
    memory_dirs = {DEFAULT_MEMORY_DIR, ALTERNATE_MEMORY_DIR}.intersection(journal.new_directories)
    for memory_dir in memory_dirs:
        catalog_path = journal.root / memory_dir / "index.json"
        if b'"generated_by": "claude_memory"' in (read_if_present(catalog_path) or b""):
            catalog_path.unlink()
            journal.remove_empty_directories()


def _iterate_engines(project: Project) -> Iterator[TransactionEngine]:
    if project.is_initialized or (project.root / RUNTIME_DIR).is_dir():
        yield project.engine
    for entry_path in _get_registry_directory(project).glob("*.json"):
        root, state_directory, lock_path, owner_only = orjson.loads(entry_path.read_bytes())
        if Path(root).is_dir() and Path(state_directory).is_dir():
            yield TransactionEngine(
                Path(root), Path(state_directory), Path(lock_path), owner_only=owner_only
            )


def _get_registry_directory(project: Project) -> Path:
    """Return a directory outside `project`, because the paths of personal stores are private."""
    project_hash = hash_path(str(project.root))
    return Path(get_claude_config_directory(), "claude_memory", "undo", project_hash)
