import sys

import click

from claude_memory.cli.mirror_output import print_report, target_option
from claude_memory.cli.options import json_option
from claude_memory.cli.terminal import print_text


@click.command("check-drive")
@target_option
@json_option
def command(target: str | None, as_json: bool) -> None:
    """Verify that the mirror holds the same memory as the project.

    Exits with 1 if it does not, and with 4 if the drive is unavailable.

    \b
    Example:
      claude_memory check-drive --target ~/Drive/ferry
    """
    from claude_memory.mirror.sync import BLOCKED_STATES, PENDING_STATES, sync_mirror
    from claude_memory.mirror.target import find_target
    from claude_memory.project.project import Project

    project = Project.find(use_superproject=False)
    report = sync_mirror(project, find_target(project, target).directory, apply=False)
    print_report(report, as_json)
    if report.has_state(*PENDING_STATES) and not as_json:
        print_text("`claude_memory sync-drive --apply` brings it up to date.")
    sys.exit(1 if report.has_state(*BLOCKED_STATES, *PENDING_STATES) else 0)
