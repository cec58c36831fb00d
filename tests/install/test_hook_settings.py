"""Edits to Claude Code's settings files."""

import json

import pytest

from claude_memory.claude_code.settings import LOCAL_SETTINGS, SHARED_SETTINGS
from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.install.hook_commands import (
    CLAUDE_CODE,
    FORMAT_1_COMMAND,
    HOOKS,
    build_hook_command,
)
from claude_memory.install.hook_probe import find_hook_problem

THIRD_PARTY_SETTINGS = {
    "permissions": {"deny": ["Read(./private/**)"]},
    "teamNote": "café → quay",
    "hooks": {
        "SessionStart": [{"matcher": "compact", "hooks": [{"type": "command", "command": "true"}]}],
        "UserPromptSubmit": [{"hooks": [{"type": "prompt", "prompt": "Is the request clear?"}]}],
    },
}
THIRD_PARTY_TEXT = json.dumps(THIRD_PARTY_SETTINGS, indent="\t", ensure_ascii=False) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        THIRD_PARTY_TEXT,
        "\ufeff" + THIRD_PARTY_TEXT.replace("\n", "\r\n"),
        json.dumps(THIRD_PARTY_SETTINGS),
    ],
    ids=["tabs", "BOM and CRLF", "one line"],
)
@pytest.mark.parametrize("is_symlink", [False, True])
def test_init_third_party_settings_are_preserved(repo, invoke_cli, home, text, is_symlink):
    path = repo.write(SHARED_SETTINGS, text)
    path.chmod(0o600)
    if is_symlink:
        path.symlink_to(path.rename(home / "dotfiles.json"))
    invoke_cli("init")
    installed_data = path.read_bytes()
    settings = json.loads(installed_data)
    assert list(settings) == list(THIRD_PARTY_SETTINGS)
    for event in HOOKS:
        assert settings["hooks"][event] == [
            *THIRD_PARTY_SETTINGS["hooks"].get(event, []),
            CLAUDE_CODE.build_matcher_group(event),
        ]
    assert b"\n  " not in installed_data
    invoke_cli("init")
    assert path.read_bytes() == installed_data
    invoke_cli("uninstall")
    assert repo.read(SHARED_SETTINGS) == text
    assert (path.is_symlink(), path.stat().st_mode & 0o777) == (is_symlink, 0o600)


def test_init_settings_rewritten_by_client_recognizes_managed_hooks(repo, invoke_cli):
    invoke_cli("init")
    settings = json.loads(repo.read(SHARED_SETTINGS))
    lint_handler = {"type": "command", "command": "lint && claude_memory_hook"}
    settings["hooks"]["UserPromptSubmit"][0]["hooks"].insert(0, lint_handler)
    del settings["hooks"]["SessionStart"][0]["hooks"][0]["timeout"]
    rewritten_text = json.dumps(settings, sort_keys=True)
    repo.write(SHARED_SETTINGS, rewritten_text)
    invoke_cli("init")
    assert repo.read(SHARED_SETTINGS) == rewritten_text
    invoke_cli("uninstall")
    expected = {"hooks": {"UserPromptSubmit": [{"hooks": [lint_handler]}]}}
    assert json.loads(repo.read(SHARED_SETTINGS)) == expected


def test_init_format_1_command_is_recognized_and_replaced(repo, invoke_cli):
    invoke_cli("init")
    for path in (SHARED_SETTINGS, LOCAL_SETTINGS):
        repo.write(path, repo.read(path).replace(build_hook_command(), FORMAT_1_COMMAND))
    assert find_hook_problem(repo.root) is None
    invoke_cli("init")
    for path in (SHARED_SETTINGS, LOCAL_SETTINGS):
        assert "_direct" not in repo.read(path)


@pytest.mark.parametrize("path", [SHARED_SETTINGS, LOCAL_SETTINGS])
@pytest.mark.parametrize(
    ("text", "expected_line", "expected_cause"),
    [
        ('{\n"model": "x",}', 2, "valid JSON"),
        ('{"hooks": {},\n"hooks": {}}', 2, '"hooks"'),
        ('{"hooks": []}', 1, "hooks must be an object"),
        ('{"permissions": "x"}', 1, "permissions must be an object"),
        ('{"hooks": {"Stop": [\n{"type": "command"}]}}', 2, "hooks.Stop[0] must be an object"),
    ],
)
def test_init_invalid_settings_writes_nothing(
    repo, invoke_cli, path, text, expected_line, expected_cause
):
    repo.write(path, text)
    with pytest.raises(UnreadableError) as error:
        invoke_cli("init")
    assert f"{path}:{expected_line}:" in str(error.value)
    assert expected_cause in error.value.problem
    assert repo.take_snapshot() == {path: text.encode()}


def test_init_invalid_settings_exits_1(repo):
    repo.write(SHARED_SETTINGS, "{")
    assert f"Error: {SHARED_SETTINGS}:1" in repo.run("init", expect=1).stderr


def test_init_committed_external_symlink_is_rejected(repo, invoke_cli, home):
    (home / "external.json").write_text("{}")
    (repo.root / ".claude").mkdir()
    (repo.root / SHARED_SETTINGS).symlink_to(home / "external.json")
    repo.commit()
    with pytest.raises(ClaudeMemoryError, match="outside"):
        invoke_cli("init")
    assert (home / "external.json").read_text() == "{}"


def test_init_user_hooks_serve_initialized_projects_until_uninstalled(repo, invoke_cli, home):
    settings_path = home / ".claude/settings.json"
    settings_path.parent.mkdir()
    settings_path.write_bytes(THIRD_PARTY_TEXT.encode())
    invoke_cli("init", "--user")
    assert json.loads(invoke_cli("init", "--user", "--json"))["changed"] == []
    group = json.loads(settings_path.read_bytes())["hooks"]["UserPromptSubmit"][-1]
    command = group["hooks"][0]["command"]
    repo.write_module("tides", "# Tides\n\nTide tables are cached for six hours.\n")
    payload = b'{"hook_event_name": "UserPromptSubmit", "prompt": "are tide tables cached?"}'
    assert repo.run_raw_hook(payload, command=command) == {}
    invoke_cli("init", "--no-hooks")
    assert "six hours" in str(repo.run_raw_hook(payload, command=command))
    invoke_cli("private", "init")
    invoke_cli("uninstall", "--user")
    assert settings_path.read_bytes() == THIRD_PARTY_TEXT.encode()
    assert not (home / ".claude/skills").exists()
    assert (home / ".claude/memory").is_dir()
