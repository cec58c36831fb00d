"""Writes the rows of one document: its file, sections, chunks and triggers."""

import re
from collections.abc import Container

from claude_memory.indexing.sections import build_sections
from claude_memory.indexing.source_scope import apply_frontmatter_scope, blank_skipped_lines
from claude_memory.markdown.chunker import Chunk, split_into_chunks
from claude_memory.markdown.conflicts import blank_conflict_markers
from claude_memory.markdown.document import Document
from claude_memory.markdown.section_triggers import Triggers, read_frontmatter_triggers
from claude_memory.storage.schema import HISTORY
from claude_memory.storage.source import Source
from claude_memory.storage.writer import IndexWriter

_README_BOILERPLATE = re.compile(
    r"(?i)\W*(?:licen[cs](?:es?|ing)|copyright|star history|sponsors?|contributors"
    r"|(?:table of )?contents|许可证?|ライセンス)(?: (?:and|&) \w+)?\W*"
)


def index_document(
    writer: IndexWriter,
    source: Source,
    document: Document,
    signature: int,
    config_hash: str,
    is_scanned: bool,
    known_lines: Container[str],
) -> None:
    """Replace the rows of `source` with `document`, except text made of `known_lines`."""
    triggers = read_frontmatter_triggers(document.frontmatter)
    declared_source, source = source, _apply_frontmatter(source, document, triggers)
    description = document.frontmatter.case_insensitive.get_string("description")
    file_id = writer.put_file(source, signature, config_hash, is_scanned, None, declared_source)
    document = blank_skipped_lines(source, document)
    writer.add_sections(file_id, build_sections(source, document, is_scanned))
    if source.partition == HISTORY:
        document = blank_conflict_markers(document)
    chunks = [c for c in split_into_chunks(document, known_lines) if not _is_boilerplate(source, c)]
    section_triggers = dict.fromkeys(t for chunk in chunks for t in chunk.triggers)
    writer.put_triggers(file_id, source, list(section_triggers))
    file_triggers = triggers._replace(paths=())  # The paths are in `source` already.
    for chunk in chunks:
        if any(file_triggers):
            chunk = chunk._replace(triggers=(file_triggers, *chunk.triggers))
        char_count = sum(map(len, document.lines[chunk.start - 1 : chunk.end]))
        writer.add_chunk(file_id, source.partition, chunk, char_count, description, is_scanned)


def _apply_frontmatter(source: Source, document: Document, triggers: Triggers) -> Source:
    frontmatter = document.frontmatter.case_insensitive
    is_always = frontmatter.get_string("alwaysapply").lower() == "true"
    source = apply_frontmatter_scope(source, triggers.paths, is_always=is_always)
    keywords = (*source.keywords, *frontmatter.get_list("keywords"), *triggers.when)
    return source._replace(keywords=keywords)


def _is_boilerplate(source: Source, chunk: Chunk) -> bool:
    return source.authority == "readme" and any(
        map(_README_BOILERPLATE.fullmatch, chunk.heading_path)
    )
