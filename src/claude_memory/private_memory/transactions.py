"""Runs transactions on the home, rejecting any write that could become public."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_memory.core import git
from claude_memory.core.atomic_write import write_atomically
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.paths import get_private_home_directory
from claude_memory.core.project_paths import find_root, get_manifest_path
from claude_memory.core.runtime_directory import is_interrupted
from claude_memory.markdown.escaping import collapse_to_line
from claude_memory.private_memory import home
from claude_memory.private_memory.index_builder import create_private_directory, rebuild_index
from claude_memory.private_memory.layout import create_directories, plan_layout
from claude_memory.project.project import Project
from claude_memory.project.undo import register_engine
from claude_memory.secret_scanning.scanner import find_secrets
from claude_memory.transaction.engine import TransactionEngine
from claude_memory.transaction.plan import Plan


def open_read_only() -> Plan:
    """Return a plan for reading the home, after recovering any interrupted transaction."""
    root = home.find_home()
    if not root:
        raise ClaudeMemoryError(
            f"there is no private memory in {get_private_home_directory()}; "
            "run `claude_memory private init`"
        )
    if is_interrupted(os.path.join(root, home.JOURNAL_DIRECTORY)):
        _open_engine(Path(root)).recover_interrupted()
    return Plan(Path(root), "read")


@contextlib.contextmanager
def open_transaction(
    title: str, *, input_texts: Sequence[str] = (), initialize: bool = False
) -> Iterator[Plan]:
    """Yield a plan for the home, and apply it on exit unless `input_texts` contain a secret.

    The initial files are added if `initialize` is set or the home does not exist yet.
    """
    root = Path(os.path.realpath(get_private_home_directory()))
    if os.path.exists(get_manifest_path(str(root))):
        raise ClaudeMemoryError(
            f"{root} has a manifest.json, so it is a project's shared memory and cannot be "
            "private; set CLAUDE_CONFIG_DIR to another directory, or move that file"
        )
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = _open_engine(root)
    with engine.hold_lock():
        _restrict_access(root)
        plan = Plan(root, f"private {title}")
        initialize = initialize or not home.find_home()
        if initialize:
            plan_layout(plan)
        yield plan
        _validate_no_secrets(input_texts)
        _validate_git_visibility(plan)
        register_engine(Project(Path(find_root("."))), engine)
        if initialize:
            create_directories(root)
        engine.apply_plan(plan)
        rebuild_index(str(root))  # Removes text that was just marked sensitive from the cache.


def find_git_visible_paths(root: Path, paths: list[str]) -> list[str]:
    """Return the `paths` that a repository containing `root` tracks or does not ignore."""
    if not paths or not git.find_git_path(root, "index"):
        return []
    ignore_rules = git.get_ignore_rules(root, paths)
    return [path for path in paths if path not in ignore_rules]


def _validate_git_visibility(plan: Plan) -> None:
    visible_paths = find_git_visible_paths(plan.root, [change.path for change in plan.changes])
    if visible_paths:
        raise ClaudeMemoryError(
            f"nothing was saved, because git would share {plan.root / visible_paths[0]}. Untrack "
            f"it with `git rm --cached`, and remove any `!` line from {plan.root / '.gitignore'}"
        )


def _validate_no_secrets(texts: Sequence[str]) -> None:
    # Some values are stored on a single line, so both forms are scanned.
    forms = [form for text in texts for form in (collapse_to_line(text, "the text"), text)]
    if secrets := find_secrets("\n".join(forms)):
        raise ClaudeMemoryError(
            f"nothing was saved: the text contains a secret ({secrets[0].kind}). "
            "Store it in a password manager, and save only its location"
        )


def _open_engine(root: Path) -> TransactionEngine:
    journal_directory = root / home.JOURNAL_DIRECTORY
    if not create_private_directory(str(root), home.JOURNAL_DIRECTORY):
        raise ClaudeMemoryError(
            f"{journal_directory} is a symlink, which could expose private text; remove it"
        )
    return TransactionEngine(root, journal_directory, journal_directory / "lock", owner_only=True)


def _restrict_access(root: Path) -> None:
    """Make `root` owner-only and git-ignored, outside the journal so `undo` cannot revert it."""
    root.chmod(0o700)
    plan = Plan(root, "ignore")
    plan.ensure_line(".gitignore", "*")
    for change in plan.changes:
        write_atomically(root / change.path, change.after or b"", 0o600)
