"""Writes a page, and never replaces a file that is not one."""

import os
from collections.abc import Iterable
from pathlib import Path

from claude_memory.core.atomic_write import get_inherited_mode, write_atomically
from claude_memory.core.errors import ClaudeMemoryError

PAGE_SUFFIXES = (".html", ".htm")
PAGE_MARKER = b'<meta name="generator" content="claude_memory">'  # In templates/base.html.
MARKER_SEARCH_BYTES = 200


def validate_page_path(path: Path) -> Path:
    """Return `path` with symlinks resolved, or raise if a page must not be written there."""
    real_path = Path(os.path.realpath(path))
    # With another suffix, even a new file could be loaded as memory or as settings.
    if real_path.suffix.lower() not in PAGE_SUFFIXES:
        name = f"{path} (a link to {real_path})" if path.is_symlink() else path
        raise ClaudeMemoryError(f"--html {name} does not end in .html; pass another path")
    if os.path.lexists(real_path) and not _is_replaceable(real_path):
        raise ClaudeMemoryError(
            f"--html {path} exists and is not a page from claude_memory; pass another path"
        )
    return real_path


def write_page(path: Path, html: str, source_paths: Iterable[Path]) -> None:
    """Write `html` to `path`, readable by no more users than `source_paths` or the old page."""
    real_path = validate_page_path(path)
    real_path.parent.mkdir(parents=True, exist_ok=True)
    mode = get_inherited_mode([real_path, *source_paths])
    write_atomically(real_path, html.encode(errors="replace"), mode)


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        prefix = file.read(MARKER_SEARCH_BYTES)
    return not prefix or PAGE_MARKER in prefix
