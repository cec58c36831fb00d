"""Keep links pointing at the same targets when the text that holds them moves."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.document import Document
from claude_memory.markdown.links import Link, find_links, format_link_target, resolve_link
from claude_memory.transaction.plan import Plan

type Anchor = tuple[str, str]  # A file's path and the anchor of a heading in it, which may be "".

_BRACKETED_TEXT = re.compile(r"\[([^\[\]]{1,200})\](:?)")


class LinkRewriter:
    """`moved_anchors` maps each heading's old location to its new one."""

    def __init__(self) -> None:
        self.moved_anchors: dict[Anchor, Anchor] = {}
        self._links: dict[Document, dict[int, list[Link]]] = {}
        self._definitions: dict[Document, dict[str, int]] = {}

    def get_new_anchor(self, path: str, anchor: str) -> Anchor | None:
        return self.moved_anchors.get((path, anchor.lower()))

    def rewrite_line(self, document: Document, number: int, destination_path: str) -> str:
        """Return line `number` of `document` as it must read in `destination_path`."""
        return self._replace_targets(
            document, number, lambda link: self._get_target(link, document.name, destination_path)
        )

    def normalize_line(self, document: Document, number: int, memory_paths: Collection[str]) -> str:
        """Return line `number` in a form that is the same in every file of `memory_paths`."""

        def get_target(link: Link) -> str:
            path = resolve_link(document.name, link.file) if link.file else document.name
            if link.anchor and path in memory_paths:
                return "#"
            return f"{path or posixpath.basename(link.file)}#{link.anchor}"

        return self._replace_targets(document, number, get_target).rstrip("\r\n")

    def find_missing_definitions(
        self, text: str, documents: Iterable[Document]
    ) -> list[tuple[Document, int]]:
        """Return the lines of `documents` that define the reference links that `text` lacks."""
        available = {
            label: (document, number)
            for document in documents
            for label, number in self._get_definitions(document).items()
        }
        if not available:
            return []
        matches = _BRACKETED_TEXT.findall(text)
        defined = {_normalize_label(label) for label, colon in matches if colon}
        used = dict.fromkeys(_normalize_label(label) for label, _ in matches)
        return [available[label] for label in used if label in available and label not in defined]

    def _replace_targets(
        self, document: Document, number: int, get_target: Callable[[Link], str]
    ) -> str:
        if document not in self._links:
            self._links[document] = defaultdict(list)
            for link in find_links(document):
                if link.is_local and link.target and not link.target.startswith("/"):
                    self._links[document][link.line].append(link)
        line = document.lines[number - 1]
        for link in reversed(self._links[document].get(number, [])):
            line = line[: link.start] + get_target(link) + line[link.end :]
        return line

    def _get_target(self, link: Link, source_path: str, destination_path: str) -> str:
        linked_path = resolve_link(source_path, link.file) if link.file else source_path
        old_anchor = (linked_path or "", link.anchor.lower())
        path, anchor = self.moved_anchors.get(old_anchor, old_anchor)
        has_moved = (path, anchor) != old_anchor
        if has_moved or (not link.file and source_path != destination_path):
            return format_anchor_link(destination_path, (path, anchor))
        source_directory = posixpath.dirname(source_path)
        if source_directory == posixpath.dirname(destination_path):
            return link.target
        prefix = format_link_target(destination_path, source_directory or ".")
        if prefix == ".":
            return link.target
        return f"{prefix}/{link.target.removeprefix('./')}"

    def _get_definitions(self, document: Document) -> dict[str, int]:
        if document not in self._definitions:
            definitions = self._definitions[document] = {}
            for block in document.blocks:
                if block.kind != "definitions":
                    continue
                for number in range(block.start, block.end + 1):
                    if match := _BRACKETED_TEXT.match(document.lines[number - 1].lstrip()):
                        definitions.setdefault(_normalize_label(match[1]), number)
        return self._definitions[document]


def format_anchor_link(source_path: str, target: Anchor) -> str:
    path, anchor = target
    if path == source_path and anchor:
        return f"#{anchor}"
    link_target = format_link_target(source_path, path)
    return f"{link_target}#{anchor}" if anchor else link_target


def redirect_links(
    plan: Plan, paths: Iterable[str], get_new_anchor: Callable[[str, str], Anchor | None]
) -> None:
    """Update each link in the files `paths` for which `get_new_anchor` returns a new target."""
    for path in paths:
        with contextlib.suppress(UnreadableError):  # `check` reports an unreadable file.
            document = plan.read_document(path)
            if "](" not in document.text and "]:" not in document.text:
                continue
            lines = list(document.lines)
            for link in reversed(find_links(document)):
                linked_path = link.is_local and link.file and resolve_link(path, link.file)
                target = get_new_anchor(linked_path, link.anchor) if linked_path else None
                if target and target != (linked_path, link.anchor.lower()):
                    line = lines[link.line - 1]
                    new_target = format_anchor_link(path, target)
                    lines[link.line - 1] = line[: link.start] + new_target + line[link.end :]
            if lines != document.lines:
                plan.write_file(path, document.encode_text("".join(lines)))


def _normalize_label(text: str) -> str:
    return " ".join(text.casefold().split())
