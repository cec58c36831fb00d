"""Reads small parts of a Claude Code transcript. Nothing from it is stored."""

import os

from claude_memory.core.c_modules import decode_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from claude_memory.hooks.event import HookEvent

WINDOW_BYTES = 96 * 1024  # One row can reach 59 KB.


class Transcript:
    def __init__(self, path: str) -> None:
        self._path = path
        # A pipe or a device could block the hook.
        self.size = os.path.getsize(path) if path and os.path.isfile(path) else 0

    def read_last_reply(self) -> str:
        for line in reversed(self._read_lines(self.size - WINDOW_BYTES, self.size)):
            if b'"assistant"' in line and b'"text"' in line:
                row = _decode_row(line)
                if row.get("type") == "assistant" and (text := _get_text(row)):
                    return text
        return ""

    def read_first_prompt(self) -> str:
        for line in self._read_lines(0, WINDOW_BYTES):
            row = _decode_row(line)
            if row.get("type") == "user":
                return _get_text(row)
        return ""

    def has_rewind_after(self, offset: int) -> bool:
        """Return whether a prompt after byte `offset` branches off before the reply above it."""
        earlier_lines = self._read_lines(offset - WINDOW_BYTES // 2, offset)
        lines = [*earlier_lines, *self._read_lines(offset, offset + WINDOW_BYTES // 2)]
        for index in range(len(earlier_lines), len(lines)):
            if _is_prompt_row(lines[index]) and _skips_reply(lines[index], lines[:index]):
                return True
        return False

    def has_withdrawn_prompt(self, prompt_id: str) -> bool:
        """Return whether the last row is a typed prompt other than `prompt_id`, with no reply.

        Escape before the first reply removes the prompt, and its hook text, from the conversation.
        """
        for line in reversed(self._read_lines(self.size - WINDOW_BYTES, self.size)):
            if b'"parentUuid"' not in line or (
                b'"user"' not in line and b'"assistant"' not in line
            ):
                continue
            row = _decode_row(line)
            if row.get("type") in ("user", "assistant"):
                origin = row.get("origin")
                is_typed = isinstance(origin, dict) and origin.get("kind") == "human"
                # The client's own commands are tagged, and never get a reply.
                is_command = _get_text(row).startswith(("<command-", "<bash-"))
                return is_typed and not is_command and row.get("promptId") != prompt_id
        return False

    def _read_lines(self, start: int, end: int) -> list[bytes]:
        start, end = max(start, 0), min(end, self.size)
        if start >= end:
            return []
        try:
            with open(self._path, "rb") as file:
                file.seek(start)
                return file.read(end - start).splitlines()
        except OSError:
            return []


def reset_after_rewind(event: HookEvent, transcript: Transcript) -> None:
    """Reset the state of every store if the conversation has lost turns since the last prompt.

    `/rewind` and `--resume-session-at` keep the session id, and leave no trace until the next
    prompt has been sent. The first event that can detect them is therefore the one after that.
    """
    if event.get_string("agent_id"):
        return
    is_rewound = transcript.has_rewind_after(event.session.transcript_offset)
    if not is_rewound and event.name == "UserPromptSubmit":
        is_rewound = transcript.has_withdrawn_prompt(event.get_string("prompt_id"))
    if is_rewound:
        from claude_memory.hooks.auto_memory import start_auto_memory
        from claude_memory.hooks.private_memory import start_private_memory

        event.has_lost_context = True
        event.session.reset_context()
        event.session.start_turn(transcript.size)
        event.run_isolated("auto-memory", start_auto_memory)
        start_private_memory(event)


def _is_prompt_row(line: bytes) -> bool:
    if b'"user"' not in line or b'"parentUuid"' not in line or b'"tool_result"' in line:
        return False
    row = _decode_row(line)
    return row.get("type") == "user" and not row.get("isMeta")


def _skips_reply(prompt_line: bytes, earlier_lines: list[bytes]) -> bool:
    parent_id = _decode_row(prompt_line).get("parentUuid")
    for line in reversed(earlier_lines):
        if b'"uuid"' in line:
            row = _decode_row(line)
            if parent_id and row.get("uuid") == parent_id:
                if row.get("type") != "attachment":
                    return False
                # On a resume, the text of SessionStart is the first row of the new branch.
                parent_id = row.get("parentUuid")
            elif row.get("type") == "assistant":
                return True
    return False


def _decode_row(line: bytes) -> dict[str, Any]:
    try:
        row = decode_json(line.decode(errors="replace"))
    except ValueError:  # A window starts and ends in the middle of a row.
        return {}
    return row if isinstance(row, dict) else {}


def _get_text(row: dict[str, Any]) -> str:
    message = row.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    if isinstance(content, list):
        texts = (block.get("text") for block in content if isinstance(block, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""
