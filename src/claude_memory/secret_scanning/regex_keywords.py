"""Derive from a regular expression the keywords of which every match contains at least one."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""(?: (?P<flags> \(\?[a-zA-Z-]+\) )
          | (?P<open>  \( (?: \?P?<\w+> | \?[a-zA-Z-]*: )? )
          | (?P<bar>   \| )
          | (?P<close> \) )
          | (?P<literal> \\[^\w<>] | [^\\\[.^$] )
          | \[ \^? \]? (?: \[:\^?\w+:\] | \\. | [^\]] )* \]
          | \\x\w\w | \\. | .
        ) (?P<quantifier> (?: [?*+] | \{\d*,?\d*\} )+ )?""",
    re.VERBOSE | re.DOTALL,
)
# Verbose mode, lookarounds, braced escapes and nested classes are not tokenized correctly.
_UNSUPPORTED_SYNTAX = re.compile(
    r"\(\?[a-zA-Z-]*x|\(\?<?[=!#]|\\[pPuUQ]|\\[a-zA-Z]\{[^\d,]|\\x\{"
    r"|(?<!\\)\[(?:\\.|[^\]\\])*\[(?!:)"
)
_NO_KEYWORD = [""]  # Every text contains the empty string.


def extract_keywords(pattern: str) -> list[str]:
    """Return lowercase strings, one of which is in the lowercased text of each `pattern` match."""
    if not pattern.isascii() or _UNSUPPORTED_SYNTAX.search(pattern):
        return _NO_KEYWORD
    keywords, _ = _parse_group(_TOKEN.finditer(pattern))
    return keywords


def _parse_group(tokens: Iterator[re.Match[str]]) -> tuple[list[str], str]:
    """Consume `tokens` to the end of the current group. Return its keywords and its quantifier."""
    keywords: list[str] = []
    candidates = [_NO_KEYWORD]  # Each of these is required by the current alternative.
    literal = ""
    for token in tokens:
        if token["close"]:
            return keywords + _select_longest(candidates), token["quantifier"] or ""
        if token["literal"] and not token["quantifier"]:
            literal += token["literal"][-1].lower()
            candidates.append([literal])
            continue
        literal = ""
        if token["bar"]:
            keywords += _select_longest(candidates)
            candidates = [_NO_KEYWORD]
        elif token["open"]:
            group_keywords, quantifier = _parse_group(tokens)
            if quantifier in ("", "+"):
                candidates.append(group_keywords)
    return keywords + _select_longest(candidates), ""


def _select_longest(candidates: list[list[str]]) -> list[str]:
    return max(candidates, key=lambda keywords: min(map(len, keywords)))
