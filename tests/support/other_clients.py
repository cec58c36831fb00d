"""The real clients of the other agents, from npm, against a loopback mock."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.repo import CHECKOUT

CLIENT_BIN_DIRECTORY = CHECKOUT / "tests/clients/node_modules/.bin"
NODE_EXECUTABLE = shutil.which("node")  # Found on import, before a fixture narrows PATH.
OVERFLOW_MARKER = "fill-context"  # With a tool call that has it, the mock reports a full context.
_CONTEXT_TOKENS = 200_000
_CODEX_CONFIG = """\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
model_providers.mock = {{ name = "mock", base_url = "{url}/v1", env_key = "MOCK_KEY" }}
projects.{root}.trust_level = "trusted"
"""
_DISABLED_CODEX_FEATURES = [
    "apps",
    "plugins",
    "remote_plugin",
    "daemon_auto_start",
    "daemon_updates",
]
_DISABLED_CODEX_FEATURES += ["in_app_updates", "api_key_model_discovery", "shell_snapshot"]
_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "tools": {"useRipgrep": False},
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tool_call = None
        if request.get("tools") or "/responses" in self.path:  # Not a request for a title.
            self.server.requests.append(request)
            tool_call = next(self.server.tool_calls, None)
        if "/responses" in self.path:
            events = _build_responses_events(tool_call)
        elif "/chat/completions" in self.path:
            events = _build_completion_events(tool_call)
            if tool_call and OVERFLOW_MARKER in json.dumps(tool_call):
                events[0]["usage"] = {"prompt_tokens": _CONTEXT_TOKENS, "completion_tokens": 1}
        else:
            events = _build_gemini_events(tool_call)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def do_CONNECT(self):
        """The mock is also the client's proxy, so that no request can leave this machine."""
        self.server.blocked_hosts.append(self.path)
        self.send_error(403)

    def log_message(self, *args):
        pass


def _build_responses_events(tool_call):
    content = [{"type": "output_text", "text": "ok"}]
    item = {"type": "message", "role": "assistant", "content": content}
    if tool_call:
        item = {"type": "function_call", "call_id": os.urandom(8).hex(), "name": tool_call[0]}
        item["arguments"] = json.dumps(tool_call[1])
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": os.urandom(8).hex()}},
    ]


def _build_completion_events(tool_call):
    delta = {"role": "assistant", "content": "ok"}
    if tool_call:
        function = {"name": tool_call[0], "arguments": json.dumps(tool_call[1])}
        call = {"index": 0, "id": os.urandom(8).hex(), "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if tool_call else "stop"}
    return [{"id": os.urandom(8).hex(), "object": "chat.completion.chunk", "choices": [choice]}]


def _build_gemini_events(tool_call):
    part = {"text": "ok"}
    if tool_call:
        part = {"functionCall": {"name": tool_call[0], "args": tool_call[1]}}
    content = {"role": "model", "parts": [part]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


@contextlib.contextmanager
def _start_mock_api(program, tool_calls):
    """Start a mock that replies with each `(tool name, input)` of `tool_calls`, then with text."""
    if not (NODE_EXECUTABLE and (CLIENT_BIN_DIRECTORY / program).exists()):
        assert not os.environ.get("REQUIRE_CLIENTS"), f"{program} is not installed"
        pytest.skip(f"{program} is not installed; .ci/run installs it")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as api:
        api.requests, api.blocked_hosts, api.tool_calls = [], [], iter(tool_calls)
        api.url = f"http://127.0.0.1:{api.server_port}"
        prefixes = ("HOME", "CLAUDE_CONFIG_DIR", "XDG_CACHE_HOME", "HF_HOME", "CLAUDE_MEMORY_")
        api.env = {
            name: value for name, value in os.environ.items() if name.startswith(prefixes)
        } | {
            "PATH": f"{os.environ['PATH']}{os.pathsep}{Path(NODE_EXECUTABLE).parent}",
            "LANG": "C.UTF-8",
            "HTTPS_PROXY": api.url,
            "NO_PROXY": "127.0.0.1",
        }
        threading.Thread(target=api.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()
    assert api.blocked_hosts == []


def _join_strings(value):
    """Return all strings in the JSON `value`, one per line."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(_join_strings, value))
    return value if isinstance(value, str) else ""


def _run_client(api, command, directory, env):
    """Return the text of each request to the model. A request includes the earlier turns."""
    result = subprocess.run(
        command,
        cwd=directory,
        env=api.env | env,
        input="",
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert result.returncode == 0 and api.requests, result.stdout + result.stderr
    return [_join_strings(request | {"tools": None}) for request in api.requests]


class Codex:
    """A client of `codex app-server`, like Codex's own terminal interface."""

    def __init__(self, process, api, directory):
        self._process, self._api, self._directory = process, api, str(directory)
        self._thread_id = None
        self.messages = []
        self._call_method("initialize", clientInfo={"name": "test", "version": "0"})

    def trust_hooks(self):
        """Trust the project's hooks, as accepting them under /hooks does."""
        [listing] = self._call_method("hooks/list", cwds=[self._directory])["data"]
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listing["hooks"]}
        edit = {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
        self._call_method("config/batchWrite", edits=[edit], reloadUserConfig=True)

    def submit_prompt(self, prompt):
        """Return all the text that the model received, including earlier turns."""
        self._thread_id = (
            self._thread_id
            or self._call_method("thread/start", cwd=self._directory)["thread"]["id"]
        )
        self._call_method(
            "turn/start", threadId=self._thread_id, input=[{"type": "text", "text": prompt}]
        )
        self._read_until(lambda message: message.get("method") == "turn/completed")
        return _join_strings(self._api.requests[-1]["input"])

    def compact(self):
        self._call_method("thread/compact/start", threadId=self._thread_id)
        self._read_until(lambda message: message.get("method") == "turn/completed")

    def _call_method(self, method, **params):
        request = {"id": method, "method": method, "params": params}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        response = self._read_until(lambda message: message.get("id") == method)
        assert "result" in response, response
        return response["result"]

    def _read_until(self, predicate):
        for message in map(json.loads, self._process.stdout):
            self.messages.append(message)
            if predicate(message):
                return message
        raise AssertionError(self.messages[-3:])


@contextlib.contextmanager
def start_codex_session(root, directory=".", tool_calls=()):
    with _start_mock_api("codex", tool_calls) as api:
        home = Path.home() / ".codex"
        home.mkdir(exist_ok=True)
        config = _CODEX_CONFIG.format(url=api.url, root=json.dumps(str(root), ensure_ascii=False))
        config += 'sandbox_mode = "danger-full-access"\napproval_policy = "never"\n'
        config += "".join(f"features.{name} = false\n" for name in _DISABLED_CODEX_FEATURES)
        (home / "config.toml").write_text(config, encoding="utf-8")
        with subprocess.Popen(
            [CLIENT_BIN_DIRECTORY / "codex", "app-server"],
            cwd=root / directory,
            env=api.env | {"MOCK_KEY": "dummy-key"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            watchdog = threading.Timer(300, process.terminate)
            watchdog.start()
            try:
                yield Codex(process, api, root / directory)
            finally:
                watchdog.cancel()
                process.terminate()


def run_gemini_prompt(directory, prompt, *flags, tool_calls=()):
    with _start_mock_api("gemini", tool_calls) as api:
        home = Path.home() / ".gemini"
        home.mkdir(exist_ok=True)
        settings = home / "settings.json"
        existing_settings = json.loads(settings.read_bytes()) if settings.exists() else {}
        settings.write_text(json.dumps(existing_settings | _GEMINI_SETTINGS))
        env = {
            "GEMINI_API_KEY": "dummy-key",
            "GOOGLE_GEMINI_BASE_URL": api.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        command = [CLIENT_BIN_DIRECTORY / "gemini", "--model", "gemini-2.5-pro", "--yolo"]
        return _run_client(api, [*command, "--prompt", prompt, *flags], directory, env)


def run_copilot_prompt(directory, prompt, *flags, tool_calls=()):
    with _start_mock_api("copilot", tool_calls) as api:
        env = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_ALLOW_ALL": "true",  # Also trusts the directory.
            "COPILOT_PROVIDER_BASE_URL": f"{api.url}/v1",
            "COPILOT_MODEL": "mock",
        }
        command = [CLIENT_BIN_DIRECTORY / "copilot", "--prompt", prompt, *flags]
        return _run_client(api, command, directory, env)


def run_opencode_prompt(directory, prompt, *flags, tool_calls=()):
    with _start_mock_api("opencode", tool_calls) as api:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{api.url}/v1", "apiKey": "dummy-key"},
            "models": {"mock": {"limit": {"context": _CONTEXT_TOKENS, "output": 1000}}},
        }
        config = {"model": "mock/mock", "provider": {"mock": provider}, "snapshot": False}
        features = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
        env = {f"OPENCODE_DISABLE_{name}": "1" for name in features}
        # It tries to install its plugin library from npm, which our plugin does not import.
        env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
        # The package's `opencode` is a placeholder until its install script runs.
        executable = min(CLIENT_BIN_DIRECTORY.parent.glob("opencode-*/bin/opencode"))
        return _run_client(api, [executable, "run", *flags, prompt], directory, env)
