#!/usr/bin/env python3
"""Time each command, hook and MCP tool on generated projects. See docs/benchmarks.md."""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import median
from typing import NamedTuple

import sandbox
from generated import ACTIVE_DIRECTORY, PROJECT_SIZES, SOURCE_FILE, ProjectSize, TextGenerator

RUNS, EDIT_RUNS, HOOK_RUNS = 3, 5, 21
CONCURRENT_COUNT = 10
TURN_READ_COUNT = 10
TURN_COMMANDS = ("git status", "ls src", "pytest -q", "git diff", "git commit -m work")
BASELINE_ROW = "python -c pass"
QUICK_COMMANDS = ("--help", "route", "search", "status", "stats")
# A child's peak memory includes its parent's, so a minimal process starts each command.
_TIMER_SCRIPT = """import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
kib = used.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
print("\\n", time.perf_counter() - start, kib / 1024, os.waitstatus_to_exitcode(status))"""


class Measurement(NamedTuple):
    seconds: float
    mebibytes: float
    baseline_seconds: float


class Benchmark:
    def __init__(
        self, repo: sandbox.Project, generator: TextGenerator, project_size: ProjectSize
    ) -> None:
        self.repo, self.generator, self.project_size = repo, generator, project_size
        self.samples: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self.baseline_times: dict[str, list[float]] = defaultdict(list)
        self._baseline_command = repo.create_baseline_command()
        self._question_count = 0

    def get_next_question(self) -> str:
        self._question_count += 1
        return self.generator.questions[self._question_count % len(self.generator.questions)]

    def time_baseline(self, row: str) -> None:
        """Time the interpreter's start next to a run of `row`, because speed drifts."""
        self.time_process(BASELINE_ROW, "/bin/sh", "-c", self._baseline_command)
        self.baseline_times[row].append(self.samples[BASELINE_ROW][-1][0])

    def time_process(
        self, row: str, *argv: str, stdin: bytes = b"", may_fail: bool = False
    ) -> bytes:
        if row.endswith("hook") or row in QUICK_COMMANDS:
            self.time_baseline(row)
        timer = [sys.executable, "-ISc", _TIMER_SCRIPT, *argv]
        options = {"cwd": self.repo.root, "env": self.repo.env}
        process = subprocess.run(timer, input=stdin, capture_output=True, check=True, **options)
        output, seconds, mebibytes, status = (b". " + process.stdout).rsplit(maxsplit=3)
        if int(status) > (1 if may_fail else 0):
            raise SystemExit(f"{row} exited {int(status)}: {(output + process.stderr)[-600:]!r}")
        self.samples[row].append((float(seconds), float(mebibytes)))
        return output

    def time_command(
        self, row: str, *arguments: str, runs: int = 1, may_fail: bool = False
    ) -> None:
        """Time the command that `row`, up to its first comma, names."""
        for _ in range(runs):
            words = row.partition(",")[0].split()
            self.time_process(row, "claude_memory", *words, *arguments, may_fail=may_fail)

    def time_hook(self, row: str, event: str, **fields: object) -> bytes:
        command, payload = (
            self.repo.get_hook_command(event),
            self.repo.build_payload(event, **fields),
        )
        return self.time_process(f"{row} hook", "/bin/sh", "-c", command, stdin=payload)

    def time_prompt(self, row: str) -> None:
        self.time_hook(row, "UserPromptSubmit", prompt=self.get_next_question())

    def complete_index(self) -> None:
        """Index synchronously, so that no background process affects the next measurement."""
        self.repo.run("claude_memory", "reindex")


def time_setup(benchmark: Benchmark) -> None:
    benchmark.time_command("init")
    benchmark.time_command("reindex, first")
    benchmark.repo.commit()
    benchmark.time_command("reindex, no change", runs=RUNS)


def time_hooks(benchmark: Benchmark) -> None:
    read = {
        "tool_name": "Read",
        "tool_input": {"file_path": str(benchmark.repo.root / SOURCE_FILE)},
    }
    loaded = {"file_path": str(benchmark.repo.root / "CLAUDE.md"), "load_reason": "session_start"}
    for n in range(HOOK_RUNS):
        if b"PATH" not in benchmark.time_hook("SessionStart", "SessionStart", source="startup"):
            raise SystemExit("the SessionStart hook sent no context")
        benchmark.time_prompt("prompt")
        benchmark.time_hook("silent prompt", "UserPromptSubmit", prompt="ok, go ahead")
        benchmark.time_hook("InstructionsLoaded", "InstructionsLoaded", **loaded)
        benchmark.time_hook("PostToolUse", "PostToolUse", **read)
        task = {"prompt": benchmark.get_next_question(), "subagent_type": "Explore"}
        agent_call = {"session_id": str(n), "tool_name": "Agent", "tool_input": task}
        benchmark.time_hook("PreToolUse", "PreToolUse", **agent_call)
        subagent = {"session_id": str(n), "agent_id": "a", "agent_type": "Explore"}
        benchmark.time_hook("SubagentStart", "SubagentStart", **subagent)


def time_turn(benchmark: Benchmark) -> None:
    """Sum the hooks of one prompt, ten reads and five commands, as the client would run them."""
    repo = benchmark.repo
    read_paths = [repo.root / f"src/part0/unit{n}.py" for n in range(TURN_READ_COUNT)]
    calls = [("Read", {"file_path": str(path)}) for path in read_paths]
    calls += [("Bash", {"command": command}) for command in TURN_COMMANDS]
    for n in range(RUNS):
        events: list[tuple[str, dict]] = [
            ("UserPromptSubmit", {"prompt": benchmark.get_next_question()})
        ]
        for number, (tool_name, tool_input) in enumerate(calls):
            call = {"tool_name": tool_name, "tool_input": tool_input, "tool_use_id": str(number)}
            events += [("PreToolUse", call), ("PostToolUse", call)]
        row = "all hooks of one turn"
        for event, fields in events:
            payload = repo.build_payload(event, session_id=f"turn-{n}", **fields)
            for command in list_matching_commands(repo, event, fields):
                benchmark.time_baseline(row)
                benchmark.time_process("turn", "/bin/sh", "-c", command, stdin=payload)
        seconds, mebibytes = zip(*benchmark.samples.pop("turn"), strict=True)
        benchmark.samples[row].append((sum(seconds), max(mebibytes)))
    print(f"One turn starts {len(seconds)} hook processes", file=sys.stderr)


def list_matching_commands(repo: sandbox.Project, event: str, fields: dict) -> list[str]:
    """Return the installed commands for `event` whose `matcher` and `if` accept the tool call."""
    settings = json.loads((repo.root / ".claude/settings.json").read_bytes())
    tool_name = fields.get("tool_name", "")
    call = f"{tool_name}({''.join(fields.get('tool_input', {}).values())})"
    commands = (
        handler["command"]
        for group in settings["hooks"].get(event, [])
        if re.fullmatch(group.get("matcher") or ".*", tool_name)
        for handler in group["hooks"]
        if fnmatchcase(call, handler.get("if", "*"))
    )
    return list(dict.fromkeys(commands))


def time_hooks_after_changes(benchmark: Benchmark) -> None:
    for n in range(EDIT_RUNS):
        path = benchmark.repo.root / ACTIVE_DIRECTORY / f"topic-{n}.md"
        lines = path.read_text("utf-8").splitlines(keepends=True)
        lines[-2] = f"- {benchmark.generator.generate_sentence(20)}\n"
        benchmark.time_prompt("before an edit, prompt")
        temporary_path = path.with_suffix(".tmp")  # Claude Code also saves with a rename.
        temporary_path.write_text("".join(lines), "utf-8")
        temporary_path.replace(path)
        benchmark.time_prompt("after a one-line edit, prompt")
        benchmark.time_command("reindex, after an edit")
    for n in range(RUNS):
        (benchmark.repo.root / SOURCE_FILE).write_text(f"VERSION = {n}\n")
        benchmark.repo.commit()
        benchmark.time_prompt("after a commit, prompt")
    benchmark.complete_index()


def time_new_clone(benchmark: Benchmark) -> None:
    """Start ten prompt hooks and ten `record` commands at once, in a clone with no index."""
    repo = benchmark.repo
    command = repo.get_hook_command("UserPromptSubmit")
    for n in range(RUNS):
        root = repo.root.with_name(f"clone-{n}")
        repo.run("git", "clone", "-q", ".", str(root))
        clone = sandbox.Project(root, repo.env | {"CLAUDE_PROJECT_DIR": str(root)})
        payloads = [
            clone.build_payload("UserPromptSubmit", prompt=benchmark.get_next_question())
            for _ in range(CONCURRENT_COUNT)
        ]
        with clone.enable_background_indexing(), ThreadPoolExecutor(2 * CONCURRENT_COUNT) as pool:
            start = time.perf_counter()
            writers, hooks = [], []
            for number, payload in enumerate(payloads):
                summary = benchmark.generator.generate_sentence(30)
                arguments = ("record", "--title", f"Lesson {number}", "--summary", summary)
                writers.append(pool.submit(clone.run, "claude_memory", *arguments))
                hooks.append(pool.submit(clone.run_shell, command, payload))
            replies = [hook.result() for hook in hooks]
            hook_seconds = time.perf_counter() - start
            for writer in writers:
                writer.result()
            writer_seconds = time.perf_counter() - start
        benchmark.samples["new clone, slowest of ten hooks"].append((hook_seconds, 0))
        benchmark.samples["new clone, slowest of ten writers"].append((writer_seconds, 0))
        context_count = sum(b"additionalContext" in reply for reply in replies)
        partial_count = sum(b"not indexed yet" in reply for reply in replies)
        timeout_count = sum(b"timed out;" in reply for reply in replies)
        print(
            f"{context_count} hooks sent context, {partial_count} had a partial index "
            f"and {timeout_count} timed out",
            file=sys.stderr,
        )


def time_read_commands(benchmark: Benchmark) -> None:
    for _ in range(2 * RUNS + 1):
        benchmark.time_command("--help")
        benchmark.time_command("route", "--prompt", benchmark.get_next_question())
        benchmark.time_command("search", benchmark.get_next_question())
        benchmark.time_command("status")
        benchmark.time_command("stats")
    benchmark.time_command("schema", runs=RUNS)
    benchmark.time_command("check", runs=RUNS, may_fail=True)


def time_write_commands(benchmark: Benchmark) -> None:
    for n in range(RUNS):
        benchmark.time_command(
            "record",
            "--title",
            f"Lesson {n}",
            "--summary",
            benchmark.generator.generate_sentence(30),
        )
        benchmark.time_command(
            "add", f"extra-{n}", "--text", benchmark.generator.generate_sentence(60)
        )
        benchmark.time_command("promote", f"Lesson {n}", "--to", f"extra-{n}")
        benchmark.time_command("retire", f"extra-{n}")
        benchmark.time_command("undo")
    benchmark.repo.write(
        {f"{ACTIVE_DIRECTORY}/large.md": benchmark.generator.generate_document(100_000)}
    )
    benchmark.complete_index()
    benchmark.time_command("split", "large")
    mirror_directory = benchmark.repo.root.parent / "drive"
    mirror_directory.mkdir()
    benchmark.time_command("sync-drive --apply", "--target", str(mirror_directory))
    benchmark.time_command("check-drive", "--target", str(mirror_directory), runs=RUNS)
    benchmark.complete_index()


def time_mcp_tools(benchmark: Benchmark) -> None:
    from mcp import Client, StdioServerParameters

    async def call_each_tool() -> None:
        options = {"cwd": benchmark.repo.root, "env": benchmark.repo.env}
        server = StdioServerParameters(command="claude_memory", args=["mcp"], **options)
        async with Client(server) as client:
            for n in range(RUNS):
                calls = {
                    "route": {"prompt": benchmark.get_next_question()},
                    "search": {"text": benchmark.get_next_question()},
                    "status": {},
                    "record": {
                        "title": f"Call {n}",
                        "summary": benchmark.generator.generate_sentence(30),
                    },
                }
                for tool, arguments in calls.items():
                    start = time.perf_counter()
                    if (result := await client.call_tool(tool, arguments)).is_error:
                        raise SystemExit(f"the MCP tool {tool} failed: {result.content}")
                    benchmark.samples[f"MCP {tool}"].append((time.perf_counter() - start, 0))

    asyncio.run(call_each_tool())
    benchmark.time_command("mcp, start and stop")
    benchmark.complete_index()


def time_other_stores(benchmark: Benchmark) -> None:
    generate_text = benchmark.generator.generate_sentence
    benchmark.time_command("log init")
    benchmark.time_command("private init")
    for n in range(RUNS):
        benchmark.time_command("log add", generate_text(12), "--kind", "todo")
        benchmark.time_command("log done", str(n + 1), "--evidence", "HEAD")
        benchmark.time_command("log recap")
        benchmark.time_command("log archive")
        benchmark.time_command("private add", "project", f"night boat {n}", generate_text(30))
        benchmark.time_command(
            "private resume save",
            f"Lamps {n}",
            "--objective",
            generate_text(8),
            "--next",
            generate_text(8),
        )
        benchmark.time_command("private route", "--prompt", "where were we?")
        benchmark.time_command("private check", may_fail=True)
        benchmark.time_command("private scan", "CLAUDE.md")
    name = re.sub("[^A-Za-z0-9]", "-", str(benchmark.repo.root))
    directory = Path(benchmark.repo.env["CLAUDE_CONFIG_DIR"], "projects", name, "memory")
    benchmark.repo.write(
        {
            str(directory / k): v
            for k, v in benchmark.generator.generate_auto_memory(
                benchmark.project_size.notes
            ).items()
        }
    )
    benchmark.time_command("audit", may_fail=True)
    benchmark.time_command("audit --apply", "--yes", may_fail=True)
    benchmark.complete_index()
    with benchmark.repo.enable_background_indexing():
        benchmark.repo.run_hook("UserPromptSubmit", prompt=benchmark.get_next_question())
    for _ in range(HOOK_RUNS):
        benchmark.time_prompt("all stores filled, prompt")


def time_rollover(benchmark: Benchmark) -> None:
    """Roll over a root file that is as large as all of the existing memory."""
    benchmark.repo.write(
        {"CLAUDE.md": benchmark.generator.generate_document(benchmark.project_size.memory_bytes)}
    )
    benchmark.time_command("rollover, preview")
    benchmark.time_command("rollover --apply")
    archive = max(benchmark.repo.root.glob(".claude/memory/archive/*-claude-*.md"))
    benchmark.time_command("restore", archive.name)


# In the order in which they run. `time_setup` always runs first.
STAGES = {
    "hooks": time_hooks,
    "turn": time_turn,
    "edit": time_hooks_after_changes,
    "clone": time_new_clone,
    "read": time_read_commands,
    "write": time_write_commands,
    "mcp": time_mcp_tools,
    "stores": time_other_stores,
    "rollover": time_rollover,
}


def run_benchmark(
    bin_dir: Path, project_size: ProjectSize, seed: int, stage_names: list[str]
) -> dict[str, Measurement]:
    generator = TextGenerator(seed)
    with sandbox.create_project(bin_dir, generator.generate_project(project_size)) as repo:
        repo.env["CLAUDE_MEMORY_BACKGROUND"] = "0"
        repo.commit()
        benchmark = Benchmark(repo, generator, project_size)
        time_setup(benchmark)
        for name, stage in STAGES.items():
            if name in stage_names:
                stage(benchmark)
        benchmark.time_command("uninstall")
    return {
        row: Measurement(
            median(seconds for seconds, _ in samples),
            max(memory for _, memory in samples),
            median(benchmark.baseline_times[row] or [0]),
        )
        for row, samples in benchmark.samples.items()
    }


def format_cell(seconds: float, mebibytes: float, baseline_seconds: float) -> str:
    duration = f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.1f} s"
    if baseline_seconds:
        duration += f" ({seconds / baseline_seconds:.1f}×)"
    return f"{duration}, {mebibytes:.0f}" if mebibytes else duration


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sizes", nargs="*", help=f"any of: {'; '.join(PROJECT_SIZES)} (default: all)"
    )
    parser.add_argument("--bin", type=Path, default=Path(sys.executable).parent)
    parser.add_argument("--seed", type=int, help="default: new text, so that no cache has it")
    parser.add_argument(
        "--stages",
        nargs="*",
        choices=STAGES,
        default=list(STAGES),
        help="what to time after `init` and the first index (default: all)",
    )
    args = parser.parse_args()
    if unknown := set(args.sizes) - PROJECT_SIZES.keys():
        parser.error(f"unknown project size: {', '.join(unknown)}")
    seed = time.time_ns() % 10**6 if args.seed is None else args.seed
    results = {}
    for n, name in enumerate(args.sizes or PROJECT_SIZES):
        print(f"Timing {name}, seed {seed}", file=sys.stderr)
        results[name] = run_benchmark(args.bin, PROJECT_SIZES[name], seed + n, args.stages)
    print(f"| Time, and peak MiB | {' | '.join(results)} |\n|{'---|' * (len(results) + 1)}")
    for row in next(iter(results.values())):
        cells = (format_cell(*measurements[row]) for measurements in results.values())
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
