"""Writes index.json: each file's hash, headings and distinctive terms, for people and tools."""

import contextlib
from collections import Counter
from hashlib import sha256
from pathlib import Path

import orjson

from claude_memory.core import git
from claude_memory.core.atomic_write import (
    TEMPORARY_FILE_PATTERN,
    get_inherited_mode,
    write_atomically,
)
from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.markdown.document import read_bytes
from claude_memory.storage.reader import IndexReader
from claude_memory.text.word_frequency import get_zipf_frequency
from claude_memory.transaction.plan import read_if_present

MAX_HEADINGS = 100
MAX_TERMS = 50
MAX_ZIPF_FREQUENCY = 4.5  # A more common English word does not characterize a file.
_GENERATED_PREFIX = b'{\n  "generated_by": "claude_memory"'


def write_catalog(root: str, memory_dir: str, index: IndexReader) -> None:
    """Update index.json in `memory_dir`, unless another tool wrote that file."""
    relative_path = resolve_within(root, f"{memory_dir}/index.json")
    if relative_path is None:
        return
    catalog_path = Path(root, relative_path)
    with contextlib.suppress(OSError, UnreadableError, git.GitError):  # Routing does not need it.
        old_data = read_if_present(catalog_path)
        if old_data is not None and not old_data.startswith(_GENERATED_PREFIX):
            return
        paths = sorted(file.path for file in index.list_files() if not file.problem)
        entries = {path: _build_entry(index, root, path) for path in paths}
        catalog = {"generated_by": "claude_memory", "files": entries}
        new_data = orjson.dumps(catalog, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
        if new_data != old_data:
            git.exclude_locally(Path(root), [f"**/{relative_path}", TEMPORARY_FILE_PATTERN])
            mode = get_inherited_mode(Path(root, path) for path in paths)
            write_atomically(catalog_path, new_data, mode)


def _build_entry(index: IndexReader, root: str, path: str) -> dict[str, object]:
    passages = list(index.get_file_passages(path))
    headings = dict.fromkeys(passage.heading for passage in passages if passage.heading)
    term_counts = Counter(" ".join(passage.terms for passage in passages).split())
    distinctive_terms = [
        term
        for term, _ in term_counts.most_common(2 * MAX_TERMS)
        if len(term) > 1 and get_zipf_frequency(term) < MAX_ZIPF_FREQUENCY
    ]
    return {
        "sha256": sha256(read_bytes(Path(root, path))).hexdigest(),
        "headings": list(headings)[:MAX_HEADINGS],
        "terms": distinctive_terms[:MAX_TERMS],
    }
