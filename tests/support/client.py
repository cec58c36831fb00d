"""The real Claude Code client from the `claude-agent-sdk` package, against a loopback mock."""

import contextlib
import importlib.util
import json
import os
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CLAUDE_EXECUTABLE = (
    Path(importlib.util.find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"
)
REPLY = "<summary>ok</summary>"  # The tags make it a valid answer to /compact too.
FLAGS = ["--print", "--verbose", "--include-hook-events"]
FLAGS += ["--input-format=stream-json", "--output-format=stream-json"]


def build_client_environment(**overrides):
    """Return a scrubbed environment that uses the test's temporary home directory."""
    prefixes = (
        "PATH",
        "HOME",
        "CLAUDE_CONFIG_DIR",
        "XDG_CACHE_HOME",
        "HF_HOME",
        "CLAUDE_MEMORY_",
        "KF_",
    )
    return {name: value for name, value in os.environ.items() if name.startswith(prefixes)} | {
        "LANG": "C.UTF-8",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ANTHROPIC_API_KEY": "dummy-key",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
        **overrides,
    }


class MockApi(ThreadingHTTPServer):
    """Records requests, and sends each of `responses` once its trigger appears in a request."""

    def __init__(self, responses):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.responses = dict(responses)

    def pop_response(self, request):
        """Return the content blocks for `request`: texts and `(tool name, tool input)` pairs."""
        text = "\n".join(extract_request_texts(request))
        trigger = next((trigger for trigger in list(self.responses) if trigger in text), None)
        if not (trigger and request.get("tools")):
            return [REPLY]
        response = self.responses.pop(trigger)
        return response if isinstance(response, list) else [response]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request_body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path.partition("?")[0] == "/v1/messages":
            request = json.loads(request_body)
            self.server.requests.append(request)
            content_type, body = (
                "text/event-stream",
                _format_event_stream(request, self.server.pop_response(request)),
            )
        else:
            content_type, body = (
                "application/json",
                json.dumps({"input_tokens": len(request_body) // 4}),
            )
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


def _format_event_stream(request, blocks):
    random_id, usage = os.urandom(8).hex(), {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{random_id}", "type": "message", "role": "assistant", "content": []}
    events = [("message_start", {"message": message | {"model": request["model"], "usage": usage}})]
    stop_reason = "end_turn"
    for index, block in enumerate(blocks):
        if isinstance(block, str):
            start, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": block}
        else:
            tool_use_id = f"toolu_{random_id}{index}"
            start = {"type": "tool_use", "id": tool_use_id, "name": block[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block[1])}
            stop_reason = "tool_use"
        events += [
            ("content_block_start", {"index": index, "content_block": start}),
            ("content_block_delta", {"index": index, "delta": delta}),
            ("content_block_stop", {"index": index}),
        ]
    events += [
        ("message_delta", {"delta": {"stop_reason": stop_reason}, "usage": usage}),
        ("message_stop", {}),
    ]
    return "".join(
        f"event: {name}\ndata: {json.dumps({'type': name, **fields})}\n\n"
        for name, fields in events
    )


def extract_request_texts(request):
    """Return the non-assistant texts in `request`, including tool results."""

    def extract_content_texts(content):
        if isinstance(content, str):
            return [content.rstrip("\n")]
        return [
            text
            for block in content
            for text in extract_content_texts(block.get("text", block.get("content", [])))
        ]

    return [
        text
        for message in request["messages"]
        if message["role"] != "assistant"
        for text in extract_content_texts(message["content"])
    ]


@dataclass
class Turn:
    text: str  # The input that the model had not received before.
    requests: list
    events: list

    @property
    def hook_errors(self):
        responses = (event for event in self.events if event.get("subtype") == "hook_response")
        return [response for response in responses if response.get("outcome") != "success"]


class Session:
    def __init__(self, process, api):
        self.api = api
        self._process = process
        self._history = []

    def submit_prompt(self, prompt):
        request_count = len(self.api.requests)
        message = {"type": "user", "message": {"role": "user", "content": prompt}}
        print(json.dumps(message), file=self._process.stdin, flush=True)
        events = []
        for line in self._process.stdout:
            if line.startswith("{"):
                events.append(json.loads(line))
            if events and events[-1].get("type") == "result":
                break
        assert events and events[-1].get("type") == "result", events[-3:]
        # Side requests, such as one for a title, carry no tools.
        requests = [
            request for request in self.api.requests[request_count:] if request.get("tools")
        ]
        new_texts = []
        for texts in map(extract_request_texts, requests):
            is_continuation = texts[: len(self._history)] == self._history
            new_texts += texts[len(self._history) :] if is_continuation else texts
            self._history = texts
        return Turn("\n\n".join(new_texts), requests, events)


@contextlib.contextmanager
def start_claude_session(directory, *flags, tool_calls=(), env=None):
    """`tool_calls` maps a trigger to `(tool name, tool input)`, a reply text or a list of them."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory,
        MockApi(tool_calls) as api,
    ):
        threading.Thread(target=api.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{api.server_port}"
        with subprocess.Popen(
            [CLAUDE_EXECUTABLE, *FLAGS, *flags],
            cwd=directory,
            env=build_client_environment(
                ANTHROPIC_BASE_URL=url,
                TMPDIR=temporary_directory,
                CLAUDE_CODE_TMPDIR=temporary_directory,
                **(env or {}),
            ),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            watchdog = threading.Timer(180, process.kill)
            watchdog.start()
            try:
                yield Session(process, api)
                process.communicate()
            finally:
                watchdog.cancel()
                process.kill()
                api.shutdown()
