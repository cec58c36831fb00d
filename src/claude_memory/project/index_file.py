"""Generates CLAUDE_MEMORY.md: the outline as links, for readers that have no hooks.

The file is committed, so it depends on headings and hints only, never on line numbers or sizes.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence

from claude_memory.core import git
from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.document import Document
from claude_memory.markdown.links import format_link_target, get_heading_anchors
from claude_memory.markdown.list_items import format_link_item
from claude_memory.markdown.markers import set_managed_block
from claude_memory.markdown.sections import (
    Section,
    find_lead_ins,
    format_plain_text,
    iterate_sections,
    parse_sections,
    shorten_phrase,
)
from claude_memory.project.limits import TextSize
from claude_memory.project.manifest import Manifest
from claude_memory.secret_scanning.cached_scan import CachedScanner
from claude_memory.secret_scanning.scanner import mask_secrets
from claude_memory.transaction.plan import Plan

MARKER = "index"
MAX_DESCRIPTION_CHARS = 150
MAX_HEADING_DEPTH = 6
MAX_OVERFLOW_DIRECTORIES = 8
# Kept free for the introduction, the markers and the directory entries.
RESERVED_LINE_COUNT = 32
RESERVED_BYTE_SHARE = 0.15
# One entry each, so that a new month or archive changes nothing and branches do not conflict.
_DIRECTORY_DESCRIPTIONS = {
    "memory/inbox": "records of decisions and lessons, one file a month",
    "memory/archive": "history that never overrides current text",
}
_INTRODUCTION = """\
# Project memory

This generated outline lists what the project knows. Read the sections that bear
on your task before changing code, or run
`claude_memory route --prompt "your task"` to get just the passages.

"""


def plan_index_file(plan: Plan, manifest: Manifest, paths: Iterable[str]) -> None:
    """List the memory files `paths` as `plan` leaves them. Text outside the markers is kept."""
    index_path = manifest.index_file
    document = plan.read_document(index_path)
    if not document.text:
        document = Document(_INTRODUCTION.encode())
    visible_paths = _remove_ignored_paths(plan, index_path, sorted({*paths} - {index_path}))
    plan.inherit_mode(index_path, visible_paths)
    directories = _describe_directories(visible_paths)
    removed_paths = {change.path for change in plan.changes if change.after is None}
    file_paths = [
        path
        for path in visible_paths
        if posixpath.dirname(path) not in directories and path not in removed_paths
    ]
    items = _format_files(plan, manifest, file_paths)
    overflow_counts = Counter(map(posixpath.dirname, file_paths[len(items) :]))
    for directory, file_count in overflow_counts.most_common(MAX_OVERFLOW_DIRECTORIES):
        items.append(_format_directory(index_path, directory, f"{file_count} more"))
    for directory, description in reversed(directories.items()):
        items.append(_format_directory(index_path, directory, description))
    # Prettier and markdownlint require blank lines around a list.
    body = f"\n{mask_secrets(''.join(items))}\n" if items else ""
    plan.write_file(index_path, set_managed_block(document, MARKER, body))


def _remove_ignored_paths(plan: Plan, index_path: str, paths: list[str]) -> list[str]:
    """Return `paths` without those that git ignores, unless it also ignores `index_path`."""
    ignored_paths = git.get_ignore_rules(plan.root, [index_path, *paths])
    if index_path in ignored_paths:
        return paths
    return [path for path in paths if path not in ignored_paths]


def _describe_directories(paths: Iterable[str]) -> dict[str, str]:
    """Map the inbox and archive directories among those of `paths` to their descriptions."""
    return {
        directory: description
        for directory in map(posixpath.dirname, paths)
        for suffix, description in _DIRECTORY_DESCRIPTIONS.items()
        if directory.endswith(suffix)
    }


def _format_files(plan: Plan, manifest: Manifest, paths: Sequence[str]) -> list[str]:
    """Return one list item for each leading path that fits, with as many headings as fit."""
    items = [_format_link(manifest.index_file, path) for path in paths]
    if not _fits_limit(items, manifest):
        file_count = 0
        while _fits_limit(items[: file_count + 1], manifest):
            file_count += 1
        return items[:file_count]
    descriptions = {module.path: module.description for module in manifest.modules}
    scanner = CachedScanner()
    outlines = []
    for path in paths:
        # Masking comes first: the scanner would miss a truncated or lowercased secret.
        document = scanner.mask_document(_read_or_empty(plan, path))
        description = mask_secrets(descriptions[path]) if descriptions.get(path) else ""
        outlines.append(_FileOutline(manifest.index_file, path, document, description))
    scanner.save_results()
    positions = sorted(range(len(paths)), key=lambda position: -outlines[position].section_count)
    for max_depth in range(MAX_HEADING_DEPTH + 1):
        for position in positions[:]:
            previous_item = items[position]
            items[position] = outlines[position].format_item(max_depth)
            if not _fits_limit(items, manifest):
                items[position] = previous_item
                positions.remove(position)
    return items


def _fits_limit(items: Sequence[str], manifest: Manifest) -> bool:
    limit = manifest.limits.index
    size = TextSize.from_bytes("".join(items).encode())
    if limit.warning_lines and size.line_count > limit.warning_lines - RESERVED_LINE_COUNT:
        return False
    return size.byte_count <= (1 - RESERVED_BYTE_SHARE) * limit.warning_bytes


def _read_or_empty(plan: Plan, path: str) -> Document:
    try:
        return plan.read_document(path)
    except UnreadableError:
        return Document(b"")


class _FileOutline:
    def __init__(self, index_path: str, path: str, document: Document, description: str) -> None:
        self._index_path = index_path
        self._path = path
        self._document = document
        self._anchors = get_heading_anchors(document)
        self._root = parse_sections(document)
        self._root.hint = description or self._root.hint
        self.section_count = len(list(iterate_sections(self._root)))

    def format_item(self, max_depth: int) -> str:
        """Format the file's list item, with nested items for headings down to `max_depth`."""
        item = _format_link(self._index_path, self._path, self._describe_file(max_depth))
        return item + self._format_children(self._root, 1, max_depth)

    def _describe_file(self, max_depth: int) -> str:
        """Return the hint, or else topics. A title that many files may share is the last resort."""
        root = self._root
        if root.hint:
            return root.hint
        if root.children:
            return "" if max_depth else ", ".join(_list_subheadings(root))
        lead_ins = map(shorten_phrase, find_lead_ins(self._document, root.blocks))
        return ", ".join(filter(None, [root.title, *lead_ins]))

    def _format_children(self, parent: Section, depth: int, max_depth: int) -> str:
        if depth > max_depth:
            return ""
        file_target = format_link_target(self._index_path, self._path)
        text = ""
        for section in parent.children:
            description = section.hint
            if not description and depth == max_depth:
                description = ", ".join(_list_subheadings(section))
            text += format_link_item(
                section.title or "Untitled",
                f"{file_target}#{self._anchors[section.start]}",
                format_plain_text(description, MAX_DESCRIPTION_CHARS),
                depth,
            )
            text += self._format_children(section, depth + 1, max_depth)
        return text


def _list_subheadings(section: Section) -> list[str]:
    return list(dict.fromkeys(shorten_phrase(child.title) for child in section.children))


def _format_link(index_path: str, path: str, description: str = "") -> str:
    label = path.rpartition("memory/active/")[2] or path
    target = format_link_target(index_path, path)
    return format_link_item(label, target, format_plain_text(description, MAX_DESCRIPTION_CHARS))


def _format_directory(index_path: str, directory: str, description: str) -> str:
    directory = directory or "."
    target = format_link_target(index_path, directory).rstrip("/")
    return format_link_item(f"{directory}/", f"{target}/", description)
