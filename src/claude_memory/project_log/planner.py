"""Plan `log init`, `log add` and `log done`."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.install.plugin_files import plan_plugin_files
from claude_memory.markdown.edits import LineEdit, get_lines_without_endings
from claude_memory.markdown.escaping import collapse_to_line, escape_markdown
from claude_memory.project_log.classifier import classify_entry
from claude_memory.project_log.editor import LogEditor
from claude_memory.project_log.evidence import find_reference, resolve_evidence
from claude_memory.project_log.parser import (
    DECISIONS,
    DEFAULT_PRIORITY,
    DONE,
    NOTES,
    PINNED,
    TODO,
    LogItem,
    ProjectLog,
    build_priority_edit,
)
from claude_memory.project_log.similarity import (
    has_all_subject_terms,
    is_duplicate,
    is_likely_contradiction,
)
from claude_memory.records.content_guard import validate_shareable
from claude_memory.transaction.plan import Plan

MAX_ENTRY_CHARS = 1_000
PLUGIN_FILES = (
    "agents/memorycog.md",
    "commands/recap.md",
    "commands/archive.md",
    "rules/directive_contract.md",
)


class NewEntry(NamedTuple):
    """The validated arguments of `log add`. `text` and `evidence` are escaped Markdown."""

    block: str
    text: str
    priority: str | None
    evidence: str


class PlannedEntry(NamedTuple):
    item: LogItem
    is_new: bool
    messages: list[str]


def build_entry(
    root: Path, text: str, block: str | None, priority: str | None, evidence: str | None
) -> NewEntry:
    """Validate the arguments of `log add`. If `block` is None, infer it from the others."""
    text = _normalize_text(text)
    block = block or _infer_block(text, priority, evidence)
    if priority and block != TODO:
        raise ClaudeMemoryError(f"a {block} entry takes no --priority; add --kind todo")
    if evidence and block != DONE:
        raise ClaudeMemoryError(f"a {block} entry takes no --evidence; add --kind done")
    if evidence:
        evidence = format_evidence(root, evidence)
    elif block == DONE:
        evidence = find_reference(text)
    # A leading `[#3]` or `[x]` would be parsed as the entry's own id or checkbox.
    text = re.sub(r"^\[", r"\\[", escape_markdown(text))
    return NewEntry(block, text, priority, evidence or "")


def format_evidence(root: Path, evidence: str) -> str:
    """Validate `evidence` against the repository at `root`, and return it as escaped Markdown."""
    evidence = resolve_evidence(root, evidence)
    validate_shareable({"evidence": evidence})
    return escape_markdown(evidence)


def plan_initialization(plan: Plan) -> list[str]:
    """Create the log and install `PLUGIN_FILES`. Return messages for the user."""
    editor = LogEditor(plan)
    plan.write_file(editor.path, editor.log.add_missing_blocks().document.data)
    messages = list(editor.setup.messages)
    for path in plan_plugin_files(plan, ".claude", PLUGIN_FILES):
        messages.append(f"{path} differs from the installed version, so it was not overwritten.")
    return messages


def plan_entry(plan: Plan, entry: NewEntry) -> PlannedEntry:
    """Append `entry` to the log. If it is a duplicate, update only the existing item's priority."""
    editor = LogEditor(plan)
    if duplicate := _find_duplicate(editor.log, entry):
        return PlannedEntry(_update_priority(editor, duplicate, entry.priority), False, [])
    messages = [*editor.setup.messages, *_describe_related_items(editor.log, entry)]
    if entry.block == TODO:
        line = f"- [ ] [{entry.priority or DEFAULT_PRIORITY}] [#{editor.last_id + 1}] {entry.text}"
    else:
        line = f"- {date.today()}: {entry.text}"
    if entry.evidence:
        line += f" (evidence: {entry.evidence})"
    return PlannedEntry(editor.append_item(entry.block, [line]), True, messages)


def plan_completion(plan: Plan, task_id: int, evidence: str) -> PlannedEntry:
    """Move the task `task_id` to Done. `evidence` is a result of `format_evidence`."""
    editor = LogEditor(plan)
    task = _find_task(editor.log, task_id)
    if task.block == DONE and find_reference(task.evidence):
        return PlannedEntry(task, False, [])
    text = task.text
    if task.evidence:
        text += f" ({task.evidence})"
    lines = [f"- {date.today()}: [x] [#{task_id}] {text} (evidence: {evidence})"]
    lines += get_lines_without_endings(editor.log.document, task.nested_start, task.end)
    item = editor.append_item(DONE, lines, [LineEdit(task.start, task.end)])
    return PlannedEntry(item, True, [])


def _normalize_text(raw_text: str) -> str:
    text = re.sub(r"^[-*+] (?:\[ \] )?", "", collapse_to_line(raw_text, "the entry"))
    if not 0 < len(text) <= MAX_ENTRY_CHARS:
        raise ClaudeMemoryError(
            f"the entry has {len(text):,} characters, but must have 1 to {MAX_ENTRY_CHARS:,}; "
            "pass one fact to each `log add`"
        )
    validate_shareable({"entry": raw_text})
    return text


def _infer_block(text: str, priority: str | None, evidence: str | None) -> str:
    """Prefer `priority` and `evidence`, which each apply to one block, to the cues in `text`."""
    if priority:
        return TODO
    if evidence:
        return DONE
    return classify_entry(text)


def _find_task(log: ProjectLog, task_id: int) -> LogItem:
    """Return the item with `task_id`, preferring one in the TODO block."""
    path = log.document.name
    items = [item for item in log.items if item.id == task_id]
    if not items:
        raise ClaudeMemoryError(
            f"{path} has no task #{task_id}; `claude_memory log recap` lists the open tasks"
        )
    tasks = [item for item in items if item.block == TODO]
    if len(tasks) > 1:
        line_numbers = " and ".join(str(task.start) for task in tasks)
        raise UnreadableError(
            path,
            f"lines {line_numbers} both have #{task_id}; `claude_memory check --fix` renumbers",
        )
    return (tasks or items)[0]


def _find_duplicate(log: ProjectLog, entry: NewEntry) -> LogItem | None:
    for item in log.get_items(entry.block):
        if entry.block == DONE:
            # The same work on another day, or in another commit, is a separate event.
            if item.date != str(date.today()) or entry.evidence not in ("", item.evidence):
                continue
        elif item.is_checked:
            continue
        if is_duplicate(item.text, entry.text):
            return item
    return None


def _update_priority(editor: LogEditor, item: LogItem, priority: str | None) -> LogItem:
    if priority is None or priority == item.priority:
        return item
    editor.write_edits([build_priority_edit(item, editor.log.document, priority)])
    return next(task for task in editor.log.get_open_tasks() if is_duplicate(task.text, item.text))


def _describe_related_items(log: ProjectLog, entry: NewEntry) -> Iterator[str]:
    """Yield a message for each item that `entry` may contradict or complete."""
    if entry.block == NOTES:
        return
    for item in log.items:
        if item.block in (PINNED, DECISIONS) and is_likely_contradiction(item.text, entry.text):
            yield (
                f"This may contradict {item.block}, line {item.start}: “{item.text}”. "
                "Both are kept; remove one by hand if it no longer holds."
            )
    if entry.block != DONE:
        return
    for task in log.get_open_tasks():
        if task.id and has_all_subject_terms(entry.text, task.text):
            yield f"If this closes #{task.id}: claude_memory log done {task.id} --evidence REF"
