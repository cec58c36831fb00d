"""Audits an auto-memory directory and applies the automatic fixes."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from datetime import date

from claude_memory.auto_memory.fixes.planner import add_backups, plan_fixes
from claude_memory.auto_memory.note import NOTE_TYPES, Note
from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.auto_memory.repository_context import RepositoryContext
from claude_memory.auto_memory.rules.derivable import check_derivable
from claude_memory.auto_memory.rules.duplicates import check_duplicates, find_exact_duplicates
from claude_memory.auto_memory.rules.freshness import check_freshness
from claude_memory.auto_memory.rules.index import check_index, check_links
from claude_memory.auto_memory.rules.notes import check_notes
from claude_memory.auto_memory.rules.secrets import SecretScan
from claude_memory.auto_memory.target import AuditTarget
from claude_memory.auto_memory.transactions import create_engine, recover_interrupted
from claude_memory.claude_code.auto_memory_directory import INDEX_NAME
from claude_memory.claude_code.load_limit import measure_index_load
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.project.project import Project
from claude_memory.project.undo import register_engine
from claude_memory.transaction.findings import Finding, sort_by_severity
from claude_memory.transaction.plan import Change


class Audit:
    """The findings for `target` and a plan of fixes. Secrets are masked in all returned text."""

    def __init__(self, target: AuditTarget, focus: str | None = None) -> None:
        self.target = target
        recover_interrupted(target.directory)
        self.directory = NoteDirectory.from_path(target.directory)
        if not self.directory.is_auto_memory:
            raise ClaudeMemoryError(
                f"{target.directory} is not an auto-memory directory: it has no {INDEX_NAME} and "
                "no note with a type. Omit FOLDER to audit this project's auto-memory"
            )
        self._focus = focus
        self._repository = RepositoryContext(target.project) if target.project else None
        self._secret_scan = SecretScan(self.directory)
        self.fixes = plan_fixes(self.directory, self._repository, focus)
        findings = [*self.directory.read_errors, *self._secret_scan.findings, *self._run_rules()]
        self.findings = sort_by_severity(map(self._mask_finding, self._attach_fixes(findings)))

    def describe_fixes(self) -> list[str]:
        return [f"{step.description} ({count:,})" for step, count in self.fixes.counts.items()]

    def format_diff(self) -> str:
        return self._secret_scan.mask_secrets(self.fixes.plan.format_diff())

    def count_note_types(self) -> dict[str, int]:
        counts = Counter(
            note.type if note.type in NOTE_TYPES else "other"
            for note in self.directory.notes.values()
        )
        return {name: counts[name] for name in (*NOTE_TYPES, "other") if counts[name]}

    def apply_fixes(self, project: Project) -> list[Change]:
        """Apply the plan as one transaction, which `undo` in `project` reverses."""
        engine = create_engine(self.directory.root)
        with engine.hold_lock():
            add_backups(self.fixes.plan, date.today())
            register_engine(project, engine)
            return engine.apply_plan(self.fixes.plan, self._find_integrity_errors)

    def as_json(self) -> dict[str, object]:
        load = measure_index_load(self.directory.index.document)
        return {
            "folder": str(self.target.directory),
            "project": str(self._repository.root) if self._repository else None,
            "remarks": self.target.messages,
            "inventory": {
                "types": self.count_note_types(),
                "index": {
                    "entries": len(self.directory.parsed_index.entries),
                    "lines": load.line_count,
                    "characters": load.utf16_length,
                    "first_line_not_loaded": load.first_truncated_line,
                },
                "notes": [self._serialize_note(note) for note in self.directory.notes.values()],
            },
            "findings": [finding.as_json() for finding in self.findings],
            "plan": self.describe_fixes(),
        }

    def _serialize_note(self, note: Note) -> dict[str, object]:
        fields = {
            key: self._secret_scan.mask_secrets(note.get_field(key))
            for key in ("name", "description", "type")
        }
        return {"path": note.path, **fields, "lines": len(note.document.lines)}

    def _run_rules(self) -> Iterator[Finding]:
        if self._focus in (None, "frontmatter"):
            yield from check_notes(self.directory)
        if self._focus in (None, "index"):
            yield from check_index(self.directory, self._repository)
        if self._focus in (None, "duplicates"):
            yield from check_duplicates(self.directory, self._repository)
        if self._focus is None:
            yield from check_derivable(self.directory, self._repository)
            yield from check_freshness(self.directory, self._repository)

    def _attach_fixes(self, findings: list[Finding]) -> Iterator[Finding]:
        """Attach the plan to each finding whose rule no longer fires on its file afterwards."""
        fixed_rules = {rule for step in self.fixes.counts for rule in step.rules}
        remaining = _find_remaining_violations(self.fixes.result) if fixed_rules else set()
        for finding in findings:
            if finding.rule in fixed_rules and (finding.rule, finding.path) not in remaining:
                yield dataclasses.replace(finding, fix=self.fixes.plan)
            else:
                yield finding

    def _mask_finding(self, finding: Finding) -> Finding:
        return dataclasses.replace(finding, message=self._secret_scan.mask_secrets(finding.message))

    def _find_integrity_errors(self) -> list[Finding]:
        """Return the findings that a fix must not introduce: unreadable files and dead entries.

        A note made from index text has no type yet, so frontmatter findings are allowed.
        """
        directory = NoteDirectory.from_path(self.directory.root, previous=self.directory)
        dead_entries = [
            dataclasses.replace(finding, subject=finding.message)
            for finding in check_links(directory, self._repository)
            if finding.severity == "error"
        ]
        return [*directory.read_errors, *dead_entries]


def _find_remaining_violations(directory: NoteDirectory) -> set[tuple[str, str]]:
    """Return the (rule, path) pairs in `directory` for the rules that can have a fix."""
    findings = (*check_notes(directory), *check_index(directory, None))
    duplicates = {("exact-duplicate", path) for path in find_exact_duplicates(directory)}
    return duplicates | {(finding.rule, finding.path) for finding in findings}
