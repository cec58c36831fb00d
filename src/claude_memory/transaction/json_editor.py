"""Edits a JSON file by splicing its text, so that all other bytes are preserved."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.document import Document

MAX_BYTES = 4 * 2**20
MAX_NESTING = 50
KeyPath = Sequence[str | int]  # The object keys and array indexes from the root to a value.
_WHITESPACE = re.compile(r"[ \t\r\n]*")
_SEPARATORS = re.compile(r"[ \t\r\n,:]*")


class _Member(NamedTuple):
    """An object member or array element, with its offsets in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


class JsonEditor:
    """Edits the JSON object in `data`. Rejects invalid JSON, other types and duplicate keys."""

    def __init__(self, data: bytes | None, name: str) -> None:
        if len(data or b"") > MAX_BYTES:
            raise UnreadableError(name, f"is over the limit of {MAX_BYTES // 2**20} MiB for JSON")
        self._document = Document(data or b"", name)
        self._text = self._document.text if self._document.text.strip() else "{}\n"
        self._decoder = json.JSONDecoder(parse_constant=self._reject_constant)
        try:
            self.value: dict[str, Any] = self._decoder.decode(self._text)
            if not isinstance(self.value, dict):
                raise self.build_error((), "must be a JSON object")
            if _is_too_deep(self.value):
                raise RecursionError
            self._validate_unique_keys(self._find_span(())[0])
        except json.JSONDecodeError as error:
            problem = f"is not valid JSON: {error.msg} at column {error.colno}"
            raise UnreadableError(name, problem, error.lineno) from None
        except RecursionError:
            problem = f"is nested past the limit of {MAX_NESTING} levels"
            raise UnreadableError(name, problem) from None
        except ValueError:
            raise UnreadableError(name, "has a number that is too long to parse") from None

    @property
    def data(self) -> bytes:
        return self._document.encode_text(self._text)

    def build_error(self, key_path: KeyPath, problem: str) -> UnreadableError:
        """Return an error that reports `problem` at the line of the value at `key_path`."""
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in key_path)
        line = self._get_line_number(self._find_span(key_path)[0])
        return UnreadableError(self._document.name, f"{path[1:]} {problem}".lstrip(), line)

    def set_value(self, key_path: KeyPath, value: object) -> None:
        """Replace the value at `key_path`, or add its last key to an existing object."""
        parent_span = self._find_span(key_path[:-1])
        if any(member.key == key_path[-1] for member in self._parse_members(parent_span[0])):
            start, end = self._find_span(key_path)
            self._replace_text(start, end, self._format_value(value, self._get_indent(start)))
        else:
            self._insert_member(parent_span, f"{json.dumps(key_path[-1])}: ", value)

    def append_item(self, key_path: KeyPath, value: object) -> None:
        """Append `value` to the array at `key_path`, creating it and its parents if necessary."""
        container: Any = self.value
        for depth, key in enumerate(key_path):
            if isinstance(key, str) and key not in container:
                nested_value: object = [value]
                for nested_key in reversed(key_path[depth + 1 :]):
                    nested_value = {nested_key: nested_value}
                self.set_value(key_path[: depth + 1], nested_value)
                return
            container = container[key]
        self._insert_member(self._find_span(key_path), "", value)

    def remove_value(self, key_path: KeyPath) -> None:
        start, end = self._find_span(key_path[:-1])
        members = self._parse_members(start)
        index = [member.key for member in members].index(key_path[-1])
        if len(members) == 1:
            self._replace_text(start + 1, end - 1, "")
        elif index > 0:
            self._replace_text(members[index - 1].end, members[index].end, "")
        else:
            self._replace_text(members[0].start, members[1].start, "")

    def _insert_member(self, container_span: tuple[int, int], prefix: str, value: object) -> None:
        """Add `value` as the last member. `prefix` is its key and colon, or "" in an array."""
        start, end = container_span
        members = self._parse_members(start)
        newline = self._document.newline
        if not members:
            outer_indent = self._get_indent(start)
            indent = outer_indent + self._detect_indent_unit()
            text = f"{newline}{indent}{prefix}{self._format_value(value, indent)}"
            self._replace_text(start + 1, end - 1, text + newline + outer_indent)
            return
        if "\n" in self._text[start : members[0].start]:
            indent = self._get_indent(members[0].start)
            text = f",{newline}{indent}{prefix}{self._format_value(value, indent)}"
        else:
            text = f", {prefix}{json.dumps(value, ensure_ascii=False)}"
        self._replace_text(members[-1].end, members[-1].end, text)

    def _format_value(self, value: object, indent: str) -> str:
        text = json.dumps(value, indent=self._detect_indent_unit(), ensure_ascii=False)
        return text.replace("\n", self._document.newline + indent)

    def _replace_text(self, start: int, end: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[end:]
        self.value = self._decoder.decode(self._text)

    def _detect_indent_unit(self) -> str:
        match = re.search(r'\n([ \t]+)"', self._text)
        return match[1] if match else "  "

    def _get_indent(self, offset: int) -> str:
        line = self._text[self._text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip())]

    def _get_line_number(self, offset: int) -> int:
        return self._text.count("\n", 0, offset) + 1

    def _skip_pattern(self, pattern: re.Pattern[str], offset: int) -> int:
        match = pattern.match(self._text, offset)
        return match.end() if match else offset

    def _find_span(self, key_path: KeyPath) -> tuple[int, int]:
        start, end = self._skip_pattern(_WHITESPACE, 0), len(self._text.rstrip())
        for key in key_path:
            member = next(member for member in self._parse_members(start) if member.key == key)
            start, end = member.value_start, member.end
        return start, end

    def _parse_members(self, container_start: int) -> list[_Member]:
        members: list[_Member] = []
        start = self._skip_pattern(_WHITESPACE, container_start + 1)
        while self._text[start] not in "]}":
            key, value_start = len(members), start
            if self._text[container_start] == "{":
                key, key_end = self._decoder.raw_decode(self._text, start)
                value_start = self._skip_pattern(_SEPARATORS, key_end)
            end = self._decoder.raw_decode(self._text, value_start)[1]
            members.append(_Member(key, start, value_start, end))
            start = self._skip_pattern(_SEPARATORS, end)
        return members

    def _validate_unique_keys(self, container_start: int) -> None:
        seen_keys = set()
        for member in self._parse_members(container_start):
            if member.key in seen_keys:
                problem = f'repeats the key "{member.key}"; remove the duplicate'
                line = self._get_line_number(member.start)
                raise UnreadableError(self._document.name, problem, line)
            seen_keys.add(member.key)
            if self._text[member.value_start] in "[{":
                self._validate_unique_keys(member.value_start)

    def _reject_constant(self, name: str) -> None:
        raise json.JSONDecodeError(f"{name} is not a JSON value", self._text, self._text.find(name))


def _is_too_deep(value: object, depth: int = 1) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return depth > MAX_NESTING or any(_is_too_deep(child, depth + 1) for child in children)
