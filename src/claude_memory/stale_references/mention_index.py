"""Collects the paths that memory names, so that a hook can mark the stale ones without git."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from claude_memory.core.errors import UnreadableError
from claude_memory.core.git import GitError
from claude_memory.core.hashing import hash_content
from claude_memory.markdown.document import Document
from claude_memory.stale_references.file_tree import FileTree
from claude_memory.stale_references.path_mentions import PathMention, find_path_mentions
from claude_memory.stale_references.stale_paths import StalePathFinder, list_exact_paths
from claude_memory.storage.cache import ResultCache
from claude_memory.storage.metadata import MentionRow
from claude_memory.storage.schema import INDEX_FORMAT

_MENTION_CACHE = ResultCache("path-mentions")


def collect_mentioned_paths(root: str, source_paths: Iterable[str]) -> dict[str, list[MentionRow]]:
    """Return the mentions of stale and of existing paths in each of `source_paths`.

    Existing paths are included because deleting one does not cause the index to be updated.
    """
    finder = StalePathFinder(FileTree(Path(root)))
    rows_by_source = {}
    with contextlib.suppress(GitError):  # Routing does not depend on this, and `check` reports it.
        for source_path in source_paths:
            with contextlib.suppress(UnreadableError):
                document = Document.from_path(os.path.join(root, source_path), source_path)
                if rows := list(dict.fromkeys(_iterate_rows(finder, document))):
                    rows_by_source[source_path] = rows
    return rows_by_source


def _load_mentions(document: Document) -> list[PathMention]:
    """Cache only the positions, so that an edit to one file does not parse all the others."""
    key = hash_content(INDEX_FORMAT.encode() + document.data)
    if encoded := _MENTION_CACHE.get_many([key]).get(key):
        return _restore_mentions(document, encoded)
    mentions = find_path_mentions(document)
    encoded = json.dumps([(m.kind, m.line, m.start, m.end) for m in mentions]).encode()
    if _restore_mentions(document, encoded) == mentions:  # An escaped path differs from its text.
        _MENTION_CACHE.put_many({key: encoded})
    return mentions


def _restore_mentions(document: Document, encoded: bytes) -> list[PathMention]:
    return [
        PathMention(kind, document.lines[line - 1][start:end], line, start, end)
        for kind, line, start, end in json.loads(encoded)
    ]


def _iterate_rows(finder: StalePathFinder, document: Document) -> Iterator[MentionRow]:
    def build_row(mention: PathMention, path: str, new_path: str | None) -> MentionRow:
        text = document.lines[mention.line - 1][mention.start : mention.end]
        return mention.line, text, path, new_path

    mentions = _load_mentions(document)
    for stale_path in finder.find_stale_paths(document.name, mentions):
        if f"{stale_path.old_path}{stale_path.new_path}".isprintable():
            yield build_row(stale_path.mention, stale_path.old_path, stale_path.new_path)
    for mention in mentions:
        for path in list_exact_paths(document.name, mention):
            # The first test excludes ignored files, and the second those of a sparse checkout.
            if path in finder.tree.suffix_index and os.path.lexists(finder.tree.root / path):
                yield build_row(mention, path, None)
                break
