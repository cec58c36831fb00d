"""Converts text to file names, and allocates names that are unique and portable."""

import ntpath
import sys
import unicodedata
from collections.abc import Iterable

# Agent clients load files with these stems, in any letter case on some file systems.
_CLIENT_FILE_STEMS = {"claude", "agents", "gemini", "readme", "memory", "skill"}
# Unicode classifies these parts of an emoji as combining marks.
_EMOJI_MARKS = "\ufe0f\u20e3"


def slugify(text: str) -> str:
    """Return the words of `text`, in any script, in lower case and joined by hyphens."""
    normalized = unicodedata.normalize("NFC", text.lower())
    words = "".join(char if _is_word_character(char) else " " for char in normalized).split()
    return "-".join(words)


def normalize_file_name(name: str) -> str:
    """Return a key that is equal for names that a case-insensitive file system treats as one."""
    return unicodedata.normalize("NFC", name).casefold()


class NameAllocator:
    """Allocates file names that end in `suffix` and differ from `existing_names`, ignoring case."""

    def __init__(self, existing_names: Iterable[str], suffix: str = ".md") -> None:
        self._used_names = {normalize_file_name(name) for name in existing_names}
        self._suffix = suffix
        self._last_numbers: dict[str, int] = {}

    def allocate_name(self, *candidate_stems: str) -> str:
        """Return a name with the first unused of `candidate_stems`, or number the first one."""
        stems = [stem for stem in map(_make_portable, candidate_stems) if stem] or ["notes"]
        for stem in stems:
            if self._try_reserve(stem):
                return stem + self._suffix
        number = self._last_numbers.get(stems[0], 1) + 1
        while not self._try_reserve(f"{stems[0]}-{number}"):
            number += 1
        self._last_numbers[stems[0]] = number
        return f"{stems[0]}-{number}{self._suffix}"

    def _try_reserve(self, stem: str) -> bool:
        key = normalize_file_name(stem + self._suffix)
        if key in self._used_names:
            return False
        self._used_names.add(key)
        return True


def _is_word_character(char: str) -> bool:
    return unicodedata.category(char)[0] in "LMN" and char not in _EMOJI_MARKS


def _make_portable(stem: str) -> str:
    encoding = sys.getfilesystemencoding()  # A legacy locale cannot encode every script.
    stem = stem.encode(encoding, "ignore").decode(encoding).strip("-")
    if stem.lower() in _CLIENT_FILE_STEMS or ntpath.isreserved(stem):
        return f"{stem}-notes"
    return stem
