#!/usr/bin/env python3
"""Fit the model in retrieval/abstention.py, and score it with one corpus left out at a time."""

import argparse
import os
import random
import tempfile
from pathlib import Path

import numpy as np
import route_bench

from claude_memory.indexing.embedding_model import fetch_model
from claude_memory.indexing.worker import build_complete_index
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.retrieval import abstention
from claude_memory.retrieval.formatting import format_entries
from claude_memory.retrieval.passage import load_passages
from claude_memory.retrieval.prompt import Prompt
from claude_memory.retrieval.prompt_match import PromptMatch
from claude_memory.retrieval.prompt_router import select_passages
from claude_memory.retrieval.ranking import Ranking
from claude_memory.storage.schema import CURRENT
from claude_memory.text.tokenizer import split_words, stem_word
from claude_memory.text.word_frequency import get_zipf_frequency

GENERIC_PROMPTS_PATH = Path(__file__).with_name("no_memory_prompts.txt")
GENERIC_PROMPTS = GENERIC_PROMPTS_PATH.read_text("utf-8").splitlines()[1:]
# By kind of example. The last three kinds are repeated or generated.
SAMPLE_WEIGHTS = {"gold": 1, "uncovered": 1, "none": 1, "small": 0.5, "generic": 0.5, "short": 0.2}
POSITIVE_KINDS = ("gold", "small", "short")
# The threshold is the lowest that reaches these rates, with embeddings on.
MIN_ABSTENTION_RATES = {"none": 0.91, "uncovered": 0.35}
SMALL_MEMORY_PASSAGES, MAX_PASSAGES = 9, 10_000
L2_PENALTY, ITERATIONS = 0.3, 15
# The labelled prompts are all full sentences, and people also type a few words.
SHORT_PROMPT_COUNT, MAX_TOPIC_ZIPF = 40, 4.8
SHORT_PROMPT_TEMPLATES = (
    "{} {}", "fix the {} {}", "how does {} {} work?", "the {} {} is broken", "change the {} {}",
    "what does {} do with {}?", "why no {} for {}", "where is the {} {}",
)  # fmt: skip


def build_index(root, files):
    for name, data in {**files, ".claude/memory/manifest.json": b'{"version": 1}'}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    corpus = ProjectCorpus(str(root))
    fetch_model(corpus.query_index(lambda index: index.metadata.configured_model))
    return build_complete_index(corpus)


def build_example(index, text, kind, corpus_index):
    prompt = Prompt(text)
    match = PromptMatch(index, prompt, (CURRENT,))
    arguments = match.sort_matches(match.rank_passages(Ranking(index))), match.query, prompt
    rule_decision = abstention.decide_by_rule(*arguments)
    return {
        "corpus": corpus_index,
        "kind": kind,
        "rule_decision": rule_decision,
        "features": abstention.extract_features(*arguments) if rule_decision is None else {},
        "text": "\n".join(format_entries(select_passages(index, prompt).passages)),
    }


def generate_short_prompts(index, seed):
    """Yield prompts that each name two words of one passage."""
    generator = random.Random(seed)
    texts = sorted(f"{p.heading} {p.text}" for p in load_passages(index, range(MAX_PASSAGES)))
    for text in generator.sample(texts, min(SHORT_PROMPT_COUNT, len(texts))):
        words = {w.lower() for w in split_words(text) if w.isascii() and w.isalpha() and len(w) > 2}
        topic_words = sorted(w for w in words if get_zipf_frequency(stem_word(w)) < MAX_TOPIC_ZIPF)
        if len(topic_words) > 1:
            template = generator.choice(SHORT_PROMPT_TEMPLATES)
            yield template.format(*generator.sample(topic_words, 2))


def build_examples(corpus_index, corpus, directory):
    root = directory / corpus.name
    index = build_index(root, route_bench.convert_to_modules(corpus.files))
    kinds = {case["prompt"]: "gold" if case["gold"] else case["kind"] for case in corpus.cases}
    examples = {text: build_example(index, text, kinds[text], corpus_index) for text in kinds}
    for outcome in route_bench.score_cases(corpus, root, lambda text: examples[text]["text"]):
        yield examples[outcome.case["prompt"]] | {"hit": outcome.hit, "inline": outcome.inline}
    for text in GENERIC_PROMPTS:
        yield build_example(index, text, "generic", corpus_index)
    for text in generate_short_prompts(index, corpus_index):
        yield build_example(index, text, "short", corpus_index)
    # A memory of a few answers, so that the model holds for a small project too.
    cases = [case for case in corpus.cases if case["gold"]][::4][:SMALL_MEMORY_PASSAGES]
    answers = {}
    for case in cases:
        gold = case["gold"][0]
        lines = route_bench.split_lines(corpus.files[gold["path"]])[gold["start"] - 1 : gold["end"]]
        answers[case["id"]] = "\n".join(lines).encode()
    index = build_index(directory / f"small-{corpus.name}", route_bench.convert_to_modules(answers))
    for case in cases:
        yield build_example(index, case["prompt"], "small", corpus_index)
    for text in GENERIC_PROMPTS[corpus_index::7]:
        yield build_example(index, text, "generic", corpus_index)


def fit_weights(examples):
    """Run ridge logistic regression, without the answers that the ranking misses anyway."""
    examples = [e for e in examples if e["features"] and (e["kind"] != "gold" or e["hit"])]
    features = np.array([[*example["features"].values(), 1] for example in examples], float)
    labels = np.array([example["kind"] in POSITIVE_KINDS for example in examples])
    sample_weights = np.array([SAMPLE_WEIGHTS[example["kind"]] for example in examples])
    weights = np.zeros(features.shape[1])
    for _ in range(ITERATIONS):
        probabilities = 1 / (1 + np.exp(-features @ weights))
        gradient = features.T @ (sample_weights * (probabilities - labels)) + L2_PENALTY * weights
        hessian = (features.T * sample_weights * probabilities * (1 - probabilities)) @ features
        weights -= np.linalg.solve(hessian + L2_PENALTY * np.eye(len(weights)), gradient)
    return dict(zip(examples[0]["features"], weights.round(2).tolist(), strict=False))


def is_answered(example, model):
    if example["rule_decision"] is not None:
        return example["rule_decision"]
    weights, threshold = model
    return sum(weights[name] * value for name, value in example["features"].items()) >= threshold


def compute_metrics(examples, models):
    """Score each of `examples` with the entry of `models` for its corpus."""
    values = {name: [] for name in ("hit", "inline", "none", "uncovered", "generic", "short")}
    for example in examples:
        has_answer = is_answered(example, models[example["corpus"]])
        kind = example["kind"]
        if kind == "gold":
            values["hit"].append(has_answer and example["hit"])
            values["inline"].append(has_answer and example["inline"])
        elif kind in values:
            values[kind].append(has_answer == (kind in POSITIVE_KINDS))
    return {name: round(float(np.mean(results)), 3) for name, results in values.items()}


def fit_model(runs, corpus_count, held_out_index=None):
    """Return one set of weights and one threshold, for use with embeddings and without."""
    lexical, semantic = ([e for e in run if e["corpus"] != held_out_index] for run in runs)
    weights = fit_weights(lexical + semantic)
    for threshold in np.arange(2, 12, 0.02).round(2).tolist():
        metrics = compute_metrics(semantic, [(weights, threshold)] * corpus_count)
        if all(metrics[kind] >= rate for kind, rate in MIN_ABSTENTION_RATES.items()):
            break
    return weights, threshold


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=Path, help="the directory of corpora")
    corpora = route_bench.load_corpora(parser.parse_args().data)
    abstention.THRESHOLD = float("-inf")  # Each example needs the text of an answer.
    os.environ["CLAUDE_MEMORY_BACKGROUND"] = "0"
    runs = [[], []]  # Without embeddings, and with them.
    for has_embeddings, examples in enumerate(runs):
        with tempfile.TemporaryDirectory() as directory:
            os.environ["CLAUDE_CONFIG_DIR"] = directory
            os.environ["CLAUDE_MEMORY_MEANING"] = str(has_embeddings)
            for corpus_index, corpus in enumerate(corpora):
                examples += build_examples(corpus_index, corpus, Path(directory).resolve())
    model = fit_model(runs, len(corpora))
    print("Weights and threshold:", *model)
    held_out_models = [fit_model(runs, len(corpora), index) for index in range(len(corpora))]
    for label, examples in zip(("Words alone:", "With embeddings:"), runs, strict=True):
        print(label)
        print("  fitted  ", compute_metrics(examples, [model] * len(corpora)))
        print("  held out", compute_metrics(examples, held_out_models))


if __name__ == "__main__":
    main()
