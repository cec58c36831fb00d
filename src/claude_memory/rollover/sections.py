"""Sections, which are the units that a rollover moves, and the scopes that enclose them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal

from claude_memory.markdown.document import Document
from claude_memory.markdown.section_triggers import Triggers

type TitleKeys = tuple[tuple[str, str], ...]

MAX_SECTION_BYTES = 4096  # Only a larger section is divided.
_TITLE_NOISE = re.compile(
    r"\((?:[^()]|\([^()]*\))*\)|（[^）]*）|<[^>]*>|[`*\[\]]|^\W*\d{1,2}[.)]\s|\s[—–].*"
)


@lru_cache(maxsize=50_000)  # Each layout of a plan needs every title again.
def clean_title(title: str) -> str:
    """Return `title` without its number, markup and parenthetical remarks."""
    return " ".join(_TITLE_NOISE.sub("", title).split())


@dataclass(eq=False)
class Scope:
    """Lines that limit the text after them. Every file that gets some of that text repeats them."""

    kind: Literal["heading", "element", "lead_in", "table"]
    document: Document
    start: int
    end: int
    title: str = ""
    level: int = 0
    closing_line: int | None = None  # An element's end tag.
    trigger_lines: range = range(0)  # The trigger comments under a heading.
    triggers: Triggers = field(default_factory=Triggers)

    @cached_property
    def key(self) -> tuple[str, str]:
        """Identify this scope across files."""
        if self.kind == "heading":
            return self.kind, self.title.casefold()
        return self.kind, " ".join(self.document.get_text(self.start, self.end).split())


@dataclass(eq=False)
class Section:
    """Lines `start` to `end` of `document`. A heading with no text has an empty range."""

    document: Document
    start: int
    end: int
    scopes: tuple[Scope, ...]  # Outermost first, including the section's own heading.
    label: str = ""  # Set if this is one part of the text under a heading.
    first_line: int = 0  # Like `start`, but including the scopes that open at this section.
    is_history: bool = False
    is_pinned: bool = False
    is_managed: bool = False

    @property
    def text(self) -> str:
        return self.document.get_text(self.start, self.end)

    @cached_property
    def byte_count(self) -> int:
        return len(self.document.get_text(self.first_line, self.end).encode())

    @cached_property
    def titled_scopes(self) -> tuple[Scope, ...]:
        return tuple(scope for scope in self.scopes if scope.kind in ("heading", "element"))

    @cached_property
    def titles(self) -> tuple[str, ...]:
        return tuple(scope.title for scope in self.titled_scopes)

    @cached_property
    def title_keys(self) -> TitleKeys:
        return tuple(scope.key for scope in self.titled_scopes)

    @property
    def heading(self) -> Scope | None:
        """Return the innermost heading."""
        return next((scope for scope in reversed(self.scopes) if scope.kind == "heading"), None)

    @property
    def top_title(self) -> str:
        """Return the outermost title. Text that has none is known by its label."""
        return self.titles[0] if self.titles else self.label

    @property
    def line_range(self) -> str:
        return f"{self.first_line}-{self.end}"

    @property
    def triggers(self) -> Triggers:
        return self.heading.triggers if self.heading else Triggers()


@dataclass(eq=False)
class ParsedFile:
    """Lines 1 to `header_end` hold the frontmatter and the title, and are in no section."""

    document: Document
    header_end: int
    title: str
    sections: list[Section]

    @property
    def path(self) -> str:
        return self.document.name


def count_bytes(sections: Iterable[Section]) -> int:
    return sum(section.byte_count for section in sections)
