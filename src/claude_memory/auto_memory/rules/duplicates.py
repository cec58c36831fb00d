"""Rules for notes that duplicate each other or the project's own memory."""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from claude_memory.auto_memory.note import Note
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.references import normalize_name
from claude_memory.auto_memory.repository_context import RepositoryContext
from claude_memory.auto_memory.similarity import (
    SimilarityIndex,
    TermSet,
    compute_similarity,
    extract_content_terms,
)
from claude_memory.markdown.document import Document
from claude_memory.text.negation import has_negation
from claude_memory.transaction.findings import Finding

MIN_NOTE_SIMILARITY = 0.7
MIN_SENTENCE_SIMILARITY = 0.8
MIN_CONTAINMENT_RATIO = 0.85
MIN_NOTE_TERMS = 4
MIN_CONTAINED_TERMS = 8
MIN_SENTENCE_TERMS = 3
_IGNORED_FIELDS = ("name", "node_type", "originSessionId", "modified", "metadata")
# A pattern that starts with a character set lets `re` skip ahead, which is four times as fast.
_LABELS = re.compile(r"[WwHh](?<!\w.)(?i:(?<=w)hy|(?<=h)ow to apply)\b")
_SENTENCE_END = re.compile(r"[.!?。\n](?:(?<!\n)\s+|(?<=\n)(?=\s*(?:[-*+|]|\d+[.)] )))")


class _Sentence(NamedTuple):
    path: str
    line: int
    text: str


def find_exact_duplicates(directory: NoteDirectory) -> dict[str, str]:
    """Map each note that equals another, apart from _IGNORED_FIELDS, to the original to keep."""
    indexed_paths = [path for entry in directory.parsed_index.entries for path in entry.targets]
    paths_by_content: dict[tuple[str, str, str], str] = {}
    originals = {}
    for path in dict.fromkeys([*indexed_paths, *directory.notes]):
        note = directory.notes[path]
        if not note.body or note.frontmatter.state == "invalid":
            continue
        # The same relative link resolves to another file in another directory.
        link_base = posixpath.dirname(path) if note.links else ""
        content = (note.body, _serialize_fields(note), link_base)
        original_path = paths_by_content.setdefault(content, path)
        if original_path != path:
            originals[path] = original_path
    return originals


def _serialize_fields(note: Note) -> str:
    fields = list(note.frontmatter.fields.items())
    metadata = note.frontmatter.fields.get("metadata") or {}
    if isinstance(metadata, dict):
        fields.extend(metadata.items())
    else:
        fields.append(("", metadata))
    fields = [(key, value) for key, value in fields if key not in _IGNORED_FIELDS]
    if all(isinstance(value, str) for _, value in fields):
        return repr(sorted(set(fields)))
    return note.document.get_text(1, note.frontmatter.end)  # YAML aliases can be recursive.


def check_duplicates(
    directory: NoteDirectory, repository: RepositoryContext | None
) -> Iterator[Finding]:
    originals = find_exact_duplicates(directory)
    for path, original_path in originals.items():
        yield Finding("exact-duplicate", "warning", path, 1, f"is a copy of {original_path}")
    notes = [note for path, note in directory.notes.items() if path not in originals]
    yield from _check_names(notes)
    yield from _check_overlap([note for note in notes if note.body and note.is_safe_to_edit])
    if repository:
        yield from _check_against_project([directory.index, *notes], directory, repository)


def _check_names(notes: list[Note]) -> Iterator[Finding]:
    paths_by_name: dict[str, str] = {}
    for note in notes:
        name = normalize_name(note.get_field("name"))
        first_path = paths_by_name.setdefault(name, note.path)
        if name and first_path != note.path:
            message = f"has the same name as {first_path}, so a [[link]] to it is ambiguous"
            line_number = note.find_field_line("name")
            yield Finding("duplicate-name", "warning", note.path, line_number, message)


def _check_overlap(notes: list[Note]) -> Iterator[Finding]:
    similarity_index = SimilarityIndex()
    paths_by_body = {note.body: note.path for note in reversed(notes)}
    for note in notes:
        terms = _extract_terms(note.body)
        nearest = similarity_index.find_nearest(terms)
        similarity_index.add_terms(terms)
        if paths_by_body[note.body] != note.path:
            evidence = f"has the same text as {paths_by_body[note.body]}"
        elif nearest is not None and _is_overlapping(terms, similarity_index.term_sets[nearest]):
            shared_count = len(terms.intersection(similarity_index.term_sets[nearest]))
            other_path = notes[nearest].path
            evidence = f"shares {shared_count} of its {len(terms)} keywords with {other_path}"
        else:
            continue
        message = f"{evidence}; merge the two, or delete the incorrect one"
        yield Finding("overlapping-notes", "warning", note.path, note.first_body_line, message)


def _is_overlapping(first: TermSet, second: Collection[str]) -> bool:
    shared_count = len(first.intersection(second))
    if shared_count >= MIN_NOTE_TERMS and compute_similarity(first, second) >= MIN_NOTE_SIMILARITY:
        return True
    smaller_size = min(len(first), len(second))
    return shared_count >= max(MIN_CONTAINED_TERMS, MIN_CONTAINMENT_RATIO * smaller_size)


def _check_against_project(
    notes: list[Note], directory: NoteDirectory, repository: RepositoryContext
) -> Iterator[Finding]:
    similarity_index, project_sentences = _index_project_sentences(directory, repository)
    if not project_sentences:
        return
    for note in notes:
        repeats = []
        for sentence, terms in _iterate_sentences(note.document):
            nearest = similarity_index.find_nearest(terms, MIN_SENTENCE_SIMILARITY)
            if nearest is None:
                continue
            other = project_sentences[nearest]
            location = f"{other.path}:{other.line}"
            if has_negation(sentence.text) == has_negation(other.text):
                repeats.append((sentence.line, location))
            else:
                message = f"may contradict the project's {location}; keep the one that is true"
                yield Finding("contradicts-project", "warning", note.path, sentence.line, message)
        if repeats:
            line_number, location = repeats[0]
            message = f"nearly duplicates the project's {location}"
            if len(repeats) > 1:
                message += f" ({len(repeats)} sentences repeat it)"
            yield Finding("repeats-project", "warning", note.path, line_number, message)


def _index_project_sentences(
    directory: NoteDirectory, repository: RepositoryContext
) -> tuple[SimilarityIndex, list[_Sentence]]:
    similarity_index, sentences = SimilarityIndex(), []
    note_paths = {directory.root / path for path in directory.files}
    for document in repository.read_memory_documents():
        if repository.root / document.name in note_paths:
            continue
        for sentence, terms in _iterate_sentences(document):
            similarity_index.add_terms(terms)
            sentences.append(sentence)
    return similarity_index, sentences


def _iterate_sentences(document: Document) -> Iterator[tuple[_Sentence, TermSet]]:
    for block in document.blocks:
        if block.kind not in ("paragraph", "item", "quote", "table"):
            continue
        text = document.get_text(block.start, block.end)
        line_number, start = block.start, 0
        for end in [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]:
            sentence_text = text[start:end]
            terms = _extract_terms(sentence_text)
            if len(terms) >= MIN_SENTENCE_TERMS:
                yield _Sentence(document.name, line_number, sentence_text), terms
            line_number += sentence_text.count("\n")
            start = end


def _extract_terms(text: str) -> TermSet:
    return extract_content_terms(_LABELS.sub("", text))
