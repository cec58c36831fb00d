import click

from claude_memory.cli.commands.private.shared import print_entries, sensitivity_option
from claude_memory.cli.options import json_option
from claude_memory.cli.output import format_count, print_outcome


@click.group("resume")
def command() -> None:
    """Save, list and finish notes of where work stopped.

    \b
    Example:
      claude_memory private resume list
    """


@command.command("save")
@click.argument("name")
@click.option("--objective", help="What the work is for.")
@click.option("--status", help="How far it has got.")
@click.option("--next", help="The very next step.")
@click.option("--blockers", help="What it waits for.")
@click.option("--refs", "--key-refs", "key_refs", help="Files, branches or issues.")
@click.option(
    "--confidence",
    type=click.Choice(["low", "medium", "high"], case_sensitive=False),
    help="How sure you are of it.",
)
@click.option("--stale-after", help="YYYY-MM-DD or an event. By default, 30 days from now.")
@sensitivity_option
@json_option
def save_resume(name: str, as_json: bool, **options: str | None) -> None:
    """Save an entry for this project, or update the fields given.

    \b
    Example:
      claude_memory private resume save "Lamp order" \\
        --objective "Order six lamps" --next "Ask for the quote"
    """
    from claude_memory.private_memory import home, resumes
    from claude_memory.private_memory.planner import validate_name
    from claude_memory.private_memory.transactions import open_transaction

    validate_name(name)
    fields = {key.replace("_", " "): value for key, value in options.items() if value is not None}
    with open_transaction("resume save", input_texts=[name, *fields.values()]) as plan:
        archived_entries = resumes.plan_save(plan, name, home.find_project_root("."), fields)
    messages = []
    if archived_entries:
        archived_count = format_count(len(archived_entries), "other")
        messages.append(f"Archived as stale or beyond the limit: {archived_count}.")
    headline = f"Saved in {plan.root / home.RESUME_FILE}"
    print_outcome(
        as_json, headline, plan.changes, messages, named=home.RESUME_FILE, root=str(plan.root)
    )


@command.command("list")
@json_option
def list_resumes(as_json: bool) -> None:
    """List the entries, newest first.

    \b
    Example:
      claude_memory private resume list
    """
    from claude_memory.private_memory import resumes
    from claude_memory.private_memory.transactions import open_read_only

    entries = sorted(resumes.list_resume_entries(open_read_only()), key=lambda entry: entry.date)
    print_entries(entries[::-1], as_json)


@command.command("finish")
@click.argument("name")
@json_option
def finish_resume(name: str, as_json: bool) -> None:
    """Archive an entry whose work is done.

    \b
    Example:
      claude_memory private resume finish "Lamp order"
    """
    from claude_memory.private_memory import home, resumes
    from claude_memory.private_memory.transactions import open_transaction

    with open_transaction("resume finish") as plan:
        resumes.plan_finish(plan, name, home.find_project_root("."))
    headline = f"Finished, and moved to {plan.root / home.RESUME_ARCHIVE_FILE}"
    print_outcome(
        as_json, headline, plan.changes, named=home.RESUME_ARCHIVE_FILE, root=str(plan.root)
    )
