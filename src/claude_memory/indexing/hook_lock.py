"""Lets one hook build the first index, while concurrent hooks wait for it."""

import contextlib
from collections.abc import Iterator

import filelock

TIMEOUT_SECONDS = 3  # With the time for indexing, this is within a hook's deadline.
POLL_SECONDS = 0.02


@contextlib.contextmanager
def hold_hook_lock(index_path: str) -> Iterator[None]:
    """Hold the lock of `index_path` if that is possible. Without it, indexing is only slower."""
    lock = filelock.FileLock(f"{index_path}.hook.lock")
    with contextlib.suppress(OSError):  # Including a timeout.
        lock.acquire(TIMEOUT_SECONDS, poll_interval=POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()
