"""Input past each limit of docs/limits.md gets a clear error, within a memory limit."""

import os
import resource
import subprocess

import pytest
from support.repo import ACTIVE_DIRECTORY

from claude_memory.markdown.document import Document

MAX_MEMORY_BYTES = 2**30
MANIFEST_PATH = ".claude/memory/manifest.json"
WIDE_TABLE = "|a" * 1000 + "|\n" + "|-" * 1000 + "|\n" + "a\n" * 200 + "\n"


def run_with_memory_limit(repo, *args, stdin=subprocess.DEVNULL):
    result = subprocess.run(
        ["claude_memory", *args],
        cwd=repo.root,
        stdin=stdin,
        capture_output=True,
        encoding="utf-8",
        preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES)
        ),
    )
    assert result.returncode in (0, 1, 2), result.stderr
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("fragment", "repeat_count", "limit"),
    [
        ("a", 33 * 2**20, "32 MiB"),
        ("a\n", 10**7, "500,000 lines"),
        ("a", 5 * 10**6, "4,000,000 characters in a line"),
        ("[", 3 * 10**7, "3,000,000 Markdown marks"),
        ("- ", 10**7, "3,000,000 Markdown marks"),
        ("@a ", 10**6, "100,000 @ signs"),
        pytest.param(WIDE_TABLE, 200, "3,000,000 table cells", id="table"),
    ],
)
def test_reindex_file_over_limit_is_reported_and_other_files_are_routed(
    initialized_project, fragment, repeat_count, limit
):
    initialized_project.write_module("big", fragment * repeat_count)
    assert "tides.md:3-3" in initialized_project.submit_prompt("how long are tide tables cached?")
    assert f"{ACTIVE_DIRECTORY}/big.md: is over the limit of {limit}" in run_with_memory_limit(
        initialized_project, "reindex"
    )


@pytest.mark.parametrize(
    ("fragment", "closing", "repeat_count", "problem"),
    [
        ("[", "]", 51, "nested past the limit of 50 levels"),
        ("[", "]", 10**6, "nested past the limit of 50 levels"),
        ("[[],", "]", 10**6, "over the limit of 4 MiB"),
    ],
)
def test_check_manifest_over_limit_is_rejected(
    initialized_project, fragment, closing, repeat_count, problem
):
    initialized_project.write(
        MANIFEST_PATH, f'{{"modules": {fragment * repeat_count}1{closing * repeat_count}}}'
    )
    assert problem in run_with_memory_limit(initialized_project, "check")


def test_reindex_too_many_directories_reports_limit(initialized_project):
    for number in range(2001):
        (initialized_project.root / ACTIVE_DIRECTORY / str(number)).mkdir()
    assert "2,000" in run_with_memory_limit(initialized_project, "reindex")


def test_route_infinite_stdin_is_rejected(initialized_project):
    with open("/dev/zero", "rb") as zeros:
        assert "over the limit of 32 MiB" in run_with_memory_limit(
            initialized_project, "route", stdin=zeros
        )


def test_prompt_hook_named_pipe_is_not_opened(initialized_project):
    os.mkfifo(initialized_project.root / ACTIVE_DIRECTORY / "pipe.md")
    assert "six hours" in initialized_project.submit_prompt("how long are tide tables cached?")


@pytest.mark.parametrize(
    "body",
    [f"paths: [{'a,' * 60_000}]", "a: &a b\npaths:\n" + "  - *a\n" * 21],
    ids=["size", "aliases"],
)
def test_frontmatter_over_limit_is_invalid(body):
    assert Document(f"---\n{body}\n---\n".encode()).frontmatter.state == "invalid"
