"""Windows file and path semantics, simulated on any platform."""

import ntpath
import os
from types import SimpleNamespace

import pytest

from claude_memory.core import atomic_write, paths
from claude_memory.project.project import Project
from claude_memory.retrieval.prompt import Prompt
from claude_memory.retrieval.search import search_passages
from claude_memory.storage.reader import IndexReader


def test_index_reader_in_memory_copy_survives_truncation(initialized_project, monkeypatch):
    monkeypatch.setattr("claude_memory.storage.reader.READS_IN_MEMORY_COPY", True)
    path = Project(initialized_project.root).corpus.index_path
    index = IndexReader.open(path)
    os.truncate(path, 0)
    assert "six hours" in search_passages(index, Prompt("tide tables"), 1)[0].text
    assert IndexReader.open(path) is None


def test_write_atomically_locked_target_retries(tmp_path, monkeypatch):
    errors, replace = [PermissionError, PermissionError], os.replace

    def replace_after_errors(source, target):
        if errors:
            raise errors.pop()
        replace(source, target)

    monkeypatch.setattr(atomic_write, "REPLACE_ATTEMPTS", 3)
    monkeypatch.setattr(os, "replace", replace_after_errors)
    atomic_write.write_atomically(tmp_path / "notes.md", b"new")
    assert (tmp_path / "notes.md").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("root", "path", "expected"),
    [
        (r"C:\ferry", "docs/tides.md", "docs/tides.md"),
        (r"C:\ferry", r"C:\ferry\docs\tides.md", "docs/tides.md"),
        (r"C:\ferry", r"D:\ferry\tides.md", None),
        (r"C:\ferry", r"..\ferry2\tides.md", None),
        (r"C:\ferry", "//elsewhere/share/tides.md", None),
        (r"\\nas\work\ferry", "tides.md", "tides.md"),
    ],
)
def test_resolve_within_windows_drives_and_shares(monkeypatch, root, path, expected):
    def resolve_path(path):
        assert "elsewhere" not in path
        return ntpath.normpath(path)

    path_module = SimpleNamespace(
        join=ntpath.join, splitdrive=ntpath.splitdrive, realpath=resolve_path
    )
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=path_module, sep="\\"))
    assert paths.resolve_within(root, path) == expected
