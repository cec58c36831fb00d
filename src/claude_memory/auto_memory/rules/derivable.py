"""Rules for content that can be derived from the repository. Each finding gives its evidence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from claude_memory.auto_memory.note import Note, compile_label_pattern
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.repository_context import RepositoryContext
from claude_memory.markdown.blocks import Block
from claude_memory.transaction.findings import Finding

MIN_ITEM_COUNT = 3
MIN_LISTING_RATIO = 0.6
_LIST_MARKER = r"\s*(?:[-*+]|\d+[.)])\s+"
# A name that is alone on its line or has only a caption. "a.py must never..." is a rule.
_LISTED_NAME = re.compile(
    rf"(?:{_LIST_MARKER})?[\s│├└─|`*+\\-]*(?:\./)?([\w.@][\w.@/\\-]*)[`*]*"
    r"(?:\s*$|\s*[—–:：#|(←→]|\s+-|\s\s)"
)
_TREE_BRANCH = re.compile(r"[├└]─|[|`]-- ")
_COMMIT_HASH = re.compile(r"(?<![\w/=.-])(?=[0-9]*[a-f]|\d{7}\b)[0-9a-f]{7,40}(?![\w-])")
_VERSION_ID = r"(?:20\d\d-\d\d-\d\d|v?\d+\.\d+\.\d+|(?:PR ?)?#\d+|(?=[a-f]*\d)[0-9a-f]{7,40})"
_CHANGELOG_LINE = re.compile(
    rf"(?:{_LIST_MARKER}|#+ )?[`*(\[]*{_VERSION_ID}\b\W+"
    r"(?:\w+ed|fix|feat|chore|add|built|rewrote)\b",
    re.IGNORECASE,
)
_SUBJECT_PREFIX = re.compile(rf"(?:{_LIST_MARKER})?(?:[`*(\[]*{_VERSION_ID}\b\W+)*")
_PROBLEM_LABEL = compile_label_pattern(
    "problem|symptoms?|error|bug|issue|root cause|cause|问题|проблема"
)
_SOLUTION_LABEL = compile_label_pattern("(?:the )?fix(?:ed)?|solution|resolution|修复|解决|решение")
_FIXED_BY = re.compile(r"(?i)\b(?:fixed|solved|resolved) (?:it |this )?by \w+ing|\bthe fix was\b")
_CHECKBOX = re.compile(rf"{_LIST_MARKER}(?:\[([ xX])\]|(✅))")
_DONE_STATUS = re.compile(
    rf"(?im)^(?:{_LIST_MARKER}|#+ )?[*_]*(?:status|state|статус|状态)[*_]*[:：][^\w\n]*"
    r"(?:done|completed?|finished|merged|shipped|closed|resolved|готово|завершено|已完成)\b"
)


class DerivableText(NamedTuple):
    lines: Sequence[int]
    message: str


def check_derivable(
    directory: NoteDirectory, repository: RepositoryContext | None
) -> Iterator[Finding]:
    commit_hashes = _find_commit_hashes(directory.files.values(), repository)
    for note in directory.files.values():
        for listing in _find_directory_listings(note, directory, repository):
            yield Finding(
                "directory-listing", "warning", note.path, listing.lines[0], listing.message
            )
        if history := _find_git_history(note, commit_hashes, repository):
            yield Finding("git-history", "warning", note.path, history.lines[0], history.message)
        yield from _check_fix_recipe(note)
        yield from _check_finished_task(note)


def find_derivable_index_lines(
    directory: NoteDirectory, repository: RepositoryContext | None
) -> set[int]:
    """Return the lines of MEMORY.md that are reported as a directory listing or as git history."""
    index = directory.index
    texts = list(_find_directory_listings(index, directory, repository))
    if history := _find_git_history(index, _find_commit_hashes([index], repository), repository):
        texts.append(history)
    return {line for text in texts for line in text.lines}


def _find_directory_listings(
    note: Note, directory: NoteDirectory, repository: RepositoryContext | None
) -> Iterator[DerivableText]:
    """Yield each list, table or other block of `note` that only enumerates files."""
    entry_lines = set()
    if note is directory.index:
        entry_lines = {entry.line for entry in directory.parsed_index.entries if entry.targets}

    def get_group_key(block: Block) -> Block | None:
        """Group consecutive list items, except entries, so that a new entry changes no group."""
        return None if block.kind == "item" and block.start not in entry_lines else block

    for _, group in groupby(note.document.blocks, key=get_group_key):
        blocks = list(group)
        lines = _get_content_lines(note, blocks)
        if len(lines) < MIN_ITEM_COUNT or blocks[0].kind == "comment":
            continue
        names = [
            match[1].replace("\\", "/").strip("/")
            for match in map(_LISTED_NAME.match, lines)
            if match and match[1] not in directory.notes
        ]
        evidence = _describe_existing_paths(names, len(lines), repository)
        if not evidence and _is_file_tree(lines, names):
            evidence = f"these {len(lines)} lines draw a tree of files"
        if evidence:
            line_numbers = range(blocks[0].start, blocks[-1].end + 1)
            yield DerivableText(line_numbers, f"{evidence}, which a directory listing shows")


def _get_content_lines(note: Note, blocks: list[Block]) -> list[str]:
    """Return the lines of `blocks`, without blank lines, code fences and a table header."""
    lines = note.document.lines[blocks[0].start - 1 : blocks[-1].end]
    if blocks[0].kind == "table":
        lines = lines[2:]
    return [line for line in lines if line.strip() and not line.lstrip().startswith(("```", "~~~"))]


def _describe_existing_paths(
    names: list[str], line_count: int, repository: RepositoryContext | None
) -> str | None:
    """Describe where `names` exist, or return None if too few of `line_count` lines name a path."""
    if not repository:
        return None
    parent_sets = [repository.find_parent_directories(name) for name in names]
    existing_count = sum(1 for parents in parent_sets if parents)
    if existing_count < max(MIN_ITEM_COUNT, MIN_LISTING_RATIO * line_count):
        return None
    parent_counts = Counter(parent for parents in parent_sets for parent in sorted(parents))
    [(common_parent, child_count)] = parent_counts.most_common(1)
    location = "the project"
    if child_count >= MIN_LISTING_RATIO * existing_count:
        location = f"{common_parent or '.'}/"
    return f"{existing_count} of these {line_count} lines name what is in {location}"


def _is_file_tree(lines: list[str], names: list[str]) -> bool:
    branch_count = sum(1 for line in lines if _TREE_BRANCH.search(line))
    file_count = sum(1 for name in names if "." in name)
    return min(branch_count, file_count) >= MIN_ITEM_COUNT


def _find_commit_hashes(notes: Iterable[Note], repository: RepositoryContext | None) -> set[str]:
    if not repository:
        return set()
    words = {word for note in notes for word in note.body.split()}  # Far fewer than the text has.
    return repository.filter_commit_hashes(set(_COMMIT_HASH.findall(" ".join(words))))


def _find_git_history(
    note: Note, commit_hashes: set[str], repository: RepositoryContext | None
) -> DerivableText | None:
    body_lines = note.document.lines[note.frontmatter.end :]
    if len(body_lines) < MIN_ITEM_COUNT:
        return None
    subjects = repository.commit_subjects if repository else set()
    commit_lines, changelog_lines = [], []
    for line_number, line in enumerate(body_lines, note.frontmatter.end + 1):
        has_hash = commit_hashes and commit_hashes.intersection(_COMMIT_HASH.findall(line))
        if has_hash or _extract_commit_subject(line) in subjects:
            commit_lines.append(line_number)
        if _CHANGELOG_LINE.match(line):
            changelog_lines.append(line_number)
    if len(commit_lines) >= MIN_ITEM_COUNT:
        message = f"{len(commit_lines)} lines match commits of this project, which `git log` shows"
        return DerivableText(commit_lines, message)
    if len(changelog_lines) >= MIN_ITEM_COUNT:
        line_count = len(changelog_lines)
        message = f"{line_count} lines give a date, version or commit and a change: a changelog"
        return DerivableText(changelog_lines, message)
    return None


def _extract_commit_subject(line: str) -> str | None:
    text = _SUBJECT_PREFIX.sub("", line, count=1).strip().rstrip(".").lower()
    return text if " " in text else None


def _check_fix_recipe(note: Note) -> Iterator[Finding]:
    if not note.missing_labels:
        return  # A note with Why and How to apply states a general lesson.
    text = "\n".join(note.prose_lines)
    match = _FIXED_BY.search(text)
    if not match and _PROBLEM_LABEL.search(text):
        match = _SOLUTION_LABEL.search(text)
    if match:
        message = (
            f'"{match[0].strip("*_#-.:： ")}" describes a bug fix, which the code and '
            "its commit record; keep only the lesson"
        )
        line_number = text.count("\n", 0, match.end()) + 1
        yield Finding("fix-recipe", "hint", note.path, line_number, message)


def _check_finished_task(note: Note) -> Iterator[Finding]:
    checked_lines, status_lines = [], []
    for line_number, line in enumerate(note.prose_lines, 1):
        if checkbox := _CHECKBOX.match(line):
            if checkbox[1] == " ":
                return
            # Outside project notes, the check mark emoji usually marks a recommended practice.
            if checkbox[1] or note.type == "project":
                checked_lines.append(line_number)
        if _DONE_STATUS.match(line):
            status_lines.append(line_number)
    if status_lines:
        line_number, evidence = status_lines[0], "its status says so"
    elif len(checked_lines) > 1:
        line_number, evidence = checked_lines[0], f"all {len(checked_lines)} boxes are checked"
    else:
        return
    message = f"contains the state of a finished task ({evidence}); keep only what still applies"
    yield Finding("finished-task", "warning", note.path, line_number, message)
