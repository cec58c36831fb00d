"""Preferences reach a task that does not ask for them."""

import pytest

PREFERENCE = "Write the subject in the imperative, with no emoji."


@pytest.fixture
def private_home(private_home):
    private_home.run("add", "preference", "commit messages", PREFERENCE)
    private_home.run("add", "preference", "editor", "Helix")
    private_home.run("add", "workflow", "commit review", "Read each commit message aloud.")
    return private_home


def run_command_hook(repo, event, command, **options):
    tool_input = {"command": command}
    reply = repo.get_hook_reply(event, tool_name="Bash", tool_input=tool_input, **options)
    return reply.get("hookSpecificOutput", {})


@pytest.mark.parametrize(
    "prompt",
    [
        "write the commit message",
        "commit it",
        "the ramp sensor tests pass again, so draft a commit message that explains the timeout fix",
    ],
)
def test_route_task_prompt_returns_only_its_preference(private_home, prompt):
    text = private_home.retrieve_text(prompt)
    assert PREFERENCE in text
    assert "Helix" not in text and "aloud" not in text


@pytest.mark.parametrize(
    "prompt",
    ["ok go ahead", "fix the editor toolbar in src/kiosk/toolbar.ts", "what is a merge commit?"],
)
def test_route_unrelated_prompt_returns_nothing(private_home, prompt):
    assert private_home.retrieve_text(prompt) == ""


@pytest.mark.parametrize("sensitivity", ["medium", "high"])
def test_hook_sensitive_preference_is_not_triggered(private_home, repo, sensitivity):
    private_home.run(
        "add", "preference", "commit messages", PREFERENCE, "--sensitivity", sensitivity
    )
    assert repo.submit_prompt("commit it") == ""
    assert run_command_hook(repo, "PostToolUse", "git status") == {}


def test_hook_commit_is_held_once_for_a_preference(private_home, initialized_project):
    output = run_command_hook(initialized_project, "PreToolUse", "git commit -m x", session="s")
    assert output["permissionDecision"] == "deny"
    assert PREFERENCE in output["permissionDecisionReason"]
    assert run_command_hook(initialized_project, "PreToolUse", "git commit -m x", session="s") == {}


def test_hook_preceding_command_sends_preference_once_to_main_agent(private_home, repo):
    assert run_command_hook(repo, "PostToolUse", "git status", agent_id="a") == {}
    output = run_command_hook(repo, "PostToolUse", "git status", session="s")
    assert PREFERENCE in output["additionalContext"]
    assert run_command_hook(repo, "PostToolUse", "git diff", session="s") == {}
