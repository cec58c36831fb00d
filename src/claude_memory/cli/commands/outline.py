import click

from claude_memory.cli.options import json_option
from claude_memory.cli.output import print_json, print_warning
from claude_memory.cli.terminal import print_text


@click.command("outline")
@json_option
def command(as_json: bool) -> None:
    """List the sections of routed memory, with their line ranges.

    \b
    Examples:
      claude_memory outline
      claude_memory outline --json
    """
    from claude_memory.project.outline import build_outline
    from claude_memory.project.project import Project

    outline = build_outline(Project.find().corpus)
    for problem in outline.problems:
        print_warning(problem)
    if as_json:
        print_json(outline.as_json())
    else:
        print_text(outline.as_text())
