"""The files that a corpus does not read."""

import os

import pytest
from support.repo import ACTIVE_DIRECTORY

from claude_memory import api
from claude_memory.core.paths import find_changed_files, get_file_signature

HORN_TEXT = "The foghorn is tested on Mondays.\n"


def test_inventory_path_outside_project_is_not_read(initialized_project, tmp_path):
    project = initialized_project
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "horn.md").write_text(HORN_TEXT)
    (project.root / ACTIVE_DIRECTORY / "file.md").symlink_to(outside / "horn.md")
    (project.root / ACTIVE_DIRECTORY / "directory").symlink_to(outside)
    (project.root / ACTIVE_DIRECTORY / "loop").symlink_to(".")
    (project.root / "docs").symlink_to(outside)
    project.write("CLAUDE.md", f"@../outside/horn.md and @{outside}/horn.md\n")
    for path in ("docs/*.md", "docs/horn.md", "../outside/horn.md", str(outside / "horn.md")):
        project.update_manifest(modules=[{"id": "horn", "path": path}])
        assert "Mondays" not in project.run("search", "foghorn Mondays").stdout
        assert "six hours" in project.submit_prompt("how long are tide tables cached?")


def test_inventory_claude_config_directory_in_project_is_not_read(initialized_project, monkeypatch):
    project = initialized_project
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(project.root / "config"))
    project.write("config/memory/horn.md", HORN_TEXT)
    project.write("docs/horn.md", "The foghorn is loud.\n")
    project.update_manifest(modules=[{"id": "all", "path": "**/*.md"}])
    project.commit()
    paths = [passage.path for passage in api.search("foghorn", project=project.root)]
    assert paths == ["docs/horn.md"]


def test_reindex_unreadable_files_are_reported_and_others_indexed(initialized_project):
    project = initialized_project
    project.write_module("latin", "café".encode("cp1252"))
    project.write_module("header", f"---\nkeywords: [a\n---\n\n{HORN_TEXT}")
    os.mkfifo(project.root / ACTIVE_DIRECTORY / "pipe.md")
    with open(project.root / ACTIVE_DIRECTORY / "huge.md", "wb") as file:
        file.truncate(2**30)
    huge_warning, latin_warning = project.run_json("reindex")["warnings"]
    assert "huge.md:" in huge_warning and "limit" in huge_warning
    assert "latin.md:1:" in latin_warning and "UTF-8" in latin_warning
    assert "Mondays" in project.submit_prompt("foghorn")


@pytest.mark.parametrize("can_open_directories", [True, False])
def test_find_changed_files_reports_edited_created_and_deleted(
    tmp_path, monkeypatch, can_open_directories
):
    paths = ["same", "edited", "deleted", "created", "absent", str(tmp_path / "absolute"), "a\0"]
    for name in ("same", "edited", "deleted", "absolute"):
        (tmp_path / name).write_text("old")
    signatures = {path: get_file_signature(str(tmp_path / path)) for path in paths}
    for name in ("edited", "created"):
        (tmp_path / name).write_text("newer")
    (tmp_path / "deleted").unlink()

    def deny_access(path, flags):
        raise PermissionError(path)

    with monkeypatch.context() as patch:
        if not can_open_directories:
            patch.setattr(os, "open", deny_access)
        assert find_changed_files(str(tmp_path), signatures) == ["edited", "deleted", "created"]
