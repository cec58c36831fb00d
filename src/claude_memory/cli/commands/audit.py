import sys
from typing import TYPE_CHECKING

import click

from claude_memory.cli.options import json_option, preload_secret_scanner
from claude_memory.cli.output import (
    format_count,
    format_severity_counts,
    print_changes,
    print_findings,
    print_json,
)
from claude_memory.cli.terminal import print_text, print_verbatim, replace_control_characters

if TYPE_CHECKING:
    from claude_memory.auto_memory.audit import Audit


@click.command("audit")
@click.argument("directory", required=False, type=click.Path())
@click.option(
    "--focus",
    type=click.Choice(["duplicates", "frontmatter", "index"]),
    help="Check and fix only this. Secrets are always reported.",
)
@click.option(
    "--apply", is_flag=True, help="Show the fixes that need no judgement, then make them."
)
@click.option("--yes", is_flag=True, help="With --apply, do not ask first.")
@json_option
@preload_secret_scanner
def command(
    directory: str | None, focus: str | None, apply: bool, yes: bool, as_json: bool
) -> None:
    """Check Claude Code's auto-memory: MEMORY.md and its notes.

    DIRECTORY defaults to the one that Claude Code uses here. Exits 1 if there is an error.

    \b
    Examples:
      claude_memory audit
      claude_memory audit --focus index
      claude_memory audit --apply
    """
    if yes and not apply:
        raise click.UsageError("--yes requires --apply.")
    from pathlib import Path

    from claude_memory.auto_memory.audit import Audit
    from claude_memory.auto_memory.target import find_target
    from claude_memory.project.project import Project
    from claude_memory.transaction.findings import has_failure

    project = Project.find(use_superproject=False)
    target = find_target(project, Path(directory) if directory else None)
    audit = Audit(target, focus)
    diff = audit.format_diff() if apply else ""
    changes = []
    if not as_json:
        _print_report(audit, diff)
    if diff and (yes or (not as_json and _confirm_changes())):
        changes = audit.apply_fixes(project)
        audit = Audit(target, focus)
        if not as_json:
            print_changes(changes)
            print_text("`claude_memory undo` reverses this.\n\nAfter the fixes:")
            _print_findings(audit)
    elif diff:
        print_text("Nothing was changed. To apply without being asked, add --yes.", err=True)
    has_unapplied_fixes = bool(diff) and not changes
    has_failed = has_failure(audit.findings) or has_unapplied_fixes
    if as_json:
        report = audit.as_json()
        report["ok"] = not has_failed
        report["changed"] = [change.path for change in changes]
        if apply:
            report["diff"] = diff
        print_json(report)
    sys.exit(int(has_failed))


def _confirm_changes() -> bool:
    return sys.stdin.isatty() and click.confirm("Make these changes?")


def _print_report(audit: Audit, diff: str) -> None:
    print_text(f"Auto-memory: {replace_control_characters(str(audit.target.directory))}")
    for message in audit.target.messages:
        print_text(f"  {replace_control_characters(message)}")
    if not (audit.directory.files or audit.findings):
        print_text("  Claude Code has saved no notes here yet")
        return
    _print_inventory(audit)
    print_text()
    _print_findings(audit)
    _print_plan(audit, is_applying=bool(diff))
    if diff:
        print_text()
        print_verbatim(diff)


def _print_inventory(audit: Audit) -> None:
    from claude_memory.claude_code.load_limit import measure_index_load

    summary = format_count(len(audit.directory.notes), "note")
    if type_counts := audit.count_note_types():
        summary += ": " + ", ".join(f"{total:,} {name}" for name, total in type_counts.items())
    print_text(f"  {summary}")
    print_text(f"  MEMORY.md: {measure_index_load(audit.directory.index.document)}")


def _print_findings(audit: Audit) -> None:
    print_findings(audit.findings)
    print_text(format_severity_counts(audit.findings) or "No findings.")


def _print_plan(audit: Audit, *, is_applying: bool) -> None:
    if audit.findings:
        print_text("\nPlan:")
    if steps := audit.describe_fixes():
        print_text("  The changes below:" if is_applying else "  Run this again with --apply, to:")
        print_text("\n".join(f"    - {step}" for step in steps))
    if unfixable := [finding for finding in audit.findings if not finding.fix]:
        counts = format_severity_counts(unfixable)
        print_text(f"  With /memory-reorganize in Claude Code, or by hand: {counts}")
