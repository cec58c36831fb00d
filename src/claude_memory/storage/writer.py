"""Edits a private copy of the index, then replaces the index file with one rename."""

import os
import sqlite3
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress

from claude_memory.core.atomic_write import rename_with_retry
from claude_memory.core.c_modules import encode_json
from claude_memory.core.hashing import hash_content
from claude_memory.markdown.chunker import Chunk
from claude_memory.markdown.section_triggers import Triggers
from claude_memory.storage import index_files, reader
from claude_memory.storage.chunk_analysis import (
    count_rule_words,
    extract_phrase_terms,
    extract_trigger_terms,
    get_section_term,
)
from claude_memory.storage.headings import format_heading
from claude_memory.storage.metadata import MentionRow, MentionsByFile
from claude_memory.storage.path_patterns import compile_path_patterns
from claude_memory.storage.reader import IndexCorruptError, IndexReader
from claude_memory.storage.schema import CURRENT, INDEX_FORMAT, SCHEMA
from claude_memory.storage.section_record import SectionRecord
from claude_memory.storage.source import Source
from claude_memory.text.tokenizer import extract_terms

# Passages have a bounded length, so a fixed average lets BM25 weights be precomputed.
BM25_K1, BM25_B, AVERAGE_TERM_COUNT = 1.2, 0.75, 65
HEADING_WEIGHT = 2
MAX_CONTEXT_CHARS = 500


class IndexWriter(IndexReader):
    def __init__(self, previous: IndexReader | None, copy_path: str | None = None) -> None:
        """Edit `copy_path`, a private copy of `previous`, or else make a copy in memory."""
        uri = f"{reader.format_file_uri(copy_path)}?mode=rw&nolock=1" if copy_path else ":memory:"
        try:
            super().__init__(sqlite3.connect(uri, uri=True))
        except sqlite3.DatabaseError as error:
            raise IndexCorruptError(str(error)) from error
        self._copy_path = copy_path
        if copy_path:
            self._execute("PRAGMA journal_mode = OFF")
            self._execute("PRAGMA synchronous = OFF")
        elif previous:
            try:
                previous._connection.backup(self._connection)
            except sqlite3.DatabaseError as error:
                raise IndexCorruptError(str(error)) from error
        else:
            self._connection.executescript(SCHEMA)
            self.metadata.index_format = INDEX_FORMAT
        self._execute("PRAGMA secure_delete = ON")  # The terms of a masked secret must not remain.
        self._added_postings: dict[tuple[str, int], tuple[array[int], bytearray]] = {}
        self._released_chunk_ids: set[int] = set()

    def put_file(
        self,
        source: Source,
        signature: int,
        config_hash: str,
        is_scanned: bool,
        problem: str | None,
        declared_source: Source | None = None,
    ) -> int:
        """Store `source` with no passages, and return its file id.

        `declared_source` is `source` before the file's frontmatter was applied to it.
        """
        rows = self._execute("SELECT id, path_patterns FROM files WHERE path = ?", [source.path])
        file_id, patterns = rows[0] if rows else (None, None)
        row = (
            *(file_id, source.path, source.module, source.authority, source.authority_rank),
            *(source.priority, source.load_mode, source.startup_load, source.partition),
            *(source.is_personal, patterns, problem, signature, config_hash, is_scanned),
            encode_json(declared_source or source),
        )
        [(file_id,)] = self._execute("REPLACE INTO files VALUES (?) RETURNING id", row)
        self._clear_file(file_id)
        return int(file_id)

    def put_triggers(self, file_id: int, source: Source, sections: Sequence[Triggers]) -> None:
        """Store the keywords and path patterns of `source`, and those of its `sections`."""
        keywords = {"": source.keywords}
        patterns = {("", False): source.path_hints, ("", True): source.client_path_patterns}
        for triggers in sections:
            keywords[get_section_term(triggers)] = triggers.when
            if triggers.paths:
                patterns[get_section_term(triggers), False] = triggers.paths
        for section_term, phrases in keywords.items():
            for phrase in phrases:
                if terms := extract_phrase_terms(phrase):
                    row = (terms[0], file_id, section_term, " ".join(terms), phrase)
                    self._execute("INSERT INTO keywords VALUES (?)", row)
        # Compiling imports the glob libraries, so it is skipped if the patterns are unchanged.
        update = "UPDATE files SET path_patterns = ?1 WHERE id = ?2 AND path_patterns IS NOT ?1"
        if self._execute(f"{update} RETURNING id", (repr(patterns), file_id)):
            self._put_path_patterns(file_id, patterns)

    def has_deferred_files(self) -> bool:
        return bool(self._execute("SELECT 1 FROM files WHERE config_hash = '' LIMIT 1"))

    def remove_file(self, file_id: int) -> None:
        self._clear_file(file_id)
        self._execute("DELETE FROM path_patterns WHERE file_id = ?", [file_id])
        self._execute("DELETE FROM files WHERE id = ?", [file_id])

    def add_chunk(
        self,
        file_id: int,
        partition: int,
        chunk: Chunk,
        char_count: int,
        description: str,
        is_scanned: bool,
    ) -> int:
        """Store an occurrence of `chunk`, and return its id. Text is stored once `is_scanned`."""
        context = " ".join([description, *chunk.heading_path])[:MAX_CONTEXT_CHARS]
        key = hash_content(f"{partition}\0{context}\0{chunk.triggers}\0{chunk.text}".encode())
        heading = format_heading(chunk.heading_path or (description,), is_scanned=is_scanned)
        if rows := self._execute("SELECT id FROM chunks WHERE key = ?", [key]):
            [(chunk_id,)] = rows
        else:
            phrases = "; ".join(phrase for triggers in chunk.triggers for phrase in triggers.when)
            context += " " + phrases[:MAX_CONTEXT_CHARS]
            chunk_id = self._insert_chunk(key, partition, chunk, heading, context)
        if is_scanned:
            update = "UPDATE chunks SET heading = ?, text = ? WHERE id = ? AND text IS NULL"
            self._execute(update, (heading, chunk.text, chunk_id))
        occurrence = (chunk_id, file_id, chunk.start, chunk.end, char_count, chunk.opens_section)
        self._execute("INSERT INTO occurrences VALUES (?)", occurrence)
        return int(chunk_id)

    def add_sections(self, file_id: int, sections: Iterable[SectionRecord]) -> None:
        rows = ((file_id, *section) for section in sections)
        self._connection.executemany("INSERT INTO sections VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def flush_postings(self) -> None:
        """Merge the added and removed chunks into the postings table."""
        removed_postings = self._remove_orphaned_chunks()
        for key in sorted(self._added_postings.keys() | removed_postings.keys()):
            self._update_posting(key, removed_postings.get(key, set()))
        self._added_postings.clear()
        [(self.metadata.passage_count,)] = self._execute("SELECT count(*) FROM chunks")

    def set_mentioned_paths(self, rows_by_path: Mapping[str, Sequence[MentionRow]]) -> None:
        prefix = MentionsByFile.KEY_PREFIX
        self._execute("DELETE FROM metadata WHERE key GLOB ?", [f"{prefix}*"])
        for path, rows in rows_by_path.items():
            self._execute("INSERT INTO metadata VALUES (?)", (prefix + path, encode_json(rows)))

    def save_atomically(self, path: str) -> None:
        """Replace `path`. Of two writers the later wins; each index names its own sources.

        A writer that has a `copy_path` is read-only afterwards.
        """
        self.metadata.generation = os.urandom(8).hex()
        for key, value in self.metadata.get_values().items():
            self._execute("REPLACE INTO metadata VALUES (?)", (key, encode_json(value)))
        self._execute("COMMIT")
        if self._copy_path:
            self._execute("PRAGMA query_only = ON")
            rename_with_retry(self._copy_path, path)
        else:
            self._write_copy(path, index_files.get_temporary_path(path))

    def save_spare(self, index_path: str) -> None:
        """Write the spare copy of a large index that has just been saved to `index_path`."""
        if reader.READS_IN_MEMORY_COPY:
            return  # There, an open file cannot be renamed either.
        with suppress(OSError):  # Without it, the next update is only slower.
            if os.path.getsize(index_path) >= index_files.MIN_SPARE_BYTES:
                spare_path = index_files.get_spare_path(index_path, self.metadata.generation)
                self._write_copy(spare_path, index_files.get_temporary_path(index_path))
                with open(spare_path, "rb") as file:  # Or a hook's rename would wait for this.
                    os.fsync(file.fileno())

    def _write_copy(self, path: str, temporary_path: str) -> None:
        try:
            os.close(os.open(temporary_path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            with closing(sqlite3.connect(temporary_path)) as copy:
                copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                self._connection.backup(copy)
            rename_with_retry(temporary_path, path)
        except sqlite3.OperationalError as error:
            raise OSError(f"{path} could not be written: {error}") from error
        finally:
            if os.path.exists(temporary_path):
                os.unlink(temporary_path)

    # Embeddings

    def clear_chunk_vectors(self) -> None:
        self._execute("DELETE FROM chunk_vectors")

    def clear_term_vectors(self) -> None:
        self._execute("DELETE FROM term_vectors")

    def list_unembedded_chunks(self, max_history_count: int) -> list[tuple[int, str, str]]:
        """Return `(chunk_id, context_terms, terms)` for the scanned chunks with no vector."""
        query = f"""SELECT id, context_terms, terms FROM chunks
            WHERE id NOT IN (SELECT chunk_id FROM chunk_vectors) AND text IS NOT NULL
            AND (partition = {CURRENT} OR id IN
                (SELECT id FROM chunks WHERE partition != {CURRENT} ORDER BY id LIMIT ?))"""
        return self._execute(query, [max_history_count])

    def list_current_texts(self) -> list[str]:
        query = f"SELECT text FROM chunks WHERE partition = {CURRENT} AND text IS NOT NULL"
        return self._select_column(query)

    def get_document_frequencies(self) -> dict[str, int]:
        """Map each term of the current partition to its chunk count, in term order."""
        query = f"SELECT term, length(weights) FROM postings WHERE partition = {CURRENT}"
        return dict(self._execute(query))

    def get_all_chunk_vectors(self) -> dict[int, bytes]:
        return dict(self._execute("SELECT chunk_id, vector FROM chunk_vectors ORDER BY chunk_id"))

    def add_chunk_vectors(self, vectors: Iterable[tuple[int, bytes]]) -> None:
        self._connection.executemany("INSERT INTO chunk_vectors VALUES (?, ?)", vectors)

    def add_term_vectors(self, vectors: Iterable[tuple[str, bytes]]) -> None:
        self._connection.executemany("INSERT INTO term_vectors VALUES (?, ?)", vectors)

    def set_binary_codes(self, chunk_ids: Iterable[int], codes: bytes) -> None:
        self._execute("DELETE FROM binary_codes")
        self._execute("INSERT INTO binary_codes VALUES (?)", (array("I", chunk_ids), codes))

    def set_related_terms(self, related_terms: Mapping[str, Mapping[str, int]]) -> None:
        self._execute("DELETE FROM related_terms")
        rows = (
            (term, " ".join(similarities), bytes(similarities.values()))
            for term, similarities in related_terms.items()
        )
        self._connection.executemany("INSERT INTO related_terms VALUES (?, ?, ?)", rows)

    def _clear_file(self, file_id: int) -> None:
        self._execute("DELETE FROM sections WHERE file_id = ?", [file_id])
        delete = "DELETE FROM occurrences WHERE file_id = ? RETURNING chunk_id"
        self._released_chunk_ids.update(self._select_column(delete, [file_id]))
        self._execute("DELETE FROM keywords WHERE file_id = ?", [file_id])

    def _put_path_patterns(
        self, file_id: int, patterns: Mapping[tuple[str, bool], Sequence[str]]
    ) -> None:
        self._execute("DELETE FROM path_patterns WHERE file_id = ?", [file_id])
        for (section_term, is_client_pattern), globs in patterns.items():
            if not globs:
                continue
            if not is_client_pattern:  # For the client, a leading `./` matches nothing.
                globs = [glob.removeprefix("./") for glob in globs]
            for pattern in compile_path_patterns(globs):
                row = (file_id, section_term, is_client_pattern, *pattern)
                self._execute("INSERT INTO path_patterns VALUES (?)", row)

    def _insert_chunk(
        self, key: str, partition: int, chunk: Chunk, heading: str, context: str
    ) -> int:
        context_terms, text_terms = extract_terms(context), extract_terms(chunk.text)
        rule_word_count = count_rule_words(chunk.text)
        trigger_weights = {}
        if partition == CURRENT:
            trigger_weights = extract_trigger_terms(chunk, rule_word_count)
        digest = hash_content("".join(chunk.text.split()).encode())
        row = (
            *(None, key, digest, partition, chunk.is_excerpt, heading, None),
            *(" ".join(context_terms), " ".join(text_terms), " ".join(trigger_weights)),
            *(rule_word_count, chunk.text.count("`") // 2),
        )
        [(chunk_id,)] = self._execute("INSERT INTO chunks VALUES (?) RETURNING id", row)
        weights = _compute_bm25_weights(context_terms, text_terms) | trigger_weights
        for term, weight in weights.items():
            posting = self._added_postings.get((term, partition))
            if posting is None:
                posting = self._added_postings[term, partition] = array("I"), bytearray()
            posting[0].append(chunk_id)
            posting[1].append(weight)
        return int(chunk_id)

    def _update_posting(self, key: tuple[str, int], removed_ids: set[int]) -> None:
        chunk_ids, weights = array("I"), bytearray()
        select = "SELECT chunk_ids, weights FROM postings WHERE term = ? AND partition = ?"
        for stored_ids, stored_weights in self._execute(select, key):
            if len(stored_ids) != chunk_ids.itemsize * len(stored_weights):
                raise IndexCorruptError("a postings row has an invalid length")
            chunk_ids.frombytes(stored_ids)
            weights += stored_weights
        if key in self._added_postings:
            chunk_ids += self._added_postings[key][0]
            weights += self._added_postings[key][1]
        for chunk_id in sorted(removed_ids, reverse=True):
            index = bisect_left(chunk_ids, chunk_id)  # Ids are appended in ascending order.
            if index < len(chunk_ids) and chunk_ids[index] == chunk_id:
                del chunk_ids[index], weights[index]
        if chunk_ids:
            self._execute("REPLACE INTO postings VALUES (?)", (*key, chunk_ids, weights))
        else:
            self._execute("DELETE FROM postings WHERE term = ? AND partition = ?", key)

    def _remove_orphaned_chunks(self) -> dict[tuple[str, int], set[int]]:
        """Delete chunks that no longer occur, and return their ids by posting key."""
        removed_postings = defaultdict(set)
        delete = """DELETE FROM chunks WHERE id = ?1 AND NOT EXISTS
            (SELECT 1 FROM occurrences WHERE chunk_id = ?1)
            RETURNING partition, context_terms || ' ' || terms || ' ' || trigger_terms"""
        for chunk_id in self._released_chunk_ids:
            for partition, terms in self._execute(delete, [chunk_id]):
                self._execute("DELETE FROM chunk_vectors WHERE chunk_id = ?", [chunk_id])
                for term in terms.split():
                    removed_postings[term, partition].add(chunk_id)
        self._released_chunk_ids.clear()
        return removed_postings


def _compute_bm25_weights(context_terms: list[str], text_terms: list[str]) -> dict[str, int]:
    """Return the term-frequency factor of BM25 for each term, times 100."""
    relative_length = (len(context_terms) + len(text_terms)) / AVERAGE_TERM_COUNT
    norm = BM25_K1 * (1 - BM25_B + BM25_B * relative_length)
    counts = Counter(context_terms * HEADING_WEIGHT + text_terms)
    scale = 100 * (BM25_K1 + 1)
    return {term: int(scale * count / (count + norm)) for term, count in counts.items()}
