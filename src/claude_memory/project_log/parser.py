"""Parse and edit active_memory_log.md, which users also edit and merge by hand."""

import re
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from claude_memory.markdown.blocks import Block
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import (
    LineEdit,
    Section,
    apply_edits,
    build_append_edit,
    build_list_item_edit,
    split_sections,
)

PINNED, DECISIONS, TODO, DONE, NOTES = BLOCKS = ("Pinned", "Decisions", "TODO", "Done", "Notes")
DEFAULT_PRIORITY = "P1"
_BLOCKS_BY_PREFIX = {block.lower()[:4]: block for block in BLOCKS}
_BLOCK_TITLE = re.compile(r"(?i)\W*(pinned|decisions?|to[- ]?dos?|done|notes?)\s*(?:[(（:：].*)?")
_ITEM = re.compile(
    r"(?:[-*+] |\d+[.)] )?(?:(?P<date>\d{4}-\d\d-\d\d):? )?(?:\[(?P<checkbox>[ xX]?)\] ?)?"
    r"(?P<tags>(?:\[(?:[Pp]\d|#\d{1,9})\] ?)*)(?P<text>.*?)"
    r"(?: ?\((?i:evidence): ?(?P<evidence>.{0,500})\))?"
)
_ITEM_TAGS = re.compile(
    r"(?P<prefix>\s*(?:[-*+] +|\d+[.)] +)?(?:\d{4}-\d\d-\d\d:? +)?(?:\[[ xX]?\] *)?)"
    r"(?P<tags>(?:\[[Pp#]\d+\] *)*)"
)
_ITEM_ID = re.compile(
    r"(?m)^[ \t]*(?:[-*+]|\d+[.)]) +(?:[\d:-]{10,11} )?(?:\[[ xXPp\d]*\] *)*\[#(\d{1,9})\]"
)
_LAST_UPDATED = re.compile(r"(?i)[\W_]*last[ -]updated[\W\d_]*")
# These counters cannot be derived from the entries once a user has deleted one.
_COUNTERS = re.compile(r"<!-- last id: (\d{1,9}), archived: (\d{1,9}) -->")


class LogItem(NamedTuple):
    block: str
    start: int
    end: int
    nested_start: int  # The first line of a nested list, or `end + 1`.
    full_text: str  # Lines `start` to `end`, joined into one.
    text: str  # Excludes the bullet, date, checkbox, tags, evidence and nested list.
    date: str
    is_checked: bool
    priority: str
    id: int | None
    evidence: str

    @classmethod
    def from_block(cls, block: str, document: Document, markdown_block: Block) -> LogItem:
        """Parse `markdown_block` of `document` as an entry of the log block `block`."""
        start, end = markdown_block.start, markdown_block.end
        nested_start = end + 1
        if markdown_block.kind == "item" and markdown_block.split_lines:
            nested_start = markdown_block.split_lines[0]
        match = _ITEM.fullmatch(" ".join(document.get_text(start, nested_start - 1).split()))
        assert match  # Every part of the pattern is optional.
        priority_match = re.search(r"P\d", match["tags"].upper())
        id_match = re.search(r"#(\d+)", match["tags"])
        return cls(
            block=block,
            start=start,
            end=end,
            nested_start=nested_start,
            full_text=" ".join(document.get_text(start, end).split()),
            text=match["text"],
            date=match["date"] or "",
            is_checked=match["checkbox"] in ("x", "X"),
            priority=priority_match[0] if priority_match else DEFAULT_PRIORITY,
            id=int(id_match[1]) if id_match else None,
            evidence=match["evidence"] or "",
        )

    def as_json(self) -> dict[str, object]:
        fields: dict[str, object] = {}
        if self.block == TODO:
            fields = {"id": self.id, "priority": self.priority}
        return fields | {"text": self.text, "date": self.date or None, "line": self.start}


class ProjectLog:
    def __init__(self, document: Document) -> None:
        self.document = document
        self._all_sections = split_sections(document)
        self.sections: dict[str, list[Section]] = {block: [] for block in BLOCKS}
        for section in self._all_sections:
            if block := _match_block_title(section):
                self.sections[block].append(section)
        self.items = [
            LogItem.from_block(block, document, markdown_block)
            for block, sections in self.sections.items()
            for section in sections
            for markdown_block in section.blocks
            if markdown_block.kind not in ("comment", "rule", "heading")
        ]
        self.last_id = find_highest_id(document)
        self.archive_count = 0
        for last_id, archive_count in _COUNTERS.findall(document.text):
            self.last_id = max(self.last_id, int(last_id))
            self.archive_count = max(self.archive_count, int(archive_count))

    def get_items(self, block: str) -> list[LogItem]:
        return [item for item in self.items if item.block == block]

    def get_open_tasks(self) -> list[LogItem]:
        """Return the unchecked tasks by priority, and oldest first within a priority."""
        tasks = [item for item in self.get_items(TODO) if not item.is_checked]
        return sorted(tasks, key=lambda item: item.priority)

    def build_item_edit(self, block: str, line: str) -> LineEdit:
        """Return an edit that appends the list item `line` to `block`."""
        first_section = next(iter(self.sections[block]), None)
        return build_list_item_edit(self.document, first_section, block, line)

    def render_with_edits(
        self, edits: Iterable[LineEdit], *, last_id: int = 0, added_archive_count: int = 0
    ) -> bytes:
        """Return the file after `edits`, with today's date and updated counters in its header."""
        edited = ProjectLog(Document(apply_edits(self.document, edits), self.document.name))
        header_edits = edited._build_header_edits(
            max(self.last_id, edited.last_id, last_id), self.archive_count + added_archive_count
        )
        return apply_edits(edited.document, header_edits)

    def add_missing_blocks(self) -> ProjectLog:
        """Return a log that has a heading for each of `BLOCKS`."""
        lines = []
        for block in BLOCKS:
            if not self.sections[block]:
                lines += ["", f"## {block}"]
        if not lines:
            return self
        data = apply_edits(self.document, [build_append_edit(self.document, lines[1:])])
        return ProjectLog(Document(data, self.document.name))

    def _build_header_edits(self, last_id: int, archive_count: int) -> list[LineEdit]:
        new_lines = [f"_last updated: {date.today()}_"]
        if last_id or archive_count:
            new_lines.append(f"<!-- last id: {last_id}, archived: {archive_count} -->")
        old_line_numbers = self._find_header_lines()
        first_section = self._all_sections[0]
        if old_line_numbers:
            preceding_line = old_line_numbers[0] - 1
        elif first_section.level == 1:
            preceding_line = first_section.start
        else:
            preceding_line = first_section.start - 1
        deletions = [LineEdit(line_number, line_number) for line_number in old_line_numbers]
        return [LineEdit.insert_after(preceding_line, new_lines), *deletions]

    def _find_header_lines(self) -> list[int]:
        """Return the numbers of the date and counter lines, which a merge may have duplicated."""
        body_start = next(
            (section.start for section in self._all_sections if section.level == 2), 1
        )
        line_numbers = []
        for line_number in range(self.document.frontmatter.end + 1, body_start):
            line = self.document.lines[line_number - 1]
            if _LAST_UPDATED.fullmatch(line) or _COUNTERS.fullmatch(line.strip()):
                line_numbers.append(line_number)
        return line_numbers


def create_log(project_name: str, path: str) -> ProjectLog:
    header = f"# Project: {project_name}\n_last updated: {date.today()}_\n"
    return ProjectLog(Document(header.encode(errors="replace"), path)).add_missing_blocks()


def find_highest_id(document: Document) -> int:
    """Search all of `document`, because a task keeps its id when it is nested or moved."""
    return max(map(int, _ITEM_ID.findall(document.text)), default=0)


def build_id_edit(item: LogItem, document: Document, task_id: int) -> LineEdit:
    line = document.lines[item.start - 1].rstrip("\r\n")
    return LineEdit(item.start, item.start, [re.sub(r"\[#\d+\]", f"[#{task_id}]", line, count=1)])


def build_priority_edit(item: LogItem, document: Document, priority: str) -> LineEdit:
    def replace_priority(match: re.Match[str]) -> str:
        other_tags = re.sub(r"\[[Pp]\d\] *", "", match["tags"])
        return f"{match['prefix']}[{priority}] {other_tags}"

    line = document.lines[item.start - 1].rstrip("\r\n")
    return LineEdit(item.start, item.start, [_ITEM_TAGS.sub(replace_priority, line, count=1)])


def _match_block_title(section: Section) -> str | None:
    match = _BLOCK_TITLE.fullmatch(section.title)
    if section.level != 2 or not match:
        return None
    return _BLOCKS_BY_PREFIX.get(re.sub("[- ]", "", match[1]).lower()[:4])
