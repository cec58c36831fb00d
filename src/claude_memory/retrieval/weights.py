"""The weights of the ranking model. `scripts/benchmarks/fit_ranking.py` fits them."""

# A score is a log of odds: the sum of each feature times its weight, by kind of evidence.
EVIDENCE_WEIGHTS = {
    "prompt": {
        "lexical": 0.21,
        "relative": 0.63,
        "related": 0.55,
        "semantic": 0.76,
        "action": 0.41,
    },
    "reply": {"lexical": 0.21, "relative": 0.0},
    "path": {"lexical": 0.1, "relative": 0.08, "semantic": 0.34, "mention": 0.29},
    "command": {"lexical": 0.16, "relative": 0.07, "semantic": 0.4, "action": 0.74},
}
PRIOR_WEIGHTS = {"size": -0.66, "opens_section": 0.52, "rule_words": 0.77, "code_spans": 0.54}
