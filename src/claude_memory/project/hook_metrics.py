"""Reads the rows that `HookEvent.record_metrics` writes. They hold no prompt text."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import orjson

_FILE_NAMES = ("routing.1.jsonl", "routing.jsonl")  # Oldest first.
_PROMPT_EVENTS = ("UserPromptSubmit", "BeforeAgent")


class Delivery(NamedTuple):
    path: str
    heading: str
    cause: str  # prompt, path, command or read.


class MetricsRow(NamedTuple):
    event: str
    conversation: str
    duration_ms: float
    passage_chars: int
    introduction_chars: int  # The outline, the project log's summary and the mandatory files.
    loaded_chars: int  # Memory that the client loaded by path, or that the agent read.
    modules: list[str]
    deliveries: list[Delivery] | None  # None in a row that names only modules.

    @property
    def is_prompt(self) -> bool:
        return self.event in _PROMPT_EVENTS


def read_metrics(runtime_directory: str) -> list[MetricsRow]:
    """Return the valid rows, except those of a conversation that ended before any request."""
    rows = list(_iterate_rows(Path(runtime_directory)))
    active_conversations = {row.conversation for row in rows if row.event != "SessionStart"}
    return [row for row in rows if row.conversation in active_conversations]


def count_conversations(rows: list[MetricsRow]) -> int:
    return len({row.conversation for row in rows})


def _iterate_rows(directory: Path) -> Iterator[MetricsRow]:
    for name in _FILE_NAMES:
        path = directory / name
        if path.is_symlink() or not path.is_file():
            continue
        for line in path.read_bytes().splitlines():
            # A full disk truncates a line, and a cloned project can contain any file.
            with contextlib.suppress(KeyError, TypeError, ValueError):
                yield _parse_row(orjson.loads(line))


def _parse_row(fields: Any) -> MetricsRow:
    deliveries = None
    if "sections" in fields:
        deliveries = [Delivery(*map(str, values)) for values in fields["sections"]]
    return MetricsRow(
        event=str(fields["event"]),
        conversation=str(fields["conversation"]),
        duration_ms=float(fields["ms"]),
        passage_chars=int(fields["chars"]),
        introduction_chars=int(fields.get("introduction_chars", 0)),
        loaded_chars=int(fields.get("loaded_chars", 0)),
        modules=list(map(str, fields["modules"])),
        deliveries=deliveries,
    )
