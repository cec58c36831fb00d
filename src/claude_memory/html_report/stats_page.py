"""Builds the page of `stats --html`."""

import posixpath
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from claude_memory.html_report.indexed_sections import IndexedSection
from claude_memory.html_report.memory_map import MapItem, build_memory_map
from claude_memory.html_report.rendering import render_page
from claude_memory.project.hook_metrics import MetricsRow, count_conversations
from claude_memory.project.limit_selection import is_module
from claude_memory.transaction.findings import Finding

CAUSES = ("prompt", "path", "command", "read")
# In fewer conversations, a module's topic has often just not come up.
MIN_CONVERSATIONS_TO_RETIRE = 20


class StatsInput(NamedTuple):
    project_name: str
    memory_dir: str
    sections: Sequence[IndexedSection]
    metrics: list[MetricsRow]
    stale_findings: Sequence[Finding]


class SectionUsage(NamedTuple):
    section: IndexedSection
    title: str
    cause_counts: Counter[str]
    status: str = ""  # "delivered", "never", or "" if the metrics cannot tell.
    is_module_unused: bool = False

    @property
    def command(self) -> str:
        """The command that deals with a section that was never delivered."""
        if self.is_module_unused:
            return shlex.join(["claude_memory", "retire", self.section.path])
        prompt = self.title.lstrip("- ")  # A leading hyphen would be parsed as an option.
        return shlex.join(["claude_memory", "route", "--explain", prompt])


class TokenUsage(NamedTuple):
    """Mean tokens per conversation."""

    startup: int
    introduction: int
    passages: int
    loaded: int


def render_stats_page(stats: StatsInput) -> str:
    usages = sorted(_list_section_usages(stats), key=lambda usage: -usage.cause_counts.total())
    items = [_build_map_item(row_index, usage) for row_index, usage in enumerate(usages)]
    # Arrow keys follow this order.
    items.sort(key=lambda item: (item.path, usages[item.row_index].section.line))
    return render_page(
        "stats.html",
        project_name=stats.project_name,
        conversation_count=count_conversations(stats.metrics),
        prompt_count=sum(row.is_prompt for row in stats.metrics),
        memory_map=build_memory_map(items),
        token_usage=_compute_token_usage(stats),
        usages=usages,
        causes=CAUSES,
        status_counts=Counter(usage.status for usage in usages),
        stale_findings=stats.stale_findings,
    )


def _build_map_item(row_index: int, usage: SectionUsage) -> MapItem:
    section = usage.section
    is_dimmed = usage.status == "never"
    return MapItem(
        row_index, section.load_mode, section.path, usage.title, section.token_count, is_dimmed
    )


def _list_section_usages(stats: StatsInput) -> list[SectionUsage]:
    cause_counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    uncounted_modules = set()
    for row in stats.metrics:
        if row.deliveries is None:
            uncounted_modules.update(row.modules)
        for delivery in row.deliveries or ():
            cause_counts[delivery.path, delivery.heading][delivery.cause] += 1
    delivered_paths = {path for path, _ in cause_counts}
    conversation_count = count_conversations(stats.metrics)
    usages = []
    for section in stats.sections:
        file_name = posixpath.basename(section.path)
        title = section.heading.removeprefix(f"{file_name} > ") or file_name
        counts = cause_counts[section.path, section.heading]
        is_on_demand = section.load_mode in ("path", "routed")
        usage = SectionUsage(section, title, counts)
        if counts:
            usage = usage._replace(status="delivered")
        elif is_on_demand and conversation_count and section.module not in uncounted_modules:
            is_module_unused = (
                conversation_count >= MIN_CONVERSATIONS_TO_RETIRE
                and section.path not in delivered_paths
                and is_module(stats.memory_dir, section.path)
            )
            usage = usage._replace(status="never", is_module_unused=is_module_unused)
        usages.append(usage)
    return usages


def _compute_token_usage(stats: StatsInput) -> TokenUsage | None:
    if not (stats.metrics and stats.sections):
        return None
    # The metrics count characters. Their size in tokens depends on the script that memory uses.
    token_count = sum(section.token_count for section in stats.sections)
    tokens_per_char = token_count / sum(section.char_count for section in stats.sections)
    scale = tokens_per_char / count_conversations(stats.metrics)
    return TokenUsage(
        startup=sum(s.token_count for s in stats.sections if s.load_mode == "start"),
        introduction=round(scale * sum(row.introduction_chars for row in stats.metrics)),
        passages=round(scale * sum(row.passage_chars for row in stats.metrics)),
        loaded=round(scale * sum(row.loaded_chars for row in stats.metrics)),
    )
