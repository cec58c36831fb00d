"""Find the file that a command names, and refuse one that cannot be rewritten safely."""

import os
import posixpath
import shlex
from pathlib import Path

from claude_memory.core.errors import ClaudeMemoryError, UnreadableError, format_suggestion
from claude_memory.core.project_paths import INSTRUCTION_NAMES, LOCAL_FILE
from claude_memory.markdown.document import Document
from claude_memory.markdown.generated_files import find_generator_notice
from claude_memory.project.setup import ProjectSetup
from claude_memory.project.source_lookup import find_source_by_name, resolve_user_path
from claude_memory.transaction.journal import validate_single_link

MAX_POINTER_FILE_BYTES = 512
_ENTRY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")


def find_instruction_file(setup: ProjectSetup, name: str | None) -> str:
    """Return the path of the instruction file `name`, or of the project's root file."""
    root, root_file = setup.inventory.root, setup.inventory.metadata.root_file
    if name is None:
        if root_file is None:
            raise ClaudeMemoryError(
                f"{root} has no CLAUDE.md or AGENTS.md to roll over; change to the project's "
                "directory, or pass the path of a nested file"
            )
        return root_file
    path = resolve_user_path(root, name)
    if path is None:
        raise ClaudeMemoryError(
            f"{name} is not a file in {root}; pass a path relative to that or the current directory"
        )
    if posixpath.basename(path) == LOCAL_FILE:
        raise ClaudeMemoryError(
            f"{path} is personal, and a rollover would share it with the team; shorten it by hand"
        )
    is_small = os.path.getsize(os.path.join(root, path)) < MAX_POINTER_FILE_BYTES
    if root_file and root_file not in _ENTRY_FILES and path in _ENTRY_FILES and is_small:
        return root_file  # `path` only points to the file that has the text.
    source = setup.inventory.sources.get(path)
    is_imported = source and source.authority == "root"
    if not is_imported and posixpath.basename(name.replace("\\", "/")) not in INSTRUCTION_NAMES:
        raise ClaudeMemoryError(
            f"{path} is not a CLAUDE.md, an AGENTS.md or a file that one imports; "
            "`claude_memory split` divides a module or a rule"
        )
    return path


def find_module(setup: ProjectSetup, name: str, command_name: str) -> str:
    """Return the path of the module or rule `name`, which `command_name` is about to change."""
    sources = setup.inventory.sources
    path = find_source_by_name(setup.inventory.root, list(sources.values()), name)
    if not path:
        ids = [source.module for source in sources.values() if source.authority == "active"]
        raise ClaudeMemoryError(
            f"{name} is no module's id or path{format_suggestion(name, ids)}; "
            f"{setup.manifest.index_file} lists them"
        )
    authority = sources[path].authority
    if authority == "archive":
        raise ClaudeMemoryError(
            f"{path} is an archive, and archives never change; `claude_memory restore` brings "
            "its text back"
        )
    if posixpath.basename(path) in INSTRUCTION_NAMES or authority in ("root", "readme"):
        message = f"cannot {command_name} {path}, which is not a module or a rule"
        if path != "README.md":
            message += f"; `claude_memory rollover {shlex.quote(path)}` shrinks it"
        raise ClaudeMemoryError(message)
    return path


def validate_rewritable(root: Path, document: Document) -> None:
    """Raise if `document` is generated, hard-linked, or in another repository under `root`."""
    path = document.name
    if line := find_generator_notice(document):
        raise UnreadableError(
            path,
            "is generated, so its generator would overwrite the result; shorten the generator's "
            "input, or remove this notice if the file is now edited by hand",
            line,
        )
    validate_single_link(root, path)
    for directory in Path(path).parents[:-1]:
        if (root / directory / ".git").exists():
            raise ClaudeMemoryError(
                f"{path} is in a submodule or another repository, and its text must stay there; "
                f"run `claude_memory rollover` in {directory.as_posix()}"
            )


def list_linking_paths(setup: ProjectSetup) -> list[str]:
    """Return the memory files whose links a command may update."""
    return [
        path
        for path, source in setup.inventory.sources.items()
        if source.authority != "archive" and path != setup.manifest.index_file
    ]
