"""Detects instruction files that copy another, so that their text is indexed only once.

Projects keep AGENTS.md and other agents' rules as copies of CLAUDE.md and `.claude/rules`.
"""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Any

from claude_memory.claude_code.instructions import AGENTS_FILES, CLAUDE_FILES, ClientInstructions
from claude_memory.core.project_paths import AGENTS_FILE
from claude_memory.indexing.inventory import FileInventory
from claude_memory.markdown.document import Document

# A copy often has its own title and introduction, or lacks the latest edits.
MIN_COPIED_FRACTION = 0.8


class CopyFilter:
    """Removes copies from an inventory. Of a partial copy, only the unique blocks are indexed."""

    def __init__(self, inventory: FileInventory, modules: Iterable[dict[str, Any]]) -> None:
        """`modules` are the manifest's entries, which name the archives of each file."""
        self._inventory = inventory
        self._archive_paths: dict[str, list[str]] = {}
        for module in modules:
            if module["archived_from"]:
                self._archive_paths.setdefault(module["archived_from"], []).append(module["path"])

    def filter_copies(self, instructions: ClientInstructions, rule_groups: list[list[str]]) -> None:
        """Filter the AGENTS.md files, and the other agents' rules in `rule_groups`."""
        self._filter_root_files(instructions, rule_groups)
        for path in list(self._inventory.sources):
            directory, name = posixpath.split(path)
            if name == AGENTS_FILE and path not in AGENTS_FILES and self._is_candidate(path):
                self._filter_file(path, self._collect_lines([f"{directory}/CLAUDE.md"]))

    def _filter_root_files(
        self, instructions: ClientInstructions, rule_groups: list[list[str]]
    ) -> None:
        root_file = instructions.root_file
        original_paths = [*filter(None, [root_file, *CLAUDE_FILES]), *instructions.rules]
        known_lines: set[str] = set()
        # Files of one group are not compared: they can have equal text for different paths.
        for group in [*([path] for path in AGENTS_FILES), *rule_groups]:
            candidates = [path for path in group if path != root_file and self._is_candidate(path)]
            if candidates:
                known_lines |= self._collect_lines(original_paths)
                original_paths = []
            for path in candidates:
                self._filter_file(path, known_lines)
            original_paths += group

    def _is_candidate(self, path: str) -> bool:
        """Return whether the source `path` is neither loaded by the client nor a manifest entry."""
        source = self._inventory.sources.get(path)
        if source is None:
            return False
        return not (source.startup_load or source.client_path_patterns or source.module)

    def _filter_file(self, path: str, known_lines: set[str]) -> None:
        if not known_lines:
            return
        document = self._inventory.read_document(path)
        lines = _list_body_lines(document)
        copied_length = sum(len(line) for line in lines if line in known_lines)
        if not lines or copied_length < MIN_COPIED_FRACTION * sum(map(len, lines)):
            return
        unique_ranges: tuple[tuple[int, int], ...] = ()
        if not known_lines.issuperset(lines):  # An exact copy need not be parsed.
            unique_ranges = tuple(_find_unique_ranges(document, known_lines))
        source = self._inventory.sources[path]
        if not unique_ranges:
            del self._inventory.sources[path]
        elif source.load_mode == "always":
            self._inventory.add_source(path, unique_line_ranges=unique_ranges, load_mode="routed")
        else:
            self._inventory.add_source(path, unique_line_ranges=unique_ranges)

    def _collect_lines(self, paths: Iterable[str]) -> set[str]:
        """Return the lines of the shared sources in `paths`, now and before any rollover."""
        lines = set()
        for path in dict.fromkeys(paths):
            source = self._inventory.sources.get(path)
            # Not every reader gets a personal or excluded file, so it cannot replace its copy.
            if not source or source.is_personal or source.is_excluded:
                continue
            lines.update(_list_body_lines(self._inventory.read_document(path)))
            for archive_path in self._archive_paths.get(path, []):
                if real_path := self._inventory.resolve_file(archive_path):
                    lines.update(_list_body_lines(self._inventory.read_document(real_path)))
        return lines


def _list_body_lines(document: Document) -> list[str]:
    """Return the non-blank lines after the frontmatter, which differs between agents."""
    return list(filter(None, map(str.strip, document.lines[document.frontmatter.end :])))


def _find_unique_ranges(document: Document, known_lines: set[str]) -> Iterator[tuple[int, int]]:
    """Yield the line range of each block with a line not in `known_lines`, and of its heading."""
    pending_heading = None
    for block in document.blocks:
        if block.kind in ("heading", "label"):
            pending_heading = block
            continue
        lines = filter(None, map(str.strip, document.lines[block.start - 1 : block.end]))
        if not known_lines.issuperset(lines):
            if pending_heading:
                yield pending_heading.start, pending_heading.end
                pending_heading = None
            yield block.start, block.end
