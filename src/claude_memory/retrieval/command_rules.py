"""Finds the passages about a command or an action, by written and inferred triggers."""

from claude_memory.retrieval.evidence import Evidence, extract_command_evidence
from claude_memory.retrieval.passage import Passage, load_passages, remove_duplicates
from claude_memory.storage.trigger_terms import (
    ACTION_PREFIX,
    COMMAND_PREFIX,
    EXPLICIT_WEIGHT,
    HEADING_WEIGHT,
    MIN_RULE_WEIGHT,
    format_trigger_term,
)
from claude_memory.text.command_actions import (
    IRREVERSIBLE_ACTIONS,
    get_action,
    get_next_actions,
    list_command_prefixes,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from claude_memory.storage.reader import IndexReader
    from claude_memory.text.shell import SimpleCommand

MAX_CANDIDATES = 60
MAX_EXPLICIT_CHARS = 6_000
# For inferred triggers. A missed rule costs more if the action is irreversible.
MAX_IRREVERSIBLE_CHARS, MAX_REPEATABLE_CHARS = 1_400, 600


class CommandRules:
    """The passages about one action, or about one command with its action."""

    def __init__(
        self, index: IndexReader, action: str | None, prefixes: Iterable[str] = ()
    ) -> None:
        self._index = index
        self._action = action
        prefixes = list(prefixes)
        self.label = f"command {prefixes[0]}" if prefixes else f"action {action}"
        terms = [format_trigger_term(COMMAND_PREFIX, prefix) for prefix in prefixes]
        if action:
            terms.append(format_trigger_term(ACTION_PREFIX, action))
        self.weights: dict[int, int] = {}  # By chunk id.
        for term, _, chunk_ids, weights in index.get_postings(terms):
            is_exact = term.startswith(COMMAND_PREFIX) or action in IRREVERSIBLE_ACTIONS
            for chunk_id, weight in zip(chunk_ids, weights, strict=True):
                # A written `pytest` is only as good as a heading for `npm test`.
                if not is_exact:
                    weight = min(weight, 2 * HEADING_WEIGHT - MIN_RULE_WEIGHT)
                self.weights[chunk_id] = max(weight, self.weights.get(chunk_id, 0))

    @classmethod
    def for_command(cls, index: IndexReader, command: SimpleCommand) -> CommandRules:
        return cls(index, get_action(command), list_command_prefixes(command))

    def select_passages(self, *, is_held: bool = False) -> list[Passage]:
        """Return the rules within their budgets. The result does not depend on the conversation."""
        inferred_chars = 0
        if is_held or self._action in IRREVERSIBLE_ACTIONS:
            inferred_chars = MAX_IRREVERSIBLE_CHARS
        elif self._action:
            inferred_chars = MAX_REPEATABLE_CHARS
        min_weight = MIN_RULE_WEIGHT if inferred_chars else EXPLICIT_WEIGHT - 1
        chunk_ids = [key for key, weight in self.weights.items() if weight >= min_weight]
        if not chunk_ids:
            return []
        chunk_ids.sort(key=self.weights.__getitem__, reverse=True)
        passages = load_passages(self._index, chunk_ids[:MAX_CANDIDATES])
        passages.sort(key=lambda passage: -self.weights[passage.chunk_id])
        remaining_chars = {True: MAX_EXPLICIT_CHARS, False: inferred_chars}
        selected = []
        for passage in remove_duplicates(passages):
            is_explicit = self.weights[passage.chunk_id] >= EXPLICIT_WEIGHT - 1
            if passage.quote_chars <= remaining_chars[is_explicit]:
                remaining_chars[is_explicit] -= passage.quote_chars
                passage.trigger, passage.cause = self.label, "command"
                selected.append(passage)
        return selected


def match_commands(
    index: IndexReader, commands: Iterable[SimpleCommand]
) -> tuple[Evidence | None, list[Passage]]:
    """Return the evidence in `commands`, and the rules for them and for what usually follows."""
    passages: list[Passage] = []
    words: list[str] = []
    weights: dict[int, float] = {}
    for command in commands:
        rules = CommandRules.for_command(index, command)
        passages += rules.select_passages()
        for action in get_next_actions(command):
            passages += CommandRules(index, action).select_passages()
        if get_action(command) or rules.weights:  # `ls` and `echo` say nothing about the task.
            words += command.words
            weights.update({n: weight / HEADING_WEIGHT for n, weight in rules.weights.items()})
    if not words:
        return None, passages
    evidence = extract_command_evidence(index, list(dict.fromkeys(words)))
    evidence.features["action"] = weights
    return evidence, passages
