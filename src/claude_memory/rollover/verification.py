"""Verify, against the planned bytes, that every non-blank line of a source is preserved."""

from collections.abc import Container, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.rollover.relink import LinkRewriter
from claude_memory.rollover.sections import ParsedFile, Section
from claude_memory.transaction.plan import Plan


class LineCounts(NamedTuple):
    """Non-blank lines. A heading that stays and is also repeated in a module counts as stayed."""

    stayed: int = 0
    moved: int = 0
    history: int = 0


def verify_preservation(
    plan: Plan,
    source: ParsedFile,
    paths: Mapping[Section, str | None],
    rewriter: LinkRewriter,
    exempt: Container[Section] = (),
) -> LineCounts:
    """Raise unless each section of `source` is in its file of `paths`. None means the archive.

    The `exempt` sections are counted, but not compared.
    """
    document = source.document
    read_text = cache(lambda path: "\n" + _normalize_text(plan.read_document(path).text))
    stayed_lines, moved_lines = set(range(1, source.header_end + 1)), set[int]()
    archived_lines: set[int] = set()
    for section in source.sections:
        path = paths[section]
        if path is None:
            archived_lines.update(_iterate_line_numbers(section))
            continue
        numbers = range(section.start, section.end + 1)
        expected = "".join(rewriter.rewrite_line(document, number, path) for number in numbers)
        if section not in exempt and "\n" + _normalize_text(expected) not in read_text(path):
            raise _build_error(source, section.start)
        lines = stayed_lines if path == source.path else moved_lines
        lines.update(_iterate_line_numbers(section))
    non_blank_lines = {number for number, line in enumerate(document.lines, 1) if line.strip()}
    if missing_lines := non_blank_lines - stayed_lines - moved_lines - archived_lines:
        raise _build_error(source, min(missing_lines))
    stayed_count = len(non_blank_lines & stayed_lines)
    moved_count = len(non_blank_lines & (moved_lines - stayed_lines))
    return LineCounts(stayed_count, moved_count, len(non_blank_lines) - stayed_count - moved_count)


def _iterate_line_numbers(section: Section) -> Iterator[int]:
    yield from range(section.start, section.end + 1)
    for scope in section.scopes:
        yield from range(scope.start, scope.end + 1)
        yield from scope.trigger_lines
        if scope.closing_line:
            yield scope.closing_line


def _normalize_text(text: str) -> str:
    """Remove blank lines and line-ending differences from `text`."""
    return "".join(line.rstrip("\r") + "\n" for line in text.split("\n") if line.strip())


def _build_error(source: ParsedFile, line: int) -> ClaudeMemoryError:
    return ClaudeMemoryError(
        f"nothing was changed, because {source.path}:{line} is missing from the planned files. "
        "This is a bug in claude_memory; please report it with the lines around that one"
    )
