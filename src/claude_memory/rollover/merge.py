"""Apply a branch's edits of the old file where that text now lives, using `git merge-file`."""

import re
import tempfile
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_memory.core import git
from claude_memory.markdown.document import Document
from claude_memory.markdown.links import get_heading_anchors
from claude_memory.markdown.markers import ROUTING_MARKER, find_managed_block, set_managed_block
from claude_memory.markdown.record_syntax import INBOX_MARKER, get_inbox_records
from claude_memory.records import inbox
from claude_memory.rollover.alignment import locate_lines
from claude_memory.rollover.assignment import build_current_assignment
from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.layout import build_layout
from claude_memory.rollover.manifest_editor import ManifestEditor
from claude_memory.rollover.merge_regions import Region, Version, build_regions, find_hunks
from claude_memory.rollover.merge_versions import CONFLICT_LABELS, MergeVersions
from claude_memory.rollover.parser import parse_file
from claude_memory.rollover.relink import LinkRewriter
from claude_memory.rollover.rendering import OutputFile, list_source_lines, render_files
from claude_memory.rollover.routing_table import plan_row_replacement

MAX_TOP_LEVEL = 2
_TRIGGER_COMMENT = re.compile(r"<!--\s*memory:(?:when|paths|commands)\b.*-->\s*", re.IGNORECASE)


class MergeResult(NamedTuple):
    edit_counts: dict[str, int]
    edited_titles: list[str]
    conflict_paths: list[str]
    filed_record_count: int


class _Replacement(NamedTuple):
    start: int
    end: int
    lines: list[str]  # Without line endings.


def plan_merge(context: RolloverContext, versions: MergeVersions) -> MergeResult:
    """Merge `versions` into the current files. A conflict is written there with git's markers."""
    plan, memory_dir = context.plan, context.setup.memory_dir
    merger = _Merger(context, versions)
    edit_counts, edited_titles = merger.summarize_edits()
    conflict_paths = merger.write_files()
    if versions.rolled_over is None:
        _add_routing_table(RolloverContext(plan, context.setup, context.root_path))
    records = get_inbox_records(versions.branch)
    inbox.plan_monthly_records(plan, memory_dir, records)
    records += inbox.plan_inbox_rotation(plan, memory_dir, context.root_path)
    record_count = len({record.normalized_text for record in records})
    return MergeResult(edit_counts, edited_titles, conflict_paths, record_count)


class _Merger:
    def __init__(self, context: RolloverContext, versions: MergeVersions) -> None:
        self._context = context
        self._base, self._branch = versions.base, versions.branch
        self._rewriter = LinkRewriter()
        self._memory_paths = set(context.list_current_paths())
        paths = context.list_current_paths()[1:]
        self._documents = {path: context.plan.read_document(path) for path in paths}
        self._current = {path: self._index_file(self._documents[path]) for path in paths}
        root = versions.rolled_over or self._reconstruct_root()
        self._documents[root.name] = root
        self._current[root.name] = self._index_file(root, is_root=True)
        self._base_version = self._index_file(self._base, is_root=True)
        self._branch_version = self._index_file(self._branch, is_root=True)
        current_lines = {path: version.lines for path, version in self._current.items()}
        self._locations = locate_lines(self._base_version.lines, current_lines)
        self._record_moved_anchors()

    def summarize_edits(self) -> tuple[dict[str, int], list[str]]:
        """Return the count of the branch's edits by kind, and the headings above them."""
        base_numbers = list(self._base_version.lines)
        branch_numbers = list(self._branch_version.lines)
        counts: Counter[str] = Counter()
        titles = []
        for hunk in find_hunks(self._base_version, self._branch_version):
            if hunk.branch:
                counts["changed" if hunk.base else "added"] += 1
                titles.append(_find_heading_title(self._branch, branch_numbers[hunk.branch[0]]))
            else:
                counts["removed"] += 1
                titles.append(_find_heading_title(self._base, base_numbers[hunk.base[0]]))
        return dict(counts), list(dict.fromkeys(filter(None, titles)))

    def write_files(self) -> list[str]:
        """Write the merged files into the plan, and return those with a conflict."""
        root_path = self._context.root_path
        self._exclude_archived_history()
        base, branch = self._base_version, self._branch_version
        replacements: dict[str, list[_Replacement]] = defaultdict(list)
        root_additions: list[str] = []
        for region in build_regions(base, branch, self._current, self._locations):
            if region.path != root_path:
                # A new top-level section has no module yet, and stays loaded in the root file.
                new_lines = _take_new_sections(region, branch)
                if new_lines:
                    root_additions += ["", *self._get_branch_lines(new_lines, region, root_path)]
            merged = self._merge_region(region)
            if merged is not None and region.path:
                start, end = region.current_lines[0], region.current_lines[-1]
                replacements[region.path].append(_Replacement(start, end, merged))
            elif merged:
                root_additions += ["", *merged]
        end = max(self._current[root_path].lines, default=0)
        replacements[root_path] += [_Replacement(end + 1, end, root_additions)]
        conflict_paths = []
        for path, edits in replacements.items():
            self._write_file(path, edits)
            if any(_is_conflict_start(line) for edit in edits for line in edit.lines):
                conflict_paths.append(path)
        self._update_repeated_lines(self._documents.keys() - set(conflict_paths))
        for path in replacements.keys() - {root_path}:
            self._remove_if_empty(path)
        return conflict_paths

    def _update_repeated_lines(self, paths: Collection[str]) -> None:
        """Apply an edit of a heading, tag or lead-in to the copies that other files repeat."""
        source = parse_file(self._base, self._context.limits.module)
        scopes = {scope for section in source.sections for scope in section.scopes}
        repeated = {n for scope in scopes for n in range(scope.start, scope.end + 1)}
        repeated.add(source.header_end)
        base_numbers, branch_numbers = (
            list(self._base_version.lines),
            list(self._branch_version.lines),
        )
        text_counts = Counter(self._base_version.lines.values())
        branch_texts = set(self._branch_version.lines.values())
        edited_numbers = {}
        for hunk in find_hunks(self._base_version, self._branch_version):
            if len(hunk.base) != len(hunk.branch):
                continue
            for base_index, branch_index in zip(hunk.base, hunk.branch, strict=True):
                number = base_numbers[base_index]
                text = self._base_version.lines[number]
                if number in repeated and text_counts[text] == 1 and text not in branch_texts:
                    edited_numbers[text] = branch_numbers[branch_index]
        if not edited_numbers:
            return
        for path in paths:
            document = self._context.plan.read_document(path)
            lines = list(document.lines)
            for index in range(len(lines)):
                text = self._rewriter.normalize_line(document, index + 1, self._memory_paths)
                if text in edited_numbers:
                    line = self._rewriter.rewrite_line(self._branch, edited_numbers[text], path)
                    lines[index] = line.rstrip("\r\n") + document.newline
            self._context.plan.write_file(path, document.encode_text("".join(lines)))

    def _merge_region(self, region: Region) -> list[str] | None:
        """Return the merged lines of `region`, or None if the branch did not change it."""
        path = region.path or self._context.root_path
        base_lines = self._get_base_lines(region, path)
        branch_lines = self._get_branch_lines(region.branch_lines, region, path)
        if base_lines == branch_lines:
            return None
        document = self._documents[path]
        numbers = _fill_blank_lines(document, region.current_lines)
        current_lines = [document.lines[number - 1].rstrip("\r\n") for number in numbers]
        trigger_lines = []
        if not any(map(_TRIGGER_COMMENT.fullmatch, base_lines)):
            # The rollover wrote these, so they must not conflict with an edit of the next line.
            indexes = [
                i for i, text in enumerate(current_lines) if _TRIGGER_COMMENT.fullmatch(text)
            ]
            if indexes and not any(current_lines[1 : indexes[0]]):
                trigger_lines = current_lines[1 : indexes[-1] + 1]
                del current_lines[1 : indexes[-1] + 1]
        merged = _merge_lines(current_lines, base_lines, branch_lines)
        return merged and [merged[0], *trigger_lines, *merged[1:]]

    def _get_base_lines(self, region: Region, path: str) -> list[str]:
        numbers = _fill_blank_lines(self._base, region.base_lines)
        return [self._translate_line(self._base, number, region, path) for number in numbers]

    def _get_branch_lines(self, numbers: Sequence[int], region: Region, path: str) -> list[str]:
        numbers = _fill_blank_lines(self._branch, numbers)
        return [self._translate_line(self._branch, number, region, path) for number in numbers]

    def _translate_line(self, document: Document, number: int, region: Region, path: str) -> str:
        """Return a line with the link targets that it has, or would have, in `path`."""
        text = document.lines[number - 1].rstrip("\r\n")
        rewritten = self._rewriter.rewrite_line(document, number, path).rstrip("\r\n")
        if "](" in text or rewritten != text:
            for base_number in region.base_lines:
                location = self._locations.get(base_number)
                is_unchanged = self._base.lines[base_number - 1].rstrip("\r\n") == text
                if is_unchanged and location and location.path == path:
                    return self._documents[path].lines[location.line - 1].rstrip("\r\n")
        return rewritten

    def _write_file(self, path: str, replacements: Sequence[_Replacement]) -> None:
        document = self._documents[path]
        working_copy = self._context.plan.read_document(path)
        newline = working_copy.newline
        lines = list(document.lines)
        if document.newline != newline or (lines and not lines[-1].endswith("\n")):
            lines = [line.rstrip("\r\n") + newline for line in lines]
        for start, end, new_lines in sorted(replacements, reverse=True):
            if not new_lines and start <= end and start > 1 and not lines[start - 2].strip():
                is_followed_by_blank = not "".join(lines[end : end + 1]).strip()
                start -= is_followed_by_blank
            lines[start - 1 : end] = [line + newline for line in new_lines]
        self._context.plan.write_file(path, working_copy.encode_text("".join(lines)))

    def _remove_if_empty(self, path: str) -> None:
        plan, setup = self._context.plan, self._context.setup
        blocks = plan.read_document(path).blocks
        if all(block.kind == "heading" and block.level == 1 for block in blocks):
            plan.delete_file(path)
            ManifestEditor(plan, setup).remove_file_settings(path)
            plan_row_replacement(plan, setup, path, {})

    def _index_file(self, document: Document, *, is_root: bool = False) -> Version:
        """Return the lines of `document`, except for those that a rollover generates."""
        excluded: set[int] = set()
        for marker in (ROUTING_MARKER, INBOX_MARKER):
            if span := find_managed_block(document, marker):
                excluded.update(range(span[0], span[1] + 1))
        if not is_root:
            excluded.update(range(1, document.frontmatter.end + 1))
            excluded.update(
                b.start for b in document.blocks[:1] if self._is_repeated_title(b.title)
            )
        lines = {
            number: self._rewriter.normalize_line(document, number, self._memory_paths)
            for number, line in enumerate(document.lines, 1)
            if line.strip() and number not in excluded
        }
        levels = {block.start: block.level for block in document.blocks if block.kind == "heading"}
        return Version(lines, levels)

    def _is_repeated_title(self, title: str) -> bool:
        base_titles = [b.title for b in self._base.blocks if b.kind == "heading" and b.level == 1]
        return title.endswith(".md") or base_titles == [title]

    def _exclude_archived_history(self) -> None:
        """Leave out dated logs if the rollover archived them. The branch's copy is archived too."""
        base_history = self._find_history_lines(self._base)
        if 2 * len(base_history & self._locations.keys()) >= len(base_history):
            return
        current_texts = {self._base_version.lines[number] for number in self._locations}
        branch_history = {
            number
            for number in self._find_history_lines(self._branch)
            if self._branch_version.lines.get(number) not in current_texts
        }
        self._base_version = _exclude_lines(
            self._base_version, base_history - self._locations.keys()
        )
        self._branch_version = _exclude_lines(self._branch_version, branch_history)

    def _find_history_lines(self, document: Document) -> set[int]:
        sections = parse_file(document, self._context.limits.module).sections
        current_scopes = {scope for s in sections if not s.is_history for scope in s.scopes}
        numbers: set[int] = set()
        for section in (section for section in sections if section.is_history):
            numbers.update(range(section.start, section.end + 1))
            for scope in set(section.scopes) - current_scopes:
                numbers.update(range(scope.start, scope.end + 1))
        return {number for number in numbers if document.lines[number - 1].strip()}

    def _record_moved_anchors(self) -> None:
        anchors = {path: get_heading_anchors(doc) for path, doc in self._documents.items()}
        for number, anchor in get_heading_anchors(self._base).items():
            location = self._locations.get(number)
            if location and (new_anchor := anchors[location.path].get(location.line)):
                self._rewriter.moved_anchors[self._base.name, anchor] = (location.path, new_anchor)

    def _reconstruct_root(self) -> Document:
        """Return the sections of the base that are neither history nor in another file."""
        current_lines = {path: version.lines for path, version in self._current.items()}
        moved = locate_lines(self._index_file(self._base, is_root=True).lines, current_lines)
        source = parse_file(self._base, self._context.limits.module)
        sections = [
            section
            for section in source.sections
            if not section.is_history
            and moved.keys().isdisjoint(range(min(section.start, section.end), section.end + 1))
        ]
        file = OutputFile(
            source.path, list_source_lines(self._base, 1, source.header_end), sections
        )
        text = render_files([file], LinkRewriter(), self._base.newline)[source.path]
        return Document(text.encode(), source.path)


def _find_heading_title(document: Document, line: int) -> str:
    """Return the title of the last heading at or before `line`, or ""."""
    end = bisect_right(document.blocks, line, key=lambda block: block.start)
    blocks = (document.blocks[index] for index in reversed(range(end)))
    return next((block.title for block in blocks if block.kind == "heading"), "")


def _take_new_sections(region: Region, branch: Version) -> list[int]:
    """Remove from `region` the top-level sections that the branch put after it."""
    for index, number in enumerate(region.branch_lines[1:], 1):
        if branch.heading_levels.get(number, 7) <= MAX_TOP_LEVEL:
            taken = region.branch_lines[index:]
            del region.branch_lines[index:]
            return taken
    return []


def _fill_blank_lines(document: Document, numbers: Sequence[int]) -> list[int]:
    """Return `numbers` with the blank lines that precede each, except for the first."""
    filled = list(numbers[:1])
    for number in numbers[1:]:
        start = number
        while start - 1 > filled[-1] and not document.lines[start - 2].strip():
            start -= 1
        filled += range(start, number + 1)
    return filled


def _exclude_lines(version: Version, numbers: Collection[int]) -> Version:
    return version._replace(
        lines={n: text for n, text in version.lines.items() if n not in numbers}
    )


def _merge_lines(current: list[str], base: list[str], branch: list[str]) -> list[str]:
    if current in (base, branch):
        return branch
    with tempfile.TemporaryDirectory() as directory:
        for label, lines in zip(CONFLICT_LABELS, (current, base, branch), strict=True):
            Path(directory, label).write_bytes("".join(f"{line}\n" for line in lines).encode())
        # The exit code is the number of conflicts, and the file names become the labels.
        stdout = git.run_git(
            Path(directory), "merge-file", "--stdout", *CONFLICT_LABELS, success_codes=range(128)
        )
    return stdout.decode().split("\n")[:-1]


def _is_conflict_start(line: str) -> bool:
    return line == f"<<<<<<< {CONFLICT_LABELS[0]}"


def _add_routing_table(context: RolloverContext) -> None:
    table = build_layout(context, build_current_assignment(context)).routing_table
    data = set_managed_block(context.root.document, ROUTING_MARKER, table)
    context.plan.write_file(context.root_path, data)
