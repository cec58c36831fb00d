from collections import defaultdict
from typing import TYPE_CHECKING

import click

from claude_memory.cli.options import json_option
from claude_memory.cli.output import format_count, get_change_verb, print_outcome, print_warning
from claude_memory.cli.terminal import print_text, show_progress

if TYPE_CHECKING:
    from claude_memory.operations.install import InstallResult
    from claude_memory.transaction.plan import Change

# By path suffix.
_PURPOSES = {
    "manifest.json": "the memory settings",
    ".gitignore": "keeps local files out of git",
    ".claude/settings.json": "hooks that send memory to Claude Code",
    ".claude/settings.local.json": "the same hooks, for sessions in subdirectories",
    ".claude/skills/": "teach the agent to record and tidy memory",
    ".codex/hooks.json": "hooks that send memory to Codex",
    ".gemini/settings.json": "hooks that send memory to Gemini CLI",
    "hooks/claude_memory.json": "hooks that send memory to GitHub Copilot CLI",
    ".cursor/hooks.json": "hooks that send memory to Cursor",
    "plugins/claude_memory.js": "a plugin that sends memory to OpenCode",
    "AGENTS.md": "tells other agents how to get memory",
    "CLAUDE_MEMORY.md": "lists the memory, for readers without hooks",
    "CLAUDE_MEMORY_INDEX.md": "lists the memory, for readers without hooks",
}
_SKILLS_DIRECTORY = ".claude/skills/"


@click.command("init")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(
        ["codex", "copilot", "cursor", "gemini", "opencode", "other"], case_sensitive=False
    ),
    metavar="NAME",
    help=(
        "Also set up codex, copilot, cursor, gemini or opencode; repeatable. "
        "`other` adds three lines to AGENTS.md."
    ),
)
@click.option("--no-hooks", is_flag=True, help="Install nothing for Claude Code.")
@click.option("--user", is_flag=True, help="Only install the hooks, for all of your projects.")
@click.option(
    "--dir",
    "memory_dir",
    type=click.Choice([".claude/memory", ".memory"]),
    help="The memory directory. The agent's edits need approval only in the first.",
)
@json_option
def command(
    agents: tuple[str, ...], no_hooks: bool, user: bool, memory_dir: str | None, as_json: bool
) -> None:
    """Set up the manifest, index and hooks. Safe to run again.

    \b
    Examples:
      claude_memory init
      claude_memory init --agent codex
      claude_memory init --dir .memory
      claude_memory init --user
    """
    if user and (memory_dir or "other" in agents):
        option = "--dir" if memory_dir else "--agent other"
        raise click.UsageError(f"--user only installs hooks; use {option} in a project.")
    if user and no_hooks and not agents:
        raise click.UsageError("--user with --no-hooks leaves nothing to install.")
    from claude_memory.operations.install import initialize_project, initialize_user
    from claude_memory.project.project import Project

    project = Project.find(use_superproject=False)
    if user:
        result = initialize_user(project, hooks=not no_hooks, agents=agents)
        state = "installed" if result.changes else "are already"
        headline = f"Hooks for all projects {state} in {result.root}"
    else:
        with show_progress() as progress:
            result = initialize_project(
                project, memory_dir=memory_dir, hooks=not no_hooks, agents=agents, progress=progress
            )
        headline = f"{'Set up' if result.changes else 'Nothing to change in'} {result.root}"
    if as_json:
        messages = [*result.messages, *(f"Next: {step}" for step in result.next_steps)]
        root = str(result.root)
        print_outcome(True, headline, result.changes, messages, result.warnings, root=root)
    else:
        _print_result(headline, result)


def _print_result(headline: str, result: InstallResult) -> None:
    print_text(headline)
    for path, changes in _group_changes(result.changes).items():
        label = (
            f"{path} ({format_count(len(changes), 'file')})" if path == _SKILLS_DIRECTORY else path
        )
        line = f"  {get_change_verb(changes[0])}d {label}"
        purposes = (text for suffix, text in _PURPOSES.items() if path.endswith(suffix))
        print_text(": ".join([line, *purposes]))
    for message in result.messages:
        print_text(message)
    for warning in result.warnings:
        print_warning(warning)
    print_text("\nNext:")
    for number, step in enumerate(result.next_steps, 1):
        print_text(f"  {number}. {step}")


def _group_changes(changes: list[Change]) -> dict[str, list[Change]]:
    """Group `changes` by the path to print. All skill files share one line."""
    groups = defaultdict(list)
    for change in changes:
        is_skill = change.path.startswith(_SKILLS_DIRECTORY)
        groups[_SKILLS_DIRECTORY if is_skill else change.path].append(change)
    return groups
