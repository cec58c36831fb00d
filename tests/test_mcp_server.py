import asyncio
import json
import os

import pytest
from mcp import Client, StdioServerParameters
from support.client import start_claude_session

from claude_memory.records.planner import STATUSES

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."
API_KEY = "sk-ant-" + "api03-Zq8vK2mW7xR4tY9bN3cL6hJ1dF5gS0aP"


def run_mcp_session(repo, scenario):
    arguments = ["mcp", "--project", str(repo.root)]
    server = StdioServerParameters(command="claude_memory", args=arguments, env=dict(os.environ))

    async def run_client():
        async with Client(server) as client:

            async def call_tool(tool, is_error=False, **tool_arguments):
                result = await client.call_tool(tool, tool_arguments)
                assert result.is_error == is_error, result
                return result.content[0].text

            await scenario(client, call_tool)

    asyncio.run(run_client())


def test_tools_valid_and_invalid_calls_return_expected_results(initialized_project):
    async def scenario(client, call_tool):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["route", "search", "outline", "record", "status"]
        assert sum(len(tool.description) for tool in tools.values()) < 430
        assert tools["record"].input_schema["properties"]["status"]["enum"] == list(STATUSES)

        assert "tides.md (lines 1-3) Tides" in await call_tool("outline")

        for _ in range(2):  # The server is stateless.
            route_text = await call_tool("route", prompt=QUESTION)
            assert ANSWER in route_text and "apply to every task: CLAUDE.md" in route_text
        assert "No passage applies" in await call_tool("route", prompt="ok go ahead")
        assert await call_tool("search", text='"zzz" AND (') == "Nothing matches."
        assert "from 1 to" in await call_tool("search", is_error=True, text="tides", limit=0)

        record_fields = {"title": "Ramp sensor", "summary": "It needs two seconds to settle."}
        assert "Recorded at CLAUDE.md:" in await call_tool(
            "record", **record_fields, tags="ramp, kiosk"
        )
        assert "two seconds" in await call_tool("search", text="ramp sensor")
        replacement = {"title": "Ramp delay", "summary": "It settles at once."}
        assert "Superseded" in await call_tool("record", **replacement, supersedes="Ramp sensor")
        assert "two seconds" not in initialized_project.read("CLAUDE.md")
        error_text = await call_tool("record", is_error=True, title="Key", summary=f"Use {API_KEY}")
        assert "secret" in error_text and API_KEY not in error_text
        status = json.loads(await call_tool("status"))
        assert (status["root"], status["problems"]) == (str(initialized_project.root), [])

    run_mcp_session(initialized_project, scenario)


def test_tools_parallel_calls_save_every_record(initialized_project):
    async def scenario(client, call_tool):
        records = (call_tool("record", title=f"Berth {n}", summary="Is free.") for n in range(4))
        routes = (call_tool("route", prompt=QUESTION) for _ in range(4))
        assert all(ANSWER in text for text in (await asyncio.gather(*records, *routes))[4:])

    run_mcp_session(initialized_project, scenario)
    saved = b"".join(initialized_project.take_snapshot().values())
    assert all(b"Berth %d**" % n in saved for n in range(4))


def test_tools_personal_memory_is_not_exposed(initialized_project):
    note = "# Tides\n\nTide tables are cached at zephyrgate.\n"
    initialized_project.run("private", "add", "preference", "tide tables", "Cached at zephyrgate")
    assert "zephyrgate" in initialized_project.submit_prompt(QUESTION)
    initialized_project.write("CLAUDE.local.md", note)

    async def scenario(client, call_tool):
        output = await call_tool("route", prompt=QUESTION) + await call_tool("status")
        assert "zephyrgate" not in output + await call_tool("search", text="tide tables zephyrgate")

    run_mcp_session(initialized_project, scenario)


@pytest.mark.slow
def test_route_tool_real_client_receives_passage(initialized_project):
    initialized_project.run("uninstall")
    config = {"mcpServers": {"memory": {"command": "claude_memory", "args": ["mcp"]}}}
    flags = [f"--mcp-config={json.dumps(config)}", "--allowedTools=mcp__memory__route"]
    calls = {"look it up": ("mcp__memory__route", {"prompt": QUESTION})}
    with start_claude_session(initialized_project.root, *flags, tool_calls=calls) as session:
        assert ANSWER in session.submit_prompt("look it up").text
