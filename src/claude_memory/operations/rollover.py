"""Run rollover, split, retire and restore, each as one transaction or as a preview of it."""

from collections.abc import Sequence
from pathlib import Path

from claude_memory.checks.runner import describe_oversized_files
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.install.hook_probe import find_hook_problem
from claude_memory.markdown.document import Document
from claude_memory.operations.apply import run_transaction
from claude_memory.project.project import Project
from claude_memory.rollover.plan_file import PLAN_FILE_TITLE, PlanFile
from claude_memory.rollover.planner import build_plan_file, plan_rollover
from claude_memory.rollover.report import RolloverReport
from claude_memory.rollover.restore import TOLERATED_RULES, RestoreResult, plan_restore
from claude_memory.rollover.retire import RetireResult, plan_retire
from claude_memory.rollover.split import SplitResult, plan_split
from claude_memory.transaction.plan import Change, Plan, read_if_present


def run_rollover(
    project: Project,
    name: str | None = None,
    accepted_secrets: Sequence[str] = (),
    *,
    apply: bool,
    plan_path: Path | None = None,
) -> tuple[RolloverReport, list[Change]]:
    plan_file = PlanFile(Document.from_path(plan_path)) if plan_path else None
    report, changes = run_transaction(
        project,
        "rollover",
        lambda plan: plan_rollover(plan, name, accepted_secrets, plan_file),
        dry_run=not apply,
        is_needed=lambda report: bool(report.archives),
        tolerated=("conflict",),  # A merge writes each conflict where its section now lives.
    )
    if plan_path:  # The plan names the file too.
        own_path = plan_path.resolve()
        report.mentions = [m for m in report.mentions if project.root / m.path != own_path]
    skipped_paths = {report.path, *(change.path for change in changes)}
    report.messages += describe_oversized_files(project, skipped_paths=skipped_paths)
    if changes and (problem := find_hook_problem(project.root)):
        report.warnings.append(f"no working hook will deliver the moved text: {problem}")
    return report, changes


def write_plan_file(
    project: Project, name: str | None, accepted_secrets: Sequence[str], plan_path: Path
) -> str:
    """Write the default plan for the file `name` to `plan_path`, and return that file's path."""
    existing_data = read_if_present(plan_path)
    if existing_data and PLAN_FILE_TITLE.encode() not in existing_data[:100]:
        raise ClaudeMemoryError(f"{plan_path} exists and is not a rollover plan; pass another path")
    root_path, text = build_plan_file(Plan(project.root, "rollover"), name, accepted_secrets)
    plan_path.parent.mkdir(parents=True, exist_ok=True)
    plan_path.write_bytes(text.encode())
    return root_path


def run_split(project: Project, name: str, *, apply: bool) -> tuple[SplitResult, list[Change]]:
    return run_transaction(
        project,
        "split",
        lambda plan: plan_split(plan, name),
        dry_run=not apply,
        is_needed=lambda result: bool(result.new_paths),
    )


def run_retire(
    project: Project, name: str, accepted_secrets: Sequence[str], *, apply: bool
) -> tuple[RetireResult, list[Change]]:
    return run_transaction(
        project, "retire", lambda plan: plan_retire(plan, name, accepted_secrets), dry_run=not apply
    )


def run_restore(
    project: Project, name: str, accepted_secrets: Sequence[str], *, apply: bool
) -> tuple[RestoreResult, list[Change]]:
    return run_transaction(
        project,
        "restore",
        lambda plan: plan_restore(plan, name, accepted_secrets),
        dry_run=not apply,
        is_needed=lambda result: result.is_needed,
        tolerated=TOLERATED_RULES,
    )
