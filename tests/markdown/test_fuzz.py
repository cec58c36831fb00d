"""Properties that the Markdown and frontmatter parsers have for any text."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.strategies import EXAMPLE_MULTIPLIER, MARKDOWN_TEXTS

from claude_memory.markdown.chunker import split_into_chunks
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import replace_lines
from claude_memory.markdown.elements import is_markup_only
from claude_memory.markdown.escaping import collapse_to_line, escape_markdown
from claude_memory.markdown.frontmatter import format_frontmatter
from claude_memory.markdown.links import find_imports, find_links, get_prose_lines, rebase_links
from claude_memory.storage.path_patterns import compile_path_patterns

FIELD_NAMES = st.sampled_from(["name", "description", "paths"])


def list_line_numbers(spans):
    return [number for span in spans for number in range(span.start, span.end + 1)]


def parse_document(document):
    chunks = [chunk[:3] for chunk in split_into_chunks(document)]
    return document.frontmatter, document.blocks, chunks, find_links(document)


@settings(max_examples=1000 * EXAMPLE_MULTIPLIER)
@given(st.sampled_from(["", "---\n", "---\npaths: "]), MARKDOWN_TEXTS)
def test_document_any_text_is_covered_by_blocks_and_chunks(prefix, text):
    document = Document((prefix + text).encode())
    line_count = len(document.lines)
    assert document.encode_text("".join(document.lines)) == document.data

    block_lines = list_line_numbers(document.blocks)
    non_blank_lines = {
        number
        for number, line in enumerate(document.lines, 1)
        if line.strip() and number > document.frontmatter.end
    }
    assert block_lines == sorted(set(block_lines))
    assert non_blank_lines <= set(block_lines)

    chunks = list(split_into_chunks(document))
    assert all(1 <= chunk.start <= chunk.end <= line_count for chunk in chunks)
    body_lines = list_line_numbers(
        block
        for block in document.blocks
        if not block.level
        and block.kind not in ("comment", "rule")
        and not is_markup_only(document.get_text(block.start, block.end))
    )
    assert non_blank_lines.intersection(body_lines) <= set(list_line_numbers(chunks))

    assert len(get_prose_lines(document)) == line_count
    for link in find_links(document):
        assert document.lines[link.line - 1][link.start : link.end] == link.target
    assert all(line <= line_count for line, _ in find_imports(document))
    assert all(
        pattern.regex for pattern in compile_path_patterns(document.frontmatter.get_list("paths"))
    )


@settings(max_examples=300 * EXAMPLE_MULTIPLIER)
@given(st.sampled_from(["", "---\nname: ", "---\npaths: "]), MARKDOWN_TEXTS)
def test_document_crlf_and_byte_order_mark_parses_identically(prefix, text):
    lf_text = (prefix + text).replace("\r", "").replace("\ufeff", "")
    crlf_data = lf_text.replace("\n", "\r\n").encode("utf-8-sig")
    assert parse_document(Document(crlf_data)) == parse_document(Document(lf_text.encode()))


@settings(max_examples=300 * EXAMPLE_MULTIPLIER)
@given(st.dictionaries(FIELD_NAMES, MARKDOWN_TEXTS))
def test_frontmatter_repairs_applied_preserves_every_value(fields):
    body = "".join(f"{key}: {value}\n" for key, value in fields.items())
    document = Document(f"---\n{body}---\n".encode())
    repaired = replace_lines(document, dict(document.frontmatter.repairs)).frontmatter
    assert repaired.fields == document.frontmatter.fields
    assert not repaired.repairs
    assert json.dumps(repaired.case_insensitive.fields, ensure_ascii=False).encode()


@settings(max_examples=300 * EXAMPLE_MULTIPLIER)
@given(st.dictionaries(FIELD_NAMES, MARKDOWN_TEXTS | st.text()), st.lists(st.text(), max_size=3))
def test_format_frontmatter_any_values_round_trips_non_empty_fields(fields, keywords):
    fields = fields | {"keywords": keywords}
    expected = {key: value for key, value in fields.items() if value}
    frontmatter = Document(format_frontmatter(fields).encode()).frontmatter
    assert frontmatter.fields == expected
    assert frontmatter.state == ("valid" if expected else "absent")


@settings(max_examples=300 * EXAMPLE_MULTIPLIER)
@given(MARKDOWN_TEXTS)
def test_escape_markdown_any_text_has_no_link_or_import(text):
    document = Document(f"- Note: {escape_markdown(collapse_to_line(text, 'text'))}\n".encode())
    assert (find_links(document), find_imports(document)) == ([], [])
    assert [block.kind for block in document.blocks] == ["item"]


@settings(max_examples=300 * EXAMPLE_MULTIPLIER)
@given(MARKDOWN_TEXTS)
def test_rebase_links_any_text_preserves_line_count(text):
    assert rebase_links(text, "CLAUDE.md", "a/b.md").count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    ["> " * 50_000, "[" * 50_000, "- " * 50_000, f"---\na: {'[' * 50_000}\n---\n"],
    ids=["quotes", "brackets", "lists", "frontmatter"],
)
def test_split_into_chunks_deep_nesting_reaches_end_of_text(text):
    chunks = list(split_into_chunks(Document(f"{text}\n\ntide\n".encode())))
    assert chunks[-1].text.endswith("tide")
