"""PostToolUse and PostToolUseFailure: sends the passages for the files and commands in use."""

import os

from claude_memory.hooks.client_context import list_lazily_loaded_paths, record_startup_files
from claude_memory.hooks.delivery import list_command_paths, send_for_tool_result
from claude_memory.hooks.event import HookEvent
from claude_memory.hooks.private_memory import send_command_preferences
from claude_memory.hooks.session_state import IN_CONTEXT
from claude_memory.hooks.transcript import Transcript, reset_after_rewind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.storage.reader import IndexReader
    from claude_memory.text.shell import SimpleCommand

_FILE_READERS = ("cat", "head", "tail", "nl", "grep")
_TASK_RECORDED = "task"


def handle_event(event: HookEvent) -> None:
    if event.get_value("is_interrupt"):
        return
    commands: list[SimpleCommand] = []
    error_text = ""
    if command_line := event.get_string("tool_input", "command"):
        from claude_memory.text.shell import parse_command_line

        commands = parse_command_line(command_line)
        paths = list_command_paths(event, commands)
        error_text = event.get_string("error")
        is_client_read = len(paths) == 1 and _is_simple_read(commands)
    else:
        paths = _list_tool_paths(event)
        is_client_read = True
    if not (paths or commands) or not event.claim_event():
        return

    def send_passages(index: IndexReader) -> None:
        record_startup_files(event, index)
        _record_task_passages(event, index)
        if paths and not commands:
            event.session.add_values(IN_CONTEXT, _list_seen_digests(event, index, paths[0]))
        # InstructionsLoaded records these, but it may run after this hook.
        loading_paths = list_lazily_loaded_paths(index, paths) if is_client_read else []
        withheld_digests = set(index.get_digests(loading_paths))
        send_for_tool_result(event, index, paths, commands, error_text, withheld_digests)

    if event.corpus:
        reset_after_rewind(event, Transcript(event.get_string("transcript_path")))
        event.corpus.query_index(send_passages)
    send_command_preferences(event, commands)


def _list_tool_paths(event: HookEvent) -> list[str]:
    tool_paths = (event.get_string("tool_input", key) for key in ("file_path", "notebook_path"))
    return [path for path in map(event.resolve_project_path, tool_paths) if path]


def _is_simple_read(commands: list[SimpleCommand]) -> bool:
    """Return whether the client loads path rules for `commands`, as it does for Read."""
    if len(commands) != 1 or commands[0].redirected_paths:
        return False
    program, arguments = commands[0].program, commands[0].arguments
    return program in _FILE_READERS or (program == "sed" and arguments[:1] == ["-n"])


def _list_seen_digests(event: HookEvent, index: IndexReader, path: str) -> list[str]:
    """If `path` is itself memory, return the passages that the agent just read or wrote whole."""
    if event.get_string("tool_name") == "Write":
        return index.get_digests([path])
    start = event.get_value("tool_response", "file", "startLine")
    line_count = event.get_value("tool_response", "file", "numLines")
    if isinstance(start, int) and isinstance(line_count, int):
        end = start + line_count - 1
        event.record_load(index, path, "read", start, end)
        return index.get_digests([path], start, end)
    return []


def _record_task_passages(event: HookEvent, index: IndexReader) -> None:
    """In a subagent, record the passages that were appended to its task."""
    agent_id = event.get_string("agent_id")
    if not agent_id.isalnum() or event.session.has_value(IN_CONTEXT, _TASK_RECORDED):
        return
    from claude_memory.retrieval.formatting import find_quoted_ranges

    session_directory = event.get_string("transcript_path").removesuffix(".jsonl")
    transcript = Transcript(os.path.join(session_directory, "subagents", f"agent-{agent_id}.jsonl"))
    if task := transcript.read_first_prompt():
        digests = [_TASK_RECORDED]
        for path, start, end in find_quoted_ranges(task):
            digests += index.get_digests([path], start, end)
        event.session.add_values(IN_CONTEXT, digests)
