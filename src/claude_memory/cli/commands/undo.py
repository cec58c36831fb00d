import click

from claude_memory.cli.options import json_option
from claude_memory.cli.output import print_outcome


@click.command("undo")
@json_option
def command(as_json: bool) -> None:
    """Revert the latest change made from this project. Repeat to revert earlier ones.

    It fails, and names the file, if one has been edited since.

    \b
    Example:
      claude_memory undo
    """
    from claude_memory.project.project import Project
    from claude_memory.project.undo import undo_latest_transaction

    transaction = undo_latest_transaction(Project.find())
    headline = f"Undid `{transaction.title}` in {transaction.root}"
    changes = [change.inverse for change in transaction.changes]
    print_outcome(as_json, headline, changes, root=str(transaction.root), undone=transaction.title)
