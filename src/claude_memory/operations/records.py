"""Run `record`, `add` and `promote`, each as one transaction."""

import datetime
from collections.abc import Iterable
from typing import NamedTuple

from claude_memory.operations.apply import run_transaction
from claude_memory.project.nested_projects import validate_not_nested
from claude_memory.project.project import Project
from claude_memory.records.content_guard import validate_shareable
from claude_memory.records.modules import ModuleFrontmatter, plan_module, plan_promotion
from claude_memory.records.planner import build_record, plan_record
from claude_memory.records.result import Recorded
from claude_memory.transaction.plan import Change


class ModuleResult(NamedTuple):
    path: str
    changes: list[Change]
    messages: list[str]


def save_record(
    project: Project,
    title: str,
    summary: str,
    *,
    status: str = "implemented",
    tags: Iterable[str] = (),
    evidence: Iterable[str] = (),
    supersedes: str | None = None,
    today: datetime.date | None = None,
) -> Recorded:
    """Save a record dated `today` in `project`, unless it exists. See `plan_record`."""
    validate_not_nested(project)
    record = build_record(title, summary, status, tags, evidence, today or datetime.date.today())
    recorded, _ = run_transaction(
        project,
        "record",
        lambda plan: plan_record(plan, record, supersedes),
        is_needed=lambda result: bool(result.changes),
    )
    return recorded


def add_module(
    project: Project, name: str, text: str = "", frontmatter: ModuleFrontmatter | None = None
) -> ModuleResult:
    """Create the module `name` with `text` and `frontmatter`, and list it in the index file."""
    validate_not_nested(project)
    frontmatter = frontmatter or ModuleFrontmatter()
    validate_shareable(
        {
            "name": name,
            "text": text,
            "description": frontmatter.description,
            "keywords": " ".join(frontmatter.keywords),
            "paths": " ".join(frontmatter.paths),
        }
    )
    module, changes = run_transaction(
        project,
        "add",
        lambda plan: plan_module(plan, name, text, frontmatter),
        tolerated=["broken-link"],  # `text` may link to a file that is still to be written.
    )
    return ModuleResult(module.path, changes, module.messages)


def promote_record(project: Project, query: str, module_name: str) -> ModuleResult:
    """Move the record with the title, text or location `query` to the module `module_name`."""
    validate_shareable({"module name": module_name})
    module, changes = run_transaction(
        project, "promote", lambda plan: plan_promotion(plan, query, module_name)
    )
    return ModuleResult(module.path, changes, module.messages)
