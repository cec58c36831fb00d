"""The diagnosis of installed hooks."""

import json
import os

import pytest

from claude_memory.claude_code.settings import LOCAL_SETTINGS, SHARED_SETTINGS
from claude_memory.install.hook_probe import find_hook_problem
from claude_memory.install.hook_status import describe_outdated_hooks


def remove_event(hooks):
    del hooks["PostToolUse"]


def narrow_matcher(hooks):
    hooks["PostToolUse"][0]["matcher"] = "Read"


def remove_matcher(hooks):
    del hooks["PostToolUse"][0]["matcher"]


def edit_hooks(path, edit):
    settings = json.loads(path.read_bytes())
    edit(settings["hooks"])
    path.write_text(json.dumps(settings))


def test_find_hook_problem_no_hooks_suggests_init(repo):
    assert "`claude_memory init`" in find_hook_problem(repo.root)


def test_find_hook_problem_hooks_disabled_names_file(initialized_project):
    initialized_project.write(LOCAL_SETTINGS, '{"disableAllHooks": true}')
    assert f"disableAllHooks is set in {LOCAL_SETTINGS}" in find_hook_problem(
        initialized_project.root
    )


def test_find_hook_problem_unknown_command_is_not_run(repo):
    handler = {"type": "command", "command": "command -v claude_memory_hook ; touch executed"}
    repo.write(SHARED_SETTINGS, json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [handler]}]}}))
    assert "was not tested" in find_hook_problem(repo.root)
    assert not (repo.root / "executed").exists()


def test_init_absent_or_failing_program_warns(invoke_cli, home, monkeypatch):
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.defpath}")
    assert "not on your PATH" in invoke_cli("init")
    (home / "claude_memory_hook").write_text("#!/bin/sh\necho no module >&2\n")
    (home / "claude_memory_hook").chmod(0o755)
    assert "(no module); reinstall" in invoke_cli("init")


@pytest.mark.parametrize("path", [SHARED_SETTINGS, LOCAL_SETTINGS])
@pytest.mark.parametrize("edit", [remove_event, narrow_matcher])
def test_status_outdated_hooks_suggests_init_and_check_passes(
    initialized_project, invoke_cli, path, edit
):
    edit_hooks(initialized_project.root / path, edit)
    status = json.loads(invoke_cli("status", "--json"))
    [problem] = status["problems"]
    assert path in problem and "PostToolUse" in problem and "`claude_memory init`" in problem
    assert status["hooks"]["working"]
    invoke_cli("check", "--strict")
    invoke_cli("init")
    assert json.loads(invoke_cli("status", "--json"))["problems"] == []


def test_describe_outdated_hooks_wider_matcher_returns_none(initialized_project):
    edit_hooks(initialized_project.root / SHARED_SETTINGS, remove_matcher)
    assert describe_outdated_hooks(initialized_project.root) is None


def test_describe_outdated_hooks_user_settings_suggests_init_user(repo, invoke_cli, home):
    assert describe_outdated_hooks(repo.root) is None
    invoke_cli("init", "--user")
    edit_hooks(home / ".claude/settings.json", remove_event)
    assert "`claude_memory init --user`" in describe_outdated_hooks(repo.root)
