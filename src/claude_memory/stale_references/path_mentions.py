"""Finds the paths that a document names in its text, its links and its imports."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from claude_memory.markdown.document import Document
from claude_memory.markdown.links import find_imports, find_links
from claude_memory.stale_references.text_spans import SpanKind, TextSpan, iterate_text_spans

# A whole word, so that no part of a URL, a glob or a template such as src/<name>/a.py matches.
_PATH = re.compile(
    r"(?<![^\s(\[\"'|=（，、：])(?<!\]\()(?:\*\*)?"
    r"((?:[A-Za-z]:(?=[/\\])|~(?=/))?[\w.@/\\-]*[\w/\\])"
    r"(?=[.,;:!?\"'*]*(?:\s|$|[)\]|（），、。：；])(?<![/\\.]\*)|[:#]L?\d|::|#[a-z])"
)
_IMPORT = re.compile(r"(?<![^\s*_])@([\w./-]*\w)")
_FILE_NAME = re.compile(r".*\w\.[a-z][a-z0-9]{0,5}")
_TREE_BRANCH = re.compile(r"[├└]─|[|`]-- ")


class PathMention(NamedTuple):
    """`lines[line - 1][start:end]` is `path` as written."""

    kind: SpanKind | Literal["link", "import"]
    path: str
    line: int
    start: int
    end: int


def is_file_name(name: str) -> bool:
    return bool(_FILE_NAME.fullmatch(name))


def find_path_mentions(document: Document) -> list[PathMention]:
    mentions = [*_find_link_targets(document), *_find_import_targets(document)]
    for span in iterate_text_spans(document):
        mentions.extend(_find_paths_in_span(span))
    return sorted(mentions, key=lambda mention: (mention.line, mention.start))


def _find_paths_in_span(span: TextSpan) -> Iterator[PathMention]:
    for match in _PATH.finditer(span.text):
        path = match[1].replace("\\", "/")
        if path.startswith("@"):
            continue  # An import or a package.
        if "/" in path or (is_file_name(path) and _is_set_apart(span, match[1])):
            start, end = match.span(1)
            yield PathMention(span.kind, path, span.line, span.start + start, span.start + end)


def _is_set_apart(span: TextSpan, name: str) -> bool:
    """Return whether `name` is a whole code span or an entry of a drawn file tree."""
    if span.kind == "code span":
        return span.text.partition(":")[0] == name
    return span.kind != "prose" and bool(_TREE_BRANCH.search(span.text))


def _find_link_targets(document: Document) -> Iterator[PathMention]:
    if "](" not in document.text and "]:" not in document.text:
        return  # Avoids parsing.
    for link in find_links(document):
        if link.is_local and link.file and link.file.isprintable():
            length = len(re.split("[#?]", link.target)[0])
            yield PathMention("link", link.file, link.line, link.start, link.start + length)


def _find_import_targets(document: Document) -> Iterator[PathMention]:
    imports = set(find_imports(document))
    for line_number in {line_number for line_number, _ in imports}:
        for match in _IMPORT.finditer(document.lines[line_number - 1]):
            if (line_number, match[1]) in imports and is_file_name(match[1]):
                yield PathMention("import", match[1], line_number, *match.span(1))
