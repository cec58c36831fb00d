"""The hook definitions for each client and for the Claude Code plugin."""

import re
from typing import Any, NamedTuple
from zlib import crc32

from claude_memory.install.install_source import SOURCE_PATTERN, format_install_hint

PROGRAM = "claude_memory_hook"
PLUGIN_NAME = "memory-router"
TIMEOUT_SECONDS = 10
# Claude Code merges identical commands from its settings files, and runs all that differ. Each
# distinct command sets its own value, so that the hook can let only one of them answer an event.
HOOK_ID_VARIABLE = "CLAUDE_MEMORY_HOOK_ID"
# Committed settings can still hold this command. It works, because it falls back to PROGRAM.
FORMAT_1_COMMAND = (
    f"command -v {PROGRAM} >/dev/null && {{ {PROGRAM}_direct 2>/dev/null || {PROGRAM}; }} || true"
)
CURSOR_COMMAND = f"{PROGRAM} cursor"
POLYGLOT_PREFIX = 'echo "\\" >$null; '
_PLUGIN_INSTALL_HINT = (
    f"The {PLUGIN_NAME} plugin needs the claude_memory program, which is not on your PATH. "
    f"To install it, {format_install_hint(None)}, which is also the plugin marketplace."
)
# A hook in one of these files prints its own install hint.
_SETTINGS_GLOBS = (
    '"$CLAUDE_PROJECT_DIR"/.claude/settings*.json '
    '"${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json"'
)


class Hook(NamedTuple):
    command: str
    matcher: str | None = None


class Client(NamedTuple):
    title: str
    hooks: dict[str, Hook]  # By event name.
    timeout: int = TIMEOUT_SECONDS  # In the client's own unit.
    is_flat: bool = False  # Whether handlers have no matcher group, in a file with a `version`.

    def build_matcher_group(self, event: str) -> dict[str, Any]:
        """Return the settings entry for `event`."""
        hook = self.hooks[event]
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        handler = {"type": "command", "command": hook.command, "timeout": self.timeout}
        if self.is_flat:
            return matcher | handler
        return matcher | {"hooks": [handler]}

    def replace_command(self, event: str, command: str) -> Client:
        """Return a copy that runs `command` for `event`."""
        hook = self.hooks[event]._replace(command=command)
        return self._replace(hooks=self.hooks | {event: hook})


def build_hook_command(agent: str | None = None) -> str:
    """Return the command for `agent`, or for Claude Code if it is None.

    The command always exits 0, because exit code 2 would erase the user's prompt.
    """
    invocation = f"{PROGRAM} {agent}" if agent else PROGRAM
    # FORMAT_1_COMMAND fails in PowerShell, so only the POSIX command needs an id.
    assignment = "" if agent else f"{HOOK_ID_VARIABLE}=2 "
    posix_command = f"command -v {PROGRAM} >/dev/null && {assignment}{invocation} || true"
    return _build_polyglot_command(posix_command, invocation)


def build_session_start_command(source: str | None) -> str:
    """Return a command that runs the program, or tells the user to install it from `source`."""
    return _build_command_with_hint(
        "This project keeps its agent memory with claude_memory, which is not on your PATH. "
        f"To have that memory routed to your prompts, {format_install_hint(source)}."
    )


def is_session_start_command(command: str) -> bool:
    """Return whether `build_session_start_command` returns `command` for some source."""
    match = re.search(SOURCE_PATTERN, command)
    return command == build_session_start_command(match[0] if match else None)


def build_plugin_hooks() -> dict[str, Any]:
    """Return the content of plugin/hooks/hooks.json."""
    hint_condition = f" && ! grep -qs {PROGRAM} {_SETTINGS_GLOBS}"
    command = _build_command_with_hint(_PLUGIN_INSTALL_HINT, hint_condition)
    plugin = CLAUDE_CODE.replace_command("SessionStart", command)
    return {"hooks": {event: [plugin.build_matcher_group(event)] for event in plugin.hooks}}


def _build_command_with_hint(hint: str, hint_condition: str = "") -> str:
    hook_id = f"{crc32(hint.encode()):08x}"
    posix_command = (
        f"if command -v {PROGRAM} >/dev/null; then {HOOK_ID_VARIABLE}={hook_id} {PROGRAM}; "
        f"""elif grep -q '"startup"'{hint_condition}; then echo '{{"systemMessage":"{hint}"}}'; """
        "fi || true"
    )
    return _build_polyglot_command(posix_command, f"$env:{HOOK_ID_VARIABLE}='{hook_id}'; {PROGRAM}")


def _build_polyglot_command(posix_command: str, powershell_command: str) -> str:
    """Return one line for both shells, since a committed file serves every operating system.

    A backslash escapes a quote only in a POSIX shell, which therefore reads `powershell_command`
    as part of a string. PowerShell reads `posix_command` as part of a comment.
    """
    return (
        f"{POLYGLOT_PREFIX}try {{ {powershell_command} }} catch {{}}; exit 0 "
        f'#" >/dev/null; {posix_command}'
    )


# Older clients ignore a settings file that names an unknown event.
HOOKS = {
    "SessionStart": Hook(build_session_start_command(None)),
    "UserPromptSubmit": Hook(build_hook_command()),
    "InstructionsLoaded": Hook(build_hook_command()),
    "PostToolUse": Hook(
        build_hook_command(), "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"
    ),
    "PostToolUseFailure": Hook(build_hook_command(), "Bash|PowerShell"),
    "PreToolUse": Hook(build_hook_command(), "Agent|Task|Bash|PowerShell"),
    "SubagentStart": Hook(build_hook_command()),
}
CLAUDE_CODE = Client("Claude Code", HOOKS)
CODEX = Client(
    "Codex",
    {
        "SessionStart": Hook(build_hook_command("codex")),
        "UserPromptSubmit": Hook(build_hook_command("codex")),
        # Codex reports every shell, PowerShell included, as Bash.
        "PreToolUse": Hook(build_hook_command("codex"), "Bash"),
        "PostToolUse": Hook(build_hook_command("codex"), "Bash|apply_patch"),
    },
)
GEMINI = Client(
    "Gemini CLI",
    {
        "SessionStart": Hook(build_hook_command("gemini")),
        "BeforeAgent": Hook(build_hook_command("gemini")),
        "BeforeTool": Hook(build_hook_command("gemini"), "run_shell_command"),
        "AfterTool": Hook(
            build_hook_command("gemini"), "run_shell_command|read_file|write_file|replace"
        ),
        # The trigger "auto" fires on every turn, whether or not anything is compressed.
        "PreCompress": Hook(build_hook_command("gemini"), "manual"),
    },
    TIMEOUT_SECONDS * 1000,
)
COPILOT = Client(
    "GitHub Copilot CLI",
    {
        "SessionStart": Hook(build_hook_command("copilot")),
        "UserPromptSubmit": Hook(build_hook_command("copilot")),
        "PreToolUse": Hook(build_hook_command("copilot"), "Bash|PowerShell"),
        "PostToolUse": Hook(build_hook_command("copilot"), "Read|Edit|Write|Bash|PowerShell"),
        "PreCompact": Hook(build_hook_command("copilot")),
    },
    is_flat=True,
)
# Cursor embeds the command in shell code of its own, so it is one simple command. A failure of
# these events blocks nothing.
CURSOR = Client(
    "Cursor",
    {
        "sessionStart": Hook(CURSOR_COMMAND),
        "postToolUse": Hook(CURSOR_COMMAND),
        "preCompact": Hook(CURSOR_COMMAND),
    },
    is_flat=True,
)
