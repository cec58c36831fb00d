"""Detect duplicate and contradictory log entries."""

import re
import unicodedata

from claude_memory.text.negation import NEGATION, has_negation
from claude_memory.text.tokenizer import extract_terms

# A prefix that states the kind of an entry rather than its subject.
_INTENT_PREFIX = re.compile(
    r"(?i)^(?:(?:we|i|still|need to|should|todo|have to|decided (?:to|that|on))[\s:,]+)+"
)
_ARTICLES = {"a", "an", "the"}
_BOLD = re.compile(r"(?<!\S)\*\*(?=[\w`])(.*?\S)\*\*")
_CODE_OR_WORD = re.compile(r"`([^`]+)`[.,!;:]*|([^\s`]+)")
_TRAILING_PUNCTUATION = re.compile(r"(?<=[\w)\"'”])[.,!;:]+$")
_STOP_TERMS = set(
    extract_terms(
        "a an the we i it is are be been to of in on for with as at by that this all any and or "
        "must cannot can should shall will may do does not no never always only need have has "
        "decided chose chosen agreed now instead longer don't doesn't won't can't mustn't "
        "use went going switch choose"
    )
)
_CHOICE = re.compile(r"\b(?:use[sd]?|using|chose|choose|chosen|(?:went|going) with|switch\w* to)\b")
_NUMERALS = set(extract_terms("one two three four five six seven eight nine ten eleven twelve"))


def is_duplicate(first: str, second: str) -> bool:
    """Compare strictly, because a duplicate is dropped: `x < 5` is not `x > 5`, nor C++ C#."""
    return _normalize_words(first) == _normalize_words(second)


def is_likely_contradiction(first: str, second: str) -> bool:
    """Return whether `first` and `second` differ in a negation, a number or a choice.

    The test is permissive, because a contradiction is only reported.
    """
    first_terms, second_terms = _extract_subject_terms(first), _extract_subject_terms(second)
    if not first_terms or not second_terms or is_duplicate(first, second):
        return False
    shared_count = len(first_terms & second_terms)
    differing_terms = first_terms ^ second_terms
    differing_count = len(differing_terms)
    if has_negation(first) != has_negation(second):
        smaller_count = min(len(first_terms), len(second_terms))
        return shared_count >= 0.66 * smaller_count and 4 * shared_count > differing_count
    if first_terms <= second_terms or second_terms <= first_terms or has_negation(first):
        return False
    if shared_count and all(term in _NUMERALS or term[0].isdigit() for term in differing_terms):
        return True
    if _CHOICE.search(first.lower()) and _CHOICE.search(second.lower()):
        return differing_count == 2 or (shared_count > 0 and differing_count <= shared_count + 2)
    # The same subject with another ending: "fares are stored in cents" and "... in euros".
    has_same_prefix = extract_terms(first)[:3] == extract_terms(second)[:3]
    return has_same_prefix and shared_count >= max(1, differing_count - 2)


def has_all_subject_terms(text: str, other: str) -> bool:
    """Return whether `other` has subject terms, and all of them occur in `text`."""
    other_terms = _extract_subject_terms(other)
    return bool(other_terms) and other_terms <= _extract_subject_terms(text)


def _normalize_words(text: str) -> list[str]:
    """Drop articles and trailing punctuation from `text`. Only code and options keep their case."""
    text = re.sub(r"\\(?=\W)", "", unicodedata.normalize("NFC", text))
    text = _INTENT_PREFIX.sub("", _BOLD.sub(r"\1", text))
    words: list[str] = []
    for code, raw_word in _CODE_OR_WORD.findall(text):
        word = _TRAILING_PUNCTUATION.sub("", raw_word)
        if code:
            words += code.split()
        elif word.startswith("-") or (words and word == "A"):  # "A" is a name in "pier A".
            words.append(word)
        elif word.casefold() not in _ARTICLES:
            words.append(word.casefold())
    return words


def _extract_subject_terms(text: str) -> set[str]:
    text = NEGATION.sub(" ", text.lower().replace("n't", " not"))
    return set(extract_terms(text)) - _STOP_TERMS
