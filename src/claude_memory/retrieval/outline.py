"""Selects the outline of routed memory that fits a character budget. Hooks import this module."""

from claude_memory.retrieval.outline_entry import OutlineEntry, merge_entries
from claude_memory.storage.schema import CURRENT, IMPORTED_PERSONALLY, NOT_LOADED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from claude_memory.storage.reader import IndexReader
    from claude_memory.storage.rows import FileRow

MAX_OUTLINE_CHARS = 8000
TYPICAL_OUTLINE_CHARS = 4000
MEMORY_CHARS_PER_OUTLINE_CHAR = 15  # The budget grows at this rate, up to the maximum.
MIN_LONG_SECTION_CHARS = 6000  # A shorter section can be read whole.
MIN_MERGED_PARENT_CHARS = 12_000  # A shorter one is better described by its subheadings.
MAX_MERGED_LINE_COUNT = 100
MAX_README_CHARS = 600
# The factors by which descriptions may be lengthened or shortened, from the best.
DETAIL_LEVELS = (2.5, 2.2, 1.9, 1.6, 1.4, 1.2, 1.1, 1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.25, 0.0)
MIN_SECTION_DETAIL = 1.0  # Subsections are dropped before descriptions get shorter than this.
MIN_FILE_DETAIL = 0.25
INTRODUCTION = (
    "Outline of the project memory that is not loaded at start, by file and line range. "
    "The sections that bear on a task hold this project's rules for it, and are worth reading "
    "before changing code."
)


def format_outline(
    index: IndexReader, excluded_paths: Iterable[str] = (), max_chars: int = MAX_OUTLINE_CHARS
) -> str:
    """Return the outline in at most `max_chars` characters, or "" if it has no entries."""
    return format_outline_entries(select_outline(index, excluded_paths, max_chars))


def format_outline_entries(entries: Sequence[OutlineEntry]) -> str:
    if not entries:
        return ""
    return "\n".join([INTRODUCTION, *(entry.format_line() for entry in entries)])


def select_outline(
    index: IndexReader, excluded_paths: Iterable[str] = (), max_chars: int = MAX_OUTLINE_CHARS
) -> list[OutlineEntry]:
    """Return the entries that fit `max_chars`, in reading order, without `excluded_paths`."""
    files = _load_files(index, set(excluded_paths))
    if not files:
        return []
    memory_chars = sum(file.char_count for file in files if not file.is_readme)
    budget = max(TYPICAL_OUTLINE_CHARS, memory_chars // MEMORY_CHARS_PER_OUTLINE_CHAR)
    max_budget = min(max_chars, MAX_OUTLINE_CHARS) - len(INTRODUCTION)
    top_entries = _group_by_directory(files, max_budget)
    top_chars = _count_chars(top_entries, MIN_SECTION_DETAIL)
    budget = min(max(budget - len(INTRODUCTION), top_chars), max_budget)
    if top_chars < budget:
        _expand_files(index, [entry for entry in top_entries if entry.file_id], budget - top_chars)
    entries = [entry for top_entry in top_entries for entry in top_entry.list_visible_entries()]
    for detail in DETAIL_LEVELS:
        if _count_chars(entries, detail) <= budget:
            for entry in entries:
                entry.description = entry.format_description(detail)
            return entries
    return []


def _load_files(index: IndexReader, excluded_paths: set[str]) -> list[OutlineEntry]:
    """Return one entry for each routed file, with the README last."""
    files = [
        file
        for file in index.list_files()
        if _is_routed(file, index.include_personal) and file.path not in excluded_paths
    ]
    files.sort(key=lambda file: file.authority == "readme")
    rows = {row.file_id: row for row in index.get_sections((file.file_id for file in files), 0)}
    entries = []
    for file in files:
        if file.file_id in rows:
            entry = OutlineEntry.from_row(file.path, rows[file.file_id])
        elif not file.signature:
            entry = OutlineEntry(file.path)  # The background process has yet to read it.
        else:
            continue
        entry.is_readme = file.authority == "readme"
        entries.append(entry)
    return entries


def _is_routed(file: FileRow, is_personal_reader: bool) -> bool:
    if file.partition != CURRENT:
        return False
    if file.startup_load == IMPORTED_PERSONALLY:
        return not is_personal_reader  # Only this user's client loads it.
    return file.startup_load == NOT_LOADED


def _group_by_directory(files: list[OutlineEntry], budget: int) -> list[OutlineEntry]:
    """Return `files`, with the largest directories as single entries if they exceed `budget`."""
    if _fits_budget(files, budget):
        return files
    entries = [_make_directory_entry("", files)]
    directories = entries[:]
    while directories:
        directory = min(directories, key=lambda entry: entry.file_count)
        directories.remove(directory)
        position = entries.index(directory)
        children = _list_directory(directory.path, directory.children)
        expanded = entries[:position] + children + entries[position + 1 :]
        if len(children) == 1 or _fits_budget(expanded, budget * 3 // 4):
            entries = expanded
            directories += [child for child in children if child.file_count]
    return entries


def _list_directory(prefix: str, files: list[OutlineEntry]) -> list[OutlineEntry]:
    """Return the entries directly in the directory `prefix`, which holds `files`."""
    groups: dict[str, list[OutlineEntry]] = {}
    for file in files:
        groups.setdefault(_get_child_name(prefix, file.path), []).append(file)
    return [
        group[0] if len(group) == 1 else _make_directory_entry(prefix + name, group)
        for name, group in groups.items()
    ]


def _make_directory_entry(prefix: str, files: list[OutlineEntry]) -> OutlineEntry:
    entry = OutlineEntry(prefix)
    entry.children = files
    entry.file_count = len(files)
    entry.topics = "\n".join(dict.fromkeys(_get_child_name(prefix, file.path) for file in files))
    return entry


def _get_child_name(prefix: str, path: str) -> str:
    name, separator, _ = path[len(prefix) :].partition("/")
    return name + separator


def _expand_files(index: IndexReader, files: list[OutlineEntry], remaining_chars: int) -> None:
    """List the sections of `files` in `remaining_chars`. Long sections are divided first."""
    _load_sections(index, files)
    memory_files = [file for file in files if not file.is_readme]
    remaining_chars = _expand_levels(memory_files, MIN_LONG_SECTION_CHARS, remaining_chars)
    remaining_chars = _expand_levels(memory_files, 0, remaining_chars)
    for readme in files:
        if readme.is_readme and readme.children:
            _try_expand(readme, readme.children, min(remaining_chars, MAX_README_CHARS))


def _expand_levels(entries: list[OutlineEntry], min_char_count: int, remaining_chars: int) -> int:
    """Expand the sections of at least `min_char_count`, top down. Return the characters left."""
    while entries:
        parents = [
            entry
            for entry in entries
            if entry.children and not entry.is_expanded and entry.char_count >= min_char_count
        ]
        parents.sort(key=lambda parent: parent.char_count, reverse=True)
        for parent in parents:
            remaining_chars -= _try_expand(parent, parent.children, remaining_chars)
        remaining_chars = _expand_in_runs(parents, remaining_chars)
        entries = [child for entry in entries if entry.is_expanded for child in entry.children]
    return remaining_chars


def _expand_in_runs(parents: list[OutlineEntry], remaining_chars: int) -> int:
    """Share `remaining_chars` among the very long `parents` that are still collapsed."""
    parents = [
        parent
        for parent in parents
        if not parent.is_expanded and parent.char_count >= MIN_MERGED_PARENT_CHARS
    ]
    unlisted_chars = sum(parent.char_count for parent in parents)
    for parent in parents:
        share = remaining_chars * parent.char_count // unlisted_chars
        remaining_chars -= _try_expand_merged(parent, share)
        unlisted_chars -= parent.char_count
    return remaining_chars


def _load_sections(index: IndexReader, files: list[OutlineEntry]) -> None:
    ancestors_by_file = {file.file_id: [file] for file in files}
    for row in index.get_sections(ancestors_by_file):
        if row.depth:
            ancestors = ancestors_by_file[row.file_id]
            entry = OutlineEntry.from_row(ancestors[0].path, row)
            parent = ancestors[row.depth - 1]
            parent.children.append(entry)
            parent.has_subsections = True
            ancestors[row.depth :] = [entry]


def _try_expand(parent: OutlineEntry, children: list[OutlineEntry], max_added_chars: int) -> int:
    """List `children` under `parent` if they fit, and return the characters that this adds."""
    collapsed_chars = _count_chars([parent], MIN_SECTION_DETAIL)
    parent.is_expanded = True
    max_chars = collapsed_chars + max_added_chars
    expanded_chars = _count_chars([parent, *children], MIN_SECTION_DETAIL, max_chars)
    if expanded_chars > max_chars:
        parent.is_expanded = False
        return 0
    parent.children = children
    return expanded_chars - collapsed_chars


def _try_expand_merged(parent: OutlineEntry, max_added_chars: int) -> int:
    """List the children of `parent` several to a line, as few as fit `max_added_chars`."""
    children = parent.children
    run_length = max(2, len(children) // MAX_MERGED_LINE_COUNT)
    while run_length < len(children):
        offsets = range(0, len(children), run_length)
        runs = [merge_entries(children[offset : offset + run_length]) for offset in offsets]
        added_chars = _try_expand(parent, runs, max_added_chars)
        if parent.is_expanded:
            return added_chars
        run_length += (run_length + 1) // 2
    return 0


def _fits_budget(entries: list[OutlineEntry], budget: int) -> bool:
    return _count_chars(entries, MIN_FILE_DETAIL, budget) <= budget


def _count_chars(entries: list[OutlineEntry], detail: float, limit: int = 2**31) -> int:
    """Return the length of the lines of `entries`. Counting stops once it exceeds `limit`."""
    char_count = 0
    for entry in entries:
        char_count += 1 + len(entry.format_line(entry.format_description(detail)))
        if char_count > limit:
            break
    return char_count
