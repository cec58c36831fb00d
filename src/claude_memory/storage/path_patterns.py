"""Compiles path patterns when indexing, so that a hook needs no glob library."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MAX_BRACE_EXPANSIONS = 256
MAX_WILDCARDS = 8  # Matching time is exponential in their number.


class PathPattern(NamedTuple):
    literal: str  # A substring of every matching path, used as a prefilter.
    regex: str
    is_negated: bool


def compile_path_patterns(patterns: Iterable[str]) -> Iterator[PathPattern]:
    """Compile `patterns` in the dialect of a rule's `paths`: gitignore with braces, any case."""
    import bracex

    for pattern in patterns:
        try:
            globs = bracex.expand(pattern.lower(), keep_escapes=True, limit=MAX_BRACE_EXPANSIONS)
            yield from filter(None, [_compile_glob(glob) for glob in globs])
        except ValueError, re.error, bracex.ExpansionLimitException:
            continue  # As in git, a malformed pattern matches nothing.


def _compile_glob(glob: str) -> PathPattern | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    regex, is_included = GitIgnoreSpecPattern.pattern_to_regex(glob)
    if not isinstance(regex, str) or len(re.findall(r"\*+", glob)) > MAX_WILDCARDS:
        return None
    literal = max(re.split(r"\[.*\]|[*?!/\\]", glob), key=len)
    return PathPattern(literal, re.compile(regex).pattern, not is_included)


def scope_path_patterns(directory: str, patterns: Iterable[str]) -> list[str]:
    """Convert `patterns`, relative to `directory`, to patterns relative to the project root.

    With no `patterns`, return one that matches everything in `directory`.
    """
    prefix = "/" + re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", directory) + "/"
    scoped_patterns = []
    for pattern in patterns:
        negation = "!" if pattern.startswith("!") else ""
        glob = pattern.removeprefix("!")
        if "/" not in glob.rstrip("/"):
            glob = f"**/{glob}"  # As in gitignore, it matches at any depth.
        scoped_patterns.append(negation + prefix + glob.removeprefix("/"))
    return scoped_patterns or [prefix]
