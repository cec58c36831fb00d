"""Runs git. Outside a repository, or without git, the listings are empty."""

import contextlib
import os
import subprocess
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

from claude_memory.core.errors import ClaudeMemoryError

TIMEOUT_SECONDS = 60
MAX_PATHSPECS = 100  # Keeps a command line within the limit of every platform.

if os.name == "nt":  # Otherwise a git.exe in a cloned project is found before the installed one.
    os.environ.setdefault("NODEFAULTCURRENTDIRECTORYINEXEPATH", "1")


class GitError(ClaudeMemoryError):
    """Git failed. `exit_code` is None if it did not exit."""

    def __init__(self, message: str, stderr: str = "", exit_code: int | None = None) -> None:
        super().__init__(message)
        self.stderr = stderr
        self.exit_code = exit_code


class NoRepositoryError(GitError):
    """The directory is in no repository, or git is not installed."""


def run_git(
    directory: Path, *args: str, stdin: bytes = b"", success_codes: Sequence[int] = (0,)
) -> bytes:
    """Return the stdout of `git ARGS` in `directory`, or raise GitError."""
    # core.fsmonitor names a program, and no program of a project is run.
    # Without optional locks, this process cannot make the user's own git command fail.
    options = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(directory)]
    try:
        process = subprocess.run(
            ["git", *options, *args],
            input=stdin,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            env=os.environ | {"LANGUAGE": "en"},  # stderr is matched below.
            check=False,
        )
    except FileNotFoundError:
        raise NoRepositoryError("git is not installed") from None
    except subprocess.TimeoutExpired:
        message = f"`git {args[0]}` timed out after {TIMEOUT_SECONDS} s in {directory}"
        raise GitError(message) from None
    if process.returncode in success_codes:
        return process.stdout
    stderr = " ".join(process.stderr.decode(errors="replace").split())
    message = f"`git {args[0]}` failed in {directory}: {stderr}"
    if "not a git repository (or any" in stderr or not directory.is_dir():
        raise NoRepositoryError(message, stderr, process.returncode)
    raise GitError(message, stderr, process.returncode)


def query_git(directory: Path, *args: str, stdin: bytes = b"") -> bytes | None:
    """Return stdout, or None if there is no repository or it lacks the object that `args` name.

    Git uses one exit code for a missing object and for an unusable repository, so a second
    command tells them apart. An unusable repository and a timeout raise GitError.
    """
    try:
        return run_git(directory, *args, stdin=stdin)
    except NoRepositoryError:
        return None
    except GitError as error:
        if error.exit_code is None:
            raise
    find_git_path(directory, "HEAD")
    return None


def list_files(root: Path, *pathspecs: str, untracked: bool = False) -> list[str]:
    """Return the tracked files. With `untracked`, git traverses the whole working tree."""
    options = ["-z", "--cached"]
    if untracked:
        options += ["--others", "--exclude-standard"]
    try:
        return sorted(set(_split_fields(run_git(root, "ls-files", *options, "--", *pathspecs))))
    except NoRepositoryError:
        return []


def get_ignore_rules(root: Path, paths: Sequence[str]) -> dict[str, str]:
    """Map each of `paths` that git ignores to its rule, formatted as `FILE:LINE: PATTERN`."""
    # Git rejects the whole list for one path outside `root` or below a symlink.
    valid_paths = [path for path in paths if _is_below_real_directory(root, path)]
    stdin = b"".join(b"./" + os.fsencode(path) + b"\0" for path in valid_paths)
    # Without --no-index, it also rejects the list for one path in a submodule.
    options = ("--no-index", "--verbose", "-z", "--stdin")
    try:
        stdout = run_git(root, "check-ignore", *options, stdin=stdin, success_codes=(0, 1))
    except NoRepositoryError:
        return {}
    rules = {}
    for source, line, pattern, path in batched(_split_fields(stdout), 4, strict=True):
        if not pattern.startswith("!"):
            rules[path.removeprefix("./")] = f"{source}:{line}: {pattern}"
    for batch in batched(list(rules), MAX_PATHSPECS, strict=False):
        for tracked_path in list_files(root, *(f":(literal){path}" for path in batch)):
            rules.pop(tracked_path, None)
    return rules


def find_git_path(root: Path, name: str) -> str | None:
    """Return the path of `name` in the git directory, or None outside a repository."""
    try:
        return os.fsdecode(run_git(root, "rev-parse", "--git-path", name)).rstrip("\r\n")
    except NoRepositoryError:
        return None


def find_exclude_files(root: Path) -> list[str]:
    """Return the ignore files that are outside the working tree. They need not exist."""
    if not (repository_file := find_git_path(root, "info/exclude")):
        return []
    setting = run_git(root, "config", "--path", "core.excludesFile", success_codes=(0, 1))
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    user_file = os.fsdecode(setting).rstrip("\r\n") or os.path.join(config_home, "git", "ignore")
    return [repository_file, user_file]


def exclude_locally(root: Path, patterns: Sequence[str]) -> None:
    """Add `patterns` to info/exclude, which applies on every branch, unlike a .gitignore."""
    if not (exclude_path := find_git_path(root, "info/exclude")):
        return
    with contextlib.suppress(OSError):  # Nothing can be committed to a read-only repository.
        (root / exclude_path).parent.mkdir(exist_ok=True)
        with open(root / exclude_path, "a+b") as file:
            file.seek(0)
            content = file.read()
            existing_lines = content.splitlines()
            missing = [line for line in map(os.fsencode, patterns) if line not in existing_lines]
            if missing and content and not content.endswith(b"\n"):
                file.write(b"\n")
            file.write(b"".join(line + b"\n" for line in missing))


def _split_fields(stdout: bytes) -> list[str]:
    return os.fsdecode(stdout).split("\0")[:-1]


def _is_below_real_directory(root: Path, path: str) -> bool:
    directory = os.path.dirname(os.path.normpath(path))
    if os.path.isabs(path) or directory.split(os.sep)[0] == "..":
        return False
    while directory:
        if os.path.islink(os.path.join(root, directory)):
            return False
        directory = os.path.dirname(directory)
    return True
