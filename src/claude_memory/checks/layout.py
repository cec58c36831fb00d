"""The rules for the manifest, the files that it names, and the index file."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator

from claude_memory.checks.context import CheckContext
from claude_memory.core import git
from claude_memory.core.errors import UnreadableError
from claude_memory.markdown.conflicts import find_conflict_marker_lines
from claude_memory.markdown.markers import find_managed_block
from claude_memory.project import index_file
from claude_memory.project.manifest_modules import GLOB_CHARACTER
from claude_memory.project.setup import plan_index_regeneration
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Plan


def check_manifest(context: CheckContext) -> Iterator[Finding]:
    manifest_path = context.project.manifest_path
    if error := context.manifest_error:
        yield Finding("manifest", "error", manifest_path, error.line, error.problem)
    yield from _check_duplicate_modules(context, manifest_path)
    yield from _check_missing_files(context, manifest_path)
    for problem in dict.fromkeys(context.inventory.problems):
        if problem not in context.inventory.manifest_problems:  # The rules above report those.
            yield Finding("not-indexed", "warning", manifest_path, None, problem, problem)


def check_ignored_files(context: CheckContext, paths: Iterable[str]) -> Iterator[Finding]:
    """Report those of `paths` in the memory directory that git ignores."""
    memory_paths = [path for path in paths if path.startswith(f"{context.memory_dir}/")]
    if not memory_paths:
        return
    manifest_path = context.project.manifest_path
    ignore_rules = git.get_ignore_rules(context.project.root, [manifest_path, *memory_paths])
    if manifest_path in ignore_rules:
        return  # Ignoring all memory is a choice; ignoring a part is usually a mistake.
    for path, ignore_rule in ignore_rules.items():
        message = f"is ignored by git ({ignore_rule}), so a clone will lack it; narrow that rule"
        yield Finding("ignored", "warning", path, None, message, ignore_rule.partition(": ")[2])


def check_index_file(context: CheckContext) -> Iterator[Finding]:
    path = context.index_file
    # The manifest sets `index_file` when the file is first written.
    if not path or "index_file" not in context.manifest.model_fields_set:
        return
    with contextlib.suppress(UnreadableError):  # Other rules report that, and conflicts.
        plan = Plan(context.project.root, "check")
        document = plan.read_document(path)
        if find_conflict_marker_lines(document):
            return
        if not find_managed_block(document, index_file.MARKER):
            problem = "has lost its list" if context.has_path(path) else "is missing"
            message = f"{problem}, so readers without hooks cannot find the modules"
            yield Finding("index", "warning", path, None, message)
            return
        plan_index_regeneration(plan, context.setup)
        if plan.read_document(path).text.split() != document.text.split():
            yield Finding("index", "hint", path, None, "no longer matches the modules")


def _check_duplicate_modules(context: CheckContext, manifest_path: str) -> Iterator[Finding]:
    for field in ("id", "path"):
        counts = Counter(getattr(module, field).casefold() for module in context.manifest.modules)
        for value, count in counts.items():
            if count > 1:
                message = f'{count} modules have the {field} "{value}"; merge or rename them'
                yield Finding("duplicate-module", "error", manifest_path, None, message, value)


def _check_missing_files(context: CheckContext, manifest_path: str) -> Iterator[Finding]:
    roles = {
        module.path: f'module "{module.id}"'
        for module in context.manifest.modules
        if not GLOB_CHARACTER.search(module.path)
    }
    roles |= dict.fromkeys(context.manifest.mandatory, "mandatory")
    for path, role in roles.items():
        if not context.has_path(path):
            message = f"is {role} but does not exist; restore it, or remove it from {manifest_path}"
            yield Finding("missing-file", "error", path, None, message, path)
