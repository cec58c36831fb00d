"""With --json, stdout holds one object for every command and outcome."""

import json
import subprocess
import sys

import pytest
from support.repo import ACTIVE_DIRECTORY
from support.rollover_helpers import build_filler_section, build_monolith


def run_and_verify_changes(repo, *args):
    """Run a command, and compare the paths that it reports with the files that changed."""
    before = repo.take_snapshot()
    report = repo.run_json(*args)
    after = repo.take_snapshot()
    changed_paths = {path for path in before | after if before.get(path) != after.get(path)}
    assert report.keys() >= {"applied", "changed", "notes", "warnings"}
    assert report["changed"]
    assert changed_paths == set(report["changed"] if report["applied"] else ())
    return report


def test_project_commands_with_json_report_changed_paths(repo):
    repo.write("CLAUDE.md", build_monolith())
    assert run_and_verify_changes(repo, "init")["root"] == str(repo.root)
    preview = run_and_verify_changes(repo, "rollover", "--show")
    assert run_and_verify_changes(repo, "rollover", "--apply")["changed"] == preview["changed"]
    assert (preview["applied"], preview["text"]) == (False, repo.read("CLAUDE.md"))
    assert run_and_verify_changes(repo, "record", "--title", "Horn", "--summary", "It is loud.")[
        "line"
    ]
    assert (
        run_and_verify_changes(repo, "add", "signals")["path"] == f"{ACTIVE_DIRECTORY}/signals.md"
    )
    assert (
        run_and_verify_changes(repo, "promote", "Horn", "--to", "signals")["path"]
        == f"{ACTIVE_DIRECTORY}/signals.md"
    )
    repo.write_module("piers", build_filler_section("Piers", 500))
    for command, name in (("split", "piers"), ("retire", "signals"), ("restore", "signals")):
        preview = run_and_verify_changes(repo, command, name, "--dry-run")
        applied = run_and_verify_changes(repo, command, name)
        assert (preview["applied"], preview["changed"]) == (False, applied["changed"])
    assert run_and_verify_changes(repo, "undo")["undone"] == "restore"
    run_and_verify_changes(repo, "log", "init")
    assert run_and_verify_changes(repo, "log", "add", "Need to test the horn")["block"] == "TODO"
    assert (
        run_and_verify_changes(repo, "log", "done", "1", "--evidence", "PR 12")["block"] == "Done"
    )
    assert len(run_and_verify_changes(repo, "log", "archive", "--days", "0")["archived"]) == 1
    assert repo.run_json("reindex")["passages"] == repo.run_json("status")["index"]["passages"]
    run_and_verify_changes(repo, "uninstall")
    assert repo.run_json("uninstall")["applied"] is False


def test_private_commands_with_json_report_entries(repo):
    assert "INDEX.md" in repo.run_json("private", "init")["changed"]
    added = repo.run_json("private", "add", "project", "night boat", "Trial starts in May")
    assert added["entry"]["path"] in added["changed"]
    assert repo.run_json("private", "pause", "night boat")["entry"]["state"] == "paused"
    [entry] = repo.run_json("private", "show", "night boat")["entries"]
    assert "Trial starts in May" in entry["text"]
    save = ("private", "resume", "save", "Lamps", "--objective", "Order six", "--next", "Ask")
    assert "RESUME.md" in repo.run_json(*save)["changed"]
    assert "RESUME_ARCHIVE.md" in repo.run_json("private", "resume", "finish", "Lamps")["changed"]
    for command in (("private", "check"), ("private", "scan"), ("audit",), ("check",)):
        assert repo.run_json(*command).items() >= {"ok": True, "changed": []}.items()


@pytest.mark.parametrize(
    ("args", "exit_code", "status", "expected_text"),
    [
        (("undo",), 1, "failed", "nothing to undo"),
        (("private", "list"), 1, "failed", "private init"),
        (("check", "--strct"), 2, "usage", "--strict"),
        (("rolover",), 2, "usage", "Did you mean 'rollover'?"),
        (("log", "done", "x", "--evidence", "HEAD"), 2, "usage", "not a task id"),
        (("route", "--prompt", "tide", "cache"), 2, "usage", "quotation marks"),
        (("check-drive", "--target", "../absent"), 4, "unavailable", "Mount the drive"),
    ],
)
def test_error_with_json_prints_status_and_message(repo, args, exit_code, status, expected_text):
    process = repo.run(*args, "--json", expect=exit_code)
    report = json.loads(process.stdout)
    assert (list(report), report["status"]) == (["status", "error"], status)
    assert expected_text in report["error"]
    assert process.stderr.startswith(f"Error: {report['error']}\n")
    assert repo.run(*args, expect=exit_code).stdout == ""


@pytest.mark.parametrize(
    ("expression", "exit_code", "status", "expected_text"),
    [
        ("1 / 0", 3, "bug", "error.log"),
        ("signal.raise_signal(signal.SIGINT)", 130, "interrupted", "interrupted"),
        ("open('absent.md')", 1, "failed", "absent.md (No such file"),
    ],
)
def test_exception_with_json_prints_status_without_traceback(
    expression, exit_code, status, expected_text
):
    program = f"""
import signal
from claude_memory.cli import main
from claude_memory.operations import status
signal.signal(signal.SIGINT, signal.default_int_handler)
status.get_status = lambda project: {expression}
main()"""
    command = [sys.executable, "-c", program, "status", "--json"]
    process = subprocess.run(command, capture_output=True, text=True)
    report = json.loads(process.stdout)
    assert (process.returncode, report["status"]) == (exit_code, status)
    assert expected_text in report["error"] and "Traceback" not in process.stderr


def test_route_prompt_as_option_arguments_or_stdin_gives_same_result(initialized_project):
    prompt = "how long are tide tables cached?"
    answer = initialized_project.run_json("route", "--prompt", prompt)
    assert answer["required_reads"]
    assert initialized_project.run_json("route", *prompt.split()) == answer
    assert initialized_project.run_json("route", stdin=prompt) == answer
