import datetime
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claude_memory.private_memory import entries
from claude_memory.private_memory.layout import plan_layout
from claude_memory.private_memory.planner import plan_add
from claude_memory.private_memory.transactions import open_read_only
from claude_memory.transaction.plan import Plan

TODAY = datetime.date.today()


def test_init_is_owner_only_and_idempotent(private_home, home):
    assert private_home.run_json("init")["changed"] == []
    for path in [
        private_home.root,
        *private_home.root.rglob("*.md"),
        *private_home.root.glob("*/"),
    ]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert (private_home.root / "projects/paused").is_dir()
    assert "Classify first" in (home / ".claude/skills/private-memory/SKILL.md").read_text()
    assert private_home.run_check() == []


def test_plan_layout_empty_directory_writes_nothing(tmp_path):
    root = tmp_path / "memory"
    root.mkdir()
    plan = Plan(root, "layout")
    plan_layout(plan)
    assert "INDEX.md" in [change.path for change in plan.changes]
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("kind", ["project", "preference", "workflow", "decision"])
def test_add_existing_entry_updates_and_keeps_old_summary(uninitialized_home, kind):
    uninitialized_home.run("add", kind, "Café lamps", "There are six", "--alias", "quay lights")
    for name in ("cafe LAMPS", "quay lights"):
        uninitialized_home.run("add", kind, name, "There are seven", "--alias", "Quay Lights")
    [entry] = uninitialized_home.run_json("list")["entries"]
    text = uninitialized_home.read(entry["path"])
    assert (text.count("six"), text.count("seven")) == (1, 1)
    assert uninitialized_home.read("ALIASES.md").lower().count("quay lights") == 1
    assert uninitialized_home.retrieve_text("quay lights").endswith("There are seven")
    assert uninitialized_home.run_check() == []


def test_add_manually_written_entry_keeps_its_content(private_home):
    before = "\ufeff# Night boat\r\nStatus: waiting\r\n\r\nOld words.\r\n\r\n## Crew\r\nTwo"
    private_home.write("projects/paused/nb.md", before)
    private_home.run("add", "project", "night boat", "New words.", "--unconfirmed")
    after = private_home.read("projects/paused/nb.md")
    assert after.startswith("\ufeff# Night boat\r\nStatus: waiting\r\n")
    assert f"New words. [unconfirmed: {TODAY}]\r\n\r\n## Crew\r\nTwo\r\n" in after
    assert after.endswith(f"Before {TODAY}:\r\nOld words.\r\n")


def test_add_confirmed_text_removes_unconfirmed_marker(private_home):
    private_home.run("add", "preference", "editor", "Helix", "--unconfirmed")
    private_home.run("add", "preference", "editor", "Helix")
    assert private_home.read("preferences/tools.md").endswith(f"{TODAY}\n\nHelix\n")


def test_add_without_sensitivity_keeps_existing_level(private_home):
    private_home.run("add", "decision", "knee surgery", "Booked", "--sensitivity", "high")
    result = private_home.run_json("add", "decision", "knee surgery", "Postponed")
    assert result["entry"]["sensitivity"] == "high"
    assert "Postponed" in private_home.run("show", "knee surgery")


MARKDOWN_LINES = [
    "# a",
    "## b",
    "```",
    "~~~ sh",
    "---",
    "===",
    "<!--",
    "<pre>",
    "- x",
    "",
    "text",
    "> q",
]


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(MARKDOWN_LINES), max_size=4), min_size=2, max_size=4))
def test_add_markdown_text_stays_inside_its_entry(private_home, bodies):
    plan = open_read_only()
    for number, lines in enumerate(bodies):
        plan_add(plan, "preference", f"n{number % 2}", "\n".join([f"w{number}", *lines]))
    parsed_entries = entries.list_entries(plan)
    assert [entry.name for entry in parsed_entries] == ["n0", "n1"]
    assert all(f"w{number}" in parsed_entries[number % 2].lines for number in range(len(bodies)))


def test_move_project_updates_aliases_and_index(private_home):
    private_home.run("add", "project", "night boat", "A trial", "--alias", "owl ferry")
    private_home.write(
        "INDEX.md", private_home.read("INDEX.md").replace("boat.md)", "boat.md) — mine")
    )
    for command, state in (("pause", "paused"), ("reactivate", "active"), ("archive", "archive")):
        private_home.run(command, "owl ferry")
        path = f"projects/{state}/night-boat.md"
        assert [p["path"] for p in private_home.route_prompt("owl ferry")["passages"]] == [path]
        index_section = f"## {state.title()} Projects\n- [night boat]({path}) — mine\n"
        assert (index_section in private_home.read("INDEX.md")) == (state != "archive")
        assert private_home.run_check() == []


def test_add_full_index_stays_within_limit(private_home):
    private_home.write("INDEX.md", private_home.read("INDEX.md") + "\n" * 33)
    private_home.run("add", "project", "first quay", "One")
    assert "is full" in private_home.run("add", "project", "second quay", "Two")
    assert len(private_home.read("INDEX.md").splitlines()) == 50
    assert "Two" in private_home.retrieve_text("second quay")


def test_resume_save_and_finish_update_then_archive_entry(private_home):
    private_home.run("resume", "save", "Lamps", "--objective", "Order\n## six", "--next", "Ask")
    private_home.run("resume", "save", "lamps", "--next", "Pay", "--stale-after", "they arrive")
    lines = private_home.read("RESUME.md").splitlines()[2:]
    assert len(lines) == 9
    assert {"**Objective:** Order ## six", "**Next:** Pay"} <= set(lines)
    private_home.run("resume", "finish", "LAMPS")
    assert private_home.read("RESUME.md") == "# Unfinished work\n"
    assert "\n".join(lines) in private_home.read("RESUME_ARCHIVE.md")
    assert private_home.retrieve_text("where were we") == ""


def test_resume_save_archives_stale_and_excess_entries(private_home):
    old_entries = [
        f"## Resume: job {n} — 2020-01-{n:02}\n**Next:** step {n}\n" for n in range(1, 22)
    ]
    private_home.write("RESUME.md", "\n".join(old_entries) + "**Stale after:** 2020-02-01\n")
    private_home.run("resume", "save", "New", "--next", "Start")
    assert len(private_home.run_json("resume", "list")["entries"]) == 20
    archive = private_home.read("RESUME_ARCHIVE.md")
    assert [n for n in range(1, 22) if f"step {n}\n" in archive] == [1, 21]


@pytest.mark.parametrize(
    ("args", "expected_error"),
    [
        (("add", "project", "../../x", "t"), "not a path"),
        (("add", "project", "x", "t", "--alias", "a | b.md"), "not a path"),
        (("add", "project", "x", " "), "0 characters"),
        (("add", "project", "x", "t " * 2000), "raw data"),
        (("pause", "nothing"), "no project"),
        (("resume", "finish", "nothing"), "no resume entry"),
        (("resume", "save", "x"), "--objective"),
        (("resume", "save", "x", "--next", "n", "--stale-after", "03/04/2099"), "ambiguous"),
        (("resume", "save", "x", "--next", "n", "--stale-after", "2099-02-30"), "calendar"),
    ],
)
def test_command_invalid_input_writes_nothing(private_home, args, expected_error):
    before = {path: path.read_bytes() for path in private_home.root.rglob("*.md")}
    assert expected_error in private_home.run_expecting_error(*args)
    assert {path: path.read_bytes() for path in private_home.root.rglob("*.md")} == before


def test_undo_after_private_add_restores_previous_text(uninitialized_home, repo):
    repo.run("private", "add", "preference", "editor", "Helix")
    repo.run("private", "add", "preference", "editor", "Zed")
    repo.run("undo")
    assert uninitialized_home.retrieve_text("which editor do I prefer").endswith("Helix")


@pytest.mark.parametrize("kind", ["preference", "project"])
@pytest.mark.parametrize(
    "name", ["Tea & <b>cake</b>", "[tea](pot)", "Tea &amp; cake", "Tea <!-- x", "a*b*c", "Tea#"]
)
def test_add_name_with_markup_updates_same_entry(private_home, kind, name):
    for text in ("Oolong", "Sencha"):
        private_home.run("add", kind, name, text)
    assert len(private_home.run_json("list")["entries"]) == 1
    assert "Sencha" in private_home.run("show", name)


def test_add_after_unclosed_comment_is_rejected(private_home):
    for path, command in {
        "preferences/stable.md": ("add", "preference", "Tea", "Oolong"),
        "RESUME.md": ("resume", "save", "Tea", "--next", "Oolong"),
    }.items():
        text = "# Mine\n\n<!-- old\nnotes\n"
        private_home.write(path, text)
        assert "unclosed" in private_home.run_expecting_error(*command)
        assert private_home.read(path) == text


def test_archive_annotated_pointer_moves_annotation_to_entry(private_home):
    private_home.run("add", "project", "Night boat", "An idea")
    private_home.write(
        "INDEX.md", private_home.read("INDEX.md").replace("boat.md)", "boat.md) — ask Ann")
    )
    private_home.run("archive", "Night boat")
    assert "Ann" not in private_home.read("INDEX.md")
    assert "ask Ann" in private_home.read("projects/archive/night-boat.md")


@pytest.mark.parametrize("kind", ["project", "preference"])
@pytest.mark.parametrize("text", ["Updated: the lease runs to May", "Sensitivity: peanuts"])
def test_add_summary_that_resembles_metadata_is_kept(private_home, kind, text):
    private_home.run("add", kind, "lease", text)
    private_home.run("add", kind, "lease", "Signed")
    [entry] = private_home.run_json("show", "lease")["entries"]
    assert entry["text"].endswith(f"Before {TODAY}:\n{text}")


def test_add_lower_sensitivity_than_label_in_text_reports_it(private_home):
    private_home.write("decisions/lease.md", "# Lease\n\nSigned\n\n## Terms\nSensitivity: high\n")
    result = private_home.run_json("add", "decision", "lease", "Ended", "--sensitivity", "low")
    assert result["entry"]["sensitivity"] == "high"
    assert "decisions/lease.md" in result["notes"][0]
