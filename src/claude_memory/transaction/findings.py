"""Findings: the problems that check rules report."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from claude_memory.transaction.plan import Plan

Severity = Literal["error", "warning", "hint"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "hint")


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    path: str
    line: int | None
    message: str
    # The offending text, or a digest if that is secret. With the rule, it identifies a finding
    # that has been moved or copied.
    subject: str = ""
    fix: Plan | None = field(default=None, compare=False)

    def __str__(self) -> str:
        location = f"{self.path}:{self.line}" if self.line else self.path
        return f"{location}: {self.severity}: {self.message} [{self.rule}]"

    def as_json(self) -> dict[str, object]:
        return {
            "rule": self.rule,
            "severity": self.severity,
            "path": self.path,
            "line": self.line,
            "message": self.message,
            "subject": self.subject,
            "fixable": self.fix is not None,
        }


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(
        findings,
        key=lambda finding: (SEVERITIES.index(finding.severity), finding.path, finding.line or 0),
    )


def find_new_findings(before: Iterable[Finding], after: Iterable[Finding]) -> list[Finding]:
    """Return the errors and warnings of `after` that are not in `before`, ignoring location."""
    existing_keys = {(finding.rule, finding.subject) for finding in before}
    return [
        finding
        for finding in after
        if finding.severity != "hint" and (finding.rule, finding.subject) not in existing_keys
    ]


def has_failure(findings: Iterable[Finding], *, strict: bool = False) -> bool:
    """Return whether `findings` has an error or, with `strict`, a warning."""
    failing_severities = ("error", "warning") if strict else ("error",)
    return any(finding.severity in failing_severities for finding in findings)
