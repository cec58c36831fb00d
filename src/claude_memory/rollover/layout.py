"""Turn an assignment into the list of sections for each path, including the root's overflow."""

import posixpath
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from claude_memory.markdown.section_triggers import Triggers
from claude_memory.project.limits import TextSize
from claude_memory.rollover.assignment import Assignment, FileId
from claude_memory.rollover.classifier import is_essential, score_title
from claude_memory.rollover.context import FileKind, RolloverContext
from claude_memory.rollover.cross_references import find_separated_references
from claude_memory.rollover.rendering import measure_sections
from claude_memory.rollover.routing_table import (
    Route,
    TableNotes,
    describe_sections,
    format_routing_table,
    join_phrases,
    mentions_history,
)
from claude_memory.rollover.sections import Section, clean_title
from claude_memory.text.slugs import NameAllocator

MAX_REFERENCES = 8
OVERFLOW_RULE_NAME = "project-rules"
INBOX_RESERVE = TextSize(1800, 11)  # For the records that `record` adds to the root file.
LINK_GROWTH_BYTES = 400  # For links that get longer when their targets move.
MIN_STARTUP_BYTES = 4096  # What rules may use if pinned text alone fills the limit.


@dataclass
class FileLayout:
    kind: FileKind
    triggers: Triggers
    is_always_loaded: bool
    sections: list[Section] = field(default_factory=list)


@dataclass
class Layout:
    root_sections: list[Section]
    files: dict[str, FileLayout]
    has_history: bool  # Whether some text is only in the archive.
    routing_table: str = ""
    fixed_bytes: int = 0  # The header, the pinned sections and the routing table.
    startup_bytes: int = 0  # The root file and the always-loaded files.

    def get_section_paths(self, root_path: str) -> dict[Section, str]:
        paths = dict.fromkeys(self.root_sections, root_path)
        for path, file in self.files.items():
            paths.update(dict.fromkeys(file.sections, path))
        return paths

    def list_startup_sections(self) -> list[Section]:
        """Return the sections that load at start, except for managed blocks."""
        sections = list(self.root_sections)
        for file in self.files.values():
            if file.is_always_loaded:
                sections += file.sections
        return [section for section in sections if not section.is_managed]


def build_layout(context: RolloverContext, assignment: Assignment) -> Layout:
    placements = assignment.placements.items()
    root_sections = [s for s, placement in placements if placement.destination == "root"]
    has_history = any(placement.destination == "archive" for _, placement in placements)
    layout = Layout(root_sections, {}, has_history or mentions_history(context.root.document))
    for file_id, sections in assignment.group_by_file().items():
        triggers = assignment.file_triggers.get(file_id, Triggers())
        _get_file(context, layout, file_id, triggers).sections += sections
    layout.routing_table = _build_routing_table(context, layout)
    if not _fits_root(context, layout, layout.root_sections, TextSize(0, 0)):
        _move_overflow(context, layout)
    pinned_sections = [section for section in layout.root_sections if section.is_pinned]
    layout.fixed_bytes = _measure_root(context, layout, pinned_sections).byte_count
    layout.startup_bytes = _measure_root(context, layout, layout.root_sections).byte_count
    for file in layout.files.values():
        if file.is_always_loaded:
            layout.startup_bytes += measure_sections(file.sections).byte_count
    return layout


def get_startup_limit(context: RolloverContext, layout: Layout) -> int:
    """Return the bytes that may load at start."""
    limit = context.limits.root.warning_bytes
    if layout.fixed_bytes > limit * 0.9:
        return layout.fixed_bytes + MIN_STARTUP_BYTES
    return limit


def create_name_allocator(context: RolloverContext) -> NameAllocator:
    """Return an allocator of names that no rule or module has."""
    directories = [context.module_directory, context.rule_directory, context.setup.memory_dir]
    return NameAllocator(
        path.name for directory in directories for path in (context.plan.root / directory).glob("*")
    )


def _get_file(
    context: RolloverContext, layout: Layout, file_id: FileId, triggers: Triggers
) -> FileLayout:
    kind, name = file_id
    path = context.get_file_path(kind, name, triggers)
    if path not in context.sources and not triggers.paths:
        triggers = triggers._replace(paths=context.directory_patterns)
    file = FileLayout(kind, triggers, context.is_always_loaded(kind, triggers))
    return layout.files.setdefault(path, file)


def _move_overflow(context: RolloverContext, layout: Layout) -> None:
    """Move the top-level sections that the root file cannot hold to an always-loaded file."""
    topics = [list(run) for _, run in groupby(layout.root_sections, _get_topic_key)]
    kept = {section for section in layout.root_sections if section.is_pinned}
    movable_topics = [topic for topic in topics if not topic[0].is_pinned]
    if not movable_topics:
        return
    overflow = next((file for file in layout.files.values() if file.is_always_loaded), None)
    if overflow is None:
        used_names = [posixpath.basename(path) for path in layout.files]
        allocator = create_name_allocator(context)
        name = allocator.allocate_name(OVERFLOW_RULE_NAME, "general-rules")
        while name in used_names:
            name = allocator.allocate_name("general-rules")
        overflow = _get_file(context, layout, ("rule", name.removesuffix(".md")), Triggers())
        layout.routing_table = _build_routing_table(context, layout)
    reserve = _get_inbox_reserve(context)
    movable_topics.sort(key=_rank_topic)
    for topic in movable_topics:
        sections = [s for s in layout.root_sections if s in kept or s in topic]
        if _fits_root(context, layout, sections, reserve):
            kept.update(topic)
    overflow.sections += [section for section in layout.root_sections if section not in kept]
    layout.root_sections = [section for section in layout.root_sections if section in kept]
    # The references between the root file and the overflow are known only now.
    previous_table = layout.routing_table
    layout.routing_table = _build_routing_table(context, layout)
    if not _fits_root(context, layout, layout.root_sections, TextSize(0, 0)):
        layout.routing_table = previous_table


def _get_inbox_reserve(context: RolloverContext) -> TextSize:
    is_project_root = context.root_path == context.setup.inventory.metadata.root_file
    has_capacity = context.limits.root.warning_bytes >= 4 * INBOX_RESERVE.byte_count
    if is_project_root and has_capacity and context.limits.inbox_records:
        return INBOX_RESERVE
    return TextSize(0, 0)


def _rank_topic(topic: list[Section]) -> tuple[bool, float]:
    """Sort the overview and the commands first, and then the titles that announce rules."""
    return not any(map(is_essential, topic)), -score_title(topic[0].top_title)


def _get_topic_key(section: Section) -> object:
    return section.titled_scopes[:1] or section, section.is_pinned


def _fits_root(
    context: RolloverContext, layout: Layout, sections: list[Section], reserve: TextSize
) -> bool:
    size = _measure_root(context, layout, sections)
    byte_count = size.byte_count + max(reserve.byte_count, LINK_GROWTH_BYTES)
    total = TextSize(byte_count, size.line_count + reserve.line_count)
    return total.get_limit_status(context.limits.root.model_dump()) == "ok"


def _measure_root(context: RolloverContext, layout: Layout, sections: list[Section]) -> TextSize:
    header = context.root.document.get_text(1, context.root.header_end)
    markers = "<!-- claude_memory:bootstrap:start -->\n" * 2
    fixed = TextSize.from_bytes(f"{header}\n{markers}{layout.routing_table}".encode())
    size = measure_sections(section for section in sections if not is_routing_table(section))
    return TextSize(fixed.byte_count + size.byte_count, fixed.line_count + size.line_count)


def is_routing_table(section: Section) -> bool:
    return section.is_managed and section.text.startswith("<!-- claude_memory:bootstrap:start")


def _build_routing_table(context: RolloverContext, layout: Layout) -> str:
    paths = layout.get_section_paths(context.root_path)
    references = find_separated_references(layout.list_startup_sections(), paths, context.root_path)
    notes = TableNotes(
        list({reference.title: reference for reference in references}.values())[:MAX_REFERENCES],
        _list_continued_titles(layout),
        layout.has_history,
    )
    return format_routing_table(context, _list_routes(layout), notes)


def _list_continued_titles(layout: Layout) -> list[str]:
    """Return the top-level titles in the root file that also have text in a file loaded later."""
    files = [file for file in layout.files.values() if not file.is_always_loaded]
    moved_titles = {section.titles[:1] for file in files for section in file.sections}
    titles = (section.titles[:1] for section in layout.root_sections if not section.is_managed)
    return [clean_title(t[0]) for t in dict.fromkeys(titles) if t and t in moved_titles]


def _list_routes(layout: Layout) -> list[Route]:
    section_lists = [layout.root_sections, *(file.sections for file in layout.files.values())]
    title_counts = Counter(
        title for sections in section_lists for title in {t for s in sections for t in s.titles}
    )
    shared_titles = {title for title, count in title_counts.items() if count > 1}
    routes = []
    files = sorted(
        layout.files.items(), key=lambda i: (not i[1].is_always_loaded, i[1].kind != "rule")
    )
    for path, file in files:
        if file.triggers.when:
            description = join_phrases(file.triggers.when)
        elif file.is_always_loaded:
            description = "Any task"
        elif file.kind == "rule":
            description = f"Editing code; {describe_sections(file.sections, shared_titles)}"
        else:
            description = describe_sections(file.sections, shared_titles)
        routes.append(Route(path, description))
    return routes
