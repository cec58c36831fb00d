"""Stores a canary string in private memory, runs every command and hook, and checks for leaks."""

import contextlib
import json
import sqlite3

from claude_memory.cli import cli
from claude_memory.core.hashing import hash_content
from claude_memory.core.paths import hash_text
from claude_memory.hooks import HANDLERS

CANARY = "zqxmarker48213vole"
TEXT = f"The {CANARY} is under the third plank"
PROMPT = f"where were we on {CANARY}, and how long are tide tables cached?"


def build_command_arguments(mirror_directory):
    """Map command names to argument lists. Any other command runs without arguments."""
    return {
        "add": [["quay", "--keywords", "plank"]],
        "check": [["--fix"]],
        "check-drive": [["--target", mirror_directory]],
        "init": [[], ["--user"]],
        "log": [["init"], ["add", "Need to oil it"], ["process", "1", "--evidence", "#1"],
                ["recap"], ["archive", "--days", "0"]],
        "record": [["--title", "Tides", "--summary", "Keyed by port."]],
        "rollover": [["--apply"]],
        "route": [["--prompt", PROMPT]],
        "search": [["third plank"]],
        "sync-drive": [["--apply", "--target", mirror_directory]],
        "private": [],
    }  # fmt: skip


def collect_forbidden_strings(private_home):
    """Return the canary and every kind of hash that is computed from private text."""
    with contextlib.closing(
        sqlite3.connect(private_home.root / ".cache/index.sqlite")
    ) as connection:
        hashes = {
            value for row in connection.execute("SELECT key, digest FROM chunks") for value in row
        }
    assert hashes
    for path in private_home.root.rglob("*.md"):
        hashes |= {hash_content(path.read_bytes()), hash_text(path.read_text())}
    return {CANARY, *hashes}


def test_canary_after_all_commands_reaches_only_main_conversation(
    private_home, initialized_project, tmp_path, home
):
    mirror_directory = tmp_path / "mirror"
    mirror_directory.mkdir()
    for kind in ("project", "preference", "workflow", "decision"):
        private_home.run("add", kind, CANARY, f"{TEXT} of the {kind}")
    initialized_project.run("private", "resume", "save", CANARY, "--next", TEXT)
    private_home.write(f"decisions/{CANARY}-broken.md", TEXT.encode("utf-16"))
    outputs = []
    for args in (["log", "add", TEXT], ["record", "--title", "Plank", "--summary", TEXT]):
        process = initialized_project.run(*args, expect=1)
        assert "private memory" in process.stderr
        outputs.append(process.stderr)

    fields = {
        "session": "s", "prompt": PROMPT, "source": "compact", "agent_type": "general-purpose",
        "tool_name": "Read", "file_path": str(initialized_project.root / "CLAUDE.md"),
        "tool_input": {"prompt": PROMPT, "file_path": str(private_home.root / "RESUME.md")},
    }  # fmt: skip
    for event in HANDLERS:
        # A subagent's task is returned with project memory appended, and it names the canary.
        main_reply, subagent_reply = (
            json.dumps(initialized_project.get_hook_reply(event, **agent, **fields)).replace(
                PROMPT, ""
            )
            for agent in ({}, {"agent_id": "a1"})
        )
        assert (CANARY in main_reply) == (event == "UserPromptSubmit")
        outputs.append(subagent_reply)
    payload = {
        "hook_event_name": "UserPromptSubmit",
        "cwd": str(initialized_project.root),
        "prompt": PROMPT,
    }
    for agent in ("codex", "gemini"):
        hook_command = f"claude_memory_hook {agent}"
        outputs.append(
            str(
                initialized_project.run_raw_hook(json.dumps(payload).encode(), command=hook_command)
            )
        )

    arguments_by_command = build_command_arguments(mirror_directory)
    for name in sorted(cli.list_commands(None), key=lambda name: name.startswith("un")):
        for args in arguments_by_command.get(name, [[]]):
            process = initialized_project.run(name, *args, expect=None)
            assert process.returncode != 3, process.stderr
            outputs.append(process.stdout + process.stderr)

    assert [text for text in outputs if CANARY in text] == []
    assert list(mirror_directory.rglob("active_memory_log.md"))
    (private_home.root / f"decisions/{CANARY}-broken.md").unlink()
    forbidden_strings = collect_forbidden_strings(private_home)
    for path in tmp_path.rglob("*"):
        if path.is_file() and not path.is_relative_to(private_home.root):
            content = f"{path} {path.read_bytes().decode('latin-1')}".lower()
            assert [value for value in forbidden_strings if value in content] == [], path
