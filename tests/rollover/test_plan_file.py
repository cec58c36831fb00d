"""Writing, editing and applying a plan file."""

import re

import pytest
from support.repo import ACTIVE_DIRECTORY
from support.rollover_helpers import (
    RULES,
    apply_rollover,
    build_monolith,
    list_findings,
    read_current_text,
    read_modules,
)

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.operations.rollover import write_plan_file
from claude_memory.project.project import Project

TIDES = "## Tides\n\nTide tables are cached for six hours.\n"
FARES = "## Fares\n\nFares are in cents. See [tides](#tides).\n"


@pytest.fixture
def project(repo):
    repo.write("CLAUDE.md", build_monolith(TIDES, FARES, RULES))
    repo.write("src/fares.py", "")
    repo.commit()
    return repo


def write_edited_plan(repo, *replacements):
    """Write the default plan, then apply each (pattern, replacement) pair to it."""
    path = repo.root.parent / "plan.yaml"
    write_plan_file(Project(repo.root), None, (), path)
    text = path.read_text("utf-8")
    for pattern, replacement in replacements:
        text, count = re.subn(pattern, replacement, text, count=1, flags=re.MULTILINE)
        assert count == 1, text
    path.write_text(text, "utf-8")
    return path


def apply_edited_plan(repo, *replacements):
    return apply_rollover(repo, plan_path=write_edited_plan(repo, *replacements))


def test_plan_file_unedited_equals_the_default_rollover(project, tmp_path):
    before = project.take_snapshot()
    project.run("rollover", "--write-plan", tmp_path / "plan.yaml")
    assert project.take_snapshot() == before
    project.run("rollover", "--plan", tmp_path / "plan.yaml", "--apply")
    after = project.take_snapshot()
    project.run("undo")
    apply_rollover(project)
    assert project.take_snapshot() == after


def test_plan_file_destinations_and_triggers_are_written(project):
    report = apply_edited_plan(
        project,
        ("^rules:", 'rules:\n  python: {when: ["edit Python"], paths: ["**/*.py"]}'),
        ("to: module, file: fares", "to: rule, file: python"),
        ("  tides: {}", "  sea: {when: [plan a sailing]}"),
        ("file: tides", "file: sea, when: [high water], commands: [git push, make tides]"),
    )
    assert project.read(".claude/rules/python.md") == (
        '---\nwhen: ["edit Python"]\npaths: ["**/*.py"]\n---\n\n# Ferry planner\n\n'
        + FARES.replace("#tides", "../memory/active/sea.md#tides")
    )
    assert read_modules(project)["sea"] == (
        '---\nwhen: ["plan a sailing"]\n---\n\n# Ferry planner\n\n## Tides\n\n'
        "<!-- memory:when high water -->\n<!-- memory:commands git push; make tides -->\n\n"
        "Tide tables are cached for six hours.\n"
    )
    assert f"- plan a sailing: [sea]({ACTIVE_DIRECTORY}/sea.md)\n" in project.read("CLAUDE.md")
    assert report.warnings == list_findings(project) == []
    assert not apply_edited_plan(project).archives


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r".*heading: Tides.*\n", "", "have no row"),
        (r"(.*heading: Tides.*\n)", r"\1\1", "appear in two rows"),
        ("lines: 168-170", "lines: 168-169", "are not a section"),
        (r'checksum: "\w+"', "checksum: 0", "has changed"),
        ("to: module, file: tides", "to: modul", 'did you mean "module"'),
        ("to: module, file: tides", "to: module", "`file` is missing"),
        ("to: module, file: tides", "to: rule, file: x", "missing from `rules`"),
        ("file: tides", "file: ../../x", "not a short name"),
        ("file: tides", "file: claude", "reserved"),
        ("file: tides", "file: Fares", "name of another file"),
        ("file: tides", "file: tides, wen: [a]", 'did you mean "when"'),
        ("file: tides", "file: tides, file: x", "appears twice"),
        ("file: tides", "file: tides, paths: [**/*.py]", "not valid YAML"),
        ("  tides: {}", "  tide: {when: [a]}", "no row goes to"),
    ],
)
def test_plan_file_invalid_edit_is_rejected(project, pattern, replacement, message):
    before = project.take_snapshot()
    with pytest.raises(ClaudeMemoryError, match=message):
        apply_edited_plan(project, (pattern, replacement))
    assert project.take_snapshot() == before


def test_plan_file_rule_that_matches_no_file_is_rejected(project):
    with pytest.raises(ClaudeMemoryError, match="would never load"):
        apply_edited_plan(
            project,
            ("^rules:", 'rules:\n  go: {paths: ["**/*.go"]}'),
            ("to: module, file: fares", "to: rule, file: go"),
        )


def test_plan_file_over_the_startup_budget_is_rejected(repo):
    repo.write("CLAUDE.md", build_monolith("## Piers\n\n" + "The pier is long. " * 1000))
    with pytest.raises(ClaudeMemoryError, match="would load at start"):
        apply_edited_plan(repo, ("to: module, file: piers", "to: root"))


def test_plan_file_moving_a_pinned_section_is_rejected(repo):
    repo.write("CLAUDE.md", build_monolith(f"<!-- memory:pin -->\n{TIDES}"))
    with pytest.raises(ClaudeMemoryError, match="cannot move"):
        apply_edited_plan(repo, ("pinned: true, to: root", "to: archive"))


def test_write_plan_over_another_file_is_refused(project):
    before = project.take_snapshot()
    project.run("rollover", "--write-plan", "CLAUDE.md", expect=1)
    assert project.take_snapshot() == before


def test_plan_file_after_a_rollover_renames_and_moves_back(project):
    apply_rollover(project)
    project.write_module("tides", "---\nkeywords: [neap]\n---\n\n" + read_modules(project)["tides"])
    project.write("AGENTS.md", f"See [the tides]({ACTIVE_DIRECTORY}/tides.md).\n")
    before = project.take_snapshot()
    apply_edited_plan(
        project,
        ("file: tides", "file: sea"),
        ("  tides: {}", "  sea: {when: [high water]}"),
        ("to: module, file: fares", "to: root"),
    )
    modules, root = read_modules(project), project.read("CLAUDE.md")
    assert set(modules) == {"berths", "sea"}
    assert modules["sea"].startswith('---\nkeywords: [neap]\nwhen: ["high water"]\n---\n')
    assert FARES.replace("#tides", f"{ACTIVE_DIRECTORY}/sea.md#tides") + "\n<!--" in root
    assert f"({ACTIVE_DIRECTORY}/sea.md)" in project.read("AGENTS.md")
    assert list_findings(project) == []
    project.run("undo")
    assert project.take_snapshot() == before


def test_plan_file_rollover_of_format_1_gets_a_routing_table(repo):
    pointer = "## Project memory\n\nSee [CLAUDE_MEMORY.md](CLAUDE_MEMORY.md).\n"
    block = (
        f"<!-- claude_memory:bootstrap:start -->\n{pointer}<!-- claude_memory:bootstrap:end -->\n"
    )
    repo.write("CLAUDE.md", f"# Ferry planner\n\n{RULES}\n{block}")
    repo.write_module("tides", f"# Ferry planner\n\n{TIDES}")
    apply_edited_plan(repo)
    assert f"- Tides: [tides]({ACTIVE_DIRECTORY}/tides.md)" in repo.read("CLAUDE.md")
    assert read_modules(repo) == {"tides": f"# Ferry planner\n\n{TIDES}"}


def test_plan_file_archiving_a_module_section_keeps_its_bytes(project):
    apply_rollover(project)
    text = read_modules(project)["tides"]
    apply_edited_plan(project, ("to: module, file: tides", "to: archive"))
    assert "six hours" not in read_current_text(project)
    [archive] = project.root.glob(".claude/memory/archive/*-tides-*.md")
    assert archive.read_bytes().decode() == text
    assert list_findings(project) == []


def test_rollover_pin_in_a_module_moves_its_section_back(project):
    apply_rollover(project)
    pinned = TIDES.replace("\n\n", "\n\n<!-- memory:pin -->\n\n")
    project.write_module("tides", read_modules(project)["tides"].replace(TIDES, pinned))
    apply_rollover(project)
    assert pinned in project.read("CLAUDE.md")
    assert "tides" not in read_modules(project)
    assert list_findings(project) == []


def test_plan_file_handwritten_module_keeps_its_title_when_moved(project):
    apply_rollover(project)
    project.write_module("sandbox", "# Sandbox only\n\n## Resets\n\nReset the database.\n")
    apply_edited_plan(project, ("file: sandbox", "file: fares"))
    assert "# Sandbox only\n\n## Resets\n\nReset the database.\n" in read_modules(project)["fares"]


def test_plan_file_preview_gives_bytes_loaded_for_one_source_file(project):
    project.write("docs/tides.txt", "")
    project.commit()
    path = write_edited_plan(
        project,
        ("^rules:", 'rules:\n  python: {paths: ["**/*.py"]}\n  prose: {paths: ["docs/**"]}'),
        ("to: module, file: berths", "to: rule, file: python"),
        ("to: module, file: tides", "to: rule, file: prose"),
    )
    assert "as for src/fares.py" in project.run("rollover", "--plan", path).stdout
    report = project.run_json("rollover", "--plan", path, "--apply")
    loaded_text = project.read("CLAUDE.md") + project.read(".claude/rules/python.md")
    assert report["edit_bytes"] == pytest.approx(len(loaded_text), abs=60)


def test_plan_file_preview_with_show_prints_always_loaded_rule(project):
    path = write_edited_plan(
        project,
        ("^rules:", "rules:\n  general: {}"),
        ("to: module, file: tides", "to: rule, file: general"),
    )
    output = project.run("rollover", "--plan", path, "--show").stdout
    assert "six hours" in output.partition("==> .claude/rules/general.md")[2]


def test_plan_file_misleading_triggers_get_warnings(project):
    triggers = 'paths: ["build/**"], commands: [git push --force, make tides]'
    assert apply_edited_plan(project, ("file: tides", f"file: tides, {triggers}")).warnings == [
        "the plan's path pattern build/** matches no tracked file",
        "the plan's command `git push --force` matches every `git push`; options are ignored",
    ]
