"""Formats the heading that is stored with a chunk."""

from collections.abc import Iterable

MAX_HEADING_CHARS = 80


def format_heading(heading_path: Iterable[str], *, is_scanned: bool) -> str:
    """Return the last titles that fit. Unless `is_scanned`, omit words that could be secrets."""
    titles = [" ".join(title.split()) for title in heading_path if title][-2:]
    if not is_scanned:
        titles = [mask_unusual_words(title) for title in titles]
    heading = " > ".join(titles)
    if len(heading) > MAX_HEADING_CHARS * 2 // 3:
        heading = titles[-1]
    if len(heading) > MAX_HEADING_CHARS:
        heading = heading[: MAX_HEADING_CHARS - 1] + "…"
    return heading


def mask_unusual_words(title: str) -> str:
    return " ".join(word if _is_plain_word(word) else "…" for word in title.split())


def _is_plain_word(word: str) -> bool:
    bare = word.strip("`*()[]:,.").replace("-", "")
    is_word = bare.isalpha() and bare[1:].islower() and len(bare) < 20
    return len(word) < 8 or is_word or bare.isdigit() or not any(map(str.isascii, bare))
