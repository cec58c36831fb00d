"""The automatic fixes of `check --fix`. They share one plan, because several can edit one file."""

import dataclasses
import posixpath
from collections.abc import Sequence

from claude_memory.checks.archives import restore_line_endings
from claude_memory.checks.context import CheckContext
from claude_memory.checks.records import SUPERSEDED_RULE
from claude_memory.checks.references import ReferenceChecker
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.project_paths import get_archive_directory
from claude_memory.markdown.conflicts import find_conflicts
from claude_memory.project import index_file
from claude_memory.project.setup import plan_index_regeneration, plan_index_update
from claude_memory.records.inbox_merge import (
    is_in_managed_block,
    plan_inbox_merge,
    plan_monthly_file_merge,
)
from claude_memory.records.superseding import plan_stale_record_removal
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Plan


def attach_fixes(
    context: CheckContext, findings: Sequence[Finding], reference_checker: ReferenceChecker
) -> list[Finding]:
    """Return `findings`, with `fix` set on each one that has an automatic fix."""
    if context.manifest_error:
        return list(findings)  # The default settings may differ from the project's.

    def get_sort_key(finding: Finding) -> tuple[bool, bool, bool]:
        # Monthly files come first, because the inbox overflows into them. The index file follows,
        # because it lists them. Removing records shifts the lines of conflicts, so that is last.
        return (
            finding.rule == SUPERSEDED_RULE,
            finding.path == context.index_file,
            not context.is_monthly_file(finding.path),
        )

    planner = _FixPlanner(context)
    results = []
    # Renames come first: they change no line number, and the other fixes move text between files.
    renamed = reference_checker.plan_renames(planner.plan, findings)
    for finding in sorted(findings, key=get_sort_key):
        if finding in renamed or planner.plan_fix(finding):
            finding = dataclasses.replace(finding, fix=planner.plan)
        results.append(finding)
    return results


class _FixPlanner:
    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._resolved_conflict_lines: dict[str, list[int]] = {}
        self._has_removed_stale_records = False
        self.plan = Plan(context.project.root, "check --fix")

    def plan_fix(self, finding: Finding) -> bool:
        """Add the fix for `finding` to the plan, and return whether there is one."""
        path = finding.path
        try:
            match finding.rule:
                case "conflict":
                    return finding.line in self._merge_once(path)
                case "duplicate-record":
                    self._merge_once(path)
                case "superseded-record":
                    self._remove_stale_records_once()
                case "archive-line-ends":
                    self.plan.write_file(path, restore_line_endings(self._context, path))
                    self._disable_line_ending_conversion(path)
                case "index" if path == self._context.index_file:
                    plan_index_regeneration(self.plan, self._context.setup)
                case _:
                    return False
        except ClaudeMemoryError:
            return False
        return True

    def _disable_line_ending_conversion(self, path: str) -> None:
        directory, name = posixpath.split(path)
        if directory == get_archive_directory(self._context.memory_dir):
            pattern = "*"
        else:
            pattern = "/" + name.replace(" ", "?")
        self.plan.ensure_line(posixpath.join(directory, ".gitattributes"), f"{pattern} -text")

    def _remove_stale_records_once(self) -> None:
        if not self._has_removed_stale_records:
            plan_stale_record_removal(self.plan, self._context.setup)
            plan_index_update(self.plan, self._context.setup)
            self._has_removed_stale_records = True

    def _merge_once(self, path: str) -> list[int]:
        if path not in self._resolved_conflict_lines:
            self._resolved_conflict_lines[path] = self._plan_merge(path)
        return self._resolved_conflict_lines[path]

    def _plan_merge(self, path: str) -> list[int]:
        """Resolve the generated conflicts in `path`, and return the first line of each."""
        context = self._context
        if context.is_monthly_file(path):
            return plan_monthly_file_merge(self.plan, path)
        if path == context.root_file:
            return plan_inbox_merge(self.plan, context.memory_dir, path, context.manifest.limits)
        if path != context.index_file:
            return []
        document = self.plan.read_document(path)
        conflict_lines = [
            conflict.start
            for conflict in find_conflicts(document)
            if is_in_managed_block(document, conflict, index_file.MARKER)
        ]
        if conflict_lines:
            plan_index_regeneration(self.plan, context.setup)
        return conflict_lines
