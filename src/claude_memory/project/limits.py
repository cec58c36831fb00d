"""Measures text and compares it with a size limit."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

BYTES_PER_TOKEN = 4


class TextSize(NamedTuple):
    byte_count: int
    line_count: int

    @classmethod
    def from_bytes(cls, data: bytes) -> TextSize:
        line_count = data.count(b"\n")
        if data and not data.endswith(b"\n"):
            line_count += 1
        return cls(len(data), line_count)

    @property
    def token_count(self) -> int:
        """An estimate from the byte count."""
        return round(self.byte_count / BYTES_PER_TOKEN)

    def get_limit_status(self, limit: Mapping[str, Any]) -> Literal["ok", "warning", "hard"]:
        """Return the highest level exceeded. `limit` is a manifest `Limit` as a dict."""
        for level in ("hard", "warning"):
            if self.byte_count > limit[f"{level}_bytes"]:
                return level
            max_lines = limit[f"{level}_lines"]
            if max_lines and self.line_count > max_lines:
                return level
        return "ok"

    def describe_limit(self, limit: Mapping[str, Any]) -> str:
        """Return a phrase such as "over the hard limit of 20,480 bytes or 180 lines"."""
        status = self.get_limit_status(limit)
        relation = "within" if status == "ok" else "over"
        level = "hard" if status == "hard" else "warning"
        description = f"{relation} the {level} limit of {limit[f'{level}_bytes']:,} bytes"
        if max_lines := limit[f"{level}_lines"]:
            description += f" or {max_lines:,} lines"
        return description

    def __str__(self) -> str:
        unit = "line" if self.line_count == 1 else "lines"
        return f"{self.byte_count:,} bytes in {self.line_count:,} {unit}"
