"""Notes on the missing paths that quoted passages name. On the prompt path."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from claude_memory.retrieval.passage import Passage

MAX_NOTES = 3


def format_stale_note(passages: Iterable[Passage]) -> str:
    """Return one line on the missing paths in `passages`, or "" if there are none."""
    notes = {}
    for passage in passages:
        for line, text, path, new_path in passage.file_mentions:
            # The index can be older than the working tree, so each stored value is confirmed.
            if not passage.start <= line <= passage.end or text not in (passage.text or ""):
                continue
            if os.path.lexists(os.path.join(passage.root, path)):
                continue
            if new_path and os.path.lexists(os.path.join(passage.root, new_path)):
                notes[path] = f"{path} is now {new_path}"
            else:
                notes[path] = f"{path} no longer exists"
    if not notes:
        return ""
    parts = list(notes.values())[:MAX_NOTES]
    if len(notes) > MAX_NOTES:
        parts.append(f"{len(notes) - MAX_NOTES} more are missing")
    return f"({'; '.join(parts)})"
