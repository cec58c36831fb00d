"""Prints command results, as text or as one JSON object."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NoReturn

import click

from claude_memory.cli.terminal import (
    format_for_terminal,
    get_terminal_width,
    print_text,
    replace_control_characters,
)

if TYPE_CHECKING:
    from claude_memory.transaction.findings import Finding, Severity
    from claude_memory.transaction.plan import Change

_SEVERITY_COLORS: dict[Severity, str] = {"error": "red", "warning": "yellow", "hint": "cyan"}


def print_json(value: object) -> None:
    import json

    click.echo(json.dumps(value, indent=2, ensure_ascii=False))


def print_outcome(
    as_json: bool,
    headline: str,
    changes: Sequence[Change],
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
    *,
    applied: bool = True,
    named: str | None = None,
    **fields: object,
) -> None:
    """Print the `changes` that a command applied or previewed.

    `named` is a path that `headline` already contains, so the list omits it.
    """
    if as_json:
        print_json(fields | build_outcome_fields(changes, notes, warnings, applied=applied))
    else:
        print_text(headline)
        print_changes((change for change in changes if change.path != named), applied=applied)
        for note in notes:
            print_text(note)
        if changes and not applied:
            print_text("This was a preview; nothing was written.")
    for warning in warnings:
        print_warning(warning)


def build_outcome_fields(
    changes: Sequence[Change], notes: Sequence[str], warnings: Sequence[str], *, applied: bool
) -> dict[str, object]:
    return {
        "applied": applied and bool(changes),
        "changed": [change.path for change in changes],
        "notes": notes,
        "warnings": warnings,
    }


def print_changes(changes: Iterable[Change], *, applied: bool = True) -> None:
    for change in changes:
        verb = get_change_verb(change)
        if applied:
            verb += "d"
        click.echo(replace_control_characters(f"  {verb} {change.path}"))


def get_change_verb(change: Change) -> str:
    if change.before is None:
        return "create"
    if change.after is None:
        return "remove"
    return "update"


def report_findings_and_exit(
    as_json: bool,
    findings: Sequence[Finding],
    fixes: Sequence[Change] = (),
    *,
    strict: bool,
    fix_with: str = "",
    **fields: object,
) -> NoReturn:
    """Print `findings`, and exit 1 if they fail the check. `fix_with` is the fix command."""
    from claude_memory.transaction.findings import has_failure

    failed = has_failure(findings, strict=strict)
    if as_json:
        result = {
            "ok": not failed,
            "changed": [change.path for change in fixes],
            "findings": [finding.as_json() for finding in findings],
        }
        print_json(fields | result)
    else:
        if fixes:
            print_text("Fixed (`claude_memory undo` reverts it):")
            print_changes(fixes)
        print_findings(findings)
        counts = format_severity_counts(findings) or "nothing to report"
        print_text(f"{'Failed' if failed else 'Passed'}: {counts}.")
        if any(finding.fix for finding in findings):
            print_text(f"`{fix_with}` repairs those marked as fixable.")
    sys.exit(int(failed))


def print_findings(findings: Iterable[Finding]) -> None:
    """Print `findings` by descending severity, each as `PATH:LINE: SEVERITY: MESSAGE [RULE]`."""
    from claude_memory.transaction.findings import sort_by_severity

    for finding in sort_by_severity(findings):
        text = f"{finding} (fixable)" if finding.fix else str(finding)
        line = format_for_terminal(replace_control_characters(text), get_terminal_width())
        label = f" {finding.severity}:"
        click.echo(
            line.replace(label, click.style(label, fg=_SEVERITY_COLORS[finding.severity]), 1)
        )


def format_severity_counts(findings: Sequence[Finding]) -> str:
    """Return text such as "1 error, 2 hints", or "" if `findings` is empty."""
    severities = [finding.severity for finding in findings]
    return ", ".join(
        format_count(severities.count(severity), severity)
        for severity in _SEVERITY_COLORS
        if severity in severities
    )


def print_warning(message: str) -> None:
    print_text(f"Warning: {message}", err=True)


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
