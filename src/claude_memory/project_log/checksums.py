"""Write and verify the checksum comment that precedes each batch in permanent_archive.md."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from claude_memory.markdown.document import Document

_BATCH_HEADER = re.compile(
    r"<!-- (?P<entry_count>\d{1,9}) entries, (?P<word_count>\d{1,9}) words, "
    r"(?P<checksum>[0-9a-f]{12}) -->"
)


class Batch(NamedTuple):
    line: int
    entry_count: int
    checksum: str
    is_intact: bool


def format_batch_header(entry_count: int, lines: Sequence[str]) -> str:
    """Return the comment for a batch of `entry_count` entries that consists of `lines`."""
    words = extract_words("\n".join(lines))
    return f"<!-- {entry_count} entries, {len(words)} words, {_compute_checksum(words)} -->"


def parse_batches(archive: Document) -> Iterator[Batch]:
    words: list[str] = []
    headers = []
    for line_number, line in enumerate(archive.lines, 1):
        words += extract_words(line)
        if header := _BATCH_HEADER.fullmatch(line.strip()):
            headers.append((line_number, len(words), header))
    for line_number, start_index, header in headers:
        batch_words = words[start_index : start_index + int(header["word_count"])]
        is_intact = _compute_checksum(batch_words) == header["checksum"]
        yield Batch(line_number, int(header["entry_count"]), header["checksum"], is_intact)


def extract_words(text: str) -> list[str]:
    """Return the tokens of `text` that line endings, rewrapping and formatters do not change."""
    return re.findall(r"[^\W_]+|[<>=%$€£]", unicodedata.normalize("NFC", text))


def _compute_checksum(words: Sequence[str]) -> str:
    return sha256(" ".join(words).encode()).hexdigest()[:12]
