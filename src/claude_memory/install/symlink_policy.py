"""Decides which symlinks that point outside a project may be followed."""

import os
from pathlib import Path

from claude_memory.core import git
from claude_memory.transaction.plan import Plan


def is_symlink_allowed(root: Path, path: str) -> bool:
    """Allow a user's own symlink, such as one to their dotfiles, but not one that git tracks."""
    if os.path.isabs(path) or (root / path).resolve().is_relative_to(root):
        return True
    prefixes = (Path(path), *Path(path).parents[:-1])
    symlinks = [prefix.as_posix() for prefix in prefixes if (root / prefix).is_symlink()]
    return not symlinks or not git.list_files(root, *symlinks)


def authorize_path(plan: Plan, path: str) -> bool:
    """Let `plan` read and write `path` if its symlinks are allowed, and return whether they are."""
    is_allowed = is_symlink_allowed(plan.root, path)
    if is_allowed:
        plan.allow_external_symlink(path)
    return is_allowed
