"""Builds a document's tree of sections, from which the outline is made."""

import re
from collections.abc import Iterator, Sequence

from claude_memory.markdown.blocks import LABEL_LEVEL, Block
from claude_memory.markdown.document import Document
from claude_memory.markdown.section_triggers import (
    parse_trigger_comments,
    read_frontmatter_triggers,
)

MAX_TITLE_CHARS = 90
MAX_HINT_CHARS = 400
MAX_LEAD_IN_CHARS = 44
_LINK = re.compile(r"!?\[([^\[\]]{0,200})\]\([^)]{0,500}\)")
_MARKUP = re.compile(r"<!--.*?(?:-->|$)|</?(?:a|img|br|b|i|em|strong|code|sub|sup)\b[^<>]*>|\*\*|`")
# `file.md:1-9` in a title would look like the first line of a quotation.
_COLON_BEFORE_RANGE = re.compile(r":(?=\d+-\d)")
_LEAD_IN = re.compile(
    r"(?:[-*+>|] +|\d+[.)] +)?\*\*(.{2,300}?)\*\*"
    r"|\| *`(?:[^`/ ]*/)*([^`/ ]{2,60}/?)[` ]"  # The name that opens a row, less its directory.
    r"|<[\w-]+ (?:if|when)=\"([^\"]{2,300})\""
)
_NUMBERING = re.compile(r"^\d+[.)] +")
_ASIDE = re.compile(r" \(|（|: |：| [—–-] |[.;,] ")
_GENERIC_LEAD_IN = re.compile(
    r"(?:important|critical|notes?|warning|tip|examples?|why|how|never|always|must|do|do not|don't"
    r"|good|bad|wrong|correct|usage|rules?|key points?|problem|solution|fix|purpose|status|tags)",
    re.IGNORECASE,
)


class Section:
    """Lines `start` to `end`, subsections included. Hooks use it, and `dataclasses` is slow."""

    def __init__(self, title: str, start: int, end: int, blocks: Sequence[Block] = ()) -> None:
        self.title = title
        self.start = start
        self.end = end
        self.hint = ""  # The author's statement of when to read it.
        self.blocks = list(blocks)  # Those before the first subsection.
        self.children: list[Section] = []


def parse_sections(document: Document) -> Section:
    """Return the section that spans `document`. An opening sole top heading is its title."""
    headings = [block for block in document.blocks if block.kind == "heading"]
    root = Section("", 1, len(document.lines))
    title_heading = _find_title_heading(headings)
    open_sections = [(0, root)]
    for block in document.blocks:
        if block is title_heading:
            root.title = format_plain_text(block.title, MAX_TITLE_CHARS)
        elif block.kind == "heading":
            while open_sections[-1][0] >= block.level:
                open_sections.pop()
            title = format_plain_text(block.title, MAX_TITLE_CHARS)
            section = Section(title, block.start, block.end)
            open_sections[-1][1].children.append(section)
            open_sections.append((block.level, section))
        elif block.kind != "rule":
            open_sections[-1][1].blocks.append(block)
        if block.kind != "rule":
            for _, section in open_sections[1:]:
                section.end = block.end
    for section in iterate_sections(root):
        section.hint = _read_section_hint(document, section.blocks)
    root.hint = _read_file_hint(document) or root.hint
    return root


def iterate_sections(section: Section) -> Iterator[Section]:
    """Yield `section` and its descendants in reading order."""
    yield section
    for child in section.children:
        yield from iterate_sections(child)


def find_lead_ins(document: Document, blocks: Sequence[Block]) -> list[str]:
    """Return the labels, bold opening phrases, row keys and element conditions in `blocks`."""
    phrases = []
    for block in blocks:
        if block.level == LABEL_LEVEL:
            phrases.append(block.title)
        elif block.kind not in ("code", "comment"):
            for line in document.lines[block.start - 1 : block.end]:
                if match := _LEAD_IN.match(line):
                    phrases.append(match[match.lastindex or 0])
    return [
        phrase
        for phrase in dict.fromkeys(phrases)
        if not _GENERIC_LEAD_IN.fullmatch(phrase.strip(".:! "))
    ]


def shorten_phrase(phrase: str) -> str:
    """Return the opening of `phrase`, without an aside that follows it."""
    text = _NUMBERING.sub("", format_plain_text(phrase, 4 * MAX_LEAD_IN_CHARS))
    if aside := _ASIDE.search(text, 8):
        text = text[: aside.start()]
    return format_plain_text(text.rstrip(".:：。 "), MAX_LEAD_IN_CHARS)


def format_plain_text(markdown: str, max_chars: int) -> str:
    """Return `markdown` on one line, without markup, truncated to `max_chars`."""
    text = _MARKUP.sub("", _LINK.sub(r"\1", markdown[:2000]))
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    text = _COLON_BEFORE_RANGE.sub(" ", text)
    if len(text) <= max_chars:
        return text
    head, _, _ = text[:max_chars].rpartition(" ")
    return (head or text[: max_chars - 1]) + "…"


def _find_title_heading(headings: Sequence[Block]) -> Block | None:
    if headings and all(other.level > headings[0].level for other in headings[1:]):
        return headings[0]
    return None


def _read_section_hint(document: Document, blocks: Sequence[Block]) -> str:
    comments = (block for block in blocks if block.kind == "comment")
    text = "".join(document.get_text(comment.start, comment.end) for comment in comments)
    return format_plain_text("; ".join(parse_trigger_comments(text).when), MAX_HINT_CHARS)


def _read_file_hint(document: Document) -> str:
    frontmatter = document.frontmatter.case_insensitive
    # A string is kept whole, because its commas are part of the prose.
    hint = frontmatter.get_string("when") or "; ".join(read_frontmatter_triggers(frontmatter).when)
    return format_plain_text(hint or frontmatter.get_string("description"), MAX_HINT_CHARS)
