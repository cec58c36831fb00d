"""Runs `claude_memory` in a process forked from a server that has already imported it.

Imports are most of a command's run time. The process is still new, and has its own state.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

TIMEOUT_SECONDS = 300
STREAM_NAMES = ("stdin", "stdout", "stderr")
PRELOADED_MODULES = [
    __name__,
    "claude_memory.cli",
    "claude_memory.auto_memory.audit",
    "claude_memory.checks.runner",
    "claude_memory.indexing.incremental",
    "claude_memory.indexing.worker",
    "claude_memory.operations.install",
    "claude_memory.operations.project_log",
    "claude_memory.operations.records",
    "claude_memory.operations.rollover",
    "claude_memory.project.queries",
    "support.scanner_preload",
]

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(PRELOADED_MODULES)


def run_forked(argv, cwd, stdin):
    """Return what `subprocess.run` would, with the output decoded."""
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, name) for name in STREAM_NAMES]
        paths[0].write_bytes(stdin.encode())
        process = _CONTEXT.Process(target=_run_main, args=(argv, cwd, dict(os.environ), paths))
        process.start()
        process.join(TIMEOUT_SECONDS)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(argv, TIMEOUT_SECONDS)
        outputs = [path.read_text("utf-8") for path in paths[1:]]
        return subprocess.CompletedProcess(argv, process.exitcode, *outputs)


def _run_main(argv, cwd, environment, stream_paths):
    from claude_memory.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    sys.argv = argv
    for descriptor, path in enumerate(stream_paths):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), descriptor)
    with open(0, encoding="utf-8", closefd=False) as sys.stdin:
        main()
