"""The transaction engine: lock, apply, recover and undo."""

import contextlib
import dataclasses
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import filelock

from claude_memory.core.atomic_write import rename_with_retry, sync_directory, write_synced
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.runtime_directory import PENDING_DIRECTORY
from claude_memory.transaction.findings import Finding, find_new_findings
from claude_memory.transaction.journal import (
    JOURNAL_FILE,
    Journal,
    validate_single_link,
    validate_unchanged,
)
from claude_memory.transaction.plan import Change, Plan

LOCK_TIMEOUT_SECONDS = 120
UNDO_DEPTH = 50
MAX_UNDO_BYTES = 128 * 2**20

Validator = Callable[[], Sequence[Finding]]
logger = logging.getLogger(__name__)


class RejectedError(ClaudeMemoryError):
    """A transaction was rolled back because it introduced `findings`."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        details = "".join(f"\n  {finding}" for finding in findings)
        super().__init__(
            f"nothing was changed, because the result would have new problems:{details}"
        )
        self.findings = findings


class TransactionEngine:
    """Changes the files under `root`. Its journals are in `state_directory`, which must exist.

    Build a plan and apply it inside one `with engine.hold_lock():`, so that writers are serialized.
    With `owner_only`, only the owner can access new files and directories.
    """

    def __init__(
        self, root: Path, state_directory: Path, lock_path: Path, *, owner_only: bool = False
    ) -> None:
        self.root = root.resolve()
        self.state_directory = state_directory
        self.lock_path = lock_path
        self.owner_only = owner_only
        self._pending_directory = state_directory / PENDING_DIRECTORY
        self._history_directory = state_directory / "undo"
        # Holds a committed undo until the transaction that it reversed has left the history.
        self._committed_undo_directory = state_directory / "spent"
        self._directory_mode = 0o700 if owner_only else 0o777
        self._lock = filelock.FileLock(lock_path, timeout=LOCK_TIMEOUT_SECONDS)

    @contextlib.contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Acquire the reentrant lock, and recover any transaction whose process was killed."""
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise ClaudeMemoryError(
                f"another claude_memory command has held {self._lock.lock_file} for "
                f"{LOCK_TIMEOUT_SECONDS} s; wait for it to exit, or stop it"
            ) from None
        try:
            if self._lock.lock_counter == 1:
                self._recover_pending()
            yield
        finally:
            self._lock.release()

    def recover_interrupted(self) -> None:
        with self.hold_lock():
            pass

    def apply_plan(self, plan: Plan, validate: Validator = lambda: ()) -> list[Change]:
        """Apply all changes of `plan` or none. A new finding from `validate` rolls them back."""
        changes = plan.changes
        if changes:
            with self.hold_lock():
                for path, expected in plan.original_contents.items():
                    validate_unchanged(self.root, path, expected)
                for change in changes:
                    if change.before is not None and change.after is not None:
                        validate_single_link(self.root, change.path)
                new_file_mode = 0o600 if self.owner_only else None
                journal = Journal.from_plan(plan, self._pending_directory, new_file_mode)
                self._run_transaction(journal, validate)
        return changes

    def get_latest_timestamp(self) -> int:
        """Return the time, in ns, of the transaction that `undo_latest` would reverse, or 0."""
        with self.hold_lock():
            history = self._list_history()
            if not history:
                return 0
            return (history[-1] / JOURNAL_FILE).stat().st_mtime_ns

    def undo_latest(self) -> Journal:
        """Reverse the latest transaction, and return it without the files already restored."""
        with self.hold_lock():
            history = self._list_history()
            latest = Journal.load(self.root, history[-1]) if history else None
            if latest is None:
                raise ClaudeMemoryError(f"there is nothing to undo in {self.root}")
            undo = Journal.from_plan(_plan_undo(latest), self._pending_directory, None)
            modes = dict(undo.modes)
            for change in undo.changes:
                if change.before is None:  # A deleted file is recreated with its old mode.
                    modes[change.path] = latest.modes.get(change.path)
            undo = dataclasses.replace(undo, modes=modes, undone_id=latest.directory.name)
            self._run_transaction(undo, validate=lambda: ())
            return dataclasses.replace(latest, changes=[change.inverse for change in undo.changes])

    def _run_transaction(self, journal: Journal, validate: Validator) -> None:
        existing_findings = validate()
        try:
            self._history_directory.mkdir(exist_ok=True)
            journal.save()
            journal.stage_files(self._directory_mode)
            journal.replace_files()
            if new_findings := find_new_findings(existing_findings, validate()):
                raise RejectedError(new_findings)
            self._commit_pending(journal)
        except Exception as error:
            self._handle_failure(journal, error)
        except BaseException:
            self._recover_transaction(journal)
            raise
        with contextlib.suppress(OSError):  # It is committed, and the next command prunes too.
            self._prune_history()

    def _handle_failure(self, journal: Journal, error: Exception) -> None:
        """Roll back `journal` and raise, unless a user's edit forces it to be rolled forward."""
        try:
            if self._recover_transaction(journal):
                return
        except OSError as recovery_error:
            raise ClaudeMemoryError(
                f"`{journal.title}` failed ({error}), and so did its rollback ({recovery_error}); "
                "nothing is lost, and the next command that can write completes the rollback"
            ) from error
        if isinstance(error, OSError):
            raise ClaudeMemoryError(f"nothing was changed; a write failed: {error}") from error
        raise error

    def _commit_pending(self, journal: Journal) -> None:
        """Commit `journal` with one atomic rename."""
        if journal.undone_id:
            target = self._committed_undo_directory
        else:
            last_id = max((int(directory.name) for directory in self._list_history()), default=0)
            target = self._history_directory / f"{last_id + 1:08}"
        rename_with_retry(self._pending_directory, target)

    def _recover_transaction(self, journal: Journal) -> bool:
        """Roll `journal` back or forward, keeping user edits. Return whether it was committed."""
        if not (self._pending_directory / JOURNAL_FILE).exists():
            _delete_journal(self._pending_directory)
            return False
        # If the user edited the new content, a rollback would lose the text moved out of that file.
        must_roll_forward = journal.has_edit_of_new_content()
        for change in journal.find_externally_edited():
            self._save_backup(change.path, change.after if must_roll_forward else change.before)
        if must_roll_forward:
            journal.roll_forward(self._directory_mode)
            self._commit_pending(journal)
        else:
            journal.roll_back()
            _delete_journal(self._pending_directory)
        return must_roll_forward

    def _save_backup(self, path: str, data: bytes | None) -> None:
        """Save `data`, which the user-edited file `path` will not get. It may be the only copy."""
        if data is None:
            logger.warning("Your edit to %s was kept.", path)
            return
        backup_directory = tempfile.mkdtemp(prefix="set-aside-", dir=self.state_directory)
        backup_path = Path(backup_directory, f"{Path(path).name}.txt")
        write_synced(backup_path, data, 0o600)
        logger.warning("Your edit to %s was kept. The file without it is in %s", path, backup_path)

    def _recover_pending(self) -> None:
        if journal := Journal.load(self.root, self._pending_directory):
            is_committed = self._recover_transaction(journal)
            outcome = "completed" if is_committed else "rolled back"
            logger.warning("An interrupted `%s` was %s.", journal.title, outcome)
        _delete_journal(self._pending_directory)
        self._prune_history()

    def _prune_history(self) -> None:
        """Delete the journals that are undone, incomplete or beyond the history limits."""
        for directory in (self._history_directory, self.state_directory):
            if directory.exists():
                sync_directory(directory)
        self._delete_undone_journal()
        total_bytes = 0
        for index, directory in enumerate(reversed(self._list_history())):
            total_bytes += sum(path.stat().st_size for path in directory.iterdir())
            is_over_limit = index >= UNDO_DEPTH or (index > 0 and total_bytes > MAX_UNDO_BYTES)
            if is_over_limit or not (directory / JOURNAL_FILE).exists():
                _delete_journal(directory)

    def _delete_undone_journal(self) -> None:
        undo = Journal.load(self.root, self._committed_undo_directory)
        if undo and undo.undone_id:
            undone_directory = self._history_directory / undo.undone_id
            if undone := Journal.load(self.root, undone_directory):
                undone.remove_empty_directories()
            _delete_journal(undone_directory)
        _delete_journal(self._committed_undo_directory)

    def _list_history(self) -> list[Path]:
        """Return the directories of the committed transactions, oldest first."""
        return sorted(self._history_directory.glob("[0-9]" * 8))


def _plan_undo(journal: Journal) -> Plan:
    plan = Plan(journal.root, f"undo {journal.title}")
    for change in journal.changes:
        if Path(change.path).is_absolute():
            plan.allow_external_symlink(change.path)
        if plan.read_file(change.path) not in (change.before, change.after):
            raise ClaudeMemoryError(
                f"{change.path} was edited after `{journal.title}`, so nothing was undone; "
                "revert that edit first"
            )
        plan.write_file(change.path, change.before)
    return plan


def _delete_journal(directory: Path) -> None:
    if directory.exists():
        # First, so that a partly deleted directory is never loaded as a journal.
        (directory / JOURNAL_FILE).unlink(missing_ok=True)
        shutil.rmtree(directory)
