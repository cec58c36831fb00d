"""Concurrent load for SOAK_SECONDS: hooks, commands, edits, branch switches and kills.

No check depends on speed. On a slow machine the run continues until each worker has MIN_ITERATIONS.
"""

import itertools
import json
import os
import random
import re
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import filelock
import pytest
from support.repo import ACTIVE_DIRECTORY, get_context
from support.rollover_helpers import RULES, build_filler_section

from claude_memory.core.runtime_directory import MAX_METRICS_BYTES, RUNTIME_DIR
from claude_memory.hooks import STDIN_SECONDS
from claude_memory.hooks.session_state import MAX_STATE_FILES
from claude_memory.install.hook_commands import build_hook_command
from claude_memory.project.project import LOCK_FILE
from claude_memory.transaction.engine import UNDO_DEPTH

pytestmark = pytest.mark.slow

DURATION_SECONDS = float(os.environ.get("SOAK_SECONDS", 20))
MIN_ITERATIONS = 4
WORKER_TIMEOUT_SECONDS = 300
# Module names. One module is edited, one differs by branch, and one never changes.
EDITED, SWITCHED, CONSTANT = "foghorn", "gangway", "lifeboat"
BRANCHES = ("main", "winter")


def build_module_text(name, version):
    """Encode `version` in the heading, the text and the line number."""
    blank_lines = "\n" * (get_line_number(version) - 2)
    return f"# {name.title()} {version}\n{blank_lines}The {name} drill is number {version}.\n"


def get_line_number(version):
    return 3 + version % 7


class SoakRun:
    def __init__(self, repo):
        self.repo = repo
        self.runtime = repo.root / RUNTIME_DIR
        self.failed = threading.Event()
        self.counts = Counter()
        self.records, self.sections = [], []
        # For each module, the last version whose write started, and the last that finished.
        self.started_versions = dict.fromkeys([EDITED, SWITCHED, CONSTANT], 0)
        self.finished_versions = dict(self.started_versions)

    def run(self):
        deadline = time.monotonic() + DURATION_SECONDS
        steps = [
            self.send_prompt,
            self.send_prompt,
            self.run_other_hook,
            self.add_record,
            self.add_record,
        ]
        steps += [self.run_rollover, self.run_reindex, self.edit_module, self.switch_branch]
        with ThreadPoolExecutor(len(steps)) as pool:
            for worker in [
                pool.submit(self._run_worker, *each, deadline) for each in enumerate(steps)
            ]:
                worker.result()

    def _run_worker(self, worker, step, deadline):
        rng = random.Random(worker)
        try:
            for iteration in itertools.count(1):
                if self.failed.is_set() or (
                    iteration > MIN_ITERATIONS and time.monotonic() > deadline
                ):
                    return
                step(f"{worker}x{iteration}", rng)
                self.counts[step.__name__] += 1
                time.sleep(rng.random() / 2)
        except BaseException:
            self.failed.set()
            raise

    def send_prompt(self, iteration, rng):
        self.submit_prompt(rng.choice([EDITED, SWITCHED, CONSTANT]))

    def submit_prompt(self, name):
        oldest_version, start_time = self.finished_versions[name], time.monotonic()
        text = self.get_hook_context(
            "UserPromptSubmit", os.urandom(8).hex(), prompt=f"the {name} drill"
        )
        versions = range(oldest_version, self.started_versions[name] + 1)
        possible_versions = {v % len(BRANCHES) for v in versions} if name == SWITCHED else versions
        entry = re.search(
            rf"^{ACTIVE_DIRECTORY}/{name}\.md:(\d+)-\d+ \w+ (\d+)(?:\n> (.*))?", text, re.M
        )
        if entry:
            line, version, quoted = int(entry[1]), int(entry[2]), entry[3]
            assert version in possible_versions and line == get_line_number(version), (
                versions,
                text,
            )
            assert quoted in (None, build_module_text(name, version).splitlines()[-1])
            self.counts["quoted" if quoted else "listed"] += 1
        else:  # A file is briefly empty during a write, and a starved hook times out.
            assert len(versions) > 1 or time.monotonic() - start_time > STDIN_SECONDS, text
        return text

    def run_other_hook(self, iteration, rng):
        path = str(self.repo.root / ACTIVE_DIRECTORY / f"{EDITED}.md")
        event, fields = rng.choice(
            [
                ("SessionStart", {"source": rng.choice(["startup", "compact"])}),
                ("InstructionsLoaded", {"file_path": path, "load_reason": "include"}),
                ("PostToolUse", {"tool_name": "Read", "tool_input": {"file_path": path}}),
                (
                    "PreToolUse",
                    {"tool_use_id": iteration, "tool_input": {"prompt": "lifeboat drill"}},
                ),
                ("SubagentStart", {"agent_id": iteration, "agent_type": "general-purpose"}),
            ]
        )
        if rng.random() < 0.3:
            self.run_and_kill(
                ["claude_memory_hook"], rng, 0.3, self.build_payload(event, "s", fields)
            )
        else:
            self.get_hook_context(event, "s", **fields)

    def add_record(self, iteration, rng):
        summary = f"Ticket printer {iteration} needs thermal paper."
        if self.run_command(rng, "record", "--title", f"Printer {iteration}", "--summary", summary):
            self.records.append(summary)

    def run_rollover(self, iteration, rng):
        section = build_filler_section(f"Quay {iteration}")
        # An editor can lose a race with any other writer, so this one takes the lock.
        # It does not recover from a killed command: it edits the file as it is.
        with filelock.FileLock(self.runtime / LOCK_FILE):
            self.repo.write("CLAUDE.md", f"{self.repo.read('CLAUDE.md')}\n{section}")
        self.sections.append(section)
        self.run_command(rng, "rollover", "--apply")

    def run_reindex(self, iteration, rng):
        self.run_command(rng, "reindex")

    def edit_module(self, iteration, rng):
        self.started_versions[EDITED] += 1
        text = build_module_text(EDITED, self.started_versions[EDITED])
        if rng.random() < 0.5:
            self.repo.write_module(EDITED, text)
        else:
            self.repo.write("temporary", text).replace(
                self.repo.root / ACTIVE_DIRECTORY / f"{EDITED}.md"
            )
        self.finished_versions[EDITED] += 1
        time.sleep(rng.choice([0, 0, 3]))

    def switch_branch(self, iteration, rng):
        self.started_versions[SWITCHED] += 1
        self.repo.git("switch", "-q", BRANCHES[self.started_versions[SWITCHED] % len(BRANCHES)])
        self.finished_versions[SWITCHED] += 1
        time.sleep(rng.choice([0, 3, 6]))

    def build_payload(self, event, session, fields):
        base = {"hook_event_name": event, "session_id": session, "cwd": str(self.repo.root)}
        return json.dumps(base | fields).encode()

    def get_hook_context(self, event, session, **fields):
        reply = self.repo.run_raw_hook(
            self.build_payload(event, session, fields), command=build_hook_command()
        )
        assert "failed" not in reply.get("systemMessage", ""), reply
        return get_context(reply)

    def run_command(self, rng, *args):
        """Return whether the command succeeded. It may be killed, or lose a race with an edit."""
        if rng.random() < 0.4:
            return self.run_and_kill(["claude_memory", *args], rng, 4)
        process = self.repo.run(*args, expect=None)
        if process.returncode:
            edited_path_match = re.search(f"{EDITED}|{SWITCHED}|ice/", process.stderr)
            assert process.returncode == 1 and edited_path_match, process.stderr
            self.counts[f"{args[0]} rejected"] += 1
        return process.returncode == 0

    def run_and_kill(self, command, rng, seconds, stdin=b""):
        """Kill `command` at a random time or in a transaction. Return whether it exited 0 first."""
        deadline = time.monotonic() + rng.random() * seconds
        output_streams = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
        with subprocess.Popen(
            command, cwd=self.repo.root, stdin=subprocess.PIPE, **output_streams
        ) as child:
            child.stdin.write(stdin)
            child.stdin.close()
            while (
                child.poll() is None
                and time.monotonic() < deadline
                and not self.has_pending_transaction()
            ):
                time.sleep(0.01)
            time.sleep(rng.random() / 10)
            child.kill()
        self.counts["killed"] += child.returncode < 0
        return child.returncode == 0

    def has_pending_transaction(self):
        return any(self.runtime.glob("state-*/pending/journal.json"))

    def wait_for_workers(self):
        """Wait for the background indexers, whose command lines contain the project's path."""
        deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
        while True:
            process_list = subprocess.check_output(
                ["ps", "-A", "-ww", "-o", "args"], errors="replace"
            )
            if f"{self.repo.root.parent}{os.sep}" not in process_list:
                return
            assert time.monotonic() < deadline, process_list
            time.sleep(0.2)


def test_concurrent_load_with_kills_loses_nothing(repo, monkeypatch):
    repo.write("CLAUDE.md", f"# Ferry planner\n\n{RULES}")
    for name in (EDITED, SWITCHED, CONSTANT):
        repo.write_module(name, build_module_text(name, 0))
    repo.run("init")
    repo.commit()
    repo.git("switch", "-q", "-c", BRANCHES[1])
    repo.write_module(SWITCHED, build_module_text(SWITCHED, 1))
    repo.write("ice/CLAUDE.md", "# Ice\n\nSalt the ramp before dawn.\n")
    repo.commit()
    repo.git("switch", "-q", BRANCHES[0])

    monkeypatch.setenv("CLAUDE_MEMORY_BACKGROUND", "1")
    soak = SoakRun(repo)
    try:
        soak.run()
    finally:
        soak.wait_for_workers()
        print(dict(soak.counts))
    monkeypatch.setenv("CLAUDE_MEMORY_BACKGROUND", "0")
    repo.run("rollover", "--apply")
    repo.run("reindex")

    files = repo.take_snapshot()
    current = "".join(data.decode() for path, data in files.items() if "/archive/" not in path)
    assert [summary for summary in soak.records if current.count(summary) != 1] == []
    lines = Counter(current.splitlines())
    facts = [line for text in soak.sections for line in text.splitlines() if line.startswith("-")]
    assert [fact for fact in facts if lines[fact] != 1] == []
    assert RULES.splitlines()[-1] in files["CLAUDE.md"].decode()
    assert [path for path in files if path.endswith(".tmp")] == []
    for name in (EDITED, SWITCHED, CONSTANT):
        assert f"> The {name} drill" in soak.submit_prompt(name)

    [state] = soak.runtime.glob("state-*")
    max_entries = {"undo": UNDO_DEPTH, "conversations": MAX_STATE_FILES}
    assert all(len(os.listdir(state / name)) <= limit for name, limit in max_entries.items())
    # A temporary index file is kept until it is old enough to be an orphan.
    other_names = [
        p.name for p in state.iterdir() if p.name not in max_entries and p.suffix != ".tmp"
    ]
    assert all(name.startswith(("index.sqlite", "set-aside-")) for name in other_names), other_names
    assert all(path.stat().st_size < 2 * MAX_METRICS_BYTES for path in soak.runtime.glob("*.jsonl"))
