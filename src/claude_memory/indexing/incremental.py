"""Updates an index, reading only the files that changed."""

import contextlib
import os
import time
from collections.abc import Callable
from functools import cached_property

from claude_memory.core.errors import UnreadableError
from claude_memory.core.hashing import hash_content
from claude_memory.core.paths import get_user_cache_directory
from claude_memory.indexing.file_indexer import index_document
from claude_memory.indexing.inventory import FileInventory
from claude_memory.markdown.chunker import normalize_line
from claude_memory.markdown.document import Document
from claude_memory.secret_scanning.cached_scan import CachedScanner, is_cached_as_clean
from claude_memory.storage.index_files import claim_spare
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import COMPLETE, CURRENT, HISTORY, LEXICAL, SCANNED
from claude_memory.storage.source import Source
from claude_memory.storage.writer import IndexWriter

# How much one hook indexes before it answers. The background process indexes the rest.
MAX_HOOK_BYTES = 4 * 2**20
MAX_HOOK_SECONDS = 4  # From the start of the inventory.
MIN_HOOK_BYTES = 64 * 2**10  # This much is indexed however long it takes.
FILE_OVERHEAD_BYTES = 600  # Opening a file takes as long as indexing this many bytes.
DEFERRED_MESSAGE = "some memory files are not indexed yet; indexing continues in the background"

Progress = Callable[[str, int, int], None]  # The activity, the completed count and the total.


def ignore_progress(activity: str, completed_count: int, total_count: int) -> None:
    pass


def refresh_index(
    index_path: str,
    previous: IndexReader | None,
    inventory: FileInventory,
    level: int,
    progress: Progress = ignore_progress,
) -> IndexWriter:
    """Update `previous` to match `inventory`, and save it. Past LEXICAL, scan for secrets too."""
    copy_path = None
    if previous and level < COMPLETE:  # The worker goes on editing after it has saved.
        copy_path = claim_spare(index_path, previous.metadata.generation)
    writer = IndexWriter(previous, copy_path)
    if not inventory.is_partial:
        writer.metadata.directory_hashes = inventory.directory_hashes
        writer.metadata.cache_directory = _find_cache_directory()
    has_changed = _IndexUpdate(writer, inventory, level).update_files(progress)
    for key, value in inventory.metadata.get_values().items():
        if key not in ("tracked_files", "ignore_state") and getattr(writer.metadata, key) != value:
            has_changed = True
        setattr(writer.metadata, key, value)
    if writer.has_deferred_files():
        inventory.problems.append(DEFERRED_MESSAGE)
    writer.metadata.problems = [*dict.fromkeys(inventory.problems), *writer.list_file_problems()]
    writer.metadata.watched_signatures = inventory.watched
    reached_level = min(level, SCANNED)
    if not has_changed:
        reached_level = max(reached_level, writer.metadata.level or LEXICAL)
    writer.metadata.level = reached_level
    try:
        writer.save_atomically(index_path)
    except OSError:
        if level == COMPLETE:
            raise  # Any other caller can use the in-memory index.
    return writer


def _find_cache_directory() -> str | None:
    try:
        return get_user_cache_directory()
    except OSError:
        return None


class _HookBudget:
    """Limits a hook's indexing by size, and by time on a slow or busy machine."""

    def __init__(self, inventory: FileInventory) -> None:
        self._start_time = inventory.start_time
        self._indexing_start_time = time.monotonic()
        self._spent_bytes = 0

    def spend_bytes(self, byte_count: int) -> bool:
        """Return whether `byte_count` more bytes fit at the rate so far, and count them if so."""
        total_bytes = self._spent_bytes + byte_count
        if total_bytes > MAX_HOOK_BYTES:
            return False
        if total_bytes > MIN_HOOK_BYTES:
            now = time.monotonic()
            elapsed_seconds = now - self._start_time
            indexing_seconds = now - self._indexing_start_time
            seconds_per_byte = indexing_seconds / max(self._spent_bytes, MIN_HOOK_BYTES)
            if elapsed_seconds + byte_count * seconds_per_byte > MAX_HOOK_SECONDS:
                return False
        self._spent_bytes = total_bytes
        return True


class _IndexUpdate:
    def __init__(self, writer: IndexWriter, inventory: FileInventory, level: int) -> None:
        self._writer = writer
        self._inventory = inventory
        self._level = level
        self._sources = {
            path: source for path, source in inventory.sources.items() if not source.is_excluded
        }
        files = writer.get_files(self._sources) if inventory.is_partial else writer.list_all_files()
        self._indexed_files = {file.path: file for file in files}
        self._scanner = CachedScanner()

    def update_files(self, progress: Progress) -> bool:
        """Remove and index files as needed, and return whether any changed."""
        removed_paths = self._indexed_files.keys() - self._sources.keys()
        for path in removed_paths:
            self._writer.remove_file(self._indexed_files[path].file_id)
        stale_sources = list(filter(self._is_stale, self._sources.values()))
        stale_sources.sort(key=lambda source: (source.partition, source.authority_rank))
        budget = _HookBudget(self._inventory)
        for completed_count, source in enumerate(stale_sources):
            progress("Indexing files", completed_count, len(stale_sources))
            if self._level == LEXICAL and not budget.spend_bytes(self._estimate_cost(source)):
                self._writer.put_file(source, 0, "", False, None)  # Absent is safer than stale.
            else:
                self._index_file(source)
        self._writer.flush_postings()
        progress("Indexing files", len(stale_sources), len(stale_sources))
        self._scanner.save_results()
        return bool(removed_paths or stale_sources)

    def _estimate_cost(self, source: Source) -> int:
        try:
            path = os.path.join(self._inventory.root, source.path)
            return FILE_OVERHEAD_BYTES + os.path.getsize(path)
        except OSError:
            return 0

    def _is_stale(self, source: Source) -> bool:
        file = self._indexed_files.get(source.path)
        if file is None:
            return True
        if self._level == LEXICAL and not file.signature:
            return False  # Already left to the background process.
        if file.signature != self._inventory.watch_path(source.path):
            return True
        if self._level > LEXICAL and not file.is_scanned:
            return True
        config_hash = self._compute_config_hash(source)
        if self._level == COMPLETE:
            return file.config_hash != config_hash
        return file.config_hash.partition("/")[0] != config_hash.partition("/")[0]

    def _compute_config_hash(self, source: Source) -> str:
        """Hash what decides a file's rows besides its bytes. An archive depends on current text."""
        source_hash = hash_content(repr(source).encode())
        if source.partition == HISTORY:
            return f"{source_hash}/{self._current_files_hash}"
        return source_hash

    def _index_file(self, source: Source) -> None:
        signature = self._inventory.watch_path(source.path)
        config_hash = self._compute_config_hash(source)
        try:
            document, is_scanned = self._mask_secrets(self._read_document(source))
        except UnreadableError as error:
            self._writer.put_file(source, signature, config_hash, True, str(error))
            return
        known_lines = self._current_lines if source.partition == HISTORY else set()
        index_document(
            self._writer, source, document, signature, config_hash, is_scanned, known_lines
        )

    def _read_document(self, source: Source) -> Document:
        return Document.from_path(os.path.join(self._inventory.root, source.path), source.path)

    def _mask_secrets(self, document: Document) -> tuple[Document, bool]:
        """Return the masked document and True, or `document` and False if a hook has no time."""
        if self._level == LEXICAL:
            return document, is_cached_as_clean(document, self._writer.metadata.cache_directory)
        return self._scanner.mask_document(document), True

    @cached_property
    def _current_sources(self) -> list[Source]:
        return [source for source in self._sources.values() if source.partition == CURRENT]

    @cached_property
    def _current_files_hash(self) -> str:
        signatures = [self._inventory.watch_path(source.path) for source in self._current_sources]
        return hash_content(repr(signatures).encode())

    @cached_property
    def _current_lines(self) -> set[str]:
        lines: set[str] = set()
        for source in self._current_sources:
            with contextlib.suppress(UnreadableError):
                lines.update(map(normalize_line, self._read_document(source).lines))
        return lines
