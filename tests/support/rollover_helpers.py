"""Instruction files for rollover tests, and rollovers that run in the test's process."""

from claude_memory.checks.runner import check_project
from claude_memory.operations.rollover import run_rollover
from claude_memory.project.project import Project
from support.repo import ACTIVE_DIRECTORY

RULES = """\
## Working rules

- Do not push to the release branch.
- Run the tide tests before each commit.
- **NEVER** delete a sailing that has bookings.
"""


def build_filler_section(title="Berths", line_count=160):
    """Return a section of plain facts. The default size takes a root file over its limit."""
    facts = (f"- {title} slot {n} is {n + 3} metres deep.\n" for n in range(line_count))
    return f"## {title}\n\n{''.join(facts)}"


def build_monolith(*sections):
    return "\n".join(["# Ferry planner\n\nIt plans sailings.\n", build_filler_section(), *sections])


def apply_rollover(repo, name=None, accepted_secrets=(), plan_path=None):
    project = Project(repo.root)
    report, _ = run_rollover(project, name, accepted_secrets, apply=True, plan_path=plan_path)
    report.warnings = [text for text in report.warnings if not text.startswith("no working hook")]
    return report


def read_modules(repo):
    directory = repo.root / ACTIVE_DIRECTORY
    return {
        path.relative_to(directory).as_posix().removesuffix(".md"): path.read_bytes().decode()
        for path in directory.rglob("*.md")
    }


def read_current_text(repo):
    rules = [path.read_bytes().decode() for path in repo.root.glob(".claude/rules/*.md")]
    return "\n".join([repo.read("CLAUDE.md"), *rules, *read_modules(repo).values()])


def list_findings(repo):
    findings = check_project(Project(repo.root))
    return [str(finding) for finding in findings if finding.rule != "hooks"]
