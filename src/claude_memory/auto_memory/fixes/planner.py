"""Plans the automatic fixes. Every fix preserves all text somewhere in the directory."""

import math
import os
from collections import Counter
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from claude_memory.auto_memory.fixes.duplicates import merge_duplicates
from claude_memory.auto_memory.fixes.index import link_orphans, move_inline_text, shorten_entries
from claude_memory.auto_memory.fixes.pending_edits import PendingEdits
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.repository_context import RepositoryContext
from claude_memory.claude_code.load_limit import measure_index_load
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.transaction.plan import Plan

MAX_PASSES = 10


class FixStep(NamedTuple):
    focus: str
    rules: tuple[str, ...]
    add_edits: Callable[[PendingEdits], int]  # Returns the number of fixed items.
    description: str


class PlannedFixes(NamedTuple):
    plan: Plan
    counts: Counter[FixStep]
    result: NoteDirectory  # The directory after `plan`.


def _quote_frontmatter_values(edits: PendingEdits) -> int:
    fix_count = 0
    for note in edits.directory.notes.values():
        if not note.is_safe_to_edit:
            continue
        for line_number, quoted_line in note.frontmatter.repairs:
            edits.replace_line(note, line_number, quoted_line)
            fix_count += 1
    return fix_count


FIX_STEPS = (
    FixStep(
        "frontmatter", ("unquoted-value",), _quote_frontmatter_values, "Quote frontmatter values"
    ),
    FixStep("duplicates", ("exact-duplicate",), merge_duplicates, "Merge exact duplicates"),
    FixStep("index", ("inline-text",), move_inline_text, "Move index text into new notes"),
    FixStep(
        "index",
        ("long-entry", "multi-line-entry"),
        shorten_entries,
        "Shorten index entries, keeping their text in the note",
    ),
    FixStep("index", ("orphan", "no-index"), link_orphans, "Add index entries for orphans"),
)


def plan_fixes(
    directory: NoteDirectory, repository: RepositoryContext | None, focus: str | None
) -> PlannedFixes:
    """Repeat the steps for `focus` until none changes anything: one fix can enable another."""
    steps = [step for step in FIX_STEPS if focus in (None, step.focus)]
    counts: Counter[FixStep] = Counter()
    result = directory
    for _ in range(MAX_PASSES):
        previous_result = result
        for step in steps:
            edits = PendingEdits(result, repository)
            fix_count = step.add_edits(edits)
            if not fix_count:
                continue
            candidate = edits.build_directory()
            if not _has_newly_truncated_entry(result, candidate):
                counts[step] += fix_count
                result = candidate
        if result is previous_result:
            break
    return PlannedFixes(_build_plan(directory, result), counts, result)


def _has_newly_truncated_entry(before: NoteDirectory, after: NoteDirectory) -> bool:
    """Detect an entry pushed past the load limit: a link can be longer than the moved text."""
    expected_paths = _find_loaded_targets(before) & after.notes.keys()
    return not expected_paths <= _find_loaded_targets(after)


def _find_loaded_targets(directory: NoteDirectory) -> set[str]:
    line_limit = measure_index_load(directory.index.document).first_truncated_line or math.inf
    entries = (entry for entry in directory.parsed_index.entries if entry.line < line_limit)
    return {path for entry in entries for path in entry.targets}


def _build_plan(before: NoteDirectory, after: NoteDirectory) -> Plan:
    plan = Plan(before.root, "audit --apply")
    for path in sorted(before.files.keys() | after.files.keys()):
        old_data, new_data = _get_file_data(before, path), _get_file_data(after, path)
        if old_data == new_data:
            continue
        if plan.read_file(path) != old_data:
            raise ClaudeMemoryError(f"{path} changed while this command ran; run it again")
        plan.write_file(path, new_data)
    return plan


def _get_file_data(directory: NoteDirectory, path: str) -> bytes | None:
    return directory.files[path].document.data if path in directory.files else None


def add_backups(plan: Plan, backup_date: date) -> None:
    """Add to `plan` a copy, named with `backup_date`, of each file that it modifies or deletes."""
    for change in plan.changes:
        if change.before is None:
            continue
        backup_path = base_path = f"{change.path}.backup-{backup_date}"
        suffix = 1
        while os.path.lexists(plan.root / backup_path):
            suffix += 1
            backup_path = f"{base_path}-{suffix}"
        plan.create_file(backup_path, change.before)
