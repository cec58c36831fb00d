"""The paths that git once tracked, and the paths that they were renamed to."""

import os
import posixpath
from functools import cached_property
from itertools import batched
from typing import NamedTuple

from claude_memory.core import git
from claude_memory.stale_references.file_tree import FileTree, SuffixIndex

MAX_COMMITS = 10_000  # Bounds the time on a long history.
MAX_RENAME_CHAIN_LENGTH = 10
MIN_CERTAIN_SIMILARITY = 90  # In percent, for a rename that changes the file name.
_WORKING_TREE = ""  # Used as the commit of an uncommitted deletion.


class Rename(NamedTuple):
    new_path: str
    is_certain: bool


class GitHistory:
    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._renames_by_commit: dict[str, dict[str, Rename]] = {}

    @cached_property
    def deletion_commits(self) -> dict[str, str]:
        """The latest commit that deleted or renamed each file, most recent first."""
        options = ("--no-renames", "--diff-filter=D", "--name-only")
        uncommitted_paths = self._query_fields("diff-index", *options, "HEAD", "--")
        commits = dict.fromkeys(uncommitted_paths, _WORKING_TREE)
        commit = ""
        for field in self._query_log(*options, "--format=/%H"):
            if field.startswith("/"):  # No path starts with a slash.
                commit = field[1:]
            else:
                commits.setdefault(field.removeprefix("\n"), commit)
        return commits

    @cached_property
    def deleted_paths(self) -> SuffixIndex:
        return SuffixIndex(self.deletion_commits)

    def find_rename(self, path: str) -> Rename | None:
        """Return the existing file or directory that `path` became, following repeated renames."""
        is_certain = True
        for _ in range(MAX_RENAME_CHAIN_LENGTH):
            if path in self.deletion_commits:
                rename = self._get_renames(self.deletion_commits[path]).get(path)
            else:
                rename = self._find_directory_rename(path)
            if rename is None:
                return None
            path = rename.new_path
            is_certain = is_certain and rename.is_certain
            if self._tree.has_path(path):
                return Rename(path, is_certain)
        return None

    def has_changed_line(self, pattern: str, *pathspecs: str) -> bool:
        """Return whether a commit added or removed a line that matches `pattern` in `pathspecs`."""
        options = ("--no-textconv", "--format=%H", f"-G{pattern}")
        return bool(self._query_log(*options, "--", *pathspecs))

    def _find_directory_rename(self, directory: str) -> Rename | None:
        """Return the directory that most of the last files of `directory` moved to."""
        prefix = f"{directory}/"
        commits = {
            path: commit
            for path, commit in self.deletion_commits.items()
            if path.startswith(prefix)
        }
        if not commits:
            return None
        last_commit = next(iter(commits.values()))
        paths = [path for path, commit in commits.items() if commit == last_commit]
        renames = self._get_renames(last_commit)
        destinations = []
        for path in paths:
            suffix = path.removeprefix(directory)
            if path in renames and renames[path].new_path.endswith(suffix):
                destinations.append(renames[path].new_path.removesuffix(suffix))
        if len(set(destinations)) != 1 or 2 * len(destinations) <= len(paths):
            return None
        return Rename(destinations[0], len(destinations) == len(paths))

    def _get_renames(self, commit: str) -> dict[str, Rename]:
        if commit not in self._renames_by_commit:
            self._renames_by_commit[commit] = self._read_renames(commit)
        return self._renames_by_commit[commit]

    def _read_renames(self, commit: str) -> dict[str, Rename]:
        options = ("--find-renames", "--no-rename-empty", "--diff-filter=R", "--name-status")
        if commit == _WORKING_TREE:
            fields = self._query_fields("diff-index", *options, "HEAD", "--")
        else:
            fields = self._query_fields("diff-tree", *options, "-r", "--no-commit-id", commit)
        renames = {}
        for status, old_path, new_path in batched(fields, 3, strict=True):
            has_same_name = posixpath.basename(old_path) == posixpath.basename(new_path)
            is_certain = has_same_name or int(status[1:]) >= MIN_CERTAIN_SIMILARITY
            renames[old_path] = Rename(new_path, is_certain)
        return renames

    @cached_property
    def _commit_list(self) -> bytes:
        options = (f"-{MAX_COMMITS}", "--no-merges", "--date-order")
        return git.query_git(self._tree.root, "rev-list", *options, "HEAD", "--") or b""

    def _query_log(self, *args: str) -> list[str]:
        """Run `git log` on the latest MAX_COMMITS commits. `-n` would only limit the output."""
        if not self._commit_list:
            return []
        options = ("--no-walk=unsorted", "--stdin", "--no-show-signature")
        return self._query_fields("log", *options, *args, stdin=self._commit_list)

    def _query_fields(self, command: str, *args: str, stdin: bytes = b"") -> list[str]:
        """Run a git diff command, and split its output. Paths are relative to the project root."""
        # A partial clone would otherwise download the objects that it lacks.
        arguments = ("-c", "protocol.allow=never", command, "-z", "--relative", *args)
        stdout = git.query_git(self._tree.root, *arguments, stdin=stdin)
        return [field for field in os.fsdecode(stdout or b"").split("\0") if field]
