"""Rules about a command reach the model before, or with, that command."""

import pytest

COMMIT_RULE = "Commit messages must start with the ticket number."
PUSH_RULE = "Never push directly to main."
TEST_RULE = "The suite must run with `TIDE_OFFLINE=1` set."


@pytest.fixture
def project(initialized_project):
    text = f"# Workflow\n\n## Commits\n\n{COMMIT_RULE}\n\n## Remotes\n\n{PUSH_RULE}\n\n"
    initialized_project.write_module("workflow", f"{text}## Testing\n\n{TEST_RULE}\n")
    initialized_project.run("reindex")
    return initialized_project


def get_denial(project, command, session="s"):
    """Return the reason with which `command` is denied, or None."""
    reply = project.get_hook_reply(
        "PreToolUse", session=session, tool_name="Bash", tool_input={"command": command}
    )
    if not reply:
        return None
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
    return reply["hookSpecificOutput"]["permissionDecisionReason"]


def finish_command(project, command, event="PostToolUse", **fields):
    return project.get_hook_context(
        event, session="s", tool_name="Bash", tool_input={"command": command}, **fields
    )


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "git -C . push origin main",
        "cd src && FORCE=1 /usr/bin/git push 2>&1 | tail -1",
        "bash -c 'git push'",
        "git tag -l\ngit push",
    ],
)
def test_hold_irreversible_command_is_denied_once(project, command):
    assert PUSH_RULE in get_denial(project, command)
    assert get_denial(project, command) is None


@pytest.mark.parametrize(
    "command",
    [
        "git status",
        "pytest",
        "echo 'git push'",
        "git push --dry-run",
        "npm publish",
        "cat <<E\ngit push\nE",
    ],
)
def test_hold_harmless_or_unmentioned_command_is_not_denied(project, command):
    assert get_denial(project, command) is None


def test_hold_compound_command_gets_the_rules_of_each_part(project):
    reason = get_denial(project, "git commit -m x && git push")
    assert COMMIT_RULE in reason and PUSH_RULE in reason
    assert TEST_RULE not in reason


def test_hold_after_a_precursor_is_unnecessary(project):
    assert COMMIT_RULE in finish_command(project, "git status")
    assert get_denial(project, "git commit -m x") is None


def test_hold_after_a_prompt_that_asks_for_the_action_is_unnecessary(project):
    assert COMMIT_RULE in project.submit_prompt("commit this", session="s")
    assert get_denial(project, "git commit -m x") is None


def test_hold_after_a_compaction_happens_again(project):
    assert get_denial(project, "git push")
    project.get_hook_context("SessionStart", session="s", source="compact")
    assert PUSH_RULE in get_denial(project, "git push")


def test_hold_disabled_in_the_manifest_delivers_with_the_result(project):
    project.update_manifest(hold_commands=False)
    assert get_denial(project, "git push") is None
    assert PUSH_RULE in finish_command(project, "git push")


def test_hold_without_writable_state_does_not_deny(project):
    [state_directory] = project.root.glob(".claude/.runtime/state-*")
    (state_directory / "conversations").write_text("not a directory")
    assert get_denial(project, "git push") is None


def test_hold_rule_loaded_at_start_does_not_deny(initialized_project):
    initialized_project.write("CLAUDE.md", f"# Ferry\n\n{PUSH_RULE}\n")
    initialized_project.run("reindex")
    assert get_denial(initialized_project, "git push") is None


def test_repeatable_command_gets_its_rule_with_the_result_once(project):
    assert TEST_RULE in finish_command(project, "uv run pytest -q")
    assert finish_command(project, "uv run pytest -q") == ""
    assert finish_command(project, "ls -la") == ""


@pytest.mark.parametrize(
    "header",
    [
        "---\ncommands: [pnpm db:generate]\n---\n# Schema\n",
        "# Schema\n<!-- memory:commands pnpm db:generate -->\n",
    ],
)
def test_written_command_trigger_matches_only_that_command(project, header):
    project.write_module("schema", f"{header}\nReview the output by hand.\n")
    project.run("reindex")
    assert finish_command(project, "pnpm db:seed") == ""
    assert "by hand" in finish_command(project, "pnpm run db:generate --force")


def test_failed_command_gets_the_passage_about_its_error(project):
    project.write_module(
        "faults", "# Faults\n\nOn `EGANGWAY handshake refused`, restart the relay.\n"
    )
    project.run("reindex")
    unrelated_error = "Exit code 1\nNo such file or directory"
    assert finish_command(project, "./start", "PostToolUseFailure", error=unrelated_error) == ""
    error = "Exit code 1\nError: EGANGWAY handshake refused"
    assert "restart the relay" in finish_command(
        project, "./start", "PostToolUseFailure", error=error
    )


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("make a branch for it", "feat/"),
        ("cut a release", "Bump the version"),
        ("now the tests", TEST_RULE),
    ],
)
def test_terse_prompt_that_names_an_action_gets_its_rules(project, prompt, expected):
    text = "## Branches\n\nNames start with feat/.\n\n## Releasing\n\nBump the version first.\n"
    project.write_module("process", text)
    project.run("reindex")
    assert expected in project.submit_prompt(prompt)
