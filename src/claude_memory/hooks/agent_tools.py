"""Extracts the command, paths and error from a tool event of another agent."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.hooks.event import HookEvent

MAX_PATCH_PATHS = 20
_PATH_KEYS = ("file_path", "filePath", "path")
_PATCH_KEYS = ("command", "patchText", "input")
_PATCH_START = "*** Begin Patch"
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
# The shell output of Copilot CLI, Gemini CLI and Cursor. Each has the exit code in the text.
_OUTPUT_KEY_PATHS = (
    ("tool_result", "text_result_for_llm"),
    ("tool_response", "llmContent"),
    ("tool_output",),
)
_FAILURE_PATTERN = r'(?m)with exit code [1-9]\d*>|^Exit Code: [1-9]|"exitCode": ?[1-9]'


def get_command_line(event: HookEvent) -> str:
    """Return the shell command. A patch tool or an editor tool can have a `command` too."""
    if _list_tool_paths(event):
        return ""
    return event.get_string("tool_input", "command")


def list_project_paths(event: HookEvent) -> list[str]:
    """Return the project files that a tool other than the shell has read or written."""
    return [path for path in map(event.resolve_project_path, _list_tool_paths(event)) if path]


def get_error_text(event: HookEvent) -> str:
    """Return the output of a command that failed, or ""."""
    for key_path in _OUTPUT_KEY_PATHS:
        if output := event.get_string(*key_path):
            import re

            return output if re.search(_FAILURE_PATTERN, output) else ""
    return event.get_string("error")


def _list_tool_paths(event: HookEvent) -> list[str]:
    texts = [event.get_string("tool_input", key) for key in _PATCH_KEYS]
    for text in (event.get_string("tool_input"), *texts):
        if text.lstrip().startswith(_PATCH_START):
            headers = [line for line in text.splitlines() if line.startswith(_PATCH_HEADERS)]
            return [header.partition(": ")[2] for header in headers[:MAX_PATCH_PATHS]]
    return [path for key in _PATH_KEYS if (path := event.get_string("tool_input", key))]
