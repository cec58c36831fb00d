import sys

import click

from claude_memory.cli.mirror_output import print_report, target_option
from claude_memory.cli.options import json_option
from claude_memory.cli.terminal import print_text
from claude_memory.core.errors import ClaudeMemoryError


@click.command("sync-drive")
@click.option("--apply", is_flag=True, help="Copy the files. Without it, nothing is written.")
@target_option
@json_option
def command(apply: bool, target: str | None, as_json: bool) -> None:
    """Copy the memory files to a synced directory, such as Google Drive.

    Nothing there is deleted, and a file that was edited there is kept.

    \b
    Examples:
      claude_memory sync-drive --target ~/Drive/ferry
      claude_memory sync-drive --target ~/Drive/ferry --apply
    """
    from claude_memory.mirror.sync import BLOCKED_STATES, PENDING_STATES, sync_mirror
    from claude_memory.mirror.target import approve_target, find_target
    from claude_memory.project.project import Project

    project = Project.find(use_superproject=False)
    directory, is_approved = find_target(project, target)
    if apply and not directory.samefile(project.root):
        if not is_approved:
            _confirm_target(str(directory))
        approve_target(project, directory)
    report = sync_mirror(project, directory, apply=apply)
    print_report(report, as_json)
    if report.has_state(*PENDING_STATES) and not as_json:
        print_text("Nothing was written. Add --apply to copy.")
    sys.exit(1 if report.has_state(*BLOCKED_STATES) else 0)


def _confirm_target(directory: str) -> None:
    import shlex

    question = f"The manifest names {directory} as the mirror. Copy this project's memory there?"
    if not (sys.stdin.isatty() and click.confirm(question, err=True)):
        raise ClaudeMemoryError(
            "nothing was copied: a mirror that the manifest names must be confirmed once on each "
            f"machine. If it is right, run `claude_memory sync-drive --apply --target "
            f"{shlex.quote(directory)}`"
        )
