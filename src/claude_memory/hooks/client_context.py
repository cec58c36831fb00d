"""What Claude Code has loaded by itself, and which mandatory files it has not."""

from claude_memory.hooks.session_state import IN_CONTEXT
from claude_memory.retrieval.formatting import format_mandatory_files
from claude_memory.retrieval.triggers import match_path_triggers
from claude_memory.storage.schema import CURRENT, LOADED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from claude_memory.hooks.event import HookEvent
    from claude_memory.storage.reader import IndexReader

_STARTUP_RECORDED = "startup"
_AGENTS_WITHOUT_INSTRUCTIONS = ("Explore", "Plan")  # The client gives these no CLAUDE.md.


def list_startup_paths(event: HookEvent, index: IndexReader, agent_type: str) -> list[str]:
    """Return the memory files that the client gives an agent of `agent_type` at start."""
    if agent_type in _AGENTS_WITHOUT_INSTRUCTIONS:
        return []
    start_directory = event.resolve_project_path(event.start_directory)
    paths = []
    for file in index.list_startup_and_mandatory_files():
        # From a subdirectory, the client skips the imports that are outside it.
        is_reachable = not start_directory or file.path.startswith(f"{start_directory}/")
        if file.startup_load == LOADED or (file.startup_load and is_reachable):
            paths.append(file.path)
    if start_directory:
        paths += list_lazily_loaded_paths(index, [f"{start_directory}/"], nested_only=True)
    return paths


def record_startup_files(event: HookEvent, index: IndexReader, *, is_start: bool = False) -> None:
    """Record their text as in context. The client reads them once, so a later edit is new."""
    if is_start or not event.session.has_value(IN_CONTEXT, _STARTUP_RECORDED):
        paths = list_startup_paths(event, index, event.get_string("agent_type"))
        event.session.add_values(IN_CONTEXT, [_STARTUP_RECORDED, *index.get_digests(paths)])


def append_mandatory_files(event: HookEvent, index: IndexReader, *, is_start: bool = False) -> None:
    """Name the mandatory files that the client does not load: at start, and when one is new."""
    files = index.list_startup_and_mandatory_files()
    paths = [
        file.path for file in files if file.load_mode == "always" and file.partition == CURRENT
    ]
    if not paths:
        return
    startup_paths = list_startup_paths(event, index, event.get_string("agent_type"))
    paths = [path for path in paths if path not in startup_paths]
    new_paths = [path for path in paths if event.session.add_if_new(IN_CONTEXT, path)]
    if listed_paths := paths if is_start else new_paths:
        event.append_preamble(format_mandatory_files(listed_paths))


def list_lazily_loaded_paths(
    index: IndexReader, paths: Sequence[str], *, nested_only: bool = False
) -> list[str]:
    """Return the nested files and rules that the client loads when it reads one of `paths`."""
    matches = match_path_triggers(index, paths, is_client_pattern=True)
    if not matches:
        return []
    loaded_paths = index.get_file_paths(match.file_id for match in matches)
    if nested_only:
        return [path for path in loaded_paths if not path.startswith(".claude/rules/")]
    return loaded_paths


def is_setting_enabled(index: IndexReader, name: str) -> bool:
    """Return the boolean manifest setting `name`."""
    return bool(index.metadata.manifest["config"][name])
