"""Locate the lines of an old version of a file in the files that now hold them.

This is Heckel's algorithm: a line that is unique on both sides is an anchor, and each match
extends over equal neighbours. It needs no stored map, so it survives edits, splits and renames.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

type Lines = Mapping[int, str]  # The normalized text of each non-blank line, by line number.


class Location(NamedTuple):
    path: str
    line: int


def locate_lines(old_lines: Lines, current_files: Mapping[str, Lines]) -> dict[int, Location]:
    """Map the numbers of `old_lines` to their locations. An edited or deleted line has none."""
    old_numbers, old_texts = list(old_lines), list(old_lines.values())
    locations: list[Location | None] = []
    texts: list[str | None] = []
    for path, lines in current_files.items():
        locations += [*(Location(path, number) for number in lines), None]
        texts += [*lines.values(), None]  # None stops a match at the end of a file.
    matches: dict[int, int] = {}
    # Longer sequences anchor the text whose single lines all occur more than once.
    for length in (1, 2, 4):
        anchors = _find_anchors(old_texts, texts, matches, length)
        matches.update(anchors)
        _extend_matches(old_texts, texts, matches)
    return {old_numbers[i]: location for i, j in matches.items() if (location := locations[j])}


def _find_anchors(
    old_texts: Sequence[str], texts: Sequence[str | None], matches: dict[int, int], length: int
) -> dict[int, int]:
    """Match the sequences of `length` lines that occur once among the unmatched on each side."""
    used_indexes = set(matches.values())
    indexes = defaultdict(list)
    for index in range(len(texts)):
        if index not in used_indexes:
            indexes[tuple(texts[index : index + length])].append(index)
    old_keys = {
        index: tuple(old_texts[index : index + length])
        for index in range(len(old_texts))
        if index not in matches
    }
    counts = Counter(old_keys.values())
    return {
        i: indexes[key][0] for i, key in old_keys.items() if counts[key] == len(indexes[key]) == 1
    }


def _extend_matches(
    old_texts: Sequence[str], texts: Sequence[str | None], matches: dict[int, int]
) -> None:
    used_indexes = set(matches.values())
    # A repeated line, such as a closing fence, belongs with the text before it, and a repeated
    # heading with the text after it. So the first forward pass stops at a heading.
    for step, stops_at_heading in ((1, True), (-1, False), (1, False)):
        for old_index in range(len(old_texts))[::step]:
            if old_index in matches or old_index - step not in matches:
                continue
            if stops_at_heading and old_texts[old_index].startswith("#"):
                continue
            index = matches[old_index - step] + step
            is_equal = 0 <= index < len(texts) and texts[index] == old_texts[old_index]
            if is_equal and index not in used_indexes:
                matches[old_index] = index
                used_indexes.add(index)
