"""A set of Markdown files with its own index: project memory, auto-memory or private memory.

On the prompt path, unlike the rest of this package.
"""

import os
import time

from claude_memory.core.paths import get_file_signature
from claude_memory.storage.reader import IndexCorruptError, IndexReader
from claude_memory.storage.schema import COMPLETE, LEXICAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from claude_memory.indexing.incremental import Progress
    from claude_memory.indexing.inventory import FileInventory
    from claude_memory.storage.writer import IndexWriter

WORKER_RETRY_SECONDS = 60


class _SupersededError(Exception):
    """Ends an update, because another process has published the up-to-date `index`."""

    def __init__(self, index: IndexReader) -> None:
        self.index = index


class Corpus:
    """A subclass selects the files. `Subclass(root)` must work in the worker process."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.include_personal = False

    @property
    def state_directory(self) -> str:
        """The existing directory that holds the index."""
        raise NotImplementedError

    @property
    def index_path(self) -> str:
        return os.path.join(self.state_directory, "index.sqlite")

    def collect_sources(self, inventory: FileInventory) -> None:
        """Add the files to `inventory`. It runs only after a change, so slow imports are safe."""
        raise NotImplementedError

    def find_changed_paths(self, index: IndexReader) -> list[str]:
        """Return the paths that make `index` outdated."""
        return index.find_changed_paths(self.root)

    def add_slow_metadata(self, writer: IndexWriter) -> None:
        """Add to `writer` what only the level COMPLETE has time for. The default does nothing."""

    def handle_index_complete(self, index: IndexReader) -> None:
        """React to `index` reaching the level COMPLETE. The default does nothing."""

    def query_index[T](
        self,
        query: Callable[[IndexReader], T],
        level: int = LEXICAL,
        progress: Progress | None = None,
    ) -> T:
        """Return the result of `query` on an up-to-date index of at least `level`.

        If the index is corrupt, it is rebuilt and `query` runs a second time.
        """
        try:
            return query(self._open_index(level, progress))
        except IndexCorruptError:
            try:
                os.unlink(self.index_path)
            except FileNotFoundError:
                pass  # Another hook has already deleted it.
            return query(self._open_index(level, progress))

    def update_index(
        self, level: int, progress: Progress | None = None, *, full_scan: bool
    ) -> IndexWriter:
        """Index the files that changed, up to `level`. Embedding is left to the worker."""
        from claude_memory.indexing.incremental import ignore_progress, refresh_index
        from claude_memory.indexing.inventory import FileInventory

        previous = IndexReader.open(self.index_path)
        inventory = FileInventory(self.root, previous, full_scan=full_scan)
        self.collect_sources(inventory)
        return refresh_index(
            self.index_path, previous, inventory, level, progress or ignore_progress
        )

    def index_in_background(self) -> None:
        from claude_memory.indexing.worker_launcher import start_worker

        class_name = f"{type(self).__module__}:{type(self).__name__}"
        start_worker(class_name, self.root, self.index_path)

    def _open_index(self, level: int, progress: Progress | None) -> IndexReader:
        signature = get_file_signature(self.index_path)
        index = IndexReader.open(self.index_path)
        changed_paths = self.find_changed_paths(index) if index else []
        if index and index.metadata.level >= level and not changed_paths:
            needs_worker = index.metadata.level < COMPLETE and not self._has_recent_worker()
        elif index is None and level == LEXICAL:
            index = self._build_first_index(progress)
            needs_worker = index.metadata.level < COMPLETE
        else:
            writer = None
            if index and level == LEXICAL:
                writer = self._index_edited_files(index, changed_paths)
            full_scan = index is None
            index = writer or self._update_or_adopt(level, progress, signature, full_scan)
            needs_worker = index.metadata.level < COMPLETE
        if needs_worker:
            self.index_in_background()
        index.include_personal = self.include_personal
        index.root = self.root
        return index

    def _build_first_index(self, progress: Progress | None) -> IndexReader:
        """Wait for any other hook that is doing this. Sharing the CPU would make all too slow."""
        from claude_memory.indexing.hook_lock import hold_hook_lock

        with hold_hook_lock(self.index_path):
            signature = get_file_signature(self.index_path)
            index = IndexReader.open(self.index_path)
            if index and not self.find_changed_paths(index):
                return index
            return self._update_or_adopt(LEXICAL, progress, signature, full_scan=False)

    def _update_or_adopt(
        self, level: int, progress: Progress | None, index_signature: int, full_scan: bool
    ) -> IndexReader:
        """Update the index, or use that of a concurrent process which finishes first."""

        def check_for_newer_index(activity: str, completed_count: int, total_count: int) -> None:
            nonlocal index_signature
            if progress:
                progress(activity, completed_count, total_count)
            signature = get_file_signature(self.index_path)
            if signature == index_signature:
                return
            index_signature = signature
            index = IndexReader.open(self.index_path)
            if index and index.metadata.level >= level and not self.find_changed_paths(index):
                raise _SupersededError(index)

        try:
            return self.update_index(level, check_for_newer_index, full_scan=full_scan)
        except _SupersededError as error:
            return error.index

    def _index_edited_files(
        self, previous: IndexReader, changed_paths: list[str]
    ) -> IndexWriter | None:
        """Update `previous` without listing all sources, or return None if that is needed."""
        from claude_memory.indexing.incremental import refresh_index
        from claude_memory.indexing.inventory import FileInventory

        inventory = FileInventory.from_edits(self.root, previous, changed_paths)
        if inventory is None:
            return None
        return refresh_index(self.index_path, previous, inventory, LEXICAL)

    def _has_recent_worker(self) -> bool:
        try:
            start_time = os.stat(self.index_path + ".started").st_mtime
        except FileNotFoundError:
            return False
        return time.time() - start_time < WORKER_RETRY_SECONDS
