"""Corrects a mistyped word to a term that the project uses."""

from claude_memory.text.tokenizer import stem_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.storage.reader import IndexReader

MIN_WORD_LENGTH, MAX_WORD_LENGTH = 4, 20
MIN_TWO_EDIT_LENGTH = 8
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def find_correction(index: IndexReader, word: str) -> str | None:
    """Return the term nearest to `word`; of several, the one in the most passages."""
    if not (MIN_WORD_LENGTH <= len(word) <= MAX_WORD_LENGTH and word.isascii() and word.isalpha()):
        return None
    # Looking up every single edit takes a twentieth of the time that importing rapidfuzz does.
    variants = [variant for variant in _list_single_edits(word) if len(variant) >= MIN_WORD_LENGTH]
    if term := index.find_most_frequent_term(set(map(stem_word, variants))):
        return term
    if len(word) >= MIN_TWO_EDIT_LENGTH:
        return _find_within_two_edits(index, stem_word(word))
    return None


def _list_single_edits(word: str) -> list[str]:
    variants = []
    for offset in range(len(word) + 1):
        head, tail = word[:offset], word[offset:]
        variants += [head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]]
        variants += [head + letter + rest for letter in _LETTERS for rest in (tail, tail[1:])]
    return variants


def _find_within_two_edits(index: IndexReader, term: str) -> str | None:
    letters = set(term)
    candidates = index.find_terms_by_prefix(term[:3], max(6, len(term) - 2), len(term) + 2)
    candidates = [other for other in candidates if len(letters.symmetric_difference(other)) <= 1]
    if not candidates:
        return None
    from rapidfuzz.distance import OSA

    return next((other for other in candidates if OSA.distance(term, other) <= 2), None)
