"""Resolves a path or module id from the command line to a source file."""

import os
import re
from collections.abc import Sequence

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.paths import resolve_within
from claude_memory.storage.source import Source
from claude_memory.text.slugs import slugify


def slugify_module_name(name: str) -> str:
    """Return `name` without `.md`, with each path component slugified."""
    components = re.split(r"[/\\]", name.strip().lower().removesuffix(".md"))
    return "/".join(map(slugify, components))


def resolve_user_path(root: str, name: str) -> str | None:
    """Return the project file at `name`, relative to the working directory or else to `root`."""
    for candidate in (os.path.abspath(name), name):
        path = resolve_within(root, candidate)
        if path and os.path.isfile(os.path.join(root, path)):
            return path
    return None


def find_source_by_name(root: str, sources: Sequence[Source], name: str) -> str | None:
    """Return the path of the source that `name` matches: by path, by id, or else by slug."""
    path = resolve_user_path(root, name)
    paths = [source.path for source in sources if source.path == path]
    if not paths:
        paths = [source.path for source in sources if source.module == name]
    if not paths:
        slug = slugify_module_name(name)
        paths = [
            source.path
            for source in sources
            if slug in (slugify_module_name(source.path), slugify_module_name(source.module))
        ]
    if len(paths) > 1:
        # `name` is omitted, because it has not been scanned for secrets yet.
        raise ClaudeMemoryError(
            f"the module name matches {len(paths)} files (first: {paths[0]}); pass a file path"
        )
    return paths[0] if paths else None
