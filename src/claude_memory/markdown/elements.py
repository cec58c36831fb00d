"""XML elements that limit the text inside them, such as `<important if="...">`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from claude_memory.markdown.document import Document

MAX_NESTING_DEPTH = 8
MAX_INDENT_CHARS = 40

_TAG = re.compile(r"</?([A-Za-z][\w:.-]*)(?:\s(?:[^<>\"]|\"[^\"]*+\"){0,300}+)?>")
_ATTRIBUTE_VALUE = re.compile(r"=\s*[\"']([^\"']+)")
_HTML_NAMES = {
    "a", "b", "blockquote", "center", "code", "dd", "details", "div", "dl", "dt", "em", "h1", "h2",
    "h3", "h4", "h5", "h6", "i", "kbd", "li", "ol", "p", "picture", "pre", "span", "strong", "sub",
    "summary", "sup", "table", "tbody", "td", "th", "thead", "tr", "ul", "video",
}  # fmt: skip


class Element(NamedTuple):
    start: int
    end: int
    name: str
    start_tag: str
    has_tag_lines: bool  # Whether each tag is alone on its line.

    @property
    def title(self) -> str:
        """The first attribute's value, or else the name."""
        value = _ATTRIBUTE_VALUE.search(self.start_tag)
        return value[1] if value else self.name.replace("_", " ")


def is_markup_only(text: str) -> bool:
    """Return whether `text` has tags and nothing else."""
    return text.lstrip().startswith("<") and not _TAG.sub("", text).strip()


def find_elements(document: Document) -> dict[int, Element]:
    """Map the first line of each element of `document` to that element.

    An element starts with a tag at the start of a line, and is closed on a later line.
    """
    if "</" not in document.text:
        return {}
    open_tags: dict[str, list[tuple[int, str]]] = defaultdict(list)
    elements = {}
    last_start_lines: dict[str, int] = {}  # Of any start tag, including one inside a line.
    for number, tag in _iterate_tags(document):
        name = tag[1]
        if tag[0].endswith("/>"):
            continue
        if not tag[0].startswith("</"):
            last_start_lines[name] = number
            if tag.start() < MAX_INDENT_CHARS and not tag.string[: tag.start()].strip():
                open_tags[name].append((number, tag[0]))
        elif last_start_lines.get(name) == number:  # It opens and closes on this line.
            if open_tags[name] and open_tags[name][-1][0] == number:
                open_tags[name].pop()
        elif open_tags[name]:
            start, start_tag = open_tags[name].pop()
            tag_lines = document.lines[start - 1].rstrip(), tag.string.strip()
            has_tag_lines = tag_lines == (start_tag, tag[0])
            elements[start] = Element(start, number, name, start_tag, has_tag_lines)
    return elements


def find_enclosing_tags(document: Document) -> dict[int, tuple[str, ...]]:
    """Map each line inside an element that is not HTML to its start tags, outermost first."""
    enclosing_tags: dict[int, tuple[str, ...]] = {}
    for element in sorted(find_elements(document).values()):
        depth = len(enclosing_tags.get(element.start, ()))
        if element.name.lower() in _HTML_NAMES or depth > MAX_NESTING_DEPTH:
            continue
        for line in range(element.start + 1, element.end + 1):
            enclosing_tags[line] = (*enclosing_tags.get(line, ()), element.start_tag)
    return enclosing_tags


def _iterate_tags(document: Document) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield the line number and match of each tag outside code."""
    for block in document.blocks:
        if block.kind in ("code", "comment"):
            continue
        for number in range(block.start, block.end + 1):
            for tag in _TAG.finditer(document.lines[number - 1]):
                yield number, tag
