import click

from claude_memory.cli.options import json_option, prompt_option, read_prompt, text_argument
from claude_memory.cli.output import print_json, print_warning
from claude_memory.cli.terminal import print_text


@click.command("route")
@text_argument
@prompt_option
@click.option(
    "--file", "files", metavar="PATH", multiple=True, help="A file that the task reads or writes."
)
@click.option(
    "--command", "commands", metavar="TEXT", multiple=True, help="A command that the task runs."
)
@click.option("--explain", is_flag=True, help="Say why each passage was chosen, or why none was.")
@json_option
def command(
    words: tuple[str, ...],
    prompt: str | None,
    files: tuple[str, ...],
    commands: tuple[str, ...],
    explain: bool,
    as_json: bool,
) -> None:
    """Show the memory that a task needs.

    Give a prompt, files or commands, in any combination. --file and --command can be repeated.

    \b
    Examples:
      claude_memory route "add a refund rule"
      claude_memory route --prompt "fix src/fares.py"
      claude_memory route --file db/schema.sql --command "git push"
      git diff | claude_memory route --json
    """
    from claude_memory.project.project import Project
    from claude_memory.project.queries import route_prompt

    text = ""
    if words or prompt is not None or not (files or commands):
        text = read_prompt(words, prompt)
    answer = route_prompt(Project.find().corpus, text, ".", files, commands)
    for problem in answer.problems:
        print_warning(problem)
    if as_json:
        print_json(answer.as_json(explain=explain))
    else:
        print_text(answer.as_text(explain=explain))
