"""Decide cheaply whether Kingfisher could report anything in a text.

Loading Kingfisher's rules takes 0.4 s, which is most of the time of a command that saves one
sentence. Its patterns are therefore cached, each with keywords that every match must contain. If
no pattern matches a text, the library is not loaded. Any doubt counts as a match.
"""

import importlib.util
import os
import re
from functools import cache
from typing import TYPE_CHECKING

import orjson

from claude_memory.core import __version__
from claude_memory.secret_scanning.regex_keywords import extract_keywords
from claude_memory.storage.cache import ResultCache

if TYPE_CHECKING:
    from kingfisher_sdk import Rules

# Past this much text in one process, loading the library is faster than matching in Python.
MAX_TOTAL_BYTES = 256 * 1024
_CALL_OVERHEAD_BYTES = 512
_PATTERN_CACHE = ResultCache(f"secret-patterns-{__version__}")
# The library transcodes text with NUL bytes, and `re` can take quadratic time on a long run.
_UNSUPPORTED_TEXT = re.compile(rb"\0|(?<!\S)\S{500}|(?<!\s)\s{500}")
# Syntax that `re` reads differently from the library, and wildcards that can backtrack for long.
_UNSUPPORTED_SYNTAX = re.compile(r"(?<!\\)\[\[|\[:\^?[a-z]+:\]|&&|--|~~|\\[<>]|(?<!\\)\.[*+]")


class Prefilter:
    """Applies `may_contain_secret` until the library is needed or the byte budget is spent."""

    def __init__(self) -> None:
        self._remaining_bytes = MAX_TOTAL_BYTES

    def needs_library(self, data: bytes) -> bool:
        self._remaining_bytes -= len(data) + _CALL_OVERHEAD_BYTES
        if self._remaining_bytes > 0 and not may_contain_secret(data):
            return False
        self._remaining_bytes = 0
        return True


def may_contain_secret(data: bytes) -> bool:
    """Return False only if no visible Kingfisher rule matches `data`."""
    if _UNSUPPORTED_TEXT.search(data):
        return True
    patterns = _read_patterns()
    if patterns is None:
        return True
    lowercase_text = data.lower().decode(errors="replace")
    for pattern, keywords in patterns:
        if any(keyword in lowercase_text for keyword in keywords):
            regex = _compile_pattern(pattern)
            if regex is None or regex.search(data):
                return True
    return False


def has_loaded_library_before() -> bool:
    """Return False on a machine's first run, when compiling the rules takes seconds."""
    return _read_patterns() is not None


def cache_patterns(rules: Rules) -> None:
    """Store the patterns of the visible `rules` for later processes, unless they are stored."""
    if _read_patterns() is not None:
        return
    patterns = []
    for rule in rules.metadata():
        if rule["visible"]:
            pattern = rules.detail(rule["id"])["detection_regex"]
            patterns.append((pattern, extract_keywords(pattern)))
    _PATTERN_CACHE.put_many({_get_library_key(): orjson.dumps(patterns)})
    _read_patterns.cache_clear()


@cache
def _read_patterns() -> list[tuple[str, list[str]]] | None:
    key = _get_library_key()
    if data := _PATTERN_CACHE.get_many([key]).get(key):
        return [(pattern, keywords) for pattern, keywords in orjson.loads(data)]
    return None


def _get_library_key() -> str:
    """Identify the installed library by its files, because importing it takes 30 ms."""
    spec = importlib.util.find_spec("kingfisher_sdk")
    assert spec and spec.origin
    with os.scandir(os.path.dirname(spec.origin)) as entries:
        files = [(entry.name, entry.stat()) for entry in entries if entry.is_file()]
    return str(sorted((name, status.st_size, status.st_mtime_ns) for name, status in files))


@cache
def _compile_pattern(pattern: str) -> re.Pattern[bytes] | None:
    """Return a regex that matches wherever the library's `pattern` does, or None if unsure."""
    pattern = pattern.replace("[[:alnum:]]", "[0-9A-Za-z]")
    if _UNSUPPORTED_SYNTAX.search(pattern):
        return None
    flags = re.MULTILINE | re.DOTALL
    # `re` takes (?i) only at the start. Applying it throughout can only widen these patterns.
    if "(?i)" in pattern and "[^" not in pattern:
        pattern = pattern.replace("(?i)", "")
        flags |= re.IGNORECASE
    try:
        return re.compile(pattern.encode(), flags)
    except re.PatternError:
        return None
