"""Restricts a source to its directory, or to some of its lines."""

from collections.abc import Container, Iterable

from claude_memory.markdown.document import Document
from claude_memory.storage.path_patterns import scope_path_patterns
from claude_memory.storage.source import Source


def apply_frontmatter_scope(source: Source, patterns: Iterable[str], *, is_always: bool) -> Source:
    """Return `source` with the path `patterns` and `alwaysApply` value of its frontmatter.

    In a nested rule, both are relative to the rule's directory.
    """
    patterns = [pattern.removeprefix("./") for pattern in patterns]
    directory = source.scope_directory
    if directory and is_always:
        patterns = scope_path_patterns(directory, [])
    elif directory:
        # Authors also write these patterns relative to the project root.
        prefix = f"{directory}/"
        patterns = [f"/{p.removeprefix(prefix)}" if p.startswith(prefix) else p for p in patterns]
        patterns = scope_path_patterns(directory, patterns)
    elif is_always and source.load_mode == "routed":
        source = source._replace(load_mode="always")
    path_hints = [hint.removeprefix("./") for hint in source.path_hints]
    return source._replace(path_hints=(*path_hints, *patterns))


def exclude_lines(source: Source, line_numbers: Container[int], line_count: int) -> Source:
    """Return `source`, which has `line_count` lines, without `line_numbers` in its ranges."""
    ranges = []
    for start, end in source.unique_line_ranges or ((1, line_count),):
        for line_number in range(start, end + 1):
            if line_number in line_numbers:
                ranges.append((start, line_number - 1))
                start = line_number + 1
        ranges.append((start, end))
    # Empty ranges are kept, because a source with no ranges is indexed whole.
    return source._replace(unique_line_ranges=tuple(ranges))


def blank_skipped_lines(source: Source, document: Document) -> Document:
    """Return `document` with the lines that `source` does not index replaced by blank lines."""
    ranges = source.unique_line_ranges
    if source.skipped_lines:
        ranges = ((source.skipped_lines + 1, len(document.lines)),)
    if not ranges:
        return document
    lines = ["\n"] * len(document.lines)
    for start, end in ranges:
        lines[start - 1 : end] = document.lines[start - 1 : end]
    return Document("".join(lines).encode())
