"""Parses records: as list items, as the sections that `promote` writes, and as history entries."""

import re
import unicodedata
from typing import NamedTuple

from claude_memory.markdown.document import Document
from claude_memory.markdown.links import rebase_links
from claude_memory.markdown.markers import find_managed_block

INBOX_MARKER = "inbox"
# Without this, a reader could take the status `superseded` to describe the new record itself.
SUCCESSOR_SUFFIX = " · Replaces an earlier record"
# The title ends at the first `** (` that is neither escaped nor in a code span.
_RECORD_PREFIX = re.compile(
    r"\s*[-*+]\s+\*\*(?P<date>\d{4}-\d\d-\d\d)\s+(?P<title>(?>\\.|`[^`]+`|.)+?)\*\*\s+(?=\()",
    re.DOTALL,
)
_PARAGRAPH = re.compile(r"\s*Recorded\s+(?P<date>\d{4}-\d\d-\d\d)\s+(?P<body>\([a-z]+\):.*)", re.S)
_ENTRY_PREFIX = re.compile(r"[-*+] +Superseded\s+on\s+\d{4}-\d\d-\d\d:\s+")


class InboxRecord(NamedTuple):
    """A record as a list item on lines `start` to `end`. `text` has LF line endings."""

    text: str
    date: str
    title: str
    start: int = 0
    end: int = 0

    @classmethod
    def from_list_item(cls, text: str, start: int = 0, end: int = 0) -> InboxRecord | None:
        """Return the record in the list item `text`, or None if it is another kind of item."""
        match = _RECORD_PREFIX.match(text)
        if not match:
            return None
        text = text.replace("\r\n", "\n").rstrip("\n") + "\n"
        return cls(text, match["date"], " ".join(match["title"].split()), start, end)

    @property
    def normalized_text(self) -> str:
        """Return `text` without the bullet and line wrapping, which a formatter may change."""
        return " ".join(self.text.split()[1:])

    @property
    def body(self) -> str:
        """Return the part of `text` after the title, which starts with the status."""
        return _RECORD_PREFIX.split(self.text, maxsplit=1)[-1]

    @property
    def status(self) -> str:
        return self.body[1:].partition(")")[0]


def parse_records(document: Document) -> list[InboxRecord]:
    """Return every record in `document`, in line order."""
    records = []
    for block in document.blocks:
        if block.kind != "item":
            continue
        text = document.get_text(block.start, block.end)
        if record := InboxRecord.from_list_item(text, block.start, block.end):
            records.append(record)
    return records


def get_inbox_records(root: Document) -> list[InboxRecord]:
    """Return the records between the inbox markers of `root`, newest first."""
    span = find_managed_block(root, INBOX_MARKER)
    if not span:
        return []
    return [record for record in parse_records(root) if span[0] < record.start < span[1]]


def rebase_record(record: InboxRecord, source_path: str, destination_path: str) -> InboxRecord:
    """Adjust the links that a user added to `record` for its move to `destination_path`."""
    return record._replace(text=rebase_links(record.text, source_path, destination_path))


def parse_promoted_records(module: Document) -> list[InboxRecord]:
    """Return the promoted records of `module`. Each spans its heading and first paragraph."""
    records = []
    for heading, paragraph in zip(module.blocks, module.blocks[1:], strict=False):
        if heading.kind != "heading" or paragraph.kind != "paragraph":
            continue
        match = _PARAGRAPH.match(module.get_text(paragraph.start, paragraph.end))
        if not match:
            continue
        title = re.sub(r"^#+\s+", "", module.lines[heading.start - 1].strip())
        body = match["body"].strip().replace("\n", "\n  ")
        text = f"- **{match['date']} {title}** {body}"
        if record := InboxRecord.from_list_item(text, heading.start, paragraph.end):
            records.append(record)
    return records


def parse_history(history: Document) -> list[InboxRecord]:
    records = []
    for block in history.blocks:
        text = history.get_text(block.start, block.end)
        prefix = _ENTRY_PREFIX.match(text)
        if prefix and (record := InboxRecord.from_list_item(f"- {text[prefix.end() :]}")):
            records.append(record._replace(start=block.start, end=block.end))
    return records


def normalize_for_matching(text: str) -> str:
    """Return `text` without differences in case, whitespace, escaping or emphasis."""
    text = unicodedata.normalize("NFC", text).casefold()
    return " ".join(re.sub(r"[\\*`]", "", text).split())
