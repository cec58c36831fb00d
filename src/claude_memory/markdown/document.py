"""One Markdown file: its lines, its frontmatter and its blocks."""

import codecs
import os
import stat
from functools import cached_property

from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.blocks import Block, Structure, parse_structure
from claude_memory.markdown.frontmatter import Frontmatter, read_frontmatter
from claude_memory.markdown.validation import validate_text

MAX_FILE_BYTES = 32 * 2**20


def read_bytes(path: str | os.PathLike[str], name: str | None = None) -> bytes:
    """Read the user's regular file `path`. `name` identifies it in error messages."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError(name or path, "is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // 2**20} MiB"
            problem = f"is over the limit of {limit}; split it into smaller files"
            raise UnreadableError(name or path, problem)
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise UnreadableError(name or path, f"cannot be read ({error.strerror})") from error


def decode_utf8(data: bytes, name: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(name, "is not UTF-8; save it as UTF-8", line) from None


class Document:
    """Line numbers are 1-based and count only LF. `encode_text("".join(lines))` equals `data`."""

    def __init__(self, data: bytes, name: str = "text") -> None:
        self.name = name
        self.data = data
        self.text = decode_utf8(data, name)

    @classmethod
    def from_path(cls, path: str | os.PathLike[str], name: str | None = None) -> Document:
        return cls.from_file_bytes(read_bytes(path, name), name or os.fspath(path))

    @classmethod
    def from_file_bytes(cls, data: bytes, name: str) -> Document:
        """Decode and validate `data`, the whole content of the file `name`."""
        document = cls(data, name)
        validate_text(document.text, name)
        return document

    def encode_text(self, text: str) -> bytes:
        """Encode `text`, with a byte order mark if this document has one."""
        return text.encode("utf-8-sig" if self.data.startswith(codecs.BOM_UTF8) else "utf-8")

    @cached_property
    def lines(self) -> list[str]:
        """The lines, each with its line ending."""
        *terminated_lines, last_line = self.text.split("\n")
        lines = [line + "\n" for line in terminated_lines]
        if last_line:
            lines.append(last_line)
        return lines

    @cached_property
    def newline(self) -> str:
        """The predominant line ending, which new text should use."""
        return "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    @cached_property
    def frontmatter(self) -> Frontmatter:
        return read_frontmatter(self.lines)

    @cached_property
    def structure(self) -> Structure:
        structure = parse_structure(self.lines, self.frontmatter.end)
        if structure.source == self.text:
            return structure._replace(source=self.text)  # Frees a copy of the whole file.
        return structure

    @property
    def blocks(self) -> list[Block]:
        """The blocks, in order. They cover each non-blank line after the frontmatter once."""
        return self.structure.blocks

    def get_text(self, start: int, end: int) -> str:
        """Return lines `start` to `end`, inclusive."""
        return "".join(self.lines[start - 1 : end])
