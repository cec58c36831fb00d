"""Write a layout into a transaction plan, and verify that no line is lost."""

import posixpath
import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.document import Document
from claude_memory.markdown.frontmatter import format_frontmatter
from claude_memory.markdown.links import get_heading_anchors
from claude_memory.markdown.markers import ROUTING_MARKER, set_managed_block
from claude_memory.markdown.section_triggers import Triggers
from claude_memory.rollover.archive import plan_archive, validate_no_secrets
from claude_memory.rollover.assignment import Assignment
from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.duplicates import DuplicateFinder
from claude_memory.rollover.layout import FileLayout, Layout, is_routing_table
from claude_memory.rollover.manifest_editor import ManifestEditor
from claude_memory.rollover.relink import Anchor, LinkRewriter, redirect_links
from claude_memory.rollover.rendering import (
    OutputFile,
    OutputLine,
    insert_sections,
    list_source_lines,
    render_files,
)
from claude_memory.rollover.sections import ParsedFile, Scope, Section, TitleKeys
from claude_memory.rollover.targets import list_linking_paths
from claude_memory.rollover.verification import LineCounts, verify_preservation

_TRIGGER_FIELD = re.compile(r"(?:when|paths|commands)\s*:", re.IGNORECASE)
_FIELD_START = re.compile(r"[^\s#-]")


class WriteResult(NamedTuple):
    line_counts: LineCounts  # Of the root file.
    rewriter: LinkRewriter


class LayoutWriter:
    def __init__(self, context: RolloverContext, assignment: Assignment, layout: Layout) -> None:
        self._context = context
        self._assignment = assignment
        self._layout = layout
        self._plan = context.plan
        self._rewriter = LinkRewriter()
        self._paths = layout.get_section_paths(context.root_path)
        finder = DuplicateFinder(context)
        self._duplicates = {
            section
            for section in context.root.sections
            if section in self._paths and finder.find_copy(section) == self._paths[section]
        }
        self._root_file = self._build_root_file()
        self._files = [self._build_file(path, file) for path, file in layout.files.items()]

    def has_changes(self) -> bool:
        """Return whether any section moves, any trigger changes, or the table names no file."""
        paths, listed_paths = self._layout.files.keys(), self._context.listed_paths
        if paths and listed_paths and set(listed_paths).isdisjoint(paths):
            return True
        return any(map(self._is_changed, [self._root_file, *self._files])) or any(
            self._paths.get(section) != section.document.name
            for section in self._assignment.placements
        )

    def write_files(self, root_archive: str, accepted_secrets: Sequence[str]) -> WriteResult:
        context, root = self._context, self._context.root
        files = [self._root_file, *filter(self._is_changed, self._files)]
        for source in context.sources.values():
            self._record_fallback_anchors(source, root_archive, accepted_secrets)
        texts = render_files(files, self._rewriter, root.document.newline)
        for path, text in texts.items():
            self._write_file(path, text)
        removed_paths = self._remove_emptied_files()
        line_counts = {
            path: self._verify_source(source)
            for path, source in context.sources.items()
            if path in texts or path in removed_paths
        }
        document = self._plan.read_document(root.path)
        data = set_managed_block(document, ROUTING_MARKER, self._layout.routing_table)
        self._plan.write_file(root.path, data)
        paths = [path for path in list_linking_paths(context.setup) if path not in texts]
        redirect_links(self._plan, paths, self._rewriter.get_new_anchor)
        return WriteResult(line_counts[root.path], self._rewriter)

    def _build_root_file(self) -> OutputFile:
        root = self._context.root
        sections = [s for s in self._layout.root_sections if s.document is root.document]
        index = next((i for i, s in enumerate(sections) if is_routing_table(s)), len(sections))
        following = [section for section in sections[index + 1 :] if not section.is_managed]
        # The table moves to the end, unless the text after it would then join another section.
        if not following or (following[0].heading and following[0].scopes[0].level <= 2):
            del sections[index : index + 1]
        self._insert_foreign_sections(sections, self._layout.root_sections, root.path)
        header = list_source_lines(root.document, 1, root.header_end)
        return OutputFile(root.path, header, sections, self._get_heading_triggers(sections))

    def _build_file(self, path: str, file: FileLayout) -> OutputFile:
        members = [section for section in file.sections if section not in self._duplicates]
        sections = [section for section in members if section.document.name == path]
        self._insert_foreign_sections(sections, members, path)
        triggers = file.triggers
        for section in sections:
            if not section.heading:  # There is no heading to put trigger comments under.
                triggers = triggers.merge(self._assignment.placements[section].triggers)
        header = self._build_header(path, triggers, sections)
        return OutputFile(path, header, sections, self._get_heading_triggers(sections))

    def _insert_foreign_sections(
        self, sections: list[Section], members: Sequence[Section], path: str
    ) -> None:
        for document, run in groupby(members, lambda section: section.document):
            if document.name != path:
                insert_sections(sections, list(run))

    def _build_header(
        self, path: str, triggers: Triggers, sections: Sequence[Section]
    ) -> list[OutputLine]:
        source = self._context.sources.get(path) or self._find_renamed_source(sections)
        header: list[OutputLine] = []
        if source and triggers == self._context.get_file_triggers(source.path):
            header += list_source_lines(source.document, 1, source.document.frontmatter.end)
        else:
            header += _build_frontmatter(source.document if source else None, triggers)
        if source and source.path == path:
            start = source.document.frontmatter.end + 1
            title_lines = list_source_lines(source.document, start, source.header_end)
            if header and title_lines and start == 1:
                header.append("")
            return header + title_lines
        if sections and sections[0].scopes and sections[0].scopes[0].level == 1:
            return header
        title = self._context.root.title
        if not title or title.casefold().endswith(".md"):
            title = posixpath.basename(path)
        return [*header, "", f"# {title}"] if header else [f"# {title}"]

    def _find_renamed_source(self, sections: Sequence[Section]) -> ParsedFile | None:
        """Return the file that is removed and whose first section starts `sections`, if any."""
        source = self._context.sources[sections[0].document.name] if sections else None
        if source and self._is_emptied(source) and source.sections[0] is sections[0]:
            return source
        return None

    def _get_heading_triggers(self, sections: Sequence[Section]) -> dict[Scope, Triggers]:
        """Merge the triggers of the sections that share a heading."""
        merged: dict[TitleKeys, Triggers] = {}
        for section in sections:
            triggers = self._assignment.placements[section].triggers
            merged[section.title_keys] = merged.get(section.title_keys, Triggers()).merge(triggers)
        return {
            section.heading: merged[section.title_keys]
            for section in sections
            if section.heading and merged[section.title_keys] != section.triggers
        }

    def _is_changed(self, file: OutputFile) -> bool:
        source = self._context.sources.get(file.path)
        if source is None or file.heading_triggers:
            return True
        if file.header != list_source_lines(source.document, 1, source.header_end):
            return True
        return [s for s in file.sections if not is_routing_table(s)] != [
            section for section in source.sections if not is_routing_table(section)
        ]

    def _is_emptied(self, source: ParsedFile) -> bool:
        is_root = source is self._context.root
        return not is_root and bool(source.sections) and source.path not in self._layout.files

    def _record_fallback_anchors(
        self, source: ParsedFile, root_archive: str, accepted_secrets: Sequence[str]
    ) -> None:
        """Archive `source` if it loses text, and record the headings that are not rendered."""
        archive = root_archive
        is_dropped = any(section not in self._paths for section in source.sections)
        if is_dropped and source is not self._context.root:
            validate_no_secrets(self._plan, self._context.setup, source.document, accepted_secrets)
            archive = plan_archive(self._plan, self._context.setup, source.document)[0]
        anchors = get_heading_anchors(source.document)
        moved_anchors: dict[Anchor, Anchor] = {}
        for section in reversed(source.sections):
            path = self._paths.get(section, archive)
            for scope in section.scopes:
                for line in anchors.keys() & range(scope.start, scope.end + 1):
                    moved_anchors[source.path, anchors[line]] = (path, anchors[line])
            if self._is_emptied(source):
                moved_anchors[source.path, ""] = (path, "")
        self._rewriter.moved_anchors.update(moved_anchors)

    def _write_file(self, path: str, text: str) -> None:
        if source := self._context.sources.get(path):
            self._plan.write_file(path, source.document.encode_text(text))
        elif self._plan.read_file(path) is None:
            self._plan.create_file(path, text.encode())
        else:
            raise ClaudeMemoryError(f"{path} already exists; choose another file name in the plan")

    def _remove_emptied_files(self) -> list[str]:
        editor = ManifestEditor(self._plan, self._context.setup)
        for file in self._files:
            source = self._find_renamed_source(file.sections)
            if source and file.path not in self._context.sources:
                editor.copy_file_settings(source.path, [file.path])
        paths = [path for path, source in self._context.sources.items() if self._is_emptied(source)]
        for path in paths:
            self._plan.delete_file(path)
            editor.remove_file_settings(path)
        return paths

    def _verify_source(self, source: ParsedFile) -> LineCounts:
        paths = {section: self._paths.get(section) for section in source.sections}
        exempt = {*self._duplicates, *filter(is_routing_table, source.sections)}
        return verify_preservation(self._plan, source, paths, self._rewriter, exempt)


def _build_frontmatter(document: Document | None, triggers: Triggers) -> list[OutputLine]:
    """Return frontmatter with `triggers` and the other fields that `document` has."""
    kept_lines: list[OutputLine] = []
    is_trigger_field = False
    old_lines = document.lines[: document.frontmatter.end][1:-1] if document else []
    for line in old_lines:
        if _FIELD_START.match(line):
            is_trigger_field = bool(_TRIGGER_FIELD.match(line))
        if not is_trigger_field:
            kept_lines.append(line.rstrip("\r\n"))
    fields = {key: list(values) for key, values in triggers._asdict().items()}
    lines = kept_lines + list(format_frontmatter(fields).split("\n")[1:-3])
    return ["---", *lines, "---"] if lines else []
