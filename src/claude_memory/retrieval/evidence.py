"""Turns a prompt, a reply, a path or a command into feature values for each chunk."""

from claude_memory.retrieval.prompt import Prompt
from claude_memory.retrieval.query import Query, compute_idf, estimate_word_count
from claude_memory.retrieval.semantic import QueryVector
from claude_memory.retrieval.weights import EVIDENCE_WEIGHTS
from claude_memory.storage.schema import CURRENT
from claude_memory.storage.trigger_terms import PATH_PREFIX, format_trigger_term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from claude_memory.storage.reader import IndexReader

    Scores = dict[int, float]  # By chunk id.

CANDIDATE_COUNT = 36
MAX_OUTPUT_CHARS = 1_000  # Of a reply or an error.
MAX_PATH_DEPTH = 8
DIRECTORY_SHARE = 0.4  # A mention of a file's directory, relative to a mention of the file.
MAX_NAMING_PASSAGES = 8  # A file that more passages name is not the subject of any one.
RELATIVE_SCALE, SEMANTIC_SCALE = 5, 10  # These bring the features to a similar range.


_GENERIC_NAMES = {
    "__init__", "index", "main", "mod", "lib", "util", "utils", "config", "types", "app", "test",
    "readme", "claude", "agents", "package", "page", "route",
}  # fmt: skip


class Evidence:
    """The features of one event. A chunk that a feature omits has the value 0."""

    def __init__(self, kind: str, label: str) -> None:
        self.kind = kind  # A key of EVIDENCE_WEIGHTS.
        self.label = label  # For `--explain`.
        self.features: dict[str, Scores] = {}
        self.similarities: Scores = {}
        self.file_mention_ids: set[int] = set()  # The chunks that name the path.
        self.directory_mention_ids: set[int] = set()  # Those that name its directory.

    def add_lexical_features(self, scores: Scores, count: int = CANDIDATE_COUNT) -> None:
        best_ids = get_best_ids(scores, 2 * count)
        lexical = self.features.setdefault("lexical", {})
        lexical.update({chunk_id: scores[chunk_id] for chunk_id in best_ids})
        scale = RELATIVE_SCALE / (1 + max(lexical.values(), default=0))
        self.features["relative"] = {key: value * scale for key, value in lexical.items()}

    def add_semantic_feature(
        self, vector: QueryVector | None, count: int = CANDIDATE_COUNT
    ) -> None:
        """Add the cosine above a baseline, for the nearest chunks and the best found so far."""
        if vector is None:
            return
        chunk_ids = {*get_best_ids(self.compute_scores(), count)}
        chunk_ids.update(vector.find_nearest_chunks(count + count // 2))
        self.similarities = vector.compute_similarities(chunk_ids)
        if cosines := sorted(self.similarities.values()):
            baseline = cosines[len(cosines) // 4]
            # A passage that was just written has no vector yet, and must not lose for that.
            default = cosines[len(cosines) * 3 // 4]
            self.features["semantic"] = {
                chunk_id: SEMANTIC_SCALE
                * max(0, self.similarities.get(chunk_id, default) - baseline)
                for chunk_id in chunk_ids
            }

    def compute_scores(self) -> Scores:
        weights = EVIDENCE_WEIGHTS[self.kind]
        scores: Scores = {}
        for name, values in self.features.items():
            weight = weights[name]
            for chunk_id, value in values.items():
                scores[chunk_id] = scores.get(chunk_id, 0.0) + weight * value
        return scores


def get_best_ids(scores: Scores, count: int) -> list[int]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:count]


def extract_prompt_evidence(
    index: IndexReader, query: Query, partitions: Sequence[int], count: int = CANDIDATE_COUNT
) -> Evidence:
    evidence = Evidence("prompt", "prompt")
    vector = QueryVector.from_query(index, query)
    for partition in partitions:
        evidence.add_lexical_features(query.compute_scores(partition), count)
        if vector:
            scores = query.compute_related_scores(partition)
            related = evidence.features.setdefault("related", {})
            related.update({key: scores[key] for key in get_best_ids(scores, 2 * count)})
    evidence.add_semantic_feature(vector, count)
    return evidence


def extract_output_evidence(index: IndexReader, text: str, label: str) -> Evidence:
    """Return the evidence in the end of a reply or an error, where the conclusion is."""
    evidence = Evidence("reply", label)
    query = Query(index, Prompt(text[-MAX_OUTPUT_CHARS:]), is_typed=False)
    evidence.add_lexical_features(query.compute_scores(CURRENT))
    return evidence


def extract_path_evidence(index: IndexReader, path: str) -> Evidence:
    """Return the evidence in the words of `path`, and in the passages that name it."""
    directory, _, name = path.rpartition("/")
    words = [*directory.split("/")[-MAX_PATH_DEPTH:], name.rpartition(".")[0] or name]
    evidence = _extract_word_evidence(index, Evidence("path", f"file {path}"), words)
    parts = path.split("/")[-MAX_PATH_DEPTH:]
    shares = {}
    for end in range(1, len(parts) + 1):
        for start in range(end):
            term = format_trigger_term(PATH_PREFIX, "/".join(parts[start:end]).strip("."))
            shares[term] = 1.0 if end == len(parts) else DIRECTORY_SHARE
    mentions = evidence.features["mention"] = {}
    for term, _, chunk_ids, _ in index.get_postings(shares):
        value = shares[term] * compute_idf(index.metadata.passage_count, len(chunk_ids))
        for chunk_id in chunk_ids:
            mentions[chunk_id] = max(value, mentions.get(chunk_id, 0.0))
        if len(chunk_ids) > MAX_NAMING_PASSAGES:
            continue
        if shares[term] == 1 and _is_specific(term, path):
            evidence.file_mention_ids.update(chunk_ids)
        elif term == format_trigger_term(PATH_PREFIX, directory.strip(".")):
            evidence.directory_mention_ids.update(chunk_ids)
    return evidence


def extract_command_evidence(index: IndexReader, words: list[str]) -> Evidence:
    """Return the evidence in `words`: the programs and subcommands of a command line."""
    return _extract_word_evidence(index, Evidence("command", f"command {' '.join(words)}"), words)


def estimate_dependence_on_context(query: Query) -> float:
    """Return 1 for a prompt with no topic of its own, and less as it gets more specific."""
    return 1 / (1 + estimate_word_count(query.active_terms) / 10)


def _extract_word_evidence(index: IndexReader, evidence: Evidence, words: list[str]) -> Evidence:
    query = Query(index, Prompt(" ".join(words)), is_typed=False)
    evidence.add_lexical_features(query.compute_scores(CURRENT))
    evidence.add_semantic_feature(QueryVector.from_query(index, query))
    return evidence


def _is_specific(mention_term: str, path: str) -> bool:
    """Return whether a mention can only mean `path`, unlike a bare `index.ts`."""
    mention = mention_term.removeprefix(PATH_PREFIX)
    return "/" in mention or "/" not in path or mention.partition(".")[0] not in _GENERIC_NAMES
