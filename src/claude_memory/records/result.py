"""The result of `record`. The Python API imports this module, so it must load quickly."""

from typing import NamedTuple

from claude_memory.transaction.plan import Change


class Recorded(NamedTuple):
    path: str  # The file that contains the record.
    line: int
    changes: list[Change]  # Empty if the same record already existed.
    notes: list[str]  # Messages for the user.
