import errno
import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.repo import Repo

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.project import undo
from claude_memory.project.project import Project
from claude_memory.transaction.engine import RejectedError, TransactionEngine
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Plan


def apply_files(engine, files, validate=lambda: (), title="change"):
    plan = Plan(engine.root, title)
    for path, data in files.items():
        plan.write_file(path, data)
    return engine.apply_plan(plan, validate)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def engine(repo):
    repo.write("a.md", "old\n")
    return Project(repo.root).engine


@pytest.fixture
def external_engine(tmp_path):
    for name in ("personal", "state"):
        (tmp_path / name).mkdir()
    root, state_directory = tmp_path / "personal", tmp_path / "state"
    return TransactionEngine(root, state_directory, state_directory / "lock", owner_only=True)


def test_apply_and_undo_symlinks_and_modes_are_preserved(repo, engine):
    (repo.root / "a.md").chmod(0o640)
    repo.write("run.sh", "true\n").chmod(0o755)
    (repo.root / "link.md").symlink_to("a.md")
    apply_files(engine, {"link.md": b"new\n", "run.sh": None})
    assert (repo.root / "link.md").is_symlink()
    assert (repo.read("a.md"), get_mode(repo.root / "a.md")) == ("new\n", 0o640)
    (repo.root / "a.md").chmod(0o600)
    engine.undo_latest()
    assert (get_mode(repo.root / "a.md"), get_mode(repo.root / "run.sh")) == (0o600, 0o755)


def test_apply_plan_owner_only_creates_private_files(external_engine):
    apply_files(external_engine, {"deep/note.md": b"x"})
    assert (
        get_mode(external_engine.root / "deep"),
        get_mode(external_engine.root / "deep/note.md"),
    ) == (0o700, 0o600)


@pytest.mark.parametrize("path", ["../out.md", "out/x.md", ".git/config", ".GIT/config"])
def test_plan_path_outside_working_tree_is_rejected(repo, engine, home, path):
    (repo.root / "out").symlink_to(home)
    with pytest.raises(ClaudeMemoryError, match="leads outside"):
        apply_files(engine, {path: b"x"})


def test_apply_plan_file_changed_after_planning_is_rejected(repo, engine):
    plan = Plan(repo.root, "copy")
    plan.write_file("b.md", plan.read_file("a.md"))
    repo.write("a.md", "edited\n")
    with pytest.raises(ClaudeMemoryError, match=r"a\.md changed"):
        engine.apply_plan(plan)
    assert repo.take_snapshot() == {"a.md": b"edited\n"}


def test_apply_plan_concurrent_edit_is_preserved(repo, engine):
    def edit_during_validation():
        repo.write("a.md", "old\nx\n")
        return []

    with pytest.raises(ClaudeMemoryError, match=r"a\.md changed"):
        apply_files(engine, {"a.md": b"new\n", "b.md": b"b\n"}, edit_during_validation)
    assert repo.take_snapshot() == {"a.md": b"old\nx\n"}


def test_apply_plan_only_new_finding_rolls_back(repo, engine):
    def validate():
        return [
            Finding("word", "warning", path, 1, "is invalid", word.decode())
            for path, data in repo.take_snapshot().items()
            for word in data.split()
        ]

    apply_files(engine, {"a.md": b"", "b.md": b"old\n", "c.md": b"old\n"}, validate)
    before = repo.take_snapshot()
    with pytest.raises(RejectedError) as error:
        apply_files(engine, {"b.md": None, "d.md": b"fresh\n"}, validate)
    [finding] = error.value.findings
    assert (finding.path, finding.line, finding.severity) == ("d.md", 1, "warning")
    assert str(finding) in str(error.value)
    assert repo.take_snapshot() == before


def test_apply_plan_truncated_write_keeps_original(repo, engine, monkeypatch):
    def truncate_on_sync(descriptor):
        if os.fstat(descriptor).st_size == 7:
            os.ftruncate(descriptor, 3)

    monkeypatch.setattr(os, "fsync", truncate_on_sync)
    with pytest.raises(ClaudeMemoryError, match="did not read back"):
        apply_files(engine, {"a.md": b"longer\n"})
    assert repo.take_snapshot() == {"a.md": b"old\n"}


def test_apply_plan_directory_fsync_unsupported_succeeds(repo, engine, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    apply_files(engine, {"a.md": b"new\n"})
    assert repo.read("a.md") == "new\n"


def test_undo_file_edited_later_fails_with_its_path(repo, engine):
    apply_files(engine, {"a.md": b"new\n", "b.md": b"b\n"})
    repo.write("b.md", "mine\n")
    assert "b.md was edited after `change`" in repo.run("undo", expect=1).stderr
    assert repo.take_snapshot() == {"a.md": b"new\n", "b.md": b"mine\n"}


def test_undo_partly_reverted_by_git_restores_remaining_files(repo, engine):
    repo.commit()
    apply_files(engine, {"a.md": b"new\n", "b.md": b"b\n"})
    repo.git("checkout", ".")
    engine.undo_latest()
    assert repo.take_snapshot() == {"a.md": b"old\n"}


@pytest.mark.parametrize("name", ["0.before", "journal.json"])
def test_undo_corrupt_journal_changes_nothing(repo, engine, name):
    apply_files(engine, {"a.md": b"new\n"})
    [path] = engine.state_directory.glob(f"undo/*/{name}")
    if name == "0.before":
        path.unlink()
    else:
        path.write_text("{")
    with pytest.raises(ClaudeMemoryError, match="damaged"):
        engine.undo_latest()
    assert repo.read("a.md") == "new\n"


def test_undo_beyond_history_depth_fails(repo, engine, monkeypatch):
    monkeypatch.setattr("claude_memory.transaction.engine.UNDO_DEPTH", 2)
    for number in range(4):
        apply_files(engine, {"a.md": b"%d" % number})
    engine.undo_latest()
    engine.undo_latest()
    with pytest.raises(ClaudeMemoryError, match="nothing to undo"):
        engine.undo_latest()
    assert repo.read("a.md") == "1"


def test_undo_multiple_engines_reverses_latest_transaction(repo, engine, external_engine):
    undo.register_engine(Project(repo.root), external_engine)
    for number, current_engine in enumerate([engine, external_engine, engine]):
        apply_files(current_engine, {"a.md": b"%d" % number}, title=f"step {number}")
    for path in repo.root.rglob("*"):
        assert not path.is_file() or b"personal" not in path.read_bytes()
    for number, root in [(2, engine.root), (1, external_engine.root), (0, engine.root)]:
        first_line = repo.run("undo").stdout.splitlines()[0]
        assert f"step {number}" in first_line
        assert str(root) in first_line
    assert not list(external_engine.root.iterdir())


def test_undo_empty_history_creates_no_directory(repo):
    assert "nothing to undo" in repo.run("undo", expect=1).stderr
    assert not (repo.root / ".claude").exists()


FILE_CHANGES = st.dictionaries(st.sampled_from(["a", "b", "d/a", "d/e/é"]), st.none() | st.binary())


@settings(max_examples=25)
@given(steps=st.lists(FILE_CHANGES, max_size=4))
def test_undo_any_sequence_restores_each_state(tmp_path_factory, steps):
    repo = Repo(tmp_path_factory.mktemp("project"))
    engine, states = Project(repo.root).engine, [{}]
    for files in steps:
        if apply_files(engine, files):
            contents = states[-1] | files
            states.append({path: data for path, data in contents.items() if data is not None})
        assert repo.take_snapshot() == states[-1]
    for state in reversed(states[:-1]):
        engine.undo_latest()
        assert repo.take_snapshot() == state
    assert os.listdir(repo.root) == [".claude"]


def test_undo_after_audit_restores_notes(repo, tmp_path):
    notes = Repo(tmp_path / "notes")
    notes.write("MEMORY.md", "# Memory\n")
    notes.write("tides.md", "---\nname: tides\ndescription: Tides\ntype: reference\n---\n\nSix.\n")
    before = notes.take_snapshot()
    repo.run("audit", notes.root, "--apply", "--yes", expect=None)
    assert notes.take_snapshot() != before
    repo.run("undo")
    assert (notes.take_snapshot(), repo.take_snapshot()) == (before, {})


def test_apply_plan_hard_link_is_refused(repo, engine):
    (repo.root / "copy.md").hardlink_to(repo.write("linked.md", "old\n"))
    with pytest.raises(ClaudeMemoryError, match="hard link"):
        apply_files(engine, {"linked.md": b"new\n"})
    assert repo.read("linked.md") == repo.read("copy.md") == "old\n"
