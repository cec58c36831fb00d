import pytest

from claude_memory.indexing.inventory import FileInventory
from claude_memory.indexing.source_scope import blank_skipped_lines
from claude_memory.project.sources import collect_project_sources
from claude_memory.project.stale_record_filter import exclude_stale_records

MEMORY_DIR = ".claude/memory"
MARCH, APRIL = f"{MEMORY_DIR}/inbox/2026-03.md", f"{MEMORY_DIR}/inbox/2026-04.md"
MODULE = f"{MEMORY_DIR}/active/ramps.md"
HISTORY = f"{MEMORY_DIR}/archive/superseded-records.md"
OLD = "- **2026-03-04 Ramp timeout** (implemented): The ramp sensor waits nine seconds.\n"
NEW = "- **2026-04-01 Ramp timeout** (superseded): The ramp sensor waits forty seconds.\n"
OTHER = "- **2026-03-01 Horn** (implemented): The horn is loud.\n"
OLD_SECTION = "## Ramp timeout\n\nRecorded 2026-03-04 (implemented): It waits nine seconds.\n"
NEW_SECTION = "## Ramp timeout\n\nRecorded 2026-04-01 (superseded): It waits forty seconds.\n"
ROOT = "# Ferry\n\n<!-- claude_memory:inbox:start -->\n{}<!-- claude_memory:inbox:end -->\n"
LAYOUTS = {
    "inbox": {"CLAUDE.md": ROOT.format(NEW + OLD + OTHER)},
    "inbox and month": {"CLAUDE.md": ROOT.format(NEW), MARCH: OLD + OTHER},
    "two months": {APRIL: NEW + OTHER, MARCH: OLD},
    "promoted record": {APRIL: NEW, MODULE: f"{OLD_SECTION}\nThe horn is loud.\n"},
    "promoted successor": {MODULE: NEW_SECTION, MARCH: OTHER + OLD},
    "unreadable month": {APRIL: NEW + OLD + OTHER, MARCH: b"\xff"},
    "restored by a merge": {
        MARCH: OLD + OTHER,
        MODULE: "The ramp sensor waits forty seconds.\n",
        HISTORY: f"- Superseded on 2026-04-01: {OLD[2:]}",
    },
}


def read_indexed_text(repo):
    inventory = FileInventory(str(repo.root))
    collect_project_sources(inventory, MEMORY_DIR)
    exclude_stale_records(inventory, MEMORY_DIR)
    return "".join(
        blank_skipped_lines(source, inventory.read_document(path)).text
        for path, source in inventory.sources.items()
        if source.authority != "archive"
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_exclude_stale_records_any_layout_removes_only_old_record(initialized_project, layout):
    for path, content in LAYOUTS[layout].items():
        initialized_project.write(path, content)
    text = read_indexed_text(initialized_project)
    assert "nine seconds" not in text
    assert "forty seconds" in text and "The horn is loud." in text


def test_exclude_stale_records_equal_titles_without_successor_keeps_both(initialized_project):
    initialized_project.write(MARCH, NEW.replace("superseded", "verified") + OLD)
    text = read_indexed_text(initialized_project)
    assert "nine seconds" in text and "forty seconds" in text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_route_and_hook_any_layout_omit_old_record(initialized_project, layout):
    prompt = "how many seconds does the ramp sensor wait before its timeout?"
    for path, content in LAYOUTS[layout].items():
        initialized_project.write(path, content)
        initialized_project.submit_prompt("ok", session="earlier")  # Index one file at a time.
    output = initialized_project.run("route", prompt).stdout
    assert "forty seconds" in output
    for line in (output + initialized_project.submit_prompt(prompt)).splitlines():
        assert "nine seconds" not in line or line.startswith("> - Superseded on")
