"""Resolve the merge conflicts that arise when two branches both add records."""

from collections.abc import Collection

from claude_memory.markdown.conflicts import Conflict, find_conflicts
from claude_memory.markdown.document import Document
from claude_memory.markdown.markers import format_marker
from claude_memory.markdown.record_syntax import (
    INBOX_MARKER,
    InboxRecord,
    get_inbox_records,
    parse_records,
)
from claude_memory.project.manifest import Limits
from claude_memory.records.inbox import get_monthly_path, plan_overflow_rotation, remove_records
from claude_memory.transaction.plan import Plan


def plan_inbox_merge(plan: Plan, memory_dir: str, root_file: str, limits: Limits) -> list[int]:
    """Keep both sides' records in `root_file`. Return the first line of each resolved conflict."""
    root = plan.read_document(root_file)
    conflicts = [
        conflict for conflict in find_conflicts(root) if is_record_conflict(root, conflict)
    ]
    if not conflicts:
        return []
    root = _resolve_conflicts(root, conflicts)
    records = get_inbox_records(root)
    rotated_texts = set()
    for path in {get_monthly_path(memory_dir, record) for record in records}:
        for record in parse_records(plan.read_document(path)):
            rotated_texts.add(record.normalized_text)
    plan.write_file(root_file, _sort_records(root, records, rotated_texts))
    plan_overflow_rotation(plan, memory_dir, root_file, limits)
    return [conflict.start for conflict in conflicts]


def plan_monthly_file_merge(plan: Plan, path: str) -> list[int]:
    """Keep both sides' records in `path`, and drop the duplicates that a union merge leaves.

    Return the first line of each resolved conflict.
    """
    document = plan.read_document(path)
    conflicts = find_conflicts(document)
    document = _resolve_conflicts(document, conflicts)
    plan.write_file(path, _sort_records(document, parse_records(document)))
    return [conflict.start for conflict in conflicts]


def is_record_conflict(root: Document, conflict: Conflict) -> bool:
    return is_in_managed_block(root, conflict, INBOX_MARKER) or _is_inbox_added_on_both_sides(
        conflict
    )


def is_in_managed_block(document: Document, conflict: Conflict, name: str) -> bool:
    """Return whether `conflict` is between the markers of the managed block `name`."""
    lines = [line.rstrip() for line in document.lines]
    lines_above, lines_below = lines[: conflict.start], lines[conflict.end :]
    start_marker, end_marker = format_marker(name, "start"), format_marker(name, "end")
    is_open = start_marker in lines_above and end_marker not in lines_above
    return is_open and end_marker in lines_below


def _is_inbox_added_on_both_sides(conflict: Conflict) -> bool:
    """Return whether each side of `conflict` creates the inbox, and only their records differ."""
    if f"claude_memory:{INBOX_MARKER}:" not in conflict.ours:
        return False
    our_prose = _extract_prose(Document(conflict.ours.encode()))
    their_prose = _extract_prose(Document(conflict.theirs.encode()))
    return our_prose.text.split() == their_prose.text.split()


def _resolve_conflicts(document: Document, conflicts: list[Conflict]) -> Document:
    lines = list(document.lines)
    for conflict in reversed(conflicts):
        lines[conflict.start - 1 : conflict.end] = _merge_sides(conflict)
    return Document(document.encode_text("".join(lines)), document.name)


def _merge_sides(conflict: Conflict) -> list[str]:
    """Return the lines of one side of `conflict`, plus the records and new prose of the other."""
    base, other = Document(conflict.ours.encode()), Document(conflict.theirs.encode())
    if not parse_records(base):
        base, other = other, base
    lines = list(base.lines)
    index = max((record.end for record in parse_records(base)), default=0)
    lines[index:index] = [
        other.get_text(record.start, record.end) for record in parse_records(other)
    ]
    known_lines = {"", *map(str.strip, base.lines)}
    new_prose = [line for line in _extract_prose(other).lines if line.strip() not in known_lines]
    if new_prose:
        lines += [base.newline, *new_prose]
    return lines


def _extract_prose(document: Document) -> Document:
    return remove_records(document, parse_records(document))


def _sort_records(
    document: Document, records: list[InboxRecord], excluded_texts: Collection[str] = ()
) -> bytes:
    """Return `document` with `records` newest first, less duplicates and `excluded_texts`."""
    # Of two copies the last is kept, because both sides had that one.
    unique_records = {record.normalized_text: record for record in records}
    kept_records = [record for text, record in unique_records.items() if text not in excluded_texts]
    kept_records.sort(key=lambda record: (record.date, -record.start), reverse=True)
    texts = [record.text.replace("\n", document.newline) for record in kept_records]
    lines = list(document.lines)
    for index, record in reversed(list(enumerate(records))):
        lines[record.start - 1 : record.end] = texts[index : index + 1]
    return document.encode_text("".join(lines))
