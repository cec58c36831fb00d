"""split, retire and restore."""

import json
import re

import pytest
from support.repo import ACTIVE_DIRECTORY, Repo
from support.rollover_helpers import (
    RULES,
    apply_rollover,
    build_filler_section,
    build_monolith,
    list_findings,
    read_current_text,
    read_modules,
)


def test_split_rule_keeps_its_frontmatter_and_links_follow(initialized_project):
    head = '---\npaths: ["src/**"]\n---\n\n# Ports\n\n'
    sections = [
        f"See [quays](#quays).\n\n{build_filler_section('Piers', 250)}",
        build_filler_section("Quays", 250),
    ]
    initialized_project.write("src/ports.py", "")
    initialized_project.write(".claude/rules/ports.md", head + "\n".join(sections))
    initialized_project.write_module("map", "[Quays](../../rules/ports.md#quays)\n")
    before = initialized_project.take_snapshot()
    assert (
        "2 files" in initialized_project.run("split", ".claude/rules/ports.md", "--dry-run").stdout
    )
    assert initialized_project.take_snapshot() == before
    initialized_project.run("split", ".claude/rules/ports.md")
    assert initialized_project.read(".claude/rules/ports.md") == head + sections[0].replace(
        "#quays", "ports-quays.md#quays"
    )
    assert initialized_project.read(".claude/rules/ports-quays.md") == head + sections[1]
    assert read_modules(initialized_project)["map"] == "[Quays](../../rules/ports-quays.md#quays)\n"
    assert list_findings(initialized_project) == []
    assert "Nothing to do" in initialized_project.run("split", ".claude/rules/ports.md").stdout


def test_split_parts_inherit_the_manifest_entry(initialized_project):
    initialized_project.write_module("piers", build_filler_section("Piers", 500))
    initialized_project.update_manifest(
        modules=[{"id": "Piers", "path": f"{ACTIVE_DIRECTORY}/piers.md", "priority": 7}]
    )
    initialized_project.run("split", "piers")
    entries = json.loads(initialized_project.read(".claude/memory/manifest.json"))["modules"]
    assert [entry["priority"] for entry in entries] == [7] * len(entries)
    assert (
        len(entries)
        == sum(name.startswith("piers") for name in read_modules(initialized_project))
        > 1
    )


def test_retire_then_restore_returns_the_module(initialized_project):
    text = read_modules(initialized_project)["tides"]
    initialized_project.write_module("map", "[Tides](tides.md)\n")
    initialized_project.update_manifest(
        modules=[{"id": "tides", "path": f"{ACTIVE_DIRECTORY}/tides.md"}]
    )
    archive = initialized_project.run_json("retire", "tides")["archive"].rpartition("/")[2]
    assert "tides" not in read_modules(initialized_project)
    assert read_modules(initialized_project)["map"] == f"[Tides](../archive/{archive})\n"
    assert "tides.md" not in initialized_project.read("CLAUDE_MEMORY.md")
    assert archive in initialized_project.run("search", "tide tables").stdout
    assert list_findings(initialized_project) == []
    initialized_project.run("restore", archive)
    assert read_modules(initialized_project)["tides"] == text
    assert list_findings(initialized_project) == []


def test_retire_accepts_the_same_names_as_promote(initialized_project):
    initialized_project.run("add", "Night Sailings")
    initialized_project.run("record", "--title", "Lamps", "--summary", "They come in sixes.")
    promoted = initialized_project.run_json(
        "promote", "Lamps", "--to", "./night-sailings.md", cwd=ACTIVE_DIRECTORY
    )
    retired = initialized_project.run_json("retire", "Night Sailings")
    assert promoted["path"] == retired["path"] == f"{ACTIVE_DIRECTORY}/night-sailings.md"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("retire", "CLAUDE.md"), "rollover"),
        (("split", "nothing"), "no module's id or path"),
        (("retire", "tids"), 'did you mean "tides"?'),
        (("restore", "nothing"), "no archive"),
    ],
)
def test_commands_unsuitable_name_is_refused(initialized_project, args, message):
    assert message in initialized_project.run(*args, expect=1).stderr


def test_restore_in_a_clone_then_rollover_gives_the_same_files(repo, tmp_path):
    source = build_monolith(RULES)
    repo.write("CLAUDE.md", source)
    [archive] = apply_rollover(repo).archives
    repo.commit()
    repo.git("clone", "-q", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    root_text, moved = clone.read("CLAUDE.md"), read_modules(clone)
    clone.run("restore", archive[-15:-3])
    assert clone.read("CLAUDE.md") == source
    assert root_text.encode() in clone.take_snapshot().values()
    assert apply_rollover(clone).archives == [archive]
    assert (clone.read("CLAUDE.md"), read_modules(clone)) == (root_text, moved)


def test_restore_damaged_archive_is_refused(repo):
    repo.write("CLAUDE.md", build_monolith())
    [archive] = apply_rollover(repo).archives
    repo.write(archive, "other text\n")
    assert "not the text that was archived" in repo.run("restore", archive, expect=1).stderr


@pytest.mark.parametrize(
    "targets", [("http://a.test/1", "http://a.test/2"), ("a.md", "b.md"), ("a.md#up", "a.md#down")]
)
def test_rollover_line_with_another_link_target_is_not_a_duplicate(repo, targets):
    first, second = (f"## Boards\n\n- The [board]({target}) shows it.\n" for target in targets)
    for name in ("a.md", "b.md"):
        repo.write(name, "Text\n")
    repo.write("CLAUDE.md", build_monolith(first))
    apply_rollover(repo)
    repo.commit()
    repo.write(
        "CLAUDE.md", "\n".join([repo.read("CLAUDE.md"), build_filler_section("Quays"), second])
    )
    apply_rollover(repo)
    assert [read_current_text(repo).count(f"{target})") for target in targets] == [1, 1]


def test_retire_and_split_update_the_routing_table(repo):
    repo.write("CLAUDE.md", build_monolith("## Tides\n\nSix hours.\n"))
    apply_rollover(repo)
    repo.write_module(
        "berths", f"{read_modules(repo)['berths']}\n{build_filler_section('Quays', 300)}"
    )
    repo.run("split", "berths")
    repo.run("retire", "tides")
    assert re.findall(r"active/([\w-]+)", repo.read("CLAUDE.md")) == ["berths", "berths-quays"]
