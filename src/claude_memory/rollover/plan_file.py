"""Write and read the editable YAML form of a rollover plan."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn, cast, get_args

import yaml

from claude_memory.core.errors import UnreadableError, format_suggestion
from claude_memory.core.hashing import compute_blob_id
from claude_memory.markdown.document import Document
from claude_memory.markdown.section_triggers import Triggers
from claude_memory.rollover.assignment import Assignment, Destination, FileId, Placement
from claude_memory.rollover.context import FileKind, RolloverContext
from claude_memory.rollover.layout import is_routing_table
from claude_memory.rollover.sections import ParsedFile, Section
from claude_memory.text.slugs import NameAllocator, normalize_file_name

MAX_HEADING_CHARS = 90
MAX_NAME_BYTES = 100
MAX_NESTING_DEPTH = 8
DESTINATIONS: tuple[Destination, ...] = get_args(Destination.__value__)
_FILE_MAPS: dict[str, FileKind] = {"rules": "rule", "modules": "module"}
_ROW_KEYS = ("lines", "heading", "bytes", "pinned", "to", "file", *Triggers._fields)
_PLAIN_SCALAR = re.compile(r"[^\W\d_][\w ./>-]*(?<! )")
PLAN_FILE_TITLE = "# A rollover plan."
_HELP = """\
{title} Edit it, then preview it with `claude_memory rollover --plan THIS_FILE`.
# Each row is one section. Keep every row, and change only `to`, `file` and the triggers.
#   to: root     loads at start ({budget:,} bytes in all, including the routing table)
#   to: rule     loads when a file that matches the rule's `paths` is touched; needs `file`
#   to: module   is delivered when a task needs it; needs `file`
#   to: archive  is found only by search; for dated logs
# A row, a rule or a module can have these triggers:
#   when: ["add a column"]    paths: ["db/**"]    commands: ["git commit"]
"""


def format_plan_file(context: RolloverContext, assignment: Assignment) -> str:
    lines = [_HELP.format(title=PLAN_FILE_TITLE, budget=context.limits.root.warning_bytes).rstrip()]
    file_ids = assignment.group_by_file()
    for key, kind in _FILE_MAPS.items():
        lines.append(f"{key}:")
        for file_id in (file_id for file_id in file_ids if file_id[0] == kind):
            triggers = assignment.file_triggers.get(file_id, Triggers())
            lines.append(f"  {_format_scalar(file_id[1])}: {_format_mapping(triggers._asdict())}")
    lines.append("sources:")
    for source in context.sources.values():
        lines.append(f"  - path: {_format_scalar(source.path)}")
        lines.append(f'    checksum: "{_compute_checksum(source.document)}"')
        lines.append("    sections:")
        for section in _list_row_sections(source):
            lines.append(f"      - {_format_row(section, assignment.placements[section])}")
    return "\n".join(lines) + "\n"


class PlanFile:
    """A plan file whose YAML syntax is valid. Errors give the line of the offending entry."""

    def __init__(self, document: Document) -> None:
        self._name = document.name
        self._fields = self._read_mapping(self._parse_yaml(document.text), (*_FILE_MAPS, "sources"))
        self._sources = [
            (node, self._read_mapping(node, ("path", "checksum", "sections")))
            for node in self._read_list(self._fields.get("sources"))
        ]
        if not self._sources:
            raise UnreadableError(self._name, "has no `sources`; write it with --write-plan")

    @property
    def root_path(self) -> str:
        node, fields = self._sources[0]
        return self._read_required_string(node, fields, "path")

    def build_assignment(self, context: RolloverContext, current: Assignment) -> Assignment:
        """Return the plan's assignment. Files that the plan omits keep that of `current`."""
        assignment = Assignment(dict(current.placements), dict(current.file_triggers))
        entries = dict(self._iterate_file_entries())
        for file_id, node in entries.items():
            fields = self._read_mapping(node, Triggers._fields)
            assignment.file_triggers[file_id] = self._read_triggers(fields)
        for node, fields in self._sources:
            source = self._find_source(context, node, fields)
            for row, section, placement in self._iterate_rows(source, node, fields):
                self._validate_placement(row, section, placement, current)
                if (
                    placement.destination == "rule"
                    and placement.file_id not in assignment.file_triggers
                ):
                    self._raise_error(
                        row,
                        f"rule `{placement.name}` is missing from `rules`; add it with its `paths`",
                    )
                assignment.placements[section] = placement
        used_ids = assignment.group_by_file()
        for file_id, node in entries.items():
            is_edited = assignment.file_triggers[file_id] != current.file_triggers.get(file_id)
            if file_id not in used_ids and is_edited and any(assignment.file_triggers[file_id]):
                self._raise_error(
                    node, f"no row goes to {file_id[0]} `{file_id[1]}`; rename or delete it"
                )
        names = [normalize_file_name(name) for _, name in used_ids]
        for kind, name in used_ids.keys() - current.file_triggers.keys():
            if names.count(normalize_file_name(name)) > 1:
                raise UnreadableError(
                    self._name, f"{kind} `{name}` has the name of another file; rename one"
                )
        return assignment

    def _iterate_file_entries(self) -> Iterator[tuple[FileId, yaml.Node]]:
        for key, kind in _FILE_MAPS.items():
            for name, node in self._read_mapping(self._fields.get(key)).items():
                yield (kind, name.removesuffix(".md")), node

    def _find_source(
        self, context: RolloverContext, node: yaml.Node, fields: Mapping[str, yaml.Node]
    ) -> ParsedFile:
        path = self._read_required_string(node, fields, "path")
        checksum = self._read_required_string(node, fields, "checksum")
        source = context.sources.get(path)
        if source is None or _compute_checksum(source.document) != checksum:
            self._raise_error(
                node, f"{path} has changed since this plan was written; write a new plan"
            )
        return source

    def _iterate_rows(
        self, source: ParsedFile, node: yaml.Node, fields: Mapping[str, yaml.Node]
    ) -> Iterator[tuple[yaml.Node, Section, Placement]]:
        sections = {section.line_range: section for section in _list_row_sections(source)}
        remaining = dict(sections)
        for row in self._read_list(fields.get("sections")):
            row_fields = self._read_mapping(row, _ROW_KEYS)
            line_range = self._read_required_string(row, row_fields, "lines")
            if line_range not in sections:
                self._raise_error(
                    row,
                    f"lines {line_range} are not a section; rows cannot be divided or joined",
                )
            if line_range not in remaining:
                self._raise_error(row, f"lines {line_range} appear in two rows; delete one")
            yield row, remaining.pop(line_range), self._read_placement(row, row_fields)
        for line_range, section in remaining.items():
            self._raise_error(
                node,
                f"lines {line_range} ({_format_heading(section)}) have no row; put it back",
            )

    def _read_placement(self, row: yaml.Node, fields: Mapping[str, yaml.Node]) -> Placement:
        value = self._read_required_string(row, fields, "to")
        if value.lower() not in DESTINATIONS:
            suggestion = format_suggestion(value, list(DESTINATIONS))
            self._raise_error(
                row, f"`to: {value}` is not one of {', '.join(DESTINATIONS)}{suggestion}"
            )
        placement = Placement(cast(Destination, value.lower()), "", self._read_triggers(fields))
        if placement.file_id is None:
            return placement
        name = self._read_required_string(row, fields, "file").removesuffix(".md")
        return placement._replace(name=name)

    def _validate_placement(
        self, row: yaml.Node, section: Section, placement: Placement, current: Assignment
    ) -> None:
        if section.is_pinned and placement[:2] != current.placements[section][:2]:
            self._raise_error(
                row,
                f"lines {section.line_range} have a pin, import or managed block; they cannot move",
            )
        name = placement.name
        if placement.file_id and placement.file_id not in current.file_triggers:
            is_portable = NameAllocator([]).allocate_name(name) == f"{name}.md"
            is_short = len(name.encode()) <= MAX_NAME_BYTES
            if not (is_portable and is_short and re.fullmatch(r"\w[^\s/\\.:*?\"<>|]*", name)):
                self._raise_error(
                    row,
                    f"`file: {name}` is reserved or is not a short name of words and hyphens",
                )

    def _parse_yaml(self, text: str) -> yaml.Node | None:
        try:
            depth = 0
            for event in yaml.parse(text, Loader=yaml.CBaseLoader):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_NESTING_DEPTH:  # The C loader's recursion has no bound.
                    raise UnreadableError(self._name, "is nested too deeply to be a plan")
            return yaml.compose(text, Loader=yaml.CBaseLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or getattr(error, "reason", "")
            message = (
                f"is not valid YAML ({problem}); indent with spaces, and quote globs and phrases"
            )
            raise UnreadableError(self._name, message, mark and mark.line + 1) from None

    def _read_mapping(
        self, node: yaml.Node | None, allowed_keys: tuple[str, ...] = ()
    ) -> dict[str, yaml.Node]:
        if node is None or node.value == "":
            return {}
        if not isinstance(node, yaml.MappingNode):
            self._raise_error(node, "expected `key: value` pairs")
        fields = {}
        for key_node, value_node in node.value:
            key = self._read_string(key_node)
            if key in fields:
                self._raise_error(key_node, f"`{key}` appears twice")
            if allowed_keys and key not in allowed_keys:
                suggestion = format_suggestion(key, list(allowed_keys))
                self._raise_error(
                    key_node, f"unknown key `{key}`{suggestion}; put several values in [...]"
                )
            fields[key] = value_node
        return fields

    def _read_triggers(self, fields: Mapping[str, yaml.Node]) -> Triggers:
        values = []
        for key in Triggers._fields:
            node = fields.get(key)
            items = [node] if isinstance(node, yaml.ScalarNode) else self._read_list(node)
            values.append(tuple(filter(None, map(self._read_string, items))))
        return Triggers(*values)

    def _read_list(self, node: yaml.Node | None) -> list[yaml.Node]:
        if node is None or node.value == "":
            return []
        if not isinstance(node, yaml.SequenceNode):
            self._raise_error(node, "expected a list")
        return list(node.value)

    def _read_required_string(
        self, parent: yaml.Node, fields: Mapping[str, yaml.Node], key: str
    ) -> str:
        if key not in fields or fields[key].value == "":
            self._raise_error(parent, f"`{key}` is missing")
        return self._read_string(fields[key])

    def _read_string(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            self._raise_error(node, "expected a string; put quotes around it")
        return " ".join(node.value.split())

    def _raise_error(self, node: yaml.Node, problem: str) -> NoReturn:
        raise UnreadableError(self._name, problem, node.start_mark.line + 1)


def _list_row_sections(source: ParsedFile) -> list[Section]:
    return [section for section in source.sections if not is_routing_table(section)]


def _compute_checksum(document: Document) -> str:
    return compute_blob_id(document.text.replace("\r\n", "\n").encode())[:12]


def _format_row(section: Section, placement: Placement) -> str:
    fields = {
        "lines": section.line_range,
        "heading": _format_heading(section),
        "bytes": section.byte_count,
        "pinned": section.is_pinned,
        "to": placement.destination,
        "file": placement.name,
    }
    return _format_mapping(fields | placement.triggers._asdict())


def _format_heading(section: Section) -> str:
    titles = [scope.title for scope in section.scopes if scope.title]
    if section.label and not section.is_history:
        titles.append(section.label)
    if section.is_managed:
        titles.append("(managed block)")
    while len(titles) > 1 and len(" > ".join(titles)) > MAX_HEADING_CHARS:
        del titles[0]
    return " > ".join(titles)[:MAX_HEADING_CHARS] or "(opening)"


def _format_mapping(fields: Mapping[str, Any]) -> str:
    items = []
    for key, value in fields.items():
        if value and isinstance(value, str):
            items.append(f"{key}: {value if key == 'lines' else _format_scalar(value)}")
        elif value:
            items.append(f"{key}: {json.dumps(value, ensure_ascii=False)}")
    return "{" + ", ".join(items) + "}"


def _format_scalar(value: str) -> str:
    if _PLAIN_SCALAR.fullmatch(value):
        return value
    printable = "".join(char if char.isprintable() else " " for char in value)
    return json.dumps(printable, ensure_ascii=False)
