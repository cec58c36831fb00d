"""Translates the payloads and replies of other agents from and to those of Claude Code."""

import os

from claude_memory.hooks.event import HookEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Codex cuts the middle from text over 10,000 bytes, and Copilot CLI truncates it in a tool result.
MAX_CONTEXT_BYTES = 9_500
# For the agents whose first prompt also carries the outline. They do not limit a prompt's context.
MAX_PROMPT_CONTEXT_BYTES = 2 * MAX_CONTEXT_BYTES
_EVENT_NAMES = {
    "BeforeAgent": "UserPromptSubmit",
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "PreCompress": "PreCompact",
    "sessionStart": "SessionStart",
    "postToolUse": "PostToolUse",
    "preCompact": "PreCompact",
}
_EVENT_ID_KEYS = ("timestamp", "turn_id", "generation_id", "tool_use_id", "source", "prompt")


class AgentEvent(HookEvent):
    """An event of an agent other than Claude Code. It has no access to personal memory."""

    def __init__(self, payload: dict[str, Any], agent_name: str) -> None:
        super().__init__(_normalize_payload(payload, agent_name))
        self.agent_name = agent_name
        self._client_event_name = self.name
        self.name = _EVENT_NAMES.get(self.name, self.name)
        # The others drop the context of SessionStart in some cases, such as after /clear.
        self.accepts_start_context = agent_name in ("codex", "cursor", "vscode")
        self.accepts_prompt_context = agent_name not in ("cursor", "vscode")
        self.max_context_units = MAX_CONTEXT_BYTES
        if self.name == "UserPromptSubmit" and not self.accepts_start_context:
            self.max_context_units = MAX_PROMPT_CONTEXT_BYTES
        if self.corpus:
            self.corpus.include_personal = False

    def count_units(self, text: str) -> int:
        return len(text.encode(errors="replace"))

    def claim_event(self) -> bool:
        """These agents run the hook once for each settings file, even if the commands are equal."""
        values = [self.name, self.get_value("tool_input"), *map(self.get_value, _EVENT_ID_KEYS)]
        self._is_duplicate = not self.session.claim_event(repr(values), str(os.getpid()))
        return not self._is_duplicate

    def build_reply(self) -> dict[str, object]:
        reply: dict[str, Any] = super().build_reply()
        output = reply.pop("hookSpecificOutput", {})
        output.pop("hookEventName", None)
        if self.agent_name == "cursor":
            return {"additional_context": output["additionalContext"]} if output else {}
        if self.agent_name in ("copilot", "opencode"):
            return dict(output)
        if self.agent_name == "gemini" and "permissionDecision" in output:
            return reply | {"decision": "deny", "reason": output["permissionDecisionReason"]}
        if output:
            reply["hookSpecificOutput"] = {"hookEventName": self._client_event_name, **output}
        return reply


def _normalize_payload(payload: dict[str, Any], agent_name: str) -> dict[str, Any]:
    session_id = payload.get("session_id") or payload.get("sessionId")
    fields = {
        "hook_event_name": payload.get("hook_event_name") or payload.get("hookEventName"),
        "session_id": payload.get("conversation_id") or session_id,
    }
    if agent_name == "cursor" and not payload.get("cwd"):  # A user's hooks run in ~/.cursor.
        roots = payload.get("workspace_roots")
        first_root = roots[0] if isinstance(roots, list) and roots else None
        fields["cwd"] = os.environ.get("CURSOR_PROJECT_DIR") or first_root
    return payload | fields
