"""Project memory over MCP. Each description costs tokens in every conversation, so it is short."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import orjson
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from claude_memory import api
from claude_memory.core import __version__
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.operations.status import get_status
from claude_memory.project.project import Project
from claude_memory.records.planner import Status
from claude_memory.retrieval.formatting import format_entries

_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_APPEND_ONLY = ToolAnnotations(destructive_hint=False, idempotent_hint=True, open_world_hint=False)
# An allowlist, so that no field about personal memory can be exposed.
_STATUS_FIELDS = ("root", "manifest", "at_start_tokens", "index", "problems")


def build_server(project_directory: Path) -> MCPServer:
    server = MCPServer("claude_memory", version=__version__, log_level="WARNING")
    read_only_tool = server.tool(annotations=_READ_ONLY, structured_output=False)

    @read_only_tool
    def route(
        prompt: str = "", files: list[str] | None = None, commands: list[str] | None = None
    ) -> str:
        """The project's rules and notes for a task, its files and commands. Call it first."""
        with _convert_errors():
            answer = api.route(
                prompt, files=files or (), commands=commands or (), project=project_directory
            )
        return "\n".join([answer.as_text(), *(f"Problem: {text}" for text in answer.problems)])

    @read_only_tool
    def search(text: str, limit: int = 8) -> str:
        """Search all project memory, history included."""
        with _convert_errors():
            passages = api.search(text, limit=limit, project=project_directory)
        return "\n\n".join(format_entries(passages)) or "Nothing matches."

    @read_only_tool
    def outline() -> str:
        """List the sections of project memory, with line ranges."""
        with _convert_errors():
            return api.outline(project=project_directory).as_text()

    @server.tool(annotations=_APPEND_ONLY, structured_output=False)
    def record(
        title: str,
        summary: str,
        status: Status = "implemented",
        tags: str = "",
        evidence: str = "",
        supersedes: str = "",
    ) -> str:
        """Save a lasting decision or lesson for the whole team. No secrets or personal notes.

        `supersedes` is the title of an earlier record that this one replaces.
        """
        with _convert_errors():
            result = api.record(
                title,
                summary,
                status=status,
                tags=tags,
                evidence=evidence,
                supersedes=supersedes or None,
                project=project_directory,
            )
        verb = "Recorded" if result.changes else "Already recorded"
        return "\n".join([f"{verb} at {result.path}:{result.line}", *result.notes])

    @read_only_tool
    def status() -> str:
        """The project memory's size, index state and problems."""
        with _convert_errors():
            project = Project.find(project_directory)
            report = get_status(project)
            sources = project.scan_files().sources.values()
        shared_paths = {source.path for source in sources if not source.is_personal}
        all_files = report["at_start"] + report["on_demand"]
        files = [file for file in all_files if file["path"] in shared_paths]
        oversized = [file["path"] for file in files if file["verdict"] != "ok"]
        summary = {name: report[name] for name in _STATUS_FIELDS}
        return orjson.dumps(summary | {"files": len(files), "oversized": oversized}).decode()

    return server


@contextlib.contextmanager
def _convert_errors() -> Iterator[None]:
    """Raise expected failures as ToolError: the SDK hides other messages from the model."""
    try:
        yield
    except (ClaudeMemoryError, OSError) as error:
        raise ToolError(str(error)) from error
