import click

from claude_memory.cli import completion
from claude_memory.cli.options import dry_run_option, json_option, preload_secret_scanner
from claude_memory.cli.output import format_count, print_outcome


@click.command("split")
@click.argument("module", shell_complete=completion.complete_module_id)
@dry_run_option
@json_option
@preload_secret_scanner
def command(module: str, dry_run: bool, as_json: bool) -> None:
    """Divide an oversized module or rule by its sections.

    MODULE is an id or a path. The parts sit beside it and keep its frontmatter.

    \b
    Examples:
      claude_memory split architecture
      claude_memory split .claude/rules/api.md --dry-run
    """
    from claude_memory.operations.rollover import run_split
    from claude_memory.project.project import Project

    result, changes = run_split(Project.find(), module, apply=not dry_run)
    verb = "Would split" if dry_run else "Split"
    headline = f"{verb} {result.path} into {format_count(len(result.new_paths) + 1, 'file')}"
    messages = []
    if not changes:
        headline = f"Nothing to do: {result.path} is within its limit, or is one indivisible block."
    elif result.loads_at_start:
        messages.append("Every part still loads at start; give a part `paths:` to limit that.")
    print_outcome(
        as_json,
        headline,
        changes,
        messages,
        applied=not dry_run,
        path=result.path,
        parts=result.new_paths,
    )
