"""The payloads and replies of other agents. Those of Cursor and VS Code follow their manuals."""

import json

import pytest
from support.repo import get_context
from support.team_project import (
    ANSWER,
    ERROR_RULE,
    ERROR_TEXT,
    OUTLINE_TITLE,
    PATH_RULE,
    PERSONAL,
    PUSH_RULE,
    QUESTION,
    add_team_memory,
)

TIMESTAMP = "2027-01-07T12:00:00.000Z"


@pytest.fixture
def project(initialized_project, home):
    return add_team_memory(initialized_project, home)


def run_hook(repo, agent, event, env=None, **fields):
    payload = {"session_id": "one", "cwd": str(repo.root), "hook_event_name": event, **fields}
    command = f"claude_memory_hook {agent}"
    return repo.run_raw_hook(json.dumps(payload).encode(), command=command, env=env)


def run_cursor_hook(project, event, agent="cursor", **fields):
    """Run the hook as Cursor runs a user's: outside the project, and with no `cwd`."""
    payload = {
        "conversation_id": "one",
        "cursor_version": "3.0.0",
        "workspace_roots": [str(project.root)],
        "hook_event_name": event,
        **fields,
    }
    command = f"claude_memory_hook {agent}"
    env = {"CLAUDE_PROJECT_DIR": ""}
    reply = project.run_raw_hook(json.dumps(payload).encode(), command=command, cwd="..", env=env)
    assert reply.keys() <= {"additional_context"}
    return reply.get("additional_context", "")


def test_gemini_gets_a_passage_once_until_it_compresses(project):
    def submit_prompt(turn, prompt=QUESTION):
        reply = run_hook(project, "gemini", "BeforeAgent", prompt=prompt, timestamp=str(turn))
        return get_context(reply)

    assert "cents" not in submit_prompt(0, "<hook_context>fares in cents</hook_context>\n\nhello")
    assert submit_prompt(1, "ok go ahead") == ""
    assert ANSWER in submit_prompt(2)
    assert submit_prompt(3) == ""
    assert run_hook(project, "gemini", "PreCompress", trigger="manual") == {}
    context = submit_prompt(4)
    assert ANSWER in context and OUTLINE_TITLE in context


@pytest.mark.parametrize(
    ("env", "fields", "expected_keys"),
    [
        ({"COPILOT_CLI": "1"}, {"timestamp": TIMESTAMP}, ["additionalContext"]),
        # Copilot CLI, started from the shell of Claude Code.
        ({"COPILOT_CLI": "1", "CLAUDE_CODE_SESSION_ID": "outer"}, {}, ["additionalContext"]),
        ({}, {"timestamp": TIMESTAMP}, []),
        ({}, {"cursor_version": "3.0.0"}, []),
    ],
)
def test_claude_hook_run_by_another_agent_sends_nothing_personal(
    project, env, fields, expected_keys
):
    reply = run_hook(project, "", "UserPromptSubmit", env, prompt=QUESTION, **fields)
    assert list(reply) == expected_keys
    assert PERSONAL not in json.dumps(reply)
    assert project.run_json("stats")["silent_share"] == (0 if expected_keys else 1)
    reply = run_hook(project, "", "PreToolUse", env, tool_input={"command": "git push"}, **fields)
    assert PERSONAL not in json.dumps(reply)


def test_claude_code_started_from_copilot_gets_personal_memory(project):
    env = {"COPILOT_CLI": "1", "CLAUDE_CODE_SESSION_ID": "one"}
    assert project.submit_prompt(QUESTION, session="one", env=env).count(PERSONAL) == 2


@pytest.mark.parametrize("agent", ["cursor", ""])
def test_cursor_gets_outline_and_tool_triggers_again_after_compaction(project, agent):
    def finish_tool(tool_use_id, **fields):
        return run_cursor_hook(project, "postToolUse", agent, tool_use_id=tool_use_id, **fields)

    context = run_cursor_hook(project, "sessionStart", agent)
    assert OUTLINE_TITLE in context and "route --prompt" in context
    assert "CLAUDE.local.md" not in context
    read_input = {"file_path": str(project.root / "src/ramp_sensor.py")}
    assert PATH_RULE in finish_tool("1", tool_input=read_input)
    assert finish_tool("2", tool_input=read_input) == ""
    for exit_code in (0, 1):
        output = json.dumps({"exitCode": exit_code, "stdout": ERROR_TEXT})
        context = finish_tool(f"3{exit_code}", tool_input={"command": "./go"}, tool_output=output)
        assert (ERROR_RULE in context) == bool(exit_code)
    assert run_cursor_hook(project, "preCompact", agent) == ""
    context = finish_tool("4", tool_input=read_input)
    assert PATH_RULE in context and OUTLINE_TITLE in context


@pytest.mark.parametrize("agent", ["copilot", ""])
def test_vscode_gets_outline_and_hold_in_the_nested_reply(project, agent):
    reply = run_hook(project, agent, "SessionStart", timestamp=TIMESTAMP, source="new")
    assert OUTLINE_TITLE in get_context(reply)
    tool_input = {"command": "git push"}
    reply = run_hook(project, agent, "PreToolUse", timestamp=TIMESTAMP, tool_input=tool_input)
    assert PUSH_RULE in reply["hookSpecificOutput"]["permissionDecisionReason"]


def test_codex_context_of_multibyte_text_is_bounded_in_bytes(initialized_project):
    for number in range(120):
        title = "".join(chr(0x4E00 + number * 40 + offset) for offset in range(40))
        body = f"{ANSWER} {title * 25}" if number < 10 else title
        initialized_project.write_module(title[:20], f"# {title}\n\n{body}\n")
    initialized_project.run("reindex")
    for event, fields in {"SessionStart": {}, "UserPromptSubmit": {"prompt": QUESTION}}.items():
        context = get_context(run_hook(initialized_project, "codex", event, **fields))
        assert len(context.encode()) <= 9_500
        assert (ANSWER if fields else OUTLINE_TITLE) in context


@pytest.mark.parametrize("tool_input", [None, 5, "text", [], {"command": 5, "path": []}])
def test_tool_event_unexpected_input_reports_no_problem(initialized_project, tool_input):
    for event in ("PreToolUse", "PostToolUse"):
        reply = run_hook(initialized_project, "codex", event, tool_input=tool_input)
        assert "systemMessage" not in reply


def test_hook_outside_a_project_is_silent(repo):
    assert run_hook(repo, "codex", "UserPromptSubmit", prompt=QUESTION) == {}
    assert [path.name for path in repo.root.iterdir()] == [".git"]
