"""Print what a rollover would do, or did."""

import posixpath
from collections.abc import Iterator, Sequence

from claude_memory.cli.output import format_count
from claude_memory.cli.terminal import get_terminal_width, print_text, replace_control_characters
from claude_memory.rollover.report import HISTORY, RolloverReport

MAX_ABBREVIATED_LINES = 8
HISTORY_TITLE = "Rule-like lines in dated logs, which only a search finds"
MAX_TITLE_CHARS = 36
MAX_LISTED_DESTINATIONS = 10


def print_report(
    report: RolloverReport, *, applied: bool, has_plan_file: bool = False, is_shown: bool = False
) -> None:
    if not report.archives:
        reason = "is within its limit"
        if has_plan_file:
            reason = "already matches the plan"
        elif report.warnings:
            reason = "has nothing more that can move"
        print_text(f"Nothing to do: {report.path} ({report.before}) {reason}.")
        for message in report.messages:
            print_text(message)
        return
    for line in _format_summary(report):
        print_text(line)
    _print_mentions(report)
    if not applied:
        _print_list("Where each section goes", list(_format_sections(report)))
    _print_list("Files", list(_format_files(report)))
    if not applied:
        _print_moved_rules(report)
    print_text()
    archive_directory = posixpath.dirname(report.archives[0])
    for name, ignore_file in report.formatters:
        print_text(
            f"{name} would rewrite the archive; exclude {archive_directory}/ in {ignore_file}."
        )
    for message in report.messages:
        print_text(message)
    if not applied and not has_plan_file and report.merged_edits is None:
        print_text(
            "This default plan recognizes rules by their wording. For a better one, run "
            "/memory-rollover in Claude Code, or edit the file from `--write-plan FILE`."
        )
    if not applied:
        show_hint = "" if is_shown else ", or --show to read it"
        print_text(f"This was a preview; nothing was written. Add --apply to do it{show_hint}.")
    elif report.conflict_paths:
        print_text("Resolve the conflicts, then commit these changes together.")
    else:
        print_text("Done. Commit these changes together; `claude_memory undo` reverses them.")


def _format_summary(report: RolloverReport) -> Iterator[str]:
    yield report.path
    yield f"  before   {report.before}, about {report.before.token_count:,} tokens"
    yield f"  after    {report.after}, about {report.after.token_count:,} tokens"
    if report.startup_bytes > report.after.byte_count:
        paths = ", ".join(report.always_loaded_paths)
        yield f"  start    {report.startup_bytes:,} bytes load at start, with {paths}"
    if report.edit_load:
        share = ""
        if report.edit_bytes < report.previous_startup_bytes:
            share = f" ({report.edit_bytes / report.previous_startup_bytes:.1%} of the original)"
        yield (
            f"  editing  up to about {report.edit_bytes:,} bytes{share} with the rules for one "
            f"source file, as for {replace_control_characters(report.edit_load.path)}"
        )
    if report.merged_edits is None:
        stayed, moved, history = report.line_counts
        yield (
            f"  lines    every line is preserved: {stayed:,} stay, {moved:,} move, "
            f"{history:,} are only in the archive"
        )
    else:
        edits = ", ".join(f"{number:,} {kind}" for kind, number in report.merged_edits.items())
        yield f"  merge    a branch edited the old file; its edits: {edits or 'none'}"
        for title in _abbreviate_list(report.merged_titles):
            yield f"           {replace_control_characters(title)}"
    if report.pinned_bytes:
        yield f"  pinned   {report.pinned_bytes:,} bytes of pins, imports and managed blocks stay"
    if report.filed_record_count:
        yield f"  inbox    {format_count(report.filed_record_count, 'record')} filed by month"
    for path in report.archives:
        yield f"  archive  {path}"


def _format_sections(report: RolloverReport) -> Iterator[str]:
    for section in report.sections:
        names = [posixpath.basename(path) for path in section.destinations if path != report.path]
        if report.path in section.destinations:
            names.insert(0, "stays")
        if len(names) > MAX_LISTED_DESTINATIONS:
            kept_count = MAX_LISTED_DESTINATIONS - 1
            names[kept_count:] = [f"{len(names) - kept_count} more"]
        yield f"{_truncate_text(section.title, MAX_TITLE_CHARS)} -> {', '.join(names)}"


def _format_files(report: RolloverReport) -> Iterator[str]:
    for file in report.files:
        state = "new" if file.is_new else "edited"
        yield f"{state:6} {file.size.byte_count:7,} bytes  {file.path}"


def _print_mentions(report: RolloverReport) -> None:
    readers, others = [], []
    for mention in report.mentions:
        line = f"{mention.path}:{mention.line}"
        if mention.new_path not in (None, report.path):
            line += f" #{mention.anchor} moves to {mention.new_path}"
        if mention.is_test_or_script:
            readers.append(line)
        else:
            others.append(line)
    _print_list(f"Tests and scripts that name {report.path} (run them afterwards)", readers)
    _print_list(f"Other files that name {report.path}", _abbreviate_list(others))


def _print_moved_rules(report: RolloverReport) -> None:
    """List each rule under its file and trigger. Rules without a trigger come first."""
    groups: dict[str, list[str]] = {}
    # The rules with a trigger are sorted by line. The others keep their order of risk.
    for rule in sorted(
        report.moved_rules, key=lambda r: (r.destination == HISTORY, r.line if r.trigger else 0)
    ):
        name = posixpath.basename(rule.destination)
        if rule.destination == HISTORY:
            title = HISTORY_TITLE
        elif rule.trigger:
            title = f"Rules in {name} that are delivered by {rule.trigger}"
        else:
            title = (
                f"Rules that leave {report.path} with no trigger, so only a related task finds "
                "them (keep one with `<!-- memory:pin -->`, or add a trigger in a plan)"
            )
        location = f"{rule.line}" if rule.trigger else f"{rule.line} ({name})"
        line = _truncate_text(f"{location}: {rule.text}", (get_terminal_width() or 1000) - 2)
        groups.setdefault(title, []).append(line)
    if groups and all(rule.trigger for rule in report.moved_rules):
        print_text(f"\nEvery rule that leaves {report.path} has a trigger.")
    for title, lines in groups.items():
        _print_list(title, _abbreviate_list(lines) if title == HISTORY_TITLE else lines)


def _abbreviate_list(lines: list[str]) -> list[str]:
    omitted_count = len(lines) - MAX_ABBREVIATED_LINES
    if omitted_count <= 0:
        return lines
    return [*lines[:MAX_ABBREVIATED_LINES], f"and {omitted_count:,} more, which --json lists"]


def _truncate_text(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else f"{text[: max_chars - 1]}…"


def _print_list(title: str, lines: Sequence[str]) -> None:
    if lines:
        print_text(f"\n{title}:")
    for line in lines:
        print_text(f"  {replace_control_characters(line)}")
