"""An initialized project that is built once per test run and copied for each test."""

import contextlib
import shutil

import pytest
from click.testing import CliRunner
from filelock import FileLock

from claude_memory.cli import cli
from support.environment import isolate_environment
from support.repo import Repo


def initialize_project(repo):
    repo.write("CLAUDE.md", "# Ferry planner\n\n## Rules\n\n- Never edit a published timetable.\n")
    repo.write_module("tides", "# Tides\n\nTide tables are cached for six hours.\n")
    repo.write_module("fares", "# Fares\n\nFares are stored in whole cents.\n")
    repo.run("init")


def build_template(directory, rule_cache_directory):
    """Return the template's root. The first xdist worker to acquire the lock builds it."""
    root = directory / "ferry café"
    with FileLock(f"{directory}.lock"), pytest.MonkeyPatch.context() as monkeypatch:
        if not (directory / "complete").exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            isolate_environment(monkeypatch, directory / "home", rule_cache_directory)
            initialize_project(Repo.create(root))
            (directory / "complete").touch()
    return root


def copy_template(template_root, repo):
    """The search index holds absolute paths, so it is rebuilt, in this process."""
    ignore = shutil.ignore_patterns("*.sqlite", "*.sqlite-*", "*.sample")
    shutil.copytree(template_root, repo.root, ignore=ignore, dirs_exist_ok=True)
    with contextlib.chdir(repo.root):
        result = CliRunner().invoke(cli, ["reindex"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
