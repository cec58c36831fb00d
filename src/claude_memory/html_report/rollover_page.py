"""Builds the page of `rollover --html`."""

from typing import NamedTuple

from claude_memory.html_report.load_modes import LoadMode
from claude_memory.html_report.memory_map import MapItem, build_memory_map
from claude_memory.html_report.rendering import render_page
from claude_memory.markdown.section_triggers import Triggers
from claude_memory.project.limits import BYTES_PER_TOKEN
from claude_memory.rollover.assignment import Destination
from claude_memory.rollover.classifier import iterate_rule_lines
from claude_memory.rollover.report import HISTORY, PlacedSection, RolloverReport
from claude_memory.rollover.sections import Section

_LOAD_MODES: dict[Destination, LoadMode] = {
    "root": "start",
    "rule": "path",
    "module": "routed",
    "archive": "history",
}


class PlanRow(NamedTuple):
    section: Section
    title: str
    token_count: int
    load_mode: LoadMode
    destination_path: str
    triggers: Triggers
    untriggered_rule_count: int


def render_rollover_page(project_name: str, report: RolloverReport, apply_command: str) -> str:
    rows = [_build_row(report, placed_section) for placed_section in report.placed_sections]
    items = [
        MapItem(index, row.load_mode, row.destination_path, row.title, row.token_count)
        for index, row in enumerate(rows)
    ]
    return render_page(
        "rollover.html",
        project_name=project_name,
        report=report,
        rows=rows,
        memory_map=build_memory_map(items),
        previous_token_count=report.previous_startup_bytes / BYTES_PER_TOKEN,
        startup_token_count=report.startup_bytes / BYTES_PER_TOKEN,
        apply_command=apply_command,
    )


def _build_row(report: RolloverReport, placed_section: PlacedSection) -> PlanRow:
    section, path, destination, _ = placed_section
    triggers = placed_section.triggers
    load_mode = _LOAD_MODES[destination]
    if load_mode == "start" and report.is_nested:
        load_mode = "path"
    untriggered_rule_count = 0
    if destination in ("module", "archive") and not any(triggers):
        untriggered_rule_count = len(list(iterate_rule_lines(section)))
    titles = list(section.titles[-2:])
    if not section.is_history:  # The label of a log names only its first entry.
        titles.append(section.label)
    return PlanRow(
        section=section,
        title=" > ".join(filter(None, titles)) or "(opening)",
        token_count=round(section.byte_count / BYTES_PER_TOKEN),
        load_mode=load_mode,
        destination_path=report.archives[0] if path == HISTORY and report.archives else path,
        triggers=triggers,
        untriggered_rule_count=untriggered_rule_count,
    )
