"""Selects the passages for a prompt."""

from claude_memory.retrieval.abstention import get_abstention_reason
from claude_memory.retrieval.evidence import estimate_dependence_on_context, extract_output_evidence
from claude_memory.retrieval.prompt_match import PromptMatch
from claude_memory.retrieval.query import estimate_word_count
from claude_memory.retrieval.ranking import Ranking
from claude_memory.retrieval.selection import (
    apply_budget,
    select_likely_passages,
    select_pointers,
    sort_for_reading,
)
from claude_memory.storage.schema import CURRENT, HISTORY
from claude_memory.storage.trigger_terms import HEADING_WEIGHT
from claude_memory.text.command_actions import find_named_actions
from claude_memory.text.tokenizer import split_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from claude_memory.retrieval.command_rules import CommandRules
    from claude_memory.retrieval.passage import Passage
    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.storage.reader import IndexReader

# The budget in characters, and the minimum probability per 1,000 characters.
PROMPT_CHARS, PROMPT_PROBABILITY = 3_500, 0.0015
FOLLOW_UP_CHARS, FOLLOW_UP_PROBABILITY = 1_000, 0.004
BETWEEN_TURN_DECAY = 0.3
REPLY_WEIGHT = 1.5
MIN_CONTEXT_SCORE, MIN_FOLLOW_UP_SCORE = 1.0, 3.0
MIN_SIMILARITY, MIN_SIMILARITY_SHARE = 0.1, 0.6  # For a passage that shares no word.
MIN_RUNNER_UP_SHARE = 0.1
MAX_HISTORY_PASSAGES = 4
MAX_TRIGGERED_FILES = 3
MAX_ACTION_REQUEST_WORDS = 6  # In a longer prompt, "commit" is more often part of the subject.


class Selection:
    def __init__(self, passages: list[Passage], abstention_reason: str | None = None) -> None:
        self.passages = passages
        self.abstention_reason = abstention_reason


def select_passages(
    index: IndexReader,
    prompt: Prompt,
    ranking: Ranking | None = None,
    last_reply: str = "",
    is_new: Callable[[Passage], bool] = lambda passage: True,
) -> Selection:
    """Start a turn of `ranking`, and return the passages for `prompt` that satisfy `is_new`."""
    if prompt.is_machine_notice:
        return Selection([], "the prompt is a notice from the client, not from a person")
    match = PromptMatch(index, prompt, (CURRENT, HISTORY))
    action_rules = match_actions(index, match)
    ranking = ranking or Ranking(index)
    dependence = estimate_dependence_on_context(match.query)
    ranking.start_turn(BETWEEN_TURN_DECAY * dependence)
    if last_reply:
        reply_evidence = extract_output_evidence(index, last_reply, "last reply")
        ranking.add_evidence(reply_evidence, REPLY_WEIGHT * dependence)
    ranked = match.rank_passages(ranking)
    reason = get_abstention_reason(match.sort_matches(ranked), match.query, prompt)
    candidates = _filter_relevant(ranked, match)

    selected = []
    if estimate_word_count(match.query.term_weights) <= MAX_ACTION_REQUEST_WORDS:
        rules = [passage for rules in action_rules for passage in rules.select_passages()]
        selected += apply_budget(filter(is_new, rules), PROMPT_CHARS)
    if not reason:
        selected += _select_answers(candidates, is_new)
    elif last_reply and prompt.is_follow_up:
        selected += _select_follow_up([p for p in candidates if not p.is_history], is_new)
    return Selection(sort_for_reading(selected), None if selected else reason)


def match_actions(index: IndexReader, match: PromptMatch) -> list[CommandRules]:
    """Return the rules of the actions that the prompt names, and add them to its evidence."""
    actions = find_named_actions(split_words(match.prompt.request_text))
    if not actions or match.prompt.is_general_question:
        return []
    from claude_memory.retrieval.command_rules import CommandRules

    action_rules = [CommandRules(index, action) for action in actions]
    scale = estimate_dependence_on_context(match.query) / HEADING_WEIGHT
    match.add_feature(
        "action", {n: scale * weight for r in action_rules for n, weight in r.weights.items()}
    )
    return action_rules


def _filter_relevant(ranked: list[Passage], match: PromptMatch) -> list[Passage]:
    """Drop passages with no real evidence, and history that current text answers better."""
    best_similarity = max((passage.semantic_score or 0 for passage in ranked), default=0)
    min_similarity = max(MIN_SIMILARITY, MIN_SIMILARITY_SHARE * best_similarity)
    relevant = [
        passage
        for passage in ranked
        if passage.lexical_score
        or passage.trigger
        or (passage.semantic_score or 0) > min_similarity
        or passage.evidence_score - match.scores.get(passage.chunk_id, 0.0) >= MIN_CONTEXT_SCORE
    ]
    history = [passage for passage in relevant if passage.is_history]
    if not match.prompt.is_about_the_past:
        best_score = max((p.score for p in relevant if not p.is_history), default=float("-inf"))
        history = [passage for passage in history if passage.score > best_score]
    return [p for p in relevant if not p.is_history or p in history[:MAX_HISTORY_PASSAGES]]


def _select_answers(candidates: list[Passage], is_new: Callable[[Passage], bool]) -> list[Passage]:
    """Quote the best passage, the best of each triggered file, and then the likely ones."""
    best_by_file: dict[int, Passage] = {}
    for passage in candidates:
        if passage.trigger and not passage.is_history:
            best_by_file.setdefault(passage.file_id, passage)
    required = [*candidates[:1], *list(best_by_file.values())[:MAX_TRIGGERED_FILES]]
    required = list(filter(is_new, required))
    selected = apply_budget(required, PROMPT_CHARS)
    remaining_chars = PROMPT_CHARS - sum(passage.quote_chars for passage in selected)
    others = [passage for passage in candidates if passage not in selected and is_new(passage)]
    if candidates and not is_new(candidates[0]):  # The model already has the best answer.
        min_probability = MIN_RUNNER_UP_SHARE * candidates[0].probability
        others = [passage for passage in others if passage.probability >= min_probability]
    selected += select_likely_passages(others, remaining_chars, PROMPT_PROBABILITY)
    if selected:
        selected += select_pointers([*required, *others], selected)
    return selected


def _select_follow_up(
    candidates: list[Passage], is_new: Callable[[Passage], bool]
) -> list[Passage]:
    """Quote what the work proposed in the last reply needs, and the conversation lacks."""
    likely = select_likely_passages(
        filter(is_new, candidates), FOLLOW_UP_CHARS, FOLLOW_UP_PROBABILITY
    )
    best = [p for p in candidates[:1] if p.evidence_score >= MIN_FOLLOW_UP_SCORE and is_new(p)]
    return apply_budget([*best, *likely], FOLLOW_UP_CHARS, includes_first=False)
