"""Finds the links whose `#anchor` matches no heading or HTML id of the linked Markdown file."""

import re
from collections.abc import Iterator
from pathlib import Path

from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.markdown.blocks import iterate_events
from claude_memory.markdown.document import Document
from claude_memory.markdown.links import Link, find_links, generate_heading_anchors, resolve_link

_EXPLICIT_ANCHOR = re.compile(r"""\b(?:id|name)=["']?([^\s"'>]+)|\{:? ?#([^\s}]+)""")
_BUILTIN_ANCHOR = re.compile(r"top|readme|L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?|:~:.*")


class DeadAnchorFinder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._anchors_by_path: dict[str, set[str] | None] = {}

    def find_dead_anchors(self, document: Document) -> Iterator[tuple[Link, str]]:
        """Yield each link in `document` that has a dead anchor, and the path of its file."""
        if "](" not in document.text and "]:" not in document.text:
            return  # Avoids parsing.
        for link in find_links(document):
            if not (link.is_local and link.anchor) or _BUILTIN_ANCHOR.fullmatch(link.anchor):
                continue
            path = resolve_link(document.name, link.file) if link.file else document.name
            if not path or not path.isprintable():
                continue
            if path not in self._anchors_by_path:
                self._anchors_by_path[path] = self._read_anchors(path)
            anchors = self._anchors_by_path[path]
            if anchors is not None and _normalize_anchor(link.anchor) not in anchors:
                yield link, path

    def _read_anchors(self, path: str) -> set[str] | None:
        """Return the normalized anchors of `path`, or None if they cannot be determined."""
        is_markdown = path.lower().endswith((".md", ".mdc", ".markdown"))
        if not is_markdown or not resolve_within(str(self._root), path):
            return None
        try:
            document = Document.from_path(self._root / path)
        except UnreadableError:
            return None
        anchors = ["".join(groups) for groups in _EXPLICIT_ANCHOR.findall(document.text)]
        anchors.extend(generate_heading_anchors(_iterate_heading_texts(document)))
        return set(map(_normalize_anchor, anchors))


def _iterate_heading_texts(document: Document) -> Iterator[str]:
    """Yield the rendered text of every heading, including those in lists and quotations."""
    parts: list[str] = []
    for event, _ in iterate_events(document.structure.source):
        match event:
            case {"Start": {"Heading": _}}:
                parts = []
            case {"Text": text} | {"Code": text}:
                parts.append(text)
            case {"End": {"Heading": _}}:
                yield "".join(parts)


def _normalize_anchor(anchor: str) -> str:
    """Drop case and punctuation, in which the anchors of Markdown renderers differ."""
    return re.sub(r"[\W_]", "", anchor.removeprefix("user-content-").casefold())
