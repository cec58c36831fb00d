"""A project with shared and personal memory, for the tests of other agents."""

import json

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."
ROOT_RULE = "Never edit a published timetable."
PUSH_RULE = "Never push on a Friday"
PATH_RULE = "must debounce for two seconds"
ERROR_TEXT, ERROR_RULE = "Error: EGANGWAY handshake refused", "restart the relay"
PINNED_ITEM = "Berth 2 is tidal"
OUTLINE_TITLE = "Outline of the project memory"
PERSONAL = "zephyrgate"


def add_team_memory(project, home):
    """Add shared rules, and a note about QUESTION to each store of personal memory."""
    note = f"---\ndescription: tide tables cached\n---\nTide tables are cached at {PERSONAL}.\n"
    project.run("private", "add", "preference", "tide tables", f"Cached at {PERSONAL} too")
    project.run("log", "add", PINNED_ITEM, "--kind", "pinned")
    notes_directory = home / "notes"
    notes_directory.mkdir()
    (notes_directory / "tides.md").write_text(note)
    (notes_directory / "MEMORY.md").write_text("- [Tides](tides.md)\n")
    (home / ".claude").mkdir(exist_ok=True)
    settings = {"autoMemoryDirectory": str(notes_directory)}
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    project.write("CLAUDE.local.md", f"{note}\nNever push without asking {PERSONAL}.\n")
    project.write("AGENTS.md", "# Boarding\n\nLower the hydraulics before boarding.\n")
    project.write_module("ramp", f"# Ramp\n\n`src/ramp_sensor.py` {PATH_RULE}.\n")
    project.write_module("remotes", f"# Remotes\n\n{PUSH_RULE}.\n")
    project.write_module("faults", f"# Faults\n\nOn `EGANGWAY handshake refused`, {ERROR_RULE}.\n")
    project.write("src/ramp_sensor.py", "x = 1\n")
    project.write("start.sh", f"echo {ERROR_TEXT} >&2; exit 1\n")
    project.run("reindex")
    return project
