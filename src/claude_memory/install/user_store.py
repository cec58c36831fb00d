"""The transaction engine for the user's Claude Code configuration directory."""

from pathlib import Path

from claude_memory.core.paths import get_claude_config_directory
from claude_memory.transaction.engine import TransactionEngine


def open_user_engine() -> TransactionEngine:
    config_directory = Path(get_claude_config_directory())
    state_directory = config_directory / "claude_memory" / "settings"
    state_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return TransactionEngine(config_directory, state_directory, state_directory / "lock")
