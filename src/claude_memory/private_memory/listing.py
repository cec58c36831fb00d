"""Formats the metadata of an entry for list output, without its text."""

from claude_memory.private_memory import home
from claude_memory.private_memory.entries import PrivateEntry
from claude_memory.private_memory.resumes import get_project_root, is_stale


def serialize_entry(entry: PrivateEntry) -> dict[str, object]:
    return {
        "kind": entry.kind,
        "name": entry.name,
        "path": entry.path,
        "line": entry.start,
        "date": entry.date or None,
        "state": _get_state(entry),
        "sensitivity": entry.sensitivity,
        "project": get_project_root(entry) or None,
    }


def format_entry(entry: PrivateEntry) -> str:
    details = []
    if entry.date:
        details.append(entry.date)
    if (state := _get_state(entry)) != "active":
        details.append(state)
    if entry.sensitivity != "low":
        details.append(f"{entry.sensitivity} sensitivity")
    if project_root := get_project_root(entry):
        details.append(project_root)
    label = f"{entry.kind}: {entry.name}"
    return f"{label} ({', '.join(details)})" if details else label


def _get_state(entry: PrivateEntry) -> str:
    if entry.kind == "resume" and is_stale(entry):
        return "stale"
    return home.get_project_state(entry.path)
