"""Format the block at the end of a root file that says which file to read for which task."""

import contextlib
import posixpath
import re
import textwrap
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from claude_memory.claude_code.settings import SHARED_SETTINGS
from claude_memory.core import git
from claude_memory.core.errors import UnreadableError
from claude_memory.core.project_paths import get_archive_directory
from claude_memory.install.install_source import format_install_hint, get_install_source
from claude_memory.markdown.document import Document
from claude_memory.markdown.escaping import escape_markdown
from claude_memory.markdown.links import format_link_target
from claude_memory.markdown.markers import ROUTING_MARKER, find_managed_block, format_marker
from claude_memory.project.setup import ProjectSetup
from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.cross_references import CrossReference
from claude_memory.rollover.sections import Section, clean_title, count_bytes
from claude_memory.transaction.plan import Plan

MAX_ROW_COUNT = 30
MAX_LINE_CHARS = 78  # markdownlint allows 80, and a longer line only if it ends in one long word.
DESCRIPTION_LINE_BYTES = 74
LARGE_FILE_BYTES = 8000
MAX_CONTINUED_TITLES = 6
_HISTORY_SENTENCE = "For dated logs, search"


class Route(NamedTuple):
    path: str
    description: str  # The tasks or topics for which to read it.


class TableNotes(NamedTuple):
    """What a reader of the root file could not tell from its text."""

    references: Sequence[CrossReference]
    continued_titles: Sequence[str]  # Sections that are only partly in the root file.
    has_history: bool


def mentions_history(document: Document) -> bool:
    """Return whether an earlier rollover of `document` reported archived logs."""
    return has_routing_table(document) and _HISTORY_SENTENCE in document.text


def has_routing_table(document: Document) -> bool:
    """Unlike `find_managed_block`, this accepts a `document` with conflict markers."""
    start_marker = format_marker(ROUTING_MARKER, "start")
    return any(line.rstrip() == start_marker for line in document.lines)


def _list_topics(sections: Iterable[Section], shared_titles: Container[str] = ()) -> list[str]:
    """Return the titles of `sections`, outermost first.

    One of `shared_titles` is also in another file, so it is listed only if nothing follows it.
    """
    titles: list[tuple[int, str]] = []
    for section in sections:
        path = [title for title in section.titles[:-1] if title not in shared_titles]
        path += section.titles[-1:]
        if not path or (path[-1] in shared_titles and _has_bold_label(section)):
            path.append(section.label)
        titles += enumerate(path)
    titles.sort(key=lambda item: item[0])
    cleaned = (clean_title(title) for _, title in titles)
    return list(dict.fromkeys(title for title in cleaned if title))


def _has_bold_label(section: Section) -> bool:
    """Return False for a truncated label, which is half a sentence."""
    _, label, rest = section.text[:200].partition(f"**{section.label}")
    return bool(section.label and label) and "**" in rest[:3]


def describe_sections(sections: Sequence[Section], shared_titles: Container[str] = ()) -> str:
    """Return a row's text. A large file, or one with several topics, gets two lines."""
    has_several_topics = len({section.titles[:1] for section in sections}) > 1
    line_count = 2 if has_several_topics or count_bytes(sections) > LARGE_FILE_BYTES else 1
    return join_phrases(_list_topics(sections, shared_titles), line_count)


def format_routing_table(
    context: RolloverContext, routes: Sequence[Route], notes: TableNotes
) -> str:
    """Return the text between the block's markers."""
    max_row_count = min(MAX_ROW_COUNT, (context.limits.root.warning_lines or 1000) // 5)
    imports = [r.path for r in routes if context.is_imported_rule(r.path)]
    lines = ["", "## Project memory", ""]
    lines += ["Before you work on one of these, read its file:", ""]
    for route in routes[:max_row_count]:
        lines += _format_row(context.root_path, route.description, route.path)
    if len(routes) > max_row_count or not routes:
        lines += _format_row(context.root_path, "Anything else", context.setup.manifest.index_file)
    lines.append("")
    lines += _format_notes(context, notes)
    lines += _wrap_text(
        "Add new notes to those files. Only rules for every task belong in this one."
    )
    if hint := _get_install_hint(context):
        lines.append(hint)  # It is not wrapped, so that its commands can be copied.
    for path in imports:
        lines += ["", f"@{format_link_target(context.root_path, path)}"]
    return "\n".join(lines) + "\n\n"


def _format_notes(context: RolloverContext, notes: TableNotes) -> list[str]:
    """Return the lines of one paragraph. A path always ends its line, as markdownlint requires."""
    lines = []
    for _, title, path in notes.references:
        lines += _wrap_text(f'The section "{escape_markdown(title, "_*")}" is now in')
        lines[-1] += f" {_format_link(context.root_path, path)}."
    if titles := [title for title in notes.continued_titles if title]:
        names = "; ".join(titles[:MAX_CONTINUED_TITLES])
        if len(titles) > MAX_CONTINUED_TITLES:
            names += " and others"
        lines += _wrap_text(f"Those files also have more of: {escape_markdown(names, '_*')}.")
    if notes.has_history:
        lines.append(f"{_HISTORY_SENTENCE} `{get_archive_directory(context.setup.memory_dir)}/`.")
    return lines


def plan_row_replacement(
    plan: Plan, setup: ProjectSetup, path: str, files: Mapping[str, Sequence[Section]]
) -> None:
    """Replace the row for `path` in each routing table with one row for each of `files`."""
    for root_path in setup.manifest.bootstraps:
        with contextlib.suppress(UnreadableError):  # `check` reports a damaged table.
            document = plan.read_document(root_path)
            start, end = find_managed_block(document, ROUTING_MARKER) or (0, 0)
            link = f"]({format_link_target(root_path, path)})"
            for block in document.blocks:
                is_row = block.kind == "item" and start < block.start < end
                if is_row and link in document.get_text(block.start, block.end):
                    rows = [
                        line + document.newline
                        for file_path, sections in files.items()
                        for line in _format_row(root_path, describe_sections(sections), file_path)
                    ]
                    lines = document.lines[: block.start - 1] + rows + document.lines[block.end :]
                    plan.write_file(root_path, document.encode_text("".join(lines)))


def _format_row(root_path: str, description: str, path: str) -> list[str]:
    lines = _wrap_text(f"- {escape_markdown(description, '_*')}:", indent="  ")
    lines[-1] += f" {_format_link(root_path, path)}"
    return lines


def _format_link(root_path: str, path: str) -> str:
    name = re.sub(r"[\[\]]", "", posixpath.basename(path).removesuffix(".md"))
    return f"[{name}]({format_link_target(root_path, path)})"


def join_phrases(phrases: Sequence[str], line_count: int = 1) -> str:
    """Return the first of `phrases`, and as many others as fit in `line_count` lines."""
    description, *others = [phrase.rstrip(".:： ") for phrase in phrases] or ["General notes"]
    for phrase in others:
        if len(f"{description}; {phrase}".encode()) <= line_count * DESCRIPTION_LINE_BYTES:
            description += f"; {phrase}"
    return description


def _wrap_text(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text,
        MAX_LINE_CHARS,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _get_install_hint(context: RolloverContext) -> str:
    """Where git ignores the settings, a clone has no hook that could print the hint."""
    if context.directory_patterns:
        return ""
    if not git.get_ignore_rules(context.plan.root, [SHARED_SETTINGS]):
        return ""
    hint = format_install_hint(get_install_source())
    return f"To have them delivered automatically, {hint}, then `claude_memory init` here."
