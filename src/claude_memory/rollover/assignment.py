"""A rollover plan in memory: the destination of each section, and the triggers of each file."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from claude_memory.markdown.section_triggers import Triggers
from claude_memory.rollover.context import FileKind, RolloverContext
from claude_memory.rollover.sections import Section

type Destination = Literal["root", "rule", "module", "archive"]
type FileId = tuple[FileKind, str]  # The kind and the name.


class Placement(NamedTuple):
    destination: Destination
    name: str = ""  # Of the rule or module.
    triggers: Triggers = Triggers()

    @property
    def file_id(self) -> FileId | None:
        if self.destination == "rule" or self.destination == "module":
            return self.destination, self.name
        return None


@dataclass
class Assignment:
    placements: dict[Section, Placement] = field(default_factory=dict)
    file_triggers: dict[FileId, Triggers] = field(default_factory=dict)

    def place_section(self, section: Section, destination: Destination, name: str = "") -> None:
        """Set the destination of `section`, and keep the triggers that it has."""
        self.placements[section] = Placement(destination, name, section.triggers)

    def group_by_file(self) -> dict[FileId, list[Section]]:
        groups: dict[FileId, list[Section]] = {}
        for section, placement in self.placements.items():
            if placement.file_id:
                groups.setdefault(placement.file_id, []).append(section)
        return groups


def build_current_assignment(context: RolloverContext) -> Assignment:
    """Return the assignment that moves nothing, except pinned sections back to the root file."""
    assignment = Assignment()
    for section in context.root.sections:
        assignment.place_section(section, "root")
    for path, source in context.sources.items():
        if source is context.root:
            continue
        kind, name = context.get_file_identity(path)
        assignment.file_triggers[kind, name] = context.get_file_triggers(path)
        for section in source.sections:
            if section.is_pinned and not section.is_managed:
                assignment.place_section(section, "root")
            else:
                assignment.place_section(section, kind, name)
    return assignment
