"""Split a Markdown file into sections."""

import re
from collections.abc import Callable, Sequence
from datetime import date

from claude_memory.markdown.blocks import Block, parse_structure
from claude_memory.markdown.document import Document
from claude_memory.markdown.elements import find_elements
from claude_memory.markdown.links import find_imports
from claude_memory.markdown.section_triggers import Triggers, parse_trigger_comments
from claude_memory.project.manifest import Limit
from claude_memory.rollover.division import SectionDivider
from claude_memory.rollover.managed_blocks import find_managed_blocks
from claude_memory.rollover.sections import MAX_SECTION_BYTES, ParsedFile, Scope, Section

MAX_ELEMENT_DEPTH = 8
PIN = re.compile(r"(?<!`)<!--\s*memory:pin\s*-->(?!`)", re.IGNORECASE)
_ANCHOR_TAG = re.compile(r"<a (?:id|name)=[^<>]*>\s*</a>")


def parse_file(
    document: Document,
    module_limit: Limit,
    *,
    is_file_title: Callable[[str], bool] = lambda title: True,
    is_import: Callable[[str], bool] = lambda target: False,
    today: date | None = None,
) -> ParsedFile:
    """Return the sections of `document`.

    An opening level-1 heading belongs to the header if `is_file_title` accepts it, and is
    otherwise a scope. A section is pinned if it has an `@target` that `is_import` accepts.
    """
    parser = _Parser(document, module_limit, today or date.today())
    parser.pinned_lines.update(line for line, path in find_imports(document) if is_import(path))
    blocks = parser.list_blocks(1, len(document.lines))
    title = _find_title(blocks)
    # A pin above a heading applies to its text, so that heading is a scope.
    is_pinned = title and PIN.search(document.get_text(1, title.start))
    if title and not is_pinned and is_file_title(title.title):
        header_end, title_text = title.end, title.title
    else:
        header_end, title_text = document.frontmatter.end, ""
    parser.add_sections([block for block in blocks if block.start > header_end], ())
    return ParsedFile(document, header_end, title_text, parser.finish_sections())


def _find_title(blocks: Sequence[Block]) -> Block | None:
    first = next((block for block in blocks if block.kind != "comment"), None)
    if first and first.kind == "heading" and first.level == 1:
        return first
    return None


class _Parser:
    def __init__(self, document: Document, module_limit: Limit, today: date) -> None:
        self._document = document
        self._elements = find_elements(document)
        self._managed_spans = find_managed_blocks(document).spans
        self._blocks = self._parse_without_tags()
        self._pinned_scopes: set[Scope] = set()
        self._sections: list[Section] = []
        self.pinned_lines = {*self._managed_spans, *self._find_pin_lines()}
        self._divider = SectionDivider(
            document, module_limit, today, self._elements, self.pinned_lines
        )

    def list_blocks(self, start: int, end: int) -> list[Block]:
        """Return the blocks in a line range. An element or a managed block is one html block."""
        spans = {line: element.end for line, element in self._elements.items()}
        spans.update(self._managed_spans)
        candidates = [Block("html", first, last) for first, last in spans.items()] + self._blocks
        candidates = [block for block in candidates if start <= block.start <= end]
        blocks: list[Block] = []
        for block in sorted(candidates, key=lambda block: (block.start, block.kind != "html")):
            if blocks and block.start <= blocks[-1].end:
                blocks[-1] = blocks[-1]._replace(end=min(max(blocks[-1].end, block.end), end))
            elif block.end > end:
                blocks.append(block._replace(end=end))
            else:
                blocks.append(block)
        return blocks

    def add_sections(self, blocks: Sequence[Block], outer_scopes: tuple[Scope, ...]) -> None:
        """Add the sections of `blocks`, which are inside `outer_scopes`."""
        headings: list[Scope] = []
        body: list[Block] = []
        for index, block in enumerate(blocks):
            scopes = (*outer_scopes, *headings)
            if block.kind == "heading":
                heading = self._open_heading(block, body)
                self._add_body(body, scopes, next_level=block.level)
                headings = [*(h for h in headings if h.level < block.level), heading]
            elif block.start in self._managed_spans:
                if "claude_memory:" in self._get_text(block).partition("\n")[0]:
                    self._add_body(body, scopes, next_level=0)
                    headings = []  # Our blocks start with a heading of their own.
                else:
                    self._add_body(body, scopes, next_level=7)
                scopes = (*outer_scopes, *headings)
                self._sections.append(
                    Section(self._document, block.start, block.end, scopes, is_managed=True)
                )
            elif self._is_divisible_element(block) and len(scopes) < MAX_ELEMENT_DEPTH:
                self._add_body(body, scopes, next_level=7)
                self._add_element(block, scopes)
            elif body or not headings or not self._attach_triggers(block, headings[-1]):
                is_first = not body and headings and blocks[index - 1].kind != "html"
                next_kinds = [following.kind for following in blocks[index + 1 : index + 2]]
                if is_first and self._is_pin(block) and next_kinds != ["heading"]:
                    self._pinned_scopes.add(headings[-1])
                body.append(block)
        self._add_body(body, (*outer_scopes, *headings), next_level=0)

    def finish_sections(self) -> list[Section]:
        """Set the fields that depend on neighbouring sections, and return all sections."""
        open_scopes: set[Scope] = set()
        for section in self._sections:
            new_scopes = [scope for scope in section.scopes if scope not in open_scopes]
            open_scopes.update(new_scopes)
            section.first_line = new_scopes[0].start if new_scopes else section.start
            lines = [*range(section.start, section.end + 1)]
            lines += [n for scope in section.scopes for n in range(scope.start, scope.end + 1)]
            has_pinned_scope = not self._pinned_scopes.isdisjoint(section.scopes)
            section.is_pinned = has_pinned_scope or not self.pinned_lines.isdisjoint(lines)
        return self._sections

    def _add_body(self, body: list[Block], scopes: tuple[Scope, ...], next_level: int) -> None:
        """Turn `body` into sections and clear it. `next_level` is the level of what follows."""
        if body:
            self._sections += self._divider.build_sections(body, scopes)
            body.clear()
        elif scopes and scopes[-1].kind == "heading" and next_level <= scopes[-1].level:
            heading = scopes[-1]
            if not self._sections or heading not in self._sections[-1].scopes:
                end = max(heading.end, heading.trigger_lines.stop - 1)
                self._sections.append(Section(self._document, end + 1, end, scopes))

    def _open_heading(self, block: Block, body: list[Block]) -> Scope:
        """Return the scope of a heading, with the pin or anchor that it takes from `body`."""
        start = block.start
        while body and (self._is_pin(body[-1]) or _ANCHOR_TAG.fullmatch(self._get_text(body[-1]))):
            start = body.pop().start
        return Scope("heading", self._document, start, block.end, block.title, block.level)

    def _attach_triggers(self, block: Block, heading: Scope) -> bool:
        """Add `block` to `heading` if it is a trigger comment directly under it."""
        if block.kind != "comment" or self._get_text(block).count("<!--") > 1:
            return False
        triggers = parse_trigger_comments(self._get_text(block))
        previous_end = max(heading.end, heading.trigger_lines.stop - 1)
        gap = self._document.get_text(previous_end + 1, block.start - 1)
        if triggers == Triggers() or gap.strip():
            return False
        heading.trigger_lines = range(heading.trigger_lines.start or block.start, block.end + 1)
        heading.triggers = heading.triggers.merge(triggers)
        return True

    def _add_element(self, block: Block, scopes: tuple[Scope, ...]) -> None:
        title = self._elements[block.start].title
        scope = Scope(
            "element", self._document, block.start, block.start, title, closing_line=block.end
        )
        self.add_sections(self.list_blocks(block.start + 1, block.end - 1), (*scopes, scope))

    def _is_divisible_element(self, block: Block) -> bool:
        element = self._elements.get(block.start)
        if not element or element.end != block.end or not element.has_tag_lines:
            return False
        text = self._document.get_text(block.start + 1, block.end - 1).strip()
        # A <summary> would be separated from the rest of its <details>.
        return len(text.encode()) > MAX_SECTION_BYTES and not text.startswith("<summary")

    def _parse_without_tags(self) -> list[Block]:
        """Blank the tag and marker lines, which Markdown joins to the lines after them."""
        spans = [(e.start, e.end) for e in self._elements.values() if e.has_tag_lines]
        spans += self._managed_spans.items()
        if not spans:
            return self._document.blocks
        lines = list(self._document.lines)
        for start, end in spans:
            lines[start - 1] = lines[end - 1] = "\n"
        return parse_structure(lines, self._document.frontmatter.end).blocks

    def _find_pin_lines(self) -> list[int]:
        if not PIN.search(self._document.text):
            return []
        blocks = (block for block in self._blocks if block.kind != "code")
        numbers = (n for block in blocks for n in range(block.start, block.end + 1))
        return [number for number in numbers if PIN.search(self._document.lines[number - 1])]

    def _is_pin(self, block: Block) -> bool:
        return block.kind == "comment" and bool(PIN.fullmatch(self._get_text(block)))

    def _get_text(self, block: Block) -> str:
        return self._document.get_text(block.start, block.end).strip()
