"""Find blocks that a tool maintains between two markers and expects to find in the same file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.markdown.document import Document

MAX_PENDING_MARKERS = 50  # Bounds the search for the start marker that matches an end marker.
_COMMENT = re.compile(r"\s*<!--((?:(?!-->).){1,300})-->\s*")
_HEADING = re.compile(r"#{1,6} +((?:\w+_)?(?:START|BEGIN|END)(?:_\w+)?)\s*")
# A hyphen distinguishes a tool's tag from HTML, and from tags that only structure a prompt.
_TAG = re.compile(r"\s*<(/?)(\w+(?:-\w+)+)(?:\s[^<>]*)?>\s*")
_START_WORDS = {"begin", "start"}
_END_WORDS = {"end", "/"}


class ManagedBlocks(NamedTuple):
    spans: dict[int, int]  # First line to last line. Spans do not overlap.
    unclosed_lines: list[int]


class _Marker(NamedTuple):
    line: int
    name: tuple[str, ...]
    is_start: bool  # A marker that is neither a start nor an end can still open a block.
    is_end: bool


def find_managed_blocks(document: Document) -> ManagedBlocks:
    """Pair the start and end markers in `document`."""
    pending: dict[tuple[str, ...], list[_Marker]] = defaultdict(list)
    pairs = []
    for marker in _iterate_markers(document):
        candidates = pending[marker.name[:1]]
        if not marker.is_end:
            candidates.append(marker)
            continue
        for candidate in reversed(candidates[-MAX_PENDING_MARKERS:]):
            if _is_pair(candidate, marker):
                candidates.remove(candidate)
                pairs.append((candidate.line, marker.line))
                break
    unclosed = [marker for markers in pending.values() for marker in markers if marker.is_start]
    return ManagedBlocks(_merge_overlapping(pairs), sorted(marker.line for marker in unclosed))


def _merge_overlapping(pairs: list[tuple[int, int]]) -> dict[int, int]:
    spans: dict[int, int] = {}
    span_start = 0
    for start, end in sorted(pairs):
        if start > spans.get(span_start, 0):
            span_start = start
        spans[span_start] = max(end, spans.get(span_start, 0))
    return spans


def _is_pair(start: _Marker, end: _Marker) -> bool:
    """Compare the common prefix, because only a start marker may carry a version or a hash."""
    length = min(len(start.name), len(end.name))
    return start.name[:length] == end.name[:length]


def _iterate_markers(document: Document) -> Iterator[_Marker]:
    for block in document.blocks:
        if block.kind == "code":
            continue
        for number in range(block.start, block.end + 1):
            line = document.lines[number - 1]
            if "<" not in line and not line.startswith("#"):
                continue
            if tag := _TAG.fullmatch(line):
                yield _Marker(number, (f"<{tag[2]}",), False, bool(tag[1]))
            elif match := _COMMENT.fullmatch(line) or _HEADING.fullmatch(line):
                yield _parse_marker(number, match[1])


def _parse_marker(line: int, text: str) -> _Marker:
    words = re.findall(r"^/|[^\W_]+", text.strip().casefold())
    if words[:1] == ["memory"] and words[1:2] in (["when"], ["paths"], ["commands"]):
        return _Marker(line, (text,), False, False)  # A trigger may contain "start" or "end".
    name = tuple(word for word in words if word not in _START_WORDS | _END_WORDS)
    is_start = not _START_WORDS.isdisjoint(words)
    return _Marker(line, name, is_start, not is_start and not _END_WORDS.isdisjoint(words))
