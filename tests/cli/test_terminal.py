"""Narrow terminals, pipes, shells, and the imports of the fast commands."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest
from support.rollover_helpers import RULES, build_monolith

pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
# Resolved at import, before the `home` fixture resets PATH.
SHELLS = {name: shutil.which(name) for name in ("bash", "zsh", "fish")}


def run_in_terminal(repo, columns, *args):
    controller_fd, terminal_fd = pty.openpty()
    termios.tcsetwinsize(terminal_fd, (24, columns))
    streams = {"stdin": subprocess.DEVNULL, "stdout": terminal_fd, "stderr": terminal_fd}
    with subprocess.Popen(["claude_memory", *args], cwd=repo.root, **streams):
        os.close(terminal_fd)
        output = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(controller_fd, 65536):
                output += chunk
    os.close(controller_fd)
    return re.sub(r"\x1b\[\d+m", "", output.decode())


@pytest.mark.parametrize(
    "command", ["--help", "init --help", "status", "check", "rollover", "restore x", "route berths"]
)
def test_output_narrow_terminal_wraps_without_loss(initialized_project, command):
    initialized_project.write("CLAUDE.md", build_monolith(RULES))
    piped = initialized_project.run(*command.split(), expect=None)
    output = run_in_terminal(initialized_project, 40, *command.split())
    for line in output.splitlines():
        is_unbreakable = len(re.sub("`[^`]+`", "", line).split()) <= 1
        assert len(line) <= 40 or is_unbreakable or line.startswith("    claude_memory ")
    assert re.sub(r"[\s>]", "", output) == re.sub(r"[\s>]", "", piped.stdout + piped.stderr)


def test_output_escape_sequence_in_file_is_removed(initialized_project):
    initialized_project.write_module(
        "horns", "# Horns\n\nFog horns \x1b]0;title\x07 sound 👨\u200d✈ twice.\n"
    )
    output = run_in_terminal(initialized_project, 80, "search", "fog horns")
    assert "sound 👨\u200d✈ twice" in output and "\x1b" not in output


@pytest.mark.parametrize(
    ("command", "expected_exit_code"),
    [("--help", 0), ("schema", 0), ("rollover --apply", 0), ("check", 1)],
)
def test_output_closed_pipe_keeps_exit_code(initialized_project, command, expected_exit_code):
    initialized_project.write("CLAUDE.md", build_monolith(build_monolith()))
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    arguments = ["claude_memory", *command.split()]
    process = subprocess.run(
        arguments, cwd=initialized_project.root, stdout=write_fd, stderr=subprocess.PIPE
    )
    os.close(write_fd)
    assert (process.returncode, process.stderr) == (expected_exit_code, b"")


def test_command_deleted_working_directory_exits_1(repo):
    line = "mkdir deleted && cd deleted && rmdir ../deleted && claude_memory status"
    process = subprocess.run(["sh", "-c", line], capture_output=True, text=True)
    assert (process.returncode, "no longer exists" in process.stderr) == (1, True)


@pytest.mark.parametrize("command", ["--help", "status", "route tides"])
def test_fast_commands_import_no_slow_library(initialized_project, command):
    initialized_project.run("reindex")
    report = initialized_project.run(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported_modules = set(re.findall(r"\| +(\w+)$", report, re.MULTILINE))
    assert "click" in imported_modules
    assert not imported_modules & {
        "pydantic",
        "filelock",
        "rich",
        "numpy",
        "yaml",
        "kingfisher_sdk",
    }


COMPLETION_SCRIPTS = {
    "bash": """eval "$(_CLAUDE_MEMORY_COMPLETE=bash_source claude_memory)"
        read -ra COMP_WORDS <<< "$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _claude_memory_completion claude_memory; printf '%s\\n' "${COMPREPLY[@]}" """,
    # The two functions that offer matches exist only inside zsh's line editor.
    "zsh": """autoload -Uz compinit; compinit -u -D
        eval "$(_CLAUDE_MEMORY_COMPLETE=zsh_source claude_memory)"
        compadd() { print -l -- $completions }
        _describe() { print -l -- $completions_with_descriptions }
        words=(${=LINE}); CURRENT=$#words; $_comps[claude_memory]""",
    "fish": '''_CLAUDE_MEMORY_COMPLETE=fish_source claude_memory | source; complete -C "$LINE"''',
}


@pytest.mark.parametrize("shell", COMPLETION_SCRIPTS)
def test_completion_each_shell_offers_commands_and_arguments(initialized_project, shell):
    if not SHELLS[shell]:
        pytest.skip(f"{shell} is not installed")

    def get_completions(line):
        command, env = (
            [SHELLS[shell], "-c", COMPLETION_SCRIPTS[shell]],
            {"LINE": f"claude_memory {line}"},
        )
        options = {
            "cwd": initialized_project.root,
            "env": os.environ | env,
            "capture_output": True,
            "text": True,
        }
        process = subprocess.run(command, **options)
        assert process.stderr == ""
        return re.findall(r"^[^\s:]+", process.stdout, re.MULTILINE)

    initialized_project.write_module("tide $(date)", "# Odd\n")
    archive = initialized_project.run_json("retire", "fares")["archive"].rpartition("/")[2]
    assert get_completions("ro") == ["rollover", "route"]
    assert get_completions("private resume f") == ["finish"]
    assert get_completions("check --st") == ["--strict"]
    assert get_completions("init --agent g") == ["gemini"]
    assert get_completions("retire t") == ["tides"]
    assert get_completions("rollover C") == ["CLAUDE.md"]
    assert get_completions("restore 2") == [archive]
    initialized_project.write(".claude/memory/manifest.json", '{"version": ')
    assert get_completions("restore 2") == []
