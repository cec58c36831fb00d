"""The rules for stale references. They read git history, so transactions do not run them."""

import dataclasses
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from claude_memory.checks.context import CheckContext
from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.conflicts import find_conflict_marker_lines
from claude_memory.markdown.document import Document
from claude_memory.markdown.generated_files import find_generator_notice
from claude_memory.markdown.links import find_imports, format_link_target, resolve_link
from claude_memory.markdown.section_triggers import (
    parse_trigger_comments,
    read_frontmatter_triggers,
)
from claude_memory.secret_scanning.scanner import mask_secrets
from claude_memory.stale_references.broken_anchors import DeadAnchorFinder
from claude_memory.stale_references.file_tree import FileTree
from claude_memory.stale_references.path_mentions import find_path_mentions
from claude_memory.stale_references.stale_paths import StalePath, StalePathFinder, apply_renames
from claude_memory.stale_references.undefined_tasks import UndefinedTaskFinder
from claude_memory.stale_references.unmatched_patterns import find_unmatched_patterns
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Plan

MAX_POINTER_LINES = 3  # A CLAUDE.md with more non-blank lines has instructions of its own.
# After `@`, any other word is more likely a user, a package or a decorator than an import.
_IMPORTED_SUFFIXES = (".md", ".mdc", ".mdx", ".txt", ".rst", ".json", ".toml", ".yaml", ".yml")
_POINTER = re.compile(r"(?i)(?:(?:see|read|follow) )?[`\[]*([\w./-]+\.md)[`\]]*(?:\(\S+\))?\.?")


class ReferenceChecker:
    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._tree = FileTree(context.project.root)
        self._path_finder = StalePathFinder(self._tree)
        self._task_finder = UndefinedTaskFinder(self._tree, self._path_finder.history)
        self._anchor_finder = DeadAnchorFinder(context.project.root)

    def check_references(self) -> list[Finding]:
        """Return the findings, with the severity that the manifest's `stale_references` sets."""
        findings = list(self._check_path_hints())
        for document in self._iterate_documents():
            findings += self._check_paths(document)
            findings += self._check_tasks(document)
            findings += self._check_triggers(document)
            findings += self._check_anchors(document)
            findings += self._check_imports(document)
            findings += self._check_pointer(document)
        severity = self._context.manifest.stale_references
        return [
            dataclasses.replace(
                finding,
                severity=severity,
                message=mask_secrets(finding.message),
                subject=mask_secrets(finding.subject),
            )
            for finding in dict.fromkeys(findings)
        ]

    def plan_renames(self, plan: Plan, findings: Iterable[Finding]) -> set[Finding]:
        """Add the certain renames among `findings` to `plan`, and return the fixed findings."""
        findings_by_path: dict[str, dict[tuple[int | None, str], Finding]] = defaultdict(dict)
        for finding in findings:
            if finding.rule == "stale-path":
                findings_by_path[finding.path][finding.line, finding.subject] = finding
        fixed_findings = set()
        for path, file_findings in findings_by_path.items():
            document = plan.read_document(path)
            if find_generator_notice(document) or find_conflict_marker_lines(document):
                continue  # The generator or the merge may discard the edited line.
            renames = []
            for stale_path in self._find_stale_paths(path, document):
                key = (stale_path.mention.line, stale_path.old_path)
                if stale_path.replacement and key in file_findings:
                    renames.append(stale_path)
                    fixed_findings.add(file_findings[key])
            if renames:
                plan.write_file(path, apply_renames(document, renames).data)
        return fixed_findings

    def _iterate_documents(self) -> Iterator[Document]:
        """Yield current memory. Archives and the log describe the past."""
        context = self._context
        for path in context.checked_paths:
            if context.is_archive(path) or context.is_log(path) or path == context.index_file:
                continue
            try:
                yield context.get_document(path)
            except UnreadableError:
                continue  # The `unreadable` rule reports it.

    def _find_stale_paths(self, path: str, document: Document) -> list[StalePath]:
        return self._path_finder.find_stale_paths(path, find_path_mentions(document))

    def _check_paths(self, document: Document) -> Iterator[Finding]:
        for stale_path in self._find_stale_paths(document.name, document):
            mention, old_path = stale_path.mention, stale_path.old_path
            if mention.kind in ("link", "import") and not stale_path.new_path:
                continue  # `broken-link` and `unresolved-import` say all that is known.
            message = stale_path.describe_problem()
            yield Finding("stale-path", "hint", document.name, mention.line, message, old_path)

    def _check_tasks(self, document: Document) -> Iterator[Finding]:
        for task in self._task_finder.find_undefined_tasks(document):
            message = task.describe_problem()
            yield Finding("undefined-task", "hint", document.name, task.line, message, task.name)

    def _check_triggers(self, document: Document) -> Iterator[Finding]:
        patterns = read_frontmatter_triggers(document.frontmatter).paths
        yield from self._check_patterns(patterns, document, 1, document.frontmatter.end)
        for block in document.blocks:
            if block.kind == "comment":
                patterns = parse_trigger_comments(document.get_text(block.start, block.end)).paths
                yield from self._check_patterns(patterns, document, block.start, block.end)

    def _check_patterns(
        self, patterns: Sequence[str], document: Document, start: int, end: int
    ) -> Iterator[Finding]:
        """Check one trigger, whose `patterns` are on lines `start` to `end` of `document`."""
        for pattern in find_unmatched_patterns(patterns, self._tree, self._path_finder.history):
            lines = (line for line in range(start, end + 1) if pattern in document.lines[line - 1])
            message = f'the path pattern "{pattern}" matches no file'
            line = next(lines, start)
            yield Finding("unmatched-trigger", "hint", document.name, line, message, pattern)

    def _check_path_hints(self) -> Iterator[Finding]:
        path, history = self._context.project.manifest_path, self._path_finder.history
        for module in self._context.manifest.modules:
            for pattern in find_unmatched_patterns(module.path_hints, self._tree, history):
                message = f'the path hint "{pattern}" of module "{module.id}" matches no file'
                yield Finding("unmatched-trigger", "hint", path, None, message, pattern)

    def _check_anchors(self, document: Document) -> Iterator[Finding]:
        for link, path in self._anchor_finder.find_dead_anchors(document):
            message = f"links to #{link.anchor}, but {path} has no such heading"
            subject = f"{path}#{link.anchor}"
            yield Finding("dead-anchor", "hint", document.name, link.line, message, subject)

    def _check_imports(self, document: Document) -> Iterator[Finding]:
        source = self._context.inventory.sources.get(document.name)
        if not source or not (source.startup_load or source.client_path_patterns):
            return  # Claude Code follows imports only in the files that it loads.
        for line_number, target in find_imports(document):
            path = resolve_link(document.name, target)
            if not path or target.startswith(("/", "~")) or self._tree.has_path(path):
                continue  # A path outside the project differs between machines.
            if not (target.endswith(_IMPORTED_SUFFIXES) or target.startswith(("./", "../"))):
                continue
            if self._tree.find_ignored_paths([path]):
                continue  # An optional personal file.
            message = f"imports {path}, which does not exist, so nothing is loaded"
            root_path = resolve_link("", target)
            if root_path and self._tree.has_path(root_path):
                relative_path = format_link_target(document.name, root_path)
                message += f"; an import is relative to its file, so write @{relative_path}"
            yield Finding("unresolved-import", "hint", document.name, line_number, message, path)

    def _check_pointer(self, document: Document) -> Iterator[Finding]:
        """Report a CLAUDE.md that only names the file with the instructions, without `@`."""
        if posixpath.basename(document.name) != "CLAUDE.md" or find_imports(document):
            return
        if sum(1 for line in document.lines if line.strip()) > MAX_POINTER_LINES:
            return
        for line_number, line in enumerate(document.lines, 1):
            match = _POINTER.fullmatch(line.strip())
            path = resolve_link(document.name, match[1]) if match else None
            if not match or not path or path == document.name or not self._tree.has_path(path):
                continue
            if path not in self._context.inventory.metadata.startup_paths:
                message = (
                    f"names {path} without importing it, so it is not loaded; write @{match[1]}"
                )
                yield Finding("missing-import", "hint", document.name, line_number, message, path)
