"""Searches all partitions, with no conversation and no abstention."""

from claude_memory.retrieval.evidence import CANDIDATE_COUNT
from claude_memory.retrieval.passage import Passage, remove_duplicates
from claude_memory.retrieval.prompt_match import PromptMatch
from claude_memory.retrieval.ranking import Ranking
from claude_memory.storage.schema import PARTITIONS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.storage.reader import IndexReader


def search_passages(index: IndexReader, prompt: Prompt, limit: int) -> list[Passage]:
    """Return the best `limit` passages that share a term or a trigger with `prompt`."""
    match = PromptMatch(index, prompt, PARTITIONS, max(CANDIDATE_COUNT, 2 * limit))
    ranked = match.rank_passages(Ranking(index))
    passages = remove_duplicates(p for p in ranked if p.lexical_score or p.trigger)[:limit]
    for passage in passages:
        passage.is_quoted = passage.text is not None
    return sorted(passages, key=lambda passage: passage.is_history)
