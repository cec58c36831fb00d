"""UserPromptSubmit and SessionStart, through the real program."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.repo import ACTIVE_DIRECTORY, Repo, get_context

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."


def build_payload(repo, **fields):
    base = {"session_id": "s", "cwd": str(repo.root), "hook_event_name": "UserPromptSubmit"}
    return json.dumps(base | {"prompt": QUESTION} | fields).encode()


def test_prompt_matching_returns_entries_and_notice(initialized_project):
    assert initialized_project.get_hook_reply("UserPromptSubmit", prompt=QUESTION) == {
        "hookSpecificOutput": {
            "hookEventName": "UserPromptSubmit",
            "additionalContext": "Project memory for this prompt, best first:\n"
            f"{ACTIVE_DIRECTORY}/tides.md:3-3 Tides\n> {ANSWER}",
        },
        "systemMessage": "Memory: Tides",
    }


@pytest.mark.parametrize(
    "prompt",
    [
        "ok go ahead",
        "what is the difference between a process and a thread?",
        "<task-notification>\n<summary>tide tables cached</summary>\n</task-notification>",
        "",
        None,
    ],
)
def test_prompt_unrelated_returns_nothing(initialized_project, prompt):
    assert initialized_project.get_hook_reply("UserPromptSubmit", prompt=prompt) == {}


def test_hook_without_manifest_writes_nothing(repo):
    repo.write_module("tides", ANSWER)
    assert repo.get_hook_reply("SessionStart", source="startup") == {}
    assert repo.get_hook_reply("UserPromptSubmit", prompt=QUESTION) == {}
    assert not (repo.root / ".claude/.runtime").exists()


def test_prompt_repeated_is_resent_only_after_context_reset(initialized_project):
    assert ANSWER in initialized_project.submit_prompt(QUESTION, session="s")
    assert initialized_project.submit_prompt(QUESTION, session="s") == ""
    initialized_project.get_hook_context("SessionStart", session="s", source="resume")
    assert initialized_project.submit_prompt(QUESTION, session="s") == ""
    for source in ("compact", "clear"):
        initialized_project.get_hook_context("SessionStart", session="s", source=source)
        assert ANSWER in initialized_project.submit_prompt(QUESTION, session="s")


def test_prompt_after_reverted_edit_is_resent(initialized_project):
    for hours in ("six", "nine", "six"):
        initialized_project.write_module(
            "tides", f"# Tides\n\nTide tables are cached for {hours} hours.\n"
        )
        initialized_project.run("reindex")
        assert f"for {hours} hours" in initialized_project.submit_prompt(
            "how long are tide tables cached?", session="s"
        )
        assert (
            initialized_project.submit_prompt("how long are tide tables cached?", session="s") == ""
        )


def test_prompt_answered_by_loaded_file_returns_nothing(initialized_project):
    initialized_project.write_module(
        "print", "# Printing\n\nPosters show the published timetable in large type.\n"
    )
    initialized_project.run("reindex")
    prompt = "may I edit a published timetable in the planner?"
    assert initialized_project.run_json("route", prompt)["required_reads"][0]["path"] == "CLAUDE.md"
    assert initialized_project.submit_prompt(prompt) == ""


def test_prompt_after_root_file_edit_returns_new_text(initialized_project):
    prompt = "may I edit a published timetable in the planner?"
    assert initialized_project.submit_prompt(prompt, session="s") == ""
    initialized_project.write(
        "CLAUDE.md", "# Rules\n\nEdit a published timetable only in winter.\n"
    )
    assert "CLAUDE.md:3-3" in initialized_project.submit_prompt(prompt, session="s")
    assert initialized_project.submit_prompt(prompt) == ""


def test_prompt_excluded_file_is_not_routed(initialized_project):
    initialized_project.write(
        ".claude/settings.local.json", '{"claudeMdExcludes": ["**/CLAUDE.md"]}'
    )
    assert initialized_project.submit_prompt("may I edit a published timetable?") == ""


def test_prompt_attachment_loads_rule_so_it_is_not_sent(initialized_project):
    initialized_project.write(
        ".claude/rules/sql.md", '---\npaths: ["*.sql"]\n---\n\nName every index.\n'
    )
    initialized_project.write("db/berths.sql", "")
    initialized_project.run("reindex")
    assert "Name every index." in initialized_project.submit_prompt("tidy db/berths.sql")
    assert initialized_project.submit_prompt("tidy @db/berths.sql") == ""


@pytest.mark.parametrize("source", ["startup", "resume", "clear", "compact", "fork"])
def test_session_start_lists_mandatory_files_and_no_archive(initialized_project, source):
    initialized_project.write("CONSTITUTION.md", "Safety first.\n")
    initialized_project.write(".claude/memory/archive/old.md", "Old.\n")
    modules = [{"id": "fares", "path": f"{ACTIVE_DIRECTORY}/fares.md", "load_mode": "always"}]
    initialized_project.update_manifest(mandatory=["CONSTITUTION.md", "CLAUDE.md"], modules=modules)
    text = initialized_project.get_hook_context("SessionStart", source=source, session="s")
    assert f"apply to every task: CONSTITUTION.md, {ACTIVE_DIRECTORY}/fares.md\n" in text
    assert "archive" not in text and len(text.splitlines()) <= 6
    assert "CONSTITUTION" not in initialized_project.submit_prompt(QUESTION, session="s")


def test_prompt_without_session_start_lists_mandatory_files_once(initialized_project):
    initialized_project.write("CONSTITUTION.md", "Safety first.\n")
    initialized_project.update_manifest(mandatory=["CONSTITUTION.md"])
    assert initialized_project.submit_prompt("ok go ahead", session="s") == ""
    assert "CONSTITUTION.md" in initialized_project.submit_prompt(QUESTION, session="s")
    assert "CONSTITUTION.md" not in initialized_project.submit_prompt(
        "how are fares stored?", session="s"
    )


def test_prompt_output_is_within_client_limit(initialized_project):
    for number in range(40):
        initialized_project.write_module(
            f"{'deep/' * 40}{number}", f"# Zephyrgate {number}\n\n{'🚢' * 700} {number}\n"
        )
    initialized_project.run("reindex")
    text = initialized_project.submit_prompt("zephyrgate")
    assert 1400 < len(text.encode("utf-16-le")) // 2 < 10_000


@pytest.mark.parametrize(
    "stdin",
    [
        b"",
        b'{"prompt": "tide',
        b"[]",
        b"\xff\xfe{}",
        b"[" * 10**5 + b"}",
        b'{"hook_event_name": []}',
    ],
)
def test_hook_malformed_input_returns_nothing(initialized_project, stdin):
    assert initialized_project.run_raw_hook(stdin) == {}


@pytest.mark.parametrize(
    "fields",
    [
        {"session_id": "../../x"},
        {"session_id": None},
        {"prompt": "tide tables \ud83d"},
        {"prompt": '潮汐"tide tables cached"→🚢'},
        {"prompt": 'tide* AND NEAR("tables" -cached); DROP TABLE chunks; --\'%_'},
        {"prompt": f"{QUESTION}\n{'at worker.run line 12 ' * 250_000}"},
    ],
    ids=["odd id", "no id", "surrogate", "non-ASCII", "query syntax", "5 MB"],
)
def test_prompt_unusual_input_is_answered(initialized_project, tmp_path, fields):
    before = initialized_project.take_snapshot(), sorted(tmp_path.iterdir())
    reply = initialized_project.run_raw_hook(
        build_payload(initialized_project, **fields), env={"PYTHONIOENCODING": "cp932"}
    )
    assert ANSWER in get_context(reply)
    assert (initialized_project.take_snapshot(), sorted(tmp_path.iterdir())) == before


@pytest.mark.parametrize("is_complete", [True, False])
def test_hook_with_open_stdin_exits(initialized_project, is_complete):
    pipe = subprocess.PIPE
    with subprocess.Popen("claude_memory_hook", stdin=pipe, stdout=pipe) as hook:
        hook.stdin.write(build_payload(initialized_project) if is_complete else b'{"prompt": "tide')
        hook.stdin.flush()
        assert hook.wait(timeout=60) == 0
        assert (ANSWER.encode() in hook.stdout.read()) == is_complete


def test_prompt_invalid_manifest_is_reported_once(initialized_project):
    initialized_project.write(".claude/memory/manifest.json", '{"version": 1,}')
    reply = initialized_project.get_hook_reply("UserPromptSubmit", prompt=QUESTION, session="s")
    assert ANSWER in get_context(reply)
    assert "manifest.json:1: is not valid JSON" in reply["systemMessage"]
    assert (
        initialized_project.get_hook_reply("UserPromptSubmit", prompt=QUESTION, session="s") == {}
    )


def test_prompt_text_is_never_stored(initialized_project, home):
    initialized_project.submit_prompt(f"{QUESTION} quizzaciously")
    files = [
        path
        for directory in (initialized_project.root, home)
        for path in directory.rglob("*")
        if path.is_file()
    ]
    assert not [path for path in files if b"quizzacious" in path.read_bytes()]


def test_prompt_in_worktree_gets_no_memory_of_another_branch(initialized_project, tmp_path):
    initialized_project.git("commit", "-q", "--allow-empty", "-m", "before there was memory")
    initialized_project.git("worktree", "add", "-q", "-b", "old", ".claude/worktrees/old")
    assert initialized_project.submit_prompt(QUESTION, cwd=".claude/worktrees/old") == ""


def test_prompt_in_submodule_or_outside_git_uses_project_memory(initialized_project, tmp_path):
    Repo.create(initialized_project.root / "vendor/charts")
    unrelated = Repo.create(tmp_path / "unrelated")
    assert f"paths are from {initialized_project.root}" in initialized_project.submit_prompt(
        QUESTION, cwd="vendor/charts"
    )
    assert ANSWER in initialized_project.submit_prompt(QUESTION, cwd=tmp_path)
    assert initialized_project.submit_prompt(QUESTION, cwd=unrelated.root) == ""


def test_instructions_loaded_parallel_events_keep_log_valid_and_bounded(initialized_project):
    log_path = initialized_project.write(
        ".claude/.runtime/instructions-loaded.jsonl", "{}\n" * 349_300
    )

    def send_event(number):
        initialized_project.get_hook_context(
            "InstructionsLoaded", file_path=f"/rules/{number}.md", load_reason="include"
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(send_event, range(16)))
    lines = [
        line for path in log_path.parent.glob("instr*") for line in path.read_text().splitlines()
    ]
    names = {json.loads(line)["file_path"] for line in lines if line != "{}"}
    assert names == {f"/rules/{number}.md" for number in range(16)}
    assert log_path.stat().st_size < 10_000


def test_prompt_hook_imports_only_fast_modules(initialized_project):
    def list_imports(code):
        command = [sys.executable, "-X", "importtime", "-c", code]
        result = subprocess.run(
            command, input=build_payload(initialized_project), capture_output=True, env=os.environ
        )
        return set(re.findall(r"\| +(\S+)$", result.stderr.decode(), re.MULTILINE))

    initialized_project.run("reindex")
    loaded = list_imports("from claude_memory.hooks import main; main()") - list_imports("pass")
    assert "claude_memory.retrieval.ranking" in loaded
    assert {name for name in loaded if not name.startswith("claude_memory")} <= {
        *("Stemmer", "__future__", "_functools", "_json", "_operator", "_sqlite3"),
        *("faulthandler", "gc", "math", "mmap"),
        *("_collections", "collections", "functools", "itertools", "keyword", "operator"),
        *("_types", "reprlib", "types"),
    }
