"""Plans changes to resume entries, which record the state of unfinished work."""

import os
import re
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.edits import LineEdit, apply_edits, build_append_edit
from claude_memory.private_memory.entries import (
    RESUME_FIELDS,
    PrivateEntry,
    parse_entries,
    parse_iso_date,
    require_entry,
)
from claude_memory.private_memory.home import RESUME_ARCHIVE_FILE, RESUME_FILE
from claude_memory.transaction.plan import Plan

MAX_ENTRIES = 20
MAX_ENTRY_LINES = 9
MAX_FIELD_CHARS = 240
DEFAULT_EXPIRY_DAYS = 30
_DEFAULT_FIELDS = dict.fromkeys(RESUME_FIELDS, "none") | {
    "status": "in progress",
    "confidence": "medium",
    "sensitivity": "low",
}
_PROJECT_REFERENCE_PATTERN = re.compile(r"project `([^`]+)`")
_AMBIGUOUS_DATE_PATTERN = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}")


def list_resume_entries(plan: Plan) -> list[PrivateEntry]:
    return parse_entries(plan.read_document(RESUME_FILE))


def get_project_root(entry: PrivateEntry) -> str:
    """Return the project in which `entry` was saved; empty if its key refs name none."""
    match = _PROJECT_REFERENCE_PATTERN.search(entry.fields.get("key refs", ""))
    return os.path.normpath(os.path.expanduser(match[1])) if match else ""


def is_stale(entry: PrivateEntry) -> bool:
    return _is_date_before(entry.stale_date, date.today())


def get_stale_after_error(value: str) -> str | None:
    """Return why `value` is an invalid date, or None if it is a valid date or an event.

    Any value that is not a date counts as an event, so a mistyped date would never expire.
    """
    if iso_date := parse_iso_date(value):
        try:
            date.fromisoformat(iso_date)
        except ValueError:
            return f"{iso_date} is not a valid calendar date"
    if _AMBIGUOUS_DATE_PATTERN.fullmatch(value.strip()):
        return f"{value.strip()} is ambiguous; use YYYY-MM-DD"
    return None


def plan_save(
    plan: Plan, name: str, project_root: str, updates: Mapping[str, str]
) -> list[PrivateEntry]:
    """Create or update the entry `name`, and return the other entries that were archived.

    Fields that are not in `updates` keep their values.
    """
    name = " ".join(name.split())
    updates = {key: " ".join(value.split()) for key, value in updates.items()}
    _validate_updates(updates)
    matches = _filter_by_project(_find_by_name(plan, name), project_root)
    existing_entry = matches[0] if matches else None
    fields = _merge_fields(existing_entry, updates, project_root)
    lines = [f"## Resume: {name} — {date.today()}"]
    lines += [f"**{key.capitalize()}:** {fields[key]}" for key in RESUME_FIELDS]
    if existing_entry and _has_custom_lines(existing_entry):
        _plan_archive(plan, [existing_entry], "replaced")
        existing_entry = None
    document = plan.read_document(RESUME_FILE)
    if existing_entry:
        edit = LineEdit(existing_entry.start, existing_entry.end, lines)
    else:
        edit = build_append_edit(document, lines)
    plan.write_file(RESUME_FILE, apply_edits(document, [edit]))
    require_entry(plan.read_document(RESUME_FILE), name)
    return plan_expiry(plan)


def plan_finish(plan: Plan, name: str, project_root: str) -> None:
    """Archive the entry `name` of `project_root` or, if it has none, of one other project."""
    matches = _find_by_name(plan, name)
    matches = _filter_by_project(matches, project_root) or matches
    if not matches:
        raise ClaudeMemoryError(
            "no resume entry has that name; `claude_memory private resume list` shows them"
        )
    if len({get_project_root(entry) for entry in matches}) > 1:
        raise ClaudeMemoryError(
            f"{len(matches)} projects have a resume entry with that name; "
            "run this command in the intended project"
        )
    _plan_archive(plan, matches, "finished")


def plan_expiry(plan: Plan) -> list[PrivateEntry]:
    """Archive the stale entries, then the oldest beyond MAX_ENTRIES, and return both."""
    stale_entries = [entry for entry in list_resume_entries(plan) if is_stale(entry)]
    _plan_archive(plan, stale_entries, "stale")
    excess_entries = sorted(list_resume_entries(plan), key=lambda entry: entry.date)[:-MAX_ENTRIES]
    _plan_archive(plan, excess_entries, "over the limit")
    return stale_entries + excess_entries


def _plan_archive(plan: Plan, entries: Sequence[PrivateEntry], reason: str) -> None:
    if not entries:
        return
    document = entries[0].document
    archived_lines: list[str] = []
    deletions = []
    for entry in entries:
        if archived_lines:
            archived_lines.append("")
        archived_lines += entry.lines
        # The sensitivity may be inherited from the top of RESUME.md, so it is repeated here.
        archived_lines.append(
            f"**Updated:** {date.today()}, archived as {reason} (sensitivity: {entry.sensitivity})"
        )
        start = entry.start
        if start > 1 and not document.lines[start - 2].strip():
            start -= 1  # Also delete the preceding blank line.
        deletions.append(LineEdit(start, entry.end))
    archive = plan.read_document(RESUME_ARCHIVE_FILE)
    append_edit = build_append_edit(archive, archived_lines)
    plan.write_file(RESUME_ARCHIVE_FILE, apply_edits(archive, [append_edit]))
    plan.write_file(RESUME_FILE, apply_edits(document, deletions))


def _find_by_name(plan: Plan, name: str) -> list[PrivateEntry]:
    return [entry for entry in list_resume_entries(plan) if entry.has_name(name)]


def _filter_by_project(entries: list[PrivateEntry], project_root: str) -> list[PrivateEntry]:
    """Return the `entries` that belong to `project_root` or to no project."""
    return [entry for entry in entries if get_project_root(entry) in (project_root, "")]


def _has_custom_lines(entry: PrivateEntry) -> bool:
    """Return whether `entry` has lines other than its title and fields."""
    nonempty_line_count = sum(map(bool, entry.lines))
    return nonempty_line_count > len(entry.fields) + 1


def _is_date_before(iso_date: str, limit: date) -> bool:
    """Return whether `iso_date` precedes `limit`; False if `iso_date` is empty."""
    return bool(iso_date) and iso_date < limit.isoformat()


def _validate_updates(updates: Mapping[str, str]) -> None:
    for key, value in updates.items():
        if len(value) > MAX_FIELD_CHARS:
            raise ClaudeMemoryError(
                f"--{key.replace(' ', '-')} has {len(value):,} characters; "
                f"the limit is {MAX_FIELD_CHARS}"
            )
    stale_after = updates.get("stale after", "")
    if error := get_stale_after_error(stale_after):
        raise ClaudeMemoryError(f"--stale-after {error}")
    stale_date = parse_iso_date(stale_after)
    if _is_date_before(stale_date, date.today()):
        raise ClaudeMemoryError(
            f"--stale-after {stale_date} is in the past; pass a later date or an event"
        )


def _merge_fields(
    existing_entry: PrivateEntry | None, updates: Mapping[str, str], project_root: str
) -> dict[str, str]:
    """Apply `updates` over the existing or default fields, and extend the expiry date."""
    fields = dict(_DEFAULT_FIELDS)
    if existing_entry:
        fields.update(existing_entry.fields, sensitivity=existing_entry.sensitivity)
    default_expiry = date.today() + timedelta(DEFAULT_EXPIRY_DAYS)
    stale_after = fields["stale after"]
    if stale_after == "none" or _is_date_before(parse_iso_date(stale_after), default_expiry):
        fields["stale after"] = default_expiry.isoformat()
    fields.update((key, value) for key, value in updates.items() if value)
    if fields["objective"] == fields["next"] == "none":
        raise ClaudeMemoryError("a resume entry requires --objective or --next")
    project_reference = f"project `{project_root}`"
    if fields["key refs"] == "none":
        fields["key refs"] = project_reference
    elif not _PROJECT_REFERENCE_PATTERN.search(fields["key refs"]):
        fields["key refs"] += f"; {project_reference}"
    return fields
