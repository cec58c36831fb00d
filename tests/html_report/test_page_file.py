"""What a page may contain, and which files it may replace."""

import random
import re
import stat

import pytest
from support.repo import ACTIVE_DIRECTORY
from support.sample_project import build_instructions
from support.secret_samples import GITHUB_TOKEN


def test_stats_page_omits_prompts_personal_text_and_secrets(initialized_project, home):
    repo = initialized_project
    secret, value = GITHUB_TOKEN.generate_sample(random.Random(1))
    repo.write(".gitignore", "canary-*.md\nCLAUDE.local.md\n")
    repo.write("CLAUDE.local.md", "# Canary local\n\nText.\n")
    repo.write_module("canary-module", "# Canary winch\n\nGrease: see [a](tides.md#canary).\n")
    repo.write_module("deploy", f"# Deploy with {secret}\n\nSee [a](tides.md#{secret}).\n")
    repo.write_module(secret, "# Named\n\nText.\n")
    notes_directory = home / "notes"
    notes_directory.mkdir()
    (notes_directory / "MEMORY.md").write_text("- [Canary note](note.md)\n")
    (notes_directory / "note.md").write_text("# Canary note\n\nWinch grease is blue.\n")
    repo.write(".claude/settings.local.json", f'{{"autoMemoryDirectory": "{notes_directory}"}}')
    repo.run("private", "init")
    repo.run("private", "add", "preference", "Canary winch", "Use canary winch grease.")
    repo.run("reindex")
    assert "Canary winch" in repo.submit_prompt("canary: which winch grease do we use?")
    assert "canary-module.md" in repo.run("check", expect=None).stdout

    repo.run("stats", "--html", "page.html")
    html = repo.read("page.html")
    assert "Deploy with [secret]" in html
    for forbidden_text in ("canary", "winch", value.lower(), str(home.parent)):
        assert forbidden_text not in html.lower()


def test_rollover_page_accepted_secret_is_masked(repo):
    secret, value = GITHUB_TOKEN.generate_sample(random.Random(2))
    repo.write("CLAUDE.md", f"{build_instructions()}\n## Deploys\n\nUse `{secret}`.\n")
    error = repo.run("rollover", "--html", "page.html", expect=1).stderr
    assert not (repo.root / "page.html").exists()
    secret_id = re.search(r"\[(\w{12})\]", error)[1]
    repo.run("rollover", "--html", "page.html", "--accept-secret", secret_id)
    html = repo.read("page.html")
    assert "[secret]" in html
    assert value[:12].lower() not in html.lower()


def test_rollover_page_personal_file_is_rejected(initialized_project):
    repo = initialized_project
    repo.write("CLAUDE.md", build_instructions())
    repo.write(".gitignore", "CLAUDE.md\n")
    assert "CLAUDE.md" in repo.run("rollover", "--html", "page.html", expect=1).stderr
    assert not (repo.root / "page.html").exists()


@pytest.mark.parametrize("option", [["--apply"], ["--write-plan", "plan.yaml"]])
def test_rollover_page_without_preview_is_usage_error(repo, option):
    repo.write("CLAUDE.md", build_instructions())
    assert "preview" in repo.run("rollover", "--html", "page.html", *option, expect=2).stderr
    assert list(repo.take_snapshot()) == ["CLAUDE.md"]


@pytest.mark.parametrize("command", ["stats", "rollover"])
def test_page_path_of_another_file_is_rejected(initialized_project, command):
    repo = initialized_project
    repo.write("index.html", "<!doctype html>\n<p>About claude_memory</p>\n")
    (repo.root / "link.html").symlink_to("CLAUDE.md")
    (repo.root / "dangling.html").symlink_to("AGENTS.md")
    snapshot = repo.take_snapshot()
    for name in (
        "CLAUDE.md",
        f"{ACTIVE_DIRECTORY}/a.md",
        "index.html",
        "link.html",
        "dangling.html",
    ):
        assert f"--html {name} " in repo.run(command, "--html", name, expect=1).stderr
    assert repo.take_snapshot() == snapshot


def test_page_path_of_earlier_page_is_replaced_with_its_mode(initialized_project):
    repo = initialized_project
    path = repo.root / "output/page.html"
    assert repo.run_json("stats", "--html", path) == repo.run_json("stats")
    path.chmod(0o600)
    repo.write_module("ramp", "# Ramp angles\n\nIt is steep.\n")
    repo.run("stats", "--html", path)
    assert "Ramp angles" in path.read_text("utf-8")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
