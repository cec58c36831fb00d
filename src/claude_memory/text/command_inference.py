"""Infers which commands a text is about, from its heading, its code and its sentences."""

import re

from claude_memory.text.command_actions import (
    TYPICAL_COMMANDS,
    find_named_actions,
    get_action,
    is_irreversible,
)
from claude_memory.text.shell import SimpleCommand, parse_command_line
from claude_memory.text.tokenizer import split_words

MAX_CODE_FRAGMENTS = 40
MAX_FRAGMENT_CHARS = 200

_CODE_FRAGMENT = re.compile(r"^ *```[^\n]*\n(.*?)(?:^ *```|\Z)|`([^`\n]+)`", re.M | re.S)
_COMMAND_START = re.compile(r"(?:\$ )?((?:[A-Z_]+=\S+ )*[a-z.][\w./-]*(?: [^=(].*)?)")
_CONDITION = r"\b(?:before|after|when|every|each|never|not|don't|always|prior to)(?: \w+){0,2} "
_RULE_SENTENCES = {
    "commit": rf"{_CONDITION}commit(?:ting)?\b|commit messages?|conventional commits?"
    "|提交前|提交信息|コミット前|コミットメッセージ",
    "push": rf"{_CONDITION}push(?:ing)?\b|force[- ]push|推送前|プッシュ前",
    "pull request": rf"{_CONDITION}(?:pr|pull request)s?\b|\bprs? (?:title|description|body|must)",
    "merge": r"\b(?:before|never|not|don't) merg(?:e|ing)\b|squash[- ]merge",
    "release": r"\b(?:before|when|never|every|each)(?: \w+){0,2} (?:releas|publish)(?:e|ing)?\b"
    "|发布前",
    "deploy": r"\b(?:before|when|never|every|each)(?: \w+){0,2} deploy(?:ing)?\b|部署前",
    "branch": r"branch nam(?:e|es|ing)|\b(?:create|use) an? (?:new |feature )+branch",
    "test": r"\brun(?:ning)?(?: the| all)? tests\b",
    "dependency": r"\badd(?:ing)?(?: an?| new)* dependenc",
}
_RULE_KEYWORDS = {
    "commit": ("commit", "提交", "コミット"),
    "push": ("push", "推送", "プッシュ"),
    "pull request": ("pr", "pull request"),
    "merge": ("merg",),
    "release": ("releas", "publish", "发布"),
    "deploy": ("deploy", "部署"),
    "branch": ("branch",),
    "test": ("tests",),
    "dependency": ("dependenc",),
}


def infer_section_commands(heading: str, text: str) -> list[str]:
    """Return command triggers for a section, in the form that `memory:commands` takes."""
    actions = [*find_named_actions(split_words(heading)), *find_rule_actions(text)]
    triggers = [TYPICAL_COMMANDS[action] for action in actions if action in TYPICAL_COMMANDS]
    for command in find_commands(text):
        if (get_action(command) or is_irreversible(command)) and get_action(command) != "branch":
            triggers.append(" ".join(command.words[: 3 if command.program == "gh" else 2]))
    return list(dict.fromkeys(triggers))


def find_commands(text: str) -> list[SimpleCommand]:
    """Return what could be commands in the code spans and code blocks of `text`."""
    if "`" not in text:
        return []
    fragments: list[str] = []
    for block, span in _CODE_FRAGMENT.findall(text):
        fragments += block.split("\n") if block else [span]
    commands = []
    for fragment in fragments[:MAX_CODE_FRAGMENTS]:
        match = _COMMAND_START.fullmatch(fragment.strip()[:MAX_FRAGMENT_CHARS])
        if not match:
            continue
        if " " in match[1]:
            commands += parse_command_line(match[1].partition(" #")[0])
        elif get_action(command := SimpleCommand([match[1]], [], "")):
            commands.append(command)  # Any other single word is more likely an identifier.
    return commands


def find_rule_actions(text: str) -> list[str]:
    """Return the actions for which `text` states a rule, as in "before committing"."""
    lowercase_text = text.lower()
    actions = []
    for action, pattern in _RULE_SENTENCES.items():
        # The patterns are slow, and most text has none of their words.
        has_keyword = any(word in lowercase_text for word in _RULE_KEYWORDS[action])
        if has_keyword and re.search(pattern, lowercase_text):
            actions.append(action)
    return actions
