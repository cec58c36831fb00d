"""Reads the search index: one SQLite file that is replaced whole, so readers never wait."""

import os
from _sqlite3 import DatabaseError  # `sqlite3` also imports `datetime`, which is slow.
from _sqlite3 import connect as connect_sqlite

from claude_memory.core.c_modules import decode_json
from claude_memory.core.paths import find_changed_files
from claude_memory.storage.metadata import IndexMetadata
from claude_memory.storage.rows import FileRow, PassageRow, SectionRow
from claude_memory.storage.schema import INDEX_FORMAT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from sqlite3 import Connection
    from typing import Any

READS_IN_MEMORY_COPY = os.name == "nt"  # There, an open file cannot be replaced.
_PASSAGE_TABLES = "chunks JOIN occurrences ON chunk_id = chunks.id JOIN files ON file_id = files.id"
_PRECEDENCE = "authority_rank, priority DESC, path"


class IndexCorruptError(Exception):
    """The index file is damaged, and must be rebuilt."""


class IndexReader:
    """Personal files are omitted from files and passages unless `include_personal` is set."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.metadata = IndexMetadata(self._load_metadata_value)
        self.include_personal = False
        self.vocabulary: IndexReader | None = None  # The general word vectors, once opened.
        self.root = ""  # The directory that was indexed. The corpus sets it.

    @classmethod
    def open(cls, path: str) -> IndexReader | None:
        """Return None if `path` is absent, is not an index, or has another format."""
        try:
            connection = connect_sqlite(f"{format_file_uri(path)}?mode=ro&immutable=1", uri=True)
            if READS_IN_MEMORY_COPY:
                connection = _copy_to_memory(connection)
            reader = cls(connection)
            if reader.metadata.index_format == INDEX_FORMAT:
                return reader
        except DatabaseError, IndexCorruptError, ValueError:
            pass
        return None

    def close(self) -> None:
        self._connection.close()

    def is_intact(self) -> bool:
        try:
            return self._execute("PRAGMA quick_check(1)") == [("ok",)]
        except IndexCorruptError:
            return False

    def find_changed_paths(self, root: str) -> list[str]:
        """Return the watched files and directories whose signatures have changed."""
        return find_changed_files(root, self.metadata.watched_signatures)

    # Files

    def list_files(self) -> list[FileRow]:
        """Return the visible files in order of precedence."""
        return self._select_files(self._get_visibility_filter())

    def list_all_files(self) -> list[FileRow]:
        """Return every file, including personal ones."""
        return self._select_files("TRUE")

    def list_startup_and_mandatory_files(self) -> list[FileRow]:
        condition = "(startup_load OR load_mode = 'always')"
        return self._select_files(f"{condition} AND {self._get_visibility_filter()}")

    def get_files(self, paths: Iterable[str]) -> list[FileRow]:
        """Return the files at `paths`, including personal ones."""
        return self._select_files("path IN (?)", paths)

    def get_source_fields(self, path: str) -> list[Any] | None:
        """Return the fields of the `Source` that `path` was indexed with, if it was."""
        rows = self._execute("SELECT source FROM files WHERE path = ?", [path])
        return _decode_row(rows, f"the source of {path!r}")  # type: ignore[no-any-return]

    def list_file_problems(self) -> list[str]:
        return self._select_column("SELECT problem FROM files WHERE problem NOTNULL ORDER BY path")

    def list_path_loaded_file_ids(self) -> list[int]:
        """Return the files that Claude Code loads by itself when a matching path is read."""
        query = "SELECT DISTINCT file_id FROM path_patterns WHERE is_client_pattern"
        return self._select_column(query)

    def has_file(self, path: str) -> bool:
        return bool(self._execute("SELECT 1 FROM files WHERE path = ?", [path]))

    def get_file_paths(self, file_ids: Iterable[int]) -> list[str]:
        return self._select_column("SELECT path FROM files WHERE id IN (?)", file_ids)

    def get_file_char_counts(self) -> dict[int, int]:
        """Map each file id to the length of its indexed lines."""
        query = """SELECT file_id, sum(char_count) FROM
            (SELECT DISTINCT file_id, start, char_count FROM occurrences) GROUP BY file_id"""
        return dict(self._execute(query))

    # Passages

    def get_passages[T: PassageRow](self, chunk_ids: Iterable[int], row_type: type[T]) -> list[T]:
        """Return every visible occurrence of `chunk_ids`, in order of precedence."""
        query = f"""SELECT {PassageRow.COLUMNS} FROM {_PASSAGE_TABLES} WHERE chunks.id IN (?)
            AND {self._get_visibility_filter()}"""
        rows = [row_type(row) for row in self._execute(query, chunk_ids)]
        # SQLite would copy each row's text in order to sort it.
        return sorted(rows, key=lambda row: (row.precedence, row.path, row.start))

    def get_file_passages(self, path: str) -> list[PassageRow]:
        query = f"""SELECT {PassageRow.COLUMNS} FROM {_PASSAGE_TABLES}
            WHERE path = ? ORDER BY start, occurrences.rowid"""
        return [PassageRow(row) for row in self._execute(query, [path])]

    def get_digests(self, paths: Sequence[str], start: int = 1, end: int = 2**31) -> list[str]:
        """Return the digests of the passages of `paths` within lines `start` to `end`."""
        if not paths:
            return []
        query = f"""SELECT digest FROM {_PASSAGE_TABLES}
            WHERE path IN (?) AND start >= {start:d} AND end <= {end:d}"""
        return self._select_column(query, paths)

    def get_chunk_ids_by_key(self, keys: Iterable[str]) -> dict[str, int]:
        return dict(self._execute("SELECT key, id FROM chunks WHERE key IN (?)", keys))

    def get_file_chunk_ids(self, file_id: int) -> list[int]:
        """Return the chunks of a file in reading order."""
        query = "SELECT chunk_id FROM occurrences WHERE file_id = ? ORDER BY start"
        return self._select_column(query, [file_id])

    def get_chunk_terms(self, chunk_ids: Iterable[int]) -> list[tuple[str, str]]:
        """Return the space-separated `(context_terms, terms)` of each chunk."""
        return self._execute("SELECT context_terms, terms FROM chunks WHERE id IN (?)", chunk_ids)

    # Sections

    def get_sections(self, file_ids: Iterable[int], max_depth: int = 99) -> list[SectionRow]:
        """Return the sections of `file_ids` down to `max_depth`, in reading order."""
        query = f"""SELECT {SectionRow.COLUMNS} FROM sections
            WHERE file_id IN (?) AND depth <= {max_depth:d} ORDER BY file_id, start, depth"""
        return [SectionRow(row) for row in self._execute(query, file_ids)]

    # Terms

    def get_postings(self, terms: Iterable[str]) -> list[tuple[str, int, Sequence[int], bytes]]:
        """Return `(term, partition, chunk_ids, weights)`, with one weight per chunk."""
        query = "SELECT term, partition, chunk_ids, weights FROM postings WHERE term IN (?)"
        postings: list[tuple[str, int, Sequence[int], bytes]] = []
        for term, partition, chunk_ids, weights in self._execute(query, terms):
            if not isinstance(chunk_ids, bytes) or len(chunk_ids) != 4 * len(weights or b""):
                raise IndexCorruptError("a postings row has an invalid length")
            postings.append((term, partition, memoryview(chunk_ids).cast("I"), weights))
        return postings

    def find_most_frequent_term(self, terms: Iterable[str]) -> str | None:
        query = "SELECT term FROM postings WHERE term IN (?) ORDER BY length(weights) DESC, term"
        return next(iter(self._select_column(f"{query} LIMIT 1", terms)), None)

    def find_terms_by_prefix(self, prefix: str, min_length: int, max_length: int) -> list[str]:
        """Return matching terms, the most frequent first."""
        query = """SELECT term FROM postings WHERE term > ?1 AND term < ?1 || '{'
            AND length(term) BETWEEN ?2 AND ?3 ORDER BY length(weights) DESC, term"""
        return self._select_column(query, (prefix, min_length, max_length))

    def get_related_terms(self, terms: Iterable[str]) -> dict[str, dict[str, int]]:
        """Map each of `terms` to similar project terms, with similarities from 0 to 100."""
        query = "SELECT term, terms, similarities FROM related_terms WHERE term IN (?)"
        return {
            term: dict(zip(related.split(), similarities, strict=False))
            for term, related, similarities in self._execute(query, terms)
        }

    # Triggers

    def get_keywords(self, terms: Iterable[str]) -> list[tuple[int, str, str, str]]:
        """Return `(file_id, section_term, terms, keyword)` if a keyword starts with a term."""
        query = "SELECT file_id, section_term, terms, keyword FROM keywords WHERE first_term IN (?)"
        return self._execute(query, terms)

    def get_path_patterns(
        self, path: str, *, is_client_pattern: bool
    ) -> list[tuple[int, str, str, int]]:
        """Return `(file_id, section_term, regex, is_negated)` if a literal is in `path`."""
        query = """SELECT file_id, section_term, regex, is_negated FROM path_patterns
            WHERE is_client_pattern = ? AND instr(?, literal) ORDER BY rowid"""
        return self._execute(query, (is_client_pattern, path))

    # Vectors

    def get_term_vectors(self, terms: Iterable[str]) -> dict[str, bytes]:
        return dict(self._execute("SELECT term, vector FROM term_vectors WHERE term IN (?)", terms))

    def get_all_term_vectors(self) -> dict[str, bytes]:
        return dict(self._execute("SELECT term, vector FROM term_vectors"))

    def get_chunk_vectors(self, chunk_ids: Iterable[int]) -> dict[int, bytes]:
        query = "SELECT chunk_id, vector FROM chunk_vectors WHERE chunk_id IN (?)"
        return dict(self._execute(query, chunk_ids))

    def get_binary_codes(self) -> tuple[Sequence[int], bytes]:
        """Return the chunk ids, and their codes in column-major order."""
        rows = self._execute("SELECT chunk_ids, codes FROM binary_codes")
        if len(rows) != 1 or len(rows[0][0]) % 4:
            raise IndexCorruptError("binary_codes does not hold one valid row")
        return memoryview(rows[0][0]).cast("I"), rows[0][1]

    def _get_visibility_filter(self) -> str:
        return "TRUE" if self.include_personal else "NOT is_personal"

    def _select_files(self, condition: str, values: Iterable[object] = ()) -> list[FileRow]:
        query = f"SELECT {FileRow.COLUMNS} FROM files WHERE {condition} ORDER BY {_PRECEDENCE}"
        return [FileRow(row) for row in self._execute(query, values)]

    def _select_column(self, query: str, values: Iterable[object] = ()) -> list[Any]:
        return [row[0] for row in self._execute(query, values)]

    def _execute(self, query: str, values: Iterable[object] = ()) -> list[Any]:
        """Run `query`, in which `(?)` stands for the list of `values`."""
        values = tuple(values)
        if "(?)" in query:
            query = query.replace("(?)", f"({','.join('?' * len(values))})")
        try:
            return self._connection.execute(query, values).fetchall()
        except (DatabaseError, UnicodeDecodeError) as error:
            raise IndexCorruptError(str(error)) from error

    def _load_metadata_value(self, key: str) -> Any:
        rows = self._execute("SELECT value FROM metadata WHERE key = ?", [key])
        return _decode_row(rows, f"metadata row {key!r}")


def _decode_row(rows: list[Any], name: str) -> Any:
    """Return the JSON value in the first of `rows`, or None if there are no rows."""
    try:
        return decode_json(rows[0][0]) if rows else None
    except (ValueError, TypeError, AttributeError) as error:
        raise IndexCorruptError(f"{name} is not JSON") from error


def format_file_uri(path: str) -> str:
    return "file:" + path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")


def _copy_to_memory(connection: Connection) -> Connection:
    copy = connect_sqlite(":memory:")
    try:
        connection.backup(copy)
    finally:
        connection.close()
    return copy
