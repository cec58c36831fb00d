import click

from claude_memory.cli.options import json_option, read_text_or_stdin
from claude_memory.cli.output import print_outcome


@click.command("add")
@click.argument("name")
@click.option("--text", default="", help="The module's Markdown. `-` reads stdin.")
@click.option("--description", default="", help="One line on what it covers, for the index.")
@click.option("--keywords", multiple=True, help="Comma-separated words that trigger it.")
@click.option("--paths", multiple=True, help="Comma-separated globs of the files it covers.")
@json_option
def command(
    name: str,
    text: str,
    description: str,
    keywords: tuple[str, ...],
    paths: tuple[str, ...],
    as_json: bool,
) -> None:
    """Create a module for one topic, and list it in the index.

    \b
    Examples:
      claude_memory add tides \\
        --keywords "tide table,slack water" \\
        --paths "src/tides/**" \\
        --text "Cached for six hours."
      claude_memory add deploy --text - < notes.md
    """
    from claude_memory.markdown.frontmatter import Frontmatter
    from claude_memory.operations.records import add_module
    from claude_memory.project.project import Project
    from claude_memory.records.modules import ModuleFrontmatter

    # The options are split like frontmatter values, which keeps a glob such as `*.{ts,tsx}` whole.
    options = Frontmatter("valid", 0, {"keywords": ",".join(keywords), "paths": ",".join(paths)})
    frontmatter = ModuleFrontmatter(
        description, options.get_list("keywords"), options.get_list("paths")
    )
    body = read_text_or_stdin(text, "--text", exact=True)
    result = add_module(Project.find(), name, body, frontmatter)
    headline = f"Added {result.path}"
    if not body:
        headline += ", with only a title so far"
    print_outcome(
        as_json, headline, result.changes, result.messages, named=result.path, path=result.path
    )
