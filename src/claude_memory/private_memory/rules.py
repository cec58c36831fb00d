"""The rules of `private check`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from claude_memory.core.paths import resolve_within
from claude_memory.core.project_paths import read_text_prefix
from claude_memory.markdown.document import Document
from claude_memory.private_memory import home, pointers, resumes
from claude_memory.private_memory.entries import (
    FIELD_PATTERN,
    PrivateEntry,
    list_entries,
    name_key,
    read_documents,
)
from claude_memory.private_memory.index_builder import MAX_FILE_BYTES, is_indexable
from claude_memory.private_memory.pointers import MAX_INDEX_LINES, Pointer
from claude_memory.private_memory.prompt_intent import UNUSABLE_NAME_ZIPF
from claude_memory.private_memory.transactions import find_git_visible_paths
from claude_memory.secret_scanning.scanner import find_secrets
from claude_memory.text.tokenizer import extract_terms
from claude_memory.text.word_frequency import get_zipf_frequency
from claude_memory.transaction.findings import Finding, Severity, sort_by_severity
from claude_memory.transaction.plan import Plan

CLEANUP_FILE_COUNT = 40
MIN_DUPLICATE_TERMS = 4
_FIX_COMMAND = "`claude_memory private check --fix`"


def check_private_memory(plan: Plan) -> list[Finding]:
    documents, errors = read_documents(plan)
    entries = list_entries(plan)
    findings = [
        Finding("unreadable", "error", path, error.line, error.problem)
        for path, error in errors.items()
    ]
    findings += _check_exposure(plan.root, documents)
    for document in documents:
        findings += _check_document(document)
    findings += _check_duplicate_entries(entries)
    findings += _check_resumes([entry for entry in entries if entry.kind == "resume"])
    if home.INDEX_FILE not in errors and home.ALIASES_FILE not in errors:
        findings += _check_pointers(plan)
        findings += _check_alias_names(pointers.list_aliases(plan))
        findings += _check_index_length(plan.read_document(home.INDEX_FILE))
    if len(documents) > CLEANUP_FILE_COUNT:
        message = f"has {len(documents)} files; merge, archive or delete entries"
        findings.append(Finding("clean-up", "hint", ".", None, message))
    return sort_by_severity(findings)


def find_dead_pointers(plan: Plan) -> list[Pointer]:
    """Return the pointers whose target is not a file in the home."""
    existing_paths = {path.casefold() for path in home.list_markdown_files(str(plan.root))}
    return [
        pointer
        for pointer in pointers.list_pointers(plan)
        if pointer.path.casefold() not in existing_paths
    ]


def find_duplicate_pointers(plan: Plan) -> list[Pointer]:
    """Return the pointers whose line repeats an earlier line of the same file."""
    first_line_numbers: dict[tuple[str, str], int] = {}
    duplicates = []
    for pointer in pointers.list_pointers(plan):
        key = (pointer.source_path, pointers.read_pointer_line(plan, pointer).strip())
        if first_line_numbers.setdefault(key, pointer.line_number) != pointer.line_number:
            duplicates.append(pointer)
    return duplicates


def _check_exposure(root: Path, documents: list[Document]) -> Iterator[Finding]:
    if os.name == "posix" and root.stat().st_mode & 0o077:
        message = f"other users have access; {_FIX_COMMAND} sets mode 0700"
        yield Finding("permissions", "error", ".", None, message)
    # A bare dotfiles repository cannot be detected from `root`, so this rule is always needed.
    if "*" not in read_text_prefix(str(root / ".gitignore")).removeprefix("\ufeff").split():
        message = f"lacks the line `*`, which keeps the home out of git; {_FIX_COMMAND} adds it"
        yield Finding("ignore-rule", "hint", ".gitignore", None, message)
    for path in find_git_visible_paths(root, [document.name for document in documents]):
        message = f"git would share it; run {_FIX_COMMAND}, and `git rm --cached` if it is tracked"
        yield Finding("shared-by-git", "error", path, None, message)
    for symlink in filter(Path.is_symlink, root.rglob("*")):
        message = "is a symlink, so it is not read; replace it with the real file or directory"
        yield Finding("link", "warning", symlink.relative_to(root).as_posix(), None, message)


def _check_document(document: Document) -> Iterator[Finding]:
    for secret in find_secrets(document.text):
        message = f"contains a secret ({secret.kind}); move it to a password manager"
        yield Finding("secret", "error", document.name, secret.line, message)
    if document.name != home.RESUME_ARCHIVE_FILE and not is_indexable(document):
        limit = f"{MAX_FILE_BYTES // 1024} KiB"
        message = f"is not routed: it must be at most {limit}, with a printable name"
        yield Finding("not-routed", "warning", document.name, None, message)


def _check_pointers(plan: Plan) -> Iterator[Finding]:
    for pointer in find_dead_pointers(plan):
        noun = "alias" if pointer.source_path == home.ALIASES_FILE else "pointer"
        advice = f"{_FIX_COMMAND} repairs or removes the {noun}"
        if noun == "alias" and pointers.has_other_text(plan, pointer):
            advice = "correct or remove the alias manually, because its line has other text"
        if resolve_within(str(plan.root), pointer.path):
            message = f"{pointer.path} does not exist; {advice}"
            yield _build_pointer_finding(f"dead-{noun}", "warning", pointer, message)
        else:
            message = f"{pointer.path} is outside the home and is never read; {advice}"
            yield _build_pointer_finding(f"outside-{noun}", "error", pointer, message)
    for pointer in find_duplicate_pointers(plan):
        message = f"repeats an earlier line; {_FIX_COMMAND} removes it"
        yield _build_pointer_finding("duplicate", "warning", pointer, message)


def _check_alias_names(aliases: list[Pointer]) -> Iterator[Finding]:
    first_alias_by_key: dict[str, Pointer] = {}
    for alias in aliases:
        for name in alias.names:
            first_alias = first_alias_by_key.setdefault(name_key(name), alias)
            if first_alias.path != alias.path:
                message = f'"{name}" has another target on line {first_alias.line_number}; keep one'
                yield _build_pointer_finding("duplicate", "warning", alias, message)
            if all(get_zipf_frequency(term) >= UNUSABLE_NAME_ZIPF for term in extract_terms(name)):
                message = f'"{name}" is so common that it counts only as in "my {name} project"'
                yield _build_pointer_finding("common-alias", "hint", alias, message)


def _build_pointer_finding(
    rule: str, severity: Severity, pointer: Pointer, message: str
) -> Finding:
    return Finding(rule, severity, pointer.source_path, pointer.line_number, message)


def _check_index_length(document: Document) -> Iterator[Finding]:
    line_count = len(document.lines)
    if line_count > MAX_INDEX_LINES:
        message = f"has {line_count} lines, over the limit of {MAX_INDEX_LINES}; keep only pointers"
        yield Finding("index-limit", "warning", home.INDEX_FILE, MAX_INDEX_LINES + 1, message)


def _check_resumes(entries: list[PrivateEntry]) -> Iterator[Finding]:
    for entry in entries:
        if resumes.is_stale(entry):
            message = f"went stale after {entry.stale_date}; {_FIX_COMMAND} archives it"
            yield Finding("stale-resume", "warning", entry.path, entry.start, message)
        if error := resumes.get_stale_after_error(entry.fields.get("stale after", "")):
            message = f'"Stale after" value {error}'
            yield Finding("resume-date", "warning", entry.path, entry.start, message)
        line_count = sum(map(bool, entry.lines))
        if line_count > resumes.MAX_ENTRY_LINES:
            message = f"has {line_count} lines, over the limit of {resumes.MAX_ENTRY_LINES}"
            yield Finding("long-resume", "warning", entry.path, entry.start, message)
    if len(entries) > resumes.MAX_ENTRIES:
        message = f"has over {resumes.MAX_ENTRIES} entries; {_FIX_COMMAND} archives the oldest"
        yield Finding("resume-limit", "warning", home.RESUME_FILE, None, message)


def _check_duplicate_entries(entries: Iterable[PrivateEntry]) -> Iterator[Finding]:
    first_entry_by_key: dict[tuple[str, ...], PrivateEntry] = {}
    for entry in entries:
        for attribute, values in _build_duplicate_keys(entry).items():
            original = first_entry_by_key.setdefault((attribute, *values), entry)
            if original is not entry:
                location = f"{original.path}:{original.start}"
                message = f"has the same {attribute} as {location}; merge the two"
                yield Finding("duplicate", "warning", entry.path, entry.start, message)
                break


def _build_duplicate_keys(entry: PrivateEntry) -> dict[str, list[str]]:
    """Return the values by which `entry` is compared: its name and, if long enough, its text."""
    keys = {"name": [entry.kind, name_key(entry.name), resumes.get_project_root(entry)]}
    body_lines = [
        line for line in entry.lines if not line.startswith("#") and not FIELD_PATTERN.match(line)
    ]
    terms = extract_terms(" ".join(body_lines))
    if len(terms) >= MIN_DUPLICATE_TERMS:
        keys["text"] = terms
    return keys
