"""Tests whether Claude Code would get memory, by running the real hook command."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from claude_memory.core import __version__
from claude_memory.install.hook_commands import PROGRAM, TIMEOUT_SECONDS, build_hook_command
from claude_memory.install.hook_status import find_settings_problem
from claude_memory.install.install_source import format_install_hint, get_install_source

_PROBE_PAYLOAD = '{"hook_event_name": "Probe"}'

type ProblemGetter = Callable[[], str | None]


def find_hook_problem(root: Path) -> str | None:
    """Return why Claude Code would get no memory in the project `root`, or None."""
    with start_hook_probe(root) as get_problem:
        return get_problem()


@contextlib.contextmanager
def start_hook_probe(root: Path) -> Iterator[ProblemGetter]:
    """Run `find_hook_problem` concurrently, and yield a function that waits for its result."""
    if problem := find_settings_problem(root):
        yield lambda: problem
    else:
        with _start_probe_process(root) as get_problem:
            yield get_problem


def probe_hook_command(directory: Path) -> str | None:
    """Return why the hook command fails in `directory`, or None. No settings file is read."""
    with _start_probe_process(directory) as get_problem:
        return get_problem()


@contextlib.contextmanager
def _start_probe_process(directory: Path) -> Iterator[ProblemGetter]:
    if not shutil.which(PROGRAM):
        yield _describe_missing_program
        return
    shell = shutil.which("sh" if os.name == "posix" else "bash")
    shell = shell or shutil.which("pwsh") or shutil.which("powershell")
    if not shell:
        yield lambda: "the hook command needs a POSIX shell or PowerShell; neither is on your PATH"
        return
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "w", encoding="ascii") as pipe:
        pipe.write(_PROBE_PAYLOAD)
    with (
        open(read_descriptor, "rb") as stdin,
        subprocess.Popen(
            [shell, "-c", build_hook_command()],
            cwd=directory,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        try:
            yield lambda: _wait_for_probe(process)
        finally:
            process.kill()


def _describe_missing_program() -> str:
    return (
        f"{PROGRAM} is not on your PATH, so the hooks do nothing; "
        f"{format_install_hint(get_install_source())}, "
        "or start Claude Code from its virtual environment"
    )


def _wait_for_probe(process: subprocess.Popen[bytes]) -> str | None:
    try:
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"the hook command timed out after {TIMEOUT_SECONDS} s"
    if f'"{__version__}"'.encode() in stdout:
        return None
    output = (stderr or stdout).decode(errors="replace").strip() or "no output"
    return (
        f"{shutil.which(PROGRAM)} did not report version {__version__} "
        f"({output.splitlines()[-1]}); reinstall claude_memory"
    )
