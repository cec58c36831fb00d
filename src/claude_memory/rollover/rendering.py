"""Assemble output files from sections. No line is changed, except for its link targets."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from claude_memory.markdown.document import Document
from claude_memory.markdown.links import generate_heading_anchors, get_heading_anchors
from claude_memory.markdown.section_triggers import Triggers, format_trigger_comments
from claude_memory.project.limits import TextSize
from claude_memory.rollover.relink import LinkRewriter
from claude_memory.rollover.sections import Scope, Section, TitleKeys

_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")


class SourceLine(NamedTuple):
    document: Document
    number: int


type OutputLine = SourceLine | str  # A string is a generated line without its line ending.


@dataclass
class OutputFile:
    path: str
    header: list[OutputLine]
    sections: list[Section]
    # The comments to write under a heading, where they differ from those that it has.
    heading_triggers: dict[Scope, Triggers] = field(default_factory=dict)


def list_source_lines(document: Document, start: int, end: int) -> list[OutputLine]:
    return [SourceLine(document, number) for number in range(start, end + 1)]


def measure_sections(sections: Iterable[Section]) -> TextSize:
    """Estimate the size that `sections` add to a file, including their scopes."""
    lines = arrange_lines(OutputFile("", [], list(sections)))
    byte_count = len("".join([_get_text(line) or "\n" for line in lines]).encode())
    return TextSize(byte_count + 1, len(lines) + 1)


def insert_sections(sections: list[Section], new_sections: Sequence[Section]) -> None:
    """Insert `new_sections`, which are from one file, beside the `sections` with their titles."""
    if not sections:
        sections += new_sections
        return
    for keys, run in groupby(new_sections, lambda section: section.title_keys):
        index = _find_insertion_index(sections, keys)
        sections[index:index] = run


def _find_insertion_index(sections: Sequence[Section], keys: TitleKeys) -> int:
    """Return the index after equal titles, before subsections, or after the nearest relative."""
    all_keys = [section.title_keys for section in sections]
    indexes = [index for index, section in enumerate(sections) if not section.is_managed]
    if equal := [index for index in indexes if all_keys[index] == keys]:
        return equal[-1] + 1
    if descendants := [index for index in indexes if all_keys[index][: len(keys)] == keys]:
        return descendants[0]
    for depth in range(len(keys) - 1, 0, -1):
        if relatives := [index for index in indexes if all_keys[index][:depth] == keys[:depth]]:
            return relatives[-1] + 1
    return len(sections)


def arrange_lines(file: OutputFile) -> list[OutputLine]:
    """Return the lines of `file`. A scope is written once for each run of sections inside it."""
    lines = list(file.header)
    open_scopes: list[Scope] = []
    for section in file.sections:
        shared_count = _count_shared_scopes(open_scopes, section.scopes)
        _close_scopes(lines, open_scopes[shared_count:])
        del open_scopes[shared_count:]
        for scope in section.scopes[shared_count:]:
            _append_range(lines, scope.document, scope.start, scope.end)
            if scope in file.heading_triggers:
                if comments := format_trigger_comments(file.heading_triggers[scope]):
                    lines += ["", *comments]
            elif scope.trigger_lines:
                _append_range(
                    lines, scope.document, scope.trigger_lines[0], scope.trigger_lines[-1]
                )
            open_scopes.append(scope)
        _append_range(lines, section.document, section.start, section.end)
    _close_scopes(lines, open_scopes)
    return lines


def render_files(
    files: Sequence[OutputFile], rewriter: LinkRewriter, newline: str
) -> dict[str, str]:
    """Return the text of each of `files`, and record their headings' locations in `rewriter`."""
    arranged = {file.path: arrange_lines(file) for file in files}
    _record_moved_anchors(files, arranged, rewriter)
    texts = {}
    for file in files:
        text = _join_lines(arranged[file.path], file.path, rewriter, newline)
        documents = dict.fromkeys(section.document for section in file.sections)
        if definitions := rewriter.find_missing_definitions(text, documents):
            lines: list[OutputLine] = ["", *(SourceLine(*line) for line in definitions)]
            text += _join_lines(lines, file.path, rewriter, newline)
        texts[file.path] = text
    return texts


def _record_moved_anchors(
    files: Sequence[OutputFile], arranged: Mapping[str, list[OutputLine]], rewriter: LinkRewriter
) -> None:
    """Send links for a repeated heading to the file that has the first text under it."""
    sections = [section for file in files for section in file.sections]
    old_anchors = {doc: get_heading_anchors(doc) for doc in {s.document for s in sections}}
    owner_paths: dict[SourceLine, tuple[int, str]] = {}
    for file in files:
        for section in file.sections:
            for scope in section.scopes:
                for number in range(scope.start, scope.end + 1):
                    line, owner = SourceLine(scope.document, number), (section.start, file.path)
                    owner_paths[line] = min(owner, owner_paths.get(line, owner))
    for path, lines in arranged.items():
        headings = [
            line
            for line in lines
            if isinstance(line, SourceLine) and line.number in old_anchors.get(line.document, ())
        ]
        titles = (_get_text(heading).strip().strip("#").strip() for heading in headings)
        anchors = list(zip(headings, generate_heading_anchors(titles), strict=True))
        for heading, anchor in reversed(anchors):
            if owner_paths.get(heading, (0, path))[1] == path:
                old_anchor = old_anchors[heading.document][heading.number]
                rewriter.moved_anchors[heading.document.name, old_anchor] = (path, anchor)


def _join_lines(
    lines: Iterable[OutputLine], path: str, rewriter: LinkRewriter, newline: str
) -> str:
    texts = []
    for line in lines:
        text = line if isinstance(line, str) else rewriter.rewrite_line(*line, path)
        texts.append(text if text.endswith("\n") else text + newline)
    return "".join(texts)


def _count_shared_scopes(open_scopes: Sequence[Scope], scopes: Sequence[Scope]) -> int:
    count = 0
    for open_scope, scope in zip(open_scopes, scopes, strict=False):
        is_from_other_file = open_scope.document is not scope.document
        if open_scope is not scope and not (is_from_other_file and open_scope.key == scope.key):
            break
        count += 1
    # Only a heading ends a subsection, so the parent is repeated before more of its own text.
    ends_subsection = 0 < count < len(open_scopes) and open_scopes[count].kind == "heading"
    starts_heading = count < len(scopes) and scopes[count].kind == "heading"
    if ends_subsection and not starts_heading:
        return count - 1
    return count


def _close_scopes(lines: list[OutputLine], scopes: Sequence[Scope]) -> None:
    for scope in reversed(scopes):
        if scope.closing_line:
            _append_range(lines, scope.document, scope.closing_line, scope.closing_line)


def _append_range(lines: list[OutputLine], document: Document, start: int, end: int) -> None:
    if start > end:
        return
    if lines:
        lines += _get_separator(lines[-1], document, start)
    lines += list_source_lines(document, start, end)


def _get_separator(previous: OutputLine, document: Document, start: int) -> list[OutputLine]:
    """Return the blank lines between `previous` and line `start` of `document`."""
    if isinstance(previous, str):
        return [""] if previous else []
    if previous.document is document and previous.number < start:
        numbers = range(previous.number + 1, start)
        if not any(document.lines[number - 1].strip() for number in numbers):
            return list_source_lines(document, previous.number + 1, start - 1)
    line, previous_text = document.lines[start - 1], _get_text(previous)
    is_tight = start > 1 and bool(document.lines[start - 2].strip())
    if is_tight and "|" in line and "|" in previous_text and "|" in document.lines[start - 2]:
        return []
    if previous.document is document:  # Keep the spacing that followed the previous list item.
        is_tight = bool(document.get_text(previous.number + 1, previous.number + 1).strip())
    is_in_list = _LIST_ITEM.match(previous_text) or previous_text.startswith("  ")
    if is_tight and is_in_list and _LIST_ITEM.match(line):
        return []
    return [""]


def _get_text(line: OutputLine) -> str:
    if isinstance(line, str):
        return line
    return line.document.lines[line.number - 1]
