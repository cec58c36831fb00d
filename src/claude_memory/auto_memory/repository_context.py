"""The project that the notes describe: its files, its git history and its own memory."""

import contextlib
import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property

from claude_memory.core import git
from claude_memory.core.errors import UnreadableError
from claude_memory.core.project_paths import LOCAL_FILE
from claude_memory.markdown.document import Document
from claude_memory.project.project import Project
from claude_memory.stale_references.file_tree import FileTree

MAX_COMMITS = 5_000


class RepositoryContext:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.root = project.root
        self.tree = FileTree(project.root)

    def find_parent_directories(self, path_suffix: str) -> set[str]:
        """Return the parent of each file or directory whose path ends with `path_suffix`."""
        return set(map(posixpath.dirname, self.tree.suffix_index.find_paths(path_suffix)))

    def filter_commit_hashes(self, hashes: Iterable[str]) -> set[str]:
        """Return those of `hashes` that name a commit of this repository."""
        candidates = sorted(hashes)
        if not candidates:
            return set()
        stdin = "".join(f"{name}\n" for name in candidates).encode()
        stdout = git.query_git(self.root, "cat-file", "--batch-check=%(objecttype)", stdin=stdin)
        object_types = zip(candidates, (stdout or b"").splitlines(), strict=False)
        return {name for name, object_type in object_types if object_type == b"commit"}

    @cached_property
    def commit_subjects(self) -> set[str]:
        """The lowercased subjects of the latest MAX_COMMITS commits."""
        options = (f"-{MAX_COMMITS}", "--no-show-signature", "--format=%s")
        stdout = git.query_git(self.root, "log", *options) or b""
        return set(stdout.decode(errors="replace").lower().splitlines())

    def read_memory_documents(self) -> Iterator[Document]:
        """Yield the instruction files and the current project memory."""
        inventory = self._project.scan_files()
        paths = [
            path
            for path, source in inventory.sources.items()
            if source.authority not in ("archive", "readme")
        ]
        if local_path := inventory.resolve_file(LOCAL_FILE):
            paths.append(local_path)
        for path in paths:
            with contextlib.suppress(UnreadableError):  # `check` reports it.
                yield Document.from_path(self.root / path, path)
