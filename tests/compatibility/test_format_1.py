"""What commit 9776858 stored opens whole. generate_format_1.py wrote the fixture."""

import json
import subprocess
from pathlib import Path

import pytest
from support.directory_snapshot import restore_snapshot
from support.repo import ACTIVE_DIRECTORY, Repo, get_context
from support.sample_project import build_instructions, run_installed_hooks

FIXTURE = json.loads(Path(__file__).with_name("format_1.json").read_bytes())


@pytest.fixture
def project(home):
    repo = Repo.create(home.parent / "project")
    history = FIXTURE["git_history"].encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.root, input=history, check=True)
    repo.write(".git/info/exclude", FIXTURE["git_exclude"])
    restore_snapshot(FIXTURE["files"], home.parent)
    repo.git("reset", "-q")
    return repo


def test_check_stored_project_reports_no_error_and_changes_nothing(project):
    report = project.run_json("check")
    assert [finding for finding in report["findings"] if finding["severity"] == "error"] == []
    assert project.git("status", "--porcelain") == ""


def test_check_stored_index_file_is_only_a_hint_and_is_regenerated(project):
    def list_index_severities():
        findings = project.run_json("check")["findings"]
        return [item["severity"] for item in findings if item["path"] == "CLAUDE_MEMORY.md"]

    assert list_index_severities() == ["hint"]
    project.run("check", "--fix")
    assert list_index_severities() == []


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("how long are tide tables cached?", "cached for six hours"),
        ("how deep is berth slot 117?", "120 metres deep"),
        ("what limits the foghorn volume?", "ninety decibels"),
        ("how long does the ramp sensor need to settle?", "two seconds"),
        ("where does a refund go?", "the card that paid"),
    ],
)
def test_route_stored_text_is_delivered(project, prompt, expected):
    answer = project.run_json("route", prompt)
    texts = [passage["text"] for passage in answer["required_reads"]]
    texts += [project.read(path) for path in answer["mandatory"]]
    assert expected in "\n".join(texts)


def test_search_retired_module_is_history(project):
    result = project.run_json("search", "kiosk restarts")["results"][0]
    assert result["history"] and "three each night" in result["text"]


def test_hooks_committed_command_lines_deliver_memory(project):
    prompt = "how long are tide tables cached?"
    [reply] = run_installed_hooks(project, "UserPromptSubmit", prompt=prompt)
    assert f"{ACTIVE_DIRECTORY}/tides.md:5-5" in get_context(reply)
    [reply] = run_installed_hooks(project, "SessionStart", source="compact")
    assert "Fares must be whole cents" in get_context(reply)
    assert project.run_json("status")["hooks"]["working"]


def test_uninstall_committed_command_lines_are_removed(project):
    project.run("uninstall")
    settings = [path.read_text() for path in project.root.glob(".claude/settings*.json")]
    assert "claude_memory_hook" not in "".join(settings)


def test_stats_stored_receipts_are_counted(project):
    assert project.run_json("stats")["prompts"] == 1


def test_restore_stored_archive_returns_original_bytes(project):
    [archive] = project.root.glob(".claude/memory/archive/**/*claude*.md")
    project.run("restore", archive.relative_to(project.root))
    assert project.read("CLAUDE.md").encode() == archive.read_bytes()
    assert project.read("CLAUDE.md").startswith(build_instructions())


def test_promote_stored_record_moves_to_module(project):
    project.run("promote", "Ramp sensor", "--to", "fares")
    assert "two seconds to settle" in project.read(f"{ACTIVE_DIRECTORY}/fares.md")


def test_undo_stored_journals_revert_both_stores_in_order(project, home):
    preferences = home / ".claude/memory/preferences/tools.md"
    project.run("undo")
    assert not (project.root / ACTIVE_DIRECTORY / "fares.md").exists()
    assert "Helix" in preferences.read_text()
    project.run("undo")
    assert "Helix" not in preferences.read_text()


def test_undo_whole_project_journal_returns_original_file(project, home):
    (home / ".claude").rename(home / "detached")  # Only the project's journal remains.
    for _ in list(project.root.glob(".claude/.runtime/state-*/undo/*/journal.json")):
        project.run("undo")
    assert project.take_snapshot() == {"CLAUDE.md": build_instructions().encode()}


def test_recovery_interrupted_transaction_is_rolled_back(project, home):
    restore_snapshot(FIXTURE["interrupted_files"], home.parent)
    assert (project.root / ACTIVE_DIRECTORY / "radar.md").exists()
    project.run("log", "add", "Berth 2 is tidal", "--kind", "note")
    changed_paths = project.git("status", "--porcelain").split()
    assert changed_paths == ["M", ".claude/memory/active_memory_log.md"]


def test_log_stored_entries_and_ids_are_kept(project):
    recap = json.dumps(project.run_json("log", "recap"))
    for text in ("Fares must be whole cents", "We decided to use SQLite", "Inspect the lifeboats"):
        assert text in recap
    assert project.run_json("log", "add", "Oil the winch", "--kind", "todo")["id"] == 3
    project.run("log", "done", "2", "--evidence", "PR 13")
    project.run("log", "archive", "--days", "0")
    archive = project.read(".claude/memory/permanent_archive.md")
    assert "Paint the gangway" in archive and "Inspect the lifeboats" in archive
    assert project.run_json("check")["ok"]


def test_private_stored_entries_are_kept(project):
    entries = project.run_json("private", "list")["entries"]
    sensitivities = {entry["name"].lower(): entry["sensitivity"] for entry in entries}
    assert sensitivities.items() >= {"night boat": "low", "salary": "high", "editor": "low"}.items()
    assert "Trial starts in May" in project.run("private", "route", "news on the owl ferry?").stdout
    assert "Order six lamps" in project.run("private", "route", "where were we?").stdout
    assert "raise in autumn" in project.run("private", "show", "salary").stdout
    assert project.run_json("private", "check")["ok"]


def test_check_drive_stored_receipt_distinguishes_outdated_from_edited(project, home):
    mirror = home.parent / "mirror"
    assert project.run_json("check-drive", "--target", mirror)["status"] == "in-sync"
    project.write_module("fares", "# Fares\n\nRefunds take a week.\n")
    (mirror / "CLAUDE.md").write_text("# Edited\n")
    report = project.run_json("check-drive", "--target", mirror, expect=1)
    states = {file["path"]: file["state"] for file in report["files"]}
    assert (states[f"{ACTIVE_DIRECTORY}/fares.md"], states["CLAUDE.md"]) == ("outdated", "edited")
