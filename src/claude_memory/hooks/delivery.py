"""Sends project memory for a prompt, a tool result or a held command, to any agent."""

import os

from claude_memory.core.paths import hash_text
from claude_memory.hooks.session_state import IN_CONTEXT, SEEN_THIS_TURN
from claude_memory.retrieval.ranking import Ranking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence

    from claude_memory.hooks.event import HookEvent
    from claude_memory.retrieval.passage import Passage
    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.storage.reader import IndexReader
    from claude_memory.text.shell import SimpleCommand

MAX_CHECKED_ARGUMENTS = 20
MAX_SUBJECT_CHARS = 80
HOLD_EXPLANATION = (
    "This command was held once, because memory has rules about it. "
    "It will run when it is sent again, changed or not."
)


def select_for_prompt(
    event: HookEvent, index: IndexReader, prompt: Prompt, last_reply: str = ""
) -> list[Passage]:
    """Add `prompt` to the conversation's ranking, and return the passages to send."""
    from claude_memory.retrieval.prompt_router import select_passages

    session = event.session
    ranking = Ranking(index, session.load_scores(), session.earlier_passage_count)
    selection = select_passages(index, prompt, ranking, last_reply, session.is_new_passage)
    session.save_scores(ranking.export_scores())
    return session.filter_unsent(selection.passages)


def send_for_prompt(event: HookEvent, passages: list[Passage]) -> list[Passage]:
    title = f"Project memory for this prompt, best first{event.format_root_hint()}:"
    return event.send_passages(title, passages)


def send_for_tool_result(
    event: HookEvent,
    index: IndexReader,
    paths: Sequence[str],
    commands: Sequence[SimpleCommand] = (),
    error_text: str = "",
    withheld_digests: Collection[str] = (),
) -> None:
    """Add what a tool did to the ranking, and send what is triggered or has become likely."""
    from claude_memory.retrieval.tool_router import TURN_CHARS, ToolRouter

    session = event.session

    def is_new(passage: Passage) -> bool:
        return passage.digest not in withheld_digests and session.is_new_passage(passage)

    # A path can match again if the client loaded its rule for this call and not for the next.
    suffix = "loaded" if withheld_digests else ""
    paths = [
        path for path in paths if not session.has_value(SEEN_THIS_TURN, hash_text(path + suffix))
    ]
    if not (paths or commands or error_text):
        return
    ranking = Ranking(index, session.load_scores(), session.earlier_passage_count)
    router = ToolRouter(index, ranking, is_new)
    router.add_paths([path for path in paths if not index.has_file(path)])
    if commands:
        router.add_commands(commands)
    if error_text:
        router.add_error(error_text)
    passages = router.select_passages(event.relative_cwd, TURN_CHARS - session.spent_chars)
    if router.has_evidence:
        session.save_scores(ranking.export_scores())
    session.add_values(SEEN_THIS_TURN, (hash_text(path + suffix) for path in paths))
    subject = paths[0] if paths else "this command"
    title = f"Project memory about {subject[-MAX_SUBJECT_CHARS:]}{event.format_root_hint()}:"
    if sent := event.send_passages(title, session.claim_passages(passages)):
        session.add_spent_chars(sum(passage.quote_chars for passage in sent))


def build_hold_reason(
    event: HookEvent,
    index: IndexReader,
    commands: Sequence[SimpleCommand],
    send_personal_rules: Callable[[HookEvent, Sequence[SimpleCommand]], None] | None = None,
) -> str | None:
    """Return the rules that must arrive before `commands` run, or None to let them run."""
    from claude_memory.retrieval.command_rules import CommandRules
    from claude_memory.retrieval.selection import apply_budget
    from claude_memory.retrieval.tool_router import MAX_TRIGGERED_CHARS
    from claude_memory.text.command_actions import is_irreversible

    session = event.session
    passages: list[Passage] = []
    held_commands = {}
    for command in filter(is_irreversible, commands):
        hold_key = hash_text(f"hold {' '.join(command.words)}")
        if hold_key not in held_commands and not session.has_value(IN_CONTEXT, hold_key):
            held_commands[hold_key] = command
            passages += CommandRules.for_command(index, command).select_passages(is_held=True)
    # Without a record of the hold, the retry would be denied too.
    if not session.is_writable():
        return None
    passages = apply_budget(filter(session.is_new_passage, passages), MAX_TRIGGERED_CHARS)
    event.send_passages(f"Project memory{event.format_root_hint()}:", passages)
    if send_personal_rules:
        send_personal_rules(event, list(held_commands.values()))
    rules = event.take_context()
    if not rules or not session.add_values(IN_CONTEXT, held_commands):
        return None
    return f"{HOLD_EXPLANATION}\n{rules}"


def list_command_paths(event: HookEvent, commands: Sequence[SimpleCommand]) -> list[str]:
    """Return the project files that `commands` name as arguments or redirection targets."""
    candidates = [
        os.path.join(event.cwd, command.directory, argument)
        for command in commands
        for argument in (*command.redirected_paths, *command.arguments)
        if argument and argument[0] != "-" and argument.isprintable()
    ]
    paths = []
    for candidate in candidates[:MAX_CHECKED_ARGUMENTS]:
        # The test for the project comes first, so that no network path is ever accessed.
        path = event.resolve_project_path(candidate)
        if path and os.path.isfile(candidate):
            paths.append(path)
    return list(dict.fromkeys(paths))
