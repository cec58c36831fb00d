import click

from claude_memory.cli import completion
from claude_memory.cli.options import (
    accept_option,
    dry_run_option,
    json_option,
    preload_secret_scanner,
)
from claude_memory.cli.output import print_outcome


@click.command("retire")
@click.argument("module", shell_complete=completion.complete_module_id)
@dry_run_option
@accept_option
@json_option
@preload_secret_scanner
def command(module: str, dry_run: bool, accept: tuple[str, ...], as_json: bool) -> None:
    """Move a module that is no longer true to the archive.

    MODULE is an id or a path. `search` and questions about the past still find its text.

    \b
    Examples:
      claude_memory retire old-kiosk
      claude_memory retire .claude/rules/legacy.md
    """
    from claude_memory.operations.rollover import run_retire
    from claude_memory.project.project import Project

    (path, archive), changes = run_retire(Project.find(), module, accept, apply=not dry_run)
    headline = f"{'Would retire' if dry_run else 'Retired'} {path}"
    restore_hint = f"To bring it back: `claude_memory restore {archive.rpartition('/')[2]}`"
    messages = [] if dry_run else [restore_hint]
    print_outcome(
        as_json, headline, changes, messages, applied=not dry_run, path=path, archive=archive
    )
