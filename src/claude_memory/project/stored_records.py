"""Lists a project's records, and finds those that are superseded but still in current memory."""

import contextlib
from collections import defaultdict
from typing import NamedTuple, Protocol

from claude_memory.core.errors import UnreadableError
from claude_memory.core.project_paths import get_archive_directory, get_inbox_directory
from claude_memory.indexing.inventory import FileInventory
from claude_memory.markdown.document import Document
from claude_memory.markdown.record_syntax import (
    SUCCESSOR_SUFFIX,
    InboxRecord,
    get_inbox_records,
    normalize_for_matching,
    parse_history,
    parse_promoted_records,
    parse_records,
    rebase_record,
)

HISTORY_FILE = "superseded-records.md"


class FileReader(Protocol):
    """Reads a project's files. A `Plan` is one, and includes its own changes."""

    def read_file(self, path: str) -> bytes | None: ...

    def read_document(self, path: str) -> Document: ...


class StoredRecord(NamedTuple):
    path: str
    record: InboxRecord
    is_promoted: bool = False

    @property
    def location(self) -> str:
        return f"{self.path}:{self.record.start}"


def get_history_path(memory_dir: str) -> str:
    return f"{get_archive_directory(memory_dir)}/{HISTORY_FILE}"


def is_monthly_path(memory_dir: str, path: str) -> bool:
    return path.startswith(f"{get_inbox_directory(memory_dir)}/")


def list_inbox_records(
    reader: FileReader, inventory: FileInventory, memory_dir: str
) -> list[StoredRecord]:
    """Return the records of the root file and of the monthly files."""
    stored_records = []
    if root_file := inventory.metadata.root_file:
        # Records go to the monthly files while the root file is unreadable; `check` reports it.
        with contextlib.suppress(UnreadableError):
            for record in get_inbox_records(reader.read_document(root_file)):
                stored_records.append(StoredRecord(root_file, record))
    for path in inventory.sources:
        if is_monthly_path(memory_dir, path):
            for record in parse_records(reader.read_document(path)):
                stored_records.append(StoredRecord(path, record))
    return stored_records


def list_current_records(
    reader: FileReader, inventory: FileInventory, memory_dir: str
) -> list[StoredRecord]:
    """Return the inbox records and the promoted records that are in shared memory."""
    stored_records = list_inbox_records(reader, inventory, memory_dir)
    for path, source in inventory.sources.items():
        if source.authority == "archive" or source.is_personal:
            continue
        with contextlib.suppress(UnreadableError):
            if b"Recorded" in (reader.read_file(path) or b""):  # Parsing every module is slow.
                for record in parse_promoted_records(reader.read_document(path)):
                    stored_records.append(StoredRecord(path, record, is_promoted=True))
    return stored_records


def find_stale_records(
    reader: FileReader, inventory: FileInventory, memory_dir: str
) -> list[StoredRecord]:
    """Return the superseded records that are still in current memory.

    A merge can restore a record that is in the history. A record can also have a later one with
    its title and the status `superseded` that was written by hand or by an earlier release.
    """
    history_path = get_history_path(memory_dir)
    history = parse_history(reader.read_document(history_path))
    history_texts = {record.normalized_text for record in history}
    history_titles = {record.title for record in history}
    current_records = list_current_records(reader, inventory, memory_dir)
    successors_by_title = defaultdict(list)
    for stored in current_records:
        # A record with the suffix has already replaced the records that its author chose.
        is_applied = SUCCESSOR_SUFFIX in stored.record.normalized_text
        if stored.record.status == "superseded" and not is_applied:
            successors_by_title[normalize_for_matching(stored.record.title)].append(stored)

    def is_in_history(stored: StoredRecord) -> bool:
        if stored.record.title not in history_titles:
            return False
        record = rebase_record(stored.record, stored.path, history_path)
        return record.normalized_text in history_texts

    def has_successor(stored: StoredRecord) -> bool:
        successors = successors_by_title.get(normalize_for_matching(stored.record.title), [])
        root_file = inventory.metadata.root_file
        return any(
            _is_later(successor, stored, root_file) and not is_in_history(successor)
            for successor in successors
        )

    return [stored for stored in current_records if is_in_history(stored) or has_successor(stored)]


def _is_later(successor: StoredRecord, other: StoredRecord, root_file: str | None) -> bool:
    """Return whether `successor` was recorded after `other`. Within a day, position decides."""
    if successor.record.normalized_text == other.record.normalized_text:
        return False
    if successor.record.date != other.record.date:
        return successor.record.date > other.record.date
    if successor.is_promoted or other.is_promoted:  # Promotion does not preserve the order.
        return other.record.status != "superseded"
    if successor.path == other.path:
        return successor.record.start < other.record.start
    return successor.path == root_file
