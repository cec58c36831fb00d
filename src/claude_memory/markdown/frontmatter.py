"""Reads and writes YAML frontmatter.

Reading is lenient, because users write `paths: **/*.ts`, which is not valid YAML.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

MAX_LINES = 500
MAX_FLOW_LINE_BYTES = 80  # Prettier reformats a longer list that is on one line.
MAX_CHARS = 100_000
MAX_NESTING = 100
MAX_ALIASES = 20
_PROSE_FIELDS = ("name", "description")  # In these, ` #31` is text and not a comment.
_FIELD = re.compile(r"(?P<key>[^\W\d][\w-]*):(?:\s+(?P<value>.*))?$")
_LIST_ITEM = re.compile(r"\s*-\s+(.*)")
# Commas inside braces do not separate items.
_COMMA_SEPARATED_ITEM = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*+\})*+\}|[^,，、])++")
# JSON leaves these unescaped, but YAML rejects them or reads them as line breaks.
_UNSAFE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Frontmatter(NamedTuple):
    # Claude Code also reads "unquoted": YAML that only lacks quotes around top-level values.
    state: Literal["absent", "valid", "unquoted", "invalid", "unclosed"]
    end: int  # The line of the closing `---`; 0 if there is none.
    fields: dict[str, Any]  # Every scalar is a string.
    repairs: tuple[tuple[int, str], ...] = ()  # (line number, line with quotes added)

    @property
    def case_insensitive(self) -> Frontmatter:
        """A copy with lower-case keys. Claude Code itself matches keys case-sensitively."""
        return self._replace(fields={key.lower(): value for key, value in self.fields.items()})

    def get_string(self, key: str) -> str:
        value = self.fields.get(key)
        return value.strip() if isinstance(value, str) else ""

    def get_list(self, key: str) -> list[str]:
        """Return the field `key`, which is either a list or a comma-separated string."""
        value = self.fields.get(key)
        if isinstance(value, str):
            items = _COMMA_SEPARATED_ITEM.findall(_strip_brackets(value))
            value = [_strip_quotes(item) for item in items]
        if not isinstance(value, list):
            return []
        return [item.strip() for item in value if isinstance(item, str) and item.strip()]


def format_frontmatter(fields: Mapping[str, str | Sequence[str]]) -> str:
    """Return frontmatter with the non-empty `fields` and a blank line, or "" if there are none."""
    lines = []
    for key, value in fields.items():
        if not value:
            continue
        line = f"{key}: {_encode_value(value)}\n"
        if isinstance(value, str) or len(line.encode()) <= MAX_FLOW_LINE_BYTES:
            lines.append(line)
        else:
            lines += [f"{key}:\n", *(f"  - {_encode_value(item)}\n" for item in value)]
    if not lines:
        return ""
    return f"---\n{''.join(lines)}---\n\n"


def _encode_value(value: str | Sequence[str]) -> str:
    import json

    # JSON is valid YAML, and its quotes prevent a glob's `*` from being read as an alias.
    encoded = json.dumps(value, ensure_ascii=False)
    return _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded)


def read_frontmatter(lines: Sequence[str]) -> Frontmatter:
    """Parse the frontmatter at the start of `lines`, the lines of a whole document."""
    if not lines or lines[0].rstrip() != "---":
        return Frontmatter("absent", 0, {})
    body_lines = [line.rstrip() for line in lines[1:MAX_LINES]]
    is_closed = "---" in body_lines
    if is_closed:
        body_lines = body_lines[: body_lines.index("---")]
    if any(body_lines) and not _has_leading_field(body_lines):
        return Frontmatter("absent", 0, {})  # A horizontal rule, then prose.
    if not is_closed:
        return Frontmatter("unclosed", 0, {})
    return _parse_body(body_lines)


def _has_leading_field(lines: Sequence[str]) -> bool:
    for line in lines:
        if line and not line.startswith("#"):
            return bool(_FIELD.match(line.replace('"', "").strip()))
    return False


def _parse_body(lines: Sequence[str]) -> Frontmatter:
    """Parse `lines`, which are between the two `---` delimiters."""
    end = len(lines) + 2
    if sum(map(len, lines)) > MAX_CHARS:
        return Frontmatter("invalid", end, {})
    fields = _parse_yaml("\n".join(lines))
    if fields is None or any(_is_misread(line, fields) for line in lines):
        quoted_lines = [_add_missing_quotes(line, fields) for line in lines]
        repaired_fields = _parse_yaml("\n".join(quoted_lines))
        if repaired_fields is not None:
            line_pairs = enumerate(zip(lines, quoted_lines, strict=True), 2)
            repairs = tuple((number, new) for number, (old, new) in line_pairs if new != old)
            return Frontmatter("unquoted", end, repaired_fields, repairs)
    if fields is None:
        return Frontmatter("invalid", end, _parse_leniently(lines))
    return Frontmatter("valid", end, fields)


def _is_misread(line: str, fields: dict[str, Any]) -> bool:
    """Return whether YAML parsed part of the name or description in `line` as syntax."""
    field = _FIELD.match(line)
    if not field or field["key"] not in _PROSE_FIELDS:
        return False
    if not field["value"] or field["value"][0] in "\"'|>":
        return False
    parsed_value = fields.get(field["key"])
    return not (isinstance(parsed_value, str) and parsed_value.startswith(field["value"]))


def _add_missing_quotes(line: str, fields: dict[str, Any] | None) -> str:
    """Quote the value in `line` if needed. `fields` is None if the frontmatter did not parse."""
    field = _FIELD.match(line)
    if not field:
        return line
    if fields is None:
        fields = _parse_yaml(line)
    if fields is not None and not _is_misread(line, fields):
        return line
    value = _strip_quotes(field["value"] or "").replace("'", "''")
    return f"{field['key']}: '{value}'"


def _parse_yaml(text: str) -> dict[str, Any] | None:
    """Return the mapping in `text`, or None if it is invalid or exceeds a limit."""
    import yaml

    try:
        if _is_too_complex(text):
            return None
        fields = yaml.load(text, Loader=yaml.CBaseLoader) or {}
    except yaml.YAMLError:
        return None
    return fields if isinstance(fields, dict) else None


def _is_too_complex(text: str) -> bool:
    """Check the limits on YAML `text`: the C loader recurses without a bound, and would crash."""
    import yaml

    # Each collection and each alias needs an indicator character, so most texts need no parsing.
    if sum(map(text.count, "[{:-?")) <= MAX_NESTING and text.count("*") <= MAX_ALIASES:
        return False
    depth = alias_count = 0
    for event in yaml.parse(text, Loader=yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            alias_count += 1
        if depth > MAX_NESTING or alias_count > MAX_ALIASES:
            return True
    return False


def _parse_leniently(lines: Sequence[str]) -> dict[str, Any]:
    """Parse `key: value` lines, with one level of list items or nested fields."""
    fields: dict[str, Any] = {}
    key = None
    for line in lines:
        if field := _FIELD.match(line):
            key = field["key"]
            fields[key] = _strip_quotes(field["value"] or "")
        elif key:
            fields[key] = _add_nested_line(fields[key], line)
    return fields


def _add_nested_line(value: Any, line: str) -> Any:
    """Return `value` with the list item or nested field in `line`, if the types agree."""
    if item := _LIST_ITEM.match(line):
        items = value or []
        if isinstance(items, list):
            return [*items, _strip_quotes(item[1])]
    elif field := _FIELD.match(line.strip()):
        nested_fields = value or {}
        if isinstance(nested_fields, dict):
            return nested_fields | {field["key"]: _strip_quotes(field["value"] or "")}
    return value


def _strip_quotes(value: str) -> str:
    value = value.strip()
    is_quoted = len(value) > 1 and value[0] in "\"'" and value.find(value[0], 1) == len(value) - 1
    return value[1:-1] if is_quoted else value


def _strip_brackets(value: str) -> str:
    return value[1:-1] if value.startswith("[") and value.endswith("]") else value
