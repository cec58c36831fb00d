"""Private memory in the hooks. What was sent is recorded in the private home, not the project."""

import os

from claude_memory.core.paths import get_private_home_directory
from claude_memory.hooks.session_state import IN_CONTEXT, SessionState
from claude_memory.text.command_actions import get_action, get_next_actions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from claude_memory.hooks.event import HookEvent
    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.text.shell import SimpleCommand

TITLE = "The user's private memory, which is kept out of shared files (paths are from {home}):"
# A problem's hash is stored in the project's runtime directory, so every cause has this text.
READ_PROBLEM = "some private memory could not be read; `claude_memory private check` says why"


def send_private_memory(event: HookEvent, prompt: Prompt) -> None:
    _run_with_home(event, lambda home: _send_passages(event, prompt, home))


def send_command_preferences(event: HookEvent, commands: Sequence[SimpleCommand]) -> None:
    """Send the preferences about `commands`, such as one about commit messages."""
    if any(get_action(command) or get_next_actions(command) for command in commands):
        _run_with_home(event, lambda home: _send_preferences(event, commands, home))


def start_private_memory(event: HookEvent) -> None:
    if event.has_lost_context:
        _run_with_home(event, lambda home: _load_session(event, home).reset_context())


def _run_with_home(event: HookEvent, step: Callable[[str], None]) -> None:
    if event.get_string("agent_id") or not os.path.isdir(get_private_home_directory()):
        return
    from claude_memory.private_memory.home import find_home

    try:
        if home := find_home():
            step(home)
    except Exception:
        event.report_problem(READ_PROBLEM)


def _send_passages(event: HookEvent, prompt: Prompt, home: str) -> None:
    from claude_memory.private_memory.retrieval import retrieve_private_passages

    retrieval = retrieve_private_passages(home, prompt, event.cwd)
    if not retrieval.kind or not (session := _claim_session(event, home)):
        return
    event.send_passages(TITLE.format(home=home), retrieval.passages, session)
    for message in retrieval.messages:
        if session.add_if_new(IN_CONTEXT, message):
            event.append_context(f"The user's private memory. {message}")
    if retrieval.has_unread_files:
        event.report_problem(READ_PROBLEM)


def _send_preferences(event: HookEvent, commands: Sequence[SimpleCommand], home: str) -> None:
    from claude_memory.private_memory import retrieval

    passages = retrieval.query_private_index(
        home, lambda index: retrieval.select_command_preferences(index, commands)
    )
    if not passages or not (session := _claim_session(event, home)):
        return
    # Without a record, every command would repeat them, and a held one would never run.
    if session.is_writable():
        event.send_passages(TITLE.format(home=home), session.claim_passages(passages), session)


def _claim_session(event: HookEvent, home: str) -> SessionState | None:
    """Return the private state, or None if another installation of the hook has this event."""
    session = _load_session(event, home)
    if not event.corpus:  # With no project, only this state can hold the claim.
        event.session = session
        if not event.claim_event():
            return None
    return session


def _load_session(event: HookEvent, home: str) -> SessionState:
    """Write only to a cache directory that is not a symlink, and that git ignores."""
    from claude_memory.private_memory.home import CACHE_DIRECTORY

    directory = os.path.join(home, CACHE_DIRECTORY)
    if os.path.isfile(os.path.join(directory, ".gitignore")) and not os.path.islink(directory):
        return SessionState(directory, event.session_key)
    return SessionState("", "")
