"""Run the `log` commands that write, each as one transaction."""

from claude_memory.operations.apply import run_transaction
from claude_memory.project.nested_projects import validate_not_nested
from claude_memory.project.project import Project
from claude_memory.project_log.archive import plan_archive
from claude_memory.project_log.parser import LogItem
from claude_memory.project_log.planner import (
    PlannedEntry,
    build_entry,
    format_evidence,
    plan_completion,
    plan_entry,
    plan_initialization,
)
from claude_memory.transaction.plan import Change


def initialize_log(project: Project) -> tuple[list[str], list[Change]]:
    """Create the log of `project`, and return messages for the user and the changes."""
    validate_not_nested(project)
    return run_transaction(project, "log init", plan_initialization)


def add_entry(
    project: Project,
    text: str,
    *,
    block: str | None = None,
    priority: str | None = None,
    evidence: str | None = None,
) -> tuple[PlannedEntry, list[Change]]:
    """Add `text` to `block`, or to the block that its wording implies."""
    validate_not_nested(project)
    entry = build_entry(project.root, text, block, priority, evidence)
    return run_transaction(project, "log add", lambda plan: plan_entry(plan, entry))


def complete_task(
    project: Project, task_id: int, evidence: str
) -> tuple[PlannedEntry, list[Change]]:
    """Move the task `task_id` to Done with `evidence`, unless it is already there."""
    evidence = format_evidence(project.root, evidence)
    return run_transaction(
        project,
        "log done",
        lambda plan: plan_completion(plan, task_id, evidence),
        is_needed=lambda entry: entry.is_new,
    )


def archive_entries(
    project: Project, *, min_age_days: int, keep_count: int
) -> tuple[list[LogItem], list[Change]]:
    """Archive entries at least `min_age_days` old, and all but each block's newest `keep_count`."""
    return run_transaction(
        project,
        "log archive",
        lambda plan: plan_archive(plan, min_age_days, keep_count),
        is_needed=bool,
    )
