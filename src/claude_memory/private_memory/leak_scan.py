"""`private scan`: finds private text in named or staged files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from claude_memory.core import git
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.document import read_bytes
from claude_memory.private_memory import home
from claude_memory.private_memory.leak_detection import PrivateTextMatcher, decode_lossy
from claude_memory.transaction.findings import Finding

LARGE_BINARY_BYTES = 2**20
_TEXT_RUN_PATTERN = re.compile(r"[^\x00-\x08\x0b\x0e-\x1f\ufffd]{8,}")
_FINDING_MESSAGE = "this repeats text from your private memory; remove or reword it"
_SUBMODULE_MODE = b"160000"


class FileContent(NamedTuple):
    path: str
    data: bytes
    committed_data: bytes = b""


def scan_for_private_text(files: Iterable[FileContent]) -> list[Finding]:
    """Report only locations, because the output may reach a log or another agent."""
    root = home.find_home()
    if not root:
        return []
    matcher = PrivateTextMatcher(root)
    return [
        Finding("private-text", "error", file.path, line_number, _FINDING_MESSAGE)
        for file in files
        for line_number in _find_uncommitted_matches(matcher, file)
    ]


def read_named_files(paths: Iterable[str]) -> Iterator[FileContent]:
    """Read `paths`. A directory expands to its files that git tracks or does not ignore."""
    for path in paths:
        if not os.path.isdir(path):
            yield FileContent(path, read_bytes(path))
            continue
        _require_repository(Path(path))
        for relative_path in git.list_files(Path(path), untracked=True):
            file_path = os.path.normpath(os.path.join(path, relative_path))
            if os.path.isfile(file_path) and not os.path.islink(file_path):
                yield FileContent(file_path, read_bytes(file_path))


def read_staged_files(directory: Path) -> Iterator[FileContent]:
    """Read the staged content of each added or modified file in the repository of `directory`."""
    _require_repository(directory)
    options = ("--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=AMT")
    fields = git.run_git(directory, "diff", "--cached", *options).split(b"\0")
    for header, path in zip(fields[:-1:2], fields[1::2], strict=True):
        _, mode, committed_blob_id, staged_blob_id, status = header.split()
        if mode == _SUBMODULE_MODE:
            continue
        committed_data = _read_blob(directory, committed_blob_id) if status == b"M" else b""
        yield FileContent(os.fsdecode(path), _read_blob(directory, staged_blob_id), committed_data)


def _read_blob(directory: Path, blob_id: bytes) -> bytes:
    return git.run_git(directory, "cat-file", "blob", blob_id.decode())


def _find_uncommitted_matches(matcher: PrivateTextMatcher, file: FileContent) -> list[int]:
    """Return the numbers of the matching lines that the committed version does not have.

    An entry may quote the project, and such a line must not block every later commit.
    """
    matches = _map_matching_lines(matcher, file.data)
    if not matches:
        return []
    committed_lines = set(_map_matching_lines(matcher, file.committed_data).values())
    return [number for number, line in matches.items() if line not in committed_lines]


def _map_matching_lines(matcher: PrivateTextMatcher, data: bytes) -> dict[int, str]:
    """Map the number of each line of `data` that has private text to that line."""
    text = decode_lossy(data)
    if len(data) > LARGE_BINARY_BYTES and b"\0" in data:
        text = _extract_text_runs(text)  # Tokenizing all of an image or archive is too slow.
    lines = text.split("\n")
    return {number: lines[number - 1] for number in matcher.find_matching_lines(text)}


def _extract_text_runs(text: str) -> str:
    """Return the printable runs of `text`, as `strings` does, with their line numbers unchanged."""
    parts = []
    offset = 0
    for match in _TEXT_RUN_PATTERN.finditer(text):
        parts += ["\n" * text.count("\n", offset, match.start()), " ", match[0]]
        offset = match.end()
    return "".join(parts)


def _require_repository(directory: Path) -> None:
    if not git.find_git_path(directory, "index"):
        raise ClaudeMemoryError(
            f"directory {directory.resolve()} is not in a git repository; pass file paths instead"
        )
