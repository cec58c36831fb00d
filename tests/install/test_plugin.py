import json
import os
import shutil
import subprocess

import pytest
from support.client import (
    CLAUDE_EXECUTABLE,
    build_client_environment,
    extract_request_texts,
    start_claude_session,
)
from support.repo import CHECKOUT

from claude_memory.core import __version__
from claude_memory.install.hook_commands import HOOKS, PLUGIN_NAME, build_plugin_hooks
from claude_memory.install.plugin_files import PLUGIN_DIRECTORY

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."


def run_plugin_command(*args):
    command = [CLAUDE_EXECUTABLE, "plugin", *args]
    process = subprocess.run(
        command, env=build_client_environment(), input="", capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.fixture
def installed_plugin(tmp_path):
    """Install the plugin as a user would, from a copy of the required directories."""
    for directory in (".claude-plugin", "src/claude_memory/plugin"):
        shutil.copytree(CHECKOUT / directory, tmp_path / "marketplace" / directory)
    run_plugin_command("marketplace", "add", tmp_path / "marketplace")
    run_plugin_command("install", f"{PLUGIN_NAME}@{PLUGIN_NAME}")


def test_plugin_generated_files_match_package():
    published = json.loads((PLUGIN_DIRECTORY / "hooks/hooks.json").read_bytes())
    assert published == build_plugin_hooks(), "run scripts/write_plugin_hooks.py"
    assert published["hooks"].keys() == HOOKS.keys()
    manifest = json.loads((PLUGIN_DIRECTORY / ".claude-plugin/plugin.json").read_bytes())
    assert (manifest["name"], manifest["version"]) == (PLUGIN_NAME, __version__)


@pytest.mark.slow
@pytest.mark.parametrize("directory", [CHECKOUT, PLUGIN_DIRECTORY], ids=["marketplace", "plugin"])
def test_plugin_strict_validation_passes(directory):
    run_plugin_command("validate", "--strict", directory)


@pytest.mark.slow
def test_plugin_without_settings_hooks_routes_and_registers_skills(
    initialized_project, installed_plugin
):
    initialized_project.run("uninstall")
    initialized_project.write("src/kiosk.py", "")
    with start_claude_session(initialized_project.root / "src") as session:
        turn = session.submit_prompt(QUESTION)
    assert turn.text.count(ANSWER) == 1
    assert turn.hook_errors == []
    [init_event] = [event for event in turn.events if event.get("subtype") == "init"]
    for skill in (PLUGIN_DIRECTORY / "skills").iterdir():
        assert f"{PLUGIN_NAME}:{skill.name}" in init_event["slash_commands"]
    assert f"{PLUGIN_NAME}:MemoryCog" in init_event["agents"]
    assert initialized_project.run_json("status")["hooks"]["working"]


@pytest.mark.slow
def test_plugin_with_settings_hooks_sends_text_once(initialized_project, installed_plugin):
    initialized_project.write_module(
        "ramp", "---\npaths: [src/ramp.py]\n---\n# Ramp\n\nLower it slowly.\n"
    )
    tool_calls = {
        "open that one": (
            "Read",
            {"file_path": str(initialized_project.write("src/ramp.py", "pass\n"))},
        ),
        "hand it over": (
            "Agent",
            {
                "description": "d",
                "prompt": "are fares stored in whole cents?",
                "run_in_background": False,
            },
        ),
    }
    with start_claude_session(initialized_project.root, tool_calls=tool_calls) as session:
        prompts = (QUESTION, "open that one", "hand it over", "/compact", QUESTION)
        turns = [session.submit_prompt(prompt) for prompt in prompts]
        requests = ["\n".join(extract_request_texts(request)) for request in session.api.requests]
    first_turn, read_turn, _, _, repeated_turn = turns
    hook_events = [
        e["hook_event"] for e in first_turn.events if e.get("subtype") == "hook_response"
    ]
    assert hook_events.count("UserPromptSubmit") == 2
    assert first_turn.text.count(ANSWER) == repeated_turn.text.count(ANSWER) == 1
    assert read_turn.text.count("active/ramp.md:") == 1
    for text in ("Outline of the project memory", "Fares are stored in whole cents"):
        assert max(request.count(text) for request in requests) == 1, text
    assert [turn.hook_errors for turn in turns] == [[]] * 5


@pytest.mark.slow
@pytest.mark.parametrize("with_settings_hooks", [False, True])
def test_plugin_without_program_prints_install_hint_once(
    initialized_project, installed_plugin, with_settings_hooks
):
    if not with_settings_hooks:
        initialized_project.run("uninstall")
    with start_claude_session(initialized_project.root, env={"PATH": os.defpath}) as session:
        turns = [session.submit_prompt(prompt) for prompt in (QUESTION, "/compact", QUESTION)]
    hook_outputs = [
        e["stdout"] for t in turns for e in t.events if e.get("subtype") == "hook_response"
    ]
    assert sum("uv tool install" in text for text in hook_outputs) == 1
    assert [turn.hook_errors for turn in turns] == [[]] * 3
