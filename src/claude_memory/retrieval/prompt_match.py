"""Matches a prompt against an index: its evidence, and the triggers that it fires."""

from claude_memory.retrieval.evidence import CANDIDATE_COUNT, extract_prompt_evidence
from claude_memory.retrieval.query import Query
from claude_memory.retrieval.triggers import match_keyword_triggers, match_path_triggers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from claude_memory.retrieval.passage import Passage
    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.retrieval.ranking import Ranking
    from claude_memory.retrieval.triggers import TriggerMatch
    from claude_memory.storage.reader import IndexReader

TRIGGER_SCORE = 1.5
MAX_TRIGGERS, CHUNKS_PER_TRIGGER = 16, 4
RELATED_SHARE = 0.7  # Of a synonym's score in `Passage.lexical_score`.


class PromptMatch:
    def __init__(
        self,
        index: IndexReader,
        prompt: Prompt,
        partitions: Sequence[int],
        count: int = CANDIDATE_COUNT,
    ) -> None:
        self.prompt = prompt
        self.query = Query(index, prompt)
        self.evidence = extract_prompt_evidence(index, self.query, partitions, count)
        self.scores = self.evidence.compute_scores()
        self._partitions = partitions
        self._count = count + count // 3
        self._triggers = self._match_triggers(index)

    def add_feature(self, name: str, values: dict[int, float]) -> None:
        self.evidence.features[name] = values
        self.scores = self.evidence.compute_scores()

    def rank_passages(self, ranking: Ranking) -> list[Passage]:
        """Add the prompt to `ranking`, and return its passages with their match details."""
        ranking.add_scores("prompt", self.scores)
        ranking.add_scores("trigger", dict.fromkeys(self._triggers, TRIGGER_SCORE))
        file_ids = {trigger.file_id for trigger in self._triggers.values()}
        passages = ranking.rank_passages(
            self.prompt.directory, self._triggers, file_ids, self._count
        )
        lexical_scores = self.evidence.features["lexical"]
        related_scores = self.evidence.features.get("related", {})
        for passage in passages:
            chunk_id = passage.chunk_id
            passage.query_terms = self.query.active_terms
            passage.lexical_score = lexical_scores.get(chunk_id, 0.0)
            passage.lexical_score += RELATED_SHARE * related_scores.get(chunk_id, 0.0)
            passage.semantic_score = self.evidence.similarities.get(chunk_id)
            if chunk_id in self._triggers:
                passage.trigger = self._triggers[chunk_id].label
        return [passage for passage in passages if passage.partition in self._partitions]

    def sort_matches(self, passages: list[Passage]) -> list[Passage]:
        """Return those of `passages` that the prompt itself matches, best first."""
        matches = [p for p in passages if p.chunk_id in self.scores or p.trigger]
        return sorted(matches, key=lambda passage: -self.scores.get(passage.chunk_id, 0.0))

    def _match_triggers(self, index: IndexReader) -> dict[int, TriggerMatch]:
        """Return the best chunks of the best triggered files and sections, by chunk id."""
        matches = match_keyword_triggers(index, self.prompt.terms)
        matches += match_path_triggers(index, self.prompt.paths)
        groups = []
        for match in matches:
            chunk_ids = match.list_chunk_ids(index)
            chunk_ids.sort(key=lambda chunk_id: -self.scores.get(chunk_id, 0.0))
            if chunk_ids:
                groups.append((match, chunk_ids[:CHUNKS_PER_TRIGGER]))
        groups.sort(key=lambda group: -self.scores.get(group[1][0], 0.0))
        return {n: match for match, chunk_ids in groups[:MAX_TRIGGERS] for n in chunk_ids}
