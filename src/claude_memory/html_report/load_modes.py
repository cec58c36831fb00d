"""The ways in which text reaches the agent. Each has a colour in templates/page.css."""

from typing import Literal

type LoadMode = Literal["start", "path", "routed", "history"]

LOAD_MODE_LABELS: dict[LoadMode, str] = {
    "start": "At start",
    "path": "By path",
    "routed": "Routed",
    "history": "History",
}
