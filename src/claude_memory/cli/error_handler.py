"""Converts an exception to one error message and an exit code."""

import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import click
from click.exceptions import NoArgsIsHelpError

from claude_memory.cli.output import print_json
from claude_memory.cli.terminal import print_text
from claude_memory.core import __version__
from claude_memory.core.errors import ClaudeMemoryError, UnavailableError


class ExitStatus(NamedTuple):
    code: int
    name: str
    description: str


FAILED = ExitStatus(1, "failed", "The command was rejected or failed, or a check found a problem")
USAGE = ExitStatus(2, "usage", "The command line is invalid")
BUG = ExitStatus(3, "bug", "A bug in claude_memory. The message names a log file for the report")
UNAVAILABLE = ExitStatus(4, "unavailable", "The mirror directory is absent, or is not mounted")
INTERRUPTED = ExitStatus(130, "interrupted", "Ctrl-C. A change in progress is rolled back")
EXIT_STATUSES = (FAILED, USAGE, BUG, UNAVAILABLE, INTERRUPTED)


def report_error(error: Exception, arguments: Sequence[str]) -> int:
    """Print `error`, and return the exit code. `arguments` are raw: parsing may have failed."""
    if isinstance(error, NoArgsIsHelpError):
        error.show()
        return USAGE.code
    status, message = _classify_error(error)
    print_text(f"Error: {message}", err=True)
    if isinstance(error, click.UsageError) and error.ctx:
        print_text(f"`{error.ctx.command_path} --help` has the options and an example.", err=True)
    if "--json" in takewhile(lambda argument: argument != "--", arguments):
        print_json({"status": status.name, "error": message})
    return status.code


def _classify_error(error: Exception) -> tuple[ExitStatus, str]:
    match error:
        case click.ClickException():
            return USAGE, error.format_message()
        case click.Abort():
            return INTERRUPTED, "interrupted"
        case UnavailableError():
            return UNAVAILABLE, str(error)
        case ClaudeMemoryError():
            return FAILED, str(error)
        case OSError(strerror=str(reason), filename=str(path)):
            return FAILED, f"cannot access {path} ({reason}); fix that and retry"
        case FileNotFoundError() if _is_working_directory_deleted():
            return FAILED, "the working directory no longer exists; change to the project directory"
        case OSError():
            return FAILED, str(error)
        case MemoryError():
            return FAILED, "out of memory; free some RAM, or split the largest memory file"
    return BUG, f"a bug in claude_memory ({error!r}). {_save_traceback(error)}"


def _is_working_directory_deleted() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False


def _save_traceback(error: Exception) -> str:
    """Write the traceback of `error` to a log file. Return where it is, or else the traceback."""
    import traceback

    from claude_memory.core.paths import get_user_cache_directory

    formatted_traceback = "".join(traceback.format_exception(error))
    text = f"claude_memory {__version__}, Python {sys.version}\n{formatted_traceback}"
    try:
        log_path = os.path.join(get_user_cache_directory(), "error.log")
        with open(log_path, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError:
        return text
    return f"Please report it with {log_path}"
