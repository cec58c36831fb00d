"""A project's memory as a searchable corpus. On the prompt path."""

import os

from claude_memory.core.paths import get_file_signature, hash_text
from claude_memory.core.project_paths import find_memory_dir, read_text_prefix
from claude_memory.core.runtime_directory import RuntimeDirectory
from claude_memory.indexing.corpus import Corpus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.indexing.inventory import FileInventory
    from claude_memory.storage.reader import IndexReader
    from claude_memory.storage.writer import IndexWriter


class ProjectCorpus(Corpus):
    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.memory_dir = find_memory_dir(root)
        self._runtime: RuntimeDirectory | None = None

    @property
    def runtime(self) -> RuntimeDirectory:
        """In the user cache until there is a manifest, so a search does not modify the project."""
        if self._runtime is None:
            if self.memory_dir:
                self._runtime = RuntimeDirectory.for_project(self.root)
            else:
                self._runtime = RuntimeDirectory.in_cache(self.root)
        return self._runtime

    @property
    def state_directory(self) -> str:
        return self.runtime.state_directory

    def collect_sources(self, inventory: FileInventory) -> None:
        from claude_memory.project.sources import collect_project_sources
        from claude_memory.project.stale_record_filter import exclude_stale_records

        collect_project_sources(inventory, self.memory_dir)
        if self.memory_dir:
            exclude_stale_records(inventory, self.memory_dir)
        inventory.metadata.parsed_paths = sorted(inventory.parsed_paths)

    def find_changed_paths(self, index: IndexReader) -> list[str]:
        changed_paths = index.find_changed_paths(self.root)
        if not changed_paths:
            return []
        # Most git commands rewrite the git index, but few change the set of Markdown files.
        tracked_files = index.metadata.tracked_files
        git_index_path, paths = tracked_files["index"], tracked_files["paths"]
        if git_index_path in changed_paths and self._has_same_tracked_files(git_index_path, paths):
            changed_paths.remove(git_index_path)
        return changed_paths

    def _has_same_tracked_files(self, git_index_path: str, paths: list[str]) -> bool:
        """Return whether git still lists `paths`.

        A positive result is cached in its own file, because rewriting the index is much slower.
        """
        cache_path = self.index_path + ".git"
        checksum = hash_text("\0".join(paths))
        signature = get_file_signature(os.path.join(self.root, git_index_path))
        if read_text_prefix(cache_path) == f"{signature} {checksum}":
            return True
        from claude_memory.indexing.inventory import FileInventory
        from claude_memory.project.tracked_files import list_tracked_markdown

        inventory = FileInventory(self.root, full_scan=False)
        signature = inventory.watch_path(git_index_path)
        if list_tracked_markdown(inventory, paths) != paths:
            return False
        try:
            with open(cache_path, "wb") as file:
                file.write(f"{signature} {checksum}".encode())
        except OSError:
            pass  # The next call runs git again.
        return True

    def add_slow_metadata(self, writer: IndexWriter) -> None:
        from claude_memory.stale_references.mention_index import collect_mentioned_paths

        paths = [file.path for file in writer.list_all_files() if file.authority != "archive"]
        writer.set_mentioned_paths(collect_mentioned_paths(self.root, paths))

    def handle_index_complete(self, index: IndexReader) -> None:
        from claude_memory.project.index_export import write_catalog

        if self.memory_dir:
            write_catalog(self.root, self.memory_dir, index)
