"""Finds values that an assignment, sentence, command option or table labels as secret."""

import re
from collections.abc import Iterator

from claude_memory.secret_scanning.placeholders import (
    is_non_secret,
    is_passphrase,
    is_random_uuid,
    is_unquoted_passphrase,
)

_MIN_VALUE_LENGTH = 8
# Every match of the patterns below has one of these on its line.
_KEYWORDS = (
    b"pass", b"pwd", b"secret", b"token", b"key", b"mysql", b"mariadb", b"mongo", b"docker login",
    b"redis-cli", b"curl", b"://",
)  # fmt: skip
_LABEL = (
    r"(?=[apstAPST])(?i:pass(?:word|wd|phrase)|pwd|secret|token|"
    # "Tests pass: 4f2a9c1e" names a commit.
    r"(?<![a-z])pass(?!: [0-9a-f]{7,40}\b)|(?:api|access|secret|private|auth)[_ -]?key)"
)
# Repetitions are bounded to keep the scan linear; `_find_value_end` extends a longer value.
_VALUE = (
    r"""(?=(?P<quote>["'`])(?P<quoted>(?:\\.|[^\\\n]){1,200}?)(?P=quote)"""
    r"""(?=[.:)\]}|*`"'/>]{0,4}(?:[\s,;]|\Z))|["'`]?(?P<bare>\S{1,200}))"""
)
_ARGUMENTS = r"\b[^\n]{0,200}?[ \t]"
_ASSIGNMENT = r"""["'*`\]]{0,3}[ \t]{0,40}(?::=|=>|[:=])(?:\*\*(?= ))?[ \t]*+"""
_QUALIFIER = r"(?: (?:for|of|on)(?: \S{1,30}){1,4}?)?"
_PREFIXES = (
    ("assigned secret", _LABEL + _ASSIGNMENT),
    ("password", r"[Pp]ass(?:word|phrase)" + _QUALIFIER + " (?:is|was|to):? "),
    ("password", r"-(?:-(?:[a-z]{1,20}-){0,3}(?:pass|passphrase|token|secret|api-key)|password) +"),
    ("password", r"(?:mysql|mariadb)[a-z]{0,6}" + _ARGUMENTS + "-p"),
    ("password", r"(?:sshpass|docker login|mongo(?:sh|dump|restore)?)" + _ARGUMENTS + "-p ?"),
    ("password", r"redis-cli" + _ARGUMENTS + "-a +"),
    ("password", r"curl" + _ARGUMENTS + r"""(?:-u ?|--user[ =])["']?[^\s:]{0,100}:"""),
)
_PATTERNS = [(kind, re.compile(prefix + _VALUE)) for kind, prefix in _PREFIXES]
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,100}:(?!\d{1,5}[/?#])(?P<value>\S{6,200})@(?=[\w\[$<{])")
# The words must end the clause. A comma more often continues a description than ends a value.
_UNQUOTED_WORDS = re.compile(
    r"(?=[pP])(?i:pass(?:word|wd|phrase))" + _QUALIFIER + f"(?:{_ASSIGNMENT}| (?:is|was):? )"
    r"\*{0,2}(?P<value>[A-Za-z\d]{1,13}+(?: [A-Za-z\d]{1,13}+){3,23}+)"
    r"""(?=[*`"')]{0,3}(?:[.;](?!\S)|[ \t\r]*+$)|[`"']|[ \t]++[#(|])""",
    re.MULTILINE,
)
_PASSWORD_LABEL = re.compile(r"(?i)pass(?:word|wd|phrase)")
_LINE_WITH_PIPE = re.compile(r"^[ \t>]*+(?P<row>[^|\n]*+\|.*)", re.MULTILINE)
_DELIMITER_ROW = re.compile(r"\n[ \t>]*+\|?(?:[ \t]*+:?-++:?[ \t]*+\|?)++[ \t\r]*+$", re.MULTILINE)
_TABLE_CELL = re.compile(r"(?P<content>(?:\\.|[^|])*+)(?:\||\Z)")
_TABLE_LABEL = re.compile(_LABEL + r"s?[*`:]*(?: \(.{0,30}\))?$")
_WHITESPACE_OR_END = re.compile(r"\s|\Z")


def find_labelled_values(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start offset, end offset and kind of each labelled secret in `text`."""
    line_spans = _find_keyword_lines(text)
    for start, end in line_spans:
        yield from _find_in_line(text, start, end)
    if line_spans and "|" in text:
        yield from _find_table_values(text)


def _find_keyword_lines(text: str) -> list[tuple[int, int]]:
    """Return the offsets of the lines that can match. `find` is 20 times as fast as `re`."""
    lowercase_data = text.encode("ascii", "replace").lower()  # One byte for each character.
    line_spans = set()
    for keyword in _KEYWORDS:
        end = 0
        while (offset := lowercase_data.find(keyword, end)) >= 0:
            end = text.find("\n", offset) + 1 or len(text)
            line_spans.add((text.rfind("\n", 0, offset) + 1, end))
    return sorted(line_spans)


def _find_in_line(text: str, line_start: int, line_end: int) -> Iterator[tuple[int, int, str]]:
    for kind, pattern in _PATTERNS:
        previous_end = 0
        for match in pattern.finditer(text, line_start, line_end):
            start, end = _get_value_span(match)
            if start >= previous_end and _is_secret(text[start:end], match[0]):
                previous_end = _find_value_end(match, end)
                yield start, previous_end, kind
    for match in _URL_PASSWORD.finditer(text, line_start, line_end):
        if _is_secret(match["value"], "password") or not is_non_secret(match["value"]):
            yield *match.span("value"), "password in a URL"
    for match in _UNQUOTED_WORDS.finditer(text, line_start, line_end):
        if is_unquoted_passphrase(match["value"]):
            yield *match.span("value"), "passphrase"


def _get_value_span(match: re.Match[str]) -> tuple[int, int]:
    if match["quoted"]:
        return match.span("quoted")
    start, end = match.span("bare")
    # A quote opened before the value, as in `TOKEN=value`, also terminates it.
    line_prefix = match.string[max(0, start - 200) : start].rpartition("\n")[2]
    for quote in "`\"'":
        if line_prefix.count(quote) % 2 and quote in match["bare"]:
            end = min(end, start + match["bare"].rindex(quote))
    return start, end


def _find_value_end(match: re.Match[str], end: int) -> int:
    if end == match.end("bare") and (boundary := _WHITESPACE_OR_END.search(match.string, end)):
        return boundary.start()
    return end


def _is_secret(value: str, label: str) -> bool:
    if len(value.rstrip(",;")) < _MIN_VALUE_LENGTH - 1 or len(value) < _MIN_VALUE_LENGTH:
        return False
    if is_random_uuid(value):
        return True
    # Hyphenated words after "secret" or "token" are usually the name of a resource.
    if is_passphrase(value) and not re.search("(?i)token|secret|key", label):
        return True
    return " " not in value and not is_non_secret(value)


def _find_table_values(text: str) -> Iterator[tuple[int, int, str]]:
    header_labels: dict[int, str] = {}
    for start, end, is_header in _find_table_rows(text):
        if is_header:
            header_labels = {}
        row_label = ""
        for column, cell in enumerate(_TABLE_CELL.finditer(text, start, end)):
            content = cell["content"].strip()
            label = row_label or header_labels.get(column)
            if label and (value := _extract_cell_secret(content, label)):
                value_start = cell.start() + cell[0].index(value)
                yield value_start, value_start + len(value), "secret in a table"
            row_label = content if len(content) < 60 and _TABLE_LABEL.search(content) else ""
            if is_header and row_label:
                header_labels[column] = row_label


def _find_table_rows(text: str) -> Iterator[tuple[int, int, bool]]:
    """Yield the start and end offsets of each row's cells, and whether the row is a header.

    A line without a leading pipe could be a shell pipeline, so its table needs a delimiter row.
    """
    previous_end = -2
    has_delimiter_row = False
    for line in _LINE_WITH_PIPE.finditer(text):
        is_first_row = line.start() != previous_end + 1
        if is_first_row:
            has_delimiter_row = False
        is_header = not has_delimiter_row and bool(_DELIMITER_ROW.match(text, line.end()))
        has_delimiter_row = has_delimiter_row or is_header
        start = line.start("row")
        if text[start] == "|":
            start += 1
        elif not has_delimiter_row:
            continue
        previous_end = line.end()
        yield start, line.end(), is_header or is_first_row


def _extract_cell_secret(content: str, label: str) -> str | None:
    """Return the cell `content` without its quotes, or None if it is not a secret."""
    value = content
    if content[:1] in ("`", '"', "'") and content.endswith(content[0]):
        value = content[1:-1]
    elif " " in content:
        if _PASSWORD_LABEL.search(label) and is_unquoted_passphrase(content):
            return content
        return None
    if _is_secret(value, label):
        return value
    return None
