"""InstructionsLoaded: records each file that the client loads. Many of these run at once."""

import time

from claude_memory.hooks.event import HookEvent
from claude_memory.hooks.session_state import IN_CONTEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.storage.reader import IndexReader

_RECORDED_FIELDS = ("session_id", "file_path", "memory_type", "load_reason", "trigger_file_path")
MAX_FIELD_CHARS = 1000


def handle_event(event: HookEvent) -> None:
    if not event.corpus:
        return
    metrics: dict[str, object] = {"time": int(time.time())}
    for name in _RECORDED_FIELDS:
        if value := event.get_string(name):
            metrics[name] = value[:MAX_FIELD_CHARS]
    event.corpus.runtime.append_metrics("instructions-loaded", metrics)
    path = event.resolve_project_path(event.get_string("file_path"))
    # SessionStart has already recorded the files that load at start.
    if path and event.get_string("load_reason") != "session_start":
        event.corpus.query_index(lambda index: _record_file(event, index, path))


def _record_file(event: HookEvent, index: IndexReader, path: str) -> None:
    event.session.add_values(IN_CONTEXT, index.get_digests([path]))
    if event.claim_event():
        event.record_load(index, path, "path")
