"""The shortcuts of an update give the same index as a rebuild, and never change a published one."""

import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import pytest
from support.repo import ACTIVE_DIRECTORY

from claude_memory.indexing import hook_lock, incremental, worker_launcher
from claude_memory.indexing.inventory import FileInventory
from claude_memory.indexing.worker import build_complete_index
from claude_memory.markdown import document
from claude_memory.operations import install
from claude_memory.operations.records import save_record
from claude_memory.project import compiled_manifest
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.project.project import Project
from claude_memory.storage import index_files
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import LEXICAL, SCANNED

TIDES_PATH = f"{ACTIVE_DIRECTORY}/tides.md"
WORDS = ["tide", "ramp", "fare", "berth", "kiosk", "crew", "cargo", "signal"]


@pytest.fixture
def corpus(initialized_project, monkeypatch):
    """A corpus with a complete index and a spare copy."""
    monkeypatch.setattr(index_files, "MIN_SPARE_BYTES", 0)
    corpus = ProjectCorpus(str(initialized_project.root))
    build_complete_index(corpus)
    return corpus


def list_state_files(corpus, suffix):
    return list(Path(corpus.state_directory).glob(f"index.sqlite.*{suffix}"))


def get_tide_terms(index):
    return " ".join(passage.terms for passage in index.get_file_passages(TIDES_PATH)).split()


def dump_index(index):
    """Return the content of `index`, without the ids that depend on its history."""
    files = index.list_all_files()
    passages = [passage for file in files for passage in index.get_file_passages(file.path)]
    keys = {passage.chunk_id: passage.key for passage in passages}
    return (
        [(f.path, f.authority, f.load_mode, f.startup_load, f.config_hash) for f in files],
        [(passage.path, passage.start, passage.end, passage.key) for passage in passages],
        {
            term: sorted(zip(map(keys.__getitem__, chunk_ids), weights, strict=True))
            for term, _, chunk_ids, weights in index.get_postings(WORDS)
        },
        sorted(keyword for *_, keyword in index.get_keywords(WORDS)),
        index.metadata.problems,
        index.metadata.passage_count,
    )


def save_with_rename(path, data):
    temporary_path = path.with_suffix(".tmp")
    temporary_path.write_bytes(data)
    temporary_path.replace(path)


def test_query_index_random_edits_equal_rebuild(initialized_project, corpus):
    rng = random.Random(11)
    paths = [initialized_project.write_module(name, "# Empty\n") for name in "abc"]
    paths.append(initialized_project.root / "CLAUDE.md")
    frontmatters = ["", "---\nalwaysApply: true\n---\n", "---\nkeywords: [fare]\n---\n"]
    endings = [b"", b"", b"\xff", f"\n@{ACTIVE_DIRECTORY}/a.md\n".encode(), b"\n@b.md\n"]
    for step in range(40):
        if step % 4 == 0:
            build_complete_index(corpus)
        sections = (f"# {rng.choice(WORDS)}\n\n{rng.choice(WORDS)}\n\n" for _ in range(3))
        data = (rng.choice(frontmatters) + "".join(sections)).encode() + rng.choice(endings)
        save = rng.choice([save_with_rename, Path.write_bytes])
        save(rng.choice(paths), data)
        updated = corpus.query_index(dump_index)
        assert dump_index(IndexReader.open(corpus.index_path)) == updated
        os.rename(corpus.index_path, f"{corpus.index_path}.kept")
        assert corpus.query_index(dump_index) == updated
        os.replace(f"{corpus.index_path}.kept", corpus.index_path)


def test_query_index_edited_module_uses_spare_and_lists_no_sources(corpus, monkeypatch):
    [spare_path] = list_state_files(corpus, ".spare")
    spare_inode = spare_path.stat().st_ino
    concurrent_reader = IndexReader.open(corpus.index_path)
    monkeypatch.setattr(corpus, "collect_sources", None)
    for word in ("nine", "ten"):  # The second edit has no spare.
        save_with_rename(Path(corpus.root, TIDES_PATH), f"Cached for {word} hours.\n".encode())
        assert word in corpus.query_index(get_tide_terms)
        assert (os.stat(corpus.index_path).st_ino == spare_inode) == (word == "nine")
    assert "six" in get_tide_terms(concurrent_reader)


def test_query_index_module_replaced_with_external_symlink_omits_it(corpus, tmp_path):
    (tmp_path / "outside.md").write_text("Cached for nine hours.\n")
    Path(corpus.root, TIDES_PATH).unlink()
    Path(corpus.root, TIDES_PATH).symlink_to(tmp_path / "outside.md")
    assert corpus.query_index(get_tide_terms) == []


def test_query_index_corrupt_spare_rebuilds(corpus):
    list_state_files(corpus, ".spare")[0].write_bytes(b"not a database" * 100)
    Path(corpus.root, TIDES_PATH).write_text("Cached for nine hours.\n")
    assert "nine" in corpus.query_index(get_tide_terms)


def test_query_index_after_kill_during_spare_edit_recovers(corpus, monkeypatch):
    Path(corpus.root, TIDES_PATH).write_text("Cached for nine hours.\n")
    script = """import os, sys
from claude_memory.project.corpus import ProjectCorpus
os.replace = lambda *paths: os._exit(9)
ProjectCorpus(sys.argv[1]).query_index(id)"""
    assert subprocess.run([sys.executable, "-c", script, corpus.root]).returncode == 9
    assert "six" in get_tide_terms(IndexReader.open(corpus.index_path))
    assert "nine" in corpus.query_index(get_tide_terms)
    monkeypatch.setattr(index_files, "ORPHAN_AGE_SECONDS", -1)
    build_complete_index(corpus)
    assert [len(list_state_files(corpus, name)) for name in (".tmp", ".old", ".spare")] == [0, 0, 1]


def test_build_complete_index_windows_semantics_writes_no_spare(corpus, monkeypatch):
    monkeypatch.setattr("claude_memory.storage.reader.READS_IN_MEMORY_COPY", True)
    build_complete_index(corpus)
    assert list_state_files(corpus, ".spare") == []


def test_collect_sources_reads_only_parsed_paths(initialized_project, corpus, monkeypatch):
    for path in ("CLAUDE.md", "AGENTS.md", "src/CLAUDE.md", "src/AGENTS.md", ".claude/rules/a.md"):
        initialized_project.write(path, f"Read @{TIDES_PATH} first.\n")
    read_paths = set()

    def open_and_record(path, mode):
        read_paths.add(os.path.relpath(path, corpus.root))
        return open(path, mode)

    monkeypatch.setattr(document, "open", open_and_record, raising=False)
    inventory = FileInventory(corpus.root)
    corpus.collect_sources(inventory)
    assert TIDES_PATH in read_paths
    assert read_paths & inventory.sources.keys() <= set(inventory.metadata.parsed_paths)


def test_query_index_past_time_limit_defers_files_and_reports_it(
    initialized_project, corpus, monkeypatch
):
    monkeypatch.setattr(incremental, "MAX_HOOK_SECONDS", -60)
    monkeypatch.setattr(incremental, "MIN_HOOK_BYTES", 1000)
    paths = [f"{ACTIVE_DIRECTORY}/{name}.md" for name in "ab"]
    for path in paths:
        initialized_project.write(path, f"The horn of {path}.\n")

    def count_passages(index):
        return [len(index.get_file_passages(path)) for path in paths]

    assert corpus.query_index(count_passages) == [1, 0]
    assert incremental.DEFERRED_MESSAGE in IndexReader.open(corpus.index_path).metadata.problems
    assert corpus.query_index(count_passages, SCANNED) == [1, 1]
    assert IndexReader.open(corpus.index_path).metadata.problems == []


def test_query_index_concurrent_process_finishes_first_keeps_its_index(corpus):
    os.unlink(corpus.index_path)
    generations = []

    def publish_scanned_index(*_):
        if not generations:
            generations.append(corpus.update_index(SCANNED, full_scan=False).metadata.generation)

    index = corpus.query_index(lambda index: index, LEXICAL, publish_scanned_index)
    assert [index.metadata.generation] == generations
    assert IndexReader.open(corpus.index_path).metadata.level == SCANNED


def test_query_index_known_manifest_is_not_validated_again(corpus, monkeypatch):
    expected = corpus.query_index(lambda index: index.metadata.manifest["config"])
    for _ in range(2):
        os.unlink(corpus.index_path)
        assert corpus.query_index(lambda index: index.metadata.manifest["config"]) == expected
        monkeypatch.setattr(compiled_manifest, "_compile_manifest", None)


def test_start_worker_while_one_is_pending_starts_no_other(corpus, monkeypatch):
    launches = []
    monkeypatch.setenv("CLAUDE_MEMORY_BACKGROUND", "1")
    monkeypatch.setattr(worker_launcher, "_spawn_process", lambda *args: launches.append(args))
    corpus.index_in_background()
    corpus.index_in_background()
    assert len(launches) == 1
    os.utime(corpus.index_path + worker_launcher.PENDING_SUFFIX, (0, 0))
    corpus.index_in_background()
    assert len(launches) == 2


def test_init_first_run_leaves_secret_scan_to_worker(repo, monkeypatch):
    launches = []
    repo.write("CLAUDE.md", "Tide tables are cached for six hours.\n")
    monkeypatch.setenv("CLAUDE_MEMORY_BACKGROUND", "1")
    monkeypatch.setattr(worker_launcher, "_spawn_process", lambda *args: launches.append(args))
    monkeypatch.setattr(install, "has_loaded_library_before", lambda: False)
    project = Project(repo.root)
    install.initialize_project(project, memory_dir=None, hooks=False, agents=[])
    [passage] = IndexReader.open(project.corpus.index_path).get_file_passages("CLAUDE.md")
    assert passage.text is None and "tide" in passage.terms
    assert len(launches) == 1


def test_query_index_in_concurrent_hooks_indexes_new_clone_once(corpus, monkeypatch):
    os.unlink(corpus.index_path)
    barrier = threading.Barrier(4)
    hold_lock = hook_lock.hold_hook_lock

    def wait_after_all_have_started(index_path):
        barrier.wait(timeout=60)
        return hold_lock(index_path)

    def read_generation(_):
        return ProjectCorpus(corpus.root).query_index(lambda index: index.metadata.generation)

    monkeypatch.setattr(hook_lock, "TIMEOUT_SECONDS", 60)
    monkeypatch.setattr(hook_lock, "hold_hook_lock", wait_after_all_have_started)
    with ThreadPoolExecutor(barrier.parties) as pool:
        assert len(set(pool.map(read_generation, range(barrier.parties)))) == 1


def test_query_index_lock_never_released_still_answers(corpus, monkeypatch):
    os.unlink(corpus.index_path)
    monkeypatch.setattr(hook_lock, "TIMEOUT_SECONDS", 0)
    with filelock.FileLock(f"{corpus.index_path}.hook.lock"):
        assert corpus.query_index(lambda index: index.get_file_passages(TIDES_PATH))


def test_record_in_new_clone_leaves_first_index_to_worker(initialized_project, corpus, monkeypatch):
    launches = []
    os.unlink(corpus.index_path)
    monkeypatch.setenv("CLAUDE_MEMORY_BACKGROUND", "1")
    monkeypatch.setattr(worker_launcher, "_spawn_process", lambda *args: launches.append(args))
    save_record(Project(initialized_project.root), "Ramp", "The ramp sensor waits forty seconds.")
    assert len(launches) == 1 and not os.path.exists(corpus.index_path)
    monkeypatch.setenv("CLAUDE_MEMORY_BACKGROUND", "0")
    assert "forty seconds" in initialized_project.run("search", "ramp sensor").stdout
