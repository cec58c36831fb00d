from typing import TYPE_CHECKING, Any

import click

from claude_memory.cli.commands.private import resume
from claude_memory.cli.commands.private.shared import print_entries, sensitivity_option
from claude_memory.cli.options import (
    fix_option,
    json_option,
    prompt_option,
    read_prompt,
    read_text_or_stdin,
    text_argument,
)
from claude_memory.cli.output import (
    format_severity_counts,
    print_json,
    print_outcome,
    report_findings_and_exit,
)
from claude_memory.cli.terminal import print_text, print_verbatim, replace_control_characters
from claude_memory.core.errors import ClaudeMemoryError

if TYPE_CHECKING:
    from claude_memory.private_memory.planner import SaveResult
    from claude_memory.transaction.plan import Plan


class _RedactingGroup(click.Group):
    """Redacts unexpected exceptions, which are logged in the user cache and may quote an entry."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (
            ClaudeMemoryError,
            OSError,
            click.ClickException,
            click.Abort,
            click.exceptions.Exit,
        ):
            raise
        except Exception as error:
            redacted_error = RuntimeError(f"{type(error).__name__} in a private command")
            raise redacted_error.with_traceback(error.__traceback__) from None


@click.group("private", cls=_RedactingGroup)
def command() -> None:
    """Keep personal context, outside every project.

    \b
    Examples:
      claude_memory private init
      claude_memory private add preference spelling "British spelling"
    """


@command.command("init")
@json_option
def initialize_home(as_json: bool) -> None:
    """Create the private home, and install its skill. Safe to run again.

    \b
    Example:
      claude_memory private init
    """
    from claude_memory.private_memory import layout
    from claude_memory.private_memory.transactions import open_transaction

    with open_transaction("init", initialize=True) as plan:
        pass
    headline = f"Set up {plan.root}" if plan.changes else f"Nothing to change in {plan.root}"
    messages = ["`claude_memory init --user` makes it reach prompts in every directory."]
    if layout.install_skill():
        messages.insert(0, "Installed the private-memory skill for all of your projects.")
    print_outcome(as_json, headline, plan.changes, messages, root=str(plan.root))


@command.command("add")
@click.argument(
    "kind",
    type=click.Choice(["project", "preference", "workflow", "decision"], False),
    metavar="KIND",
)
@click.argument("name")
@click.argument("text", required=False)
@click.option("--alias", "aliases", multiple=True, help="Other words for it. Can be repeated.")
@click.option("--unconfirmed", is_flag=True, help="Mark it as inferred, and not stated.")
@sensitivity_option
@json_option
def add_entry(kind: str, name: str, text: str | None, as_json: bool, **options: Any) -> None:
    """Add or update a project, preference, workflow or decision.

    KIND is one of those four. TEXT, or stdin, becomes the entry's summary. The one it replaces
    is kept under "Earlier".

    \b
    Examples:
      claude_memory private add project "night boat" "Trial starts in May"
      claude_memory private add preference editor "Helix" --unconfirmed
    """
    from claude_memory.private_memory.planner import plan_add
    from claude_memory.private_memory.transactions import open_transaction

    text = read_text_or_stdin(text, "TEXT")
    with open_transaction("add", input_texts=[name, text, *options["aliases"]]) as plan:
        result = plan_add(plan, kind, name, text, **options)
    _print_save_result("Updated" if result.is_update else "Added", result, plan, as_json)


def _add_move_command(name: str, state: str, summary: str) -> None:
    """Register the subcommand `name`, which moves a project to `state`."""
    example = f'\b\nExample:\n  claude_memory private {name} "night boat"'

    @command.command(name, help=f"{summary}\n\n{example}")
    @click.argument("project")
    @json_option
    def move_project(project: str, as_json: bool) -> None:
        from claude_memory.private_memory.planner import plan_move
        from claude_memory.private_memory.transactions import open_transaction

        with open_transaction(name) as plan:
            result = plan_move(plan, project, state)
        _print_save_result("Moved to" if plan.changes else "Already in", result, plan, as_json)


_add_move_command("pause", "paused", "Set a project aside for now.")
_add_move_command("reactivate", "active", "Make a paused or archived project active again.")
_add_move_command("archive", "archive", "Keep a project only as history.")


@command.command("list")
@json_option
def list_entries(as_json: bool) -> None:
    """List every entry by name.

    \b
    Example:
      claude_memory private list
    """
    from claude_memory.private_memory import entries
    from claude_memory.private_memory.transactions import open_read_only

    print_entries(entries.list_entries(open_read_only()), as_json)


@command.command("show")
@click.argument("name")
@json_option
def show_entry(name: str, as_json: bool) -> None:
    """Print an entry by name or alias, whatever its sensitivity.

    \b
    Example:
      claude_memory private show "night boat"
    """
    from claude_memory.private_memory import listing
    from claude_memory.private_memory.planner import find_entries
    from claude_memory.private_memory.transactions import open_read_only
    from claude_memory.secret_scanning.scanner import mask_secrets

    entries = find_entries(open_read_only(), name)
    if not entries:
        raise ClaudeMemoryError("no entry has that name; `claude_memory private list` shows them")
    serialized_entries = []
    text_blocks = []
    for entry in entries:
        text = mask_secrets("\n".join(map(replace_control_characters, entry.lines)))
        serialized_entries.append(listing.serialize_entry(entry) | {"text": text})
        text_blocks.append(f"{entry.path}:{entry.start}-{entry.end}\n{text}")
    if as_json:
        print_json({"entries": serialized_entries})
    else:
        print_verbatim("\n\n".join(text_blocks))


@command.command("route")
@text_argument
@prompt_option
@click.option("--explain", is_flag=True, help="Say which stages ran.")
@json_option
def route_prompt(words: tuple[str, ...], prompt: str | None, explain: bool, as_json: bool) -> None:
    """Show the private memory that a prompt would get.

    \b
    Example:
      claude_memory private route "where were we?"
    """
    from claude_memory.private_memory import retrieval
    from claude_memory.private_memory.transactions import open_read_only
    from claude_memory.retrieval.formatting import format_entries
    from claude_memory.retrieval.prompt import Prompt

    parsed_prompt = Prompt(read_prompt(words, prompt))
    result = retrieval.retrieve_private_passages(str(open_read_only().root), parsed_prompt, ".")
    if as_json:
        passages = [passage.as_json() for passage in result.passages]
        fields = {"kind": result.kind, "stages": result.stages, "remarks": result.messages}
        print_json(fields | {"passages": passages})
        return
    if explain:
        print_text(f"Kind: {result.kind or 'none'}. Stages: {', '.join(result.stages)}.")
    lines = format_entries(result.passages) or ["No private memory applies."]
    print_text("\n".join([*lines, *result.messages]))


@command.command("scan")
@click.argument("files", nargs=-1, type=click.Path(exists=True), metavar="[FILE]...")
@click.option("--staged", is_flag=True, help="Scan what is staged. The default without FILE.")
@json_option
def scan_files(files: tuple[str, ...], staged: bool, as_json: bool) -> None:
    """Find private text in files that you will share. Exits 1 if there is any.

    \b
    Examples:
      claude_memory private scan --staged
      claude_memory private scan README.md docs
    """
    from itertools import chain
    from pathlib import Path

    from claude_memory.private_memory.leak_scan import (
        read_named_files,
        read_staged_files,
        scan_for_private_text,
    )

    staged_files = read_staged_files(Path()) if staged or not files else ()
    findings = scan_for_private_text(chain(read_named_files(files), staged_files))
    report_findings_and_exit(as_json, findings, strict=True)


@command.command("check")
@fix_option
@json_option
def check_home(fix: bool, as_json: bool) -> None:
    """Find dead aliases, stale resumes and duplicates. Exits 1 if there are any.

    \b
    Example:
      claude_memory private check --fix
    """
    from claude_memory.private_memory.fixes import plan_fixes
    from claude_memory.private_memory.rules import check_private_memory
    from claude_memory.private_memory.transactions import open_read_only, open_transaction

    plan = open_read_only()
    if fix:
        with open_transaction("check --fix") as plan:
            plan_fixes(plan)
    if not as_json:
        print_text(f"In {plan.root}")
    report_findings_and_exit(
        as_json,
        check_private_memory(open_read_only()),
        plan.changes,
        strict=True,
        fix_with="claude_memory private check --fix",
        root=str(plan.root),
    )


command.add_command(resume.command)


def _print_save_result(verb: str, result: SaveResult, plan: Plan, as_json: bool) -> None:
    from claude_memory.private_memory import listing
    from claude_memory.private_memory.rules import check_private_memory
    from claude_memory.private_memory.transactions import open_read_only

    entry = result.entry
    messages = list(result.messages)
    if findings := check_private_memory(open_read_only()):
        messages.append(
            f"Upkeep: `claude_memory private check` has {format_severity_counts(findings)}."
        )
    print_outcome(
        as_json,
        f"{verb} {entry.path}:{entry.start} (sensitivity {entry.sensitivity})",
        plan.changes,
        messages,
        named=entry.path,
        root=str(plan.root),
        entry=listing.serialize_entry(entry),
    )
