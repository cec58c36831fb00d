"""The files beside an index: temporary files, and the spare copy that makes an edit cheap.

A published index is never modified, so an update needs a copy. For a large index, the worker makes
that copy in advance. One update claims it with a rename, changes a few pages and publishes it.
"""

import contextlib
import os
import time

MIN_SPARE_BYTES = 4 * 2**20  # A smaller index is copied within milliseconds.
ORPHAN_AGE_SECONDS = 10  # The writer of an older temporary file was killed.


def get_temporary_path(index_path: str) -> str:
    return f"{index_path}.{os.urandom(4).hex()}.tmp"


def get_spare_path(index_path: str, generation: str) -> str:
    """Return the path of the copy of the index whose metadata has `generation`."""
    return f"{index_path}.{generation}.spare"


def claim_spare(index_path: str, generation: str) -> str | None:
    """Return a temporary path that holds the spare copy, or None if another process has it."""
    temporary_path = get_temporary_path(index_path)
    try:
        os.rename(get_spare_path(index_path, generation), temporary_path)
        os.utime(temporary_path)  # Or it would count as an orphan.
    except OSError:
        return None
    # Freeing a large file takes longer than the edit, so the worker deletes the replaced index.
    with contextlib.suppress(OSError):
        os.link(index_path, f"{index_path}.{generation}.old")
    return temporary_path


def delete_unused_files(index_path: str) -> None:
    """Delete orphaned temporary files, spare copies and replaced indexes."""
    directory, index_name = os.path.split(index_path)
    for name in os.listdir(directory):
        path = os.path.join(directory, name)
        if not name.startswith(index_name):
            continue
        with contextlib.suppress(OSError):
            is_orphan = name.endswith(".tmp") and get_age_seconds(path) > ORPHAN_AGE_SECONDS
            if is_orphan or name.endswith((".spare", ".old")):
                os.unlink(path)


def get_age_seconds(path: str) -> float:
    return time.time() - os.stat(path).st_mtime
