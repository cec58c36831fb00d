from typing import Any

import click

from claude_memory.cli.options import json_option
from claude_memory.cli.output import format_count, print_json
from claude_memory.cli.terminal import print_text


@click.command("status")
@json_option
def command(as_json: bool) -> None:
    """Show what loads at start, and whether the hooks work.

    \b
    Example:
      claude_memory status
    """
    from claude_memory.operations.status import get_status
    from claude_memory.project.project import Project

    report = get_status(Project.find())
    if as_json:
        print_json(report)
    else:
        print_text("\n".join(_format_report(report)))


def _format_report(report: dict[str, Any]) -> list[str]:
    archives = [file for file in report["on_demand"] if file["layer"] == "archive"]
    routed_files = [file for file in report["on_demand"] if file["layer"] != "archive"]
    startup_tokens = format_count(report["at_start_tokens"], "token")
    lines = [
        f"Project: {report['root']}",
        f"Manifest: {report['manifest'] or 'none yet; run `claude_memory init`'}",
        f"Loaded at start: {report['at_start_bytes']:,} bytes, about {startup_tokens}",
        *map(_format_file, report["at_start"]),
        f"Loaded on demand: {_format_total_size(routed_files)}",
    ]
    for file in routed_files:
        if file["verdict"] != "ok" or file["layer"] in ("root", "index"):
            lines.append(_format_file(file))
    if archives:
        lines.append(f"History: {_format_total_size(archives)}")
    lines.append(f"Index: {_format_index_state(report['index'])}")
    lines.append(f"Meaning: {report['meaning']['state']}")
    lines.append(f"Hooks: {_format_hook_state(report['hooks'])}")
    lines += [f"Problem: {problem}" for problem in report["problems"]]
    return lines


def _format_index_state(index: dict[str, Any]) -> str:
    passage_count = format_count(index["passages"], "passage")
    if index["complete"]:
        return f"{passage_count}, complete"
    return f"{passage_count}, current by words; `claude_memory reindex` completes it"


def _format_hook_state(hooks: dict[str, Any]) -> str:
    if hooks["working"]:
        return "working"
    if not hooks["wanted"]:
        return "off; `claude_memory init` installs them"
    return str(hooks["problem"])


def _format_total_size(files: list[dict[str, Any]]) -> str:
    return f"{sum(file['bytes'] for file in files):,} bytes in {format_count(len(files), 'file')}"


def _format_file(file: dict[str, Any]) -> str:
    from claude_memory.project.limits import TextSize

    size = TextSize(file["bytes"], file["lines"])
    limit_description = size.describe_limit(file["limit"])
    if file["remedy"]:
        limit_description += f"; {file['remedy']}"
    size_description = str(size)
    if file.get("loaded_bytes", file["bytes"]) != file["bytes"]:
        size_description += f" ({file['loaded_bytes']:,} bytes without comments and frontmatter)"
    token_count = format_count(file["tokens"], "token")
    return f"  {file['path']}: {size_description}, about {token_count}\n    {limit_description}"
