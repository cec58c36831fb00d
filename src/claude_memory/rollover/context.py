"""The files that one instruction file's rollover reads, and the paths that it may write."""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from claude_memory.core import git
from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.core.project_paths import INSTRUCTION_NAMES, get_active_directory
from claude_memory.markdown.conflicts import find_conflict_marker_lines, is_in_code
from claude_memory.markdown.document import Document
from claude_memory.markdown.links import find_imports, find_links, resolve_link
from claude_memory.markdown.markers import ROUTING_MARKER, find_managed_block
from claude_memory.markdown.section_triggers import Triggers, read_frontmatter_triggers
from claude_memory.project.setup import ProjectSetup
from claude_memory.rollover.parser import parse_file
from claude_memory.rollover.sections import ParsedFile
from claude_memory.transaction.plan import Plan

type FileKind = Literal["rule", "module"]


RULES_DIRECTORY = ".claude/rules"


class RolloverContext:
    """`root_path` is the instruction file. Each property reads `plan` once, at its first use."""

    def __init__(self, plan: Plan, setup: ProjectSetup, root_path: str) -> None:
        self.plan = plan
        self.setup = setup
        self.root_path = root_path
        self.limits = setup.manifest.limits
        self.module_directory = _get_subdirectory(get_active_directory(setup.memory_dir), root_path)
        self.rule_directory = _get_subdirectory(RULES_DIRECTORY, root_path)

    @cached_property
    def directory_patterns(self) -> tuple[str, ...]:
        """Return the pattern for the files that a nested instruction file governs."""
        directory = "/".join(_get_directory_parts(self.root_path))
        if not directory:
            return ()
        # The client splits a pattern at a comma, so `?` stands in for one.
        return (re.sub(r"[*?\[\]{}\\]|^[!#]", r"\\\g<0>", directory).replace(",", "?") + "/**",)

    @cached_property
    def can_write_rules(self) -> bool:
        """Return whether git shares a new rule file exactly as it shares the instruction file."""
        rule_path = f"{self.rule_directory}/rule.md"
        if resolve_within(str(self.plan.root), rule_path) != rule_path:
            return False
        ignored = git.get_ignore_rules(self.plan.root, [rule_path, self.root_path])
        return (rule_path in ignored) == (self.root_path in ignored)

    @cached_property
    def project_files(self) -> list[str]:
        return git.list_files(self.plan.root) or git.list_files(self.plan.root, untracked=True)

    @cached_property
    def root_document(self) -> Document:
        return self.plan.read_document(self.root_path)

    @cached_property
    def root(self) -> ParsedFile:
        return parse_file(self.root_document, self.limits.module, is_import=self._is_import)

    @cached_property
    def sources(self) -> dict[str, ParsedFile]:
        """Return the root file, its modules, and the rules that a rollover wrote for it."""
        sources = {self.root_path: self.root}
        ranks = {path: rank for rank, path in enumerate(self.listed_paths)}
        for path in sorted(self._list_candidate_paths(), key=lambda p: ranks.get(p, len(ranks))):
            with contextlib.suppress(UnreadableError):  # `check` reports an unreadable file.
                document = self.plan.read_document(path)
                if not document.text.strip() or has_conflict(document):
                    continue
                file = parse_file(document, self.limits.module, is_file_title=self.is_generic_title)
                if self._is_module_path(path) or file.title or path in ranks:
                    sources[path] = file
        return sources

    def is_generic_title(self, title: str) -> bool:
        """Return whether `title` is one that a rollover writes, which does not limit the text."""
        return title == self.root.title or title.casefold().endswith(".md")

    def is_always_loaded(self, kind: FileKind, triggers: Triggers) -> bool:
        return kind == "rule" and triggers.paths in ((), self.directory_patterns)

    def is_imported_rule(self, path: str) -> bool:
        """Return whether `path` is where an always-loaded rule goes if git ignores the rules."""
        return posixpath.dirname(path) == self.setup.memory_dir and not self.directory_patterns

    def get_file_path(self, kind: FileKind, name: str, triggers: Triggers) -> str:
        """Return where the rule or module `name` is stored."""
        if kind == "rule" and self.can_write_rules:
            return f"{self.rule_directory}/{name}.md"
        if self.is_always_loaded(kind, triggers) and not self.directory_patterns:
            return f"{self.setup.memory_dir}/{name}.md"  # The root file imports it.
        return f"{self.module_directory}/{name}.md"

    def get_file_identity(self, path: str) -> tuple[FileKind, str]:
        """Return the kind and name of the existing file `path`."""
        name = path.removesuffix(".md")
        if self._is_module_path(path):
            return "module", name.removeprefix(f"{self.module_directory}/")
        return "rule", posixpath.basename(name)

    def get_file_triggers(self, path: str) -> Triggers:
        return read_frontmatter_triggers(self.sources[path].document.frontmatter)

    def list_current_paths(self) -> list[str]:
        """Return the files that may hold text from the root file, without parsing them."""
        return [self.root_path, *self._list_candidate_paths()]

    def _list_candidate_paths(self) -> Iterator[str]:
        nested_directories = tuple(
            f"{directory}/"
            for path in self.setup.manifest.bootstraps
            if len(directory := RolloverContext(self.plan, self.setup, path).module_directory)
            > len(self.module_directory)
        )
        for path, source in sorted(self.setup.inventory.sources.items()):
            if not path.endswith(".md") or path == self.root_path:
                continue
            if source.is_personal or source.load_mode == "search_only":
                continue
            if self._is_module_path(path):
                if not path.startswith(nested_directories) and not source.startup_load:
                    yield path
            elif (posixpath.dirname(path) == self.rule_directory and self.can_write_rules) or (
                source.startup_load and self.is_imported_rule(path)
            ):
                yield path

    @cached_property
    def listed_paths(self) -> list[str | None]:
        """Return the files that the routing table names, in its order."""
        document = self.root.document
        start, end = find_managed_block(document, ROUTING_MARKER) or (0, 0)
        targets = [(link.line, link.file) for link in find_links(document)]
        targets += find_imports(document)
        return [resolve_link(self.root_path, file) for line, file in targets if start < line < end]

    def _is_module_path(self, path: str) -> bool:
        return path.startswith(f"{self.module_directory}/")

    def _is_import(self, target: str) -> bool:
        # A file in someone's home, or one that git ignores, may exist only on other machines.
        if target.startswith("~/") or target.endswith(".md"):
            return True
        with contextlib.suppress(OSError):
            return ((self.plan.root / self.root_path).parent / target).is_file()
        return False


def has_conflict(document: Document) -> bool:
    """Return whether `document` has conflict markers. Those inside code are examples."""
    return not all(is_in_code(document, line) for line in find_conflict_marker_lines(document))


def _get_subdirectory(base_directory: str, root_path: str) -> str:
    parts = (part.lstrip(".") for part in _get_directory_parts(root_path))
    return "/".join([base_directory, *parts])


def _get_directory_parts(root_path: str) -> list[str]:
    *directories, name = root_path.split("/")
    if name not in INSTRUCTION_NAMES:
        return []  # An imported file applies to the whole project.
    return [directory for directory in directories if directory != ".claude"]
