"""The paths of a project and its memory, found without running git. On the prompt path."""

import os

DEFAULT_MEMORY_DIR, ALTERNATE_MEMORY_DIR = ".claude/memory", ".memory"
LOG_FILE, LOG_ARCHIVE_FILE = "active_memory_log.md", "permanent_archive.md"
INSTRUCTION_NAMES = ("CLAUDE.md", "AGENTS.md")
AGENTS_FILE = "AGENTS.md"
LOCAL_FILE = "CLAUDE.local.md"
MAX_PREFIX_BYTES = 2**20


def get_manifest_path(memory_dir: str) -> str:
    return f"{memory_dir}/manifest.json"


def get_active_directory(memory_dir: str) -> str:
    return f"{memory_dir}/active"


def get_inbox_directory(memory_dir: str) -> str:
    return f"{memory_dir}/inbox"


def get_archive_directory(memory_dir: str) -> str:
    return f"{memory_dir}/archive"


def find_memory_dir(root: str) -> str | None:
    """Return the memory directory, relative to `root`, or None if there is no manifest."""
    # The alternate comes first, because it is used when another tool owns the default.
    for memory_dir in (ALTERNATE_MEMORY_DIR, DEFAULT_MEMORY_DIR):
        if os.path.isfile(os.path.join(root, get_manifest_path(memory_dir))):
            return memory_dir
    return None


def find_root(
    cwd: str, session_directory: str | None = None, *, use_superproject: bool = True
) -> str:
    """Return the nearest directory at or above `cwd` with a manifest, up to the checkout's root.

    With `use_superproject`, a submodule that has no manifest belongs to the project around it.
    The project of `session_directory` also covers nested repositories and directories outside git.
    Without a manifest, return the checkout's root or, outside git, `cwd`.
    """
    directory = start = os.path.realpath(cwd)
    while not find_memory_dir(directory):
        if os.path.exists(os.path.join(directory, ".git")):
            if use_superproject and _is_submodule(directory):
                superproject_root = _find_initialized_root(os.path.dirname(directory))
                if superproject_root:
                    return superproject_root
            session_root = _find_initialized_root(session_directory)
            if session_root and _is_nested_repository(directory, session_root):
                return session_root
            return directory
        if directory == os.path.dirname(directory):
            return _find_initialized_root(session_directory) or start
        directory = os.path.dirname(directory)
    return directory


def _find_initialized_root(directory: str | None) -> str | None:
    if not directory:
        return None
    root = find_root(directory)
    return root if find_memory_dir(root) else None


def _is_submodule(checkout: str) -> bool:
    """Return whether the .gitmodules file of the enclosing checkout lists `checkout`."""
    directory = os.path.dirname(checkout)
    while not os.path.exists(os.path.join(directory, ".git")):
        if directory == os.path.dirname(directory):
            return False
        directory = os.path.dirname(directory)
    relative_path = os.path.relpath(checkout, directory).replace(os.sep, "/")
    for line in read_text_prefix(os.path.join(directory, ".gitmodules")).splitlines():
        key, _, value = line.partition("=")
        if key.strip() == "path" and value.strip().strip('"').rstrip("/") == relative_path:
            return True
    return False


def _is_nested_repository(checkout: str, root: str) -> bool:
    """Return whether `checkout` is below `root` and is not a linked worktree."""
    if not checkout.startswith(root + os.sep):
        return False
    gitfile_text = read_text_prefix(os.path.join(checkout, ".git")).strip()
    return gitfile_text.rsplit("/", 2)[-2:-1] != ["worktrees"]


def find_main_checkout(start: str) -> str:
    """Return the checkout that all worktrees of the repository at `start` share.

    This matches how Claude Code finds it. Outside git, return `start`.
    """
    directory = start
    while not os.path.exists(os.path.join(directory, ".git")):
        if directory == os.path.dirname(directory):
            return start
        directory = os.path.dirname(directory)
    gitfile_path = os.path.join(directory, ".git")
    gitfile_text = read_text_prefix(gitfile_path)
    if not gitfile_text.startswith("gitdir:"):
        return directory
    git_directory = os.path.join(directory, gitfile_text.removeprefix("gitdir:").strip())
    common_directory = read_text_prefix(os.path.join(git_directory, "commondir")).strip()
    backlink = read_text_prefix(os.path.join(git_directory, "gitdir")).strip()
    if not common_directory:  # A submodule.
        return directory
    if os.path.realpath(os.path.join(git_directory, backlink)) != gitfile_path:
        return directory  # A copy of a worktree.
    common_directory = os.path.realpath(os.path.join(git_directory, common_directory))
    if os.path.basename(common_directory) == ".git":
        return os.path.dirname(common_directory)
    return common_directory


def read_text_prefix(path: str) -> str:
    """Return up to MAX_PREFIX_BYTES of `path` as text, or "" if it cannot be read."""
    try:
        if os.path.isfile(path):  # A symlink could point to a pipe or a device.
            with open(path, "rb", buffering=0) as file:
                size = min(os.fstat(file.fileno()).st_size, MAX_PREFIX_BYTES)
                return file.read(size).decode(errors="surrogateescape")
    except OSError:
        pass
    return ""
