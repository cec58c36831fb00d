"""Caches the size of each memory file, so that `status` need not read thousands of files."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.conflicts import find_conflict_marker_lines, is_in_code
from claude_memory.markdown.document import Document, read_bytes
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.project.limits import TextSize


class FileMeasurement(NamedTuple):
    size: TextSize
    has_conflict: bool


def get_file_measurements(
    corpus: ProjectCorpus, signatures: Mapping[str, int | None]
) -> dict[str, FileMeasurement]:
    """Measure each readable path in `signatures`. A path without a signature is never cached."""
    cache_path = Path(corpus.state_directory, "measures.json")
    try:
        cached_rows = json.loads(cache_path.read_bytes())
    except OSError, ValueError:  # Another `status` process may be writing it.
        cached_rows = {}
    rows = {}
    for path, signature in signatures.items():
        cached_row = cached_rows.get(path)
        if signature and cached_row and cached_row[0] == signature:
            rows[path] = cached_row
            continue
        with contextlib.suppress(UnreadableError):
            data = read_bytes(os.path.join(corpus.root, path))
            rows[path] = [signature, *TextSize.from_bytes(data), _has_conflict(data)]
    if rows != cached_rows:
        with contextlib.suppress(OSError):
            cache_path.write_text(json.dumps(rows), encoding="ascii")
    return {
        path: FileMeasurement(TextSize(byte_count, line_count), has_conflict)
        for path, (_, byte_count, line_count, has_conflict) in rows.items()
    }


def _has_conflict(data: bytes) -> bool:
    """Return whether `data` has a conflict marker outside code blocks."""
    if b"<<<<<<<" not in data:
        return False
    try:
        document = Document(data)
    except UnreadableError:
        return False
    return not all(is_in_code(document, line) for line in find_conflict_marker_lines(document))
