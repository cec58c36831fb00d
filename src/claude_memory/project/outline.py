"""The outline for the command line, MCP and the Python API. It has no personal text."""

from dataclasses import dataclass

from claude_memory.project.corpus import ProjectCorpus
from claude_memory.project.queries import validate_visibility
from claude_memory.retrieval.outline import format_outline_entries, select_outline
from claude_memory.retrieval.outline_entry import OutlineEntry
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import SCANNED


@dataclass(frozen=True)
class Outline:
    root: str
    entries: list[OutlineEntry]
    problems: list[str]

    def as_json(self) -> dict[str, object]:
        entries = [entry.as_json() for entry in self.entries]
        return {"root": self.root, "entries": entries, "problems": self.problems}

    def as_text(self) -> str:
        return format_outline_entries(self.entries) or "This project has no routed memory."


def build_outline(corpus: ProjectCorpus) -> Outline:
    """Return the outline of `corpus`, after indexing and scanning the files that changed."""

    def read_outline(index: IndexReader) -> Outline:
        validate_visibility(index)
        return Outline(corpus.root, select_outline(index), index.metadata.problems)

    return corpus.query_index(read_outline, SCANNED)
