"""Fits the weights of retrieval/weights.py by maximum likelihood of the gold passages."""

from dataclasses import dataclass

import numpy as np

from claude_memory.retrieval import prompt_router
from claude_memory.retrieval.command_rules import match_commands
from claude_memory.retrieval.evidence import (
    estimate_dependence_on_context,
    extract_output_evidence,
    extract_path_evidence,
)
from claude_memory.retrieval.prompt import Prompt
from claude_memory.retrieval.prompt_match import PromptMatch
from claude_memory.retrieval.ranking import extract_prior_features
from claude_memory.retrieval.weights import EVIDENCE_WEIGHTS, PRIOR_WEIGHTS
from claude_memory.storage.schema import CURRENT
from claude_memory.text.shell import parse_command_line

FEATURES = [(kind, name) for kind, weights in EVIDENCE_WEIGHTS.items() for name in weights]
FEATURES += [("prior", name) for name in PRIOR_WEIGHTS]
MAX_FILES = 6
L2_PENALTY, ITERATIONS = 3.0, 8


@dataclass
class Example:
    project: str
    channels: list[np.ndarray]  # Each has the shape (events, passages, features).
    is_gold: np.ndarray


def build_example(project, index, passages, case, is_gold):
    """Return the features of `passages` for all the evidence of `case`."""
    match = PromptMatch(index, Prompt(case["prompt"]), (CURRENT,))
    prompt_router.match_actions(index, match)
    reply = extract_output_evidence(index, case.get("previous_reply", ""), "")
    paths = [extract_path_evidence(index, path) for path in case.get("files", [])[:MAX_FILES]]
    commands = [match_commands(index, parse_command_line(c))[0] for c in case.get("commands", [])]
    reply_weight = prompt_router.REPLY_WEIGHT * estimate_dependence_on_context(match.query)
    priors = np.zeros((1, len(passages), len(FEATURES)))
    priors[0, :, -len(PRIOR_WEIGHTS) :] = [
        [extract_prior_features(passage)[name] for name in PRIOR_WEIGHTS] for passage in passages
    ]
    channels = [priors, reply_weight * build_channel([reply], passages)]
    for events in ([match.evidence], paths, list(filter(None, commands))):
        if events:
            channels.append(build_channel(events, passages))
    return Example(project, channels, np.array(is_gold))


def build_channel(events, passages):
    channel = np.zeros((len(events), len(passages), len(FEATURES)))
    for event_index, evidence in enumerate(events):
        for name, values in evidence.features.items():
            column = FEATURES.index((evidence.kind, name))
            channel[event_index, :, column] = [values.get(p.chunk_id, 0) for p in passages]
    return channel


def fit_weights(examples):
    """Run Newton's method on a conditional logit. Evidence weights stay non-negative."""
    weights = np.full(len(FEATURES), 0.1)
    is_evidence = np.array([kind != "prior" for kind, _ in FEATURES])
    for _ in range(ITERATIONS):
        gradient = 2 * L2_PENALTY * weights
        hessian = 2 * L2_PENALTY * np.eye(len(FEATURES))
        for example in examples:
            features = sum(select_best_events(channel, weights) for channel in example.channels)
            scores = features @ weights
            probabilities = np.exp(scores - scores.max())
            probabilities /= probabilities.sum()
            posterior = probabilities * example.is_gold + 1e-12 * example.is_gold
            mean = probabilities @ features
            gradient += mean - posterior @ features / posterior.sum()
            hessian += (features.T * probabilities) @ features - np.outer(mean, mean)
        is_free = ~(is_evidence & (weights <= 0) & (gradient > 0))
        weights[is_free] -= np.linalg.solve(hessian[is_free][:, is_free], gradient[is_free])
        weights[is_evidence] = np.maximum(weights[is_evidence], 0)
    return dict(zip(FEATURES, weights.round(2).tolist(), strict=True))


def select_best_events(channel, weights):
    """Return, for each passage, the features of the event that scores it highest."""
    best_events = (channel @ weights).argmax(axis=0)
    return channel[best_events, np.arange(channel.shape[1])]


def apply_weights(weights):
    """Make this process rank with `weights`."""
    for (kind, name), value in weights.items():
        table = PRIOR_WEIGHTS if kind == "prior" else EVIDENCE_WEIGHTS[kind]
        table[name] = value
