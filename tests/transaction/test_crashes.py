"""A real process is killed, interrupted or given a full disk at each of its file operations."""

import itertools
import os
import shutil
from functools import partial

import pytest
from filelock import FileLock
from support import fault_injection
from support.repo import Repo

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.operations.apply import apply_checked
from claude_memory.operations.records import promote_record, save_record
from claude_memory.project.project import Project
from claude_memory.project.undo import undo_latest_transaction
from claude_memory.rollover.planner import plan_rollover
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Plan

pytestmark = pytest.mark.slow

OLD_FILES = {"root.md": b"keep\nmove 1\nmove 2\n", "notes.md": b"note\n", "spare.md": b"spare\n"}
NEW_FILES = {
    "root.md": b"keep\nsee\n",
    "notes.md": b"note\nmove 1\n",
    "a/b/new.md": b"move 2\nspare\n",
}
FAULTS = {
    "kill": fault_injection.kill_at,
    "interrupt": fault_injection.interrupt_at,
    "disk full once": fault_injection.fill_disk_at,
    "disk full permanently": partial(fault_injection.fill_disk_at, is_permanent=True),
}


def move_lines(repo, *, is_rejected=False):
    engine, plan = Project(repo.root).engine, Plan(repo.root, "move lines")
    for path in OLD_FILES | NEW_FILES:
        plan.write_file(path, NEW_FILES.get(path))
    finding = Finding("rule", "error", "root.md", None, "is wrong")

    def validate():
        return [finding] if is_rejected and (repo.root / "a").exists() else []

    engine.apply_plan(plan, validate)


def recover_and_snapshot(repo):
    with Project(repo.root).engine.hold_lock():
        return repo.take_snapshot()


def inject_at_each_step(template, fault, action):
    """Yield a copy of `template` and the exit code of `action`, for a fault at each step."""
    for step in itertools.count(1):
        repo = Repo(template.root.with_name(f"{template.root.name}-{step}"))
        shutil.copytree(template.root, repo.root)
        exit_code = fault(step, partial(action, repo))
        if exit_code != fault_injection.FAULT_NOT_REACHED:
            assert exit_code != fault_injection.CRASHED
            yield repo, exit_code
        shutil.rmtree(repo.root)
        if exit_code == fault_injection.FAULT_NOT_REACHED:
            return


@pytest.fixture(autouse=True)
def disable_fsync(monkeypatch):
    """What a killed process wrote stays in the page cache, so syncing would only cost time."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def template_repo(tmp_path):
    repo = Repo(tmp_path / "template_repo")
    for path, data in OLD_FILES.items():
        repo.write(path, data)
    recover_and_snapshot(repo)
    return repo


@pytest.fixture
def iterate_killed_repos(template_repo, shared_directory):
    """Return a function that yields a repository for each step at which `move_lines` is killed.

    The kills happen once for each test run, and each test gets copies of the results.
    """

    def iterate_repos(*, is_rejected=False):
        directory = shared_directory / f"killed-{is_rejected}"
        with FileLock(f"{directory}.lock"):
            if not directory.exists():
                action = partial(move_lines, is_rejected=is_rejected)
                results = inject_at_each_step(template_repo, fault_injection.kill_at, action)
                for step, (repo, _) in enumerate(results):
                    shutil.copytree(repo.root, f"{directory}.partial/{step:03}", dirs_exist_ok=True)
                os.rename(f"{directory}.partial", directory)
        for source in sorted(directory.iterdir()):
            repo = Repo(template_repo.root.with_name("killed"))
            shutil.copytree(source, repo.root)
            yield repo
            shutil.rmtree(repo.root)

    return iterate_repos


@pytest.mark.parametrize("fault", FAULTS)
def test_apply_plan_fault_at_any_step_is_atomic(template_repo, fault):
    outcomes = []
    for repo, exit_code in inject_at_each_step(template_repo, FAULTS[fault], move_lines):
        if fault in ("interrupt", "disk full once"):
            assert repo.take_snapshot() in (OLD_FILES, NEW_FILES), (
                "a surviving process must roll back"
            )
        state = recover_and_snapshot(repo)
        outcomes.append(state)
        assert state in (OLD_FILES, NEW_FILES)
        if fault.startswith("disk full"):
            assert (exit_code == fault_injection.FINISHED) == (state == NEW_FILES)
        if state == NEW_FILES:
            undo_latest_transaction(Project(repo.root))
        assert repo.take_snapshot() == OLD_FILES
        assert not (repo.root / "a").exists()
    assert len(outcomes) > 25
    assert OLD_FILES in outcomes and NEW_FILES in outcomes


@pytest.mark.parametrize("fault", FAULTS)
def test_apply_plan_fault_during_rollback_restores_old_files(template_repo, fault):
    for repo, _ in inject_at_each_step(
        template_repo, FAULTS[fault], partial(move_lines, is_rejected=True)
    ):
        assert recover_and_snapshot(repo) == OLD_FILES


@pytest.mark.parametrize("fault", FAULTS)
def test_undo_fault_at_any_step_applies_at_most_once(template_repo, fault):
    move_lines(template_repo)
    for repo, _ in inject_at_each_step(
        template_repo, FAULTS[fault], lambda repo: undo_latest_transaction(Project(repo.root))
    ):
        if recover_and_snapshot(repo) == NEW_FILES:
            undo_latest_transaction(Project(repo.root))
        assert repo.take_snapshot() == OLD_FILES
        with pytest.raises(ClaudeMemoryError, match="nothing to undo"):
            undo_latest_transaction(Project(repo.root))


def test_apply_plan_killed_at_any_step_keeps_every_line_on_disk(iterate_killed_repos):
    for repo in iterate_killed_repos():
        text = b"".join(data for path, data in repo.take_snapshot().items() if path.endswith(".md"))
        assert set(b"".join(OLD_FILES.values()).splitlines()) <= set(text.splitlines())


@pytest.mark.parametrize("edited_path", [None, "root.md"])
def test_recovery_killed_at_any_step_gives_same_result(iterate_killed_repos, edited_path):
    for repo in iterate_killed_repos():
        if repo.read("root.md").encode() == NEW_FILES["root.md"]:
            expected = (
                NEW_FILES | {edited_path: NEW_FILES[edited_path] + b"mine\n"}
                if edited_path
                else OLD_FILES
            )
            if edited_path:
                repo.write(edited_path, expected[edited_path])
            states = [
                recover_and_snapshot(copy)
                for copy, _ in inject_at_each_step(
                    repo, fault_injection.kill_at, recover_and_snapshot
                )
            ]
            assert len(states) > 5
            assert all(state == expected for state in states)
            return
    pytest.fail("root.md was never replaced")


@pytest.mark.parametrize("is_rejected", [False, True])
@pytest.mark.parametrize("edited_path", [*OLD_FILES, "a/b/new.md"])
def test_recovery_edit_after_kill_is_preserved(iterate_killed_repos, edited_path, is_rejected):
    for repo in iterate_killed_repos(is_rejected=is_rejected):
        if content := repo.take_snapshot().get(edited_path):
            repo.write(edited_path, content + b"mine\n")
            other_files = NEW_FILES if content == NEW_FILES.get(edited_path) else OLD_FILES
            assert recover_and_snapshot(repo) == other_files | {edited_path: content + b"mine\n"}


def test_recovery_edit_of_old_content_rolls_back(iterate_killed_repos):
    for repo in iterate_killed_repos():
        if any(repo.root.glob(".claude/.runtime/*/pending")):
            repo.write("root.md", OLD_FILES["root.md"] + b"mine\n")
            assert recover_and_snapshot(repo) == OLD_FILES | {
                "root.md": OLD_FILES["root.md"] + b"mine\n"
            }


def test_recovery_conflicting_edits_saves_backup(iterate_killed_repos, caplog):
    for repo in iterate_killed_repos():
        if repo.read("root.md").encode() == NEW_FILES["root.md"]:
            repo.write("root.md", NEW_FILES["root.md"] + b"mine\n")
            repo.write("notes.md", OLD_FILES["notes.md"] + b"mine too\n")
            assert recover_and_snapshot(repo)["notes.md"] == b"note\nmine too\n"
            [copy] = repo.root.glob(".claude/.runtime/*/set-aside-*/notes.md.txt")
            assert copy.read_bytes() == NEW_FILES["notes.md"]
            assert str(copy) in caplog.text
            return
    pytest.fail("root.md was never replaced")


def roll_over(repo):
    project, plan = Project.find(repo.root), Plan(repo.root, "rollover")
    with project.engine.hold_lock():
        plan_rollover(plan, None, ())
        apply_checked(project, plan)


@pytest.mark.parametrize("fault", ["kill", "disk full permanently"])
@pytest.mark.parametrize(
    "command",
    [
        lambda repo: save_record(Project.find(repo.root), "Second", "It pushes the first one out."),
        lambda repo: promote_record(Project.find(repo.root), "First", "berths"),
        roll_over,
    ],
    ids=["record", "promote", "rollover"],
)
def test_command_fault_at_any_step_is_recovered_by_next_command(
    initialized_project, command, fault
):
    initialized_project.update_manifest(limits={"inbox_records": 1})
    save_record(Project(initialized_project.root), "First", "Berth four is too shallow.")
    initialized_project.write(
        "CLAUDE.md",
        initialized_project.read("CLAUDE.md") + "\n## Piers\n\n" + "A pier is long.\n\n" * 90,
    )
    shutil.rmtree(initialized_project.root / ".git" / "hooks", ignore_errors=True)
    old = initialized_project.take_snapshot()
    command(initialized_project)
    new = initialized_project.take_snapshot()
    assert new != old
    undo_latest_transaction(Project(initialized_project.root))
    for repo, exit_code in inject_at_each_step(initialized_project, FAULTS[fault], command):
        Project.find(repo.root)
        assert repo.take_snapshot() in (old, new)
        if exit_code != fault_injection.KILLED:
            assert (exit_code == fault_injection.FINISHED) == (repo.take_snapshot() == new)
