"""Only the model download uses the network, and routing works without it."""

import os
import random
import re
import shlex
import shutil
import socket
import string
import subprocess
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import filelock
import pytest
from packaging.requirements import Requirement
from support.repo import CHECKOUT
from support.rollover_helpers import build_monolith

from claude_memory.indexing.model_download import PINNED_REVISIONS

QUESTION = "how long are tide tables cached?"
ANSWER = "Tide tables are cached for six hours."
MCP_MESSAGES = """\
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",\
"capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"search",\
"arguments":{"text":"tide tables"}}}
"""


@pytest.fixture
def project(repo, monkeypatch):
    """A project that uses the model, with no variable that would disable a library's telemetry."""
    monkeypatch.delenv("CLAUDE_MEMORY_MEANING")
    for name in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK"):
        monkeypatch.delenv(name, raising=False)
    repo.write_module("tides", f"# Tides\n\n{ANSWER}\n")
    return repo


@pytest.fixture
def mock_hub_port(monkeypatch):
    """Return a function that points the hub client at a loopback port."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("HF_HUB_"):
            monkeypatch.delenv(name)
    return lambda port: monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")


def trace_network_calls(project, script):
    """Run `script` with no network. Return its stdout and the IP socket calls of all descendants.

    A system call trace covers native libraries, which Python's audit hooks do not see.
    """
    trace_path = project.root.parent / "trace.log"
    tracer = ["unshare", "-rn", "strace", "-f", "--seccomp-bpf", "-o", str(trace_path)]
    tracer += ["-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    if not shutil.which("unshare") or subprocess.run([*tracer, "true"]).returncode:
        pytest.skip("requires strace and unprivileged network namespaces")
    env = {name: value for name, value in os.environ.items() if name != "CI"}
    process = subprocess.run(
        [*tracer, "sh", "-ec", script], cwd=project.root, env=env, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout, re.findall(r".*AF_INET.*", trace_path.read_text())


def test_trace_model_download_is_detected(project, mock_hub_port):
    mock_hub_port(8000)
    _, calls = trace_network_calls(project, "claude_memory init")
    assert calls and all("htons(8000)" in call for call in calls)


@pytest.mark.slow
def test_commands_with_downloaded_model_open_no_connection(
    project, shared_directory, home, monkeypatch
):
    cache_directory = shared_directory / "model-cache"
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_directory))
    with filelock.FileLock(f"{cache_directory}.lock"):
        if warnings := project.run_json("reindex")["warnings"]:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(warnings[0])
    # The secret scanner's library can validate a token online.
    token = "ghp_" + "".join(random.Random(3).choices(string.ascii_letters + string.digits, k=36))
    project.write("CLAUDE.md", build_monolith())
    (project.root.parent / "mirror").mkdir()
    script = f"""
        claude_memory init
        claude_memory rollover --apply
        claude_memory record --title Ramp --summary 'Lower the ramp slowly.'
        claude_memory private add preference editor 'Uses Helix'
        claude_memory sync-drive --apply --target ../mirror
        claude_memory reindex
        claude_memory route {shlex.quote(QUESTION)}
        claude_memory status
        {{ printf %s {shlex.quote(MCP_MESSAGES)}; until grep -qs '"id":2' ../mcp.log
            do sleep 0.1; done; }} | claude_memory mcp > ../mcp.log
        echo 'The foghorn signs in with {token}.' > .claude/memory/active/horn.md
        claude_memory check || true
        echo '{{"hook_event_name": "UserPromptSubmit", "prompt": "foghorn"}}' |
            CLAUDE_MEMORY_BACKGROUND=1 claude_memory_hook
    """
    output, calls = trace_network_calls(project, script)
    assert calls == []
    assert ANSWER in output and ANSWER in (project.root.parent / "mcp.log").read_text()
    status = project.run_json("status")
    assert status["index"]["complete"] and status["meaning"]["on"]  # The worker has run.
    assert [*home.rglob("*.onnxruntime*"), *cache_directory.rglob("*.onnxruntime*")] == []


def test_download_pinned_model_sends_revision_and_no_token_or_telemetry(
    project, mock_hub_port, monkeypatch
):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, self.headers))
            self.send_error(404)

        do_GET = do_POST = do_HEAD

    monkeypatch.setenv("HF_TOKEN", "dummy-token")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        mock_hub_port(server.server_port)
        project.run("reindex")
        server.shutdown()
    [(name, revision)] = PINNED_REVISIONS.items()
    [(path, headers)] = requests
    assert path == f"/{name}/resolve/{revision}/tokenizer.json"
    assert "authorization" not in headers and "agent/" not in headers["user-agent"]


@pytest.mark.parametrize("is_listening", [False, True], ids=["refused", "no response"])
def test_init_unreachable_hub_prints_one_warning_and_routes(project, mock_hub_port, is_listening):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        mock_hub_port(server.getsockname()[1])
        [warning] = project.run("init").stderr.splitlines()
    assert "could not be downloaded" in warning and "`claude_memory reindex`" in warning
    if is_listening:
        assert "no response within 2 s" in warning
    assert ANSWER in project.submit_prompt(QUESTION)


def test_commands_without_onnxruntime_route_lexically(project, tmp_path, home, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import sys; sys.modules['onnxruntime'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # An attempted download would print a warning.
    # With `env`, each command starts its own interpreter, which reads sitecustomize.py.
    assert project.run("init", env={}).stderr == project.run("reindex", env={}).stderr == ""
    assert ANSWER in project.submit_prompt(QUESTION)
    status = project.run_json("status", env={})
    assert status["index"]["complete"] and not status["meaning"]["on"]
    assert "onnxruntime" in status["meaning"]["state"]
    assert list(home.rglob("models")) == []


@pytest.mark.parametrize(
    ("platform", "machine", "expected"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_onnxruntime_requirement_applies_except_on_intel_macs(platform, machine, expected):
    metadata = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
    requirements = map(Requirement, metadata["project"]["dependencies"])
    [marker] = [entry.marker for entry in requirements if entry.name == "onnxruntime"]
    assert marker.evaluate({"sys_platform": platform, "platform_machine": machine}) == expected
