"""Adds and removes the managed hooks in settings files."""

from typing import NamedTuple

from claude_memory.claude_code.settings import LOCAL_SETTINGS, SHARED_SETTINGS
from claude_memory.install.hook_commands import (
    CLAUDE_CODE,
    CURSOR_COMMAND,
    POLYGLOT_PREFIX,
    PROGRAM,
    Client,
    Hook,
    build_session_start_command,
    is_session_start_command,
)
from claude_memory.install.install_source import get_install_source
from claude_memory.install.symlink_policy import authorize_path
from claude_memory.transaction.json_editor import JsonEditor
from claude_memory.transaction.plan import Plan

PROJECT_SETTINGS_PATHS = (SHARED_SETTINGS, LOCAL_SETTINGS)
_COMMAND_PREFIXES = (f"command -v {PROGRAM} ", f"if command -v {PROGRAM} ")
_FLAT_FORMAT_VERSION = 1


class ManagedHandler(NamedTuple):
    group_index: int
    handler_index: int | None  # None if the handler has no matcher group.
    hook: Hook


def plan_hooks(plan: Plan, path: str, client: Client = CLAUDE_CODE) -> None:
    """Add the hooks of `client` to the settings file `path`, and replace outdated ones."""
    settings = _read_settings(plan, path, client)
    if client is CLAUDE_CODE:
        client = client.replace_command("SessionStart", _choose_session_start_command(plan, path))
    if client.is_flat and "version" not in settings.value:
        settings.set_value(("version",), _FLAT_FORMAT_VERSION)
    for event, hook in client.hooks.items():
        installed_hooks = [handler.hook for handler in find_managed_handlers(settings, event)]
        if installed_hooks != [hook]:
            _remove_managed_handlers(settings, event)
            settings.append_item(("hooks", event), client.build_matcher_group(event))
    plan.write_file(path, settings.data)


def plan_hook_removal(plan: Plan, path: str, client: Client = CLAUDE_CODE) -> None:
    """Remove the managed hooks from `path`, and delete the file if nothing else is in it."""
    if not has_hooks(plan, path):
        return
    settings = _read_settings(plan, path, client)
    events = [event for event in client.hooks if find_managed_handlers(settings, event)]
    if not events:
        return
    for event in events:
        _remove_managed_handlers(settings, event)
        if not settings.value["hooks"][event]:
            settings.remove_value(("hooks", event))
    if not settings.value["hooks"]:
        settings.remove_value(("hooks",))
    is_empty = not settings.value or (client.is_flat and list(settings.value) == ["version"])
    if not is_empty or (plan.root / path).is_symlink():
        plan.write_file(path, settings.data)
    else:
        plan.delete_file(path)


def has_hooks(plan: Plan, path: str) -> bool:
    """Search `path` without parsing it, so that an invalid file with no managed hook is skipped."""
    if not (plan.root / path).is_file() or not authorize_path(plan, path):
        return False
    return PROGRAM.encode() in (plan.read_file(path) or b"")


def find_managed_handlers(settings: JsonEditor, event: str) -> list[ManagedHandler]:
    """Identify handlers by command, because Claude Code drops marker keys when it saves a file."""
    handlers = []
    for group_index, group in enumerate(settings.value.get("hooks", {}).get(event, [])):
        entries = enumerate(group["hooks"]) if "hooks" in group else [(None, group)]
        for handler_index, handler in entries:
            command = str(handler.get("command")) if isinstance(handler, dict) else ""
            if _is_managed_command(command):
                hook = Hook(command, group.get("matcher") or None)
                handlers.append(ManagedHandler(group_index, handler_index, hook))
    return handlers


def validate_settings(settings: JsonEditor, client: Client) -> None:
    """Reject a value of the wrong type: one can make Claude Code ignore all hooks in the file."""
    is_strict = client is CLAUDE_CODE
    object_keys = ("hooks", "permissions", "env", "enabledPlugins") if is_strict else ("hooks",)
    for key in object_keys:
        if not isinstance(settings.value.get(key, {}), dict):
            raise settings.build_error((key,), "must be an object")
    for event in settings.value.get("hooks", {}):
        if is_strict or event in client.hooks:
            _validate_matcher_groups(settings, event, client)


def _is_managed_command(command: str) -> bool:
    if command.startswith(POLYGLOT_PREFIX):
        return PROGRAM in command
    return command in (PROGRAM, CURSOR_COMMAND) or command.startswith(_COMMAND_PREFIXES)


def _validate_matcher_groups(settings: JsonEditor, event: str, client: Client) -> None:
    groups = settings.value["hooks"][event]
    if not isinstance(groups, list):
        raise settings.build_error(("hooks", event), "must be a list")
    for index, group in enumerate(groups):
        default: list[object] | None = [] if client.is_flat else None
        if not isinstance(group, dict) or not isinstance(group.get("hooks", default), list):
            problem = "must be an object"
            if not client.is_flat:
                problem += ' with a "hooks" list'
            raise settings.build_error(("hooks", event, index), problem)


def _read_settings(plan: Plan, path: str, client: Client) -> JsonEditor:
    authorize_path(plan, path)
    settings = JsonEditor(plan.read_file(path), path)
    validate_settings(settings, client)
    return settings


def _choose_session_start_command(plan: Plan, path: str) -> str:
    """Reuse an installed command, so that `init` from another install source changes nothing.

    Both project files get the same command, which Claude Code then runs only once.
    """
    candidate_paths = PROJECT_SETTINGS_PATHS if path in PROJECT_SETTINGS_PATHS else (path,)
    for candidate_path in candidate_paths:
        if not has_hooks(plan, candidate_path):
            continue
        settings = _read_settings(plan, candidate_path, CLAUDE_CODE)
        for handler in find_managed_handlers(settings, "SessionStart"):
            if is_session_start_command(handler.hook.command):
                return handler.hook.command
    return build_session_start_command(get_install_source())


def _remove_managed_handlers(settings: JsonEditor, event: str) -> None:
    for group_index, handler_index, _ in reversed(find_managed_handlers(settings, event)):
        group = settings.value["hooks"][event][group_index]
        if handler_index is None or len(group["hooks"]) == 1:
            settings.remove_value(("hooks", event, group_index))
        else:
            settings.remove_value(("hooks", event, group_index, "hooks", handler_index))
