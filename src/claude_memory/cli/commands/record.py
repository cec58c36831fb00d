import click

from claude_memory.cli.options import json_option, read_text_or_stdin
from claude_memory.cli.output import print_outcome


@click.command("record")
@click.option("--title", required=True, help="The lesson in a few words.")
@click.option("--summary", required=True, help="What is true now, and why. `-` reads stdin.")
@click.option(
    "--status",
    default="implemented",
    help="implemented (the default), decided, verified, open or superseded.",
)
@click.option("--tags", multiple=True, help="Words to find it by, with commas between them.")
@click.option("--evidence", multiple=True, help="A commit, issue, file or test. Can be repeated.")
@click.option(
    "--supersedes",
    metavar="RECORD",
    help="An earlier record to move to history: its title, a few of its words or PATH:LINE. "
    "With `--status superseded`, the default is --title.",
)
@json_option
def command(
    title: str,
    summary: str,
    status: str,
    tags: tuple[str, ...],
    evidence: tuple[str, ...],
    supersedes: str | None,
    as_json: bool,
) -> None:
    """Save a decision or a lasting lesson. Secrets are refused.

    \b
    Example:
      claude_memory record \\
        --title "Tide cache keyed by port" \\
        --summary "Two ports shared an entry." \\
        --tags tides,cache \\
        --evidence "commit 4f2a9c1"
    """
    from claude_memory.operations.records import save_record
    from claude_memory.project.project import Project

    summary = read_text_or_stdin(summary, "--summary", exact=True)
    result = save_record(
        Project.find(),
        title,
        summary,
        status=status,
        tags=tags,
        evidence=evidence,
        supersedes=supersedes,
    )
    verb = "Recorded" if result.changes else "Already recorded"
    print_outcome(
        as_json,
        f"{verb} at {result.path}:{result.line}",
        result.changes,
        result.notes,
        named=result.path,
        path=result.path,
        line=result.line,
    )
