"""The invented input of the compatibility tests."""

import json
import os


def build_instructions():
    """Return a CLAUDE.md that is over its size limit."""
    berths = "".join(f"- Berth slot {n} is {n + 3} metres deep.\n" for n in range(220))
    return (
        "# Ferry planner\n\nIt plans sailings.\n\n"
        "## Working rules\n\n- Never edit a published timetable.\n\n"
        f"## Berths\n\n{berths}- Always measure a berth at low water.\n\n"
        "## Tides\n\nTide tables are cached for six hours.\n"
    )


def run_installed_hooks(repo, event, **fields):
    """Run the command lines that .claude/settings.json has for `event`, and return the replies."""
    payload = {"session_id": os.urandom(8).hex(), "cwd": str(repo.root), "hook_event_name": event}
    groups = json.loads(repo.read(".claude/settings.json"))["hooks"][event]
    return [
        repo.run_raw_hook(json.dumps(payload | fields).encode(), command=hook["command"])
        for group in groups
        for hook in group["hooks"]
    ]
