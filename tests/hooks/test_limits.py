"""A hook exits 0 before its deadline, and its state has a bounded size."""

import json
import os

import filelock
import pytest
from support.repo import get_context

from claude_memory.hooks import DEADLINE_SECONDS
from claude_memory.hooks.session_state import (
    IN_CONTEXT,
    MAX_LINES,
    MAX_STATE_FILES,
    REPORTED,
    SessionState,
)
from claude_memory.install.hook_commands import HOOKS, build_hook_command
from claude_memory.project.project import Project

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."


def build_payload(repo, prompt=QUESTION):
    fields = {"session_id": "s", "cwd": str(repo.root), "hook_event_name": "UserPromptSubmit"}
    return json.dumps(fields | {"prompt": prompt}).encode()


def stub_programs(tmp_path, script, *names):
    """Return an environment in which each of `names` runs the shell `script`."""
    (directory := tmp_path / "bin").mkdir()
    for name in names:
        (directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (directory / name).chmod(0o755)
    return {"PATH": f"{directory}{os.pathsep}{os.environ['PATH']}"}


def test_hook_command_program_exit_2_succeeds(initialized_project, tmp_path):
    env = stub_programs(tmp_path, "exit 2", "claude_memory_hook")
    for line in {hook.command for hook in HOOKS.values()}:
        assert (
            initialized_project.run_raw_hook(
                build_payload(initialized_project), command=line, env=env
            )
            == {}
        )


@pytest.mark.parametrize("redirection", ["<&-", ">&-", "<&- >&- 2>&-", "</dev/zero", "<."])
def test_hook_command_closed_streams_succeeds(initialized_project, redirection):
    line = f"{{ {build_hook_command()}; }} 2>/dev/null {redirection}"
    assert initialized_project.run_raw_hook(build_payload(initialized_project), command=line) == {}


def test_prompt_with_locks_held_is_answered(initialized_project):
    project = Project(initialized_project.root)
    initialized_project.write_module("horn", "# Horn\n\nThe foghorn is tested weekly.\n")
    with project.engine.hold_lock(), filelock.FileLock(f"{project.corpus.index_path}.lock"):
        assert ANSWER in initialized_project.submit_prompt(QUESTION)


def test_hook_timeout_is_reported_and_starts_background_indexing(initialized_project, tmp_path):
    marker_path = f"{Project(initialized_project.root).corpus.index_path}.started"
    os.utime(marker_path, (0, 0))
    initialized_project.commit()  # So that git has to be asked again.
    env = stub_programs(tmp_path, f"exec sleep {DEADLINE_SECONDS + 2}", "git")
    assert (
        "timed out"
        in initialized_project.run_raw_hook(build_payload(initialized_project), env=env)[
            "systemMessage"
        ]
    )
    assert os.path.getmtime(marker_path) > 0
    assert ANSWER in get_context(
        initialized_project.run_raw_hook(build_payload(initialized_project))
    )


def test_prompt_catastrophic_path_pattern_does_not_block(initialized_project):
    initialized_project.write(
        ".claude/rules/slow.md", f'---\npaths: "{"*a" * 8}?b"\n---\n\nName every index.\n'
    )
    initialized_project.run_raw_hook(
        build_payload(initialized_project, f"tidy src/{'a' * 250}.py"), command=build_hook_command()
    )
    assert ANSWER in initialized_project.submit_prompt(QUESTION)


def test_session_state_over_file_limit_deletes_oldest(tmp_path):
    for number in range(2 * MAX_STATE_FILES + 1):
        SessionState(str(tmp_path), f"agent{number}").add_values(IN_CONTEXT, ["a"])
        for path in tmp_path.glob(f"conversations/agent{number}-*"):
            os.utime(path, (number, number))
    assert len(os.listdir(tmp_path / "conversations")) <= 1.2 * MAX_STATE_FILES
    assert SessionState(str(tmp_path), f"agent{2 * MAX_STATE_FILES}").has_value(IN_CONTEXT, "a")
    assert not SessionState(str(tmp_path), "agent0").has_value(IN_CONTEXT, "a")


def test_session_state_compaction_keeps_values(tmp_path):
    state = SessionState(str(tmp_path), "s")
    state.add_values(IN_CONTEXT, ["lost"])
    state.add_values(REPORTED, ["fault"])
    state.reset_context()
    state.add_values(IN_CONTEXT, ["kept"])
    [state_path] = (tmp_path / "conversations").iterdir()
    state_path.write_text(state_path.read_text() + "claim 0 0 settings\n" * MAX_LINES)
    state.start_turn(120)
    SessionState(str(tmp_path), "s")
    assert len(state_path.read_text().splitlines()) < MAX_LINES / 5
    reloaded = SessionState(str(tmp_path), "s")
    assert (
        reloaded.has_value(IN_CONTEXT, "kept")
        and reloaded.has_value(REPORTED, "fault")
        and not reloaded.has_value(IN_CONTEXT, "lost")
    )
    assert reloaded.transcript_offset == 120
