"""Notes in the prompt hook."""

import json
import os
import subprocess
import threading

import pytest
from support.client import start_claude_session
from support.notes import Notes

from claude_memory.auto_memory import corpus
from claude_memory.retrieval.prompt import Prompt

QUESTION = "who services the gangway hydraulics?"
ANSWER = "Zephyrgate services the gangway hydraulics."


@pytest.fixture
def notes(initialized_project):
    notes = Notes(initialized_project.root)
    notes.add_note("gangway", ANSWER)
    notes.add_note("style", "Prefers short answers.", "user")
    return notes


def test_prompt_hook_matching_note_is_quoted_once(initialized_project, notes):
    first = initialized_project.submit_prompt(QUESTION, session="one")
    assert f"{notes.root / 'gangway.md'}:7-7 About gangway\n> {ANSWER}" in first
    assert "short answers" not in first
    assert initialized_project.submit_prompt(QUESTION, session="one") == ""
    initialized_project.get_hook_context("SessionStart", session="one", source="compact")
    assert ANSWER in initialized_project.submit_prompt(QUESTION, session="one")
    assert initialized_project.submit_prompt("ok go ahead") == ""


def test_prompt_hook_edited_note_is_quoted_with_secret_masked(initialized_project, notes):
    initialized_project.submit_prompt(QUESTION)
    notes.add_note("gangway", "The gangway hydraulics services use password=Xk3v9Qp2Lm8wZr")
    assert "password=[secret]" in initialized_project.submit_prompt(QUESTION)


def test_prompt_hook_long_index_quotes_only_truncated_lines(initialized_project, notes):
    notes.append_to_index(
        "- The capstan grease is lithium.", *["- filler"] * 196, "- Bollards are blue."
    )
    notes.append_to_index("- Mooring warps are polyester.")
    assert initialized_project.submit_prompt("which capstan grease, lithium?") == ""
    answer = initialized_project.submit_prompt("are the mooring warps polyester?")
    assert "MEMORY.md:201-201" in answer
    assert "Bollards" not in answer


def test_notes_other_callers_and_project_files_get_no_text(initialized_project, notes):
    assert ANSWER in initialized_project.submit_prompt(QUESTION)
    notes.write("stray.md", "Zephyrgate again.\n")
    initialized_project.run("audit", "--apply", "--yes", expect=1)
    for text in (
        initialized_project.submit_prompt(QUESTION, agent_id="a1"),
        initialized_project.get_hook_context("SubagentStart", agent_id="a1"),
        json.dumps(
            initialized_project.get_hook_reply(
                "PreToolUse", tool_name="Agent", tool_input={"prompt": QUESTION}
            )
        ),
        initialized_project.run("route", "--prompt", QUESTION, expect=None).stdout,
        initialized_project.run("search", "gangway", expect=None).stdout,
    ):
        assert "Zephyrgate" not in text
    project_bytes = b"".join(
        path.read_bytes() for path in initialized_project.root.rglob("*") if path.is_file()
    )
    assert b"zephyr" not in project_bytes.lower()
    assert b"gangway" not in project_bytes


def test_find_passages_on_timeout_indexes_in_background(initialized_project, notes, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(corpus, "TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(corpus.AutoMemoryCorpus, "_search_index", lambda *_: release.wait())
    notes_corpus = corpus.AutoMemoryCorpus(str(notes.root))
    passages = notes_corpus.find_passages(Prompt(QUESTION))
    release.set()
    assert passages == []
    assert os.path.exists(notes_corpus.index_path + ".started")


def test_private_memory_in_same_directory_is_not_routed_or_linked(repo, home):
    repo.run("private", "init")
    repo.run("private", "add", "decision", "ramp", ANSWER, "--sensitivity", "high")
    notes = Notes(repo.root, home / ".claude/memory")
    notes.add_note("style", "Prefers short answers.", "user")
    notes.write("../settings.json", json.dumps({"autoMemoryDirectory": str(notes.root)}))
    assert "Zephyrgate" not in repo.submit_prompt(QUESTION)
    assert list(notes.run_audit().directory.notes) == ["style.md"]
    assert notes.apply_fixes() == []


def test_prompt_hook_auto_memory_disabled_quotes_nothing(initialized_project, notes):
    assert (
        initialized_project.submit_prompt(QUESTION, env={"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"})
        == ""
    )
    initialized_project.write(".claude/settings.local.json", '{"autoMemoryEnabled": false}')
    assert initialized_project.submit_prompt(QUESTION) == ""


def test_prompt_hook_without_manifest_quotes_notes(repo):
    Notes(repo.root).add_note("gangway", ANSWER)
    assert ANSWER in repo.submit_prompt(QUESTION, session="one")
    assert repo.submit_prompt(QUESTION, session="one") == ""
    repo.get_hook_context("SessionStart", session="one", source="clear")
    assert ANSWER in repo.submit_prompt(QUESTION, session="one")
    assert [path.name for path in repo.root.iterdir()] == [".git"]


def test_prompt_hook_without_notes_loads_no_corpus_and_creates_no_state(repo, home):
    Notes(repo.root)
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(repo.root), "prompt": QUESTION}
    process = subprocess.run(
        ["claude_memory_hook"],
        input=json.dumps(event | {"session_id": "one"}),
        cwd=repo.root,
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
    )
    assert "claude_memory.claude_code.auto_memory_directory" in process.stderr
    assert "claude_memory.auto_memory" not in process.stderr
    assert not (home / ".claude/claude_memory").exists()


@pytest.mark.slow
def test_real_client_truncated_entry_receives_note(initialized_project, notes):
    notes.write("MEMORY.md", "- [Style](style.md) — brief\n" * 200 + "- [Ramp](gangway.md)\n")
    compiled_rules = {"KF_RULE_CACHE_DIR": os.environ["KF_RULE_CACHE_DIR"]}
    with start_claude_session(initialized_project.root, env=compiled_rules) as session:
        greeting, turn = session.submit_prompt("hello"), session.submit_prompt(QUESTION)
    assert "style.md" in greeting.text
    assert turn.text.count(ANSWER) == 1
    assert turn.hook_errors == []
