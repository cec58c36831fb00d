"""The values that are written for one outline entry."""

from typing import NamedTuple


class SectionRecord(NamedTuple):
    """Lines `start` to `end`, subsections included. The record at `depth` 0 is the whole file."""

    depth: int
    start: int
    end: int
    char_count: int
    title: str  # Empty for a part of a long section.
    hint: str  # The author's statement of when to read it.
    topics: str  # Inferred, one per line, the most informative first.
