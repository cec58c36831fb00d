"""Finds references to notes: Markdown links, wikilinks and bare names."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from unicodedata import normalize

from claude_memory.markdown.document import Document
from claude_memory.markdown.links import Link, find_links

# A target cannot start with a colon, so that a POSIX class such as [[:space:]] does not match.
_WIKILINK = re.compile(r"\[\[(?!\^?:)([^\s\[\]|#][^\[\]|#]*)(?:[|#][^\[\]]*)?\]\](?![(\[])")
# CommonMark does not allow a space in a link target, but a model follows such a link.
_LINK_WITH_SPACE = re.compile(r"\]\(([^\s<\"()][^\s()]{0,200} [^\"()]{0,200}\.md)\)")
_NAME = re.compile(r"`([^`]{1,200})`|\*\*([^*`]{1,200})\*\*|([\w][\w./\\-]*\w)")
_BEFORE_LEADING_NAME = re.compile(r"[\W_]*(?:\d+[.)]\W*)?")
_AFTER_LEADING_NAME = re.compile(r"[`*_ ]*(?:$|[—–:：|(→]|-+>? )")
_COMMENT = re.compile(r"<!--.*?(?:-->|$)")


class Reference(NamedTuple):
    """`lines[line - 1][start:end]` is the name as written."""

    style: Literal["link", "wikilink", "name", "leading name"]
    name: str
    line: int
    start: int
    end: int


def normalize_name(name: str) -> str:
    """Normalize the case, Unicode form, `.md` suffix and word separators of `name`."""
    stem = normalize("NFC", name).casefold().strip().removesuffix(".md")
    return stem.replace("_", "-").replace(" ", "-")


def find_link_references(document: Document, prose_lines: Sequence[str]) -> list[Reference]:
    """Return the wikilinks and the links to local files, outside code and comments."""
    links = []
    if "](" in document.text or "]:" in document.text:
        links = find_links(document)
    references = []
    for line_number, (line, prose) in enumerate(zip(document.lines, prose_lines, strict=False), 1):
        if "]" not in prose:
            continue
        for match in _find_prose_matches(_LINK_WITH_SPACE, line, prose):
            links.append(Link(match[1], line_number, *match.span(1)))
        for match in _find_prose_matches(_WIKILINK, line, prose):
            name = match[1].rstrip("\\ ")
            references.append(Reference("wikilink", name, line_number, *match.span(1)))
    for link in links:
        if link.is_local and link.file and link.file.isprintable():
            path = link.file.replace("\\", "/")
            references.append(Reference("link", path, link.line, link.start, link.end))
    return sorted(references, key=lambda reference: (reference.line, reference.start))


def _find_prose_matches(pattern: re.Pattern[str], line: str, prose: str) -> Iterator[re.Match[str]]:
    """Yield the matches in `line` that are also in `prose`, whose offsets can differ."""
    prose_matches = {match[0] for match in pattern.finditer(prose)}
    return (match for match in pattern.finditer(line) if match[0] in prose_matches)


def find_bare_names(line: str, line_number: int) -> Iterator[Reference]:
    """Yield the words of `line` that may name a note.

    A plain word counts only at the start of the line, before a separator or the line's end.
    """
    line = _COMMENT.sub(lambda comment: " " * len(comment[0]), line.rstrip())
    for match_index, match in enumerate(_NAME.finditer(line)):
        start, end = match.span(match.lastindex or 0)
        name = line[start:end].replace("\\", "/")
        is_leading = match_index < 2 and _BEFORE_LEADING_NAME.fullmatch(line, 0, start)
        is_code_span = match[1] is not None
        if is_leading and _AFTER_LEADING_NAME.match(line, end):
            yield Reference("leading name", name, line_number, start, end)
        elif name.lower().endswith(".md") or "_" in name or (is_code_span and "-" in name):
            yield Reference("name", name, line_number, start, end)
