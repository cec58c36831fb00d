"""Compares a project with its mirror and copies files. Each file succeeds or fails separately."""

import contextlib
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from claude_memory.core.atomic_write import (
    get_inherited_mode,
    get_temporary_path,
    replace_synced,
    stage_file,
)
from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.indexing.inventory import SYNC_CONFLICT_SUFFIX
from claude_memory.markdown.document import Document, decode_utf8, read_bytes
from claude_memory.mirror.receipt import RECEIPT_FILE, compute_digest, read_receipt, write_receipt
from claude_memory.mirror.selection import select_files
from claude_memory.private_memory.leak_detection import HighSensitivityScanner
from claude_memory.project.project import Project
from claude_memory.secret_scanning.rules import check_secrets
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import read_if_present

type SyncState = Literal[
    "verified", "copied", "missing", "outdated", "edited", "withheld", "failed", "skipped", "extra"
]
PENDING_STATES = ("missing", "outdated")
BLOCKED_STATES = ("edited", "withheld", "failed")
_EDITED_DETAIL = (
    "changed in the mirror, and kept; bring what you need into the project, then delete the copy"
)


class SyncResult(NamedTuple):
    path: str
    state: SyncState
    detail: str = ""


class SyncReport(NamedTuple):
    directory: Path
    results: list[SyncResult]
    is_project_root: bool = False

    def has_state(self, *states: str) -> bool:
        """Return whether any file is in one of `states`."""
        return any(result.state in states for result in self.results)

    @property
    def status(self) -> str:
        if self.is_project_root:
            return "already-in-drive-clone"
        if self.has_state(*BLOCKED_STATES):
            return "incomplete"
        return "out-of-date" if self.has_state(*PENDING_STATES) else "in-sync"

    def as_json(self) -> dict[str, object]:
        files = [
            {"path": result.path, "state": result.state, "detail": result.detail}
            for result in self.results
        ]
        return {"status": self.status, "target": str(self.directory), "files": files}


def sync_mirror(project: Project, directory: Path, *, apply: bool) -> SyncReport:
    """Compare `project` with the mirror in `directory`. Write only if `apply` is set."""
    if directory.samefile(project.root):
        return SyncReport(directory, [], is_project_root=True)
    with project.engine.hold_lock() if apply else contextlib.nullcontext():
        return _MirrorSynchronizer(project, directory, apply).sync_files()


class _MirrorSynchronizer:
    def __init__(self, project: Project, directory: Path, apply: bool) -> None:
        self._project = project
        self._directory = directory
        self._apply = apply
        self._receipt = read_receipt(project, directory)
        self._manifest = project.read_manifest()
        self._private_text_scanner = HighSensitivityScanner()

    def sync_files(self) -> SyncReport:
        skip_reasons = select_files(self._project)
        previous_digests = dict(self._receipt.digests)
        results = []
        try:
            for path, skip_reason in skip_reasons.items():
                if skip_reason:
                    results.append(self._build_skipped_result(path, skip_reason))
                else:
                    results.append(self._try_sync_file(path))
        finally:  # Also after Ctrl-C, or the finished copies would later count as edited.
            if self._apply and self._receipt.digests != previous_digests:
                try:
                    write_receipt(self._project.root, self._directory, self._receipt)
                except OSError as error:
                    results.append(_build_write_failure(RECEIPT_FILE, error))
        managed_paths = set(skip_reasons)
        results += self._find_orphaned_copies(managed_paths)
        results += self._find_conflict_copies(managed_paths)
        return SyncReport(self._directory, results)

    def _build_skipped_result(self, path: str, reason: str) -> SyncResult:
        if os.path.lexists(self._directory / path):
            reason += "; the mirror still has an earlier copy, which you can delete"
        return SyncResult(path, "skipped", reason)

    def _try_sync_file(self, path: str) -> SyncResult:
        try:
            return self._sync_file(path)
        except UnreadableError as error:
            return SyncResult(path, "failed", str(error))
        except OSError as error:
            return _build_write_failure(path, error)

    def _sync_file(self, path: str) -> SyncResult:
        original = read_bytes(self._project.root / path, "the original")
        copy = self._read_copy(path)
        if copy == original:
            self._receipt.digests[path] = compute_digest(original)
        elif copy is not None and compute_digest(copy) != self._receipt.digests.get(path):
            return SyncResult(path, "edited", _EDITED_DETAIL)
        # An identical copy is scanned too: its text may have been marked sensitive since the sync.
        if finding := self._find_sensitive_text(path, original):
            detail = f"line {finding.line} {finding.message}"
            if copy == original:
                detail += ". The mirror already has this text, until you sync a corrected file"
            return SyncResult(path, "withheld", detail)
        if copy == original:
            return SyncResult(path, "verified")
        if not self._apply:
            return SyncResult(path, "missing" if copy is None else "outdated")
        return self._write_copy(path, original, copy)

    def _find_sensitive_text(self, path: str, data: bytes) -> Finding | None:
        """Return the first secret or private text in `data` that the manifest does not accept."""
        if b"\0" in data:  # UTF-16 can be valid UTF-8, and would hide a secret from the scanner.
            raise UnreadableError("the original", "is not UTF-8 text; save it as UTF-8")
        decode_utf8(data, "the original")
        document = Document(data, path)
        findings = [*check_secrets(document), *self._private_text_scanner.scan_document(document)]
        return next((finding for finding in findings if not self._manifest.accepts(finding)), None)

    def _write_copy(self, path: str, data: bytes, expected_copy: bytes | None) -> SyncResult:
        """Write `data` to `path` in the mirror, unless the copy differs from `expected_copy`."""
        copy_path = self._directory / path
        temporary_path = get_temporary_path(copy_path)
        # Not parents=True, which would recreate the mirror directory of an unmounted drive.
        for parent in reversed(Path(path).parents[:-1]):
            (self._directory / parent).mkdir(exist_ok=True)
        try:
            stage_file(copy_path, data, get_inherited_mode([self._project.root / path]))
            if self._read_copy(path) != expected_copy:  # The sync client does not take our lock.
                return SyncResult(path, "edited", _EDITED_DETAIL)
            replace_synced(temporary_path, copy_path)
        finally:
            temporary_path.unlink(missing_ok=True)
        self._receipt.digests[path] = compute_digest(data)
        if self._read_copy(path) != data:
            return SyncResult(path, "failed", "the copy differs from the original after writing")
        return SyncResult(path, "copied")

    def _read_copy(self, path: str) -> bytes | None:
        copy_path = self._directory / path
        resolved_path = resolve_within(str(self._directory), path)
        if resolved_path is None or resolved_path.lower() != path.lower():
            raise UnreadableError("the copy", "has a symlink in its path; remove the symlink")
        icloud_placeholder = copy_path.with_name(f".{copy_path.name}.icloud")
        if not copy_path.exists() and icloud_placeholder.exists():
            raise UnreadableError("the copy", "is online-only; download it, then run this again")
        try:
            return read_if_present(copy_path)
        except UnreadableError as error:
            advice = "if it is open or online-only, run this again later"
            raise UnreadableError("the copy", f"{error.problem}; {advice}") from None

    def _find_orphaned_copies(self, managed_paths: set[str]) -> Iterator[SyncResult]:
        for path in sorted(self._receipt.digests.keys() - managed_paths):
            if os.path.lexists(self._directory / path):
                yield SyncResult(path, "extra", "no longer in the project's memory, and kept")

    def _find_conflict_copies(self, managed_paths: set[str]) -> Iterator[SyncResult]:
        for parent in sorted({posixpath.dirname(path) for path in managed_paths}):
            try:
                names = sorted(os.listdir(self._directory / parent))
            except OSError:
                continue
            for name in names:
                path = posixpath.join(parent, name)
                original_path = posixpath.join(parent, SYNC_CONFLICT_SUFFIX.sub("", name))
                if original_path in managed_paths and path not in managed_paths:
                    yield SyncResult(path, "extra", "a sync client's conflict copy, and kept")


def _build_write_failure(path: str, error: OSError) -> SyncResult:
    detail = f"writing to the mirror failed ({error.strerror}); the next run tries again"
    return SyncResult(path, "failed", detail)
