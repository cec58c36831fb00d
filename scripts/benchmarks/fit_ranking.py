#!/usr/bin/env python3
"""Fit retrieval/weights.py, and replay each project with weights that were fitted without it."""

import argparse
import contextlib
import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from unittest import mock

import ranking_model
import replay_bench
import route_bench
import sandbox

from claude_memory.hooks import handle_payload
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.retrieval.passage import load_passages
from claude_memory.storage.reader import IndexReader

FOLD_COUNT = 4
MAX_PASSAGES = 10_000
MIN_GOLD_SHARE = 0.3  # Of an answer's text, for a passage to count as that answer.


class InProcessProject(sandbox.Project):
    """Runs hooks in this process, so that they use the weights of the current fold."""

    def run_shell(self, command, stdin):
        with mock.patch.dict(os.environ, self.env, clear=True), mock.patch("sys.argv", ["hook"]):
            return json.dumps(handle_payload(json.loads(stdin))).encode()


def build_examples(project, corpus):
    index = IndexReader.open(ProjectCorpus(str(project.root)).index_path)
    passages = load_passages(index, range(MAX_PASSAGES))
    texts = [route_bench.normalize_text(passage.text) for passage in passages]
    for case in corpus.cases:
        answers = [route_bench.get_gold_lines(corpus, gold) for gold in case["gold"]]
        is_gold = [
            any(route_bench.has_share(text, lines, MIN_GOLD_SHARE) for lines in answers)
            for text in texts
        ]
        if any(is_gold):
            yield ranking_model.build_example(corpus.name, index, passages, case, is_gold)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path, help="directories of corpora")
    bin_directory = Path(sys.executable).parent
    projects, examples = [], []
    samples = defaultdict(list)
    with contextlib.ExitStack() as stack:
        for directory in parser.parse_args().data:
            for corpus in route_bench.load_corpora(directory):
                project = stack.enter_context(
                    replay_bench.create_project(bin_directory, directory, corpus)
                )
                projects.append((directory, corpus, InProcessProject(project.root, project.env)))
                examples += build_examples(project, corpus)
        print("Weights:", ranking_model.fit_weights(examples), flush=True)
        for fold in range(FOLD_COUNT):
            held_out = projects[fold::FOLD_COUNT]
            names = {corpus.name for _, corpus, _ in held_out}
            training_examples = [example for example in examples if example.project not in names]
            ranking_model.apply_weights(ranking_model.fit_weights(training_examples))
            for directory, corpus, project in held_out:
                samples[directory] += replay_bench.replay_corpus(project, corpus)
    for directory, directory_samples in samples.items():
        print(directory.name, json.dumps(replay_bench.compute_metrics(directory_samples)))


if __name__ == "__main__":
    main()
