"""The transaction engine of an auto-memory directory."""

from pathlib import Path

from claude_memory.claude_code.auto_memory_directory import (
    create_state_directory,
    get_state_directory,
)
from claude_memory.core.runtime_directory import is_interrupted
from claude_memory.transaction.engine import TransactionEngine


def create_engine(directory: Path) -> TransactionEngine:
    """Create the engine and state directory of `directory`. A read-only audit must not call it."""
    state_directory = Path(create_state_directory(str(directory)))
    return TransactionEngine(directory, state_directory, state_directory / "lock", owner_only=True)


def recover_interrupted(directory: Path) -> None:
    """Recover `directory` if an `audit --apply` was killed in it."""
    if is_interrupted(get_state_directory(str(directory))):
        create_engine(directory).recover_interrupted()
