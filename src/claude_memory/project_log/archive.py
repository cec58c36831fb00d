"""Plan `log archive`, which moves old Done and Notes entries to the end of the archive."""

import posixpath
from datetime import date, timedelta

from claude_memory.markdown.edits import (
    LineEdit,
    apply_edits,
    build_append_edit,
    get_lines_without_endings,
)
from claude_memory.project_log.checksums import format_batch_header
from claude_memory.project_log.editor import LogEditor
from claude_memory.project_log.parser import DONE, NOTES, LogItem, ProjectLog
from claude_memory.transaction.plan import Plan

_HEADER = ["# Permanent archive", "", "Entries that left the project log. It is only appended to."]


def plan_archive(plan: Plan, min_age_days: int, keep_count: int) -> list[LogItem]:
    """Move entries at least `min_age_days` old, and all but each block's newest `keep_count`.

    Return the moved entries.
    """
    editor = LogEditor(plan)
    log, archive = editor.log, editor.archive
    lines = []
    if not archive.text.strip():
        lines += _HEADER
    moved_items = []
    for block in (DONE, NOTES):
        items = _select_old_items(log.get_items(block), min_age_days, keep_count)
        if not items:
            continue
        if lines:
            lines.append("")
        lines += _format_batch(log, block, items)
        moved_items += items
    if not moved_items:
        return []
    plan.write_file(archive.name, apply_edits(archive, [build_append_edit(archive, lines)]))
    directory, file_name = posixpath.split(archive.name)
    plan.ensure_line(f"{directory}/.gitattributes", f"/{file_name} merge=union")
    deletions = [LineEdit(item.start, item.end) for item in moved_items]
    editor.write_edits(deletions, added_archive_count=len(moved_items))
    return moved_items


def _select_old_items(items: list[LogItem], min_age_days: int, keep_count: int) -> list[LogItem]:
    """Select `items` by age or by count. An undated item is selected only by count."""
    excess_count = max(len(items) - keep_count, 0)
    excess_items = set(sorted(items, key=lambda item: item.date)[:excess_count])
    cutoff = str(date.today() - timedelta(min_age_days))
    return [item for item in items if item in excess_items or (item.date and item.date <= cutoff)]


def _format_batch(log: ProjectLog, block: str, items: list[LogItem]) -> list[str]:
    lines = []
    for item in items:
        item_lines = get_lines_without_endings(log.document, item.start, item.end)
        if item_lines[0].startswith(("- ", "* ", "+ ")):
            lines += item_lines
        else:  # Without blank lines, a paragraph would merge with the adjacent entries.
            lines += ["", *item_lines, ""]
    return [f"## {block}, archived {date.today()}", format_batch_header(len(items), lines), *lines]
