"""Finds the `paths` triggers that match no file."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from claude_memory.stale_references.file_tree import FileTree
from claude_memory.stale_references.git_history import GitHistory
from claude_memory.storage.path_patterns import compile_path_patterns

_YAML_NULLS = ("null", "~")  # Cursor writes `globs: null` for a rule without patterns.


def find_unmatched_patterns(
    patterns: Sequence[str], tree: FileTree, history: GitHistory
) -> list[str]:
    """Return those of `patterns`, which form one trigger, that are stale or mistyped.

    If another pattern matches, one such as `src/**/*.tsx` is a provision for future files. It is
    returned only if it matched a deleted file or names a path that does not exist.
    """
    patterns = [
        pattern
        for pattern in dict.fromkeys(patterns)
        if not pattern.startswith("!") and pattern not in _YAML_NULLS
    ]
    unmatched = [pattern for pattern in patterns if not _has_match(pattern, tree.file_paths)]
    ignored_paths = tree.find_ignored_paths(map(_build_sample_path, unmatched))
    results = []
    for pattern in unmatched:
        if _build_sample_path(pattern) in ignored_paths:
            continue
        prefix = _get_literal_prefix(pattern)
        if (
            len(unmatched) == len(patterns)
            or ("/" in pattern and prefix and not tree.has_path(prefix))
            or (prefix and _has_match(pattern, history.deletion_commits))
        ):
            results.append(pattern)
    return results


def _has_match(pattern: str, paths: Iterable[str]) -> bool:
    for compiled in compile_path_patterns([pattern.removeprefix("./")]):
        regex = re.compile(compiled.regex)
        if any(compiled.literal in path and regex.search(path) for path in map(str.lower, paths)):
            return True
    return False


def _get_literal_prefix(pattern: str) -> str:
    """Return the leading components of `pattern` that have no wildcard."""
    pattern = pattern.removeprefix("./").strip("/")
    wildcard = re.search(r"[*?\[{\\]", pattern)
    return posixpath.dirname(pattern[: wildcard.start()]) if wildcard else pattern


def _build_sample_path(pattern: str) -> str:
    """Return a path that `pattern` would match, to test whether git ignores such files."""
    path = re.sub(r"\{([^,{}]*)[^{}]*\}", r"\1", pattern).replace("**/", "")
    return posixpath.normpath(re.sub(r"[*?]+", "x", path)).strip("/")
