"""The option and the report output that `sync-drive` and `check-drive` share."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from claude_memory.cli.output import print_json
from claude_memory.cli.terminal import print_text

if TYPE_CHECKING:
    from claude_memory.mirror.sync import SyncReport

target_option = click.option(
    "--target",
    metavar="DIRECTORY",
    shell_complete=click.Path(file_okay=False).shell_complete,
    help="The mirror. Default: CLAUDE_MEMORY_DRIVE_CLONE, then mirror.paths in the manifest.",
)


def print_report(report: SyncReport, as_json: bool) -> None:
    if as_json:
        print_json(report.as_json())
        return
    print_text(f"Mirror: {report.directory}")
    for path, state, detail in report.results:
        if state != "verified":
            print_text(f"  {state} {path}: {detail}" if detail else f"  {state} {path}")
    print_text(f"{report.status}: {_format_summary(report)}")


def _format_summary(report: SyncReport) -> str:
    if report.is_project_root:
        return "this project is the mirror"
    if not report.results:
        return "there are no memory files"
    counts = Counter(result.state for result in report.results)
    return ", ".join(f"{count:,} {state}" for state, count in counts.items())
