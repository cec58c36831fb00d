"""One ranking per conversation, which accumulates the evidence of its events."""

from math import exp, log1p

from claude_memory.core.project_paths import INSTRUCTION_NAMES
from claude_memory.retrieval.evidence import get_best_ids
from claude_memory.retrieval.passage import Passage, load_passages
from claude_memory.retrieval.weights import PRIOR_WEIGHTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Container

    from claude_memory.retrieval.evidence import Evidence, Scores
    from claude_memory.storage.reader import IndexReader

    SavedScores = dict[str, dict[str, float]]  # By channel, then by chunk key.

RANKED_COUNT = 48
WITHIN_TURN_DECAY = 0.95  # Per event of the same channel.
NEIGHBOR_SHARE = 0.35  # How much of the gap to an adjacent passage a passage makes up.
SCOPE_WEIGHT = 1.5
# The score of "no passage is needed". It is high, so that weak evidence selects little text.
NULL_SCORE = 10.8
SATURATION_COUNT, MAX_SELECTIVITY = 2, 6
MIN_LABELED_SCORE = 0.5
SIZE_UNIT_CHARS = 200


class Ranking:
    """Channels add up. Within a channel the best event counts, so a long turn stays bounded."""

    def __init__(
        self, index: IndexReader, saved_scores: SavedScores | None = None, earlier_count: int = 0
    ) -> None:
        """`earlier_count` is how many passages earlier turns got; each raises the bar for more."""
        self._index = index
        self._selectivity = min(1 + earlier_count / SATURATION_COUNT, MAX_SELECTIVITY)
        self._labeled_scores: list[tuple[str, Scores]] = []
        self._keys: dict[int, str] = {}
        self.channels: dict[str, Scores] = {}
        if saved_scores:
            keys = {key for scores in saved_scores.values() for key in scores}
            chunk_ids = index.get_chunk_ids_by_key(keys)
            for channel, scores in saved_scores.items():
                self.channels[channel] = {chunk_ids[k]: scores[k] for k in scores if k in chunk_ids}

    def start_turn(self, decay: float) -> None:
        """Collapse the evidence so far into one channel, multiplied by `decay`."""
        earlier = {chunk_id: decay * score for chunk_id, score in self._sum_channels().items()}
        self.channels = {"earlier": earlier}
        self._labeled_scores = [("earlier turns", earlier)]

    def add_evidence(self, evidence: Evidence, weight: float = 1.0) -> None:
        scores = {key: weight * score for key, score in evidence.compute_scores().items()}
        self.add_scores(evidence.kind, scores)
        if evidence.kind != "prompt":
            self._labeled_scores.append((evidence.label, scores))

    def add_scores(self, channel: str, scores: Scores) -> None:
        previous = self.channels.get(channel, {})
        merged = {chunk_id: WITHIN_TURN_DECAY * score for chunk_id, score in previous.items()}
        for chunk_id, score in scores.items():
            merged[chunk_id] = max(score, merged.get(chunk_id, 0.0))
        self.channels[channel] = merged

    def rank_passages(
        self,
        directory: str = "",
        required_ids: Collection[int] = (),
        preferred_file_ids: Container[int] = (),
        count: int = RANKED_COUNT,
    ) -> list[Passage]:
        """Return the best `count` passages and `required_ids`, scored and sorted.

        `directory` is the working directory, whose own instruction files rank higher.
        """
        totals = self._sum_channels()
        chunk_ids = {*get_best_ids(totals, count), *required_ids}
        passages = load_passages(self._index, chunk_ids, preferred_file_ids)
        for passage in passages:
            passage.evidence_score = totals.get(passage.chunk_id, 0.0)
            passage.score = passage.evidence_score + _compute_scope_score(passage, directory)
            for label, scores in self._labeled_scores:
                if scores.get(passage.chunk_id, 0.0) >= MIN_LABELED_SCORE:
                    passage.evidence_labels.append(label)
            self._keys[passage.chunk_id] = passage.key
        _smooth_adjacent_scores(passages)
        for passage in passages:
            features = extract_prior_features(passage)
            passage.score += sum(PRIOR_WEIGHTS[name] * features[name] for name in PRIOR_WEIGHTS)
        _assign_probabilities(passages, self._selectivity)
        passages.sort(key=lambda p: (-round(p.score, 1), p.precedence, -p.score, p.path))
        return passages

    def export_scores(self) -> SavedScores:
        """Return the scores of the passages last ranked, by keys that survive a rebuild."""
        return {
            channel: {key: round(scores[n], 2) for n, key in self._keys.items() if scores.get(n)}
            for channel, scores in self.channels.items()
        }

    def _sum_channels(self) -> Scores:
        totals: Scores = {}
        for scores in self.channels.values():
            for chunk_id, score in scores.items():
                totals[chunk_id] = totals.get(chunk_id, 0.0) + score
        return totals


def extract_prior_features(passage: Passage) -> dict[str, float]:
    """Return what predicts a need for `passage`, whatever the task is."""
    return {
        "size": log1p(passage.char_count / SIZE_UNIT_CHARS),
        "opens_section": passage.opens_section,
        "rule_words": log1p(passage.rule_word_count),
        "code_spans": log1p(passage.code_span_count),
    }


def _compute_scope_score(passage: Passage, directory: str) -> float:
    """Prefer the nested instruction files around `directory` to those of its siblings."""
    scope, _, name = passage.path.rpartition("/")
    if not directory or name not in INSTRUCTION_NAMES or scope in ("", ".claude"):
        return 0.0
    if f"{directory}/".startswith(f"{scope}/"):
        return SCOPE_WEIGHT
    if scope.startswith(f"{directory}/"):
        return 0.0
    return -SCOPE_WEIGHT


def _smooth_adjacent_scores(passages: list[Passage]) -> None:
    """Raise the neighbors of a good passage, since an answer often continues in them."""
    ordered = sorted(passages, key=lambda passage: (passage.file_id, passage.start))
    gaps = dict.fromkeys(ordered, 0.0)
    for index, second in enumerate(ordered[1:]):
        first = ordered[index]
        if second.is_continuation_of(first):
            gaps[first] = max(gaps[first], second.score - first.score)
            gaps[second] = max(gaps[second], first.score - second.score)
    for passage, gap in gaps.items():
        passage.score += NEIGHBOR_SHARE * gap


def _assign_probabilities(passages: list[Passage], selectivity: float) -> None:
    best_score = max([NULL_SCORE, *(passage.score for passage in passages)])
    odds = [exp(passage.score - best_score) for passage in passages]
    total = sum(odds) + exp(NULL_SCORE - best_score)
    for passage, value in zip(passages, odds, strict=True):
        passage.probability = value / total / selectivity
