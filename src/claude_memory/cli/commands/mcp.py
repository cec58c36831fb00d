from importlib.util import find_spec

import click

from claude_memory.core.errors import ClaudeMemoryError


@click.command("mcp")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    default=".",
    metavar="DIRECTORY",
    help="The project, for a client that starts its servers in another directory.",
)
def command(project: str) -> None:
    """Serve project memory over MCP, on stdio.

    \b
    Examples:
      claude mcp add memory -- claude_memory mcp
      claude_memory mcp --project ~/code/ferry
    """
    if find_spec("mcp") is None:
        from claude_memory.install.install_source import INSTALL_COMMAND, get_install_source

        if source := get_install_source():
            hint = f'`{INSTALL_COMMAND} "claude_memory[mcp] @ {source}"`'
        else:
            hint = f'`{INSTALL_COMMAND} ".[mcp]"` in a clone of the claude_memory repository'
        raise ClaudeMemoryError(f"the MCP server needs the `mcp` extra; run {hint}")
    from pathlib import Path

    from claude_memory.mcp_server import build_server

    build_server(Path(project)).run()
