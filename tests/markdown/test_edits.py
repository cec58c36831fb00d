import pytest

from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import append_block, insert_text, replace_lines


@pytest.mark.parametrize(
    ("original", "expected"),
    [
        ("", "x\ny\n"),
        ("a", "a\n\nx\ny\n"),
        ("a\n", "a\n\nx\ny\n"),
        ("a\n\n", "a\n\nx\ny\n"),
        ("\ufeffa\r\n", "\ufeffa\r\n\r\nx\r\ny\r\n"),
    ],
)
def test_append_block_any_file_ending_leaves_one_blank_line(original, expected):
    assert append_block(Document(original.encode()), "x\ny\n").data == expected.encode()


@pytest.mark.parametrize(
    ("line", "text", "expected"),
    [
        (1, "x\n", "x\r\na\r\nb"),
        (2, "x\u2028y\n\n", "a\r\nx\u2028y\r\n\r\nb"),
        (3, "x\n", "a\r\nb\r\nx\r\n"),
        (3, "", "a\r\nb"),
    ],
)
def test_insert_text_crlf_document_uses_its_line_ending(line, text, expected):
    assert insert_text(Document(b"a\r\nb"), line, text).text == expected


def test_replace_lines_mixed_line_endings_are_preserved():
    edited = replace_lines(Document(b"a\r\nb\nc\nd"), {1: "A", 2: None, 3: "", 4: "D"})
    assert edited.data == b"A\r\n\nD"
