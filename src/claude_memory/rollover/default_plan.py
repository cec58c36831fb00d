"""Build the deterministic plan that `rollover` uses when it is given no plan file."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from claude_memory.markdown.section_triggers import Triggers
from claude_memory.rollover.assignment import Assignment, build_current_assignment
from claude_memory.rollover.classifier import SectionClassifier
from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.duplicates import DuplicateFinder
from claude_memory.rollover.grouping import fits_limit, group_by_topic
from claude_memory.rollover.layout import (
    LINK_GROWTH_BYTES,
    build_layout,
    create_name_allocator,
    get_startup_limit,
    is_routing_table,
)
from claude_memory.rollover.rendering import measure_sections
from claude_memory.rollover.sections import Section

EDITING_RULE_NAME = "code-conventions"
MAX_EDITING_BYTES = 16 * 1024
MAX_FITTING_ATTEMPTS = 8
MAX_EXTENSION_COUNT = 8
MIN_EXTENSION_SHARE = 0.02
_SOURCE_EXTENSIONS = frozenset(
    """astro bash c cc cjs clj cpp cs css cxx dart elm erl ex exs fs go groovy h hpp hs java jl js
    jsx kt kts lua m mjs ml mm mts nix php pl ps1 py r rb rs scala scss sh sol sql svelte swift tf
    ts tsx vue zig""".split()  # noqa: SIM905
)


def build_default_assignment(context: RolloverContext) -> Assignment:
    """Assign the sections of an oversized root file. Other files keep theirs."""
    base = build_current_assignment(context)
    duplicates = DuplicateFinder(context)
    movable = []
    for section in context.root.sections:
        if section.is_pinned:
            continue
        if section.is_history:
            base.place_section(section, "archive")
        elif path := duplicates.find_copy(section):
            base.place_section(section, *context.get_file_identity(path))
        else:
            movable.append(section)
    source_patterns = find_source_patterns(context)
    retained_end = next((s.start for s in context.root.sections if is_routing_table(s)), 0)
    classifier = SectionClassifier(movable, retained_end)
    startup_bytes = context.limits.root.warning_bytes
    for _ in range(MAX_FITTING_ATTEMPTS):
        # The size of the routing table is known only after the modules have been chosen.
        assignment = _assign_sections(context, base, classifier, startup_bytes, source_patterns)
        layout = build_layout(context, assignment)
        limit = get_startup_limit(context, layout) - LINK_GROWTH_BYTES
        kept = [s for s in movable if assignment.placements[s].destination == "root"]
        if layout.startup_bytes <= limit or not kept:
            break
        used_bytes = min(startup_bytes, measure_sections(kept).byte_count)
        startup_bytes = used_bytes - (layout.startup_bytes - limit)
    return assignment


def find_source_patterns(context: RolloverContext) -> tuple[str, ...]:
    """Return a pattern for each common extension among the project's source files."""
    if context.directory_patterns:
        return ()  # A nested instruction file itself loads only when a file is touched.
    extensions = (posixpath.splitext(path)[1][1:] for path in context.project_files)
    counts = Counter(extension for extension in extensions if extension in _SOURCE_EXTENSIONS)
    return tuple(
        f"**/*.{extension}"
        for extension, count in counts.most_common(MAX_EXTENSION_COUNT)
        if count >= MIN_EXTENSION_SHARE * counts.total()
    )


def _assign_sections(
    context: RolloverContext,
    base: Assignment,
    classifier: SectionClassifier,
    startup_bytes: int,
    source_patterns: tuple[str, ...],
) -> Assignment:
    assignment = Assignment(dict(base.placements), dict(base.file_triggers))
    files = base.group_by_file()
    allocator = create_name_allocator(context)
    editing_name = EDITING_RULE_NAME
    editing_bytes = MAX_EDITING_BYTES if source_patterns else 0
    if existing_sections := files.get(("rule", editing_name)):
        editing_bytes -= measure_sections(existing_sections).byte_count
    else:
        editing_name = allocator.allocate_name(editing_name, "editing-rules").removesuffix(".md")
    startup, editing = classifier.classify_sections(startup_bytes, editing_bytes)
    if editing:
        assignment.file_triggers.setdefault(("rule", editing_name), Triggers(paths=source_patterns))
    remaining = []
    for section in classifier.sections:
        if section in editing:
            assignment.place_section(section, "rule", editing_name)
        elif section not in startup:
            remaining.append(section)
    new_sections = _extend_modules(context, assignment, remaining)
    loaded_titles = {section.top_title for section in startup | editing}
    for group in group_by_topic(new_sections, context.limits.module, loaded_titles):
        name = allocator.allocate_name(*group.names).removesuffix(".md")
        for section in group.sections:
            assignment.place_section(section, "module", name)
    return assignment


def _extend_modules(
    context: RolloverContext, assignment: Assignment, sections: Sequence[Section]
) -> list[Section]:
    """Assign each topic to the module that already has it, and return the other sections."""
    files = assignment.group_by_file()
    names_by_title = {
        section.titles[0].casefold(): name
        for (kind, name), members in files.items()
        for section in members
        if kind == "module" and section.titles
    }
    unassigned = []
    for title, run in groupby(sections, lambda section: section.top_title.casefold()):
        topic = list(run)
        name = names_by_title.get(title)
        if name and fits_limit([*files["module", name], *topic], context.limits.module):
            files["module", name] += topic
            for section in topic:
                assignment.place_section(section, "module", name)
        else:
            unassigned += topic
    return unassigned
