"""Writes format_1.json with the programs of commit 9776858. The fixture is never regenerated
with later code, because it stands for what users have stored.

    PYTHONPATH=tests python tests/compatibility/generate_format_1.py RELEASE_VENV/bin
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.directory_snapshot import capture_snapshot
from support.environment import isolate_environment
from support.repo import Repo
from support.sample_project import build_instructions, run_installed_hooks

COMMANDS = """
init
record --title 'Horn volume' --summary 'The foghorn is limited to ninety decibels.'
rollover --apply
record --title 'Ramp sensor' --summary 'The ramp sensor needs two seconds to settle.' --tags ramp
add kiosk --text 'The kiosk restarts at three each night.'
retire kiosk
log init
log add 'Fares must be whole cents' --kind pinned
log add 'We decided to use SQLite' --kind decision
log add 'Paint the gangway' --kind todo
log add 'Inspect the lifeboats' --kind todo --priority P0
log done 1 --evidence 'PR 12'
log archive --days 0
private init
private add project 'night boat' 'Trial starts in May' --alias 'owl ferry'
private add decision salary 'Ask for a raise in autumn' --sensitivity high
private resume save 'Lamp order' --objective 'Order six lamps' --next 'Ask for the quote'
  --stale-after 2999-01-01
private add preference editor Helix
add fares --text 'Refunds go back to the card that paid.' --keywords refund
""".replace("\n  ", " ")
KILL_BEFORE_COMMIT = """
import os, signal, sys
from claude_memory.cli import main
def kill_on_commit(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith("pending"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_on_commit)
main()
"""


def generate_fixture(base, bin_directory):
    repo = Repo.create(base / "project")
    repo.write("CLAUDE.md", build_instructions())
    for line in COMMANDS.strip().splitlines():
        repo.run(*shlex.split(line))
    assert list(repo.root.glob(".claude/memory/inbox/*.md")), "no record is in the inbox"
    repo.commit()
    (base / "mirror").mkdir()
    repo.run("sync-drive", "--target", base / "mirror", "--apply")
    run_installed_hooks(repo, "UserPromptSubmit", prompt="how long are tide tables cached?")
    files = capture_snapshot(base)
    command = [bin_directory / "python", "-c", KILL_BEFORE_COMMIT, "add", "radar", "--text", "On."]
    assert subprocess.run(command, cwd=repo.root).returncode == -signal.SIGKILL
    interrupted = capture_snapshot(base)
    return {
        "git_history": repo.git("fast-export", "main"),
        "git_exclude": repo.read(".git/info/exclude"),
        "files": files,
        "interrupted_files": {
            n: entry for n, entry in interrupted.items() if files.get(n) != entry
        },
    }


def main():
    bin_directory = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as monkeypatch:
        base = Path(directory).resolve()
        rule_cache_directory = os.environ.get("KF_RULE_CACHE_DIR", base / ".cache")
        isolate_environment(monkeypatch, base / "home", rule_cache_directory)
        monkeypatch.setenv("PATH", f"{bin_directory}{os.pathsep}{os.defpath}")
        fixture = generate_fixture(base, bin_directory)
    Path(__file__).with_name("format_1.json").write_text(json.dumps(fixture, indent=1) + "\n")


if __name__ == "__main__":
    main()
