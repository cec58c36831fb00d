"""Summarize the log: in full for `log recap`, and within a budget after a compaction."""

import os
from collections.abc import Iterable

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.paths import resolve_within
from claude_memory.core.project_paths import LOG_FILE
from claude_memory.markdown.conflicts import blank_conflict_markers, find_conflict_marker_lines
from claude_memory.markdown.document import Document
from claude_memory.project_log.parser import DECISIONS, PINNED, TODO, LogItem, ProjectLog
from claude_memory.secret_scanning.cached_scan import CachedScanner

MAX_PINNED_CHARS = 3_500
MAX_TASK_CHARS = 1_200
MAX_TASKS = 7
BLOCK_TITLES = {PINNED: "Constraints", DECISIONS: "Decisions", TODO: "Open tasks"}


def read_project_log(root: str, memory_dir: str) -> tuple[ProjectLog, bool]:
    """Return the log with its secrets masked, and whether it has a merge conflict.

    The entries on both sides of a conflict are included.
    """
    path = resolve_within(root, f"{memory_dir}/{LOG_FILE}")
    if not path or not os.path.exists(os.path.join(root, path)):
        raise ClaudeMemoryError(f"{root} has no log; `claude_memory log init` creates one")
    document = Document.from_path(os.path.join(root, path), path)
    masked = CachedScanner().mask_document(document)
    return ProjectLog(blank_conflict_markers(masked)), bool(find_conflict_marker_lines(document))


def get_recap(log: ProjectLog) -> dict[str, list[LogItem]]:
    return {
        PINNED: log.get_items(PINNED),
        DECISIONS: log.get_items(DECISIONS),
        TODO: log.get_open_tasks(),
    }


def format_summary(log: ProjectLog) -> tuple[str, list[LogItem]]:
    """Return the text for the model, and the entries of `log` that it includes."""
    pinned_items, tasks = log.get_items(PINNED), log.get_open_tasks()
    selected_pinned = _select_within_budget(pinned_items, MAX_PINNED_CHARS)
    selected_tasks = _select_within_budget(tasks[:MAX_TASKS], MAX_TASK_CHARS)
    lines = [
        *_format_block(log, "Pinned constraints", selected_pinned, len(pinned_items)),
        *_format_block(log, "Open tasks, most urgent first", selected_tasks, len(tasks)),
    ]
    return "\n".join(lines), selected_pinned + selected_tasks


def _format_block(log: ProjectLog, title: str, items: list[LogItem], total_count: int) -> list[str]:
    if not total_count:
        return []
    lines = [f"{title}, from the project log {log.document.name}:"]
    lines += [f"> {item.full_text}" for item in items]
    if omitted_count := total_count - len(items):
        lines.append(f"({omitted_count} more; `claude_memory log recap` prints them all.)")
    return lines


def _select_within_budget(items: Iterable[LogItem], char_budget: int) -> list[LogItem]:
    """Select whole `items` only, because a truncated constraint can mean its opposite."""
    selected_items = []
    for item in items:
        char_count = len(f"> {item.full_text}\n")
        if char_count <= char_budget:
            selected_items.append(item)
            char_budget -= char_count
    return selected_items
