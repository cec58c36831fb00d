"""The files that `init` writes and `uninstall` removes."""

import json
import re

import pytest

from claude_memory.claude_code.settings import SHARED_SETTINGS
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.install.hook_probe import find_hook_problem

MANIFEST = ".claude/memory/manifest.json"
SKILL = ".claude/skills/memory-record/SKILL.md"
RULES = (
    "# Ferry planner\n\n## Rules\n\n- Never edit a published timetable.\n"
    "\n## Tides\n\nTide tables are cached for six hours.\n"
)


def test_init_existing_instructions_are_unchanged_and_rerun_is_idempotent(repo, invoke_cli):
    repo.write("CLAUDE.md", RULES)
    repo.write("CONSTITUTION.md", "Be kind.\n")
    output = invoke_cli("init")
    assert "The hooks work" in output and "Next:" in output
    assert repo.read("CLAUDE.md") == RULES
    assert json.loads(repo.read(MANIFEST))["mandatory"] == ["CONSTITUTION.md"]
    snapshot = repo.take_snapshot()
    assert json.loads(invoke_cli("init", "--json"))["changed"] == []
    assert repo.take_snapshot() == snapshot
    repo.commit()
    for path in repo.git("ls-files").splitlines():
        assert not any(word in path for word in ("local", "runtime", "index.json"))
        assert str(repo.root.parent) not in repo.read(path)


@pytest.mark.parametrize("symlink", [".claude", ".claude/skills"])
def test_init_untracked_directory_symlink_is_followed(repo, invoke_cli, home, symlink):
    (home / "dotfiles").mkdir()
    (repo.root / symlink).parent.mkdir(exist_ok=True)
    (repo.root / symlink).symlink_to(home / "dotfiles")
    invoke_cli("init")
    assert find_hook_problem(repo.root) is None
    assert (repo.root / SKILL).exists()
    assert (repo.root / ".memory/manifest.json").exists() == (symlink == ".claude")
    invoke_cli("uninstall")
    assert not (repo.root / SKILL).exists()
    assert (repo.root / symlink).is_symlink()


def test_init_committed_skills_symlink_is_skipped(repo, invoke_cli, home):
    (home / "skills").mkdir()
    (repo.root / ".claude").mkdir()
    (repo.root / ".claude/skills").symlink_to(home / "skills")
    repo.commit()
    assert f"{SKILL} is behind a committed symlink" in invoke_cli("init")
    assert list((home / "skills").iterdir()) == []


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "The rules live in @AGENTS.md for every assistant.\n", "AGENTS.md": RULES},
        {"CLAUDE.md": "AGENTS.md", "AGENTS.md": RULES},
        {"CLAUDE.md": None, "AGENTS.md": RULES},
        {"AGENTS.md": RULES},
        {".claude/CLAUDE.md": RULES},
    ],
    ids=["import", "symlink as text", "symlink", "AGENTS.md alone", "dot claude"],
)
def test_init_any_layout_finds_root_file(repo, invoke_cli, files):
    for name, text in files.items():
        if text is None:
            (repo.root / name).symlink_to("AGENTS.md")
        else:
            repo.write(name, text)
    snapshot = repo.take_snapshot()
    invoke_cli("init")
    assert repo.take_snapshot().items() >= snapshot.items()
    assert (repo.root / "CLAUDE.md").exists() == ("CLAUDE.md" in files)
    status = json.loads(invoke_cli("status", "--json"))
    sizes = {file["path"]: file["bytes"] for file in status["at_start"] + status["on_demand"]}
    assert status["root_file"] == list(files)[-1]
    assert sizes[status["root_file"]] == len(RULES)


@pytest.mark.parametrize("rule", [".claude/", "memory/"])
def test_init_ignored_default_directory_uses_alternate(repo, invoke_cli, rule):
    repo.write(".gitignore", rule + "\n")
    output = invoke_cli("init")
    assert f".claude/memory/ (.gitignore:1: {rule})" in output
    assert ("each teammate must run" in output) == (rule == ".claude/")
    repo.commit()
    assert ".memory/manifest.json" in repo.git("ls-files")


def test_init_default_names_in_use_chooses_others(repo, invoke_cli):
    repo.write("CLAUDE_MEMORY.md", "# Handover\n\nThe ramp sensor is on order.\n")
    repo.write(".claude/memory/MEMORY.md", "- [Tide source](reference_tides.md)\n")
    repo.write(".claude/memory/reference_tides.md", "The harbour office posts them.\n")
    snapshot = repo.take_snapshot()
    assert "CLAUDE_MEMORY_INDEX.md" in invoke_cli("init")
    assert json.loads(repo.read(".memory/manifest.json"))["index_file"] == "CLAUDE_MEMORY_INDEX.md"
    assert repo.take_snapshot().items() >= snapshot.items()
    assert len(list((repo.root / ".claude/memory").iterdir())) == 2


def test_init_no_hooks_writes_only_memory_files(repo, invoke_cli):
    assert "Warning" not in invoke_cli("init", "--no-hooks", "--dir", ".memory")
    expected_paths = {".memory/manifest.json", ".memory/.gitignore", "CLAUDE_MEMORY.md"}
    assert repo.take_snapshot().keys() == expected_paths
    invoke_cli("check", "--strict")


def test_init_no_hooks_with_committed_hooks_changes_nothing(invoke_cli):
    invoke_cli("init")
    assert json.loads(invoke_cli("init", "--no-hooks", "--json"))["changed"] == []


@pytest.mark.parametrize("option", ["--no-hooks", "--dir=.memory", "--agent=other"])
def test_init_user_with_project_option_is_usage_error(invoke_cli, option):
    invoke_cli("init", "--user", option, expected_exit_code=2)


def test_init_in_home_directory_fails(invoke_cli, home, monkeypatch):
    monkeypatch.chdir(home)
    with pytest.raises(ClaudeMemoryError, match="not a project"):
        invoke_cli("init")


@pytest.mark.parametrize(
    ("path", "text"), [(".gemini/settings.json", "{ // mine\n}"), (MANIFEST, '{"version": 1,')]
)
def test_uninstall_invalid_unrelated_file_is_skipped(repo, invoke_cli, path, text):
    invoke_cli("init")
    repo.write(path, text)
    assert f"removed {SHARED_SETTINGS}" in invoke_cli("uninstall")
    assert repo.read(path) == text


def test_uninstall_nothing_installed_writes_nothing(repo, invoke_cli):
    assert json.loads(invoke_cli("uninstall", "--json"))["changed"] == []
    assert [path.name for path in repo.root.iterdir()] == [".git"]


def test_uninstall_memory_and_edited_skill_are_kept(repo, invoke_cli):
    repo.write_module("tides", RULES)
    invoke_cli("init")
    invoke_cli("log", "init")
    repo.write(SKILL, repo.read(SKILL) + "Mine.\n")
    assert f"{SKILL} has been edited" in invoke_cli("init")
    before = repo.take_snapshot()
    invoke_cli("uninstall")
    after = repo.take_snapshot()
    assert json.loads(after[MANIFEST]) == json.loads(before[MANIFEST]) | {"hooks": False}
    kept_prefixes = (".claude/memory/", ".claude/.gitignore", "CLAUDE_MEMORY.md", SKILL)
    expected = {path: data for path, data in before.items() if path.startswith(kept_prefixes)}
    assert after | {MANIFEST: before[MANIFEST]} == expected
    invoke_cli("check", "--strict")
    assert not (repo.root / ".claude/agents").exists()
    invoke_cli("undo")
    assert repo.take_snapshot() == before


def test_init_output_explains_each_path_and_ends_with_next_steps(repo, invoke_cli):
    output = invoke_cli("init", "--agent", "codex", "--agent", "gemini", "--agent", "other")
    summary, _, next_steps = output.partition("\nNext:\n")
    explained_paths = re.findall(r"^  created (\S+?)(?: \(\d+ files\))?: \w", summary, re.MULTILINE)
    assert all(path.startswith(tuple(explained_paths)) for path in repo.take_snapshot())
    assert sum("skills" in path for path in explained_paths) == 1
    assert ".claude/memory/active/" in next_steps and "claude_memory route" in next_steps
