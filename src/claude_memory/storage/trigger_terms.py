"""Triggers are stored as postings, under terms that no word can equal. On the prompt path."""

PATH_PREFIX, COMMAND_PREFIX, ACTION_PREFIX, SECTION_PREFIX = "/", "$", "@", "#"

# The weight of a command or action term says how certain the trigger is.
EXPLICIT_WEIGHT = 250
HEADING_WEIGHT = 150
RULE_SENTENCE_WEIGHT = 130
MIN_RULE_WEIGHT = 100  # Below this, the passage only mentions the command.
MENTION_WEIGHT = 60


def format_trigger_term(prefix: str, name: str) -> str:
    return prefix + "_".join(name.lower().split())
