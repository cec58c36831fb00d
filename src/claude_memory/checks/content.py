"""The rules for the content of one file."""

import contextlib
import shlex
from collections.abc import Iterator

from claude_memory.checks.context import CheckContext
from claude_memory.core.errors import UnreadableError
from claude_memory.core.project_paths import (
    get_active_directory,
    get_archive_directory,
    get_inbox_directory,
)
from claude_memory.markdown.conflicts import find_conflict_marker_lines, find_conflicts, is_in_code
from claude_memory.markdown.document import Document
from claude_memory.markdown.links import find_imports, find_links, resolve_link
from claude_memory.markdown.markers import find_managed_block
from claude_memory.markdown.record_syntax import parse_records
from claude_memory.project.limits import TextSize
from claude_memory.records.inbox_merge import is_record_conflict
from claude_memory.secret_scanning.rules import check_secrets
from claude_memory.secret_scanning.scanner import mask_secrets
from claude_memory.transaction.findings import Finding, Severity


def check_content(context: CheckContext, path: str) -> Iterator[Finding]:
    try:
        document = context.get_document(path)
    except UnreadableError as error:
        yield Finding("unreadable", "error", path, error.line, error.problem, path)
        return
    yield from check_secrets(document)
    if context.is_log(path) or not context.is_archive(path):
        yield from _check_conflicts(context, document)
    if not context.is_archive(path):
        yield from check_size(context, path)
        yield from _check_markers(context, document)
        yield from _check_imports(context, document)
        yield from check_links(context, path)
    if context.is_monthly_file(path) and not find_conflict_marker_lines(document):
        yield from _check_duplicate_records(document)


def check_private_text(context: CheckContext) -> Iterator[Finding]:
    """Report high-sensitivity private text in the shared files."""
    from claude_memory.private_memory.leak_detection import HighSensitivityScanner

    scanner = HighSensitivityScanner()
    for path in context.checked_paths:
        source = context.inventory.sources.get(path)
        if not (source and source.is_personal):
            with contextlib.suppress(UnreadableError):  # The `unreadable` rule reports it.
                yield from scanner.scan_document(context.get_document(path))


def check_links(context: CheckContext, path: str) -> Iterator[Finding]:
    """Report broken links. The subject is the resolved target, which a move does not change."""
    if context.is_archive(path) or path == context.index_file:
        return  # An archive is immutable, and the index file has its own rule.
    # A task in the log can link to a file that does not exist yet.
    severity: Severity = "hint" if context.is_log(path) else "warning"
    with contextlib.suppress(UnreadableError):  # The `unreadable` rule reports it.
        document = context.get_document(path)
        if "](" not in document.text and "]:" not in document.text:
            return  # Avoids parsing.
        for link in find_links(document):
            if not (link.is_local and link.file):
                continue
            # A target outside the project differs between machines, so it is not checked.
            target = resolve_link(path, link.file)
            if target and not context.has_path(target):
                target = mask_secrets(target)
                message = f"links to {target}, which does not exist; correct or remove the link"
                yield Finding("broken-link", severity, path, link.line, message, target)


def check_size(context: CheckContext, path: str) -> Iterator[Finding]:
    layer = context.layers.get_layer(path)
    if not layer or context.is_archive(path):
        return
    try:
        size = TextSize.from_bytes(context.get_document(path).data)
    except UnreadableError:
        return  # The `unreadable` rule reports it.
    limit = getattr(context.manifest.limits, layer).model_dump()
    status = size.get_limit_status(limit)
    if status != "ok":
        severity: Severity = "error" if status == "hard" else "warning"
        message = f"is {size}, {size.describe_limit(limit)}; {context.layers.suggest_fix(path)}"
        yield Finding("size", severity, path, None, message, path)


def _check_conflicts(context: CheckContext, document: Document) -> Iterator[Finding]:
    """Report each opening conflict marker, and each closing marker without one."""
    is_in_conflict = False
    for line_number in find_conflict_marker_lines(document):
        is_opening_marker = document.lines[line_number - 1].startswith("<")
        if is_opening_marker or not is_in_conflict:
            # A marker in a code block can be an example.
            severity: Severity = "hint" if is_in_code(document, line_number) else "error"
            resolution = _suggest_resolution(context, document, line_number)
            message = f"has a merge conflict marker; {resolution}"
            yield Finding("conflict", severity, document.name, line_number, message)
        is_in_conflict = is_opening_marker


def _suggest_resolution(context: CheckContext, document: Document, line_number: int) -> str:
    manual_resolution = "keep the right text and remove the markers"
    if document.name not in context.manifest.bootstraps:
        return manual_resolution
    for conflict in find_conflicts(document):
        if conflict.start == line_number and is_record_conflict(document, conflict):
            return manual_resolution
    command = "claude_memory rollover"
    if document.name != context.root_file:
        command += f" {shlex.quote(document.name)}"
    return (
        f"if a branch edited it as it was before its rollover, `{command} --apply` merges the "
        f"edits; otherwise {manual_resolution}"
    )


def _check_markers(context: CheckContext, document: Document) -> Iterator[Finding]:
    if find_conflict_marker_lines(document):
        return
    path = document.name
    for block_name in ("bootstrap", "inbox", "index"):
        try:
            block = find_managed_block(document, block_name)
        except UnreadableError as error:
            yield Finding("markers", "error", path, error.line, error.problem, block_name)
            continue
        if not block and block_name == "bootstrap" and path in context.manifest.bootstraps:
            message = (
                "has lost the bootstrap block that tells readers where the rest of memory is; "
                'restore it from git, or remove the file from "bootstraps" in the manifest'
            )
            yield Finding("markers", "error", path, None, message, block_name)


def _check_imports(context: CheckContext, document: Document) -> Iterator[Finding]:
    source = context.inventory.sources.get(document.name)
    if not source or not (source.startup_load or source.client_path_patterns):
        return  # Claude Code follows imports only in the files that it loads.
    routed_prefixes = (
        f"{get_active_directory(context.memory_dir)}/",
        f"{get_inbox_directory(context.memory_dir)}/",
        f"{get_archive_directory(context.memory_dir)}/",
    )
    for line_number, import_target in find_imports(document):
        target = resolve_link(document.name, import_target)
        if not target or not f"{target}/".startswith(routed_prefixes):
            continue
        imported_source = context.inventory.sources.get(target)
        if not (imported_source and imported_source.load_mode == "always"):
            message = (
                f"imports {target}, so it is loaded whole and not routed; link to it instead, or "
                'give its module "load_mode": "always"'
            )
            yield Finding("memory-import", "error", document.name, line_number, message, target)


def _check_duplicate_records(document: Document) -> Iterator[Finding]:
    first_lines: dict[str, int] = {}
    for record in parse_records(document):
        first_line = first_lines.setdefault(record.normalized_text, record.start)
        if first_line != record.start:
            message = f"repeats the record on line {first_line}"
            yield Finding("duplicate-record", "hint", document.name, record.start, message)
