"""A cache of results by content hash, for all of a user's checkouts. It holds no memory text."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping

from claude_memory.core.paths import get_user_cache_directory

MAX_ROWS = 200_000


class ResultCache:
    """A key-value cache. A busy, corrupt or read-only database counts as a cache miss."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._thread_state = threading.local()  # Connecting costs as much as ten lookups.

    def get_many(self, keys: Iterable[str], directory: str | None = None) -> dict[str, bytes]:
        """Return the results for `keys`. `directory` is the user cache, if the caller knows it."""
        query = "SELECT key, value FROM results WHERE key = ?"
        results: dict[str, bytes] = {}
        with (
            contextlib.suppress(OSError, sqlite3.Error),
            self._open_database(0, directory) as connection,
        ):
            for key in keys:
                results.update(connection.execute(query, (key,)))
        return results

    def put_many(self, results: Mapping[str, bytes], timeout_ms: int = 5000) -> None:
        """Store `results`, and evict the oldest rows beyond MAX_ROWS."""
        with (
            contextlib.suppress(OSError, sqlite3.Error),
            self._open_database(timeout_ms) as connection,
            connection,
        ):
            connection.executemany("REPLACE INTO results VALUES (?, ?)", results.items())
            connection.execute(
                "DELETE FROM results WHERE rowid <= (SELECT max(rowid) FROM results) - ?",
                (MAX_ROWS,),
            )

    @contextlib.contextmanager
    def _open_database(
        self, timeout_ms: int, directory: str | None = None
    ) -> Iterator[sqlite3.Connection]:
        path = os.path.join(directory or get_user_cache_directory(), f"{self._name}.sqlite")
        try:
            if getattr(self._thread_state, "path", None) != path:
                self._thread_state.connection = sqlite3.connect(path)
                self._thread_state.path = path
            connection = self._thread_state.connection
            connection.execute(f"PRAGMA busy_timeout = {timeout_ms}")
            connection.execute("CREATE TABLE IF NOT EXISTS results (key TEXT UNIQUE, value BLOB)")
            yield connection
        except sqlite3.DatabaseError as error:
            vars(self._thread_state).clear()
            if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                os.unlink(path)
            raise
