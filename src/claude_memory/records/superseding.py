"""Move the records that a later record replaces out of current memory and into the history."""

import datetime
from collections import defaultdict
from collections.abc import Sequence

from claude_memory.markdown.edits import LineEdit, apply_edits
from claude_memory.markdown.record_syntax import InboxRecord, parse_history
from claude_memory.project.setup import ProjectSetup
from claude_memory.project.stored_records import StoredRecord, find_stale_records, get_history_path
from claude_memory.records.history import plan_history_entries
from claude_memory.records.inbox import remove_records
from claude_memory.records.lookup import filter_by_title, select_record
from claude_memory.records.promoted import (
    build_removal_edit,
    build_replacement_edit,
    has_additional_text,
)
from claude_memory.transaction.plan import Plan


def select_predecessors(
    candidates: Sequence[StoredRecord], record: InboxRecord, query: str | None
) -> list[StoredRecord]:
    """Return the `candidates` that `query` names or, if it is None, with the title of `record`."""
    if query is None:
        return filter_by_title(candidates, record.title)
    return filter_by_title(candidates, query) or select_record(candidates, query)


def plan_removal(
    plan: Plan, stored_records: Sequence[StoredRecord], replacement: InboxRecord | None = None
) -> StoredRecord | None:
    """Remove `stored_records` from their files.

    The first promoted one is overwritten with `replacement`, so that the module and its triggers
    still cover the topic. Return that one, or None.
    """
    replaced = None
    if replacement:
        replaced = next((stored for stored in stored_records if stored.is_promoted), None)
    edits_by_path: dict[str, list[LineEdit]] = defaultdict(list)
    for stored in stored_records:
        document = plan.read_document(stored.path)
        if replacement and stored is replaced:
            edit = build_replacement_edit(document, stored.record, replacement)
        elif stored.is_promoted:
            edit = build_removal_edit(document, stored.record)
        else:
            edit = LineEdit(stored.record.start, stored.record.end)
        edits_by_path[stored.path].append(edit)
    for path, edits in edits_by_path.items():
        plan.write_file(path, apply_edits(plan.read_document(path), edits))
    return replaced


def describe_predecessors(plan: Plan, predecessors: Sequence[StoredRecord]) -> list[str]:
    """Return a message for each of `predecessors`. Call this before they are removed."""
    messages = []
    for stored in predecessors:
        message = f"Superseded the record of {stored.record.date} at {stored.location}."
        document = plan.read_document(stored.path)
        if stored.is_promoted and has_additional_text(document, stored.record):
            message += " The other text in its section was kept; check that it still holds."
        messages.append(message)
    return messages


def plan_reinstatement(plan: Plan, memory_dir: str, record: InboxRecord) -> None:
    """Remove `record`, which is current again, from the history, where it would count as stale."""
    path = get_history_path(memory_dir)
    if record.normalized_text.encode() not in (plan.read_file(path) or b""):
        return
    history = plan.read_document(path)
    copies = [old for old in parse_history(history) if old.text == record.text]
    plan.write_file(path, remove_records(history, copies).data)


def plan_stale_record_removal(plan: Plan, setup: ProjectSetup) -> None:
    """Move the result of `find_stale_records` to the history."""
    if stale_records := find_stale_records(plan, setup.inventory, setup.memory_dir):
        plan_history_entries(plan, setup.memory_dir, stale_records, datetime.date.today())
        plan_removal(plan, stale_records)
