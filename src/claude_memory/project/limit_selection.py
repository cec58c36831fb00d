"""Selects the size limit that applies to a file, and the fix for exceeding it."""

import posixpath
import shlex
from collections.abc import Collection
from typing import Literal, NamedTuple

from claude_memory.claude_code.instructions import CLAUDE_FILES, RULES_DIRECTORY
from claude_memory.core.project_paths import INSTRUCTION_NAMES, LOCAL_FILE, get_active_directory

Layer = Literal["root", "index", "module"]
_RULE_PREFIXES = (f"{RULES_DIRECTORY}/", ".cursor/rules/")


class SizeLayers(NamedTuple):
    memory_dir: str
    root_file: str | None
    index_file: str | None
    startup_paths: Collection[str]

    def get_layer(self, path: str) -> Layer | None:
        """Return the manifest `limits` key for `path`, or None if it is never loaded whole."""
        if path == self.index_file:
            return "index"
        if path in (self.root_file, *CLAUDE_FILES):
            return "root"
        is_loaded_whole = path in self.startup_paths or _has_instruction_name(path)
        if is_loaded_whole or is_module(self.memory_dir, path):
            return "module"
        return None

    def suggest_fix(self, path: str) -> str:
        if path == self.index_file:
            return "move detail into modules"
        if path == self.root_file:
            return "`claude_memory rollover` shrinks it"
        if path == LOCAL_FILE:
            return "shorten it by hand"
        if is_module(self.memory_dir, path):
            return f"`claude_memory split {shlex.quote(path)}` divides it"
        return f"`claude_memory rollover {shlex.quote(path)}` shrinks it"


def is_module(memory_dir: str, path: str) -> bool:
    """Return whether `path` is a module or a rule, which `split` and `retire` accept."""
    prefixes = (f"{get_active_directory(memory_dir)}/", *_RULE_PREFIXES)
    return path.startswith(prefixes) and not _has_instruction_name(path)


def _has_instruction_name(path: str) -> bool:
    return posixpath.basename(path) in INSTRUCTION_NAMES
