import click

from claude_memory.cli import completion
from claude_memory.cli.options import json_option
from claude_memory.cli.output import print_outcome


@click.command("promote")
@click.argument("record")
@click.option(
    "--to",
    "module",
    metavar="MODULE",
    required=True,
    shell_complete=completion.complete_module_id,
    help="Created if it does not exist.",
)
@json_option
def command(record: str, module: str, as_json: bool) -> None:
    """Move a record into the module for its topic.

    RECORD is its title, a few words from it, or its location as PATH:LINE.

    \b
    Example:
      claude_memory promote "Tide cache" --to tides
    """
    from claude_memory.operations.records import promote_record
    from claude_memory.project.project import Project

    result = promote_record(Project.find(), record, module)
    headline = f"Moved the record to {result.path}"
    print_outcome(as_json, headline, result.changes, result.messages, path=result.path)
