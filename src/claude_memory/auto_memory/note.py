"""One file of an auto-memory directory."""

import posixpath
import re
from functools import cached_property

from claude_memory.auto_memory.references import Reference, find_link_references
from claude_memory.markdown.document import Document
from claude_memory.markdown.frontmatter import read_frontmatter
from claude_memory.markdown.links import get_prose_lines

NOTE_TYPES = ("user", "feedback", "project", "reference")
_LINE_START = r"^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(?:[^\w\s*#\"'(\[]{1,3} )?"


def compile_label_pattern(words: str) -> re.Pattern[str]:
    """Match `words` in bold, as a heading, or before a colon at the start of a sentence."""
    word = rf"(?:{words})(?![a-zа-я])"
    return re.compile(
        rf"(?:\*\*|__){word}[^*\n]{{0,80}}(?:\*\*|__)"
        rf"|^#{{1,6}}[ \t]+(?:\W{{1,4}}|\d+\. )?{word}"
        rf"|(?:{_LINE_START}|[.!;。] ?)[*_]?{word}[^:：.\n]{{0,40}}?(?:[:：?]|[*_ ]+[—–-] )",
        re.IGNORECASE | re.MULTILINE,
    )


_WHY_LABEL = compile_label_pattern(
    "why|reasons?|rationale|motivation|为什么|為什麼|为何|原因|理由|なぜ|왜|이유"
    "|почему|зачем|причина|чому|pourquoi|raison|warum|grund|por ?qu[eéê]|motivo|perché"
)
_HOW_LABEL = compile_label_pattern(
    r"(?:how|when)[ -]to[ -](?:apply|use)|how (?:it|this) applies|(?:how|apply)(?=[*_]*[:：.]|\*\*)"
    "|如何应用|如何應用|怎么用|怎么应用|怎么做|应用方式|应用方法|適用|적용"
    "|как (?:применять|применить)|применение|як застосовувати|comment (?:l['’])?appliquer"
    "|wie anwenden|anwendung|c[oó]mo aplicar(?:lo)?|come applicar(?:e|lo)"
)


class Note:
    def __init__(self, path: str, document: Document) -> None:
        self.path = path
        self.document = document
        self.frontmatter = document.frontmatter

    @property
    def stem(self) -> str:
        return posixpath.splitext(posixpath.basename(self.path))[0]

    @property
    def type(self) -> str:
        return self.get_field("type").lower()

    def get_field(self, key: str) -> str:
        """Return the frontmatter value of `key`, from the top level or else from `metadata`."""
        return self.frontmatter.get_string(key) or self.get_metadata_field(key)

    def get_metadata_field(self, key: str) -> str:
        metadata = self.frontmatter.fields.get("metadata")
        value = metadata.get(key) if isinstance(metadata, dict) else None
        return value.strip() if isinstance(value, str) else ""

    def find_field_line(self, key: str) -> int:
        """Return the number of the frontmatter line that sets `key`, or 1 if there is none."""
        for line_number, line in enumerate(self.document.lines[: self.frontmatter.end], 1):
            if line.lstrip().startswith(f"{key}:"):
                return line_number
        return 1

    @property
    def first_body_line(self) -> int | None:
        """The number of the first non-blank line after the frontmatter."""
        body_lines = self.document.lines[self.frontmatter.end :]
        for line_number, line in enumerate(body_lines, self.frontmatter.end + 1):
            if line.strip():
                return line_number
        return None

    @cached_property
    def second_frontmatter_line(self) -> int | None:
        """The first line of a second frontmatter block, which parsers treat as body text."""
        if not self.frontmatter.end or not self.first_body_line:
            return None
        fields = read_frontmatter(self.document.lines[self.first_body_line - 1 :]).fields
        if fields.keys() & {"name", "description", "type", "metadata"}:
            return self.first_body_line
        return None

    @property
    def is_safe_to_edit(self) -> bool:
        """Whether the boundary between the frontmatter and the body is unambiguous."""
        return self.frontmatter.state != "unclosed" and not self.second_frontmatter_line

    @cached_property
    def body(self) -> str:
        return "".join(self.document.lines[self.frontmatter.end :]).replace("\r\n", "\n").strip()

    @cached_property
    def prose_lines(self) -> list[str]:
        return get_prose_lines(self.document)

    @cached_property
    def links(self) -> list[Reference]:
        return find_link_references(self.document, self.prose_lines)

    @cached_property
    def missing_labels(self) -> list[str]:
        text = "\n".join(self.prose_lines)
        labels = (("Why", _WHY_LABEL), ("How to apply", _HOW_LABEL))
        # The usual form is tested first, because the patterns are slow.
        return [
            name
            for name, pattern in labels
            if f"**{name}:**" not in text and not pattern.search(text)
        ]
