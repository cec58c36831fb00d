"""Diagnoses the installed hooks from Claude Code's settings files, without running them."""

from pathlib import Path

from claude_memory.claude_code.settings import list_settings_paths
from claude_memory.core.errors import UnreadableError
from claude_memory.install.hook_commands import (
    CLAUDE_CODE,
    FORMAT_1_COMMAND,
    HOOKS,
    PLUGIN_NAME,
    build_hook_command,
)
from claude_memory.install.hook_settings import (
    PROJECT_SETTINGS_PATHS,
    find_managed_handlers,
    validate_settings,
)
from claude_memory.install.symlink_policy import is_symlink_allowed
from claude_memory.transaction.json_editor import JsonEditor
from claude_memory.transaction.plan import read_if_present


def find_settings_problem(root: Path) -> str | None:
    """Return why the settings of the project `root` run no known prompt hook, or None."""
    try:
        settings_by_path = _read_all_settings(root)
    except UnreadableError as error:
        return f"{error}. Claude Code runs no hook from that file"
    commands: set[str] = set()
    disabling_path = None
    for path, settings in settings_by_path.items():
        if "disableAllHooks" in settings.value:
            disabling_path = path if settings.value["disableAllHooks"] else None
        handlers = find_managed_handlers(settings, "UserPromptSubmit")
        commands.update(handler.hook.command for handler in handlers)
    if _is_plugin_enabled(settings_by_path):
        commands.add(build_hook_command())
    if not commands:
        return "no hooks are installed; `claude_memory init` installs them"
    if disabling_path:
        return f"disableAllHooks is set in {disabling_path}"
    # An unknown command can come from a clone, so it is never run.
    if commands.isdisjoint([build_hook_command(), FORMAT_1_COMMAND]):
        return (
            "the hook command is not one that `claude_memory init` writes, so it was not tested; "
            "run `claude_memory init` to replace it"
        )
    return None


def describe_outdated_hooks(root: Path) -> str | None:
    """Return a message if the hooks of the project `root` lack a current event or tool."""
    try:
        settings_by_path = _read_all_settings(root)
    except UnreadableError:
        return None  # `find_settings_problem` reports it.
    if _is_plugin_enabled(settings_by_path):
        return None
    installed_paths = [
        path
        for path, settings in settings_by_path.items()
        if any(find_managed_handlers(settings, event) for event in HOOKS)
    ]
    # Each project file must be complete: in a subdirectory, Claude Code reads only the local one.
    project_paths = [path for path in installed_paths if path in PROJECT_SETTINGS_PATHS]
    command = "claude_memory init" if project_paths else "claude_memory init --user"
    for path in project_paths or installed_paths:
        events = [event for event in HOOKS if not _is_event_covered(settings_by_path[path], event)]
        if events:
            return (
                f"the hooks in {path} are out of date for {', '.join(events)}; "
                f"run `{command}` again"
            )
    return None


def _read_all_settings(root: Path) -> dict[str, JsonEditor]:
    """Return the settings by path, in ascending order of precedence."""
    settings_by_path = {}
    for path in list_settings_paths():
        data = read_if_present(root / path) if is_symlink_allowed(root, path) else None
        settings_by_path[path] = JsonEditor(data, path)
        validate_settings(settings_by_path[path], CLAUDE_CODE)
    return settings_by_path


def _is_plugin_enabled(settings_by_path: dict[str, JsonEditor]) -> bool:
    plugins: dict[str, object] = {}
    for settings in settings_by_path.values():
        plugins |= settings.value.get("enabledPlugins", {})
    return any(enabled and name.startswith(f"{PLUGIN_NAME}@") for name, enabled in plugins.items())


def _is_event_covered(settings: JsonEditor, event: str) -> bool:
    """Return whether the managed handlers of `event` match everything that the current one does."""
    matchers = [handler.hook.matcher or "*" for handler in find_managed_handlers(settings, event)]
    installed_names = {name for matcher in matchers for name in str(matcher).split("|")}
    required_names = (HOOKS[event].matcher or "*").split("|")
    return "*" in installed_names or installed_names.issuperset(required_names)
