"""Apply plans to a project's memory."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable

from claude_memory.checks.runner import check_files
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.indexing.worker_launcher import is_worker_enabled
from claude_memory.project.project import Project
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Change, Plan

MAX_FOREGROUND_INDEX_BYTES = 4 * 2**20  # Indexing more would take longer than the command.


def run_transaction[Result](
    project: Project,
    title: str,
    build_plan: Callable[[Plan], Result],
    *,
    dry_run: bool = False,
    is_needed: Callable[[Result], bool] | None = None,
    tolerated: Collection[str] = (),
) -> tuple[Result, list[Change]]:
    """Lock `project`, call `build_plan` on an empty plan, then validate, apply and reindex.

    Return the result of `build_plan` and the plan's changes. `title` names the transaction in the
    journal. With `dry_run`, nothing is written. If `is_needed` rejects the result, the plan is
    discarded, including any setup files in it. `tolerated` is passed to `apply_checked`.
    """
    with contextlib.ExitStack() as stack:
        if not dry_run:  # Locking creates the runtime directory, which a preview must not do.
            stack.enter_context(project.engine.hold_lock())
        plan = Plan(project.root, title)
        result = build_plan(plan)
        if is_needed is not None and not is_needed(result):
            return result, []
        if dry_run:
            return result, plan.changes
        return result, apply_checked(project, plan, tolerated=tolerated)


def apply_checked(project: Project, plan: Plan, *, tolerated: Collection[str] = ()) -> list[Change]:
    """Apply `plan` and reindex. A new finding rolls it back, unless its rule is in `tolerated`.

    Only the files that `plan` can affect are read, so the cost follows the size of the plan.
    """
    changes = plan.changes
    ignored_rules = set(tolerated)
    is_baseline = True  # The engine validates once before it writes and once after.

    def collect_findings() -> list[Finding]:
        nonlocal is_baseline
        findings = check_files(project, changes)
        if is_baseline and any(finding.rule == "size" for finding in findings):
            ignored_rules.add("size")  # Text that leaves an oversized file needs a destination.
        is_baseline = False
        return [finding for finding in findings if finding.rule not in ignored_rules]

    if changes and project.engine.apply_plan(plan, collect_findings):
        if _is_slow_to_index(project, changes):
            project.corpus.index_in_background()
        else:
            project.refresh_index()
    return changes


def _is_slow_to_index(project: Project, changes: Iterable[Change]) -> bool:
    if is_worker_enabled() and not os.path.exists(project.corpus.index_path):
        return True  # In a new clone, every file would have to be read.
    return sum(len(change.after or b"") for change in changes) > MAX_FOREGROUND_INDEX_BYTES


def apply_fixes(project: Project, findings: Iterable[Finding]) -> list[Change]:
    """Apply the fixes of `findings` in one transaction."""
    plan = Plan(project.root, "check --fix")
    for fix in dict.fromkeys(finding.fix for finding in findings if finding.fix):
        for change in fix.changes:
            if plan.read_file(change.path) != change.before:
                raise ClaudeMemoryError(f"{change.path} changed while it was checked; try again")
            plan.write_file(change.path, change.after)
    return apply_checked(project, plan)
