import re
import subprocess
import sys
import threading
import typing

import pytest
from support.client import MockApi, build_client_environment, extract_request_texts
from support.repo import CHECKOUT

import claude_memory

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."


def test_api_from_subdirectory_routes_searches_records_and_checks(initialized_project):
    initialized_project.write("src/kiosk.py", "")
    subdirectory = initialized_project.root / "src"
    answer = claude_memory.route(QUESTION, project=subdirectory)
    assert (answer.passages[0].text, answer.mandatory) == (ANSWER, ["CLAUDE.md"])
    assert claude_memory.route("ok go ahead", project=subdirectory).passages == []

    recorded = claude_memory.record(
        "Ramp sensor", "It settles slowly.", tags=["ramp"], project=subdirectory
    )
    [passage] = claude_memory.search("ramp sensor", limit=1, project=str(subdirectory))
    assert passage.path == recorded.path and passage.start <= recorded.line <= passage.end

    assert claude_memory.check(project=subdirectory) == []
    initialized_project.write_module("tides", "See [the table](gone.md).\n")
    assert ".claude/memory/active/tides.md" in [
        f.path for f in claude_memory.check(project=subdirectory)
    ]


def test_api_with_invalid_arguments_raises_documented_error(initialized_project):
    with pytest.raises(claude_memory.ClaudeMemoryError, match="absent"):
        claude_memory.route(QUESTION, project="absent")
    with pytest.raises(claude_memory.ClaudeMemoryError, match="summary is empty"):
        claude_memory.record("Title", " ", project=initialized_project.root)
    assert not hasattr(claude_memory, "absent")


def test_package_import_loads_only_the_version():
    code = "import sys; a = set(sys.modules); import claude_memory; print(*set(sys.modules) - a)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert set(output.split()) <= {
        "claude_memory",
        "claude_memory.core",
    }


def test_route_with_fresh_index_imports_no_writer(initialized_project):
    code = f"import sys, claude_memory; claude_memory.route({QUESTION!r}); print(*sys.modules)"
    command = [sys.executable, "-c", code]
    initialized_project.run("reindex")
    modules = subprocess.check_output(command, cwd=initialized_project.root, text=True).split()
    assert "claude_memory.api" in modules
    assert {"pydantic", "claude_memory.records.planner"}.isdisjoint(modules)


def test_api_annotations_resolve_at_run_time():
    assert typing.get_type_hints(claude_memory.record)["return"].__name__ == "Recorded"
    for function in (claude_memory.route, claude_memory.search, claude_memory.check):
        assert "return" in typing.get_type_hints(function)


@pytest.mark.slow
def test_documented_sdk_example_delivers_memory(initialized_project):
    initialized_project.run("uninstall")
    page = (CHECKOUT / "docs/python-api.md").read_text(encoding="utf-8")
    [code] = [c for c in re.findall(r"```python\n(.*?)```", page, re.S) if "claude_agent_sdk" in c]
    with MockApi({}) as api:
        threading.Thread(target=api.serve_forever, args=(0.05,), daemon=True).start()
        env = build_client_environment(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{api.server_port}")
        try:
            subprocess.run(
                [sys.executable, "-c", code], cwd=initialized_project.root, env=env, check=True
            )
        finally:
            api.shutdown()
    assert any(
        ANSWER in text for request in api.requests for text in extract_request_texts(request)
    )
