"""Infers what a range of lines is about, for outline entries whose title does not say."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from claude_memory.text.tokenizer import stem_word
from claude_memory.text.word_frequency import get_zipf_frequency

MAX_TERM_CHARS = 28
MAX_TERM_ZIPF = 5.2  # "Table" is at 5; commoner words describe nothing.
MIN_TERM_COUNT = 2
LEAD_IN_WEIGHT = 2  # Added to a term's count for each occurrence in a lead-in.
MIN_DIRECTORY_COUNT = 3
_URL = re.compile(r"https?://\S+")
_DIRECTORY_PREFIX = re.compile(r"(?<![\w./@-])(?:[\w.@-]++/)++(?=[\w*-]++\.\w|[\s`*])")
# A word or identifier, a run of katakana, or a short run of Chinese characters.
_TOKEN_PATTERN = (
    r"(?<![A-Za-z0-9_.-])[^\W\d_\u3040-\u9fff](?:[_.-]?[^\W_\u3040-\u9fff]){2,}+"
    r"|[\u30a1-\u30fa\u30fc]{3,}|(?<![\u4e00-\u9fff])[\u4e00-\u9fff]{2,6}(?![\u4e00-\u9fff])"
)
# The same for ASCII text. It matches faster, and compiles 8 ms faster.
_ASCII_TOKEN = re.compile(
    r"(?<![A-Za-z0-9_.-])[A-Za-z](?:[_.-]?[A-Za-z0-9]){2}[A-Za-z0-9]*+(?:[_.-][A-Za-z0-9]++)*+"
)


class TopicExtractor:
    """Describes runs of `texts`, the disjoint ranges of one file. Each is tokenized once."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._token_counts: dict[str, Counter[str]] = {}
        self._directories: dict[str, list[str]] = {}
        self._document_frequencies: Counter[str] = Counter()
        for text in texts:
            prose, self._directories[text] = _extract_directories(text)
            self._token_counts[text] = Counter(_find_tokens(prose))
            self._document_frequencies.update(set(map(_get_term, self._token_counts[text])))

    def find_terms(self, texts: Sequence[str], lead_in_text: str, known_text: str) -> list[str]:
        """Return the terms of `texts` that `known_text` lacks, in order of TF-IDF."""
        token_counts: Counter[str] = Counter()
        for text in texts:
            token_counts.update(self._token_counts[text])
        for token in _find_tokens(lead_in_text):
            if token in token_counts:
                token_counts[token] += LEAD_IN_WEIGHT
        weights: dict[str, int] = {}
        spellings: dict[str, str] = {}
        for token, count in token_counts.most_common():
            term = _get_term(token)
            weights[term] = weights.get(term, 0) + count
            spellings.setdefault(term, token)
        known_terms = set(map(_get_term, _find_tokens(known_text)))
        scores = {
            term: self._score_term(term, weight)
            for term, weight in weights.items()
            if weight >= MIN_TERM_COUNT and term and term not in known_terms
        }
        ranked_terms = sorted(scores, key=scores.__getitem__, reverse=True)
        return [spellings[term] for term in ranked_terms if scores[term]]

    def find_directories(self, texts: Sequence[str], limit: int) -> list[str]:
        """Return up to `limit` nested directories that `texts` name often, commonest first."""
        paths = (path.removeprefix("./") for text in texts for path in self._directories[text])
        counts = Counter(path for path in paths if path.count("/") > 1)
        return [
            directory
            for directory, count in counts.most_common(limit)
            if count >= MIN_DIRECTORY_COUNT and len(directory) <= 2 * MAX_TERM_CHARS
        ]

    def _score_term(self, term: str, weight: int) -> float:
        zipf = get_zipf_frequency(term)
        if zipf > MAX_TERM_ZIPF:
            return 0.0
        idf = math.log(1 + len(self._token_counts) / self._document_frequencies[term])
        # Rarity is capped, or abbreviations would displace the words for the subject.
        rarity = min(MAX_TERM_ZIPF + 1 - zipf, 2.0)
        return math.log(weight) * idf * rarity


def _extract_directories(text: str) -> tuple[str, list[str]]:
    """Return `text` without its URLs and directories, and those directories."""
    words, directories = text.split(), []
    for index, word in enumerate(words):
        if "/" in word:  # The patterns are slow.
            word_without_urls = _URL.sub("", word) + " "
            directories += _DIRECTORY_PREFIX.findall(word_without_urls)
            words[index] = _DIRECTORY_PREFIX.sub(" ", word_without_urls)
    return " ".join(words), directories


def _find_tokens(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    return re.findall(_TOKEN_PATTERN, text)


@lru_cache(maxsize=100_000)
def _get_term(token: str) -> str:
    """Return the stem of `token`, or "" if it is too long to list."""
    return stem_word(token.casefold()) if len(token) <= MAX_TERM_CHARS else ""
