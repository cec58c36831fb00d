import click

from claude_memory.cli.options import fix_option, json_option
from claude_memory.cli.output import report_findings_and_exit


@click.command("check")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@fix_option
@json_option
def command(strict: bool, fix: bool, as_json: bool) -> None:
    """Validate the project's memory. Exits 1 if there is an error.

    \b
    Examples:
      claude_memory check --strict
      claude_memory check --fix
    """
    from claude_memory.checks.runner import check_project
    from claude_memory.operations.apply import apply_fixes
    from claude_memory.project.project import Project

    project = Project.find()
    findings = check_project(project)
    changes = apply_fixes(project, findings) if fix else []
    if changes:
        findings = check_project(project)
    fix_with, root = "claude_memory check --fix", str(project.root)
    report_findings_and_exit(
        as_json, findings, changes, strict=strict, fix_with=fix_with, root=root
    )
