import shlex
import sys
from pathlib import Path

import click

from claude_memory.cli import completion
from claude_memory.cli.options import (
    accept_option,
    html_option,
    json_option,
    preload_secret_scanner,
)
from claude_memory.cli.output import build_outcome_fields, print_json, print_warning
from claude_memory.cli.terminal import print_text, print_verbatim


@click.command("rollover")
@click.argument("file", required=False, shell_complete=completion.complete_instruction_file)
@click.option("--apply", is_flag=True, help="Make the changes. Without it, nothing is written.")
@click.option("--show", is_flag=True, help="Also print the new text that loads at start.")
@click.option(
    "--write-plan",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="PLAN",
    help="Write the default plan to this YAML file, for editing.",
)
@click.option(
    "--plan",
    "plan_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="PLAN",
    help="Follow this plan file instead of the default plan.",
)
@html_option
@accept_option
@json_option
@preload_secret_scanner
def command(
    file: str | None,
    apply: bool,
    show: bool,
    output_path: Path | None,
    plan_path: Path | None,
    html_path: Path | None,
    accept: tuple[str, ...],
    as_json: bool,
) -> None:
    """Shrink an oversized CLAUDE.md, losing nothing.

    Its exact bytes are archived, the rules for every task stay, and other sections move to rules
    and modules that are delivered when a task needs them. FILE is the root file unless you name a
    nested one. After a merge with a branch that edited the old file, this merges those edits.

    \b
    Examples:
      claude_memory rollover
      claude_memory rollover --apply
      claude_memory rollover --html plan.html
      claude_memory rollover --write-plan plan.yaml
      claude_memory rollover --plan plan.yaml --apply
      claude_memory rollover app/CLAUDE.md --apply
    """
    from claude_memory.cli.rollover_report import print_report
    from claude_memory.operations.rollover import run_rollover, write_plan_file
    from claude_memory.project.project import Project

    if html_path and (apply or output_path):
        raise click.UsageError(
            "--html shows a preview, so it cannot be combined with --apply or --write-plan."
        )
    project = Project.find(use_superproject=False)
    if output_path:
        if apply or show or plan_path:
            raise click.UsageError(
                "--write-plan cannot be combined with --apply, --show or --plan."
            )
        root_path = write_plan_file(project, file, accept, output_path)
        if as_json:
            print_json({"path": root_path, "plan": str(output_path)})
        else:
            print_text(f"Wrote the plan for {root_path} to {output_path}. Preview it with --plan.")
        return
    report, changes = run_rollover(project, file, accept, apply=apply, plan_path=plan_path)
    if html_path:
        from claude_memory.operations.html_pages import write_rollover_page

        apply_command = _format_apply_command(report.path, plan_path)
        write_rollover_page(project, report, html_path, apply_command)
    texts = {
        change.path: (change.after or b"").decode("utf-8-sig")
        for change in changes
        if change.path in (report.path, *report.always_loaded_paths)
    }
    text = texts.pop(report.path, "")
    if as_json:
        fields = report.as_json()
        fields |= build_outcome_fields(changes, report.messages, report.warnings, applied=apply)
        if show:
            fields["text"] = text
        print_json(fields)
    else:
        if show and text:
            print_verbatim(text)
            for path, rule_text in texts.items():
                print_text(f"==> {path}, which also loads at start <==")
                print_verbatim(rule_text)
        print_report(report, applied=apply, has_plan_file=plan_path is not None, is_shown=show)
        if html_path:
            print_text(f"Wrote the preview to {html_path}; open it in a browser.")
    for warning in report.warnings:
        print_warning(warning)
    if apply and report.conflict_paths:
        sys.exit(1)


def _format_apply_command(path: str, plan_path: Path | None) -> str:
    arguments = ["claude_memory", "rollover", path]
    if plan_path:
        arguments += ["--plan", str(plan_path)]
    return shlex.join([*arguments, "--apply"])
