"""Records created on two branches, merged by real git."""

import re
from datetime import date

import pytest
from support.records import extract_titles, list_all_titles, merge_branches

from claude_memory.checks.runner import check_project
from claude_memory.operations.apply import apply_fixes
from claude_memory.project.project import Project


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize(
    ("shared_count", "our_count", "their_count"),
    [(0, 1, 1), (0, 7, 6), (2, 1, 1), (5, 1, 2), (7, 6, 3)],
)
def test_fix_after_merge_keeps_each_record_once(
    initialized_project, add_record, style, shared_count, our_count, their_count
):
    created = []

    def edit_branch(name, count, month):
        for number in range(count):
            created.append((date(2026, month, number + 1), f"{name}{number}"))
            add_record(created[-1][1], today=created[-1][0])

    edit_branch("shared", shared_count, 1)
    merge_branches(
        initialized_project,
        lambda: edit_branch("ours", our_count, 2),
        lambda: edit_branch("theirs", their_count, 3),
        style,
    )
    assert "<<<<<<<" in initialized_project.read("CLAUDE.md")
    project = Project(initialized_project.root)
    apply_fixes(project, check_project(project))
    assert check_project(project) == []
    newest_first = [title for _, title in sorted(created, reverse=True)]
    assert list_all_titles(initialized_project) == sorted(newest_first)
    inbox = extract_titles(initialized_project.read("CLAUDE.md"))
    assert inbox == [title for title in newest_first if title in inbox][:5]
    assert inbox[0] == newest_first[0]


def test_monthly_files_on_two_branches_merge_without_conflict(initialized_project, add_record):
    initialized_project.update_manifest(limits={"inbox_records": 0})
    merge_branches(initialized_project, lambda: add_record("ours"), lambda: add_record("theirs"))
    assert initialized_project.git("status", "--porcelain") == ""
    assert extract_titles(
        initialized_project.read(f".claude/memory/inbox/{date.today():%Y-%m}.md")
    ) == [
        "ours",
        "theirs",
    ]


def test_fix_with_prose_conflict_resolves_only_the_inbox(initialized_project, add_record):
    def edit_branch(name):
        add_record(name)
        text = initialized_project.read("CLAUDE.md").replace("Ferry planner", f"Ferry {name}")
        initialized_project.write(
            "CLAUDE.md", text.replace("records\n\n", f"records\n\n- Ask {name}.\n")
        )

    add_record("shared")
    merge_branches(initialized_project, lambda: edit_branch("ours"), lambda: edit_branch("theirs"))
    conflicted_snapshot = initialized_project.take_snapshot()
    report = initialized_project.run_json("check", "--fix", expect=1)
    assert report["changed"] == ["CLAUDE.md"]
    assert [(f["rule"], f["line"], f["fixable"]) for f in report["findings"]] == [
        ("conflict", 1, False)
    ]
    assert extract_titles(initialized_project.read("CLAUDE.md")) == ["ours", "theirs", "shared"]
    assert re.findall(r"- Ask (\w+)", initialized_project.read("CLAUDE.md")) == ["ours", "theirs"]
    initialized_project.run("undo")
    assert initialized_project.take_snapshot() == conflicted_snapshot
