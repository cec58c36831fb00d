"""Runs the rules of `check`, which also validate every transaction. docs/check.md lists them."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence

from claude_memory.checks.archives import check_archive_checksum
from claude_memory.checks.content import check_content, check_links, check_private_text, check_size
from claude_memory.checks.context import CheckContext
from claude_memory.checks.layout import check_ignored_files, check_index_file, check_manifest
from claude_memory.project.project import Project
from claude_memory.project_log.rules import check_log
from claude_memory.transaction.findings import Finding, sort_by_severity
from claude_memory.transaction.plan import Change

MAX_LISTED_FILES = 5


def check_project(project: Project) -> list[Finding]:
    """Return every finding that the manifest does not accept, most severe first."""
    from claude_memory.checks.fixes import attach_fixes
    from claude_memory.checks.records import check_superseded_records
    from claude_memory.checks.references import ReferenceChecker
    from claude_memory.checks.smoke_tests import check_hooks, check_route_tests

    context = CheckContext(project)
    reference_checker = ReferenceChecker(context)
    findings = [
        *_check_paths(context, context.checked_paths),
        *check_private_text(context),
        *check_superseded_records(context),
        *reference_checker.check_references(),
        *check_index_file(context),
        *check_hooks(context),
        *check_route_tests(context),
    ]
    findings = [finding for finding in findings if not context.manifest.accepts(finding)]
    return sort_by_severity(attach_fixes(context, findings, reference_checker))


def check_files(project: Project, changes: Sequence[Change]) -> list[Finding]:
    """Return the findings that `changes` can affect.

    An accepted finding is downgraded to a hint, so that it is known but blocks no transaction.
    """
    context = CheckContext(project, full_scan=False)
    changed_paths = {change.path for change in changes}
    findings = list(_check_paths(context, sorted(filter(context.is_text_file, changed_paths))))
    if any(change.after is None for change in changes):  # A deletion can break any file's links.
        for path in context.checked_paths:
            if path not in changed_paths:
                findings += check_links(context, path)
    for index, finding in enumerate(findings):
        if context.manifest.accepts(finding):
            findings[index] = dataclasses.replace(finding, severity="hint")
    return findings


def describe_oversized_files(project: Project, *, skipped_paths: Collection[str] = ()) -> list[str]:
    """Return message lines for the files, except `skipped_paths`, that fail the `size` rule."""
    context = CheckContext(project)
    findings: list[Finding] = []
    for path in context.checked_paths:
        if path not in skipped_paths:
            findings += check_size(context, path)
    findings = [finding for finding in findings if not context.manifest.accepts(finding)]
    findings = sort_by_severity(findings)
    findings.sort(key=lambda finding: finding.path != context.root_file)
    lines = [f"{finding.path} {finding.message}." for finding in findings[:MAX_LISTED_FILES]]
    omitted_count = len(findings) - MAX_LISTED_FILES
    if omitted_count > 0:
        lines.append(f"`claude_memory check` lists {omitted_count:,} more over the limit.")
    return lines


def _check_paths(context: CheckContext, paths: Sequence[str]) -> Iterator[Finding]:
    yield from check_manifest(context)
    yield from check_ignored_files(context, paths)
    for path in paths:
        yield from check_archive_checksum(context, path)
        yield from check_content(context, path)
    if any(map(context.is_log, paths)):
        yield from check_log(context.project.root, context.memory_dir)
