"""The `check` rules for the log and its archive."""

from collections.abc import Iterator
from pathlib import Path

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.git import query_git
from claude_memory.core.project_paths import LOG_ARCHIVE_FILE, LOG_FILE
from claude_memory.markdown.conflicts import find_conflict_marker_lines
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import LineEdit
from claude_memory.project_log.checksums import extract_words, parse_batches
from claude_memory.project_log.evidence import find_reference
from claude_memory.project_log.parser import (
    DONE,
    NOTES,
    TODO,
    LogItem,
    ProjectLog,
    build_id_edit,
    find_highest_id,
)
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Plan

ARCHIVE_HINT_ENTRY_COUNT = 100
_RESTORE_ADVICE = "it is append-only, so restore it from git"


def check_log(root: Path, memory_dir: str) -> list[Finding]:
    """Check the log in `memory_dir`. The general rules report unreadable files and conflicts."""
    fix_plan = Plan(root, "check --fix")
    try:
        document = fix_plan.read_document(f"{memory_dir}/{LOG_FILE}")
        archive = fix_plan.read_document(f"{memory_dir}/{LOG_ARCHIVE_FILE}")
    except ClaudeMemoryError:
        return []
    log = ProjectLog(document)
    findings = list(_check_archive(root, archive, log.archive_count))
    if not document.text.strip() or find_conflict_marker_lines(document):
        return findings
    findings += _check_blocks(log, fix_plan)
    findings += _check_ids(log, fix_plan)
    if any(finding.fix for finding in findings):
        _plan_fixes(fix_plan, log.add_missing_blocks(), find_highest_id(archive))
    return [*findings, *_check_evidence(log), *_check_length(log)]


def _check_blocks(log: ProjectLog, fix_plan: Plan) -> Iterator[Finding]:
    path = log.document.name
    for block, sections in log.sections.items():
        if not sections:
            yield Finding("log-block", "error", path, None, f'has no "## {block}"', block, fix_plan)
        for section in sections[1:]:
            message = f'has a second "## {block}"; merge the two sections'
            yield Finding("log-block", "warning", path, section.start, message, block)


def _check_ids(log: ProjectLog, fix_plan: Plan) -> Iterator[Finding]:
    path = log.document.name
    for item, original in _find_duplicate_ids(log):
        message = f"#{item.id} is also the id on line {original.start}"
        yield Finding("log-id", "error", path, item.start, message, f"#{item.id}", fix_plan)


def _find_duplicate_ids(log: ProjectLog) -> Iterator[tuple[LogItem, LogItem]]:
    """Yield each item that reuses an id, with the item that keeps the id."""
    originals: dict[int, LogItem] = {}
    # Completed tasks come first and so keep their ids, because their evidence may quote them.
    for item in sorted(log.items, key=lambda item: item.block != DONE):
        if item.id is None:
            continue
        if item.id in originals:
            yield item, originals[item.id]
        else:
            originals[item.id] = item


def _plan_fixes(fix_plan: Plan, log: ProjectLog, highest_archived_id: int) -> None:
    """Renumber duplicate ids, and delete the copy of a task that a merge left twice."""
    last_id = max(log.last_id, highest_archived_id)
    edits = []
    for item, original in _find_duplicate_ids(log):
        is_copy = item.text == original.text and item.evidence in ("", original.evidence)
        has_nested_list = item.nested_start <= item.end
        if is_copy and not has_nested_list:
            edits.append(LineEdit(item.start, item.end))
        else:
            last_id += 1
            edits.append(build_id_edit(item, log.document, last_id))
    fix_plan.write_file(log.document.name, log.render_with_edits(edits))


def _check_evidence(log: ProjectLog) -> Iterator[Finding]:
    path = log.document.name
    items_without_id = []
    for item in log.items:
        is_closed = item.block == DONE or item.is_checked
        if not is_closed or find_reference(item.evidence or item.text):
            continue
        if item.id is not None and item.block in (TODO, DONE):
            message = (
                f"is closed with no evidence; run `claude_memory log done {item.id} --evidence REF`"
            )
            yield Finding("log-evidence", "error", path, item.start, message, f"#{item.id}")
        elif item.block == DONE:
            items_without_id.append(item)
    if items_without_id:
        item_count = len(items_without_id)
        message = f"Done entries that name no commit, issue or pull request: {item_count}"
        yield Finding("log-evidence", "hint", path, items_without_id[0].start, message)


def _check_length(log: ProjectLog) -> Iterator[Finding]:
    entry_count = len(log.get_items(DONE)) + len(log.get_items(NOTES))
    if entry_count > ARCHIVE_HINT_ENTRY_COUNT:
        message = (
            f"has {entry_count} Done and Notes entries; `claude_memory log archive` moves old ones"
        )
        yield Finding("log-length", "hint", log.document.name, None, message)


def _check_archive(root: Path, archive: Document, expected_count: int) -> Iterator[Finding]:
    path = archive.name
    batches = list(parse_batches(archive))
    changed_batches = [batch for batch in batches if not batch.is_intact]
    for batch in changed_batches:
        message = f"the entries below do not match this checksum; {_RESTORE_ADVICE}"
        yield Finding("log-archive", "error", path, batch.line, message, batch.checksum)
    entry_count = sum(batch.entry_count for batch in batches)
    if entry_count < expected_count:
        message = f"has {entry_count} of the {expected_count} archived entries; {_RESTORE_ADVICE}"
        yield Finding("log-archive", "error", path, None, message, "missing")
    elif not changed_batches and not _has_committed_text(root, archive):
        message = f"has lost or changed text since the last commit; {_RESTORE_ADVICE}"
        yield Finding("log-archive", "error", path, None, message, "uncommitted")


def _has_committed_text(root: Path, archive: Document) -> bool:
    """Return whether the words at HEAD are a subsequence of those in `archive`.

    This covers text added by hand, which has no checksum. A merge may insert text anywhere.
    """
    if not archive.text:
        return True
    committed_data = query_git(root, "show", f"HEAD:./{archive.name}") or b""
    committed_words = extract_words(committed_data.decode(errors="replace"))
    remaining_words = iter(extract_words(archive.text))
    return all(word in remaining_words for word in committed_words)
