"""Lists the sections of shared memory, as the hooks' metrics identify them: by path and heading."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from claude_memory.html_report.load_modes import LoadMode
from claude_memory.project.limits import BYTES_PER_TOKEN
from claude_memory.project.queries import validate_visibility
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.rows import FileRow, PassageRow, count_source_chars
from claude_memory.storage.schema import CURRENT


class IndexedSection(NamedTuple):
    path: str
    module: str
    heading: str
    line: int
    load_mode: LoadMode
    char_count: int
    token_count: int


def list_sections(index: IndexReader) -> list[IndexedSection]:
    """Return the sections of the files that `index` shows, each file's in reading order."""
    validate_visibility(index)
    path_loaded_ids = set(index.list_path_loaded_file_ids())
    sections: list[IndexedSection] = []
    for file in index.list_files():
        load_mode = _get_load_mode(file, path_loaded_ids)
        sections += _iterate_file_sections(file, load_mode, index.get_file_passages(file.path))
    return sections


def _get_load_mode(file: FileRow, path_loaded_ids: Container[int]) -> LoadMode:
    if file.startup_load:
        return "start"
    if file.file_id in path_loaded_ids:
        return "path"
    return "routed" if file.partition == CURRENT else "history"


def _iterate_file_sections(
    file: FileRow, load_mode: LoadMode, passages: list[PassageRow]
) -> Iterator[IndexedSection]:
    passages_by_heading: dict[str, list[PassageRow]] = {}
    for passage in passages:
        passages_by_heading.setdefault(passage.heading, []).append(passage)
    for heading, group in passages_by_heading.items():
        char_count = count_source_chars(group)
        text = "".join(passage.text or "" for passage in group) or " "
        byte_count = char_count * len(text.encode()) / len(text)
        token_count = max(round(byte_count / BYTES_PER_TOKEN), 1)
        yield IndexedSection(
            file.path, file.module, heading, group[0].start, load_mode, char_count, token_count
        )
