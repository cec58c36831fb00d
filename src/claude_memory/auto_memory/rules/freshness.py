"""Rules for content that goes stale: paths, relative dates and long-unmodified notes."""

import ntpath
import os
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from claude_memory.auto_memory.note import Note
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.repository_context import RepositoryContext
from claude_memory.markdown.document import Document
from claude_memory.stale_references.file_tree import FileTree
from claude_memory.stale_references.path_mentions import (
    PathMention,
    find_path_mentions,
    is_file_name,
)
from claude_memory.stale_references.stale_paths import StalePathFinder
from claude_memory.stale_references.undefined_tasks import UndefinedTaskFinder
from claude_memory.transaction.findings import Finding, Severity

STALE_DAYS = 183
_PERIOD = r"(?:week(?:end)?|month|year|quarter|sprint|(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
_RELATIVE_DATE = re.compile(
    rf"(?<![\w/.-])(?:yesterday|today|tomorrow|tonight|this (?:morning|afternoon)"
    rf"|(?<!the )(?:last|next|this) {_PERIOD}|(?:by|until) (?:mon|tues|wednes|thurs|fri)day"
    r"|(?:day|week|month|year)s? ago|вчера|сегодня|завтра|на (?:прошлой|следующей|этой) неделе"
    r"|gestern|heute|aujourd['’]hui|demain|ayer|ontem)(?![\w/(-]|\.\w)"
    r"|昨天|今天|明天|上周|下周|本周|上个月|下个月|昨日|明日|先週|来週|어제|내일",
    re.IGNORECASE,
)
# Each ASCII match has one of these, which are faster to find.
_DATE_KEYWORDS = (
    "day", "week", "month", "year", "quarter", "sprint", "tomorrow", "tonight", "morning",
    "afternoon", "gestern", "heute", "aujourd", "demain", "ayer", "ontem",
)  # fmt: skip
_QUOTED = re.compile(r'"[^"]{0,200}"|“[^“”]{0,200}”|«[^«»]{0,200}»|「[^「」]{0,200}」')
_ABSOLUTE_DATE = re.compile(r"20\d\d(?:[-/.]\d|年)|\d[./]20\d\d|[A-Z][a-z]{2,8} (?:\d\d?, )?20\d\d")
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}")


def check_freshness(
    directory: NoteDirectory, repository: RepositoryContext | None
) -> Iterator[Finding]:
    for note in directory.files.values():
        yield from _check_relative_dates(note)
    for note in directory.notes.values():
        modified_date = date.fromtimestamp(os.path.getmtime(directory.root / note.path))
        if (date.today() - modified_date).days >= STALE_DAYS:
            message = f"has not changed since {modified_date}; check that it is still true"
            yield Finding("stale-note", "hint", note.path, None, message)
    if repository:
        yield from _check_references(directory, repository.tree)


def _check_relative_dates(note: Note) -> Iterator[Finding]:
    description = (note.find_field_line("description"), note.get_field("description"))
    for line_number, line in (description, *enumerate(note.prose_lines, 1)):
        if not _can_have_relative_date(line) or _ABSOLUTE_DATE.search(line):
            continue
        if match := _RELATIVE_DATE.search(_QUOTED.sub("", line)):
            message = f'"{match[0]}" is relative to when it was written; use an absolute date'
            yield Finding("relative-date", "warning", note.path, line_number, message)


def _can_have_relative_date(line: str) -> bool:
    return not line.isascii() or any(map(line.lower().__contains__, _DATE_KEYWORDS))


def _check_references(directory: NoteDirectory, tree: FileTree) -> Iterator[Finding]:
    path_finder = StalePathFinder(tree)
    task_finder = UndefinedTaskFinder(tree, path_finder.history)
    untracked_mentions = []
    for note in directory.files.values():
        mentions = _find_project_paths(note, directory, tree)
        stale_paths = {item.mention: item for item in path_finder.find_stale_paths("", mentions)}
        for mention in mentions:
            if stale_path := stale_paths.get(mention):
                message = stale_path.describe_problem()
                yield Finding("missing-path", "warning", note.path, mention.line, message)
            elif _is_missing(mention, tree):
                untracked_mentions.append((note, mention))
        if not _has_code(note.document):
            continue  # Only code names a task.
        for task in task_finder.find_undefined_tasks(note.document):
            yield Finding("undefined-task", "hint", note.path, task.line, task.describe_problem())
    # Unlike project memory, notes also describe files that were never committed.
    ignored = tree.find_ignored_paths(mention.path.rstrip("/") for _, mention in untracked_mentions)
    for note, mention in untracked_mentions:
        if mention.path.rstrip("/") not in ignored:
            has_top_directory = os.path.isdir(tree.root / mention.path.partition("/")[0])
            severity: Severity = "warning" if has_top_directory else "hint"
            message = f"{mention.path} is not in the project"
            yield Finding("missing-path", severity, note.path, mention.line, message)


def _has_code(document: Document) -> bool:
    if "`" in document.text or "~~~" in document.text:
        return True
    return any(block.kind == "code" for block in document.blocks)


def _find_project_paths(note: Note, directory: NoteDirectory, tree: FileTree) -> list[PathMention]:
    """Return the first mention of each path in `note`, relative to the project root."""
    if "/" not in note.document.text and "\\" not in note.document.text:
        return []
    root_prefix = f"{tree.root}{os.sep}"
    text = note.document.text.replace(root_prefix, "./")  # The root can contain spaces.
    document = note.document if text == note.document.text else Document(text.encode())
    mentions: dict[str, PathMention] = {}
    for mention in find_path_mentions(document):
        path = mention.path.removeprefix("./")
        if path.startswith("~/"):
            path = (
                Path(os.path.expanduser(path)).as_posix().removeprefix(f"{tree.root.as_posix()}/")
            )
        is_note = os.path.exists(directory.root / path) or path.startswith(
            f"{directory.root.name}/"
        )
        if mention.kind in ("link", "import") or is_note or ".." in path or ntpath.isabs(path):
            continue
        if "/" in mention.path and not path.startswith("/"):
            # The prefix distinguishes a file in the root from a name that can be anywhere.
            mentions.setdefault(path, mention._replace(path=path if "/" in path else f"./{path}"))
    return list(mentions.values())


def _is_missing(mention: PathMention, tree: FileTree) -> bool:
    path = mention.path.removeprefix("./").rstrip("/")
    if mention.kind not in ("prose", "code span") or tree.has_path(path):
        return False
    return _is_project_path(mention.path, tree) and not tree.suffix_index.find_paths(path)


def _is_project_path(path: str, tree: FileTree) -> bool:
    """Return whether `path` is a path, and not a URL or a pair of words such as "docs/tests"."""
    segments = path.split("/")
    is_file = is_file_name(segments[-1])
    if os.path.isdir(tree.root / segments[0]):
        return is_file or path.endswith("/") or len(segments) > 2
    return is_file and not (len(segments) > 1 and _HOST.fullmatch(segments[0]))
