"""The shell commands that the settings files hold."""

import json
import os
import shutil
import subprocess

import pytest
from support.client import extract_request_texts, start_claude_session

from claude_memory.claude_code.settings import LOCAL_SETTINGS
from claude_memory.install.hook_commands import (
    CLAUDE_CODE,
    CODEX,
    COPILOT,
    FORMAT_1_COMMAND,
    GEMINI,
    build_hook_command,
    build_plugin_hooks,
    build_session_start_command,
)

QUESTION = "how long are tide tables cached?"
ANSWER = "Tide tables are cached for six hours."
POWERSHELL = shutil.which("pwsh")  # Found on import, before a fixture narrows PATH.
SOURCE = "git+https://example.com/claude_memory"


def list_all_commands():
    plugin_groups = build_plugin_hooks()["hooks"].values()
    commands = {groups[0]["hooks"][0]["command"] for groups in plugin_groups}
    for client in (CLAUDE_CODE, CODEX, COPILOT, GEMINI):
        commands.update(hook.command for hook in client.hooks.values())
    return commands


@pytest.mark.parametrize("program", [None, "#!/bin/sh\nexit 2\n", "#!/absent/python\n"])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_hook_command_absent_or_failing_program_exits_0(home, program, shell):
    if program:
        (home / "claude_memory_hook").write_text(program)
        (home / "claude_memory_hook").chmod(0o755)
    env = {"PATH": f"{home}{os.pathsep}{os.defpath}", "HOME": str(home)}
    for command in list_all_commands():
        for stdin in (b"", b'{"source":"startup"}'):
            process = subprocess.run(
                [shell, "-c", command], input=stdin, env=env, capture_output=True
            )
            assert process.returncode == 0
            assert not process.stdout or list(json.loads(process.stdout)) == ["systemMessage"]


@pytest.mark.slow
@pytest.mark.skipif(not POWERSHELL, reason="pwsh is not installed")
@pytest.mark.parametrize("is_installed", [True, False])
def test_hook_command_in_powershell_replies_or_is_silent(home, is_installed):
    env = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    if not is_installed:
        env["PATH"] = os.defpath
    for command in list_all_commands():
        process = subprocess.run(
            [POWERSHELL, "-NoProfile", "-NonInteractive", "-Command", command],
            input=b'{"hook_event_name": "Probe"}',
            env=env,
            capture_output=True,
        )
        assert (process.returncode, process.stderr) == (0, b"")
        if is_installed:
            assert list(json.loads(process.stdout)) == ["claude_memory"]
        else:
            assert process.stdout == b""


@pytest.mark.parametrize(
    "second_command", [build_session_start_command(SOURCE), build_hook_command(), FORMAT_1_COMMAND]
)
def test_session_start_two_distinct_commands_reply_once(initialized_project, second_command):
    payload = {"hook_event_name": "SessionStart", "session_id": "s", "source": "compact"}
    first_reply, second_reply = (
        initialized_project.run_raw_hook(json.dumps(payload).encode(), command=command)
        for command in (build_session_start_command(None), second_command)
    )
    assert "hookSpecificOutput" in first_reply
    assert second_reply == {}


@pytest.mark.slow
def test_real_client_settings_files_with_distinct_commands_send_text_once(
    initialized_project, home
):
    project = initialized_project
    user_client = CLAUDE_CODE.replace_command("SessionStart", build_session_start_command(SOURCE))
    user_hooks = {event: [user_client.build_matcher_group(event)] for event in user_client.hooks}
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps({"hooks": user_hooks}))
    command_json = json.dumps(build_hook_command())
    local_text = project.read(LOCAL_SETTINGS).replace(command_json, json.dumps(FORMAT_1_COMMAND))
    project.write(LOCAL_SETTINGS, local_text)
    with start_claude_session(project.root) as session:
        turns = [session.submit_prompt(prompt) for prompt in (QUESTION, "/compact", QUESTION)]
    events = [e["hook_event"] for e in turns[0].events if e.get("subtype") == "hook_response"]
    assert events.count("SessionStart") == events.count("UserPromptSubmit") == 2
    for turn in (turns[0], turns[2]):
        request_text = "\n".join(extract_request_texts(turn.requests[-1]))
        assert request_text.count("Outline of the project memory") == 1
        assert request_text.count(ANSWER) == 1
