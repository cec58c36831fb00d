"""Splits a document into the spans of text that can assert that a path or a command exists."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from claude_memory.markdown.blocks import Block
from claude_memory.markdown.document import Document

type SpanKind = Literal["prose", "code span", "shell block", "plain block"]

_SHELL_LANGUAGES = {"sh", "bash", "zsh", "fish", "shell", "console", "powershell", "pwsh"}
_PLAIN_LANGUAGES = {"", "text", "txt", "plaintext", "tree"}
_FENCE = re.compile(r"[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?!.*`)|~{3,})\s*([\w-]*)")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.{1,500}?)(?<!`)\1(?!`)")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?][*_)]*\s|[。！？]")
_NEW_ITEM = re.compile(r"[\s>]*(?:[-*+] |\d+[.)] |\||#|$)")
_PATH_LIKE_WORD = re.compile(r"(?<![\w./-])[\w-]*+[./][\w./-]{2,}")
# Words by which a sentence says that what it names is gone, is to be created, or is an example.
_NONEXISTENCE_CUE = re.compile(
    r"\b(?:removed|deleted|renamed|moved|dropped|retired|replaced|replaces|superseded|gone"
    r"|no longer|formerly|former|previously|(?<!is )(?<!are )used to|legacy|old|obsolete"
    r"|deprecated|(?:was|were) (?:in|at)|there(?: is| are|'s) no|not exist|n't exist"
    r"|(?:re)?creat(?:e[sd]?|ing)|reintroduce|if (?:it exists|present)"
    r"|e\.g|for (?:example|instance)|(?:examples?|wrong|bad)(?=\W*:)|such as|instead of|rather than"
    r"|not (?:in |inside |under |at )?_+)\b"  # Code spans are replaced with underscores.
    r"|❌|删除|移除|废弃|不再|不存在|旧|例如|示例|削除|廃止|例えば|удал[её]н|например",
    re.IGNORECASE,
)


class TextSpan(NamedTuple):
    """`text` starts at index `start` of line number `line`."""

    kind: SpanKind
    text: str
    line: int
    start: int


def iterate_text_spans(document: Document) -> Iterator[TextSpan]:
    """Yield the spans of `document`, without comments, source code and hypothetical sentences."""
    previous_line = ""
    for block in document.blocks:
        if block.kind == "comment":
            continue
        paragraph: list[tuple[int, str]] = []
        for line_number, line, language in _iterate_lines(document, block):
            if language is not None or _NEW_ITEM.match(line):
                yield from _split_paragraph(paragraph)
                paragraph = []
            if language is None:
                paragraph.append((line_number, line))
                previous_line = line.strip() or previous_line
            elif not _introduces_example(previous_line) and not _has_nonexistence_cue(line):
                if language in _SHELL_LANGUAGES:
                    yield TextSpan("shell block", line, line_number, 0)
                elif language in _PLAIN_LANGUAGES:
                    yield TextSpan("plain block", line, line_number, 0)
        yield from _split_paragraph(paragraph)


def _iterate_lines(document: Document, block: Block) -> Iterator[tuple[int, str, str | None]]:
    """Yield each line of `block` but fences, with its code language, or None outside code."""
    is_indented_code = block.kind == "code" and not _FENCE.match(document.lines[block.start - 1])
    open_fence = ""
    language = "" if is_indented_code else None
    for line_number in range(block.start, block.end + 1):
        line = document.lines[line_number - 1].rstrip("\r\n")
        fence = None if is_indented_code else _FENCE.match(line)
        if fence and not open_fence:
            open_fence, language = fence[1], fence[2].lower()
        elif fence and fence[1].startswith(open_fence) and not fence[2]:
            open_fence, language = "", None
        else:
            yield line_number, line, language


def _split_paragraph(lines: list[tuple[int, str]]) -> Iterator[TextSpan]:
    """Yield the spans of `lines`, which are (number, text) pairs. A sentence can span several."""
    text = "\n".join(line for _, line in lines)
    if not _has_code_or_path(text):
        return
    prose = _CODE_SPAN.sub(lambda match: "_" * len(match[0]), text)
    start = line_index = 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(prose)), len(text)]:
        sentence = text[start:end]
        if _has_code_or_path(sentence) and not _has_nonexistence_cue(
            prose[start:end].replace("\n", " ")
        ):
            column = start - text.rfind("\n", 0, start) - 1
            for offset, part in enumerate(sentence.split("\n")):
                if part:
                    yield from _split_code_spans(part, lines[line_index + offset][0], column)
                column = 0
        line_index += sentence.count("\n")
        start = end


def _has_code_or_path(prose: str) -> bool:
    """Return whether `prose` has a code span or a path separator. Most sentences have neither."""
    return "`" in prose or "/" in prose or "\\" in prose


def _split_code_spans(text: str, line_number: int, column: int) -> Iterator[TextSpan]:
    start = 0
    for match in _CODE_SPAN.finditer(text):
        yield TextSpan("prose", text[start : match.start()], line_number, column + start)
        yield TextSpan("code span", match[2], line_number, column + match.start(2))
        start = match.end()
    yield TextSpan("prose", text[start:], line_number, column + start)


def _has_nonexistence_cue(text: str) -> bool:
    if not _NONEXISTENCE_CUE.search(text):
        return False
    # A word inside a path, as in src/legacy/api.py, is not a cue.
    text = _PATH_LIKE_WORD.sub(lambda match: match[0] if "/" not in match[0] else "", text)
    return bool(_NONEXISTENCE_CUE.search(text))


def _introduces_example(line: str) -> bool:
    return bool(re.search(r"(?i)(?:\bexamples?|\be\.g\.?|示例|例如)\W*$|^\W*examples?\b", line))
