"""The text that opens a conversation: where memory is, the mandatory files and the outline."""

from claude_memory.hooks.client_context import (
    append_mandatory_files,
    list_startup_paths,
    record_startup_files,
)
from claude_memory.hooks.session_state import IN_CONTEXT
from claude_memory.retrieval.outline import format_outline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.hooks.event import HookEvent
    from claude_memory.storage.reader import IndexReader

MAX_OUTLINE_RETRIES = 4


def append_preamble(event: HookEvent, index: IndexReader) -> None:
    record_startup_files(event, index, is_start=True)
    event.append_preamble(
        f"Passages of this project's memory arrive as PATH:START-END entries when they match the "
        f'work{event.format_root_hint()}, and `claude_memory search "words"` finds others.'
    )
    append_mandatory_files(event, index, is_start=True)
    startup_paths = list_startup_paths(event, index, event.get_string("agent_type"))
    append_outline(event, index, startup_paths)


def append_outline(event: HookEvent, index: IndexReader, loaded_paths: list[str]) -> None:
    """Fill the rest of the reply with the outline, unless the conversation has the same one."""
    outline = format_outline(index, loaded_paths, event.remaining_units)
    for _ in range(MAX_OUTLINE_RETRIES):  # One character can take up to four units.
        units = event.count_units(outline)
        if not outline or units <= event.remaining_units:
            break
        max_chars = len(outline) * event.remaining_units // units * 9 // 10
        outline = format_outline(index, loaded_paths, max_chars)
    if outline and event.session.add_if_new(IN_CONTEXT, outline):
        event.append_preamble(outline)
