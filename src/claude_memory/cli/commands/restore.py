import click

from claude_memory.cli import completion
from claude_memory.cli.options import accept_option, dry_run_option, json_option
from claude_memory.cli.output import print_outcome


@click.command("restore")
@click.argument("archive", shell_complete=completion.complete_archive_name)
@dry_run_option
@accept_option
@json_option
def command(archive: str, dry_run: bool, accept: tuple[str, ...], as_json: bool) -> None:
    """Put an archived file back, byte for byte.

    ARCHIVE is its path, or any part of its name that only one archive has. What the file holds
    now is archived first. Unlike `undo`, this works in any clone.

    \b
    Examples:
      claude_memory restore 2026-03-04-claude
      claude_memory restore 3b18e512
    """
    from claude_memory.operations.rollover import run_restore
    from claude_memory.project.project import Project

    result, changes = run_restore(Project.find(), archive, accept, apply=not dry_run)
    headline = f"{'Would restore' if dry_run else 'Restored'} {result.path} from {result.archive}"
    messages = []
    if result.replaced_archive and not dry_run:
        messages = [
            f"Its previous text is in {result.replaced_archive}. No module or rule was changed."
        ]
    print_outcome(
        as_json,
        headline if changes else f"Nothing to do: {result.path} already is {result.archive}.",
        changes,
        messages,
        applied=not dry_run,
        path=result.path,
        archive=result.archive,
        replaced=result.replaced_archive,
    )
