from datetime import date

import pytest
from support.repo import ACTIVE_DIRECTORY

from claude_memory.checks.runner import check_project
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.document import Document
from claude_memory.operations.records import add_module, promote_record
from claude_memory.project.project import Project
from claude_memory.records.modules import ModuleFrontmatter

RECORD_DATE = date(2026, 3, 4)


def test_add_with_triggers_lists_and_routes_module(initialized_project):
    before = initialized_project.take_snapshot()
    options = "--keywords", "zephyrgate,night boat", "--paths", "**/*.{ts,tsx}"
    initialized_project.run(
        "add", "Gangway Rules", *options, "--text", "-", stdin="Lower it before unloading."
    )
    path = f"{ACTIVE_DIRECTORY}/gangway-rules.md"
    assert initialized_project.read(path).endswith(
        "---\n\n# Gangway Rules\n\nLower it before unloading.\n"
    )
    assert "gangway-rules.md" in initialized_project.read("CLAUDE_MEMORY.md")
    for prompt in ("look at zephyrgate", "change web/app.tsx"):
        assert (
            initialized_project.run_json("route", "--prompt", prompt)["required_reads"][0]["path"]
            == path
        )
    assert check_project(Project(initialized_project.root)) == []
    initialized_project.run("undo")
    assert initialized_project.take_snapshot() == before


def test_add_with_yaml_syntax_in_frontmatter_round_trips(initialized_project):
    frontmatter = ModuleFrontmatter(
        'a: "b" # c\n---', ["yes", "潮汐", "x: y"], ["*.py", "src\\api"]
    )
    result = add_module(Project(initialized_project.root), "odd", "# Own title\n", frontmatter)
    assert Document.from_path(initialized_project.root / result.path).frontmatter.fields == {
        "description": 'a: "b" # c ---',
        "keywords": ["yes", "潮汐", "x: y"],
        "paths": ["*.py", "src/api"],
    }


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("API/Errors.md", "api/errors"),
        ("Cafe\u0301: menu?", "café-menu"),
        ("CLAUDE", "claude-notes"),
    ],
)
def test_add_with_unportable_name_normalizes_it(initialized_project, name, stem):
    assert (
        add_module(Project(initialized_project.root), name).path == f"{ACTIVE_DIRECTORY}/{stem}.md"
    )


@pytest.mark.parametrize("name", ["Tides", "../x", "/x", "nul", "?", "", "x" * 300])
def test_add_with_existing_or_invalid_name_raises(initialized_project, name):
    before = initialized_project.take_snapshot()
    with pytest.raises(ClaudeMemoryError, match=r"already exists|invalid module name"):
        add_module(Project(initialized_project.root), name)
    assert initialized_project.take_snapshot() == before


def test_add_with_oversized_text_rolls_back(initialized_project):
    before = initialized_project.take_snapshot()
    with pytest.raises(ClaudeMemoryError) as error:
        add_module(Project(initialized_project.root), "long", "- A line.\n" * 450)
    assert [finding.rule for finding in error.value.findings] == ["size"]
    assert initialized_project.take_snapshot() == before


def test_promote_by_title_moves_record_to_module(initialized_project, add_record):
    initialized_project.write_module("tides", "# Tides\r\n\r\nCached.")
    add_record("Neap `tides`", "Berth four dries out.", evidence=["#7"], today=RECORD_DATE)
    add_record("Other")
    initialized_project.run("promote", "neap tides", "--to", "Tides")
    assert initialized_project.read(f"{ACTIVE_DIRECTORY}/tides.md") == (
        "# Tides\r\n\r\nCached.\r\n\r\n## Neap `tides`\r\n\r\n"
        "Recorded 2026-03-04 (implemented): Berth four dries out. · Evidence: #7\r\n"
    )
    assert "Neap" not in initialized_project.read("CLAUDE.md")
    assert check_project(Project(initialized_project.root)) == []


def test_promote_with_ambiguous_query_lists_locations(initialized_project, add_record):
    initialized_project.update_manifest(limits={"inbox_records": 0})
    add_record("Berths", "Four is shallow.", today=RECORD_DATE)
    add_record("Berths", "Five is short.", today=RECORD_DATE)
    project, month = Project(initialized_project.root), ".claude/memory/inbox/2026-03.md"
    with pytest.raises(ClaudeMemoryError, match=f"2 records match(?s:.*){month}:4 Berths"):
        promote_record(project, "berths", "berths")
    with pytest.raises(ClaudeMemoryError, match="no record"):
        promote_record(project, "anchors", "berths")
    promote_record(project, f"{month}:4", "berths")
    assert "Four is shallow." in initialized_project.read(f"{ACTIVE_DIRECTORY}/berths.md")
    assert initialized_project.read(month).count("Berths") == 1
