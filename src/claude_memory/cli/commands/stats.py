from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from claude_memory.cli.options import html_option, json_option
from claude_memory.cli.output import format_count, print_json
from claude_memory.cli.terminal import print_text

MAX_LISTED_MODULES = 20


@click.command("stats")
@html_option
@json_option
def command(html_path: Path | None, as_json: bool) -> None:
    """Show what the hooks have sent, and how fast.

    The --html page adds a map of all memory, the deliveries of each section and stale references.

    \b
    Examples:
      claude_memory stats
      claude_memory stats --html memory.html
    """
    from claude_memory.operations.stats import compute_stats
    from claude_memory.project.project import Project

    project = Project.find()
    if html_path:
        from claude_memory.operations.html_pages import write_stats_page

        write_stats_page(project, html_path)
    report = compute_stats(project.corpus)
    if as_json:
        print_json(report)
        return
    print_text("\n".join(_format_report(report)))
    if html_path:
        print_text(f"Wrote {html_path}; open it in a browser.")


def _format_report(report: dict[str, Any]) -> Iterator[str]:
    if not report["conversations"]:
        yield "No prompt has gone through the hooks in this checkout yet."
        return
    summary = format_count(report["conversations"], "conversation")
    if report["prompts"]:  # An agent may have tool hooks and no prompt hook.
        summary = (
            f"{format_count(report['prompts'], 'prompt')} in {summary}; "
            f"{report['silent_share']:.0%} got no project memory"
        )
    yield summary
    yield f"Sent per conversation: {report['chars_per_conversation']:,} characters"
    yield f"Loading everything:    {report['chars_if_all_loaded']:,} characters"
    yield "Hook time, after Python has started:"
    for event, duration_ms in report["hook_ms"].items():
        yield f"  {event}: median {duration_ms['median']} ms, 95% within {duration_ms['p95']} ms"
    yield "Most routed:" if report["most_routed"] else "Nothing has been routed."
    for module, event_count in report["most_routed"].items():
        yield f"  {event_count:>5}  {module}"
    unrouted_modules = report["never_routed"]
    yield f"Never routed: {format_count(len(unrouted_modules), 'module')}"
    for module in unrouted_modules[:MAX_LISTED_MODULES]:
        yield f"  {module}"
    if len(unrouted_modules) > MAX_LISTED_MODULES:
        yield "  (--json lists them all)"
