"""Keeps superseded records out of the index until `check --fix` moves them to the history."""

import os
from collections import defaultdict

from claude_memory.core.errors import UnreadableError
from claude_memory.indexing.inventory import FileInventory
from claude_memory.indexing.source_scope import exclude_lines
from claude_memory.markdown.document import Document, read_bytes
from claude_memory.markdown.markers import format_marker
from claude_memory.markdown.record_syntax import INBOX_MARKER
from claude_memory.project.stored_records import (
    find_stale_records,
    get_history_path,
    is_monthly_path,
)


class _InventoryReader:
    """Reads the sources of `inventory`. Any other file is empty, as is an unreadable one."""

    def __init__(self, inventory: FileInventory) -> None:
        self._inventory = inventory

    def read_file(self, path: str) -> bytes:
        try:
            return read_bytes(os.path.join(self._inventory.root, path))
        except UnreadableError:
            return b""  # Indexing reports the error.

    def read_document(self, path: str) -> Document:
        if path not in self._inventory.sources:
            return Document(b"")
        return self._inventory.read_document(path)


def exclude_stale_records(inventory: FileInventory, memory_dir: str) -> None:
    """Remove the lines of each superseded record from its source in `inventory`."""
    reader = _InventoryReader(inventory)
    if not _has_records(reader, inventory, memory_dir):
        return
    lines_by_path: dict[str, set[int]] = defaultdict(set)
    for stored in find_stale_records(reader, inventory, memory_dir):
        # A promoted record keeps its heading, because other text may depend on it.
        start = stored.record.start + 1 if stored.is_promoted else stored.record.start
        lines_by_path[stored.path].update(range(start, stored.record.end + 1))
    for path, line_numbers in lines_by_path.items():
        line_count = len(reader.read_document(path).lines)
        inventory.sources[path] = exclude_lines(inventory.sources[path], line_numbers, line_count)


def _has_records(reader: _InventoryReader, inventory: FileInventory, memory_dir: str) -> bool:
    """Return whether a record was ever saved. If none was, no module has to be read."""
    if get_history_path(memory_dir) in inventory.sources:
        return True
    if any(is_monthly_path(memory_dir, path) for path in inventory.sources):
        return True
    root_file = inventory.metadata.root_file
    if root_file is None:
        return False
    return format_marker(INBOX_MARKER, "start").encode() in reader.read_file(root_file)
