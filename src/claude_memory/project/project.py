"""The root directory, manifest, corpus and transaction engine of a project."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.core.paths import get_claude_config_directory, resolve_within
from claude_memory.core.project_paths import (
    DEFAULT_MEMORY_DIR,
    find_memory_dir,
    find_root,
    get_manifest_path,
)
from claude_memory.core.runtime_directory import PENDING_DIRECTORY, RUNTIME_DIR, RuntimeDirectory
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import SCANNED

if TYPE_CHECKING:
    from claude_memory.indexing.incremental import Progress
    from claude_memory.indexing.inventory import FileInventory
    from claude_memory.project.manifest import Manifest
    from claude_memory.transaction.engine import TransactionEngine

LOCK_FILE = "claude-memory-rollover.lock"


class Project:
    """Every property except `engine` reads the disk on each access, so none becomes stale."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    @classmethod
    def find(
        cls, directory: str | os.PathLike[str] = ".", *, use_superproject: bool = True
    ) -> Project:
        """Return the project that contains `directory`, and recover any interrupted transaction.

        Without `use_superproject`, a submodule is a project even if it has no memory yet.
        """
        if not os.path.isdir(directory):
            raise ClaudeMemoryError(
                f"{directory} is not a directory; pass the project root or a directory inside it"
            )
        project = cls(Path(find_root(os.fspath(directory), use_superproject=use_superproject)))
        if any((project.root / RUNTIME_DIR).glob(f"state-*/{PENDING_DIRECTORY}")):
            project.engine.recover_interrupted()
        return project

    @property
    def corpus(self) -> ProjectCorpus:
        return ProjectCorpus(str(self.root))

    @property
    def is_initialized(self) -> bool:
        return find_memory_dir(str(self.root)) is not None

    @property
    def memory_dir(self) -> str:
        return find_memory_dir(str(self.root)) or DEFAULT_MEMORY_DIR

    @property
    def manifest_path(self) -> str:
        return get_manifest_path(self.memory_dir)

    def read_manifest(self) -> Manifest:
        """Return the manifest, or the default settings if there is none."""
        from claude_memory.markdown.document import read_bytes
        from claude_memory.project.manifest import Manifest, parse_manifest

        if not self.is_initialized:
            return Manifest(version=1)
        if not resolve_within(str(self.root), self.manifest_path):
            raise UnreadableError(
                self.manifest_path,
                "is a link that leads outside the project; replace it with the file",
            )
        data = read_bytes(self.root / self.manifest_path, self.manifest_path)
        return parse_manifest(data, self.manifest_path)

    def scan_files(self) -> FileInventory:
        """Return an inventory of the memory files, without writing anything."""
        from claude_memory.indexing.inventory import FileInventory

        inventory = FileInventory(str(self.root))
        self.corpus.collect_sources(inventory)
        return inventory

    def refresh_index(self, level: int = SCANNED, progress: Progress | None = None) -> IndexReader:
        """Index changed files up to `level` now. The rest is done in the background."""
        return self.corpus.query_index(lambda index: index, level, progress)

    @cached_property
    def engine(self) -> TransactionEngine:
        """Access creates the runtime directory, so a preview must not use this property."""
        from claude_memory.transaction.engine import TransactionEngine

        if (self.root / ".claude").resolve() == Path(get_claude_config_directory()).resolve():
            raise ClaudeMemoryError(
                f"{self.root} holds Claude Code's own settings and is not a project; go to a "
                "project first (`init --user` installs the hooks for all of them)"
            )
        runtime = RuntimeDirectory.for_project(str(self.root))
        return TransactionEngine(
            self.root, Path(runtime.state_directory), Path(runtime.path, LOCK_FILE)
        )
