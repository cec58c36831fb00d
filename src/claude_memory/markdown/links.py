"""Finds, resolves and rewrites links and `@` imports. Code and comments are skipped."""

import posixpath
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import quote, unquote

from claude_memory.markdown.blocks import compute_line_offsets, iterate_events
from claude_memory.markdown.document import Document

_DESTINATION = rb"\s*(?:<([^>\n]*)>|(\S+))"
_INLINE_DESTINATION = re.compile(rb"\]\(" + _DESTINATION)
_DEFINITION = re.compile(rb" {0,3}\[[^\]^][^\]]*\]:" + _DESTINATION)
_HTML_ATTRIBUTE = re.compile(rb"""<!--.*?(?:-->|$)|\s(?:src|href)=["']([^"'\n]+)""", re.DOTALL)
_EXTERNAL_URL = re.compile(r"[A-Za-z][\w+.-]*:|//")
_UNSAFE_IN_TARGET = re.compile(r"[\s()<>\[\]#?%:\\&`|*\"]")
# A text that has none of these needs no parsing.
_LINK_SYNTAX = ("](", "]:", "src=", "href=")
_CODE_OR_HTML_SYNTAX = ("`", "<", "~~~", "    ", "\t")
_IMPORT = re.compile(r"(?<!\S)[*_]{0,3}@((?:\\ |[^\s*`])+)")


class Link(NamedTuple):
    """`lines[line - 1][start:end]` is the target as written."""

    target: str
    line: int
    start: int
    end: int

    @property
    def is_local(self) -> bool:
        return not _EXTERNAL_URL.match(self.target)

    @property
    def file(self) -> str:
        """The decoded path of a local link, or "" if it points into its own document."""
        return unquote(re.split("[#?]", self.target)[0])

    @property
    def anchor(self) -> str:
        return normalize("NFC", unquote(self.target.partition("#")[2]))


def find_links(document: Document) -> list[Link]:
    """Return the inline links and images, in Markdown or HTML, and the link definitions."""
    if not any(syntax in document.text for syntax in _LINK_SYNTAX):
        return []
    source = document.structure.source
    data, line_offsets = source.encode(), compute_line_offsets(source)
    matches = list(_match_definitions(document, data, line_offsets))
    if "](" in source:
        matches += _match_inline_destinations(source, data)
    if "src=" in source or "href=" in source:
        matches += _match_html_attributes(source, data)
    links = []
    # Columns are counted incrementally, so that a line with many links is decoded only once.
    offset = column = 0
    for start, end in sorted(match.span(match.lastindex or 0) for match in matches):
        line = bisect_right(line_offsets, start)
        if offset < line_offsets[line - 1]:
            offset, column = line_offsets[line - 1], 0
        column += len(data[offset:start].decode())
        offset = start
        target = data[start:end].decode()
        links.append(Link(target, line, column, column + len(target)))
    return links


def resolve_link(source_path: str, linked_file: str) -> str | None:
    """Return the root-relative path of `linked_file` (a `Link.file`) in the file `source_path`.

    A leading slash means the root. Return None if the path is outside the root.
    """
    path = posixpath.join(posixpath.dirname(source_path), linked_file.replace("\\", "/"))
    path = posixpath.normpath(path.lstrip("/"))
    if path.split("/")[0] == "..":
        return None
    return path


def format_link_target(source_path: str, path: str) -> str:
    """Return the target of a link from the file `source_path` to `path`, both root-relative."""
    relative_path = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(source_path)}")
    return _UNSAFE_IN_TARGET.sub(lambda match: quote(match[0]), relative_path)


def rebase_links(text: str, source_path: str, destination_path: str) -> str:
    """Rewrite the relative links in `text` moved from `source_path` to `destination_path`."""
    document = Document(text.encode())
    lines = list(document.lines)
    directory, file_name = posixpath.split(format_link_target(destination_path, source_path))
    for link in reversed(find_links(document)):
        if not link.is_local or link.target.startswith("/"):
            continue
        target = link.target if link.file else file_name + link.target
        target = posixpath.normpath(posixpath.join(directory, target))
        line = lines[link.line - 1]
        lines[link.line - 1] = line[: link.start] + target + line[link.end :]
    return "".join(lines)


def generate_heading_anchors(titles: Iterable[str]) -> Iterator[str]:
    """Yield GitHub's `#anchor` for each of `titles`, the headings of one file in order."""
    counts: Counter[str] = Counter()
    for title in titles:
        text = re.sub(r"\]\([^)]{0,500}\)", "", normalize("NFC", title)).lower()
        anchor = re.sub(r"[^\w\- ]", "", text).replace(" ", "-")
        yield f"{anchor}-{counts[anchor]}" if counts[anchor] else anchor
        counts[anchor] += 1


def get_heading_anchors(document: Document) -> dict[int, str]:
    """Map the line of each heading of `document` to its anchor."""
    headings = [block for block in document.blocks if block.kind == "heading"]
    anchors = generate_heading_anchors(heading.title for heading in headings)
    return {heading.start: anchor for heading, anchor in zip(headings, anchors, strict=True)}


def get_prose_lines(document: Document) -> list[str]:
    """Return every line, without its ending, with frontmatter, code and HTML blanked out."""
    source = document.structure.source
    if any(syntax in source for syntax in _CODE_OR_HTML_SYNTAX):
        source = _blank_code_and_html(source)
    return [line.rstrip("\r") for line in source.split("\n")][: len(document.lines)]


def _blank_code_and_html(source: str) -> str:
    data = bytearray(source.encode())
    for event, span in iterate_events(source):
        if not isinstance(event, dict):
            continue
        is_inline = "Code" in event or "InlineHtml" in event
        if is_inline or event.get("End") in ("CodeBlock", "HtmlBlock"):
            lines = data[span["start"] : span["end"]].split(b"\n")
            data[span["start"] : span["end"]] = b"\n".join(b" " * len(line) for line in lines)
    return data.decode()


def find_imports(document: Document) -> list[tuple[int, str]]:
    """Return the line and path of each `@path`. Claude Code imports those that name a file."""
    if "@" not in document.text:
        return []
    return list(_parse_imports(document.data))


@lru_cache(maxsize=8)  # One command scans the project's files several times.
def _parse_imports(data: bytes) -> list[tuple[int, str]]:
    imports = []
    for line_number, line in enumerate(get_prose_lines(Document(data)), 1):
        if "@" not in line:
            continue
        for match in _IMPORT.finditer(line):
            path = match[1].partition("#")[0].rstrip(".,;:!?)").replace("\\ ", " ")
            imports.append((line_number, path))
    return imports


def _match_inline_destinations(source: str, data: bytes) -> Iterator[re.Match[bytes]]:
    open_link_types: list[str] = []
    label_end = 0
    for event, span in iterate_events(source):
        tag = event.get("Start") if isinstance(event, dict) else None
        if isinstance(tag, dict) and (link := tag.get("Link") or tag.get("Image")):
            open_link_types.append(link["link_type"])
            label_end = span["start"]
            continue
        if event in ({"End": "Link"}, {"End": "Image"}) and open_link_types.pop() == "Inline":
            match = _INLINE_DESTINATION.search(data, label_end, span["end"] - 1)
            if match:
                yield match
        label_end = span["end"]


def _match_html_attributes(source: str, data: bytes) -> Iterator[re.Match[bytes]]:
    for event, span in iterate_events(source):
        if isinstance(event, dict) and ("InlineHtml" in event or event.get("End") == "HtmlBlock"):
            matches = _HTML_ATTRIBUTE.finditer(data, span["start"], span["end"])
            yield from (match for match in matches if match[1])


def _match_definitions(
    document: Document, data: bytes, line_offsets: list[int]
) -> Iterator[re.Match[bytes]]:
    for block in document.blocks:
        if block.kind != "definitions":
            continue
        for line in range(block.start, block.end + 1):
            if match := _DEFINITION.match(data, line_offsets[line - 1], line_offsets[line]):
                yield match
