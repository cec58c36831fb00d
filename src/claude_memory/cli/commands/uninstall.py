import click

from claude_memory.cli.options import json_option
from claude_memory.cli.output import print_outcome


@click.command("uninstall")
@click.option("--user", is_flag=True, help="Remove what was installed for all of your projects.")
@json_option
def command(user: bool, as_json: bool) -> None:
    """Remove the installed hooks and skills, for every agent. All memory is kept.

    \b
    Examples:
      claude_memory uninstall
      claude_memory uninstall --user
    """
    from claude_memory.operations import install
    from claude_memory.project.project import Project

    uninstall = install.uninstall_user if user else install.uninstall_project
    root, changes, messages, warnings, _ = uninstall(Project.find(use_superproject=False))
    headline = f"{'Uninstalled from' if changes else 'Nothing to uninstall in'} {root}"
    print_outcome(as_json, headline, changes, messages, warnings, root=str(root))
