"""Looks up term frequencies in general language.

`scripts/build_word_frequency.py` generates the table.
"""

import mmap
import os

from claude_memory.text.tokenizer import is_unsegmented

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

FREQUENCY_TABLE_PATH = os.path.join(os.path.dirname(__file__), "word_frequency.tsv")
FUNCTION_WORD_ZIPF = 6.3  # "The", "with" and "have" are at least this frequent.
MAX_TABLE_SEARCHES = 5000  # After this many, parsing the whole table is faster.
# Estimates a bigram's frequency from the sum of its characters' frequencies.
_BIGRAM_ZIPF_OFFSET = 8.0
_HIRAGANA_BIGRAM_ZIPF = 5.5  # Japanese writes its particles and inflections in hiragana.
_table: mmap.mmap | None = None
_frequencies_by_term: dict[str, tuple[float, float]] = {}
_parsed_table: dict[str, tuple[float, float]] = {}


def get_zipf_frequency(term: str, *, in_english: bool = True) -> float:
    """Return the Zipf frequency of `term`: 7 for "the", 3 for "cache", and 0 if it is unlisted.

    With `in_english`, other languages count only for a term that has no English frequency.
    """
    english, non_english = _get_frequencies(term)
    frequency = english if in_english and english else max(english, non_english)
    if len(term) == 2 and is_unsegmented(term[0]):
        # Most bigrams are not words, but the end of one word and the start of the next.
        first, second = max(_get_frequencies(term[0])), max(_get_frequencies(term[1]))
        frequency = max(frequency, first + second - _BIGRAM_ZIPF_OFFSET)
        if any(map(_is_hiragana, term)):
            frequency = max(frequency, _HIRAGANA_BIGRAM_ZIPF)
    return frequency


def is_english(terms: Iterable[str]) -> bool:
    """Return whether the function words among `terms` suggest English."""
    english_count = non_english_count = 0
    for term in terms:
        if not term.isascii():
            continue
        english, non_english = _get_frequencies(term)
        if non_english >= FUNCTION_WORD_ZIPF > english + 1:
            non_english_count += 1
        if english >= max(non_english, FUNCTION_WORD_ZIPF):
            english_count += 1
    # One is not enough: "CI" and "TODO" are function words in Italian and Spanish.
    return non_english_count < 2 or non_english_count <= 2 * english_count


def _is_hiragana(char: str) -> bool:
    return "\u3040" <= char <= "\u309f"


def _get_frequencies(term: str) -> tuple[float, float]:
    """Return the frequency of `term` in English, and its highest in any other language."""
    if term not in _frequencies_by_term:
        if len(_frequencies_by_term) >= MAX_TABLE_SEARCHES:
            if not _parsed_table:
                _parsed_table.update(_read_table())
            return _parsed_table.get(term, (0.0, 0.0))
        _frequencies_by_term[term] = _search_table(term)
    return _frequencies_by_term[term]


def _read_table() -> dict[str, tuple[float, float]]:
    shared_values: dict[tuple[float, float], tuple[float, float]] = {}  # Most values repeat.
    with open(FREQUENCY_TABLE_PATH, "rb") as file:
        rows = map(_parse_line, file)
        return {term: shared_values.setdefault(value, value) for term, value in rows}


def _parse_line(line: bytes) -> tuple[str, tuple[float, float]]:
    term, english, non_english, _ = line.split(b"\t")
    return term.decode(), (int(english) / 10, int(non_english) / 10)


def _search_table(term: str) -> tuple[float, float]:
    global _table
    if _table is None:
        with open(FREQUENCY_TABLE_PATH, "rb") as file:
            _table = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    key = term.encode(errors="replace") + b"\t"
    low, high = 0, len(_table)
    while low < high:  # A binary search of the sorted lines: parsing them all would take 30 ms.
        start = _table.rfind(b"\n", 0, (low + high) // 2) + 1
        end = _table.find(b"\n", start)
        line = _table[start:end]
        if line.startswith(key):
            return _parse_line(line)[1]
        if line < key:
            low = end + 1
        else:
            high = start
    return 0.0, 0.0
