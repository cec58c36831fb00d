"""`route` and `search` for people and other agents: no conversation, and no personal text."""

import os
import posixpath

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.paths import resolve_within
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.retrieval.formatting import format_entries, format_mandatory_files
from claude_memory.retrieval.passage import Passage
from claude_memory.retrieval.prompt import Prompt
from claude_memory.retrieval.prompt_router import Selection, select_passages
from claude_memory.retrieval.ranking import Ranking
from claude_memory.retrieval.search import search_passages
from claude_memory.retrieval.selection import sort_for_reading
from claude_memory.retrieval.tool_router import TURN_CHARS, ToolRouter
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import IMPORTED, LOADED, SCANNED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MAX_FILES_PER_AUTHORITY = 5


class Answer:
    def __init__(self, index: IndexReader, root: str, selection: Selection) -> None:
        self.root = root
        self.passages = selection.passages
        self.silence = selection.abstention_reason
        self.problems = index.metadata.problems
        self.authority_order = get_authority_order(index)
        self.mandatory = list_mandatory_paths(index)

    def as_json(self, *, explain: bool = False) -> dict[str, object]:
        return {
            "root": self.root,
            "authority_order": [
                {"authority": name, "paths": paths} for name, paths in self.authority_order.items()
            ],
            "mandatory": self.mandatory,
            "required_reads": [passage.as_json(explain=explain) for passage in self.passages],
            "silence": self.silence,
            "problems": self.problems,
        }

    def as_text(self, *, explain: bool = False) -> str:
        lines = []
        if authorities := " > ".join(", ".join(paths) for paths in self.authority_order.values()):
            lines.append(f"Authority, highest first: {authorities}")
        if os.path.realpath(".") != self.root:
            lines.append(f"Paths are from {self.root}")
        if self.mandatory:
            lines.append(format_mandatory_files(self.mandatory))
        if lines:
            lines.append("")
        if self.passages:
            lines += format_entries(self.passages, explain=explain)
        elif explain:
            lines.append(f"No passage applies: {self.silence}.")
        else:
            lines.append("No passage applies.")
        return "\n".join(lines)


def route_prompt(
    corpus: ProjectCorpus,
    text: str,
    cwd: str = ".",
    files: Sequence[str] = (),
    commands: Sequence[str] = (),
) -> Answer:
    """Return what a new conversation gets for the prompt `text`, then `files` and `commands`.

    `files` are relative to `cwd`, and need not exist.
    """
    directory = resolve_within(corpus.root, os.path.abspath(cwd)) or ""
    prompt = Prompt(text, corpus.root, directory)
    paths = [_resolve_file(corpus.root, cwd, file) for file in files]

    def build_answer(index: IndexReader) -> Answer:
        validate_visibility(index)
        ranking = Ranking(index)
        selection = select_passages(index, prompt, ranking)
        if paths or commands:
            selection = _add_tool_passages(index, ranking, selection, paths, commands, directory)
        return Answer(index, corpus.root, selection)

    return corpus.query_index(build_answer, SCANNED)


def search_memory(corpus: ProjectCorpus, text: str, limit: int = 10) -> list[Passage]:
    prompt = Prompt(text, corpus.root)

    def find_passages(index: IndexReader) -> list[Passage]:
        validate_visibility(index)
        return search_passages(index, prompt, limit)

    return corpus.query_index(find_passages, SCANNED)


def list_mandatory_paths(index: IndexReader) -> list[str]:
    """Include the files that Claude Code loads at start, since another caller may lack them."""
    return [
        file.path
        for file in index.list_files()
        if file.load_mode == "always"
        or file.startup_load in (LOADED, IMPORTED)
        or file.path == index.metadata.root_file
    ]


def get_authority_order(index: IndexReader) -> dict[str, list[str]]:
    """Map each authority, highest first, to its files, or to their directories if many."""
    order: dict[str, list[str]] = {}
    for file in index.list_files():
        order.setdefault(file.authority, []).append(file.path)
    return {authority: _abbreviate_paths(paths) for authority, paths in order.items()}


def _add_tool_passages(
    index: IndexReader,
    ranking: Ranking,
    selection: Selection,
    paths: list[str],
    command_lines: Sequence[str],
    directory: str,
) -> Selection:
    from claude_memory.text.shell import parse_command_line

    quoted = [passage for passage in selection.passages if passage.is_quoted]
    digests = {passage.digest for passage in quoted}
    router = ToolRouter(index, ranking, lambda passage: passage.digest not in digests)
    router.add_paths(paths)
    router.add_commands([command for line in command_lines for command in parse_command_line(line)])
    tool_passages = router.select_passages(directory, TURN_CHARS)
    passages = sort_for_reading([*quoted, *tool_passages, *selection.passages])
    if passages:
        return Selection(passages)
    return Selection([], "no trigger matches, and no passage is likely enough")


def _resolve_file(root: str, cwd: str, file: str) -> str:
    path = resolve_within(root, os.path.join(os.path.abspath(cwd), file))
    if not path:
        raise ClaudeMemoryError(f"file {file!r} is not inside the project {root}")
    return path.encode(errors="replace").decode()


def validate_visibility(index: IndexReader) -> None:
    """Without git every file counts as personal, and an empty result would hide the cause."""
    if git_error := index.metadata.ignore_state["error"]:
        raise ClaudeMemoryError(git_error)


def _abbreviate_paths(paths: list[str]) -> list[str]:
    if len(paths) <= MAX_FILES_PER_AUTHORITY:
        return paths
    names = []
    for path in paths:
        directory = "/".join(posixpath.dirname(path).split("/")[:3])
        names.append(f"{directory}/" if directory else path)
    return list(dict.fromkeys(names))[: 2 * MAX_FILES_PER_AUTHORITY]
