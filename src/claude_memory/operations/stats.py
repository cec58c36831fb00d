"""Builds the `stats` report: how much project memory the hooks have sent, and how fast."""

from collections import Counter, defaultdict
from statistics import mean
from typing import Any

from claude_memory.project.corpus import ProjectCorpus
from claude_memory.project.hook_metrics import MetricsRow, count_conversations, read_metrics
from claude_memory.storage.schema import CURRENT

MAX_MOST_ROUTED_MODULES = 10


def compute_stats(corpus: ProjectCorpus) -> dict[str, Any]:
    """Return the report that `stats --json` prints for `corpus`."""
    rows = read_metrics(corpus.runtime.path)
    files, char_counts = corpus.query_index(
        lambda index: (index.list_all_files(), index.get_file_char_counts())
    )
    on_demand_files = [f for f in files if f.partition == CURRENT and not f.startup_load]
    prompt_rows = [row for row in rows if row.is_prompt]
    module_counts = Counter(module for row in rows for module in row.modules)
    return {
        "conversations": count_conversations(rows),
        "prompts": len(prompt_rows),
        "silent_share": _compute_silent_share(prompt_rows),
        "chars_per_conversation": _compute_mean_sent_chars(rows),
        "chars_if_all_loaded": sum(char_counts.get(file.file_id, 0) for file in on_demand_files),
        "hook_ms": _compute_duration_percentiles(rows),
        "most_routed": dict(module_counts.most_common(MAX_MOST_ROUTED_MODULES)),
        "never_routed": sorted({file.module for file in on_demand_files} - module_counts.keys()),
    }


def _compute_silent_share(prompt_rows: list[MetricsRow]) -> float | None:
    if not prompt_rows:
        return None
    return round(mean(row.passage_chars == 0 for row in prompt_rows), 3)


def _compute_mean_sent_chars(rows: list[MetricsRow]) -> int | None:
    if not rows:
        return None
    char_count = sum(row.passage_chars + row.introduction_chars for row in rows)
    return round(char_count / count_conversations(rows))


def _compute_duration_percentiles(rows: list[MetricsRow]) -> dict[str, dict[str, float]]:
    durations_by_event = defaultdict(list)
    for row in rows:
        durations_by_event[row.event].append(row.duration_ms)
    percentiles = {}
    for event, durations in durations_by_event.items():
        durations.sort()
        run_count = len(durations)
        percentiles[event] = {
            "runs": run_count,
            "median": durations[run_count // 2],
            "p95": durations[run_count * 95 // 100],
        }
    return percentiles
