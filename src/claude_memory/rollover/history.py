"""Distinguish dated logs from current text. In doubt, text is current."""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache

from claude_memory.rollover import keywords

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(?P<year>(?:19|20)\d\d)(?:[-/.]|\s?[年년]\s?)(?P<month>[01]?\d)(?!\d)"
    r"(?:[-/.](?P<day>[0-3]?\d)|(?=[月월]\s?(?P<cjk_day>\d\d?)[日일]))?"
    rf"|(?:(?P<day_before>\d\d?)\s)?\b(?P<month_name>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?\s"
    r"(?:(?P<day_after>\d\d?)\w{0,2},?\s)?(?P<year_after>(?:19|20)\d\d)\b"
)
_VERSION = re.compile(r"(?:v|version\s|release\s)\d+(?:\.\d+)+|\d+\.\d+\.\d+")
_TAG_SEPARATOR = re.compile(r"[\d日]*\s*[-–—:：|*(（)\]]")
_LEADING_PUNCTUATION = re.compile(r"^(?:\d{1,3}[.)]\s|(?!\[ \])[\W_])*")
_PARENTHETICAL = re.compile(r"\([^)]*\)|（[^）]*）")


def is_history(titles: Sequence[str], block_texts: Sequence[str], today: date) -> bool:
    """Return whether the blocks under `titles` (outermost first) are entries of a dated log."""
    is_in_entry = _is_inside_entry(tuple(titles), today)
    if not block_texts or not (is_in_entry or (titles and _is_log_title(titles[-1]))):
        return False
    openings = [_normalize_text(text[:200]) for text in block_texts]
    if any(keywords.OBLIGATION.match(text) or text.startswith("[ ]") for text in openings):
        return False
    return is_in_entry or all(_starts_with_past_tag(text, today) for text in openings)


def is_log_entry(title: str, parent_titles: Sequence[str], today: date) -> bool:
    """Require more than a date or a version: "Limits (as of May 2026)" and "v2 API" are current."""
    text = _normalize_text(title)
    date_match, version = _DATE.search(text), _VERSION.match(text)
    if not date_match and not version:
        return False
    if keywords.CURRENT_TITLE.search(text) or (date_match and not _is_past(date_match, today)):
        return False
    if any(_is_log_title(candidate) for candidate in (title, *parent_titles)):
        return True
    if not date_match or any(
        keywords.CURRENT_TITLE.search(_normalize_text(p)) for p in parent_titles
    ):
        return False
    if version:
        return not any(char.isalpha() for char in _DATE.sub("", text[version.end() :]))
    return date_match.start() == 0


@lru_cache(maxsize=256)
def _is_inside_entry(titles: tuple[str, ...], today: date) -> bool:
    for index, title in enumerate(titles):
        if is_log_entry(title, titles[:index], today):
            # "Open questions" in the notes of a session is current.
            inner_titles = map(_normalize_text, titles[index + 1 :])
            return not any(keywords.CURRENT_TITLE.search(inner) for inner in inner_titles)
    return False


@lru_cache(maxsize=256)
def _is_log_title(title: str) -> bool:
    """Look at the head noun only, so that "History API" and "Log format" are not logs."""
    text = _normalize_text(title)
    current_patterns = (keywords.CURRENT_TITLE, keywords.RULES_TITLE, keywords.OBLIGATION)
    if any(pattern.search(text) for pattern in current_patterns):
        return False
    text = _DATE.sub("", _PARENTHETICAL.sub("", text))
    text = re.sub(r"[\W\d_]+$", "", text)
    if keywords.LOG_TITLE_PREFIX.match(text):
        return True
    return any(match.end() == len(text) for match in keywords.LOG_TITLE_SUFFIX.finditer(text))


def _normalize_text(text: str) -> str:
    return _LEADING_PUNCTUATION.sub("", keywords.fold_case(text))


def _starts_with_past_tag(text: str, today: date) -> bool:
    """Accept a date or version that tags an entry, but not one that is a sentence's subject."""
    date_match = _DATE.match(text)
    tag = date_match or _VERSION.match(text)
    if not tag or not _TAG_SEPARATOR.match(text, tag.end()):
        return False
    return not date_match or _is_past(date_match, today)


def _is_past(match: re.Match[str], today: date) -> bool:
    month = _MONTHS.index(match["month_name"]) + 1 if match["month_name"] else int(match["month"])
    day = match["day"] or match["cjk_day"] or match["day_after"] or match["day_before"] or 1
    year = match["year"] or match["year_after"]
    return (int(year), month, int(day)) <= (today.year, today.month, today.day)
