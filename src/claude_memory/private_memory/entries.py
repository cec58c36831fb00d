"""Parses private entries. A preference or resume is a `##` section; any other entry is a file."""

import posixpath
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.blocks import Block
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import get_lines_without_endings, split_sections
from claude_memory.private_memory import home
from claude_memory.transaction.plan import Plan

RESUME_FIELDS = (
    "objective", "status", "next", "blockers", "key refs", "confidence", "stale after",
    "sensitivity",
)  # fmt: skip
FIELD_PATTERN = re.compile(
    rf"\s*(?:[-*+] +)?[*_]{{0,2}}(?P<key>{'|'.join(RESUME_FIELDS)}|updated)"
    r"[*_]{0,2} ?[:：](?:\*\*|__)?(?P<value>.*)",
    re.IGNORECASE,
)
DATE_PATTERN = re.compile(r"\b(\d{4})[-/.](\d\d?)[-/.](\d\d?)\b")
_RESUME_TITLE_PATTERN = re.compile(
    r"(?i)(?:resume\s*[:：]\s*)?(?P<name>.*?)(?:\s[—–-]+\s(?P<date>\d{4}-\d\d-\d\d))?"
)
# Permissive, because an entry whose label is missed would be sent to the model.
# `prefix` matches only where the text is certainly a label and not prose.
_SENSITIVITY_PATTERN = re.compile(
    r"(?im)(?P<prefix>^[^\w\n]{0,20}|[\[(]|<!-- ?)?\bsensitiv(?:ity|e)(?: level)?[*\"' \t]{0,4}"
    r"(?:[:|=\r\n]|[-–—] |(?=high\b))\W{0,20}(?:\w{3,6}[-/](?=high))?(?P<value>\w+)"
)
_SENSITIVITY_SYNONYMS = {"none": "low", "no": "low", "false": "low"}


@dataclass(frozen=True)
class PrivateEntry:
    """Lines `start` to `end` of `document`, counted from 1 and inclusive."""

    document: Document
    title: str
    start: int
    end: int
    sensitivity: str
    is_whole_file: bool
    blocks: list[Block]

    @property
    def path(self) -> str:
        return self.document.name

    @property
    def kind(self) -> str:
        return home.get_entry_kind(self.path)

    @property
    def name(self) -> str:
        """The title, without the prefix and date that a resume title has."""
        if self.kind == "resume" and (match := _RESUME_TITLE_PATTERN.fullmatch(self.title)):
            return match["name"]
        return self.title

    @property
    def lines(self) -> list[str]:
        return get_lines_without_endings(self.document, self.start, self.end)

    @cached_property
    def fields(self) -> dict[str, str]:
        """The first value of each `Key: value` field, by lowercase key."""
        fields: dict[str, str] = {}
        for line in self.lines:
            if match := FIELD_PATTERN.match(line):
                fields.setdefault(match["key"].lower(), match["value"].strip())
        return fields

    @property
    def date(self) -> str:
        """The ISO date in the title or in the Updated field; empty if there is none."""
        match = _RESUME_TITLE_PATTERN.fullmatch(self.title)
        if match and match["date"]:
            return match["date"]
        return parse_iso_date(self.fields.get("updated", ""))

    @property
    def stale_date(self) -> str:
        """The ISO expiry date; empty if the field names an event, which the user must judge."""
        return parse_iso_date(self.fields.get("stale after", ""))

    @cached_property
    def subheadings(self) -> list[tuple[int, str]]:
        """The line number and title of each ATX heading below the entry's title."""
        return [
            (block.start, block.title)
            for block in self.blocks
            if block.kind == "heading" and self.title_line < block.start == block.end
        ]

    @cached_property
    def title_line(self) -> int:
        """The number of the last line before the body, even if the entry has no heading."""
        if not self.is_whole_file:
            has_heading = self.document.lines[self.start - 1].lstrip().startswith("#")
            return self.start if has_heading else self.start - 1
        if self.blocks and self.blocks[0].level == 1:
            return self.blocks[0].end
        return self.document.frontmatter.end

    def has_name(self, name: str) -> bool:
        key = name_key(name)
        if key == name_key(self.name):
            return True
        return self.is_whole_file and key == name_key(get_file_title(self.path))


def name_key(name: str) -> str:
    """Return a slug of `name` that ignores case, accents and punctuation.

    File names and alias anchors store this value, so it must not change.
    """
    unaccented = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", name))
    text = unicodedata.normalize("NFC", unaccented).casefold().replace("+", " plus ")
    text = re.sub(r"(?<=\w)#", " sharp ", text)
    word_chars = (char if unicodedata.category(char)[0] in "LNM" else " " for char in text)
    return "-".join("".join(word_chars).split())


def get_file_title(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0].replace("-", " ").replace("_", " ")


def parse_iso_date(text: str) -> str:
    """Return the year-first date that starts `text` as YYYY-MM-DD, or an empty string."""
    match = DATE_PATTERN.match(text.strip(" *_`"))
    if not match:
        return ""
    year, month, day = match.groups()
    return f"{year}-{month:0>2}-{day:0>2}"


def parse_sensitivity(text: str) -> str:
    """Return the highest sensitivity in `text`. A label with an unknown value counts as high."""
    levels = ["low"]
    normalized = unicodedata.normalize("NFKC", text).replace("_", " ")
    for match in _SENSITIVITY_PATTERN.finditer(normalized):
        value = match["value"].lower()
        value = _SENSITIVITY_SYNONYMS.get(value, value)
        if value in home.SENSITIVITIES:
            levels.append(value)
        elif match["prefix"] is not None:
            levels.append("high")
    return max(levels, key=home.SENSITIVITIES.index)


def parse_entries(document: Document) -> list[PrivateEntry]:
    kind = home.get_entry_kind(document.name)
    if kind in ("preference", "resume"):
        return _parse_section_entries(document, kind)
    sections = split_sections(document)
    title = get_file_title(document.name)
    if sections and sections[0].level == 1:
        title = sections[0].title
    sensitivity = parse_sensitivity(document.text)
    line_count = len(document.lines)
    return [PrivateEntry(document, title, 1, line_count, sensitivity, True, document.blocks)]


def _parse_section_entries(document: Document, kind: str) -> list[PrivateEntry]:
    """Parse one entry per section.

    A sensitivity label before the first `##` heading applies to the whole file, and a label
    under a `#` heading applies to that heading's subsections.
    """
    sections = split_sections(document)
    preamble_end = next(
        (section.start - 1 for section in sections if section.level == 2), len(document.lines)
    )
    file_sensitivity = parse_sensitivity(document.get_text(1, preamble_end))
    parent_sensitivity = file_sensitivity
    entries = []
    for section in sections:
        section_sensitivity = parse_sensitivity(document.get_text(section.start, section.end))
        if section.level == 1:
            parent_sensitivity = section_sensitivity
        sensitivity = max(
            file_sensitivity, parent_sensitivity, section_sensitivity, key=home.SENSITIVITIES.index
        )
        title = section.title
        if kind == "preference" and section.level != 2:
            title = get_file_title(document.name)
        entry = PrivateEntry(
            document, title, section.start, section.end, sensitivity, False, section.blocks
        )
        has_content = bool(entry.fields if kind == "resume" else section.blocks)
        if section.level == 2 or has_content:
            entries.append(entry)
    return entries


def require_entry(document: Document, name: str) -> PrivateEntry:
    """Return the entry `name` that was just written to `document`, or raise if it is not parsed."""
    for entry in parse_entries(document):
        if entry.has_name(name):
            return entry
    raise UnreadableError(document.name, "has an unclosed comment or code block; close it")


def read_documents(plan: Plan) -> tuple[list[Document], dict[str, UnreadableError]]:
    """Return the Markdown files as `plan` leaves them, and the error for each unreadable path."""
    paths = set(home.list_markdown_files(str(plan.root)))
    paths.update(change.path for change in plan.changes if change.path.endswith(".md"))
    documents = []
    errors = {}
    for path in sorted(paths):
        try:
            if plan.read_file(path) is not None:
                documents.append(plan.read_document(path))
        except UnreadableError as error:
            errors[path] = error
    return documents, errors


def list_entries(plan: Plan) -> list[PrivateEntry]:
    """Return all entries except archived resumes. `private check` reports unreadable files."""
    documents, _ = read_documents(plan)
    entries = []
    for document in documents:
        if document.name not in (home.INDEX_FILE, home.ALIASES_FILE, home.RESUME_ARCHIVE_FILE):
            entries += parse_entries(document)
    return entries
