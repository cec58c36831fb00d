"""Models the instruction files that Claude Code loads, at start and when it accesses a file."""

import os
import posixpath
from functools import cached_property
from pathlib import Path
from typing import Any

from claude_memory.claude_code.settings import (
    get_user_settings_path,
    list_settings_paths,
    read_settings,
)
from claude_memory.core.paths import get_claude_config_directory, resolve_within
from claude_memory.core.project_paths import AGENTS_FILE, LOCAL_FILE
from claude_memory.indexing.inventory import FileInventory
from claude_memory.markdown.document import Document
from claude_memory.markdown.links import find_imports
from claude_memory.storage.schema import IMPORTED, LOADED

CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")
AGENTS_FILES = (AGENTS_FILE, f".claude/{AGENTS_FILE}")
RULES_DIRECTORY = ".claude/rules"
MAX_IMPORT_DEPTH = 4
MAX_STUB_LINES = 5  # A file with more non-blank lines is not just a wrapper for its import.

# The user setting that selects when AGENTS.md loads, and two of its values. By default it is a
# fallback for a missing CLAUDE.md.
_AGENTS_OPTION_KEYS = ("pluginConfigs", "agents-md@builtin", "options", "instructionFiles")
_AGENTS_ALWAYS = "claude-md-and-agents-md"
_AGENTS_NEVER = "claude-md"


class ClientInstructions:
    """The instruction files of a project. All paths are resolved and relative to its root."""

    def __init__(self, inventory: FileInventory) -> None:
        self._inventory = inventory
        self._documents: dict[str, Document] = {}
        self._exclude_patterns = self._read_exclude_patterns()
        self.imports: dict[str, list[str]] = {}  # The import targets of each loaded file.
        self.local_file = inventory.resolve_file(LOCAL_FILE)
        self.startup_files: dict[str, int] = {}  # LOADED or IMPORTED, in load order.
        self.rules: dict[str, tuple[str, ...]] = {}  # The `paths` patterns of each rule file.

        self._agents_option = self._read_agents_option()
        entry_paths = self._resolve_files(*CLAUDE_FILES, LOCAL_FILE)
        agents_paths = self._resolve_files(*AGENTS_FILES)
        if agents_paths and self.is_agents_file_loaded(""):
            entry_paths += agents_paths
        for path in entry_paths:
            self._add_startup_file(path, LOADED, 0)
        for path in self._resolve_files(*inventory.list_markdown_files(RULES_DIRECTORY)):
            self._add_rule(path)
        root_candidates = self._resolve_files(*CLAUDE_FILES) or agents_paths
        self.root_file = self._resolve_stub(root_candidates[0]) if root_candidates else None

    def is_excluded(self, path: str) -> bool:
        """Return whether `path` matches `claudeMdExcludes`."""
        if not self._exclude_patterns:
            return False
        from wcmatch import glob

        absolute_path = os.path.join(self._inventory.root, path)
        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE
        return glob.globmatch(absolute_path, self._exclude_patterns, flags=flags)

    def is_agents_file_loaded(self, directory: str) -> bool:
        """Return whether the client loads the AGENTS.md of `directory`, where "" is the root."""
        if self._agents_option in (_AGENTS_ALWAYS, _AGENTS_NEVER):
            return self._agents_option == _AGENTS_ALWAYS
        return self._is_fallback_active and not self._has_claude_file(directory)

    def list_transitive_imports(self, path: str) -> list[str]:
        """Return the files that the client imports when it loads `path`."""
        paths = [path]
        importing_paths = [path]
        for _ in range(MAX_IMPORT_DEPTH):
            targets = [
                target for importer in importing_paths for target in self._get_imports(importer)
            ]
            importing_paths = [
                target
                for target in dict.fromkeys(targets)
                if target not in paths and not self.is_excluded(target)
            ]
            paths += importing_paths
        return paths[1:]

    def read_rule_patterns(self, path: str) -> tuple[str, ...]:
        """Return the `paths` of the rule `path`, or () if the client loads it unconditionally."""
        frontmatter = self._read_document(path).frontmatter
        patterns = frontmatter.get_list("paths")
        if frontmatter.state == "invalid" or all(pattern == "**" for pattern in patterns):
            return ()
        return tuple(patterns)

    @cached_property
    def _is_fallback_active(self) -> bool:
        """Whether the project root and all of its ancestors lack a CLAUDE.md."""
        ancestors = map(str, Path(self._inventory.root).parents)
        return not self._has_claude_file("") and not any(map(self._has_claude_file, ancestors))

    def _has_claude_file(self, directory: str) -> bool:
        """Return whether `directory` has a CLAUDE.md of any kind, other than the user's own."""
        for name in (*CLAUDE_FILES, LOCAL_FILE):
            path = posixpath.join(directory, name)
            if not self._inventory.watch_path(path) or self.is_excluded(path):
                continue
            parent = os.path.dirname(os.path.join(self._inventory.root, path))
            if os.path.realpath(parent) != os.path.realpath(get_claude_config_directory()):
                return True
        return False

    def _resolve_files(self, *paths: str) -> list[str]:
        """Return the resolved path of each of `paths` that exists inside the project."""
        return list(filter(None, map(self._inventory.resolve_file, paths)))

    def _read_document(self, path: str) -> Document:
        if path not in self._documents:
            self._documents[path] = self._inventory.read_document(path)
        return self._documents[path]

    def _get_imports(self, path: str) -> list[str]:
        if path not in self.imports:
            self.imports[path] = self._resolve_imports(path)
        return self.imports[path]

    def _resolve_imports(self, path: str) -> list[str]:
        imported_paths = []
        for _, target in find_imports(self._read_document(path)):
            resolved_path = resolve_within(self._inventory.root, _join_relative(path, target))
            if resolved_path:
                imported_paths += self._resolve_files(resolved_path)
        return imported_paths

    def _add_startup_file(self, path: str, startup_load: int, depth: int) -> None:
        if path in self.startup_files or self.is_excluded(path):
            return
        self.startup_files[path] = startup_load
        if depth < MAX_IMPORT_DEPTH:
            for imported_path in self._get_imports(path):
                self._add_startup_file(imported_path, IMPORTED, depth + 1)

    def _add_rule(self, path: str) -> None:
        self.rules[path] = ()
        if not path.endswith(".md") or self.is_excluded(path):
            return
        self.rules[path] = self.read_rule_patterns(path)
        if not self.rules[path]:
            self._add_startup_file(path, LOADED, 0)
            return
        # The client loads the imports of a scoped rule at start, although not the rule itself.
        for imported_path in self._get_imports(path):
            self._add_startup_file(imported_path, IMPORTED, 1)

    def _resolve_stub(self, path: str) -> str:
        """Return the file with the instructions if `path` only refers to it, otherwise `path`."""
        document = self._read_document(path)
        text = document.text.strip()
        if text.endswith(".md") and text.isprintable() and " " not in text and "@" not in text:
            # Git checks a symlink out as this text if the file system has no symlinks.
            return self._inventory.resolve_file(_join_relative(path, text)) or path
        imported_paths = [target for target in self._get_imports(path) if target.endswith(".md")]
        line_count = sum(1 for line in document.lines if line.strip())
        is_stub = len(imported_paths) == 1 and line_count <= MAX_STUB_LINES
        for imported_path in imported_paths:
            is_larger = len(self._read_document(imported_path).data) > len(document.data)
            if is_larger and (is_stub or imported_path == AGENTS_FILE):
                return imported_path
        return path

    def _read_exclude_patterns(self) -> list[str]:
        patterns: list[str] = []
        for path in list_settings_paths():
            value = self._read_settings(path).get("claudeMdExcludes")
            if isinstance(value, list):
                patterns += [pattern for pattern in value if isinstance(pattern, str)]
        return patterns

    def _read_agents_option(self) -> object:
        """Return the `instructionFiles` option. The client ignores it in project settings."""
        value: object = self._read_settings(get_user_settings_path())
        for key in _AGENTS_OPTION_KEYS:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _read_settings(self, path: str) -> dict[str, Any]:
        """Return the settings in `path`, unless it is a project file that links outside."""
        root = self._inventory.root
        if self._inventory.watch_path(path) and (os.path.isabs(path) or resolve_within(root, path)):
            return read_settings(os.path.join(root, path))
        return {}


def _join_relative(path: str, target: str) -> str:
    """Return `target`, which is relative to the file `path`, relative to the project root."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
