"""Plans the changes that add, update and move private entries."""

import ntpath
import posixpath
import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import (
    LineEdit,
    apply_edits,
    build_append_edit,
    get_lines_without_endings,
)
from claude_memory.private_memory import home, pointers
from claude_memory.private_memory.entries import (
    DATE_PATTERN,
    FIELD_PATTERN,
    PrivateEntry,
    list_entries,
    name_key,
    parse_entries,
    require_entry,
)
from claude_memory.transaction.plan import Plan

MAX_NAME_CHARS = 60
MAX_TEXT_CHARS = 2_000
MAX_GENERATED_NAME_WORDS = 8
MAX_FILE_STEM_BYTES = 200
_UNCONFIRMED_PATTERN = re.compile(r"\s*\[unconfirmed[^\]]*\]")
_PROJECT_STATUS_PATTERN = re.compile(r"(?i)\W*status\W*(?:active|paused|archived?)\W*")
_PATTERN_BY_PREFERENCE_CATEGORY = {
    "writing": r"writ|spell|tone|prose|voice|e-?mail|emoji|grammar|wording|punctuat|english",
    "tools": r"tool|editor|shell|terminal|ide\b|browser|formatter|linter|package|keyboard|git\b",
}


class SaveResult(NamedTuple):
    entry: PrivateEntry
    is_update: bool
    messages: list[str]


def validate_name(name: str, parameter: str = "name") -> None:
    """Reject an invalid `name`. The error names `parameter` and omits the private value."""
    has_path_syntax = re.search(r"\.\.|^[/~]|[\\|\n\r]", name)
    if not name_key(name) or len(name) > MAX_NAME_CHARS or has_path_syntax:
        raise ClaudeMemoryError(
            f"the {parameter} must be one line of at most {MAX_NAME_CHARS} characters that "
            "contains a letter or digit, has no `|`, and is not a path"
        )


def find_entries(plan: Plan, name: str, kind: str | None = None) -> list[PrivateEntry]:
    """Return the entries of `kind` that have `name` as their name or, failing that, as an alias."""
    entries = [entry for entry in list_entries(plan) if kind in (None, entry.kind)]
    aliases = _find_aliases(plan, name)
    if named_entries := [entry for entry in entries if entry.has_name(name)]:
        return named_entries
    return [entry for entry in entries if any(alias.is_pointer_to(entry) for alias in aliases)]


def plan_add(
    plan: Plan,
    kind: str,
    name: str,
    text: str,
    *,
    aliases: Sequence[str] = (),
    unconfirmed: bool = False,
    sensitivity: str | None = None,
) -> SaveResult:
    """Set `text` as the summary of the entry `name`. A previous summary moves under "Earlier"."""
    validate_name(name)
    name = " ".join(name.split())
    body = _format_body(text, unconfirmed)
    category = _classify_preference(name, text)
    if kind == "preference" and name_key(name) == category:
        name = _generate_name(text) or name
    matches = find_entries(plan, name, kind)
    # An alias of a whole preferences file matches several entries, and identifies none of them.
    is_update = len(matches) == 1 or any(match.has_name(name) for match in matches)
    if is_update:
        path, name = matches[0].path, matches[0].name
        plan.write_file(path, _update_summary(matches[0], body, sensitivity))
    else:
        path = f"preferences/{category}.md" if kind == "preference" else _build_path(kind, name)
        document = plan.read_document(path)
        lines = _format_entry(kind, name, body, sensitivity or "low")
        plan.write_file(path, apply_edits(document, [build_append_edit(document, lines)]))
    entry = require_entry(plan.read_document(path), name)
    for alias in aliases:
        _plan_aliases(plan, alias, entry)
    messages = _plan_index_update(plan, entry)
    if sensitivity and sensitivity != entry.sensitivity:
        messages.append(
            f"The sensitivity is {entry.sensitivity}, not {sensitivity}, because of another "
            f"label in {entry.path}. Edit that label to lower it."
        )
    return SaveResult(entry, is_update, messages)


def plan_move(plan: Plan, name: str, state: str) -> SaveResult:
    """Move the project `name` to the directory for `state`, and update its pointers."""
    matches = find_entries(plan, name, "project")
    if not matches:
        raise ClaudeMemoryError(
            "no project has that name or alias; `claude_memory private list` shows them"
        )
    old_entry = next(
        (entry for entry in matches if home.get_project_state(entry.path) != state), matches[0]
    )
    new_path = f"projects/{state}/{posixpath.basename(old_entry.path)}"
    if new_path == old_entry.path:
        return SaveResult(old_entry, True, [])
    plan.create_file(new_path, _update_status(old_entry, state))
    plan.delete_file(old_entry.path)
    for pointer in pointers.list_pointers(plan):
        if pointer.is_pointer_to(old_entry):
            pointers.plan_retarget(plan, pointer, new_path)
    [entry] = parse_entries(plan.read_document(new_path))
    return SaveResult(entry, True, _plan_index_update(plan, entry, has_moved=True))


def _format_body(text: str, unconfirmed: bool) -> list[str]:
    text = text.strip()
    if not 0 < len(text) <= MAX_TEXT_CHARS:
        raise ClaudeMemoryError(
            f"the text has {len(text):,} characters and needs 1 to {MAX_TEXT_CHARS:,}; "
            "store a summary, not the raw data"
        )
    if unconfirmed:
        text += f" [unconfirmed: {date.today()}]"
    lines = [line.rstrip() for line in text.splitlines()]
    if _is_self_contained(lines):
        return lines
    return [re.sub(r"^(\s*)(?=[#<]|```|~~~|[-=]+$)", r"\1\\", line) for line in lines]


def _is_self_contained(lines: list[str]) -> bool:
    """Return whether `lines` have no heading, and no open block that hides the next heading."""
    document = Document("\n".join([*lines, "", "# End"]).encode())
    heading_lines = [block.start for block in document.blocks if block.kind == "heading"]
    return heading_lines == [len(lines) + 2] and not document.structure.stray_fences


def _format_entry(kind: str, name: str, body: list[str], sensitivity: str) -> list[str]:
    lines = [f"## {name}" if kind == "preference" else f"# {name}"]
    if kind == "project":
        lines.append("**Status:** active")
    return [*lines, *_format_metadata(sensitivity), "", *body]


def _format_metadata(sensitivity: str) -> list[str]:
    return [f"**Sensitivity:** {sensitivity}", f"**Updated:** {date.today()}"]


def _update_status(entry: PrivateEntry, state: str) -> bytes:
    """Return the file of `entry` with `state` in its Status field. A custom status is kept."""
    status = "archived" if state == "archive" else state
    for number, line in enumerate(entry.lines, 1):
        if _PROJECT_STATUS_PATTERN.fullmatch(line):
            edit = LineEdit(number, number, [f"**Status:** {status}"])
            return apply_edits(entry.document, [edit])
    return apply_edits(entry.document, [])


def _update_summary(entry: PrivateEntry, body: list[str], sensitivity: str | None) -> bytes:
    """Return the file of `entry` with `body` as the summary and the old one under "Earlier"."""
    start = entry.title_line + 1
    end = entry.subheadings[0][0] - 1 if entry.subheadings else entry.end
    status_lines: list[str] = []
    old_lines = []
    for line in get_lines_without_endings(entry.document, start, end):
        field = FIELD_PATTERN.match(line)
        key = field["key"].lower() if field else None
        if key == "status" and entry.kind == "project" and not status_lines:
            status_lines.append(line)
        elif not (field and _is_plain_metadata(field)):
            old_lines.append(line)
    new_lines = [*status_lines, *_format_metadata(sensitivity or entry.sensitivity), "", *body]
    if entry.subheadings:
        new_lines.append("")
    edits = [LineEdit(start, end, new_lines)]
    old_summary = "\n".join(old_lines).strip("\n")
    old_words = _split_summary_words(old_summary)
    if old_words and old_words != _split_summary_words(" ".join(body)):
        edits.append(_build_history_edit(entry, old_summary))
    return apply_edits(entry.document, edits)


def _is_plain_metadata(field: re.Match[str]) -> bool:
    """Return whether `field` has only a sensitivity level or an update date, and no other text."""
    key = field["key"].lower()
    value = field["value"].strip(" \t*_`.").lower()
    if key == "sensitivity":
        return value in home.SENSITIVITIES
    return key == "updated" and DATE_PATTERN.fullmatch(value) is not None


def _split_summary_words(summary: str) -> list[str]:
    return _UNCONFIRMED_PATTERN.sub("", summary).split()


def _build_history_edit(entry: PrivateEntry, old_summary: str) -> LineEdit:
    lines = ["", f"Before {date.today()}:", *old_summary.split("\n")]
    for number, title in entry.subheadings:
        if title == "Earlier":
            return LineEdit.insert_after(number, lines)
    heading = "## Earlier" if entry.is_whole_file else "### Earlier"
    return LineEdit.insert_after(entry.end, ["", heading, *lines])


def _classify_preference(name: str, text: str) -> str:
    """Return the category that `name` is, or that the keywords of `name` or `text` indicate."""
    if name_key(name) in home.PREFERENCE_CATEGORIES:
        return name_key(name)
    for words in (name, text):
        for category, pattern in _PATTERN_BY_PREFERENCE_CATEGORY.items():
            if re.search(rf"(?i)\b(?:{pattern})", words):
                return category
    return "stable"


def _generate_name(text: str) -> str:
    words = name_key(text).split("-")[:MAX_GENERATED_NAME_WORDS]
    return " ".join(words).capitalize()[:MAX_NAME_CHARS]


def _build_path(kind: str, name: str) -> str:
    directory = "projects/active" if kind == "project" else home.DIRECTORY_BY_KIND[kind]
    stem = name_key(name).encode()[:MAX_FILE_STEM_BYTES].decode(errors="ignore")
    if ntpath.isreserved(stem):
        stem += "-notes"
    return f"{directory}/{stem}.md"


def _find_aliases(plan: Plan, name: str) -> list[pointers.Pointer]:
    key = name_key(name)
    return [alias for alias in pointers.list_aliases(plan) if key in map(name_key, alias.names)]


def _plan_aliases(plan: Plan, comma_separated_names: str, entry: PrivateEntry) -> None:
    validate_name(comma_separated_names, "alias")
    for name in filter(None, map(str.strip, comma_separated_names.split(","))):
        existing_aliases = _find_aliases(plan, name)
        if not existing_aliases:
            pointers.plan_alias_row(plan, name, entry)
        elif not any(alias.is_pointer_to(entry) for alias in existing_aliases):
            conflict = existing_aliases[0]
            raise ClaudeMemoryError(
                f"nothing was saved: that alias already points to {conflict.path} "
                f"({home.ALIASES_FILE}:{conflict.line_number}); choose another, or remove that line"
            )


def _plan_index_update(plan: Plan, entry: PrivateEntry, *, has_moved: bool = False) -> list[str]:
    """List the project `entry` under its state in INDEX.md. Return messages for the user.

    A high-sensitivity project is not listed, because an agent reads INDEX.md in full.
    """
    if entry.kind != "project":
        return []
    is_hidden = entry.sensitivity == "high"
    old_pointers = [
        pointer for pointer in pointers.list_index_pointers(plan) if pointer.is_pointer_to(entry)
    ]
    if old_pointers and not is_hidden and not has_moved:
        return []
    old_lines = [pointers.read_pointer_line(plan, pointer).rstrip() for pointer in old_pointers]
    if any(map(pointers.has_multiple_links, old_lines)):
        return []
    pointers.plan_removal(plan, old_pointers)
    messages = []
    removed_lines = old_lines
    heading = pointers.HEADING_BY_PROJECT_STATE.get(home.get_project_state(entry.path))
    if heading and not is_hidden:
        line = old_lines[0] if old_lines else pointers.format_index_line(entry)
        if pointers.plan_index_line(plan, heading, line):
            removed_lines = old_lines[1:]
        else:
            messages.append(
                f"{home.INDEX_FILE} is full, so it does not list this project. "
                "Its name still finds it."
            )
    for line in removed_lines:
        pointers.plan_annotation_copy(plan, line, entry.path)
    return messages
