"""Formats and splits one entry line of MEMORY.md: `- [Title](note.md) — summary`."""

import re
from typing import NamedTuple

from claude_memory.auto_memory.index_parser import ENTRY_LENGTH_LIMIT, IndexEntry
from claude_memory.claude_code.auto_memory_directory import INDEX_NAME
from claude_memory.markdown.links import format_link_target

MAX_TITLE_LENGTH = 50
MIN_SUMMARY_LENGTH = 20
_BULLET = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?")
_LINK_END = re.compile(r"[>`*_\]]*(?: \"[^\"]*\")?\)?[*_]*")
_SEPARATOR = re.compile(r"\s*(?:[—–:：]|-+\s)?\s*")
_TITLE = re.compile(r"[*_`]*(?:\[\[?(?:([^\[\]]*)\]\(<?)?)?")
_BACKTICKS = re.compile(r"(`++).+?(?<!`)\1(?!`)|`+")  # A code span, or else an unpaired run.
_WORD_BOUNDARY = re.compile(r"\s+|(?<=[^\x00-\u2fff])(?=[^\x00-\u2fff])")


class EntryParts(NamedTuple):
    prefix: str  # The line up to the end of its link.
    title: str
    summary: str


def format_entry(title: str, path: str, summary: str) -> str:
    title = truncate_text(re.sub(r"[\[\]\\`<>]", "", title), MAX_TITLE_LENGTH) or "Note"
    prefix = f"- [{title}]({format_link_target(INDEX_NAME, path)})"
    return append_summary(prefix, re.sub(r"\]\([^()]*\)|[\[\]]|<!--", "", summary))


def append_summary(prefix: str, summary: str) -> str:
    """Return `prefix` with as much of `summary` as fits under ENTRY_LENGTH_LIMIT."""
    summary = remove_unpaired_backticks(summary)
    summary = truncate_text(summary, ENTRY_LENGTH_LIMIT - 1 - len(f"{prefix} — "))
    return f"{prefix} — {summary}" if summary else prefix


def truncate_text(text: str, max_length: int) -> str:
    """Return `text` on one line, cut to `max_length` between words and outside inline markup."""
    text = " ".join(text.split())
    if len(text) <= max_length:
        return text
    for boundary in reversed(list(_WORD_BOUNDARY.finditer(text[: max(max_length, 0)]))):
        prefix = text[: boundary.start()]
        if not _has_unclosed_markup(prefix):
            return prefix.rstrip(",;:—–-，、 ") + "…"
    return ""


def _has_unclosed_markup(text: str) -> bool:
    if text.count("[") > text.count("]") or text.count("(") > text.count(")"):
        return True
    return remove_unpaired_backticks(text) != text or text.count("**") % 2 == 1 or "<!--" in text


def remove_unpaired_backticks(text: str) -> str:
    return _BACKTICKS.sub(lambda match: match[0] if match[1] else "", text)


def split_entry(entry: IndexEntry) -> EntryParts | None:
    """Split `entry`, or return None unless it starts with a link to its only target."""
    reference = entry.references[0]
    if len(entry.targets) != 1 or reference.line != entry.line:
        return None
    bullet = _BULLET.match(entry.text)
    title = _TITLE.fullmatch(entry.text, bullet.end() if bullet else 0, reference.start)
    link_end = _LINK_END.match(entry.text, reference.end)
    if not (title and link_end) or entry.text.startswith(("|", "#"), reference.end):
        return None
    summary = _SEPARATOR.sub("", entry.text[link_end.end() :], count=1)
    return EntryParts(entry.text[: link_end.end()], title[1] or "", summary)


def strip_bullet(text: str) -> str:
    return _BULLET.sub("", text, count=1)
