"""Weights the terms of a text, and computes their BM25 scores in one index."""

from math import log

from claude_memory.storage.schema import CURRENT
from claude_memory.text.tokenizer import get_word_forms, is_unsegmented, stem_word
from claude_memory.text.word_frequency import FUNCTION_WORD_ZIPF, get_zipf_frequency, is_english

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.storage.reader import IndexReader

MAX_TERMS = 64
MAX_EXPANDED_TERMS = 16
MAX_CORRECTIONS = 4
MAX_JOINED_WORDS = 100
MIN_PART_LENGTH = 3
MAX_JOINED_ZIPF = 4
JOINED_WEIGHT = 0.7
PASTED_WEIGHT = 0.7
WORDS_PER_UNSEGMENTED_TERM = 0.3
TYPICAL_WORD_COUNT = 6
IDF_SMOOTHING = 50  # Added to the passage count, so that IDF is meaningful in a tiny memory.


class Query:
    def __init__(self, index: IndexReader, prompt: Prompt, *, is_typed: bool = True) -> None:
        """Weight the terms of `prompt`. Spelling is corrected only if a person typed it."""
        self._index = index
        self._postings: dict[tuple[str, int], tuple[Sequence[int], bytes]] = {}
        self._document_frequencies: dict[str, int] = {}
        self._requested_terms: set[str] = set()
        self._expansions: dict[str, dict[str, int]] | None = None
        self.passage_count = index.metadata.passage_count
        terms = dict.fromkeys(prompt.terms)
        in_english = is_english(terms)
        self.zipf_frequencies = {t: get_zipf_frequency(t, in_english=in_english) for t in terms}
        self.query_weights: dict[str, float] = {}
        for term, zipf in self.zipf_frequencies.items():
            if zipf < FUNCTION_WORD_ZIPF:
                paste_factor = PASTED_WEIGHT if term in prompt.pasted_terms else 1
                self.query_weights[term] = _compute_query_weight(zipf) * paste_factor
        self._fetch_postings(set(self.query_weights))
        if is_typed:
            words = _list_plain_words(prompt.words[:MAX_JOINED_WORDS])
            self._join_adjacent_words(words)
            self._split_compound_words(words)
            self._correct_spelling(words)
        self.term_weights = {
            term: weight * self._compute_idf(term) for term, weight in self.query_weights.items()
        }
        self.active_terms = [t for t in self.list_terms_by_weight() if self.is_known(t)][:MAX_TERMS]

    def is_known(self, term: str) -> bool:
        return term in self._document_frequencies

    def list_terms_by_weight(self) -> list[str]:
        return sorted(self.term_weights, key=self.term_weights.__getitem__, reverse=True)

    def compute_scores(self, partition: int) -> dict[int, float]:
        """Return BM25 by chunk id, scaled so that a long text does not score higher."""
        scale = 100 * _compute_length_factor(estimate_word_count(self.active_terms))
        scores: dict[int, float] = {}
        for term in self.active_terms:
            term_weight = self.term_weights[term] / scale
            for chunk_id, weight in self._iterate_postings(term, partition):
                scores[chunk_id] = scores.get(chunk_id, 0.0) + term_weight * weight
        return scores

    def compute_related_scores(self, partition: int) -> dict[int, float]:
        """Return BM25 for the chunks that lack a term but hold a near synonym of it."""
        expansions = self._load_expansions()
        scale = 100 * 100 * _compute_length_factor(len(expansions))
        scores: dict[int, float] = {}
        for term, similarities in expansions.items():
            for chunk_id, score in self._score_synonyms(term, similarities, partition).items():
                scores[chunk_id] = scores.get(chunk_id, 0.0) + score / scale
        return scores

    def _load_expansions(self) -> dict[str, dict[str, int]]:
        if self._expansions is None:
            terms = self.list_terms_by_weight()[:MAX_EXPANDED_TERMS]
            self._expansions = self._index.get_related_terms(terms)
            self._fetch_postings({term for terms in self._expansions.values() for term in terms})
        return self._expansions

    def _score_synonyms(
        self, term: str, similarities: dict[str, int], partition: int
    ) -> dict[int, float]:
        best_scores: dict[int, float] = {}
        for synonym, similarity in similarities.items():
            if (synonym, partition) not in self._postings:
                continue
            synonym_weight = self.query_weights[term] * self._compute_idf(synonym)
            term_weight = similarity * min(self.term_weights[term], synonym_weight)
            for chunk_id, weight in self._iterate_postings(synonym, partition):
                if term_weight * weight > best_scores.get(chunk_id, 0.0):
                    best_scores[chunk_id] = term_weight * weight
        for chunk_id, _ in self._iterate_postings(term, partition):
            best_scores.pop(chunk_id, None)
        return best_scores

    def _iterate_postings(self, term: str, partition: int) -> Iterable[tuple[int, int]]:
        chunk_ids, weights = self._postings.get((term, partition), ((), b""))
        return zip(chunk_ids, weights, strict=True)

    def _compute_idf(self, term: str) -> float:
        return compute_idf(self.passage_count, self._document_frequencies.get(term, 0))

    def _fetch_postings(self, terms: set[str]) -> None:
        new_terms = terms - self._requested_terms
        if not new_terms:
            return
        self._requested_terms |= new_terms
        frequencies = self._document_frequencies
        for term, partition, chunk_ids, weights in self._index.get_postings(new_terms):
            self._postings[term, partition] = chunk_ids, weights
            frequencies[term] = frequencies.get(term, 0) + len(weights)

    def _join_adjacent_words(self, words: list[str]) -> None:
        """Add "sidebar" for "side bar", if the project writes it as one word."""
        pairs = {stem_word(a + b): (a, b) for a, b in zip(words, words[1:], strict=False)}  # noqa: RUF007
        self._fetch_postings(set(pairs))
        for term in sorted(
            pairs.keys() & self._document_frequencies.keys() - self.zipf_frequencies.keys()
        ):
            zipf = get_zipf_frequency(term)
            if zipf >= MAX_JOINED_ZIPF:
                continue
            self.query_weights[term], self.zipf_frequencies[term] = JOINED_WEIGHT, zipf
            parts = [stem_word(word) for word in pairs[term]]
            if not any(map(self.is_known, parts)):
                for part in parts:
                    self.query_weights.pop(part, None)

    def _split_compound_words(self, words: list[str]) -> None:
        """Replace "rollback" with "roll back", if the project writes it as two words."""
        splits = {
            (stem_word(word[:offset]), stem_word(word[offset:])): term
            for term, word in self._list_unknown_words(words)[:MAX_CORRECTIONS]
            for offset in range(MIN_PART_LENGTH, min(len(word), 20) - 1)
        }
        self._fetch_postings({part for parts in splits for part in parts})
        for parts, term in splits.items():
            if term in self.query_weights and self._is_phrase_in_index(*parts):
                weight = self.query_weights.pop(term)
                for part in parts:
                    self.query_weights[part] = max(weight / 2, self.query_weights.get(part, 0))
                    self.zipf_frequencies[part] = self.zipf_frequencies[term]

    def _is_phrase_in_index(self, first: str, second: str) -> bool:
        if not (self.is_known(first) and self.is_known(second)):
            return False
        first_ids, second_ids = (dict(self._iterate_postings(t, CURRENT)) for t in (first, second))
        rows = self._index.get_chunk_terms(sorted(first_ids.keys() & second_ids)[:MAX_TERMS])
        return any(f" {first} {second} " in f" {terms} " for row in rows for terms in row)

    def _correct_spelling(self, words: list[str]) -> None:
        """Correct the words that neither the project nor the frequency table has."""
        unknown_words = self._list_unknown_words(words)
        typos = [(term, word) for term, word in unknown_words if not self.zipf_frequencies[term]]
        for term, word in typos[:MAX_CORRECTIONS]:
            from claude_memory.retrieval.spelling import find_correction

            if correction := find_correction(self._index, word):
                weight = self.query_weights.pop(term)
                zipf = self.zipf_frequencies[correction] = get_zipf_frequency(correction)
                if zipf < FUNCTION_WORD_ZIPF:
                    self.query_weights.setdefault(correction, weight * _compute_query_weight(zipf))
                    self._fetch_postings({correction})

    def _list_unknown_words(self, words: list[str]) -> list[tuple[str, str]]:
        """Return `(term, word)` for the weighted words that the index lacks."""
        words_by_term = {stem_word(word): word for word in words}
        return [
            (term, word)
            for term, word in words_by_term.items()
            if term in self.query_weights and not self.is_known(term)
        ]


def compute_idf(passage_count: int, document_frequency: int) -> float:
    return log((passage_count + IDF_SMOOTHING) / (document_frequency + 0.5))


def estimate_word_count(terms: Iterable[str]) -> float:
    """Count `terms` as words. Unsegmented text gives several overlapping terms per word."""
    return sum(WORDS_PER_UNSEGMENTED_TERM if is_unsegmented(term[0]) else 1 for term in terms)


def _list_plain_words(words: list[str]) -> list[str]:
    """Return `words` in lower case, without identifiers and unsegmented text."""
    word_forms = [get_word_forms(word) for word in words if not is_unsegmented(word[0])]
    return [forms[0] for forms in word_forms if len(forms) == 1]


def _compute_length_factor(word_count: float) -> float:
    return float(max(1, word_count / TYPICAL_WORD_COUNT) ** 0.5)


def _compute_query_weight(zipf: float) -> float:
    return min(1.0, (7 - zipf) / 3)
