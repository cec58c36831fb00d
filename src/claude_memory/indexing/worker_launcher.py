"""Starts the short-lived process that completes an index after a hook has replied."""

import contextlib
import os
import sys

from claude_memory.storage.index_files import get_age_seconds

# This marker exists from the launch of a worker until it is about to read the sources.
PENDING_SUFFIX = ".pending"
MAX_PENDING_SECONDS = 10  # The worker of an older marker may have been killed.


def is_worker_enabled() -> bool:
    return os.environ.get("CLAUDE_MEMORY_BACKGROUND") != "0"


def start_worker(corpus_class_name: str, root: str, index_path: str) -> None:
    """Start a worker for `index_path`, unless one is still starting and will see every change."""
    with contextlib.suppress(OSError):
        _touch_file(index_path + ".started")
        if is_worker_enabled() and not _has_pending_worker(index_path):
            _touch_file(index_path + PENDING_SUFFIX)
            _spawn_process(corpus_class_name, root)


def _has_pending_worker(index_path: str) -> bool:
    try:
        return 0 <= get_age_seconds(index_path + PENDING_SUFFIX) < MAX_PENDING_SECONDS
    except FileNotFoundError:
        return False


def _touch_file(path: str) -> None:
    with open(path, "wb"):
        pass


def _spawn_process(corpus_class_name: str, root: str) -> None:
    import subprocess

    subprocess.Popen(
        # -P keeps the project's own modules off the import path.
        [sys.executable, "-P", "-m", "claude_memory.indexing.worker", corpus_class_name, root],
        cwd=os.path.dirname(sys.executable),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # Not a new session: Linux gives each session an equal CPU share, whatever its nice value.
        process_group=0,
        # A process with no console at all would open a window each time it runs git.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0)
        | getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
    )
