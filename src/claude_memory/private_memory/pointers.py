"""Parses and edits pointers to entries: the rows of ALIASES.md and the links of INDEX.md."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote, unquote

from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import (
    LineEdit,
    apply_edits,
    build_append_edit,
    build_list_item_edit,
    split_sections,
)
from claude_memory.markdown.links import find_links
from claude_memory.private_memory.entries import PrivateEntry, name_key
from claude_memory.private_memory.home import ALIASES_FILE, INDEX_FILE
from claude_memory.transaction.plan import Plan

MAX_INDEX_LINES = 50
HEADING_BY_PROJECT_STATE = {"active": "Active Projects", "paused": "Paused Projects"}
ALIAS_TABLE_HEADER = ["| Alias | File |", "|---|---|"]
# A table row, or a list item with a colon or an arrow.
_ALIAS_ROW_PATTERN = re.compile(
    r"\s*(?:[-*+] +|\|)?(?P<names>[^|]{1,200}?)(?:\||→|[-=]>|: )\s*(?:\[[^|]{0,200}\]\(|`)?"
    r"(?P<path>[^|`()\[\]]{1,300}\.md)(?:#(?P<anchor>[^|`)\r\n]*))?",
    re.IGNORECASE,
)
_LINK_PATTERN = re.compile(r"\[(?P<label>(?:[^][]|\[[^][]*\])*)\]\((?P<target>[^()]*)\)")
_LIST_MARKER_PATTERN = re.compile(r"^\s*(?:[-*+]|\d+[.)]) ")


class Pointer(NamedTuple):
    source_path: str  # ALIASES_FILE or INDEX_FILE.
    line_number: int
    names: list[str]
    raw_path: str  # The target path exactly as the line spells it.
    anchor: str  # Selects one entry of a preferences file.

    @property
    def path(self) -> str:
        return posixpath.normpath(unquote(self.raw_path).replace("\\", "/"))

    def is_pointer_to(self, entry: PrivateEntry) -> bool:
        if self.path.casefold() != entry.path.casefold():
            return False
        return entry.is_whole_file or not self.anchor or entry.has_name(self.anchor)


def parse_aliases(document: Document) -> list[Pointer]:
    aliases = []
    for block in document.blocks:
        if block.kind in ("code", "comment"):
            continue
        for line_number in range(block.start, block.end + 1):
            if row := _ALIAS_ROW_PATTERN.match(document.lines[line_number - 1]):
                names = _split_alias_names(row["names"])
                raw_path = row["path"].strip()
                anchor = (row["anchor"] or "").strip()
                aliases.append(Pointer(ALIASES_FILE, line_number, names, raw_path, anchor))
    return aliases


def parse_index_pointers(document: Document) -> list[Pointer]:
    pointers = []
    for link in find_links(document):
        raw_path = link.target.partition("#")[0]
        if raw_path.lower().endswith(".md") and "://" not in raw_path:
            text_before_target = document.lines[link.line - 1][: link.start]
            label = text_before_target.rpartition("[")[2].rstrip("](<")
            pointers.append(Pointer(INDEX_FILE, link.line, [label], raw_path, link.anchor))
    return pointers


def list_aliases(plan: Plan) -> list[Pointer]:
    return parse_aliases(plan.read_document(ALIASES_FILE))


def list_index_pointers(plan: Plan) -> list[Pointer]:
    return parse_index_pointers(plan.read_document(INDEX_FILE))


def list_pointers(plan: Plan) -> list[Pointer]:
    return list_aliases(plan) + list_index_pointers(plan)


def read_pointer_line(plan: Plan, pointer: Pointer) -> str:
    """Return the line that contains `pointer`, without its line ending."""
    return plan.read_document(pointer.source_path).lines[pointer.line_number - 1].rstrip("\r\n")


def has_multiple_links(line: str) -> bool:
    return line.count("](") > 1


def format_index_line(entry: PrivateEntry) -> str:
    label = re.sub(r"[][<>`]", "", entry.name)
    return f"- [{label}]({quote(entry.path)})"


def extract_annotation(index_line: str) -> str:
    """Return the text of `index_line` other than its list marker and link."""
    text = _LINK_PATTERN.sub("", _LIST_MARKER_PATTERN.sub("", index_line))
    return text.strip(" \t—–-:|*")


def has_other_text(plan: Plan, pointer: Pointer) -> bool:
    """Return whether deleting the line of `pointer` would delete more than the pointer."""
    line = read_pointer_line(plan, pointer)
    if pointer.source_path == ALIASES_FILE and (row := _ALIAS_ROW_PATTERN.match(line)):
        return any(char.isalnum() for char in line[row.end() :])
    return has_multiple_links(line) or bool(extract_annotation(line))


def plan_annotation_copy(plan: Plan, index_line: str, entry_path: str) -> None:
    """Append the annotation of `index_line`, if it has one, to the file `entry_path`."""
    if annotation := extract_annotation(index_line):
        document = plan.read_document(entry_path)
        edit = build_append_edit(document, [f"From the index: {annotation}"])
        plan.write_file(entry_path, apply_edits(document, [edit]))


def plan_alias_row(plan: Plan, alias: str, entry: PrivateEntry) -> None:
    """Append a row for `alias` to the last table of ALIASES.md, or to a new table."""
    document = plan.read_document(ALIASES_FILE)
    anchor = "" if entry.is_whole_file else f"#{name_key(entry.name)}"
    row = f"| {alias} | {entry.path}{anchor} |"
    tables = [block for block in document.blocks if block.kind == "table"]
    if tables:
        edit = LineEdit.insert_after(tables[-1].end, [row])
    else:
        edit = build_append_edit(document, [*ALIAS_TABLE_HEADER, row])
    plan.write_file(ALIASES_FILE, apply_edits(document, [edit]))


def plan_index_line(plan: Plan, heading: str, line: str) -> bool:
    """Add `line` under `heading` in INDEX.md. Return False if that exceeds MAX_INDEX_LINES."""
    document = plan.read_document(INDEX_FILE)
    sections = split_sections(document)
    section = next((item for item in sections if name_key(item.title) == name_key(heading)), None)
    data = apply_edits(document, [build_list_item_edit(document, section, heading, line)])
    if len(Document(data).lines) > MAX_INDEX_LINES:
        return False
    plan.write_file(INDEX_FILE, data)
    return True


def plan_retarget(plan: Plan, pointer: Pointer, new_path: str) -> None:
    """Change the target of `pointer` to `new_path`. Line numbers stay valid."""
    if pointer.source_path == INDEX_FILE:
        new_path = quote(new_path)
    line = read_pointer_line(plan, pointer)
    _plan_line_replacement(plan, pointer, new_path.join(_compile_path_pattern(pointer).split(line)))


def plan_unlink(plan: Plan, pointer: Pointer) -> None:
    """Replace the link of `pointer` with its label. Line numbers stay valid."""
    path_pattern = _compile_path_pattern(pointer)

    def replace_link(link: re.Match[str]) -> str:
        return link["label"] if path_pattern.search(link["target"]) else link[0]

    line = _LINK_PATTERN.sub(replace_link, read_pointer_line(plan, pointer))
    _plan_line_replacement(plan, pointer, line)


def plan_removal(plan: Plan, pointers: Iterable[Pointer]) -> None:
    """Delete the lines that contain `pointers`."""
    locations = {(pointer.source_path, pointer.line_number) for pointer in pointers}
    for source_path in sorted({path for path, _ in locations}):
        edits = [LineEdit(number, number) for path, number in locations if path == source_path]
        plan.write_file(source_path, apply_edits(plan.read_document(source_path), edits))


def _compile_path_pattern(pointer: Pointer) -> re.Pattern[str]:
    """Match the path of `pointer`, but not as the suffix of a longer path."""
    return re.compile(rf"(?<![\w./%-]){re.escape(pointer.raw_path)}")


def _plan_line_replacement(plan: Plan, pointer: Pointer, line: str) -> None:
    document = plan.read_document(pointer.source_path)
    edit = LineEdit(pointer.line_number, pointer.line_number, [line])
    plan.write_file(pointer.source_path, apply_edits(document, [edit]))


def _split_alias_names(text: str) -> list[str]:
    names = [part.strip(" \t*`\"'") for part in re.split("[,，、]", text)]
    return [name for name in names if name]
