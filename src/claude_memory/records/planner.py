"""Plan `record`, which saves a decision or a lasting lesson."""

import datetime
import re
from collections.abc import Iterable
from typing import Literal, get_args

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.escaping import collapse_to_line, escape_markdown
from claude_memory.markdown.record_syntax import (
    SUCCESSOR_SUFFIX,
    InboxRecord,
    parse_promoted_records,
)
from claude_memory.project.setup import ProjectSetup, plan_index_update, plan_setup
from claude_memory.project.stored_records import list_current_records
from claude_memory.records.content_guard import validate_shareable
from claude_memory.records.history import plan_history_entries
from claude_memory.records.inbox import get_monthly_path, plan_insertion
from claude_memory.records.lookup import filter_by_title
from claude_memory.records.result import Recorded
from claude_memory.records.superseding import (
    describe_predecessors,
    plan_reinstatement,
    plan_removal,
    select_predecessors,
)
from claude_memory.transaction.plan import Plan

Status = Literal["implemented", "decided", "verified", "open", "superseded"]
STATUSES: tuple[Status, ...] = get_args(Status)
MAX_FIELD_CHARS = {"title": 120, "summary": 1000, "tags": 200, "evidence": 400}


def build_record(
    title: str,
    summary: str,
    status: str,
    tags: Iterable[str],
    evidence: Iterable[str],
    date: datetime.date,
) -> InboxRecord:
    """Validate the fields and format them as a record. An item of `tags` may contain commas."""
    raw_fields = {
        "title": title,
        "summary": summary,
        "tags": _join_values(tags, ","),
        "evidence": _join_values(evidence, "; "),
    }
    fields = {name: _normalize_field(name, text) for name, text in raw_fields.items()}
    validate_shareable(raw_fields)
    status = status.strip().lower()
    if status not in STATUSES:
        raise ClaudeMemoryError(f"the status must be one of {', '.join(STATUSES)}")
    title = escape_markdown(fields["title"], extra_characters="*")
    text = f"- **{date:%Y-%m-%d} {title}** ({status}): {escape_markdown(fields['summary'])}"
    if tag_list := _split_tags(fields["tags"]):
        text += f" · Tags: {escape_markdown(', '.join(tag_list))}"
    if fields["evidence"]:
        text += f" · Evidence: {escape_markdown(fields['evidence'])}"
    return InboxRecord(f"{text}\n", f"{date:%Y-%m-%d}", title)


def plan_record(plan: Plan, record: InboxRecord, supersedes: str | None = None) -> Recorded:
    """Insert `record`, unless it exists. In that case the result has no `changes`.

    `supersedes` is the title, text or location of a record to move to the history. With the
    status `superseded`, it defaults to the title of `record`.
    """
    setup = plan_setup(plan)
    if supersedes is not None or record.status == "superseded":
        return _plan_successor(plan, setup, record, supersedes)
    root_file = setup.inventory.metadata.root_file
    for path in (root_file, get_monthly_path(setup.memory_dir, record)):
        if path and (line := _find_record_line(plan, path, record)):
            return Recorded(path, line, [], [])
    path, line = _insert_record(plan, setup, record)
    _plan_inbox_link(plan, setup)
    return Recorded(path, line, plan.changes, setup.messages)


def _plan_successor(
    plan: Plan, setup: ProjectSetup, record: InboxRecord, query: str | None
) -> Recorded:
    """Save `record` in place of the records that `query`, or else its own title, names."""
    marked_record = record._replace(text=f"{record.text.rstrip()}{SUCCESSOR_SUFFIX}\n")
    own_texts = (record.normalized_text, marked_record.normalized_text)
    current_records = list_current_records(plan, setup.inventory, setup.memory_dir)
    copies = [stored for stored in current_records if stored.record.normalized_text in own_texts]
    others = [stored for stored in current_records if stored not in copies]
    if any(stored.record.text == marked_record.text for stored in copies):
        # The command is being repeated. A location or a phrase may now match an unrelated record.
        predecessors = filter_by_title(others, query or record.title)
    else:
        predecessors = select_predecessors(others, record, query)
    if not predecessors and copies:
        return Recorded(copies[0].path, copies[0].record.start, [], [])

    messages = [*setup.messages, *describe_predecessors(plan, predecessors)]
    replaced = None
    if predecessors:
        record = marked_record
        date = datetime.date.fromisoformat(record.date)
        plan_history_entries(plan, setup.memory_dir, predecessors, date)
        replaced = plan_removal(plan, [*predecessors, *copies], record)
    else:
        messages.append(
            "No earlier record has this title, so none was superseded. To name one, repeat the "
            "command with --supersedes."
        )
    if replaced:
        plan_reinstatement(plan, setup.memory_dir, record)
        path, line = replaced.path, _find_section_line(plan, replaced.path, record)
    else:
        path, line = _insert_record(plan, setup, record)
    plan_index_update(plan, setup)
    return Recorded(path, line, plan.changes, messages)


def _insert_record(plan: Plan, setup: ProjectSetup, record: InboxRecord) -> tuple[str, int]:
    """Insert `record` in the inbox or its monthly file, and return the path and line."""
    root_file = setup.inventory.metadata.root_file
    path = plan_insertion(plan, setup.memory_dir, root_file, setup.manifest.limits, record)
    plan_reinstatement(plan, setup.memory_dir, record)
    return path, _find_record_line(plan, path, record) or 1


def _find_section_line(plan: Plan, path: str, record: InboxRecord) -> int:
    sections = parse_promoted_records(plan.read_document(path))
    return next((section.start for section in sections if section.text == record.text), 1)


def _join_values(values: Iterable[str], separator: str) -> str:
    if isinstance(values, str):
        return values
    return separator.join(values)


def _split_tags(text: str) -> list[str]:
    tags = [tag.strip() for tag in re.split("[,，、]", text)]
    return list(dict.fromkeys(tag for tag in tags if tag))


def _normalize_field(name: str, text: str) -> str:
    line = collapse_to_line(text, f"the {name}")
    if not line and name in ("title", "summary"):
        raise ClaudeMemoryError(f"the {name} is empty; a record needs a title and a summary")
    if len(line) > MAX_FIELD_CHARS[name]:
        raise ClaudeMemoryError(
            f"the {name} has {len(line):,} characters, over the limit of "
            f"{MAX_FIELD_CHARS[name]:,}; shorten it, or create a module with `claude_memory add`"
        )
    return line


def _plan_inbox_link(plan: Plan, setup: ProjectSetup) -> None:
    """Update the index file if `plan` creates a file and the index has no link to inbox/ yet."""
    index_data = plan.read_file(setup.manifest.index_file) or b""
    if b"/inbox/)" not in index_data and any(change.before is None for change in plan.changes):
        plan_index_update(plan, setup)


def _find_record_line(plan: Plan, path: str, record: InboxRecord) -> int | None:
    """Return the line of `record` in `path`. It searches bytes, as `path` may not be UTF-8."""
    data = plan.read_file(path) or b""
    for line_ending in (b"\n", b"\r"):
        offset = data.find(record.text.rstrip().encode() + line_ending)
        if offset >= 0:
            return data.count(b"\n", 0, offset) + 1
    return None
