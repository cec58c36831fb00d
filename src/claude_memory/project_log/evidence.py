"""Recognize the evidence for a completed task: a commit, an issue or a pull request."""

import re
from pathlib import Path

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.git import query_git
from claude_memory.markdown.escaping import collapse_to_line

MAX_EVIDENCE_CHARS = 300
_REFERENCE = re.compile(
    r"https?://\S+/(?:commits?|issues?|pulls?|pull-requests|merge_requests|browse)/[\w-]+"
    r"|(?i:\b(?:pr|mr|issue|pull request|merge request|ticket) ?[#!:-]? ?\d+\b)"
    r"|(?<!\[)(?:\b[\w.-]{1,50}/[\w.-]{1,50})?[#!]\d+\b"
    r"|\b(?!(?:UTF|SHA|ISO|RFC)-)[A-Z][A-Z\d]{1,9}-\d+\b"
    r"|\b(?i:commit) [0-9a-fA-F]{7,64}\b|\b(?=[a-f]{0,40}\d)(?=\d{0,40}[a-f])[0-9a-f]{7,64}\b"
)


def find_reference(text: str) -> str:
    """Return the first commit, issue or pull request reference in `text`, or ""."""
    if match := _REFERENCE.search(text):
        return match[0]
    return ""


def resolve_evidence(root: Path, evidence: str) -> str:
    """Validate `evidence` and return it, with `HEAD` resolved to a commit of `root`."""
    evidence = collapse_to_line(evidence, "the evidence")
    if re.fullmatch(r"HEAD(?:[~^]\d*)*", evidence):
        output = query_git(root, "rev-parse", "--short", "--verify", f"{evidence}^{{commit}}")
        if output:
            evidence = f"commit {output.decode().strip()}"
    elif re.fullmatch(r"[0-9a-fA-F]{7,64}", evidence) and not find_reference(evidence):
        evidence = f"commit {evidence}"  # One short hash in 27 has only digits.
    if len(evidence) > MAX_EVIDENCE_CHARS or not find_reference(evidence):
        raise ClaudeMemoryError(
            "the evidence must name a commit, an issue or a pull request in at most "
            f'{MAX_EVIDENCE_CHARS} characters, such as HEAD, 4f2a9c1, "PR 12", "#34" or a URL'
        )
    return evidence
