"""Measure what Claude Code loads natively when the agent reads one source file."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.layout import Layout
from claude_memory.rollover.rendering import measure_sections
from claude_memory.storage.path_patterns import compile_path_patterns


class EditLoad(NamedTuple):
    path: str  # The source file that loads the most rule text.
    byte_count: int  # Of the path-scoped rules alone.


def find_largest_edit_load(context: RolloverContext, layout: Layout) -> EditLoad | None:
    """Return None if no path-scoped rule of `layout` matches a project file."""
    byte_counts: Counter[str] = Counter()
    for file in layout.files.values():
        if file.kind == "rule" and not file.is_always_loaded:
            paths = filter_matching_paths(context.project_files, file.triggers.paths)
            byte_counts.update(dict.fromkeys(paths, measure_sections(file.sections).byte_count))
    if not byte_counts:
        return None
    return EditLoad(*byte_counts.most_common(1)[0])


def filter_matching_paths(paths: Sequence[str], patterns: Iterable[str]) -> list[str]:
    """Return the `paths` that `patterns` match. The last matching pattern decides."""
    matching_paths: set[str] = set()
    for pattern in compile_path_patterns(patterns):
        search = re.compile(pattern.regex).search
        matches = {path for path in paths if search(path.lower())}
        if pattern.is_negated:
            matching_paths -= matches
        else:
            matching_paths |= matches
    return sorted(matching_paths)
