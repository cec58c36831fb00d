"""The `claude_memory_hook` program: an event on stdin, one JSON object or nothing on stdout.

It has no argument parser and never exits with 2, which would erase the user's prompt.
"""

import faulthandler
import gc
import os
import sys
import time

from claude_memory.core import __version__
from claude_memory.core.c_modules import allocate_lock, decode_json, encode_json, start_new_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from claude_memory.hooks.event import HookEvent

STDIN_SECONDS = 2
DEADLINE_SECONDS = 8
MAX_PAYLOAD_BYTES = 64 * 2**20
# The module in `handlers/` for each event.
HANDLERS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt",
    "InstructionsLoaded": "instructions_loaded",
    "PreToolUse": "tool_call",
    "PostToolUse": "tool_result",
    "PostToolUseFailure": "tool_result",
    "SubagentStart": "subagent_start",
}


class _Watchdog:
    """Ends the process at the deadline, with whatever reply has been built."""

    def __init__(self) -> None:
        self.has_payload = False
        self.event: HookEvent | None = None
        self._stdout_lock = allocate_lock()

    def write_reply(self, reply: dict[str, object]) -> None:
        self._stdout_lock.acquire()  # Never released: only one thread may reply.
        if reply:
            with open(1, "wb", closefd=False) as stdout:
                stdout.write(encode_json(reply).encode() + b"\n")

    def enforce_deadline(self) -> NoReturn:
        try:
            time.sleep(STDIN_SECONDS)
            if self.has_payload:
                time.sleep(DEADLINE_SECONDS - STDIN_SECONDS)
            if self.event:
                self.event.handle_timeout()
                self.write_reply(self.event.build_reply())
        finally:
            os._exit(0)


def main() -> NoReturn:
    try:
        gc.disable()  # The process ends before garbage could matter.
        watchdog = _Watchdog()
        start_new_thread(watchdog.enforce_deadline, ())
        # A regular expression can block that thread. This timer does not need the interpreter.
        null_descriptor = os.open(os.devnull, os.O_WRONLY)
        faulthandler.dump_traceback_later(DEADLINE_SECONDS + 1, exit=True, file=null_descriptor)
        payload = _read_payload()
        watchdog.has_payload = True
        watchdog.write_reply(handle_payload(payload, watchdog))
    finally:
        os._exit(0)  # Also skips the interpreter's shutdown, a tenth of the run time.


def handle_payload(payload: dict[str, Any], watchdog: _Watchdog | None = None) -> dict[str, object]:
    """Run the handler of `payload`, and return the reply."""
    event_name = payload.get("hook_event_name")
    if event_name == "Probe":
        return {"claude_memory": __version__}
    start_time = time.perf_counter()
    agent_name = _identify_other_agent(payload)
    handler_name = "other_agents" if agent_name else _find_handler_name(payload)
    if handler_name is None:
        return {}
    try:
        event = _create_event(payload, agent_name)
    except OSError, ValueError:  # Its `cwd` is not a directory, so it has no project.
        return {}
    if watchdog:
        watchdog.event = event
    try:
        handler = __import__(f"{__name__}.handlers.{handler_name}", fromlist=["handle_event"])
        handler.handle_event(event)
    except Exception as error:
        event.report_problem(f"the {event_name} hook failed ({type(error).__name__}: {error})")
    event.record_metrics(time.perf_counter() - start_time)
    return event.build_reply()


def _identify_other_agent(payload: dict[str, Any]) -> str | None:
    """Return the name of the calling agent, or None for Claude Code.

    Copilot CLI, Cursor and VS Code also run Claude Code's hooks, which pass no name.
    """
    name = sys.argv[1] if sys.argv[1:] else None
    if name not in (None, "copilot"):
        return name
    if "cursor_version" in payload:
        return "cursor"
    # One agent can be started from another's shell, and then inherits its variables.
    session_id = os.environ.get("CLAUDE_CODE_SESSION_ID")
    if not name and session_id and session_id == payload.get("session_id"):
        return None
    if os.environ.get("COPILOT_CLI"):
        return "copilot"
    if name or "timestamp" in payload:  # Claude Code sends no timestamp.
        return "vscode"
    return None


def _create_event(payload: dict[str, Any], agent_name: str | None) -> HookEvent:
    if agent_name:
        from claude_memory.hooks.agent_event import AgentEvent

        return AgentEvent(payload, agent_name)
    from claude_memory.hooks.event import HookEvent

    return HookEvent(payload)


def _find_handler_name(payload: dict[str, Any]) -> str | None:
    handler_name = HANDLERS.get(str(payload.get("hook_event_name")))
    tool_input = payload.get("tool_input")
    if handler_name == "tool_call" and isinstance(tool_input, dict) and "command" in tool_input:
        # Most commands are never held, and that is known without opening the project.
        from claude_memory.text.command_actions import is_irreversible
        from claude_memory.text.shell import parse_command_line

        if not any(map(is_irreversible, parse_command_line(str(tool_input["command"])))):
            return None
    return handler_name


def _read_payload() -> dict[str, Any]:
    """Read stdin up to one complete JSON value, since a client may leave the pipe open."""
    data = bytearray()
    while len(data) < MAX_PAYLOAD_BYTES and (block := os.read(0, 2**20)):
        data += block
        if block.rstrip().endswith(b"}"):
            try:
                payload = decode_json(data.decode(errors="replace").lstrip("\ufeff"))
            except ValueError:
                continue
            return payload if isinstance(payload, dict) else {}
    return {}
