"""Find stored records by title, text or location."""

from collections.abc import Sequence

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.record_syntax import normalize_for_matching
from claude_memory.project.stored_records import StoredRecord

MAX_LISTED_MATCHES = 8


def filter_by_title(candidates: Sequence[StoredRecord], title: str) -> list[StoredRecord]:
    key = normalize_for_matching(title)
    return [stored for stored in candidates if normalize_for_matching(stored.record.title) == key]


def select_record(candidates: Sequence[StoredRecord], query: str) -> list[StoredRecord]:
    """Return each copy of the one record with the title `query`, or else that text or location."""
    key = normalize_for_matching(query)
    matches = filter_by_title(candidates, query)
    if key and not matches:
        matches = [
            stored
            for stored in candidates
            if query == stored.location
            or key in normalize_for_matching(stored.record.normalized_text)
        ]
    if not matches:
        # `query` is not repeated, because it has not been scanned for secrets.
        raise ClaudeMemoryError(
            "no record matches that title, text or location; `claude_memory search` shows a "
            "record's title and location"
        )
    if len({stored.record.normalized_text for stored in matches}) > 1:
        listing = "".join(
            f"\n  {stored.location} {stored.record.title}"
            for stored in matches[:MAX_LISTED_MATCHES]
        )
        raise ClaudeMemoryError(
            f"{len(matches)} records match; pass more words or one of these locations:{listing}"
        )
    return matches
