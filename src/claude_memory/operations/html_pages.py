"""Collects the data of the HTML pages, leaves out personal files, and writes the pages."""

import dataclasses
from pathlib import Path

from claude_memory.checks.context import CheckContext
from claude_memory.checks.references import ReferenceChecker
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.html_report.indexed_sections import list_sections
from claude_memory.html_report.page_file import validate_page_path, write_page
from claude_memory.html_report.rollover_page import render_rollover_page
from claude_memory.html_report.stats_page import StatsInput, render_stats_page
from claude_memory.indexing.inventory import FileInventory
from claude_memory.project.hook_metrics import read_metrics
from claude_memory.project.project import Project
from claude_memory.rollover.report import RolloverReport
from claude_memory.storage.schema import SCANNED
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Plan


def write_stats_page(project: Project, page_path: Path) -> None:
    validate_page_path(page_path)  # Before the slow work.
    corpus = project.corpus
    sections = corpus.query_index(list_sections, SCANNED)
    stats = StatsInput(
        project_name=project.root.name,
        memory_dir=project.memory_dir,
        sections=sections,
        metrics=read_metrics(corpus.runtime.path),
        stale_findings=_find_stale_references(project),
    )
    source_paths = {project.root / section.path for section in sections}
    write_page(page_path, render_stats_page(stats), source_paths)


def write_rollover_page(
    project: Project, report: RolloverReport, page_path: Path, apply_command: str
) -> None:
    """Write the preview `report`, with the `apply_command` that carries it out."""
    personal_paths = _get_personal_paths(project.scan_files())
    source_paths = {report.path, *(p.section.document.name for p in report.placed_sections)}
    shown_paths = source_paths | {placed.path for placed in report.placed_sections}
    if shown_personal_paths := shown_paths & personal_paths:
        raise ClaudeMemoryError(
            f"{min(shown_personal_paths)} is personal (git ignores it), and a page holds no "
            "personal text; preview this rollover without --html"
        )
    shared_report = dataclasses.replace(
        report,
        files=[file for file in report.files if file.path not in personal_paths],
        warnings=[w for w in report.warnings if not any(path in w for path in personal_paths)],
    )
    html = render_rollover_page(project.root.name, shared_report, apply_command)
    write_page(page_path, html, [project.root / path for path in source_paths])


def _find_stale_references(project: Project) -> list[Finding]:
    """Return those in shared files. A finding that `check --fix` repairs has a `fix`."""
    context = CheckContext(project)
    checker = ReferenceChecker(context)
    personal_paths = _get_personal_paths(context.inventory)
    findings = [
        finding
        for finding in checker.check_references()
        if finding.path not in personal_paths and not context.manifest.accepts(finding)
    ]
    plan = Plan(project.root, "check --fix")
    fixable_findings = checker.plan_renames(plan, findings)
    return [dataclasses.replace(f, fix=plan) if f in fixable_findings else f for f in findings]


def _get_personal_paths(inventory: FileInventory) -> set[str]:
    return {path for path, source in inventory.sources.items() if source.is_personal}
