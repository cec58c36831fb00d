"""Decides whether a prompt, by itself, is about the memory. Most prompts are not."""

from math import log, log10

from claude_memory.retrieval.query import estimate_word_count
from claude_memory.text.tokenizer import is_unsegmented

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.retrieval.passage import Passage
    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.retrieval.query import Query

# A logistic model, fitted by scripts/benchmarks/fit_abstention.py.
WEIGHTS = {
    "best_match": 0.85,
    "covers_query": 2.72,
    "length": 2.0,
    "unsegmented_share": 0.82,
    "out_of_vocabulary": -0.66,
    "general_question": -1.03,
    "file_path": 2.79,
}
THRESHOLD = 6.2

LEXICAL_WEIGHT, SEMANTIC_WEIGHT = 0.6, 6.0
TOP_COUNT = 8
QUESTION_WORD_ZIPF = 5.9  # "How", "where" and "why" add nothing to a topic.
MAX_TOPIC_ZIPF, MAX_RARE_ZIPF = 5.0, 3.5
MAX_OUT_OF_VOCABULARY_WORDS = 2
MAX_LENGTH_WORDS = 16  # More informative words do not make real work more likely.
TERMS_PER_PASSAGE = 65
MIN_TOPIC_SHARE, MIN_SURPRISAL = 0.8, 2.0


def get_abstention_reason(passages: list[Passage], query: Query, prompt: Prompt) -> str | None:
    """Return why `passages`, best match first, are rejected for `prompt`, or None."""
    decision = decide_by_rule(passages, query, prompt)
    if decision is False:
        return "no passage shares an informative word with the prompt"
    if decision:
        return None
    features = extract_features(passages, query, prompt)
    score = sum(WEIGHTS[name] * value for name, value in features.items())
    if score >= THRESHOLD:
        return None
    best = passages[0]
    return (
        f"the relevance score is {score:.1f}, below the threshold of {THRESHOLD:.1f}; the nearest "
        f"passage is {best.path}:{best.start}-{best.end} ({'; '.join(best.reasons)})"
    )


def decide_by_rule(passages: list[Passage], query: Query, prompt: Prompt) -> bool | None:
    """Return whether to answer, or None if the logistic model must decide."""
    if not passages:
        return False
    if any(passage.trigger for passage in passages):
        return True
    # A short prompt has little evidence, yet may be just a heading or a passage's rare words.
    for passage in passages[:TOP_COUNT]:
        if _is_heading_match(passage, query):
            return True
        if _is_rare_term_match(passage, query) and not prompt.is_general_question:
            return True
    return None


def extract_features(passages: list[Passage], query: Query, prompt: Prompt) -> dict[str, float]:
    word_count = estimate_word_count(query.term_weights)
    unsegmented_count = estimate_word_count(t for t in query.term_weights if is_unsegmented(t[0]))
    unknown_count = estimate_word_count(_list_out_of_vocabulary_terms(query, prompt))
    return {
        "best_match": _compute_best_match(passages),
        "covers_query": any(_has_most_query_terms(p, query) for p in passages[:TOP_COUNT]),
        "length": log(1 + min(word_count, MAX_LENGTH_WORDS)),
        # Character pairs match less often than words do, so the same match means more.
        "unsegmented_share": unsegmented_count / (word_count or 1),
        "out_of_vocabulary": min(unknown_count, MAX_OUT_OF_VOCABULARY_WORDS),
        "general_question": prompt.is_general_question,
        "file_path": prompt.has_file_path,
    }


def _compute_best_match(passages: list[Passage]) -> float:
    """A vague prompt is similar to many passages, so only the excess similarity counts."""
    cosines = sorted(p.semantic_score for p in passages if p.semantic_score is not None)
    top_cosines = cosines[-TOP_COUNT:]
    baseline = sum(top_cosines) / max(len(top_cosines), 1)
    scores = []
    for passage in passages:
        score = LEXICAL_WEIGHT * passage.lexical_score
        if passage.semantic_score is not None:
            score += SEMANTIC_WEIGHT * (passage.semantic_score - baseline)
        scores.append(score)
    return max(scores)


def _has_most_query_terms(passage: Passage, query: Query) -> bool:
    matched_terms = passage.matched_terms
    return estimate_word_count(matched_terms) >= 2 and _is_query_topic(matched_terms, query)


def _is_query_topic(terms: list[str], query: Query) -> bool:
    """Return whether `terms` carry most of the query. Common words such as "go ahead" do not."""
    if all(query.zipf_frequencies[term] >= MAX_TOPIC_ZIPF for term in terms):
        return False
    total_weight = sum(
        weight
        for term, weight in query.term_weights.items()
        if term in terms or query.zipf_frequencies[term] < QUESTION_WORD_ZIPF
    )
    return sum(query.term_weights[term] for term in terms) >= MIN_TOPIC_SHARE * total_weight


def _list_out_of_vocabulary_terms(query: Query, prompt: Prompt) -> list[str]:
    """Return the rare words that the memory never uses, which suggest another subject."""
    return [
        term
        for term in query.term_weights
        if term not in prompt.pasted_terms
        and query.zipf_frequencies[term] < MAX_RARE_ZIPF
        and term.isalpha()
        and not query.is_known(term)
    ]


def _is_heading_match(passage: Passage, query: Query) -> bool:
    heading_terms = passage.context_terms.split()
    return _is_query_topic([term for term in passage.matched_terms if term in heading_terms], query)


def _is_rare_term_match(passage: Passage, query: Query) -> bool:
    """Return whether general text of this memory's size would be unlikely to have these terms."""
    matched_terms = passage.matched_terms
    zipf_of_one_occurrence = 9 - log10(query.passage_count * TERMS_PER_PASSAGE)
    surprisal = 0.0
    for term in matched_terms:
        zipf = max(query.zipf_frequencies[term], 2)
        if zipf < MAX_TOPIC_ZIPF and not term.isdigit():
            surprisal += max(0, zipf_of_one_occurrence - zipf)
    matched_weight = sum(query.term_weights[term] for term in matched_terms)
    return bool(matched_terms) and (
        surprisal * matched_weight >= MIN_SURPRISAL * sum(query.term_weights.values())
    )
