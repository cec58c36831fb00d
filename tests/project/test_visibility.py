"""Personal text reaches only this user's Claude Code hooks, and no copy gets a wider mode."""

import json
import os
import stat

import pytest
from support.repo import ACTIVE_DIRECTORY, get_context

PERSONAL_TEXT = "# Salary talk\n\nMy salary negotiation with Brunhilde is on Friday.\n"
PERSONAL_MARKERS = ("Brunhilde", "Salary talk", "brunhild", "salary-notes")
PROMPT = "when is my salary negotiation on friday?"
SECRET_LINE = "DB_PASSWORD=Xk9wvT2qLm8z\n"

PERSONAL_LAYOUTS = {
    "ignored module": {
        ".gitignore": "salary-*\n",
        f"{ACTIVE_DIRECTORY}/salary-notes.md": PERSONAL_TEXT,
    },
    "ignored rule": {".gitignore": "salary-*\n", ".claude/rules/salary-notes.md": PERSONAL_TEXT},
    "repository exclude file": {
        ".git/info/exclude": "salary-*\n",
        f"{ACTIVE_DIRECTORY}/salary-notes.md": PERSONAL_TEXT,
    },
    "ignored import": {
        ".gitignore": "salary-*\n",
        ".claude/CLAUDE.md": "See @../salary-notes.md\n",
        "salary-notes.md": PERSONAL_TEXT,
    },
    "import chain from the local file": {
        "CLAUDE.local.md": "@first.md\n",
        "first.md": "@salary-notes.md\n",
        "salary-notes.md": PERSONAL_TEXT,
    },
    "import from an ignored rule": {
        ".gitignore": "mine.md\n",
        ".claude/rules/mine.md": "@../../salary-notes.md\n",
        "salary-notes.md": PERSONAL_TEXT,
    },
}


@pytest.fixture
def mirror_directory(tmp_path):
    (tmp_path / "mirror").mkdir()
    return tmp_path / "mirror"


def read_tree(directory):
    return "".join(path.read_text() for path in directory.rglob("*") if path.is_file())


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def get_mirror_states(project, mirror_directory):
    report = project.run_json("sync-drive", "--apply", "--target", mirror_directory, expect=None)
    return {entry["path"]: entry["state"] for entry in report["files"]}


@pytest.mark.parametrize("layout", PERSONAL_LAYOUTS)
def test_shared_outputs_personal_source_is_omitted(initialized_project, mirror_directory, layout):
    for path, text in PERSONAL_LAYOUTS[layout].items():
        initialized_project.write(path, text)
    initialized_project.run("add", "kiosk", "--text", "The kiosk closes at six.")
    initialized_project.run("reindex")
    initialized_project.run("sync-drive", "--apply", "--target", mirror_directory)
    payload = {
        "hook_event_name": "UserPromptSubmit",
        "prompt": PROMPT,
        "cwd": str(initialized_project.root),
    }
    outputs = [
        initialized_project.read("CLAUDE_MEMORY.md"),
        initialized_project.read(".claude/memory/index.json"),
        read_tree(mirror_directory),
        initialized_project.run("search", "salary negotiation", expect=None).stdout,
        initialized_project.run("route", "--prompt", PROMPT, "--explain").stdout,
        get_context(
            initialized_project.run_raw_hook(
                json.dumps(payload).encode(), command="claude_memory_hook codex"
            )
        ),
    ]
    outputs = [text.replace("See @../salary-notes.md", "") for text in outputs]  # A shared line.
    assert "kiosk" in outputs[0]
    assert [marker for marker in PERSONAL_MARKERS for text in outputs if marker in text] == []


def test_prompt_hook_ignored_module_is_delivered(initialized_project):
    initialized_project.write(".gitignore", "salary-*\n")
    initialized_project.write_module("salary-notes", PERSONAL_TEXT)
    initialized_project.run("reindex")
    assert "Brunhilde" in initialized_project.submit_prompt(PROMPT)


def test_search_changed_ignore_rule_updates_visibility(initialized_project):
    initialized_project.write_module("salary-notes", PERSONAL_TEXT)
    assert "Brunhilde" in initialized_project.run("search", "salary").stdout
    initialized_project.write(f"{ACTIVE_DIRECTORY}/.gitignore", "salary-*\n")
    assert "Brunhilde" not in initialized_project.run("search", "salary", expect=None).stdout
    initialized_project.git("add", "--force", f"{ACTIVE_DIRECTORY}/salary-notes.md")
    assert "Brunhilde" in initialized_project.run("search", "salary").stdout


def test_route_module_imported_by_local_file_stays_shared(initialized_project):
    initialized_project.write("CLAUDE.local.md", f"@{ACTIVE_DIRECTORY}/tides.md\n")
    initialized_project.run("add", "kiosk", "--text", "The kiosk closes at six.")
    answer = initialized_project.run_json("route", "--prompt", "how long are tide tables cached?")
    assert answer["required_reads"][0]["path"] == f"{ACTIVE_DIRECTORY}/tides.md"
    assert answer["mandatory"] == ["CLAUDE.md"]
    assert "tides.md" in initialized_project.read("CLAUDE_MEMORY.md")


def test_init_fully_ignored_memory_is_searchable_and_in_no_tracked_file(repo):
    repo.write(".gitignore", ".claude/\n")
    repo.write_module("salary-notes", PERSONAL_TEXT)
    repo.run("init")
    repo.commit()
    assert "Brunhilde" in repo.run("search", "salary").stdout
    assert repo.git("grep", "-il", "salary", check=False) == ""


@pytest.mark.parametrize("path", ["teams/billing/CLAUDE.md", ".claude/rules/billing.md"])
def test_delivery_excluded_instruction_file_is_omitted(initialized_project, home, path):
    initialized_project.write(path, "# Billing\n\nMigrations are applied with `shiftdb up`.\n")
    initialized_project.commit()
    assert "shiftdb" in initialized_project.run("search", "migrations").stdout
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps({"claudeMdExcludes": [f"**/{path}"]}))
    assert "billing" not in initialized_project.submit_prompt("how are our migrations applied?")
    assert "shiftdb" not in initialized_project.run("search", "migrations", expect=None).stdout


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_rollover_restricted_source_mode_is_inherited(repo, mirror_directory):
    sections = (f"## Pier {n}\n\n" + f"Pier {n} has a crane.\n\n" * 12 for n in range(12))
    repo.write("CLAUDE.md", "# Ferry\n\n" + "".join(sections)).chmod(0o600)
    repo.run("rollover", "--apply")
    repo.run("reindex")
    repo.run("sync-drive", "--apply", "--target", mirror_directory)
    paths = [*repo.root.glob(".claude/memory/**/*.md"), *mirror_directory.rglob("*.md")]
    paths += [repo.root / "CLAUDE_MEMORY.md", repo.root / ".claude/memory/index.json"]
    assert len(paths) > 5
    assert {get_mode(path) for path in paths} == {0o600}


def test_git_status_branch_from_before_init_ignores_generated_files(repo):
    repo.write("CLAUDE.md", "# Ferry\n")
    repo.commit()
    repo.git("branch", "feature")
    repo.run("init")
    repo.run("reindex")
    repo.commit()
    repo.git("checkout", "-q", "feature")
    repo.write(".claude/memory/.claude-memory-0a1b2c3d.tmp", "{}")
    assert (repo.root / ".claude/memory/index.json").exists()
    assert repo.git("status", "--short", "-uall") == ""


@pytest.mark.parametrize(
    ("accepted", "expected_state"),
    [
        ({"rule": "secret"}, "copied"),
        ({"rule": "secret", "path": f"{ACTIVE_DIRECTORY}/staging.md"}, "copied"),
        ({"rule": "secret", "path": f"{ACTIVE_DIRECTORY}/tides.md"}, "withheld"),
        ({"rule": "broken-link"}, "withheld"),
    ],
)
def test_accepted_secret_mirror_and_check_agree(
    initialized_project, mirror_directory, accepted, expected_state
):
    initialized_project.write_module("staging", SECRET_LINE)
    [finding] = [
        finding
        for finding in initialized_project.run_json("check", expect=1)["findings"]
        if finding["rule"] == "secret"
    ]
    initialized_project.update_manifest(accepted=[accepted | {"subject": finding["subject"]}])
    initialized_project.run("check", expect=0 if expected_state == "copied" else 1)
    assert (
        get_mirror_states(initialized_project, mirror_directory)[f"{ACTIVE_DIRECTORY}/staging.md"]
        == expected_state
    )


def test_high_sensitivity_text_in_module_fails_check_and_is_not_mirrored(
    initialized_project, mirror_directory
):
    sentence = "The oncology appointment moved to the Larkspur clinic."
    initialized_project.run(
        "private", "add", "decision", "Health", sentence, "--sensitivity", "high"
    )
    initialized_project.write_module("notes", f"# Notes\n\n{sentence}\n")
    result = initialized_project.run("check", "--json", expect=1)
    findings = json.loads(result.stdout)["findings"]
    assert [finding["line"] for finding in findings if finding["rule"] == "private-text"] == [3]
    assert "Larkspur" not in result.stdout
    assert (
        get_mirror_states(initialized_project, mirror_directory)[f"{ACTIVE_DIRECTORY}/notes.md"]
        == "withheld"
    )


def test_hook_unusable_repository_keeps_nested_files_and_reports_cause(initialized_project):
    initialized_project.write(
        "api/CLAUDE.md", "# API\n\nWebhook retries use exponential backoff.\n"
    )
    initialized_project.commit()
    environment = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    for index_path in initialized_project.root.glob(".claude/.runtime/state-*/index.sqlite"):
        index_path.unlink()
    reply = initialized_project.get_hook_reply(
        "UserPromptSubmit", prompt="webhook retries backoff", env=environment
    )
    assert "api/CLAUDE.md" in get_context(reply)
    assert "safe.directory" in reply["systemMessage"]
    assert (
        "safe.directory"
        in initialized_project.run("search", "webhook", env=environment, expect=1).stderr
    )
    initialized_project.git("config", "--global", "safe.directory", "*")
    assert "backoff" in initialized_project.run("search", "webhook", env=environment).stdout


def test_private_add_unusable_repository_is_rejected(initialized_project, home):
    initialized_project.git("init", "-q", home)
    environment = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    initialized_project.run(
        "private", "add", "decision", "Boat", "Sell the boat.", env=environment, expect=1
    )
    assert list(home.rglob("boat.md")) == []
