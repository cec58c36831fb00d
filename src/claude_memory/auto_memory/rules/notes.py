"""Rules for one note: valid frontmatter and, for some types, Why and How to apply labels."""

from collections.abc import Iterator

from claude_memory.auto_memory.note import NOTE_TYPES, Note
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.transaction.findings import Finding, Severity

_ERRORS_BY_FRONTMATTER_STATE = {
    "absent": ("no-frontmatter", "has no frontmatter; add a name, a description and a type"),
    "unclosed": ("unclosed-frontmatter", "the frontmatter never ends; add `---` after its fields"),
    "invalid": ("invalid-frontmatter", "the frontmatter is not YAML, even with quotes added"),
}
_MISSING_LABEL_SEVERITIES: dict[str, Severity] = {"feedback": "warning", "project": "hint"}


def check_notes(directory: NoteDirectory) -> Iterator[Finding]:
    for note in directory.notes.values():
        if line_number := note.second_frontmatter_line:
            message = "a second frontmatter block is hidden by the first; merge the two"
            yield Finding("stacked-frontmatter", "error", note.path, line_number, message)
        elif note.frontmatter.state in _ERRORS_BY_FRONTMATTER_STATE:
            rule, message = _ERRORS_BY_FRONTMATTER_STATE[note.frontmatter.state]
            yield Finding(rule, "error", note.path, 1, message)
        else:
            yield from _check_fields(note)
            yield from _check_type(note)
            yield from _check_body(note)


def _check_fields(note: Note) -> Iterator[Finding]:
    for line_number, _ in note.frontmatter.repairs:
        message = "this value needs quotes, or YAML rejects or truncates it"
        yield Finding("unquoted-value", "warning", note.path, line_number, message)
    missing_keys = [key for key in ("name", "description", "type") if not note.get_field(key)]
    if missing_keys:
        message = f"the frontmatter has no {' and no '.join(missing_keys)}"
        line_number = note.find_field_line(missing_keys[0])
        yield Finding("missing-field", "warning", note.path, line_number, message)


def _check_type(note: Note) -> Iterator[Finding]:
    metadata_type = note.get_metadata_field("type").lower()
    line_number = note.find_field_line("type")
    if note.type and note.type not in NOTE_TYPES:
        message = f'the type "{note.get_field("type")}" is none of {", ".join(NOTE_TYPES)}'
        yield Finding("unknown-type", "warning", note.path, line_number, message)
    elif metadata_type and metadata_type != note.type:
        message = f'the type is "{note.type}", but "{metadata_type}" under metadata; keep one'
        yield Finding("conflicting-type", "warning", note.path, line_number, message)


def _check_body(note: Note) -> Iterator[Finding]:
    if not note.body:
        message = "has no text after its frontmatter"
        yield Finding("empty-note", "warning", note.path, note.frontmatter.end, message)
    elif note.type in _MISSING_LABEL_SEVERITIES and note.missing_labels:
        labels = " or ".join(f"**{label}:**" for label in note.missing_labels)
        message = f"this {note.type} note has no {labels} line"
        severity = _MISSING_LABEL_SEVERITIES[note.type]
        yield Finding("missing-why-how", severity, note.path, note.first_body_line, message)
