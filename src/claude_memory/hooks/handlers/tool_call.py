"""PreToolUse: holds an irreversible command once, or adds passages to a subagent's task.

It never allows a call, so the user's permission rules always apply.
"""

from claude_memory.hooks.client_context import (
    is_setting_enabled,
    list_startup_paths,
    record_startup_files,
)
from claude_memory.hooks.delivery import build_hold_reason
from claude_memory.hooks.event import HookEvent
from claude_memory.hooks.private_memory import send_command_preferences
from claude_memory.hooks.session_state import IN_CONTEXT, SessionState
from claude_memory.hooks.transcript import Transcript, reset_after_rewind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.storage.reader import IndexReader


def handle_event(event: HookEvent) -> None:
    if not (event.corpus and event.claim_event()):
        return
    if event.get_string("tool_input", "command"):
        event.corpus.query_index(lambda index: _hold_command(event, index))
    elif event.get_string("tool_input", "prompt"):
        event.corpus.query_index(lambda index: _extend_task(event, index))


def _hold_command(event: HookEvent, index: IndexReader) -> None:
    from claude_memory.text.shell import parse_command_line

    if not is_setting_enabled(index, "hold_commands"):
        return
    reset_after_rewind(event, Transcript(event.get_string("transcript_path")))
    record_startup_files(event, index)
    commands = parse_command_line(event.get_string("tool_input", "command"))
    if reason := build_hold_reason(event, index, commands, send_command_preferences):
        event.specific_output = {"permissionDecision": "deny", "permissionDecisionReason": reason}


def _extend_task(event: HookEvent, index: IndexReader) -> None:
    """SubagentStart does not say which task it is for, so the passages travel in the task."""
    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.retrieval.prompt_router import select_passages

    task = event.get_string("tool_input", "prompt")
    startup_paths = list_startup_paths(
        event, index, event.get_string("tool_input", "subagent_type")
    )
    event.session = SessionState("", "")  # The subagent has none of its parent's context.
    event.session.add_values(IN_CONTEXT, index.get_digests(startup_paths))
    prompt = Prompt(task, index.root, event.relative_cwd)
    selection = select_passages(index, prompt, is_new=event.session.is_new_passage)
    title = "Project memory for this task (paths are from the project root):"
    if event.send_passages(title, selection.passages):
        extended_task = f"{task}\n\n{event.take_context()}"
        updated_input = event.payload["tool_input"] | {"prompt": extended_task}
        event.specific_output = {"updatedInput": updated_input}
