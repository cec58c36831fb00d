"""What a rollover does, for its preview and its summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from claude_memory.markdown.section_triggers import Triggers
from claude_memory.project.limits import TextSize
from claude_memory.rollover.assignment import Assignment, Destination
from claude_memory.rollover.classifier import iterate_rule_lines, score_statement
from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.cross_references import find_separated_references
from claude_memory.rollover.edit_load import EditLoad
from claude_memory.rollover.external_references import Formatter, Mention
from claude_memory.rollover.layout import FileLayout, Layout, is_routing_table
from claude_memory.rollover.managed_blocks import find_managed_blocks
from claude_memory.rollover.sections import Section
from claude_memory.rollover.verification import LineCounts
from claude_memory.text.command_inference import infer_section_commands

HISTORY = "history"  # The destination of text that only the archive holds.
MAX_RULE_CHARS = 160
MAX_TRIGGER_VALUES = 3


class WrittenFile(NamedTuple):
    path: str
    size: TextSize
    is_new: bool


class TopLevelSection(NamedTuple):
    title: str
    line: int
    destinations: list[str]


class MovedRule(NamedTuple):
    line: int
    text: str
    destination: str
    trigger: str | None  # What delivers it, besides a match with the prompt.


class PlacedSection(NamedTuple):
    section: Section
    path: str  # Its new file, or HISTORY.
    destination: Destination  # `root` also stands for a rule that loads with the root file.
    written_triggers: Triggers

    @property
    def triggers(self) -> Triggers:
        """The written and inferred triggers. Inference is slow, so it runs on demand."""
        if self.destination == "module":
            return _add_inferred_commands(self.section, self.written_triggers)
        return self.written_triggers


@dataclass
class RolloverReport:
    path: str
    before: TextSize
    after: TextSize
    archives: list[str] = field(default_factory=list)  # Empty if there is nothing to do.
    files: list[WrittenFile] = field(default_factory=list)
    line_counts: LineCounts = field(default_factory=LineCounts)
    filed_record_count: int = 0
    is_nested: bool = False  # The file loads with its directory, not at start.
    pinned_bytes: int = 0
    startup_bytes: int = 0
    previous_startup_bytes: int = 0
    always_loaded_paths: list[str] = field(default_factory=list)  # Besides the root file.
    edit_load: EditLoad | None = None
    sections: list[TopLevelSection] = field(default_factory=list)
    placed_sections: list[PlacedSection] = field(default_factory=list)
    merged_edits: dict[str, int] | None = None
    merged_titles: list[str] = field(default_factory=list)
    conflict_paths: list[str] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    formatters: list[Formatter] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def edit_bytes(self) -> int:
        """The most that is loaded once the agent has read one source file."""
        if self.edit_load is None:
            return self.startup_bytes
        return self.startup_bytes + self.edit_load.byte_count

    @cached_property
    def moved_rules(self) -> list[MovedRule]:
        """The rules that no longer load at start, riskiest first. Only a preview needs them."""
        rules = []
        for placed in self.placed_sections:
            if placed.destination == "root" or placed.section.document.name != self.path:
                continue
            if rule_lines := list(iterate_rule_lines(placed.section)):
                trigger = _describe_trigger(placed)
                for line, text in rule_lines:
                    rules.append(MovedRule(line, text[:MAX_RULE_CHARS], placed.path, trigger))
        rules.sort(
            key=lambda r: (r.destination == HISTORY, bool(r.trigger), -score_statement(r.text))
        )
        return rules

    def add_layout(self, context: RolloverContext, assignment: Assignment, layout: Layout) -> None:
        """Fill in the fields that describe where the root file's sections go."""
        sections = [section for section in context.root.sections if not is_routing_table(section)]
        paths = layout.get_section_paths(self.path)
        self.is_nested = bool(context.directory_patterns)
        self.previous_startup_bytes = _count_startup_bytes(context)
        self.pinned_bytes = sum(len(s.text.encode()) for s in sections if s.is_pinned)
        self.sections = _list_top_level_sections(sections, paths)
        self.placed_sections = list(_iterate_placed_sections(context, assignment, layout))
        self.warnings += _find_syntax_problems(context)
        self.warnings += _format_reference_warnings(sections, layout, self.path)

    def as_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "before": _serialize_size(self.before),
            "after": _serialize_size(self.after),
            "archives": self.archives,
            "modules": [
                {"path": file.path, "size": _serialize_size(file.size), "is_new": file.is_new}
                for file in self.files
            ],
            "lines": {
                "stayed": self.line_counts.stayed,
                "moved": self.line_counts.moved,
                "history": self.line_counts.history,
            },
            "records_filed": self.filed_record_count,
            "pinned_bytes": self.pinned_bytes,
            "startup_bytes": self.startup_bytes,
            "edit_bytes": self.edit_bytes,
            "parts": [
                {"title": section.title, "line": section.line, "goes_to": section.destinations}
                for section in self.sections
            ],
            "rules_leaving": [
                {"line": r.line, "text": r.text, "goes_to": r.destination, "trigger": r.trigger}
                for r in self.moved_rules
            ],
            "edits_carried": self.merged_edits,
            "sections_edited": self.merged_titles,
            "conflicts": self.conflict_paths,
            "mentions": [
                {"path": m.path, "line": m.line, "anchor": m.anchor, "now_in": m.new_path}
                for m in self.mentions
            ],
            "formatters": [
                {"name": formatter.name, "exclude_in": formatter.ignore_file}
                for formatter in self.formatters
            ],
            "notes": self.messages,
            "warnings": self.warnings,
        }


def _serialize_size(size: TextSize) -> dict[str, int]:
    return {"bytes": size.byte_count, "lines": size.line_count}


def _list_top_level_sections(
    sections: list[Section], paths: dict[Section, str]
) -> list[TopLevelSection]:
    entries: dict[object, TopLevelSection] = {}
    for section in sections:
        entry = TopLevelSection(section.top_title or "(opening)", section.first_line, [])
        entry = entries.setdefault(section.titled_scopes[:1] or entry.title, entry)
        if paths.get(section, HISTORY) not in entry.destinations:
            entry.destinations.append(paths.get(section, HISTORY))
    return list(entries.values())


def _count_startup_bytes(context: RolloverContext) -> int:
    """Return the size of the root file and its always-loaded rules, before the rollover."""
    byte_count = len(context.root.document.data)
    for path, source in context.sources.items():
        if source is not context.root:
            kind, _ = context.get_file_identity(path)
            if context.is_always_loaded(kind, context.get_file_triggers(path)):
                byte_count += len(source.document.data)
    return byte_count


def _iterate_placed_sections(
    context: RolloverContext, assignment: Assignment, layout: Layout
) -> Iterator[PlacedSection]:
    """Yield every section of the root file, and those of other files that move."""
    paths = layout.get_section_paths(context.root_path)
    for source in context.sources.values():
        for section in source.sections:
            path = paths.get(section, HISTORY)
            if is_routing_table(section) or (source is not context.root and path == source.path):
                continue
            file = layout.files.get(path)
            if path == HISTORY:
                yield PlacedSection(section, path, "archive", Triggers())
            elif file is None or file.is_always_loaded:
                yield PlacedSection(section, path, "root", Triggers())
            else:
                triggers = _get_written_triggers(section, assignment, file)
                yield PlacedSection(section, path, file.kind, triggers)


def _get_written_triggers(section: Section, assignment: Assignment, file: FileLayout) -> Triggers:
    triggers = assignment.placements[section].triggers.merge(file.triggers)
    if file.kind == "rule":
        return Triggers(paths=file.triggers.paths, commands=triggers.commands)
    return triggers


def _add_inferred_commands(section: Section, triggers: Triggers) -> Triggers:
    if not triggers.commands:
        commands = infer_section_commands(" ".join(section.titles[-1:]), section.text)
        triggers = triggers._replace(commands=tuple(commands))
    return triggers


def _describe_trigger(placed: PlacedSection) -> str | None:
    if placed.destination == "rule":
        description = f"paths {' '.join(placed.triggers.paths)}"
        if placed.triggers.commands:
            description += f"; commands {_join_values(placed.triggers.commands)}"
        return description
    fields = reversed(placed.triggers._asdict().items())
    return "; ".join(f"{key} {_join_values(values)}" for key, values in fields if values) or None


def _join_values(values: Sequence[str]) -> str:
    text = ", ".join(values[:MAX_TRIGGER_VALUES])
    if len(values) > MAX_TRIGGER_VALUES:
        text += f" and {len(values) - MAX_TRIGGER_VALUES} more"
    return text


def _find_syntax_problems(context: RolloverContext) -> Iterator[str]:
    document = context.root.document
    for line in document.structure.stray_fences:
        problem = "this code fence is never closed, so the text after it was read as prose"
        yield f"{document.name}:{line}: {problem}"
    for line in find_managed_blocks(document).unclosed_lines:
        problem = "this start marker has no end marker, so the text after it can move"
        yield f"{document.name}:{line}: {problem}"


def _format_reference_warnings(
    sections: list[Section], layout: Layout, root_path: str
) -> Iterator[str]:
    """Yield a warning for each "see X below" that loads at start while X leaves its file."""
    paths = dict.fromkeys(sections, HISTORY) | layout.get_section_paths(root_path)
    loaded = [s for s in layout.list_startup_sections() if s.document.name == root_path]
    for line, title, path in dict.fromkeys(find_separated_references(loaded, paths, root_path)):
        yield f'{root_path}:{line}: refers to "{title}", which moves to {path}'
