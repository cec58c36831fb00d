from typing import TYPE_CHECKING

import click

from claude_memory.cli.options import json_option, read_text_or_stdin
from claude_memory.cli.output import (
    build_outcome_fields,
    format_count,
    print_json,
    print_outcome,
    print_warning,
)
from claude_memory.cli.terminal import print_text, replace_control_characters

if TYPE_CHECKING:
    from claude_memory.project_log.planner import PlannedEntry
    from claude_memory.transaction.plan import Change

_BLOCKS_BY_KIND = {
    "pinned": "Pinned",
    "decision": "Decisions",
    "todo": "TODO",
    "done": "Done",
    "note": "Notes",
}
_EVIDENCE_HELP = 'A commit, issue or pull request: HEAD, 4f2a9c1, "PR 12", "#34" or a link.'


class _KindChoice(click.Choice[str]):
    """Also accepts the plural, which the log's headings use."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).lower().removesuffix("s")


def _parse_task_id(argument: str) -> int:
    if not argument.removeprefix("#").isdecimal():
        raise ValueError(f"{argument!r} is not a task id; `claude_memory log recap` lists them.")
    return int(argument.removeprefix("#"))


@click.group("log")
def command() -> None:
    """Keep a task's working state through compactions.

    The log is for the work in hand. A lasting lesson goes to `record`, and nothing goes to both.

    \b
    Examples:
      claude_memory log add "Fares must be whole cents"
      claude_memory log recap
    """


@command.command("init")
@json_option
def run_init(as_json: bool) -> None:
    """Create the log, and install MemoryCog, /recap and /archive.

    \b
    Example:
      claude_memory log init
    """
    from claude_memory.install.hook_probe import find_hook_problem
    from claude_memory.operations.project_log import initialize_log
    from claude_memory.project.project import Project

    project = Project.find()
    messages, changes = initialize_log(project)
    headline = f"Nothing to change in {project.root}"
    if changes:
        headline = f"Set up the log in {project.root}"
    warnings = []
    if project.read_manifest().hooks and (problem := find_hook_problem(project.root)):
        warnings = [f"the log will not be restored after a compaction: {problem}"]
    print_outcome(as_json, headline, changes, messages, warnings, root=str(project.root))


@command.command("add")
@click.argument("text", required=False)
@click.option(
    "--kind", type=_KindChoice(_BLOCKS_BY_KIND), help="The block. By default the wording decides."
)
@click.option(
    "--priority",
    type=click.Choice(["P0", "P1", "P2", "P3"], case_sensitive=False),
    help="For a task. P0 is the most urgent, and P1 the default.",
)
@click.option("--evidence", metavar="REF", help=f"For a Done entry. {_EVIDENCE_HELP}")
@json_option
def run_add(
    text: str | None, kind: str | None, priority: str | None, evidence: str | None, as_json: bool
) -> None:
    """Add one constraint, decision, task, result or note. Reads stdin without TEXT.

    \b
    Examples:
      claude_memory log add "We decided to use SQLite"
      claude_memory log add "Need to test the horn" --priority P0
      claude_memory log add "Berth 2 is tidal" --kind pinned
    """
    from claude_memory.operations.project_log import add_entry
    from claude_memory.project.project import Project

    text = read_text_or_stdin(text, "TEXT")
    block = _BLOCKS_BY_KIND.get(kind or "")
    entry, changes = add_entry(
        Project.find(), text, block=block, priority=priority, evidence=evidence
    )
    _print_entry(entry, changes, as_json)


@command.command("done")
@click.argument("task_id", metavar="ID", type=_parse_task_id)
@click.option("--evidence", metavar="REF", required=True, help=_EVIDENCE_HELP)
@json_option
def run_done(task_id: int, evidence: str, as_json: bool) -> None:
    """Move a task to Done.

    \b
    Example:
      claude_memory log done 7 --evidence HEAD
    """
    from claude_memory.operations.project_log import complete_task
    from claude_memory.project.project import Project

    entry, changes = complete_task(Project.find(), task_id, evidence)
    _print_entry(entry, changes, as_json)


@command.command("archive")
@click.option(
    "--days",
    type=click.IntRange(0, 36_500),
    metavar="N",
    default=14,
    show_default=True,
    help="Move entries that are at least this old. 0 moves today's too.",
)
@click.option(
    "--keep",
    type=click.IntRange(0),
    metavar="N",
    default=25,
    show_default=True,
    help="Leave at most this many in each of the two blocks.",
)
@json_option
def run_archive(days: int, keep: int, as_json: bool) -> None:
    """Move old Done and Notes entries to the permanent archive.

    \b
    Example:
      claude_memory log archive --days 7
    """
    from claude_memory.operations.project_log import archive_entries
    from claude_memory.project.project import Project

    items, changes = archive_entries(Project.find(), min_age_days=days, keep_count=keep)
    headline = (
        f"Archived {format_count(len(items), 'item')}; `claude_memory search` still finds them."
    )
    if not items:
        headline = f"Nothing to archive: no Done or Notes entry is {format_count(days, 'day')} old."
    print_outcome(as_json, headline, changes, archived=[item.as_json() for item in items])


@command.command("recap")
@json_option
def run_recap(as_json: bool) -> None:
    """Print the constraints, decisions and open tasks.

    \b
    Example:
      claude_memory log recap
    """
    from claude_memory.project.project import Project
    from claude_memory.project_log.recap import BLOCK_TITLES, get_recap, read_project_log

    project = Project.find()
    log, has_conflict = read_project_log(str(project.root), project.memory_dir)
    if has_conflict:
        print_warning(f"{log.document.name} has a merge conflict, so this shows both sides")
    recap = get_recap(log)
    if as_json:
        print_json(
            {block.lower(): [item.as_json() for item in items] for block, items in recap.items()}
        )
        return
    sections = []
    for block, items in recap.items():
        lines = [replace_control_characters(item.full_text) for item in items] or ["(none)"]
        sections.append("\n".join([BLOCK_TITLES[block], *lines]))
    print_text("\n\n".join(sections))


def _print_entry(entry: PlannedEntry, changes: list[Change], as_json: bool) -> None:
    item = entry.item
    if as_json:
        outcome = build_outcome_fields(changes, entry.messages, [], applied=True)
        print_json(item.as_json() | {"block": item.block, "new": entry.is_new} | outcome)
        return
    verb = "Added to" if entry.is_new else "Already in"
    print_text(
        "\n".join([f"{verb} {item.block}: {item.full_text.lstrip('-*+ ')}", *entry.messages])
    )
