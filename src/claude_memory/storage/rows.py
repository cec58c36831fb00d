"""The rows that `IndexReader` returns. Plain classes, since `typing` is slow to import."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class FileRow:
    COLUMNS = """id, path, module, authority, load_mode, startup_load, partition, problem,
        signature, config_hash, is_scanned"""

    def __init__(self, row: tuple[Any, ...]) -> None:
        self.file_id: int = row[0]
        self.path: str = row[1]
        self.module: str = row[2]
        self.authority: str = row[3]
        self.load_mode: str = row[4]
        self.startup_load: int = row[5]
        self.partition: int = row[6]
        self.problem: str | None = row[7]
        self.signature: int = row[8]  # 0 if indexing was left to the background process.
        self.config_hash: str = row[9]
        self.is_scanned = bool(row[10])


class SectionRow:
    """A section with its subsections. The row at depth 0 is the whole file."""

    COLUMNS = "file_id, depth, start, end, char_count, title, hint, topics"

    def __init__(self, row: tuple[Any, ...]) -> None:
        self.file_id: int = row[0]
        self.depth: int = row[1]
        self.start: int = row[2]
        self.end: int = row[3]
        self.char_count: int = row[4]
        self.title: str = row[5]
        self.hint: str = row[6]
        self.topics: str = row[7]


class PassageRow:
    """One occurrence of a chunk."""

    COLUMNS = """chunk_id, file_id, path, start, end, char_count, heading, text, digest, is_excerpt,
        chunks.partition, module, authority, authority_rank, priority, context_terms, terms, key,
        opens_section, rule_word_count, code_span_count"""

    def __init__(self, row: tuple[Any, ...]) -> None:
        self.chunk_id: int = row[0]
        self.file_id: int = row[1]
        self.path: str = row[2]
        self.start: int = row[3]
        self.end: int = row[4]
        self.char_count: int = row[5]  # Of the whole lines from `start` to `end`.
        self.heading: str = row[6]
        self.text: str | None = row[7]  # None until it has been scanned for secrets.
        self.digest: str = row[8]
        self.is_excerpt = bool(row[9])
        self.partition: int = row[10]
        self.module: str = row[11]
        self.authority: str = row[12]
        self.precedence: tuple[int, int] = (row[13], -row[14])
        self.context_terms: str = row[15]
        self.terms: str = row[16]
        self.key: str = row[17]  # Unlike `chunk_id`, it is stable across rebuilds.
        self.opens_section = bool(row[18])
        self.rule_word_count: int = row[19]
        self.code_span_count: int = row[20]


def count_source_chars(passages: list[PassageRow]) -> int:
    """Return the size of the lines that `passages`, which are of one file, span."""
    # The excerpts of a long line each have the `char_count` of the whole line.
    return sum({passage.start: passage.char_count for passage in passages}.values())
