"""Finds and masks secrets. Nothing here uses the network, and no result holds a secret's value."""

import contextlib
import re
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from claude_memory.secret_scanning.labelled_values import find_labelled_values
from claude_memory.secret_scanning.placeholders import is_non_secret
from claude_memory.secret_scanning.prefilter import Prefilter, cache_patterns

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

MASK = "[secret]"
_load_lock = threading.Lock()
_prefilter = Prefilter()

# Secrets that Kingfisher misses. A `value` group is a secret only if it is not a placeholder.
_PATTERNS_BY_KIND = {
    "Anthropic key": r"sk-ant-(?P<value>[\w-]{24,})",
    "GitHub token": r"gh[pousr]_(?P<value>[A-Za-z0-9]{30,})",
    "AWS key id": r"A[KS]IA(?P<value>[A-Z2-7]{16})\b",
    "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n)+"
    r"(?P<key>(?:[\w-]+: .*\s+){0,3}[A-Za-z0-9+/=]{20,}(?:(?:\s|\\n)+[A-Za-z0-9+/=]{4,})*)",
    "bearer token": r"[Bb]earer\s+(?P<value>[\w.~+/=-]{20,})",
}


class Secret(NamedTuple):
    start: int
    end: int
    line: int
    kind: str
    fingerprint: str  # Identifies it in a manifest's accepted findings.


def find_secrets(text: str) -> list[Secret]:
    """Return the secrets in `text`, in order. Overlapping matches are merged."""
    secrets: list[Secret] = []
    line, previous_start = 1, 0
    spans = [*_find_by_patterns(text), *find_labelled_values(text), *_find_by_library(text)]
    for start, end, kind in sorted(spans):
        if secrets and start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(end, secrets[-1].end))
            continue
        line += text.count("\n", previous_start, start)
        previous_start = start
        # A trailing separator is masked, but does not change the fingerprint.
        value = text[start:end].rstrip(",;")
        fingerprint = sha256(value.encode(errors="replace")).hexdigest()[:12]
        secrets.append(Secret(start, end, line, kind, fingerprint))
    return secrets


def mask_secrets(text: str) -> str:
    """Return `text` with each secret replaced by MASK. Line numbers are preserved."""
    return replace_secrets(text, find_secrets(text))


def replace_secrets(text: str, secrets: Iterable[Secret]) -> str:
    """Return `text` with MASK in place of `secrets`, the result of `find_secrets(text)`."""
    parts = []
    offset = 0
    for secret in secrets:
        line_breaks = "\n" * text.count("\n", secret.start, secret.end)
        parts += [text[offset : secret.start], MASK, line_breaks]
        offset = secret.end
    return "".join([*parts, text[offset:]])


def _find_by_patterns(text: str) -> Iterator[tuple[int, int, str]]:
    for kind, pattern in _PATTERNS_BY_KIND.items():
        for match in re.finditer(pattern, text):
            if match.lastgroup == "key" or not is_non_secret(match["value"]):
                yield *match.span(match.lastgroup or 0), kind


def _find_by_library(text: str) -> Iterator[tuple[int, int, str]]:
    data = text.encode(errors="replace")
    if not _prefilter.needs_library(data):
        return
    matches = {
        (finding.secret, finding.rule_name)
        for finding in _get_scanner().scan(data)
        if finding.visible and finding.secret and not finding.is_base64_encoded
    }
    kinds_by_value = {
        value: kind
        for value, kind in sorted(matches, reverse=True)
        if "\n" in value or not is_non_secret(value)
    }
    if not kinds_by_value:
        return
    # A value is a secret wherever it is repeated.
    for start, value in _find_occurrences(kinds_by_value, text):
        yield start, start + len(value), kinds_by_value[value]


def _find_occurrences(values: Collection[str], text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and value of each occurrence of `values`, in one pass over `text`."""
    prefix_length = min(8, *map(len, values))
    lengths_by_prefix = defaultdict(set)
    for value in values:
        lengths_by_prefix[value[:prefix_length]].add(len(value))
    for start in range(len(text)):
        prefix = text[start : start + prefix_length]
        if prefix in lengths_by_prefix:
            candidates = {text[start : start + length] for length in lengths_by_prefix[prefix]}
            yield from ((start, value) for value in candidates if value in values)


def warm_up() -> None:
    """Load the rules in a background thread. That takes 0.4 s and releases the GIL."""
    threading.Thread(target=_preload_scanner).start()


def _preload_scanner() -> None:
    with contextlib.suppress(Exception):  # The first scan raises the same error again.
        _get_scanner()


def _get_scanner() -> Scanner:
    with _load_lock:
        return _load_scanner()


@cache
def _load_scanner() -> Scanner:
    from kingfisher_sdk import Scanner

    scanner = Scanner(base64=False)
    cache_patterns(scanner.rules)
    return scanner
