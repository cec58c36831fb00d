"""Collects edits to the files of a NoteDirectory. Line numbers refer to the unedited files."""

from collections import defaultdict
from collections.abc import Iterable

from claude_memory.auto_memory.note import Note
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.repository_context import RepositoryContext
from claude_memory.markdown.edits import append_block, replace_lines


class PendingEdits:
    def __init__(self, directory: NoteDirectory, repository: RepositoryContext | None) -> None:
        self.directory = directory
        self.repository = repository
        self._file_contents: dict[str, bytes | None] = {}
        self._line_replacements: dict[str, dict[int, str | None]] = defaultdict(dict)
        self._appended_paragraphs: dict[str, dict[str, str]] = defaultdict(dict)
        self._normalized_texts: dict[str, str] = {}

    def write_file(self, path: str, data: bytes | None) -> None:
        """Replace the file at `path`, overriding its other edits. None deletes it."""
        self._file_contents[path] = data

    def replace_line(self, note: Note, line_number: int, text: str) -> None:
        self._line_replacements[note.path][line_number] = text

    def remove_lines(self, note: Note, line_numbers: Iterable[int]) -> None:
        self._line_replacements[note.path].update(dict.fromkeys(line_numbers))

    def append_if_absent(self, note: Note, text: str) -> None:
        """Append `text` as a paragraph, unless `note` already contains it verbatim."""
        if note.path not in self._normalized_texts:
            self._normalized_texts[note.path] = _normalize_text(note.document.text)
        normalized_text = _normalize_text(text)
        if text.strip() and normalized_text not in self._normalized_texts[note.path]:
            self._appended_paragraphs[note.path].setdefault(normalized_text, text)

    def build_directory(self) -> NoteDirectory:
        """Return the directory as it would be after the edits."""
        paths = {*self._line_replacements, *self._appended_paragraphs}
        contents = {path: self._render_file(path) for path in paths}
        return self.directory.with_contents(contents | self._file_contents)

    def _render_file(self, path: str) -> bytes:
        document = self.directory.files[path].document
        document = replace_lines(document, self._line_replacements.get(path, {}))
        if paragraphs := self._appended_paragraphs.get(path):
            document = append_block(document, "\n\n".join(paragraphs.values()))
        return document.data


def _normalize_text(text: str) -> str:
    """Collapse whitespace and drop final periods. The padding makes `in` match whole words."""
    return f" {' '.join(word.rstrip('.') for word in text.split())} "
