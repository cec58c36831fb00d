"""Builds the search index in `.cache/`, omitting high-sensitivity entries entirely.

The project indexer is not reused: it writes hashes to the user cache and stores file names.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from claude_memory.core.runtime_directory import append_line
from claude_memory.markdown.chunker import Chunk, split_into_chunks
from claude_memory.markdown.document import Document
from claude_memory.private_memory import home
from claude_memory.private_memory.entries import (
    FIELD_PATTERN,
    PrivateEntry,
    get_file_title,
    parse_entries,
    read_documents,
)
from claude_memory.private_memory.entry_metadata import EntryMetadata
from claude_memory.private_memory.pointers import Pointer, parse_aliases, parse_index_pointers
from claude_memory.private_memory.resumes import get_project_root
from claude_memory.secret_scanning.scanner import mask_secrets
from claude_memory.storage.schema import CURRENT, HISTORY, SEARCH_ONLY
from claude_memory.storage.source import Source
from claude_memory.storage.writer import IndexWriter
from claude_memory.text.tokenizer import extract_terms
from claude_memory.transaction.plan import Plan

MAX_SUMMARY_CHARS = 2_200
MAX_FILE_BYTES = 256 * 1024  # A hook must be able to rebuild the index within its timeout.
_POINTER_PARSERS = {home.INDEX_FILE: parse_index_pointers, home.ALIASES_FILE: parse_aliases}


def rebuild_index(root: str) -> IndexWriter:
    """Index the home at `root` in memory, and save the result if the cache is writable."""
    writer = IndexWriter(None)
    writer.metadata.fingerprint = home.compute_fingerprint(root)
    documents, errors = read_documents(Plan(Path(root), "read"))
    pointers_by_path: dict[str, list[Pointer]] = defaultdict(list)
    entry_documents = []
    for document in documents:
        if parse_pointers := _POINTER_PARSERS.get(document.name):
            for pointer in parse_pointers(document):
                pointers_by_path[pointer.path.casefold()].append(pointer)
        elif document.name != home.RESUME_ARCHIVE_FILE:
            entry_documents.append(document)

    entries: list[EntryMetadata] = []
    hidden_resume_count = 0
    for document in entry_documents:
        if is_indexable(document):
            entries += _index_file(writer, document, pointers_by_path[document.name.casefold()])
        if document.name == home.RESUME_FILE:
            hidden_resume_count = sum(
                entry.sensitivity == "high" for entry in parse_entries(document)
            )
    writer.flush_postings()
    writer.metadata.private_entries = [vars(entry) for entry in entries]
    writer.metadata.hidden_resume_count = hidden_resume_count
    writer.metadata.has_unread_files = bool(errors) or not all(map(is_indexable, entry_documents))
    with contextlib.suppress(OSError):  # Without a saved index, retrieval is only slower.
        if create_private_directory(root, home.CACHE_DIRECTORY):
            writer.save_atomically(home.get_search_index_path(root))
    return writer


def is_indexable(document: Document) -> bool:
    return len(document.data) <= MAX_FILE_BYTES and document.name.isprintable()


def create_private_directory(root: str, name: str) -> bool:
    """Create the owner-only directory `name` in `root`. Return False if it is a symlink.

    It gets its own .gitignore, because a manually created home may have none.
    """
    directory = os.path.join(root, name)
    if os.path.islink(directory):
        return False
    os.makedirs(directory, mode=0o700, exist_ok=True)
    gitignore_path = os.path.join(directory, ".gitignore")
    if not os.path.lexists(gitignore_path):
        append_line(gitignore_path, "*")
    return True


def _index_file(
    writer: IndexWriter, document: Document, pointers: list[Pointer]
) -> list[EntryMetadata]:
    masked_document = Document(mask_secrets(document.text).encode(), document.name)
    entries = [entry for entry in parse_entries(masked_document) if entry.sensitivity != "high"]
    if not entries:
        return []
    is_archived = home.get_project_state(document.name) == "archive"
    source = Source(document.name, authority="archive" if is_archived else "active")
    file_id = writer.put_file(source, 0, "", True, None)
    file_chunks = list(split_into_chunks(masked_document))
    metadata = []
    for entry in entries:
        partition = HISTORY if is_archived else SEARCH_ONLY
        if entry.kind == "preference" and entry.sensitivity == "low":
            partition = CURRENT  # Only these are routed without being asked for.
        chunk_ids = [
            writer.add_chunk(file_id, partition, chunk, len(chunk.text), "", True)
            for chunk in _select_entry_chunks(entry, file_chunks)
        ]
        entry_pointers = [pointer for pointer in pointers if pointer.is_pointer_to(entry)]
        metadata.append(_build_metadata(entry, entry_pointers, chunk_ids))
    return metadata


def _select_entry_chunks(entry: PrivateEntry, file_chunks: list[Chunk]) -> list[Chunk]:
    """Return the summary of `entry`, then those of `file_chunks` that hold the rest of it."""
    summary = _build_summary(entry)
    first_detail_line = summary.end if summary.is_excerpt else summary.end + 1
    # A parent heading may belong to a high-sensitivity entry, so only these are stored.
    entry_headings = {entry.title, *(block.title for block in entry.blocks)}
    chunks = [summary]
    for chunk in file_chunks:
        if first_detail_line <= chunk.end <= entry.end:
            heading_path = tuple(title for title in chunk.heading_path if title in entry_headings)
            chunks.append(chunk._replace(heading_path=heading_path))
    return chunks


def _build_summary(entry: PrivateEntry) -> Chunk:
    """Return the text of `entry` up to the first subheading that follows body text."""
    first_body_line = _find_first_body_line(entry)
    next_heading_line = next(
        (number for number, _ in entry.subheadings if number > first_body_line), entry.end + 1
    )
    full_text = "\n".join(entry.lines[: next_heading_line - entry.start]).rstrip()
    text = full_text[:MAX_SUMMARY_CHARS]
    end = entry.start + text.count("\n")
    return Chunk(entry.start, end, (entry.name,), text, text != full_text)


def _find_first_body_line(entry: PrivateEntry) -> int:
    for number, line in enumerate(entry.lines, entry.start):
        if number <= entry.title_line or not line.strip():
            continue
        if not line.startswith("#") and not FIELD_PATTERN.match(line):
            return number
    return entry.end


def _build_metadata(
    entry: PrivateEntry, pointers: list[Pointer], chunk_ids: list[int]
) -> EntryMetadata:
    aliases = []
    names = [entry.name]
    if entry.is_whole_file:
        names.append(get_file_title(entry.path))
    for pointer in pointers:
        if pointer.source_path == home.ALIASES_FILE:
            aliases += pointer.names
        elif entry.is_whole_file:
            names += pointer.names
    category = home.get_project_state(entry.path)
    if entry.kind == "preference":
        category = get_file_title(entry.path)
        if entry.name == category:
            names = []  # "Tools" or "writing" in a prompt does not name an entry.
    metadata = EntryMetadata(
        kind=entry.kind,
        sensitivity=entry.sensitivity,
        alias_phrases=_build_phrases(aliases),
        name_phrases=_build_phrases(names),
        category_phrase=" ".join(extract_terms(category)),
        date=entry.date,
        chunk_ids=chunk_ids,
    )
    if entry.kind == "resume":
        metadata.stale_date = entry.stale_date
        metadata.project_root = get_project_root(entry)
        metadata.text_phrase = " ".join(extract_terms(" ".join(entry.lines)))
    return metadata


def _build_phrases(names: Iterable[str]) -> list[str]:
    phrases = set()
    for name in set(names):
        words = mask_secrets(name).replace("-", " ").replace("_", " ")
        phrases.add(" ".join(extract_terms(words)))
    return sorted(phrases - {""})
