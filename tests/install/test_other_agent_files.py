"""`init --agent`, and its removal by `uninstall` and `undo`."""

import json

import pytest

from claude_memory.install.other_agents import AGENTS

AGENT_OPTIONS = [f"--agent={name}" for name in AGENTS]
CURSOR_HOOKS = (
    '{\n  "version": 1,\n  "hooks": {\n    "postToolUse": [{"command": "./lint"}]\n  }\n}\n'
)


@pytest.mark.parametrize("command", ["uninstall", "undo"])
def test_init_all_agents_is_idempotent_and_reversible(initialized_project, command):
    project = initialized_project
    project.run("uninstall")
    project.write(".gemini/settings.json", '{\n\t"hooks": {\n\t\t"disabled": ["lint"]\n\t}\n}\n')
    project.write(".cursor/hooks.json", CURSOR_HOOKS)
    snapshot = project.take_snapshot()
    options = [*AGENT_OPTIONS, "--agent", "Other"]
    project.run("init", *options)
    assert 'claude_memory route --prompt "' in project.read("AGENTS.md")
    for agent in AGENTS.values():
        assert "claude_memory_hook" in project.read(agent.project_path)
    handlers = json.loads(project.read(".cursor/hooks.json"))["hooks"]["postToolUse"]
    assert [handler["command"] for handler in handlers] == ["./lint", "claude_memory_hook cursor"]
    assert "Nothing to change" in project.run("init", *options).stdout
    assert project.run_json("check", "--strict")["findings"] == []
    project.run(command)
    assert project.take_snapshot() == snapshot


def test_uninstall_files_that_init_created_leaves_no_directory(repo):
    repo.run("init", "--no-hooks", *AGENT_OPTIONS)
    assert json.loads(repo.read(".cursor/hooks.json"))["version"] == 1
    repo.run("uninstall")
    assert not any((repo.root / agent.project_directory).exists() for agent in AGENTS.values())


def test_init_edited_opencode_plugin_is_never_replaced_or_deleted(repo):
    repo.run("init", "--no-hooks", "--agent", "opencode")
    path = AGENTS["opencode"].project_path
    edited_text = repo.read(path).replace("10_000", "20_000")
    repo.write(path, edited_text)
    assert "has been edited" in repo.run("init", "--agent", "opencode", expect=1).stderr
    repo.run("uninstall")
    assert repo.read(path) == edited_text


def test_init_user_directory_variables_are_followed(repo, home):
    variables = ("CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")
    env = {name: str(home / name) for name in variables}
    paths = [
        home / "CODEX_HOME/hooks.json",
        home / "COPILOT_HOME/hooks/claude_memory.json",
        home / ".cursor/hooks.json",
        home / "GEMINI_CLI_HOME/.gemini/settings.json",
        home / "XDG_CONFIG_HOME/opencode/plugins/claude_memory.js",
    ]
    repo.run("init", "--user", *AGENT_OPTIONS, env=env)
    assert all("claude_memory_hook" in path.read_text() for path in paths)
    repo.run("uninstall", "--user", env=env)
    assert not any(path.exists() for path in paths)


@pytest.mark.parametrize(
    "text",
    ["# Rules\n\nBe kind.\n\n", "\ufeff# Rules\r\n\r\nBe kind.\r\n", "# Rules\r\n\r\nBe kind."],
)
@pytest.mark.parametrize("kind", ["file", "link", "link as text"])
def test_init_other_agent_block_keeps_the_bytes_of_agents_md(repo, text, kind):
    target = "AGENTS.md" if kind == "file" else "CLAUDE.md"
    repo.write(target, text)
    if kind == "link":
        (repo.root / "AGENTS.md").symlink_to(target)
    elif kind == "link as text":
        repo.write("AGENTS.md", target)
    repo.run("init", "--no-hooks", "--agent", "other")
    written = repo.read(target)
    assert written.startswith(text) and "route --prompt" in written
    assert written.count("\r") == (written.count("\n") if "\r" in text else 0)
    repo.run("uninstall")
    assert repo.read(target) == text
