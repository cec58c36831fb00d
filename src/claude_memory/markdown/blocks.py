"""Parses Markdown into top-level blocks with line numbers."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import pyromark

BlockKind = Literal[
    "heading", "label", "paragraph", "item", "code", "table", "quote", "html", "comment", "rule",
    "definitions",
]  # fmt: skip

LABEL_LEVEL = 7
MAX_FENCE_REPAIRS = 20
_KINDS_BY_TAG: dict[str, BlockKind] = {
    "Heading": "heading",
    "Paragraph": "paragraph",
    "Item": "item",
    "CodeBlock": "code",
    "Table": "table",
    "BlockQuote": "quote",
    "HtmlBlock": "html",
}
_NESTED_BLOCK_TAGS = {"Item", "TableRow", "Paragraph", "CodeBlock", "Table"}
_FENCE = re.compile(r"\s*(?P<delimiter>`{3,}|~{3,})\s*(?P<language>[^`\s]*)")
_BOLD_LINE = re.compile(
    r"(\*\*|__)(?P<title>[^*]{1,100}[^*.!。！])\1\s*(?P<parenthetical>\([^)]{1,60}\))?[:：]?"
)
_COMMENTS = re.compile(r"(?:\s*<!--(?:(?!-->).)*+-->)+\s*", re.DOTALL)


class Block(NamedTuple):
    """Lines `start` to `end`, inclusive.

    Each list item is a block; the list is not. A label is a bold or upper-case title line.
    """

    kind: BlockKind
    start: int
    end: int
    level: int = 0  # 1 to 6 for a heading, LABEL_LEVEL for a label.
    title: str = ""
    split_lines: tuple[int, ...] = ()  # Where a table row, nested item or paragraph starts.


class Structure(NamedTuple):
    blocks: list[Block]
    stray_fences: list[int]  # Lines of unmatched fences, which would turn later prose into code.
    source: str  # The parsed text, in which frontmatter and stray fences are blanked out.


def iterate_events(source: str) -> Iterator[tuple[Any, Any]]:
    """Yield each parser event of `source` with its byte range."""
    return pyromark.events_with_range(source, options=pyromark.Options.ENABLE_TABLES)


def compute_line_offsets(source: str) -> list[int]:
    """Return the UTF-8 byte offset at which each line of `source` starts."""
    return [0, *accumulate(len(line) + 1 for line in source.encode().split(b"\n"))]


def parse_structure(lines: Sequence[str], skipped_line_count: int = 0) -> Structure:
    """Parse `lines` as CommonMark, except that a stray fence is ordinary text."""
    lines = ["\n"] * skipped_line_count + list(lines[skipped_line_count:])
    stray_fences: list[int] = []
    while True:
        source = "".join(lines)
        blocks = list(_parse_blocks(source))
        stray_block = next((block for block in blocks if _has_stray_fence(block, lines)), None)
        if stray_block is None or len(stray_fences) == MAX_FENCE_REPAIRS:
            return Structure(list(_refine_blocks(blocks, lines)), stray_fences, source)
        stray_fences.append(stray_block.start)
        lines[stray_block.start - 1] = re.sub("[`~]", "'", lines[stray_block.start - 1])


def iterate_heading_paths(blocks: Sequence[Block]) -> Iterator[tuple[Block, tuple[Block, ...]]]:
    """Yield each of `blocks` with its enclosing headings and label, outermost first.

    The path of a heading or label includes itself.
    """
    heading_path: tuple[Block, ...] = ()
    for block in blocks:
        if block.level:
            ancestors = (heading for heading in heading_path if heading.level < block.level)
            heading_path = (*ancestors, block)
        yield block, heading_path


def _parse_blocks(source: str) -> Iterator[Block]:
    offsets = compute_line_offsets(source)
    depth = 0
    nested_starts: list[int] = []
    for event, span in iterate_events(source):
        if event == "Rule" and not depth:
            line = bisect_right(offsets, span["start"])
            yield Block("rule", line, line)
        if isinstance(event, str):
            continue
        tag = event.get("Start") or event.get("End")
        if not tag:
            continue
        tag_name = tag if isinstance(tag, str) else next(iter(tag))
        if tag_name == "List":
            continue
        if "Start" in event:
            if depth and tag_name in _NESTED_BLOCK_TAGS:
                nested_starts.append(bisect_right(offsets, span["start"]))
            depth += 1
            continue
        depth -= 1
        if not depth:
            start = bisect_right(offsets, span["start"])
            end = bisect_right(offsets, span["end"] - 1)
            level = int(tag[tag_name][1]) if tag_name == "Heading" else 0
            split_lines = tuple(sorted({line for line in nested_starts if line > start}))
            kind = _KINDS_BY_TAG.get(tag_name, "paragraph")
            yield Block(kind, start, end, level, split_lines=split_lines)
            nested_starts = []


def _has_stray_fence(block: Block, lines: Sequence[str]) -> bool:
    """Return whether `block` has a fence that is unclosed, or closed by a later block's fence."""
    if block.kind != "code":
        return False
    first_line = lines[block.start - 1]
    opening = _FENCE.match(first_line)
    if not opening or first_line.startswith(("    ", "\t")):
        return False
    languages = [
        fence["language"]
        for fence in map(_FENCE.match, lines[block.start : block.end])
        if fence and fence["delimiter"].startswith(opening["delimiter"])
    ]
    if not languages:
        return True
    return any(languages) and opening["language"] not in ("markdown", "md", "mdx")


def _refine_blocks(blocks: Sequence[Block], lines: Sequence[str]) -> Iterator[Block]:
    """Trim and classify `blocks`, and add link definitions, for which the parser has no event."""
    previous_end = 0
    for block, next_block in zip(blocks, [*blocks[1:], None], strict=False):
        if block.start > previous_end + 1:
            yield from _find_definitions(lines, previous_end + 1, block.start - 1)
        start, end = max(block.start, previous_end + 1), block.end
        if next_block:
            # An item's range can extend into the indentation of the next line.
            end = min(end, max(next_block.start - 1, block.start))
        while end > start and not lines[end - 1].strip():
            end -= 1
        if start <= end:
            trimmed = Block(block.kind, start, end, block.level, split_lines=block.split_lines)
            yield from _classify_block(trimmed, lines)
            previous_end = end
    yield from _find_definitions(lines, previous_end + 1, len(lines))


def _find_definitions(lines: Sequence[str], start: int, end: int) -> Iterator[Block]:
    non_blank_lines = [number for number in range(start, end + 1) if lines[number - 1].strip()]
    if non_blank_lines:
        yield Block("definitions", non_blank_lines[0], non_blank_lines[-1])


def _classify_block(block: Block, lines: Sequence[str]) -> Iterator[Block]:
    first_line = lines[block.start - 1].strip()
    is_single_line = block.start == block.end
    if block.kind == "heading" and block.end > block.start + 1:
        yield block._replace(kind="paragraph", level=0)  # Prose with `---` directly under it.
    elif block.kind == "heading":
        yield block._replace(title=_parse_heading_title(first_line, is_atx=is_single_line))
    elif block.kind == "paragraph" and (title := _parse_label_title(first_line, is_single_line)):
        yield Block("label", block.start, block.start, LABEL_LEVEL, title)
        if not is_single_line:
            yield block._replace(start=block.start + 1)
    elif block.kind == "html" and _COMMENTS.fullmatch("".join(lines[block.start - 1 : block.end])):
        yield block._replace(kind="comment")
    else:
        yield block


def _parse_heading_title(line: str, *, is_atx: bool) -> str:
    title = line.lstrip("#") if is_atx else line
    if title.rstrip("#").endswith(" "):  # A closing sequence, unlike the `#` of "C#".
        title = title.rstrip("#")
    return title.strip()


def _parse_label_title(line: str, is_whole_paragraph: bool) -> str:
    """Return the title if `line` is a label, and "" otherwise."""
    if match := _BOLD_LINE.fullmatch(line):
        return " ".join(filter(None, [match["title"].rstrip(":： "), match["parenthetical"]]))
    if not is_whole_paragraph or not line.isupper() or len(line.split()) > 3:
        return ""
    if re.fullmatch(r"[A-ZÀ-ÞА-Я][\w &/-]{2,40}:?", line):
        return line.rstrip(":")
    return ""
