"""Finds the mentions of paths that git once tracked and that no longer exist."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple

from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import replace_lines
from claude_memory.markdown.links import format_link_target, resolve_link
from claude_memory.stale_references.file_tree import FileTree
from claude_memory.stale_references.git_history import GitHistory, Rename
from claude_memory.stale_references.path_mentions import PathMention, is_file_name

# A name such as config.json or index.ts is as likely to mean a file outside the repository.
_COMPOUND_NAME = re.compile(r".*(?:[^\W_][-_.][^\W_]|[a-z][A-Z]).*\.\w+")
_NEEDS_NO_QUOTING = re.compile(r"[\w.@/-]+")


class StalePath(NamedTuple):
    mention: PathMention
    old_path: str  # Relative to the project root, like `new_path`.
    new_path: str | None
    replacement: str | None  # The new text of `mention`, if the rename is certain.

    def describe_problem(self) -> str:
        if self.new_path:
            return f"names {self.old_path}, which was renamed to {self.new_path}"
        return f"names {self.old_path}, which no longer exists"


class StalePathFinder:
    def __init__(self, tree: FileTree) -> None:
        self.tree = tree
        self.history = GitHistory(tree)

    def find_stale_paths(
        self, source_path: str, mentions: Iterable[PathMention]
    ) -> list[StalePath]:
        """Return the stale ones of `mentions`, which are in the file `source_path`."""
        candidates = []
        existing_paths = set()
        for mention in mentions:
            exact_paths = list_exact_paths(source_path, mention)
            if existing_path := next(filter(self.tree.has_path, exact_paths), None):
                existing_paths.add((mention.line, existing_path))
            elif exact_paths and (old_paths := self._find_old_paths(mention, exact_paths)):
                candidates.append((mention, old_paths, {*old_paths, *exact_paths}))
        # A path that git now ignores is a build output, or is local to one checkout.
        ignored_paths = self.tree.find_ignored_paths(
            path for _, _, possible_paths in candidates for path in possible_paths
        )
        stale_paths = []
        for mention, old_paths, possible_paths in candidates:
            if ignored_paths.isdisjoint(possible_paths):
                stale_path = self._build_stale_path(source_path, mention, old_paths)
                # A line that has both the old and the new name describes the rename.
                if (mention.line, stale_path.new_path) not in existing_paths:
                    stale_paths.append(stale_path)
        return stale_paths

    def _find_old_paths(self, mention: PathMention, exact_paths: list[str]) -> list[str]:
        """Return the deleted paths that `mention` can mean, or none if it means an existing one."""
        is_link = mention.kind in ("link", "import")
        suffix = posixpath.normpath(mention.path)
        if not is_link:
            if not _is_specific(mention):
                return []
            # Text can be relative to any directory, such as the package that its section is about.
            if self.tree.suffix_index.find_paths(suffix) and not self._is_moved_from_root(suffix):
                return []
        for path in exact_paths:
            if path in self.history.deleted_paths:
                return [path]
        if is_link or not is_file_name(suffix):
            return []
        return self.history.deleted_paths.find_paths(suffix)

    def _is_moved_from_root(self, path: str) -> bool:
        """Return whether git shows a move such as src/a.py to backend/src/a.py."""
        if "/" not in path or path not in self.history.deletion_commits:
            return False
        return self.history.find_rename(path) is not None

    def _build_stale_path(
        self, source_path: str, mention: PathMention, old_paths: list[str]
    ) -> StalePath:
        renames = [self.history.find_rename(path) for path in old_paths]
        rename = renames[0]
        if rename is None or len({rename and rename.new_path for rename in renames}) > 1:
            return StalePath(mention, old_paths[0], None, None)
        replacement = _format_replacement(source_path, mention, old_paths[0], rename)
        return StalePath(mention, old_paths[0], rename.new_path, replacement)


def list_exact_paths(source_path: str, mention: PathMention) -> list[str]:
    """Return the path of `mention` relative to `source_path` and, for text, to the root."""
    if mention.kind != "link" and re.match(r"[/~]|\w:", mention.path):
        return []  # An absolute path may be on another machine.
    paths = [resolve_link(source_path, mention.path)]
    if mention.kind not in ("link", "import"):
        paths.append(resolve_link("", mention.path))
    return [path for path in dict.fromkeys(paths) if path and path != "."]


def apply_renames(document: Document, stale_paths: Iterable[StalePath]) -> Document:
    """Return `document` with each of `stale_paths` that has a replacement replaced."""
    lines: dict[int, str] = {}
    for stale_path in sorted(stale_paths, key=lambda item: item.mention.start, reverse=True):
        mention = stale_path.mention
        if stale_path.replacement:
            line = lines.get(mention.line, document.lines[mention.line - 1].rstrip("\r\n"))
            lines[mention.line] = (
                line[: mention.start] + stale_path.replacement + line[mention.end :]
            )
    return replace_lines(document, lines)


def _is_specific(mention: PathMention) -> bool:
    """Return whether `mention` is unlike a common name or a pair of words such as "docs/tests"."""
    path = posixpath.normpath(mention.path)
    if "/" not in path:
        return bool(_COMPOUND_NAME.fullmatch(path)) or (
            mention.path.startswith("./") and is_file_name(path)
        )
    if mention.kind != "prose" or is_file_name(path):
        return True
    return mention.path.endswith("/") or path.count("/") > 1


def _format_replacement(
    source_path: str, mention: PathMention, old_path: str, rename: Rename
) -> str | None:
    """Return the new path in the style of `mention`: relative to the same directory."""
    if not rename.is_certain:
        return None
    if mention.kind != "link" and not _NEEDS_NO_QUOTING.fullmatch(rename.new_path):
        return None
    old_suffix = posixpath.normpath(mention.path)
    if mention.path.startswith("/"):
        text = "/" + format_link_target("", rename.new_path)
    elif mention.kind in ("link", "import") or old_suffix.startswith("../"):
        text = format_link_target(source_path, rename.new_path)
    else:
        base = old_path.removesuffix(old_suffix)
        if not rename.new_path.startswith(base):
            return None
        text = rename.new_path.removeprefix(base)
        if "/" not in old_suffix and "/" in text and mention.kind != "code span":
            return None  # In a drawn tree, the entry would have to move to another branch.
    if mention.path.startswith("./") and not text.startswith("../"):
        text = f"./{text}"
    if mention.path.endswith("/"):
        text += "/"
    return text
