import errno
import functools
import hashlib
import json
import os
import pty
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.repo import ACTIVE_DIRECTORY, Repo

from claude_memory.core.atomic_write import stage_file
from claude_memory.core.errors import ClaudeMemoryError, UnavailableError
from claude_memory.markdown import document
from claude_memory.mirror.receipt import RECEIPT_FILE
from claude_memory.mirror.sync import sync_mirror
from claude_memory.mirror.target import approve_target, find_target
from claude_memory.project.project import Project
from claude_memory.secret_scanning.scanner import find_secrets

TIDES, FARES = f"{ACTIVE_DIRECTORY}/tides.md", f"{ACTIVE_DIRECTORY}/fares.md"
MANAGED_PATHS = {TIDES, FARES, "CLAUDE.md", "CLAUDE_MEMORY.md", ".claude/memory/manifest.json"}
API_KEY = "sk-ant-" + "api03-Zq8vK2mW7xR4tY9bN3cL6hJ1dF5gS0aP"


@pytest.fixture
def project(initialized_project):
    return initialized_project


@pytest.fixture
def drive(home):
    directory = home / "My Drive [work]" / "ferry"
    directory.mkdir(parents=True)
    return Repo(directory)


def run_sync(repo, drive):
    """Apply a sync, and return the state of each file that was not already verified."""
    report = sync_mirror(Project(repo.root), drive.root, apply=True)
    return {result.path: result.state for result in report.results if result.state != "verified"}


def test_sync_preview_apply_and_check_report_each_state(project, drive):
    target = ("--target", drive.root)
    assert f"missing {TIDES}" in project.run("sync-drive", *target).stdout
    assert project.run_json("check-drive", *target, expect=1)["status"] == "out-of-date"
    assert drive.take_snapshot() == {}

    assert "in-sync: 5 copied" in project.run("sync-drive", "--apply", *target).stdout
    copies = drive.take_snapshot()
    receipt = json.loads(copies.pop(RECEIPT_FILE))
    assert copies == {path: project.take_snapshot()[path] for path in MANAGED_PATHS}
    assert receipt["files"] == {
        path: hashlib.sha256(data).hexdigest() for path, data in copies.items()
    }
    assert "in-sync: 5 verified" in project.run("check-drive", *target).stdout

    receipt_inode = (drive.root / RECEIPT_FILE).stat().st_ino
    assert run_sync(project, drive) == {}
    assert (drive.root / RECEIPT_FILE).stat().st_ino == receipt_inode


def test_sync_edited_and_conflict_copies_are_kept(project, drive):
    run_sync(project, drive)
    conflicts = [
        f"{ACTIVE_DIRECTORY}/tides (1).md",
        f"{ACTIVE_DIRECTORY}/tides (conflicted copy 2026-03-04).md",
    ]
    drive.write(
        TIDES,
        project.read(TIDES) + "\nAdded on a tablet: spring tides need a recheck.\n",
    )
    for name in [*conflicts, "desktop.ini", "shopping.txt"]:
        drive.write(name, "# Rope\n\nBuy mooring rope.\n")
    before = drive.take_snapshot()
    project.write_module("tides", "# Tides\n\nTide tables are cached for nine hours.\n")

    report = project.run_json("sync-drive", "--apply", "--target", drive.root, expect=1)
    states = {
        file["path"]: file["state"] for file in report["files"] if file["state"] != "verified"
    }
    assert states == {TIDES: "edited", **dict.fromkeys(conflicts, "extra")}
    assert drive.take_snapshot() == before
    assert drive.run_json("search", "mooring rope")["results"] == []

    (drive.root / TIDES).unlink()
    assert run_sync(project, drive)[TIDES] == "copied"


def test_sync_deleted_original_keeps_copy(project, drive):
    run_sync(project, drive)
    (project.root / FARES).unlink()
    assert run_sync(project, drive) == {FARES: "extra"}
    assert "whole cents" in drive.read(FARES)


def test_sync_personal_files_are_not_copied(project, drive, home):
    project.write(".gitignore", "mine.md\n")
    project.update_manifest(
        modules=[{"id": "notes", "path": "notes"}], mandatory=["CLAUDE.local.md"]
    )
    settings_values = {"autoMemoryDirectory": str(project.root / "notes/auto")}
    project.write(".claude/settings.local.json", json.dumps(settings_values))
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/memory").symlink_to(project.root / "notes/private")
    personal_paths = ["CLAUDE.local.md", ".claude/rules/mine.md", "notes/auto/MEMORY.md"]
    personal_paths += ["notes/private/diary.md"]
    for name in [
        *personal_paths,
        "README.md",
        "src/app.py",
        "notes/ramp.md",
        ".claude/rules/sql.md",
    ]:
        project.write(name, "A note.\n")
    (home / "diary.md").write_text("Dear diary.\n")
    (project.root / ACTIVE_DIRECTORY / "diary.md").symlink_to(home / "diary.md")
    assert run_sync(project, drive)[".claude/rules/mine.md"] == "skipped"
    assert drive.take_snapshot().keys() == {
        *MANAGED_PATHS,
        RECEIPT_FILE,
        "notes/ramp.md",
        ".claude/rules/sql.md",
    }


def test_sync_fully_ignored_memory_is_copied(project, drive):
    project.write(".gitignore", ".claude/\n")
    assert run_sync(project, drive) == dict.fromkeys(MANAGED_PATHS, "copied")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_sync_file_with_secret_is_not_copied(project, drive, encoding):
    project.write_module("tides", f"# Tides\r\n\r\nUse {API_KEY}\r\n".encode(encoding))
    process = project.run("sync-drive", "--apply", "--target", drive.root, expect=1)
    assert API_KEY not in process.stdout + process.stderr
    assert drive.take_snapshot().keys() == {*MANAGED_PATHS, RECEIPT_FILE} - {TIDES}


def test_sync_accepted_secret_is_copied(project, drive):
    project.write_module("tides", f"Use {API_KEY}\n")
    [secret] = find_secrets(project.read(TIDES))
    project.update_manifest(accepted=[{"rule": "secret", "subject": secret.fingerprint}])
    assert run_sync(project, drive)[TIDES] == "copied"


@pytest.mark.parametrize("command", [("sync-drive", "--apply"), ("check-drive",)])
@pytest.mark.parametrize("path", ["Unmounted/ferry", "Unmounted"])
def test_command_absent_target_is_unavailable_and_not_created(project, home, command, path):
    assert project.run_json(*command, "--target", home / path, expect=4)["status"] == "unavailable"
    assert not (home / "Unmounted").exists()


def test_find_target_unmounted_mount_point_is_unavailable(project, drive, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: True)
        approve_target(Project(project.root), drive.root)
    with pytest.raises(UnavailableError, match="no drive is mounted"):
        find_target(Project(project.root), str(drive.root))


def test_find_target_prefers_option_then_variable_then_manifest(project, drive, home, monkeypatch):
    resolve_target = functools.partial(find_target, Project(project.root))
    with pytest.raises(ClaudeMemoryError, match="no mirror is set"):
        resolve_target()
    for name in ("variable", "option"):
        (home / name).mkdir()
    project.update_manifest(mirror={"paths": ["", "~/absent", "~/My Drive*/ferry", "~/option"]})
    assert resolve_target() == (drive.root, False)
    monkeypatch.setenv("CLAUDE_MEMORY_DRIVE_CLONE", "~/variable")
    assert resolve_target() == (home / "variable", True)
    assert resolve_target("home/option") == (home / "option", True)
    with pytest.raises(ClaudeMemoryError, match="matches both"):
        resolve_target("~/[vo]*")
    with pytest.raises(ClaudeMemoryError, match="is empty"):
        resolve_target("")


def test_sync_manifest_target_requires_one_confirmation(project, drive, home):
    project.update_manifest(mirror={"paths": [str(drive.root)]})
    assert "confirmed once" in project.run("sync-drive", "--apply", stdin="y\n", expect=1).stderr
    assert drive.take_snapshot() == {}
    master_fd, slave_fd = pty.openpty()
    os.write(master_fd, b"y\n")
    command = ["claude_memory", "sync-drive", "--apply"]
    subprocess.run(command, cwd=project.root, stdin=slave_fd, capture_output=True, check=True)
    os.close(master_fd)
    os.close(slave_fd)
    assert "5 verified" in project.run("sync-drive", "--apply").stdout

    (home / "elsewhere").mkdir()
    project.update_manifest(mirror={"paths": ["~/elsewhere"]})
    project.run("sync-drive", "--apply", expect=1)
    project.run("sync-drive", "--apply", "--target", "~/elsewhere")
    project.run("sync-drive", "--apply")


@pytest.mark.parametrize("path", ["~", "~/..", "~/.claude", "~/.claude/rules", "~/link", ".claude"])
def test_find_target_unsafe_location_is_rejected(project, home, monkeypatch, path):
    (home / ".claude/rules").mkdir(parents=True)
    (home / "link").symlink_to(home / ".claude")
    monkeypatch.chdir(project.root)
    with pytest.raises(ClaudeMemoryError, match="cannot be the mirror"):
        find_target(Project(project.root), path)


def test_sync_project_as_target_writes_nothing(project):
    before = project.take_snapshot()
    project.update_manifest(mirror={"paths": ["."]})
    assert project.run_json("sync-drive", "--apply")["status"] == "already-in-drive-clone"
    assert project.take_snapshot().keys() == before.keys()


def test_sync_symlink_in_mirror_is_not_followed(project, drive, home):
    (home / "outside").mkdir()
    (drive.root / ".claude").symlink_to(home / "outside")
    assert run_sync(project, drive)[TIDES] == "failed"
    assert list((home / "outside").iterdir()) == []


@pytest.mark.parametrize("fault", ["held open", "online-only", "placeholder"])
def test_sync_inaccessible_copy_fails_alone_and_is_retried(project, drive, monkeypatch, fault):
    run_sync(project, drive)
    for name in ("fares", "tides"):
        project.write_module(name, "New text.\n")
    copy, placeholder = drive.root / FARES, drive.root / ACTIVE_DIRECTORY / ".fares.md.icloud"

    def fail_for_copy(function, error_code):
        def wrapper(*args):
            if copy in args:
                raise OSError(error_code, os.strerror(error_code))
            return function(*args)

        return wrapper

    with monkeypatch.context() as patch:
        if fault == "held open":
            patch.setattr(os, "replace", fail_for_copy(os.replace, errno.EACCES))
        elif fault == "online-only":
            patch.setattr(document, "open", fail_for_copy(open, errno.EAGAIN), raising=False)
        else:
            copy.rename(placeholder)
        assert run_sync(project, drive) == {FARES: "failed", TIDES: "copied"}
    if placeholder.exists():
        placeholder.rename(copy)
    assert "whole cents" in drive.read(FARES)
    assert drive.take_snapshot().keys() == {*MANAGED_PATHS, RECEIPT_FILE}
    assert run_sync(project, drive) == {FARES: "copied"}


def test_sync_truncated_copy_fails(project, drive, monkeypatch):
    def stage_truncated(path, data, mode):
        stage_file(path, data[:-1], mode)

    monkeypatch.setattr("claude_memory.mirror.sync.stage_file", stage_truncated)
    assert run_sync(project, drive)[TIDES] == "failed"


def test_sync_concurrent_edit_is_kept(project, drive, monkeypatch):
    run_sync(project, drive)
    project.write_module("tides", "From the project.\n")

    def stage_and_edit(*args):
        stage_file(*args)
        drive.write(TIDES, "From a tablet")

    monkeypatch.setattr("claude_memory.mirror.sync.stage_file", stage_and_edit)
    assert run_sync(project, drive) == {TIDES: "edited"}
    assert drive.read(TIDES) == "From a tablet"


@pytest.mark.parametrize("receipt", ["{", "[]", '{"files": {"../x": ""}}'])
def test_sync_invalid_receipt_overwrites_nothing(project, drive, receipt):
    run_sync(project, drive)
    drive.write(RECEIPT_FILE, receipt)
    project.write_module("tides", "New text.\n")
    assert run_sync(project, drive) == {TIDES: "edited"}


def test_sync_clone_is_accepted_and_other_project_is_rejected(project, drive, tmp_path):
    project.commit()
    run_sync(project, drive)
    project.git("clone", "-q", ".", tmp_path / "laptop")
    laptop, other = Repo(tmp_path / "laptop"), Repo.create(tmp_path / "other")
    laptop.write_module("tides", "New text.\n")
    assert run_sync(laptop, drive) == {TIDES: "copied"}
    other.write("CLAUDE.md", "# Another project\n")
    other.commit()
    with pytest.raises(ClaudeMemoryError, match="mirrors another project"):
        run_sync(other, drive)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["project", "drive", "sync"]), st.sampled_from("ab"))))
def test_sync_random_edits_loses_no_mirror_edit(tmp_path, steps):
    base = Path(tempfile.mkdtemp(dir=tmp_path))
    repos = {name: Repo(base / name) for name in ("project", "drive")}
    for repo in repos.values():
        repo.root.mkdir()
    expected = {"project": {}, "drive": {}}
    for number, (action, name) in enumerate([*steps, ("sync", "")]):
        if action == "sync":
            run_sync(repos["project"], repos["drive"])
        else:
            repos[action].write_module(name, f"Text {number}\n")
            expected[action][f"{ACTIVE_DIRECTORY}/{name}.md"] = f"Text {number}\n"
    for path, text in (expected["project"] | expected["drive"]).items():
        assert repos["drive"].read(path) == text
    shutil.rmtree(base)


def test_sync_copied_text_marked_sensitive_later_is_reported(project, drive, home):
    sentence = "My landlord agreed to delay the rent until the harvest is sold"
    project.write_module("tides", f"{sentence}\n")
    run_sync(project, drive)
    project.run("private", "add", "decision", "rent", sentence, "--sensitivity", "high")
    assert run_sync(project, drive) == {TIDES: "withheld"}
    project.write_module("tides", "New text.\n")
    assert run_sync(project, drive) == {TIDES: "copied"}


def test_sync_copied_file_made_personal_later_reports_the_copy(project, drive):
    project.write(".claude/rules/mine.md", "A note.\n")
    run_sync(project, drive)
    project.write(".gitignore", "mine.md\n")
    results = sync_mirror(Project(project.root), drive.root, apply=True).results
    [detail] = [result.detail for result in results if result.state == "skipped"]
    assert "earlier copy" in detail


def create_project(directory, history):
    """Create a project with no repository, with a full history or as a shallow clone."""
    repo = Repo(directory) if history == "none" else Repo.create(directory)
    repo.write("CLAUDE.md", f"# {directory.name}\n")
    if history != "none":
        repo.commit()
    if history == "shallow":
        return clone_shallow(repo, directory.with_suffix(".shallow"))
    return repo


def clone_shallow(repo, directory):
    repo.commit()
    repo.git("clone", "-q", "--depth", "1", repo.root.as_uri(), directory)
    return Repo(directory)


@pytest.mark.parametrize("first_history", ["none", "full", "shallow"])
@pytest.mark.parametrize("second_history", ["none", "full", "shallow"])
def test_sync_other_project_is_rejected_with_any_history(
    drive, tmp_path, first_history, second_history
):
    first = create_project(tmp_path / "first", first_history)
    run_sync(first, drive)
    with pytest.raises(ClaudeMemoryError, match="mirrors another project"):
        run_sync(create_project(tmp_path / "second", second_history), drive)
    first.write("CLAUDE.md", "# Edited\n")
    assert run_sync(first, drive) == {"CLAUDE.md": "copied"}


def test_sync_shallow_clone_of_same_project_is_accepted(project, drive, tmp_path):
    project.commit()
    run_sync(project, drive)
    project.write_module("tides", "New text.\n")
    assert run_sync(clone_shallow(project, tmp_path / "ci"), drive) == {TIDES: "copied"}


def test_sync_after_first_commit_keeps_the_mirror(project, drive, tmp_path):
    run_sync(project, drive)
    project.commit()
    project.git("clone", "-q", ".", tmp_path / "laptop")
    laptop = Repo(tmp_path / "laptop")
    laptop.write_module("tides", "New text.\n")
    assert run_sync(laptop, drive) == {TIDES: "copied"}
    assert json.loads(drive.read(RECEIPT_FILE))["project"] == project.git("rev-parse", "@").strip()
