"""The files of a corpus, and the paths to watch in order to detect a change."""

import os
import re
import time
from collections.abc import Iterator
from typing import Any

from claude_memory.core.errors import UnreadableError
from claude_memory.core.hashing import hash_content
from claude_memory.core.paths import get_file_signature, resolve_within
from claude_memory.markdown.document import Document
from claude_memory.storage.metadata import IndexMetadata
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import HISTORY
from claude_memory.storage.source import Source

MARKDOWN_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown")
TEXT_SUFFIXES = (*MARKDOWN_SUFFIXES, ".txt", ".rst")
MAX_FILES = 20_000
MAX_DIRECTORIES = 2_000
MAX_PARTIAL_PATHS = 100
SYNC_CONFLICT_SUFFIX = re.compile(r" \((?:\d+|[^()]*conflicted copy[^()]*)\)(?=\.\w+$)")


class FileInventory:
    """Look up every path through this class before reading it, so that no change is missed."""

    def __init__(
        self, root: str, previous: IndexReader | None = None, *, full_scan: bool = True
    ) -> None:
        self.root = root
        self.start_time = time.monotonic()
        self.full_scan = full_scan  # Whether there is time to walk the source tree.
        self.sources: dict[str, Source] = {}
        self.explicit_authority_paths: set[str] = set()
        self.watched: dict[str, int] = {}  # The signature of each watched path.
        self.parsed_paths: set[str] = set()  # The files whose content decides the sources.
        self.directory_hashes: dict[str, str] = {}
        self.is_partial = False  # Whether `sources` has only the edited files.
        self.metadata = IndexMetadata()  # Values to store in the index.
        self.problems: list[str] = []
        self.manifest_problems: set[str] = set()  # Those `problems` that the manifest causes.
        self.previous_metadata = previous.metadata if previous else IndexMetadata()
        self._resolved_directories: dict[str, str | None] = {}

    @classmethod
    def from_edits(
        cls, root: str, previous: IndexReader, changed_paths: list[str]
    ) -> FileInventory | None:
        """Return a partial inventory, or None if `changed_paths` could change the sources."""
        metadata = previous.metadata
        if metadata.parsed_paths is None or len(changed_paths) > MAX_PARTIAL_PATHS:
            return None
        inventory = cls(root, previous, full_scan=False)
        inventory.is_partial = True
        inventory.watched = dict(metadata.watched_signatures)
        for path in changed_paths:
            del inventory.watched[path]
            if not inventory.watch_path(path) or resolve_within(root, path) != path:
                return None
            if path in metadata.directory_hashes:  # Many editors save with a rename.
                entries = inventory._scan_directory(path)
                if _hash_entries(entries) != metadata.directory_hashes[path] or inventory.problems:
                    return None
                continue
            fields = previous.get_source_fields(path)
            if fields is None or path in metadata.parsed_paths or not inventory.resolve_file(path):
                return None
            inventory.sources[path] = Source.from_json_fields(fields)
            if inventory.sources[path].partition == HISTORY:
                return None  # An archive is indexed without the text of all other files.
        file_problems = previous.list_file_problems()
        inventory.problems = [text for text in metadata.problems if text not in file_problems]
        return inventory

    def read_document(self, path: str) -> Document:
        """Return the file `path`, whose content decides the sources. It is empty if unreadable."""
        self.parsed_paths.add(path)
        try:
            return Document.from_path(os.path.join(self.root, path))
        except UnreadableError:
            return Document(b"")  # Indexing reports the error.

    def watch_path(self, path: str) -> int:
        """Record and return the signature of the file or directory `path`; 0 if it is absent."""
        if path not in self.watched:
            absolute_path = os.path.join(self.root, path)
            signature = get_file_signature(absolute_path)
            if signature and _has_racy_timestamp(absolute_path):
                signature += 1  # The next freshness check fails, so the file is read again.
            self.watched[path] = signature
        return self.watched[path]

    def resolve_file(self, path: str) -> str | None:
        """Return the real relative path of `path`, or None unless it is a file inside the root."""
        if not self.watch_path(path):
            return None
        real_path = self._resolve_path(path)
        if real_path is None:
            self._report_external_path(path)
        if real_path and os.path.isfile(os.path.join(self.root, path)):
            return real_path
        return None

    def add_source(self, path: str, **fields: Any) -> None:
        """Add the file `path`, or update its `fields`. An absent file is skipped."""
        real_path = self.resolve_file(path)
        if real_path is None or not real_path.lower().endswith(TEXT_SUFFIXES):
            return
        if not real_path.isprintable():
            self.problems.append(f"{real_path!r} is not read: its name is not printable text")
            return
        if real_path not in self.sources and len(self.sources) >= MAX_FILES:
            self.problems.append(f"only the first {MAX_FILES:,} memory files are read")
            return
        self.watch_path(real_path)
        if "authority" in fields:
            self.explicit_authority_paths.add(real_path)
        source = self.sources.get(real_path, Source(real_path))
        self.sources[real_path] = source._replace(**fields)

    def list_markdown_files(
        self, directory: str, max_directories: int = MAX_DIRECTORIES
    ) -> Iterator[str]:
        """Yield the Markdown files below `directory`, except hidden ones and sync conflicts."""
        queue = [directory]
        visited: set[str] = set()
        for current in queue:
            if not self.watch_path(current or ".") or len(visited) >= max_directories:
                continue
            real_path = resolve_within(self.root, current) if current else ""
            if real_path is None:
                self._report_external_path(current)
                continue
            if real_path in visited:
                continue
            visited.add(real_path)
            entries = self._scan_directory(current)
            if real_path == current:
                self.directory_hashes[current] = _hash_entries(entries)
            for name, is_directory in sorted(entries.items()):
                path = f"{current}/{name}" if current else name
                if is_directory:
                    queue.append(path)
                elif name.lower().endswith(MARKDOWN_SUFFIXES) and not _is_conflict(name, entries):
                    yield path
        if len(queue) > len(visited) >= MAX_DIRECTORIES:
            self.problems.append(
                f"only the first {MAX_DIRECTORIES:,} directories of {directory} are read"
            )

    def _resolve_path(self, path: str) -> str | None:
        """Resolve each parent directory once, because `realpath` is slow."""
        directory, name = os.path.split(path)
        if directory and not os.path.islink(os.path.join(self.root, path)):
            if directory not in self._resolved_directories:
                self._resolved_directories[directory] = resolve_within(self.root, directory)
            if real_directory := self._resolved_directories[directory]:
                return f"{real_directory}/{name}"
        return resolve_within(self.root, path)

    def _report_external_path(self, path: str) -> None:
        self.problems.append(f"{path} leads outside {self.root}, so it is not read")

    def _scan_directory(self, directory: str) -> dict[str, bool]:
        """Map each entry name in `directory` to whether it is a directory."""
        try:
            with os.scandir(os.path.join(self.root, directory)) as entries:
                return {
                    entry.name: entry.is_dir()
                    for entry in entries
                    if not entry.name.startswith(".") and entry.name != "node_modules"
                }
        except NotADirectoryError:
            return {}
        except OSError as error:
            self.problems.append(f"{directory} cannot be read ({error.strerror})")
            return {}


def _hash_entries(entries: dict[str, bool]) -> str:
    return hash_content(ascii(sorted(entries.items())).encode())


def _is_conflict(name: str, entries: dict[str, bool]) -> bool:
    """Return whether `name` is a sync client's conflict copy of another of `entries`."""
    original_name = SYNC_CONFLICT_SUFFIX.sub("", name)
    return original_name != name and original_name in entries


def _has_racy_timestamp(path: str) -> bool:
    """Return whether another edit could keep the timestamp. Some file systems store seconds."""
    try:
        change_time_ns = os.stat(path).st_ctime_ns
    except OSError:
        return True
    return change_time_ns % 10**9 == 0 and 0 <= time.time_ns() - change_time_ns < 2 * 10**9
