"""Routing on the files that an agent uses, and the metrics that `stats` reads."""

import pytest
from support.repo import ACTIVE_DIRECTORY


@pytest.fixture
def initialized_project(initialized_project):
    initialized_project.write_module(
        "ramp", "# Ramp\n\n`src/ramp_sensor.py` must debounce for two seconds.\n"
    )
    initialized_project.write_module(
        "web", "# Web\n\n`web/kiosk/index.ts` is generated, like every index.ts.\n"
    )
    initialized_project.write_module(
        "sql", '---\npaths: ["*.sql"]\n---\n# SQL\n\nName every index.\n'
    )
    initialized_project.write("src/ramp_sensor.py", "")
    initialized_project.run("reindex")
    return initialized_project


def use_file(repo, path, tool="Read", **options):
    tool_input = {"file_path": str(repo.root / path)}
    return repo.get_hook_context("PostToolUse", tool_name=tool, tool_input=tool_input, **options)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("src/ramp_sensor.py", "must debounce"),
        ("web/kiosk/index.ts", "is generated"),
        ("db/berths.sql", "Name every index."),
        ("api/index.ts", None),
        ("src/tides.py", None),
        ("../ramp_sensor.py", None),
    ],
)
def test_edit_sends_passages_about_that_file(initialized_project, path, expected):
    text = use_file(initialized_project, path, "Edit")
    assert expected in text if expected else text == ""


def test_shell_read_sends_passages_about_that_file(initialized_project):
    def run_command(command):
        return initialized_project.get_hook_context(
            "PostToolUse", tool_name="Bash", tool_input={"command": command}
        )

    assert "must debounce" in run_command("sed -n 1,40p src/ramp_sensor.py | head")
    assert run_command("cat src/tides.py") == ""


def test_read_by_each_agent_sends_once(initialized_project):
    for agent in ({}, {"agent_id": "a"}, {"agent_id": "b"}):
        assert "must debounce" in use_file(
            initialized_project, "src/ramp_sensor.py", session="s", **agent
        )
        assert use_file(initialized_project, "src/ramp_sensor.py", session="s", **agent) == ""


def test_read_of_memory_file_prevents_quotation(initialized_project):
    response = {"file": {"startLine": 1, "numLines": 4}}
    assert (
        use_file(
            initialized_project, f"{ACTIVE_DIRECTORY}/tides.md", session="s", tool_response=response
        )
        == ""
    )
    assert initialized_project.submit_prompt("how long are tide tables cached?", session="s") == ""


def test_stats_counts_prompts_and_tool_events(initialized_project):
    sent = [
        initialized_project.submit_prompt(prompt, session="s")
        for prompt in ("tide tables", "ok go ahead")
    ]
    sent.append(use_file(initialized_project, "src/ramp_sensor.py", session="s"))
    report = initialized_project.run_json("stats")
    assert (report["conversations"], report["prompts"], report["silent_share"]) == (1, 2, 0.5)
    assert report["chars_per_conversation"] == sum(map(len, sent))
    assert report["most_routed"] == {"tides": 1, "ramp": 1}
    assert report["never_routed"] == ["fares", "sql", "web"]
    assert report["hook_ms"]["UserPromptSubmit"]["runs"] == 2
    assert "50% got no project memory" in initialized_project.run("stats").stdout


def test_stats_without_prompts_reports_tool_deliveries(initialized_project):
    context = use_file(initialized_project, "src/ramp_sensor.py")
    expected = f"1 conversation\nSent per conversation: {len(context)} characters\n"
    assert initialized_project.run("stats").stdout.startswith(expected)
