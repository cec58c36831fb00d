"""Divide a large section between self-contained groups of blocks."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import pairwise

from claude_memory.markdown.blocks import Block
from claude_memory.markdown.document import Document
from claude_memory.markdown.elements import Element
from claude_memory.project.manifest import Limit
from claude_memory.rollover import history
from claude_memory.rollover.sections import MAX_SECTION_BYTES, Scope, Section

MIN_PART_BYTES = 1500
MAX_PART_COUNT = 16  # Parts grow with their section, so that the plan file stays short.
MAX_LEAD_IN_BYTES = 600
MAX_UNTITLED_LINES = 60
MAX_LABEL_CHARS = 50
_ORDERED_ITEM = re.compile(r"\s*\d+[.)]")
_CONTINUATION = re.compile(
    r"[a-z]|(?:This|That|These|Those|It|Its|They|Both|Otherwise|Then|But|So|Instead|However|Also"
    r"|Or|Except|Unless|Why|Example)\b|\W*(?:Why|Reason|Exception|Example|Note|Fix|Solution"
    r"|Right|Wrong|Correct|Incorrect|Good|Bad|After|RIGHT|WRONG|CORRECT|GOOD|BAD)s?\W*[:：(]"
    r"|否则|但是|例外|原因|ただし|理由"
)
_BOLD_LEAD_IN = re.compile(r"[\W\d]*?\*\*(.+?)\*\*")


class SectionDivider:
    def __init__(
        self,
        document: Document,
        module_limit: Limit,
        today: date,
        elements: Mapping[int, Element],
        pinned_lines: Collection[int],
    ) -> None:
        self._document = document
        self._max_bytes = module_limit.warning_bytes // 2
        self._max_lines = (module_limit.warning_lines or len(document.lines) * 2) // 2
        self._today = today
        self._elements = elements
        self._pinned_lines = pinned_lines

    def build_sections(self, blocks: Sequence[Block], scopes: tuple[Scope, ...]) -> list[Section]:
        """Return one section for `blocks`, or several parts if they are large."""
        is_untitled = not scopes and blocks[-1].end - blocks[0].start > MAX_UNTITLED_LINES
        if not is_untitled and not self._is_large(blocks):
            return [self._build_part(blocks, scopes, has_label=False)]
        parts = [
            part
            for labelled_blocks in self._split_at_labels(blocks)
            for part in self._divide_labelled_blocks(labelled_blocks, scopes)
        ]
        part_bytes = max(MIN_PART_BYTES, self._count_bytes(blocks) // MAX_PART_COUNT)
        parts = self._pack_parts(parts, min(part_bytes, self._max_bytes // 2))
        if len(parts) == 1 and scopes:
            parts[0].label = ""
        return parts

    def _split_at_labels(self, blocks: Sequence[Block]) -> list[list[Block]]:
        runs = [[blocks[0]]]
        for previous, block in pairwise(blocks):
            if block.kind == "label" and not self._is_continuation(previous, block):
                runs.append([])
            runs[-1].append(block)
        return runs

    def _divide_labelled_blocks(
        self, blocks: Sequence[Block], scopes: tuple[Scope, ...]
    ) -> Iterator[Section]:
        label, label_scopes = blocks[0], scopes
        if label.kind == "label" and len(blocks) > 1:
            titles = [scope.title for scope in scopes]
            is_log = history.is_log_entry(label.title, titles, self._today)
            if not is_log and not self._is_large(blocks):
                yield self._build_part(blocks, scopes)
                return
            scope = Scope("lead_in", self._document, label.start, label.end, label.title)
            label_scopes, blocks = (*scopes, scope), blocks[1:]
        else:
            is_log = False
        for group in self._group_blocks(blocks):
            yield from self._divide_group(group, label_scopes)
            if is_log:  # Nothing marks where a label ends, so only its first group is history.
                label_scopes = scopes

    def _group_blocks(self, blocks: Sequence[Block]) -> list[list[Block]]:
        groups = [[blocks[0]]]
        for previous, block in pairwise(blocks):
            if not self._is_continuation(previous, block):
                groups.append([])
            groups[-1].append(block)
        return groups

    def _is_continuation(self, previous: Block, block: Block) -> bool:
        """Return whether `block` cannot be understood without `previous`."""
        if previous.kind in ("label", "comment") or block.kind in ("code", "rule", "definitions"):
            return True
        if self._get_text(previous).rstrip("* \r\n").endswith((":", "：")):
            return True
        if block.kind == "item":
            return previous.kind in ("item", "paragraph") or self._is_step(block)
        if block.kind in ("table", "quote"):
            return previous.kind == "paragraph"
        return bool(_CONTINUATION.match(self._get_text(block)))

    def _divide_group(self, group: list[Block], scopes: tuple[Scope, ...]) -> Iterator[Section]:
        """Divide a large list between its items, or a large table between its rows."""
        indexes = [index for index, block in enumerate(group) if block.kind in ("item", "table")]
        if not indexes or not self._is_large(group):
            yield self._build_part(group, scopes)
            return
        lead_in, entries = group[: indexes[0]], group[indexes[0] :]
        has_long_lead_in = bool(lead_in) and self._count_bytes(lead_in) > MAX_LEAD_IN_BYTES
        is_procedure = any(self._is_step(block) for block in entries)
        if (has_long_lead_in or is_procedure) and self._fits_module(group):
            yield self._build_part(group, scopes)
            return
        if has_long_lead_in and len(lead_in) > 1:
            yield self._build_part(lead_in[:-1], scopes)
            lead_in = lead_in[-1:]
        if lead_in:
            scopes = (*scopes, Scope("lead_in", self._document, lead_in[0].start, lead_in[-1].end))
        yield from self._divide_list(entries, scopes)

    def _divide_list(self, blocks: list[Block], scopes: tuple[Scope, ...]) -> Iterator[Section]:
        first = blocks[0]
        if first.kind == "table" and first.end > first.start + 1:
            scopes = (*scopes, Scope("table", self._document, first.start, first.start + 1))
            entries = [[Block("item", n, n)] for n in range(first.start + 2, first.end + 1)]
            entries[-1] += blocks[1:]
        else:
            entries = [[first]]
            for previous, block in pairwise(blocks):
                if block.kind == previous.kind == "item":
                    entries.append([])
                entries[-1].append(block)
        for entry in entries:
            yield self._build_part(entry, scopes)

    def _pack_parts(self, parts: Sequence[Section], part_bytes: int) -> list[Section]:
        packed = [parts[0]]
        byte_count = len(self._document.get_text(parts[0].start, parts[0].end).encode())
        for previous, part in pairwise(parts):
            added_bytes = len(part.text.encode())
            fits = byte_count + added_bytes <= part_bytes
            fits = fits and part.end - packed[-1].start < self._max_lines // 2
            if self._can_join(previous, part) and (fits or part.is_history):
                last = packed[-1]
                packed[-1] = Section(self._document, last.start, part.end, last.scopes, last.label)
                packed[-1].is_history = last.is_history
                byte_count += added_bytes
            else:
                packed.append(part)
                byte_count = added_bytes
        return packed

    def _can_join(self, previous: Section, part: Section) -> bool:
        if (previous.scopes, previous.is_history) != (part.scopes, part.is_history):
            return False
        if self._has_pin(previous) != self._has_pin(part):
            return False
        if previous.start in self._elements or part.start in self._elements:
            return False
        # In a file without headings, each label starts a topic.
        return bool(part.scopes) or not self._is_label_line(part)

    def _is_label_line(self, part: Section) -> bool:
        return self._document.lines[part.start - 1].strip("*_:： \r\n") == part.label

    def _build_part(
        self, blocks: Sequence[Block], scopes: tuple[Scope, ...], *, has_label: bool = True
    ) -> Section:
        section = Section(self._document, blocks[0].start, blocks[-1].end, scopes)
        if has_label:
            section.label = self._get_label(blocks[0])
        titles = [scope.title for scope in scopes if scope.title]
        openings = [self._get_text(block) for block in blocks if block.kind != "rule"]
        section.is_history = history.is_history(titles, openings, self._today)
        return section

    def _get_label(self, block: Block) -> str:
        if element := self._elements.get(block.start):
            return element.title
        line = self._document.lines[block.start - 1]
        if block.kind == "label":
            return block.title
        if bold := _BOLD_LEAD_IN.match(line[:300]):
            line = bold[1]
        label = " ".join(re.sub(r"^[-*+>|\s]+|\]\([^)]*\)|[*\[`|]", " ", line[:300]).split())
        if len(label) > MAX_LABEL_CHARS:
            label = label[:MAX_LABEL_CHARS].rsplit(" ", 1)[0]
        return label or block.kind

    def _has_pin(self, part: Section) -> bool:
        return any(line in self._pinned_lines for line in range(part.start, part.end + 1))

    def _is_step(self, block: Block) -> bool:
        return block.kind == "item" and bool(_ORDERED_ITEM.match(self._get_text(block)))

    def _is_large(self, blocks: Sequence[Block]) -> bool:
        return self._count_bytes(blocks) > MAX_SECTION_BYTES or not self._fits_module(blocks)

    def _fits_module(self, blocks: Sequence[Block]) -> bool:
        line_count = blocks[-1].end - blocks[0].start + 1
        return self._count_bytes(blocks) <= self._max_bytes and line_count <= self._max_lines

    def _count_bytes(self, blocks: Sequence[Block]) -> int:
        return len(self._document.get_text(blocks[0].start, blocks[-1].end).encode())

    def _get_text(self, block: Block) -> str:
        return self._document.get_text(block.start, block.end)
