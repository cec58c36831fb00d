"""Locates the auto-memory directory as Claude Code does, without git. On the prompt path."""

import os

from claude_memory.claude_code.settings import (
    LOCAL_SETTINGS,
    SHARED_SETTINGS,
    get_user_settings_path,
    list_managed_settings_paths,
    read_settings,
)
from claude_memory.core.paths import get_claude_config_directory, hash_path, resolve_within
from claude_memory.core.project_paths import find_main_checkout

INDEX_NAME = "MEMORY.md"
MAX_SLUG_LENGTH = 200
_BASE_36_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class AutoMemoryLocation:
    """The auto-memory directory of a client started in `start_directory`, a resolved path."""

    def __init__(self, start_directory: str) -> None:
        checkout = find_main_checkout(start_directory)
        user_settings_path = get_user_settings_path()
        managed_paths = list_managed_settings_paths()
        settings_paths = [
            user_settings_path,
            os.path.normpath(os.path.join(start_directory, SHARED_SETTINGS)),
            os.path.normpath(os.path.join(start_directory, LOCAL_SETTINGS)),
            os.path.normpath(os.path.join(checkout, LOCAL_SETTINGS)),
            *managed_paths,
        ]
        self.is_enabled = True
        self.settings_path: str | None = None  # The settings file that sets the directory.
        configured_directory = None
        for path in dict.fromkeys(settings_paths):
            settings = read_settings(path, required_text="autoMemory")
            if "autoMemoryEnabled" in settings:
                self.is_enabled = settings["autoMemoryEnabled"] is not False
            if "autoMemoryDirectory" in settings:
                configured_directory = _parse_directory_setting(settings["autoMemoryDirectory"])
                self.settings_path = path if configured_directory else None
        self.directory = configured_directory or os.path.join(
            get_claude_config_directory(), "projects", _slugify_path(checkout), "memory"
        )
        self.is_set_by_project = self.settings_path not in (
            None,
            user_settings_path,
            *managed_paths,
        )
        disable_flag = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "")
        if disable_flag.strip().lower() in ("1", "true", "yes", "on"):
            self.is_enabled = False

    def is_untrusted(self) -> bool:
        """Return whether a setting that can come with a clone points outside the project.

        Runs git if the setting is in the local settings file.
        """
        if not (self.settings_path and self.is_set_by_project):
            return False
        project_root = os.path.dirname(os.path.dirname(self.settings_path))
        if resolve_within(project_root, self.directory):
            return False
        if os.path.basename(self.settings_path) == os.path.basename(SHARED_SETTINGS):
            return True
        from pathlib import Path

        from claude_memory.core import git

        real_path = Path(os.path.realpath(self.settings_path))
        return bool(git.list_files(real_path.parent, f":(icase,literal){real_path.name}"))


def get_state_directory(note_directory: str) -> str:
    """Return the directory for the search index, journal and undo data of `note_directory`.

    They are as personal as the notes, so they are stored outside every project.
    """
    config_directory = get_claude_config_directory()
    return os.path.join(config_directory, "claude_memory", "auto-memory", hash_path(note_directory))


def create_state_directory(note_directory: str) -> str:
    state_directory = get_state_directory(note_directory)
    if not os.path.isdir(state_directory):
        os.makedirs(state_directory, mode=0o700, exist_ok=True)
        with open(os.path.join(state_directory, ".gitignore"), "wb") as file:
            file.write(b"*\n")  # ~/.claude is often part of a dotfiles repository.
    return state_directory


def _slugify_path(path: str) -> str:
    """Return the client's directory name for `path`."""
    parts = []
    for character in path:
        if character.isascii() and character.isalnum():
            parts.append(character)
        elif character > "\uffff":
            parts.append("--")  # The client replaces each UTF-16 code unit.
        else:
            parts.append("-")
    slug = "".join(parts)
    if len(slug) <= MAX_SLUG_LENGTH:
        return slug
    return f"{slug[:MAX_SLUG_LENGTH]}-{_format_base_36(_compute_string_hash(path))}"


def _compute_string_hash(text: str) -> int:
    """Return the absolute value of the signed 32-bit hash of the UTF-16 code units of `text`."""
    code_units = memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]  # Skip the BOM.
    hash_value = 0
    for code_unit in code_units:
        hash_value = (hash_value * 31 + code_unit) % 2**32
    return min(hash_value, 2**32 - hash_value)


def _format_base_36(number: int) -> str:
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = _BASE_36_DIGITS[digit] + digits
    return digits or "0"


def _parse_directory_setting(value: object) -> str | None:
    """Return `value` as an absolute path, or None if the client rejects it."""
    if not isinstance(value, str) or not value.isprintable():
        return None
    if value.startswith(("~/", "~\\")):
        value = os.path.expanduser(value)
    directory = os.path.normpath(value)
    is_root_or_home = directory in (os.path.dirname(directory), os.path.expanduser("~"))
    if is_root_or_home or not os.path.isabs(directory):
        return None
    return directory
