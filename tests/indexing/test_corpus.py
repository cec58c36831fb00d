"""The index is never stale, and is rebuilt only if it is corrupt."""

import contextlib
import os
import random
import shutil
import sqlite3
import string
import time
from pathlib import Path

import pytest
from support.repo import ACTIVE_DIRECTORY, Repo, get_context

from claude_memory import api
from claude_memory.indexing import incremental
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import COMPLETE

QUESTION = "how long are tide tables cached?"
ANSWER = "Tide tables are cached for six hours."
HORN_QUESTION = "when is the foghorn tested?"
HORN_ANSWER = "The foghorn is tested on Mondays."


@pytest.fixture
def project(initialized_project):
    return initialized_project


def get_index_path(repo):
    return Path(ProjectCorpus(str(repo.root)).index_path)


def get_index_identity(repo):
    status = get_index_path(repo).stat()
    return status.st_ino, status.st_mtime_ns


def execute_sql(repo, statement):
    with contextlib.closing(sqlite3.connect(get_index_path(repo), autocommit=True)) as connection:
        assert connection.execute(statement).rowcount != 0


def get_tide_texts(index):
    return [passage.text for passage in index.get_file_passages(f"{ACTIVE_DIRECTORY}/tides.md")]


def test_prompt_after_edit_addition_and_removal_sees_current_files(project):
    text = f"# Tides\n\nCharts come from the harbour.\n\n## Cache\n\n{ANSWER}\n"
    project.write_module("tides", text)
    assert f"{ACTIVE_DIRECTORY}/tides.md:7-7 Cache" in project.submit_prompt(QUESTION)
    project.write_module("deep/horn", f"# Horn\n\n{HORN_ANSWER}\n")
    assert f"{ACTIVE_DIRECTORY}/deep/horn.md:3-3" in project.submit_prompt(HORN_QUESTION)
    (project.root / ACTIVE_DIRECTORY / "tides.md").unlink()
    assert project.submit_prompt(QUESTION) == ""


def test_prompt_after_edit_with_same_size_and_mtime_sees_edit(project):
    path = project.root / ACTIVE_DIRECTORY / "tides.md"
    status = path.stat()
    path.write_text(path.read_text().replace("six", "ten"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "six" not in project.submit_prompt(QUESTION)


def test_prompt_after_branch_switch_sees_nested_files_of_that_branch(project):
    project.commit()
    project.git("switch", "-qc", "horn")
    project.write("src/horn/CLAUDE.md", f"{HORN_ANSWER}\n")
    project.commit()
    assert "src/horn/CLAUDE.md:1-1" in project.submit_prompt(HORN_QUESTION)
    project.git("switch", "-q", "main")
    assert project.submit_prompt(HORN_QUESTION) == ""


def test_index_after_commit_is_rewritten_only_for_new_memory(project):
    project.commit()
    project.run("reindex")
    identity = get_index_identity(project)
    project.write("src/ramp/main.py", "")
    project.commit()
    for _ in range(2):
        assert ANSWER in project.submit_prompt(QUESTION)
    assert get_index_identity(project) == identity
    project.write("src/ramp/CLAUDE.md", "The ramp winch is greased weekly.\n")
    project.commit()
    assert "src/ramp/CLAUDE.md:1-1" in project.submit_prompt("when is the ramp winch greased?")


def test_index_after_random_edits_equals_rebuild(repo):
    rng = random.Random(7)
    vocabulary = ["tide", "ramp", "fare", "berth", "kiosk", "crew", "cargo", "signal"]

    def search_vocabulary():
        return sorted(
            (word, passage.path, passage.start, passage.text, round(passage.score, 6))
            for word in vocabulary
            for passage in api.search(word, limit=50, project=repo.root)
        )

    repo.run("init", "--no-hooks")
    result_count = 0
    for _ in range(25):
        sections = (
            f"# {rng.choice(vocabulary)}\n\n{rng.choice(vocabulary)} {number}\n"
            for number in range(rng.randrange(3))
        )
        path = repo.write_module(rng.choice("abcd"), "\n".join(sections))
        if rng.random() < 0.2:
            path.unlink()
        incremental_results = search_vocabulary()
        result_count += len(incremental_results)
        incremental_index = get_index_path(repo).read_bytes()
        get_index_path(repo).unlink()
        assert search_vocabulary() == incremental_results
        get_index_path(repo).write_bytes(incremental_index)
    assert result_count > 25


@pytest.mark.parametrize("corruption", ["absent", "empty", "truncated", "random", "table", "rows"])
def test_prompt_corrupt_index_is_rebuilt(project, corruption):
    path = get_index_path(project)
    data = path.read_bytes()
    match corruption:
        case "absent":
            shutil.rmtree(project.root / ".claude/.runtime")
        case "empty":
            path.write_bytes(b"")
        case "truncated":
            path.write_bytes(data[:9000])
        case "random":
            path.write_bytes(data[:8192] + random.Random(1).randbytes(len(data) - 8192))
        case "table":
            execute_sql(project, "DROP TABLE occurrences")
        case "rows":
            execute_sql(project, "UPDATE postings SET chunk_ids = x'00'")
    reply = project.get_hook_reply("UserPromptSubmit", prompt=QUESTION)
    assert ANSWER in get_context(reply)
    assert "claude_memory:" not in reply.get("systemMessage", "")


def test_query_index_corrupt_index_rebuilds_and_retries(project):
    execute_sql(project, "DROP TABLE occurrences")
    results = ProjectCorpus(str(project.root)).query_index(get_tide_texts)
    assert results == [ANSWER]
    assert get_tide_texts(IndexReader.open(str(get_index_path(project)))) == [ANSWER]


@pytest.mark.parametrize("error_type", [KeyError, ValueError, OSError, sqlite3.DatabaseError])
def test_query_index_callback_raises_keeps_index(project, error_type):
    identity = get_index_identity(project)
    calls = []

    def raise_error(index):
        calls.append(index)
        raise error_type("raised by the callback")

    with pytest.raises(error_type, match="raised by the callback"):
        ProjectCorpus(str(project.root)).query_index(raise_error)
    assert len(calls) == 1
    assert get_index_identity(project) == identity


def test_prompt_index_from_clone_is_discarded(project, tmp_path):
    execute_sql(project, "UPDATE chunks SET text = 'tampered'")
    execute_sql(project, "UPDATE metadata SET value = '{}' WHERE key = 'watched_signatures'")
    assert "tampered" in project.submit_prompt(QUESTION)
    project.git("add", "--force", ".")
    project.commit()
    project.git("clone", "-q", ".", tmp_path / "clone")
    assert ANSWER in Repo(tmp_path / "clone").submit_prompt(QUESTION)


@pytest.mark.parametrize("file_type", ["file", "symlink"])
def test_prompt_unusable_runtime_directory_uses_user_cache(project, tmp_path, file_type):
    runtime_path = project.root / ".claude/.runtime"
    shutil.rmtree(runtime_path)
    external_directory = tmp_path / "outside"
    external_directory.mkdir()
    if file_type == "file":
        runtime_path.write_text("")
    else:
        runtime_path.symlink_to(external_directory)
    assert ANSWER in project.submit_prompt(QUESTION, session="s")
    assert project.submit_prompt(QUESTION, session="s") == ""
    assert not list(external_directory.iterdir())


def test_prompt_unscanned_text_is_listed_then_quoted_with_secret_masked(project, home):
    token = "ghp_" + "".join(random.Random(3).choices(string.ascii_letters + string.digits, k=36))
    project.write_module("horn", f"# Horn {token}\n\nThe foghorn uses {token} to sign in.\n")
    assert project.submit_prompt("foghorn").endswith(f"{ACTIVE_DIRECTORY}/horn.md:3-3 Horn …")
    project.run("reindex")
    assert "> The foghorn uses [secret] to sign in." in project.submit_prompt("foghorn")
    generated_paths = [
        *(project.root / ".claude/.runtime").rglob("*"),
        project.root / ".claude/memory/index.json",
        *home.rglob("*"),
    ]
    for path in filter(Path.is_file, generated_paths):
        assert token[4:20].lower().encode() not in path.read_bytes().lower(), path


def test_query_index_over_byte_budget_omits_stale_text(project, monkeypatch):
    monkeypatch.setattr(incremental, "MAX_HOOK_BYTES", 0)
    project.write_module("tides", "# Tides\n\nTide tables are cached for nine hours.\n")
    assert ProjectCorpus(str(project.root)).query_index(get_tide_texts) == []
    assert "nine hours" in project.run("route", "--prompt", QUESTION).stdout


def test_worker_started_by_hook_completes_index(project):
    project.write_module("horn", f"# Horn\n\n{HORN_ANSWER}\n")
    assert "Mondays" not in project.submit_prompt("foghorn", env={"CLAUDE_MEMORY_BACKGROUND": "1"})
    for _ in range(1200):
        if IndexReader.open(str(get_index_path(project))).metadata.level == COMPLETE:
            break
        time.sleep(0.1)
    assert "Mondays" in project.submit_prompt("foghorn")


def test_status_after_reindex_reports_sizes_and_complete_index(project):
    project.write("CLAUDE.md", "@docs/style.md\n" + "- A rule.\n" * 160)
    project.write("docs/style.md", "Short.\n")
    project.run("reindex")
    report = project.run_json("status")
    loaded_files = [(file["path"], file["bytes"], file["verdict"]) for file in report["at_start"]]
    assert loaded_files == [("CLAUDE.md", 1615, "warning"), ("docs/style.md", 7, "ok")]
    assert report["index"]["complete"] and report["hooks"]["working"]
    assert "16,384 bytes or 150 lines" in project.run("status").stdout
