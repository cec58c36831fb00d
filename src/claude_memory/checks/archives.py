"""Verifies that each archive still has the bytes that were archived."""

import re
from collections.abc import Iterator
from hashlib import sha256

from claude_memory.checks.context import CheckContext
from claude_memory.core import git
from claude_memory.core.errors import UnreadableError
from claude_memory.core.hashing import compute_blob_id
from claude_memory.transaction.findings import Finding

_BLOB_ID_IN_PATH = re.compile(r"/archive/\d{4}-\d\d-\d\d-[^/]*-([0-9a-f]{12})\.md$")


def check_archive_checksum(context: CheckContext, path: str) -> Iterator[Finding]:
    if not context.is_archive(path):
        return
    try:
        if _has_expected_checksum(context, path, context.read_file(path)):
            return
        original_data = restore_line_endings(context, path)
    except UnreadableError:
        return  # The `unreadable` rule reports it.
    if original_data is not None:
        message = "has the archived text, but git or an editor changed its line endings"
        yield Finding("archive-line-ends", "error", path, None, message, path)
    else:
        message = "is not the text that was archived; restore it from git, and edit a module"
        yield Finding("archive-changed", "error", path, None, message, path)


def restore_line_endings(context: CheckContext, path: str) -> bytes | None:
    """Return the archived bytes of `path`, or None if more than its line endings has changed."""
    lf_data = context.read_file(path).replace(b"\r\n", b"\n")
    candidates = [lf_data, lf_data.replace(b"\n", b"\r\n")]
    module = context.immutable_modules.get(path)
    if module and module.git_blob:  # Only the git object can restore mixed line endings.
        blob = git.query_git(context.project.root, "cat-file", "blob", module.git_blob)
        candidates.append(blob or b"")
    for data in candidates:
        if data.replace(b"\r\n", b"\n") == lf_data and _has_expected_checksum(context, path, data):
            return data
    return None


def _has_expected_checksum(context: CheckContext, path: str, data: bytes) -> bool:
    """Compare `data` with the checksums in the manifest, or else with the blob id in `path`."""
    blob_id = compute_blob_id(data)
    if module := context.immutable_modules.get(path):
        digest = sha256(data).hexdigest()
        return module.git_blob in (None, blob_id) and module.sha256 in (None, digest)
    match = _BLOB_ID_IN_PATH.search(path)
    return not match or blob_id.startswith(match[1])
