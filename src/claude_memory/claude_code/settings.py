"""Locates and reads Claude Code's settings files. On the prompt path."""

import os
import sys

from claude_memory.core.c_modules import decode_json
from claude_memory.core.paths import get_claude_config_directory
from claude_memory.core.project_paths import read_text_prefix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SHARED_SETTINGS = ".claude/settings.json"
LOCAL_SETTINGS = ".claude/settings.local.json"
# An organization's settings, which override all others.
MANAGED_SETTINGS_DIRECTORY = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")


def list_managed_settings_paths() -> list[str]:
    """Return the organization's settings files, lowest precedence first."""
    if not os.path.isdir(MANAGED_SETTINGS_DIRECTORY):
        return []
    paths = [os.path.join(MANAGED_SETTINGS_DIRECTORY, "managed-settings.json")]
    directory = os.path.join(MANAGED_SETTINGS_DIRECTORY, "managed-settings.d")
    try:
        names = sorted(name for name in os.listdir(directory) if name.endswith(".json"))
    except OSError:
        return paths
    return paths + [os.path.join(directory, name) for name in names]


def get_user_settings_path() -> str:
    return os.path.join(get_claude_config_directory(), "settings.json")


def list_settings_paths() -> list[str]:
    """Return the settings paths, lowest precedence first. A project's are relative to its root."""
    return [get_user_settings_path(), SHARED_SETTINGS, LOCAL_SETTINGS]


def read_settings(path: str, required_text: str = "") -> dict[str, Any]:
    """Return the settings in `path`, or {} if it is absent or invalid, as the client does.

    A file that does not contain `required_text` is not parsed, which saves time in a hook.
    """
    text = read_text_prefix(path)
    if required_text not in text:
        return {}
    try:
        settings = decode_json(text.lstrip("\ufeff"))
    except ValueError:
        return {}
    if not isinstance(settings, dict):
        return {}
    return settings
