"""The `when`, `paths` and `commands` triggers of a file or a section.

A file has them in its frontmatter, and a section in comments under its heading:

    <!-- memory:when add a column; store a new field -->
    <!-- memory:paths db/migrations/** src/db/schema.ts -->
    <!-- memory:commands pnpm db:generate; git commit -->
"""

import re
from typing import NamedTuple

from claude_memory.markdown.frontmatter import Frontmatter

_COMMENT = re.compile(r"<!--\s*memory:(when|paths|commands)\b:?(.*?)-->", re.DOTALL | re.IGNORECASE)
_PHRASE_SEPARATOR = re.compile(r"[;；]")
_PATTERN = re.compile(r'"([^"]+)"|((?:\{[^{}]*\}|[^\s,;])+)')


class Triggers(NamedTuple):
    when: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()

    def merge(self, other: Triggers) -> Triggers:
        return Triggers(*(tuple(dict.fromkeys(a + b)) for a, b in zip(self, other, strict=True)))


def parse_trigger_comments(text: str) -> Triggers:
    """Return the triggers in the comments of `text`, which must hold no code block."""
    values: dict[str, list[str]] = {field: [] for field in Triggers._fields}
    for key, body in _COMMENT.findall(text):
        if key.lower() == "paths":
            values["paths"] += [
                quoted or bare.strip("`'") for quoted, bare in _PATTERN.findall(body)
            ]
        else:
            values[key.lower()] += _split_phrases(body)
    return Triggers(**{field: tuple(items) for field, items in values.items()})


def format_trigger_comments(triggers: Triggers) -> list[str]:
    """Return one comment line for each field of `triggers` that has values."""
    patterns = [
        f'"{path}"' if re.search(r"[\s;]|^[^{]*,", path) else path for path in triggers.paths
    ]
    bodies = {
        "when": "; ".join(triggers.when),
        "paths": " ".join(patterns),
        "commands": "; ".join(triggers.commands),
    }
    return [
        f"<!-- memory:{key} {' '.join(body.split()).replace('-->', '->')} -->"
        for key, body in bodies.items()
        if body
    ]


def read_frontmatter_triggers(frontmatter: Frontmatter) -> Triggers:
    """Return the triggers of a file. Other agents have their own names for `paths`."""
    fields = frontmatter.case_insensitive
    path_keys = ("paths", "globs", "applyto", "filematchpattern")
    paths = [path for key in path_keys for path in fields.get_list(key)]
    when = [phrase for item in fields.get_list("when") for phrase in _split_phrases(item)]
    commands = [command for item in fields.get_list("commands") for command in _split_phrases(item)]
    return Triggers(tuple(when), tuple(paths), tuple(commands))


def _split_phrases(text: str) -> list[str]:
    phrases = (" ".join(phrase.split()).strip("`") for phrase in _PHRASE_SEPARATOR.split(text))
    return [phrase for phrase in phrases if phrase]
