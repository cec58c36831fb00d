"""The files of a project, with lookup by path suffix."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from claude_memory.core import git

MAX_DIRECTORIES_WITHOUT_GIT = 2_000
_DELETED_NAMES_OPTIONS = ("--relative", "--name-only", "--diff-filter=D")


class SuffixIndex:
    """Finds `file_paths`, and the directories that contain them, by their last components."""

    def __init__(self, file_paths: Iterable[str]) -> None:
        self._paths_by_name: dict[str, set[str]] = defaultdict(set)
        for path in file_paths:
            while path:
                parent, name = posixpath.split(path)
                if path in self._paths_by_name[name]:
                    break
                self._paths_by_name[name].add(path)
                path = parent

    def __contains__(self, path: str) -> bool:
        return path in self._paths_by_name.get(posixpath.basename(path), ())

    def find_paths(self, suffix: str) -> list[str]:
        paths = self._paths_by_name.get(posixpath.basename(suffix), ())
        return sorted(path for path in paths if f"/{path}".endswith(f"/{suffix}"))


class FileTree:
    """The files below `root` that git does not ignore. Each property is computed on first use."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def file_paths(self) -> list[str]:
        paths = git.list_files(self.root, untracked=True)
        if not paths:
            return list(self._walk_files())
        # Git also lists a file whose deletion is not staged. A sparse checkout deletes nothing.
        stdout = git.query_git(self.root, "diff-files", "-z", *_DELETED_NAMES_OPTIONS) or b""
        deleted_paths = set(os.fsdecode(stdout).split("\0"))
        return [path for path in paths if path not in deleted_paths]

    @cached_property
    def suffix_index(self) -> SuffixIndex:
        return SuffixIndex(self.file_paths)

    def has_path(self, path: str) -> bool:
        return os.path.lexists(self.root / path) or path in self.suffix_index

    def find_ignored_paths(self, paths: Iterable[str]) -> set[str]:
        """Return those of `paths` that git would ignore, as a file or as a directory."""
        candidates = sorted({path + suffix for path in paths for suffix in ("", "/")})
        if not candidates:
            return set()
        return {path.rstrip("/") for path in git.get_ignore_rules(self.root, candidates)}

    def _walk_files(self) -> Iterator[str]:
        for directory, children, names in islice(os.walk(self.root), MAX_DIRECTORIES_WITHOUT_GIT):
            children[:] = [name for name in children if name[0] != "." and name != "node_modules"]
            for name in names:
                yield os.path.relpath(os.path.join(directory, name), self.root).replace(os.sep, "/")
