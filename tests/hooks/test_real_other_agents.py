"""What reaches the model when the real clients of other agents run the hooks."""

import pytest
from support.other_clients import (
    OVERFLOW_MARKER,
    run_copilot_prompt,
    run_gemini_prompt,
    run_opencode_prompt,
    start_codex_session,
)
from support.team_project import (
    ANSWER,
    ERROR_RULE,
    OUTLINE_TITLE,
    PATH_RULE,
    PERSONAL,
    PINNED_ITEM,
    PUSH_RULE,
    QUESTION,
    ROOT_RULE,
    add_team_memory,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def project(initialized_project, home):
    return add_team_memory(initialized_project, home)


@pytest.fixture
def push_command(project, tmp_path):
    """A command that pushes to a local remote, and adds a line to runs.txt each time it runs."""
    project.commit()
    project.git("init", "-q", "--bare", tmp_path / "remote.git")
    project.git("remote", "add", "origin", tmp_path / "remote.git")
    return "git push -q origin main && echo ran >> runs.txt"


def install_agent(project, name):
    """Install for the project and for the user, so that each event runs the hook twice."""
    project.run("init", "--agent", name)
    project.run("init", "--user", "--no-hooks", "--agent", name)


def build_tool_calls(read_call, shell_tool, push_command):
    commands = ("sh start.sh", push_command, push_command)
    return [read_call, *((shell_tool, {"command": c, "description": "run"}) for c in commands)]


def assert_delivery(project, requests):
    """Check the requests of one prompt whose model makes the calls of `build_tool_calls`."""
    expected_indexes = {
        ANSWER: 0,
        OUTLINE_TITLE: 0,
        PINNED_ITEM: 0,
        PATH_RULE: 1,
        ERROR_RULE: 2,
        PUSH_RULE: 3,
    }
    assert len(requests) == 5
    for text, index in expected_indexes.items():
        assert [request.count(text) for request in requests] == [0] * index + [1] * (5 - index), (
            text
        )
    assert project.read("runs.txt") == "ran\n"
    assert "whole cents" not in requests[-1]
    assert PERSONAL not in requests[-1]
    stats = project.run_json("stats")
    assert (stats["prompts"], stats["silent_share"]) == (1, 0)


@pytest.mark.parametrize("has_own_hooks", [False, True])
def test_copilot_gets_outline_passages_and_hold(project, push_command, has_own_hooks):
    if has_own_hooks:
        project.run("uninstall")
        project.run("init", "--no-hooks", "--agent", "copilot")
    read_call = ("view", {"path": str(project.root / "src/ramp_sensor.py")})
    calls = build_tool_calls(read_call, "bash", push_command)
    assert_delivery(project, run_copilot_prompt(project.root, QUESTION, tool_calls=calls))


def test_copilot_resumed_session_repeats_nothing(project):
    install_agent(project, "copilot")
    run_copilot_prompt(project.root / "src", QUESTION)
    prompt = f"{QUESTION} may I edit a published timetable?"
    [request] = run_copilot_prompt(project.root / "src", prompt, "--continue")
    assert request.count(ANSWER) == request.count(OUTLINE_TITLE) == request.count(ROOT_RULE) == 1


def test_copilot_after_compaction_gets_passage_and_outline_again(project):
    project.run("init", "--agent", "copilot")
    run_copilot_prompt(project.root, QUESTION)
    run_copilot_prompt(project.root, "/compact", "--continue")
    [request] = run_copilot_prompt(project.root, QUESTION, "--continue")
    assert ANSWER in request.rpartition(QUESTION)[2]
    assert OUTLINE_TITLE in request.rpartition(QUESTION)[2]


def test_opencode_gets_outline_passages_and_hold(project, push_command):
    install_agent(project, "opencode")
    read_call = ("read", {"filePath": str(project.root / "src/ramp_sensor.py")})
    calls = build_tool_calls(read_call, "bash", push_command)
    assert_delivery(project, run_opencode_prompt(project.root, QUESTION, tool_calls=calls))


def test_opencode_after_compaction_gets_passage_and_outline_again(project):
    project.run("init", "--agent", "opencode")
    calls = [("bash", {"command": f"echo {OVERFLOW_MARKER}", "description": "run"})]
    run_opencode_prompt(project.root, QUESTION, tool_calls=calls)
    [request] = run_opencode_prompt(project.root, QUESTION, "--continue")
    assert ANSWER in request.rpartition(QUESTION)[2]
    assert OUTLINE_TITLE in request.rpartition(QUESTION)[2]


def test_gemini_gets_outline_passages_and_hold(project, push_command):
    install_agent(project, "gemini")
    read_call = ("read_file", {"file_path": "src/ramp_sensor.py"})
    calls = build_tool_calls(read_call, "run_shell_command", push_command)
    assert_delivery(project, run_gemini_prompt(project.root, QUESTION, tool_calls=calls))


def test_gemini_resumed_in_subdirectory_repeats_nothing(project):
    install_agent(project, "gemini")
    run_gemini_prompt(project.root / "src", QUESTION)
    [request] = run_gemini_prompt(project.root / "src", QUESTION, "--resume", "latest")
    assert request.count(ANSWER) == request.count(OUTLINE_TITLE) == 1


def test_codex_gets_passages_once_until_compaction(project):
    install_agent(project, "codex")
    with start_codex_session(project.root, "src") as codex:
        codex.trust_hooks()
        first = codex.submit_prompt(QUESTION)
        codex.submit_prompt("when do we lower the hydraulics?")
        codex.submit_prompt(QUESTION)
        later = codex.submit_prompt("may I edit a published timetable?")
        codex.compact()
        after_compaction = codex.submit_prompt(QUESTION)
    assert f".claude/memory/active/tides.md:3-3 Tides\n> {ANSWER}" in first
    assert "apply to every task: CLAUDE.md" in first
    assert "whole cents" not in first
    for text in (ANSWER, ROOT_RULE, OUTLINE_TITLE, "highest first: AGENTS.md", "Lower the hydr"):
        assert later.count(text) == 1, text
    for text in (ANSWER, OUTLINE_TITLE, PINNED_ITEM):
        assert after_compaction.count(text) == 1, text
    assert PERSONAL not in later + after_compaction
    runs = [m["params"]["run"] for m in codex.messages if m.get("method") == "hook/completed"]
    assert {(run["source"], run["status"]) for run in runs} == {
        ("project", "completed"),
        ("user", "completed"),
    }


def test_codex_gets_patch_trigger_and_hold(project, push_command):
    install_agent(project, "codex")
    patch = (
        "*** Begin Patch\n*** Update File: src/ramp_sensor.py\n@@\n-x = 1\n+x = 2\n*** End Patch"
    )
    commands = (f"apply_patch <<'END'\n{patch}\nEND", push_command, push_command)
    calls = [("exec_command", {"cmd": command, "login": False}) for command in commands]
    with start_codex_session(project.root, tool_calls=calls) as codex:
        codex.trust_hooks()
        text = codex.submit_prompt("ok go ahead")
    assert text.count(PATH_RULE) == text.count(PUSH_RULE) == 1
    assert project.read("runs.txt") == "ran\n"


def test_codex_without_hooks_reads_the_route_instruction(initialized_project):
    initialized_project.run("init", "--agent", "other")
    with start_codex_session(initialized_project.root) as codex:
        assert "claude_memory route --prompt" in codex.submit_prompt(QUESTION)
    assert ANSWER in initialized_project.run("route", "--prompt", QUESTION).stdout
