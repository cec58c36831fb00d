"""Store records in a bounded block of the root file (the inbox) and in one file per month.

A record is one list item on one line, so that a union merge cannot interleave two records.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence

from claude_memory.core.errors import UnreadableError
from claude_memory.core.project_paths import get_inbox_directory
from claude_memory.markdown.conflicts import find_conflict_marker_lines
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import LineEdit, append_block, apply_edits, insert_text
from claude_memory.markdown.generated_files import find_generator_notice
from claude_memory.markdown.markers import find_managed_block, set_managed_block
from claude_memory.markdown.record_syntax import (
    INBOX_MARKER,
    InboxRecord,
    get_inbox_records,
    parse_records,
    rebase_record,
)
from claude_memory.project.limits import TextSize
from claude_memory.project.manifest import Limits
from claude_memory.transaction.plan import Plan

HEADING = "## Recent records"


def remove_records(document: Document, records: Iterable[InboxRecord]) -> Document:
    edits = [LineEdit(record.start, record.end) for record in records]
    return Document(apply_edits(document, edits), document.name)


def get_monthly_path(memory_dir: str, record: InboxRecord) -> str:
    return f"{get_inbox_directory(memory_dir)}/{record.date[:7]}.md"


def plan_insertion(
    plan: Plan, memory_dir: str, root_file: str | None, limits: Limits, record: InboxRecord
) -> str:
    """Insert `record` at the top of the inbox, or else of its monthly file. Return the path."""
    if root_file and (root := _try_insert_in_inbox(plan, root_file, record)):
        capacity = _compute_capacity(root, limits)
        # A generator would overwrite the inbox, so any earlier records leave it too.
        if capacity and not find_generator_notice(root):
            plan.write_file(root_file, root.data)
            plan_inbox_rotation(plan, memory_dir, root_file, capacity)
            return root_file
        plan_inbox_rotation(plan, memory_dir, root_file)
    plan_monthly_records(plan, memory_dir, [record])
    return get_monthly_path(memory_dir, record)


def plan_inbox_rotation(
    plan: Plan, memory_dir: str, root_file: str, keep_count: int = 0
) -> list[InboxRecord]:
    """Move all but the newest `keep_count` records to their monthly files, and return them.

    The inbox markers and any prose between them stay in `root_file`.
    """
    root = plan.read_document(root_file)
    older_records = get_inbox_records(root)[keep_count:]
    if older_records:
        rebased_records = [
            rebase_record(record, root_file, get_monthly_path(memory_dir, record))
            for record in older_records
        ]
        plan_monthly_records(plan, memory_dir, rebased_records)
        plan.write_file(root_file, remove_records(root, older_records).data)
    return older_records


def plan_overflow_rotation(plan: Plan, memory_dir: str, root_file: str, limits: Limits) -> None:
    """Move the records that exceed `limits` from `root_file` to their monthly files."""
    capacity = _compute_capacity(plan.read_document(root_file), limits)
    plan_inbox_rotation(plan, memory_dir, root_file, capacity)


def plan_monthly_records(plan: Plan, memory_dir: str, records: Sequence[InboxRecord]) -> None:
    """Add `records`, which are newest first, to their monthly files. Skip those already there."""
    records_by_path: dict[str, dict[str, InboxRecord]] = defaultdict(dict)
    for record in records:
        records_by_path[get_monthly_path(memory_dir, record)][record.normalized_text] = record
    for path, new_records in records_by_path.items():
        document = plan.read_document(path)
        if not document.text.strip():
            month = posixpath.basename(path).removesuffix(".md")
            document = Document(f"# Records of {month}\n".encode(), path)
        existing_records = parse_records(document)
        for record in existing_records:
            new_records.pop(record.normalized_text, None)
        text = "".join(record.text for record in new_records.values())
        if existing_records:
            document = insert_text(document, existing_records[0].start, text)
        else:
            document = append_block(document, text)
        plan.write_file(path, document.data)
        plan.ensure_line(f"{get_inbox_directory(memory_dir)}/.gitattributes", "*.md merge=union")


def _try_insert_in_inbox(plan: Plan, root_file: str, record: InboxRecord) -> Document | None:
    """Return `root_file` with `record` inserted, or None if it is damaged; `check` reports how."""
    try:
        root = plan.read_document(root_file)
        if find_conflict_marker_lines(root):
            return None
        root = _insert_in_inbox(root, record)
        span = find_managed_block(root, INBOX_MARKER)
    except UnreadableError:
        return None
    # The start marker would close an unterminated comment, and so hide the text in it.
    if not span or not any(block.start == span[0] for block in root.blocks):
        return None
    records = get_inbox_records(root)
    if not records or records[0].text != record.text:
        return None
    return root


def _insert_in_inbox(root: Document, record: InboxRecord) -> Document:
    text_with_heading = f"{HEADING}\n\n{record.text}"
    span = find_managed_block(root, INBOX_MARKER)
    if not span:
        return Document(set_managed_block(root, INBOX_MARKER, text_with_heading), root.name)
    start_line, end_line = span
    if records := get_inbox_records(root):
        return insert_text(root, records[0].start, record.text)
    if root.get_text(start_line + 1, end_line - 1).strip():
        return insert_text(root, end_line, record.text)
    return insert_text(root, end_line, text_with_heading)


def _compute_capacity(root: Document, limits: Limits) -> int:
    """Return how many of its newest records `root` can keep within its warning limit."""
    records = get_inbox_records(root)
    byte_count, line_count = TextSize.from_bytes(remove_records(root, records).data)
    root_limit = limits.root.model_dump()
    for index, record in enumerate(records[: limits.inbox_records]):
        record_size = TextSize.from_bytes(root.get_text(record.start, record.end).encode())
        byte_count += record_size.byte_count
        line_count += record_size.line_count
        if TextSize(byte_count, line_count).get_limit_status(root_limit) != "ok":
            return index
    return min(len(records), limits.inbox_records)
