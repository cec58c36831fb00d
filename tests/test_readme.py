"""The README's commands, and this repository's own memory, in a copy of the checkout."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support.repo import CHECKOUT, Repo

README = (CHECKOUT / "README.md").read_text("utf-8")
COMMANDS = [
    shlex.split(line, comments=True)
    for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
    for line in block.splitlines()
]


@pytest.fixture
def clone(tmp_path):
    copy = Repo.create(tmp_path.resolve() / "clone")
    for directory in (".claude", "docs", "scripts", "src"):
        generated = shutil.ignore_patterns(".runtime", "index.json", "settings.local.json", "*.pyc")
        shutil.copytree(CHECKOUT / directory, copy.root / directory, ignore=generated)
    for path in (*CHECKOUT.glob("*.md"), *CHECKOUT.glob("*.json"), *CHECKOUT.glob(".*.yaml")):
        shutil.copy(path, copy.root)
    copy.commit()
    return copy


def test_first_command_in_clone_routes_project_docs(clone):
    uv, run, program, *arguments = COMMANDS[0]
    assert (uv, run, program) == ("uv", "run", "claude_memory")
    output = clone.run(*arguments).stdout
    assert re.search(r"^docs/\S+:\d+-\d+ .*\n> .*", output, re.MULTILINE) and "undo" in output
    launcher = [sys.executable, "scripts/claude_memory.py", *arguments]
    assert subprocess.check_output(launcher, cwd=clone.root, encoding="utf-8") == output
    assert clone.git("status", "--porcelain", ":!src") == ""


def test_test_and_install_commands_are_run_by_ci():
    assert COMMANDS[1] == ["uv", "run", "pytest", "-n", "auto"]
    assert shlex.join(COMMANDS[1]) in (CHECKOUT / ".ci/run").read_text()
    assert shlex.join(COMMANDS[2][:-1]) in (CHECKOUT / ".ci/installs").read_text()


def test_setup_commands_in_new_project_deliver_memory(repo):
    berths = "".join(f"\n## Berth {n}\n\nIts ramp is {n} metres long.\n" for n in range(200))
    repo.write("CLAUDE.md", f"# Ferry\n{berths}\n## Tides\n\nThe tide cache is stale by noon.\n")
    assert [command[0] for command in COMMANDS[3:]] == ["claude_memory"] * 3
    for _, *arguments in COMMANDS[3:]:
        repo.run(*arguments)
    assert "noon" not in repo.read("CLAUDE.md")
    assert "> The tide cache is stale by noon." in repo.submit_prompt(
        "why is the tide cache stale?"
    )
    assert repo.submit_prompt("ok go ahead") == ""


def test_check_strict_on_this_repository_passes(clone):
    assert clone.run_json("check", "--strict")["findings"] == []


def test_readme_links_to_every_page():
    pages = {f"docs/{page.name}" for page in (CHECKOUT / "docs").glob("*.md")}
    assert pages == set(re.findall(r"\((docs/[\w-]+\.md)", README))


def test_example_settings_match_init_output(initialized_project):
    example = json.loads((CHECKOUT / ".claude/settings.example.json").read_bytes())
    assert example == json.loads(initialized_project.read(".claude/settings.json"))
