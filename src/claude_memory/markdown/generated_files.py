"""Detect files that a generator overwrites, so that no text is stored only in one of them."""

import re

from claude_memory.markdown.document import Document

HEADER_LINE_COUNT = 12
_GENERATED = r"(?:auto[- ]?|automatically |machine[- ])?generated"
_NO_EDITS = r"(?:do not|don['’]t|never) (?:manually |hand[- ])?(?:edit|modify|change)"
# "Generated code is in gen/; do not edit it" is a rule about other files, so the grammar matters.
_ORIGIN = rf"^\W*(?:code |file )?{_GENERATED}(?: (?:file|by|from|with|on)\b|\s*(?:[^\w\s]|$))"
_COMMENT_NOTICE = re.compile(rf"{_ORIGIN}|@generated\b|^\W*{_NO_EDITS}\b", re.IGNORECASE)
_PROSE_NOTICE = re.compile(
    rf"\bthis (?:file|document) (?:is|gets) (?:re)?{_GENERATED}\b"
    rf"|\bthis (?:file|document) (?:was|has been) {_GENERATED}\b.*(?:{_NO_EDITS}|overwritten)"
    rf"|(?:{_ORIGIN}).*(?:{_NO_EDITS}|overwritten)"
    rf"|^\W*{_NO_EDITS}(?: this file)?(?: directly| by hand| manually)?\W+{_GENERATED} (?:by|from)",
    re.IGNORECASE,
)
_SELF_REFERENCE = re.compile(rf"\bthis (?:file|document)\b.*{_GENERATED}", re.IGNORECASE)
# These comments delimit a generated part of a handwritten file, such as a table of contents.
_PARTIAL_NOTICE = re.compile(r"\b(?:begin|start|end|section|block|toc|between)\b", re.IGNORECASE)


def find_generator_notice(document: Document) -> int | None:
    """Return the line of a header notice that says that `document` is generated, or None."""
    for block in document.blocks:
        if block.start > HEADER_LINE_COUNT:
            break
        if block.kind == "code":
            continue
        text = " ".join(document.get_text(block.start, block.end).split())
        if _PROSE_NOTICE.search(text):
            return block.start
        if block.kind != "comment" or _PARTIAL_NOTICE.search(text):
            continue
        if _COMMENT_NOTICE.search(text) or _SELF_REFERENCE.search(text):
            return block.start
    return None
