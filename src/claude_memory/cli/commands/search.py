import click

from claude_memory.cli.options import json_option, read_prompt, text_argument
from claude_memory.cli.output import print_json
from claude_memory.cli.terminal import print_text


@click.command("search")
@text_argument
@click.option(
    "--limit",
    type=click.IntRange(1, 200),
    default=8,
    show_default=True,
    metavar="N",
    help="How many passages to show.",
)
@click.option("--explain", is_flag=True, help="Say why each passage was chosen.")
@json_option
def command(words: tuple[str, ...], limit: int, explain: bool, as_json: bool) -> None:
    """Search all memory, archives included.

    \b
    Examples:
      claude_memory search "kiosk timer"
      claude_memory search --limit 3 --json 2026-03-04
    """
    from claude_memory.project.project import Project
    from claude_memory.project.queries import search_memory
    from claude_memory.retrieval.formatting import format_entries

    corpus = Project.find().corpus
    passages = search_memory(corpus, read_prompt(words), limit)
    if as_json:
        print_json({"root": corpus.root, "results": [p.as_json(explain=explain) for p in passages]})
    else:
        print_text("\n\n".join(format_entries(passages, explain=explain)) or "Nothing matches.")
