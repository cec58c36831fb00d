"""Derives the triggers of a chunk, and the counts that predict its usefulness."""

import re
from collections.abc import Iterator
from functools import lru_cache

from claude_memory.core.hashing import hash_content
from claude_memory.markdown.chunker import Chunk
from claude_memory.markdown.section_triggers import Triggers
from claude_memory.storage.trigger_terms import (
    ACTION_PREFIX,
    COMMAND_PREFIX,
    EXPLICIT_WEIGHT,
    HEADING_WEIGHT,
    MENTION_WEIGHT,
    MIN_RULE_WEIGHT,
    PATH_PREFIX,
    RULE_SENTENCE_WEIGHT,
    SECTION_PREFIX,
    format_trigger_term,
)
from claude_memory.text.command_actions import find_named_actions, get_action, list_command_prefixes
from claude_memory.text.command_inference import find_commands, find_rule_actions
from claude_memory.text.shell import parse_command_line
from claude_memory.text.tokenizer import extract_terms, split_words

MAX_PATH_MENTIONS = 60
MAX_TRIGGER_CHARS = 4_000  # A section's commands are parsed again for each of its chunks.
SHORT_HEADING_WORDS = 5
RULE_WORD_BONUS = 10

_ARTICLES = ("a", "an", "the")
_RULE_WORD = re.compile(
    r"\b(?:must|never|always|do not|don't|should|required?|mandatory|avoid|only|ensure|instead of"
    r"|prefer|make sure)\b|必须|禁止|不要|不得|不能|务必|必ず|しない|こと。"
)
_PATH_TOKEN = re.compile(r"[\w.@+*/-]{3,200}", re.ASCII)
_FILE_EXTENSION = re.compile(r"\w\.[a-z]")


def count_rule_words(text: str) -> int:
    return len(_RULE_WORD.findall(text.lower()))


def extract_phrase_terms(phrase: str) -> list[str]:
    """Return the terms that a prompt needs to match `phrase`: "add a field" needs no "a"."""
    terms = extract_terms(phrase)
    content_terms = [term for term in terms if term not in _ARTICLES]
    return content_terms or terms


def get_section_term(triggers: Triggers) -> str:
    """Return the term that all chunks under `triggers` share."""
    return SECTION_PREFIX + hash_content(repr(triggers).encode())


def extract_trigger_terms(chunk: Chunk, rule_word_count: int) -> dict[str, int]:
    """Return the weight of each written or inferred trigger of `chunk`."""
    weights: dict[str, int] = {}
    for term, weight in (
        *_iterate_written_triggers(chunk),
        *_iterate_path_mentions(chunk),
        *_infer_command_triggers(chunk, rule_word_count),
    ):
        weights[term] = max(weight, weights.get(term, 0))
    return weights


def _iterate_written_triggers(chunk: Chunk) -> Iterator[tuple[str, int]]:
    for triggers in chunk.triggers:
        yield get_section_term(triggers), EXPLICIT_WEIGHT
        for command in parse_command_line("\n".join(triggers.commands)[:MAX_TRIGGER_CHARS]):
            yield format_trigger_term(COMMAND_PREFIX, " ".join(command.words)), EXPLICIT_WEIGHT
            if action := get_action(command):
                yield format_trigger_term(ACTION_PREFIX, action), EXPLICIT_WEIGHT - 1


def _iterate_path_mentions(chunk: Chunk) -> Iterator[tuple[str, int]]:
    words = " ".join([*chunk.heading_path[-2:], chunk.text]).split()
    tokens = _PATH_TOKEN.findall(" ".join([word for word in words if "/" in word or "." in word]))
    paths = [token for token in tokens if "/" in token or _FILE_EXTENSION.search(token)]
    for path in paths[:MAX_PATH_MENTIONS]:
        if name := path.partition("*")[0].strip("./"):
            yield format_trigger_term(PATH_PREFIX, name), MENTION_WEIGHT


@lru_cache(maxsize=16)  # Consecutive chunks share their headings.
def _analyze_title(title: str) -> tuple[int, tuple[str, ...]]:
    """Return the word count of `title`, and the actions that it names."""
    words = split_words(title)
    return len(words), tuple(find_named_actions(words))


def _infer_command_triggers(chunk: Chunk, rule_word_count: int) -> Iterator[tuple[str, int]]:
    bonus = RULE_WORD_BONUS * min(rule_word_count, 3)
    for distance, title in enumerate(reversed(chunk.heading_path[-3:])):
        word_count, actions = _analyze_title(title)
        # In a long or distant heading, the word is more often the subject of something else.
        penalty = 30 * distance + 40 * (word_count > SHORT_HEADING_WORDS)
        for action in actions:
            yield format_trigger_term(ACTION_PREFIX, action), HEADING_WEIGHT + bonus - penalty
    for action in find_rule_actions(chunk.text):
        yield format_trigger_term(ACTION_PREFIX, action), RULE_SENTENCE_WEIGHT + bonus
    weight = MIN_RULE_WEIGHT + bonus if rule_word_count else MENTION_WEIGHT
    for command in find_commands(chunk.text):
        prefixes = list_command_prefixes(command)
        # A program with subcommands does too many things to be a trigger by itself.
        group_depth = 2 if command.program in ("gh", "glab") else 1
        for prefix in prefixes[:-group_depth] or prefixes[:1]:
            yield format_trigger_term(COMMAND_PREFIX, prefix), weight
        if command_action := get_action(command):
            yield format_trigger_term(ACTION_PREFIX, command_action), weight - RULE_WORD_BONUS
