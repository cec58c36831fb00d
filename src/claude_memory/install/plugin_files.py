"""Copies the skills, commands and subagents of `plugin/` into a `.claude` directory."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from zlib import crc32

from claude_memory.install.symlink_policy import authorize_path
from claude_memory.transaction.plan import Plan

PLUGIN_DIRECTORY = Path(__file__).parent.parent / "plugin"
_COMPONENT_DIRECTORIES = ("skills", "commands", "agents", "rules")
_CONTENT_WITH_CHECKSUM = re.compile(
    rb"(.*)\n(?:<!--|/\*) claude_memory ([0-9a-f]{8}) (?:-->|\*/)\n", re.DOTALL
)


def plan_plugin_files(plan: Plan, claude_directory: str, components: Iterable[str]) -> list[str]:
    """Install or update `components`, which are files or directories of `plugin/`.

    Return the paths that were skipped because the user edited them or a symlink is not allowed.
    """
    return [
        f"{claude_directory}/{name}"
        for name in _list_component_files(components)
        if not plan_managed_file(plan, f"{claude_directory}/{name}", PLUGIN_DIRECTORY / name)
    ]


def plan_plugin_file_removal(plan: Plan, claude_directory: str) -> None:
    """Delete the installed files in `claude_directory` that the user has not edited."""
    for name in _list_component_files(_COMPONENT_DIRECTORIES):
        plan_unedited_file_removal(plan, f"{claude_directory}/{name}")


def plan_managed_file(plan: Plan, target_path: str, source_path: Path) -> bool:
    """Copy `source_path` with a checksum line. Return False if `target_path` must be skipped."""
    if not authorize_path(plan, target_path):
        return False
    installed_data = plan.read_file(target_path)
    if installed_data is not None and not _has_valid_checksum(installed_data):
        return False
    content = _normalize_newlines(source_path.read_bytes())
    comment = b"/* %s */" if source_path.suffix == ".js" else b"<!-- %s -->"
    new_data = b"%s\n%s\n" % (content, comment % (b"claude_memory %08x" % crc32(content)))
    if installed_data is None or _normalize_newlines(installed_data) != new_data:
        plan.write_file(target_path, new_data)
    return True


def plan_unedited_file_removal(plan: Plan, path: str) -> None:
    if not (plan.root / path).is_file() or not authorize_path(plan, path):
        return
    if _has_valid_checksum(plan.read_file(path) or b""):
        plan.delete_file(path)


def _list_component_files(components: Iterable[str]) -> Iterator[str]:
    for component in components:
        path = PLUGIN_DIRECTORY / component
        files = [path] if path.is_file() else path.rglob("*.md")
        yield from sorted(file.relative_to(PLUGIN_DIRECTORY).as_posix() for file in files)


def _has_valid_checksum(data: bytes) -> bool:
    """Verify the checksum on the last line, so that an edited file is never replaced or deleted."""
    match = _CONTENT_WITH_CHECKSUM.fullmatch(_normalize_newlines(data))
    return match is not None and int(match[2], 16) == crc32(match[1])


def _normalize_newlines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")
