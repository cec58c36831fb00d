"""Finds near-duplicate texts with an inverted index, in linear rather than quadratic time."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache
from itertools import chain

from claude_memory.text.tokenizer import extract_terms
from claude_memory.text.word_frequency import get_zipf_frequency

MIN_STOP_WORD_ZIPF_FREQUENCY = 6.0
MAX_STOP_WORD_LENGTH = 6
MAX_QUERY_TERMS = 10  # Only the rarest terms of a text are looked up.
MAX_POSTINGS = 30  # Only the latest postings of a term are read.
MAX_CANDIDATES = 4

type TermSet = frozenset[str]


class _ContentTermTable(dict[str, tuple[str, ...]]):
    """Maps a run of non-space characters to its terms. It is filled on demand."""

    def __missing__(self, token: str) -> tuple[str, ...]:
        terms = self[token] = tuple(t for t in extract_terms(token) if not _is_stop_word(t))
        return terms


_get_content_terms = _ContentTermTable().__getitem__


def extract_content_terms(text: str) -> TermSet:
    """Return the terms of `text`, without stop words."""
    return frozenset(chain.from_iterable(map(_get_content_terms, text.split())))


@cache
def _is_stop_word(term: str) -> bool:
    if len(term) > MAX_STOP_WORD_LENGTH:
        return False
    return get_zipf_frequency(term) >= MIN_STOP_WORD_ZIPF_FREQUENCY


def compute_similarity(first: TermSet, second: Collection[str]) -> float:
    """Return the Dice coefficient: 1 for equal sets, 0 for disjoint sets."""
    return 2 * len(first.intersection(second)) / (len(first) + len(second) or 1)


class SimilarityIndex:
    """Term sets, each identified by its index in `term_sets`."""

    def __init__(self) -> None:
        # A tuple takes a fifth of the memory of a set, and the garbage collector skips it.
        self.term_sets: list[tuple[str, ...]] = []
        self._postings: dict[str, list[int]] = defaultdict(list)

    def add_terms(self, terms: TermSet) -> None:
        index = len(self.term_sets)
        for term in terms:
            self._postings[term].append(index)
        self.term_sets.append(tuple(terms))

    def find_nearest(self, terms: TermSet, min_similarity: float = 0.0) -> int | None:
        """Return the index of the set most similar to `terms`, or None below `min_similarity`."""
        # Sorted, so that ties do not depend on the order of a set.
        posting_lists = list(filter(None, map(self._postings.get, sorted(terms))))
        shared_count = len(posting_lists)  # With any one set, at most.
        if not shared_count or 2 * shared_count / (len(terms) + shared_count) < min_similarity:
            return None
        posting_lists.sort(key=len)
        matches = []
        for postings in posting_lists[:MAX_QUERY_TERMS]:
            matches += postings[-MAX_POSTINGS:]
        counts = Counter(matches)
        candidates = sorted(counts, key=counts.__getitem__, reverse=True)[:MAX_CANDIDATES]
        similarity, nearest_index = max(
            (compute_similarity(terms, self.term_sets[index]), index) for index in candidates
        )
        return nearest_index if similarity >= min_similarity else None
