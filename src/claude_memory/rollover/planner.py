"""Plan a whole rollover: merge a branch's edits, or else move sections."""

from collections.abc import Sequence
from typing import NamedTuple

from claude_memory.core import git
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.project_paths import DEFAULT_MEMORY_DIR, find_memory_dir, get_manifest_path
from claude_memory.markdown.document import Document
from claude_memory.markdown.markers import ROUTING_MARKER, find_managed_block
from claude_memory.markdown.record_syntax import get_inbox_records
from claude_memory.project.limits import TextSize
from claude_memory.project.setup import ProjectSetup, plan_setup
from claude_memory.records import inbox
from claude_memory.rollover.archive import plan_archive, validate_no_secrets
from claude_memory.rollover.assignment import Assignment, build_current_assignment
from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.default_plan import build_default_assignment
from claude_memory.rollover.edit_load import find_largest_edit_load
from claude_memory.rollover.external_references import find_formatters, find_mentions
from claude_memory.rollover.git_visibility import preserve_git_visibility
from claude_memory.rollover.layout import build_layout
from claude_memory.rollover.manifest_editor import ManifestEditor, plan_index
from claude_memory.rollover.merge import plan_merge
from claude_memory.rollover.merge_versions import MergeVersions, find_merge_versions
from claude_memory.rollover.plan_file import PlanFile, format_plan_file
from claude_memory.rollover.plan_limits import iterate_trigger_warnings, validate_layout
from claude_memory.rollover.report import RolloverReport, WrittenFile
from claude_memory.rollover.targets import find_instruction_file, validate_rewritable
from claude_memory.rollover.writer import LayoutWriter
from claude_memory.storage.source import Source
from claude_memory.transaction.plan import Plan


class PlanFileText(NamedTuple):
    root_path: str
    text: str


def plan_rollover(
    plan: Plan,
    name: str | None = None,
    accepted_secrets: Sequence[str] = (),
    plan_file: PlanFile | None = None,
) -> RolloverReport:
    """Add the rollover of the file `name` to `plan`, following `plan_file` or the default plan.

    If the report lists no archive, there is nothing to do and `plan` must not be applied.
    """
    if plan_file and name is None:
        name = str(plan.root / plan_file.root_path)
    context = _create_context(plan, name)
    document = context.root_document
    size = TextSize.from_bytes(document.data)
    report = RolloverReport(context.root_path, size, size)
    versions = find_merge_versions(plan, context.setup, document)
    if versions and plan_file:
        raise _build_pending_merge_error(context)
    if versions:
        _plan_merge(context, versions, report, accepted_secrets)
    else:
        _plan_moves(context, plan_file, report, accepted_secrets)
    if report.archives:
        _finish_plan(context, report)
    if _is_oversized(context, plan.read_document(report.path)):
        report.warnings.append(_describe_oversized_root(report))
    return report


def build_plan_file(plan: Plan, name: str | None, accepted_secrets: Sequence[str]) -> PlanFileText:
    """Return the default plan for the file `name` as editable YAML."""
    context = _create_context(plan, name)
    document = context.root_document
    if find_merge_versions(plan, context.setup, document):
        raise _build_pending_merge_error(context)
    validate_rewritable(plan.root, document)
    validate_no_secrets(plan, context.setup, document, accepted_secrets)  # Rows quote headings.
    text = format_plan_file(context, _build_assignment(context, None))
    return PlanFileText(context.root_path, text)


def _create_context(plan: Plan, name: str | None) -> RolloverContext:
    setup = plan_setup(plan, memory_dir=_find_private_memory_dir(plan))
    return RolloverContext(plan, setup, find_instruction_file(setup, name))


def _find_private_memory_dir(plan: Plan) -> str | None:
    """Return the default directory if git ignores both it and the root file."""
    if find_memory_dir(str(plan.root)):
        return None
    paths = ["CLAUDE.md", get_manifest_path(DEFAULT_MEMORY_DIR)]
    if len(git.get_ignore_rules(plan.root, paths)) == len(paths):
        return DEFAULT_MEMORY_DIR
    return None


def _build_assignment(context: RolloverContext, plan_file: PlanFile | None) -> Assignment:
    if plan_file:
        return plan_file.build_assignment(context, build_current_assignment(context))
    if _is_oversized(context, context.root_document):
        return build_default_assignment(context)
    return build_current_assignment(context)


def _plan_moves(
    context: RolloverContext,
    plan_file: PlanFile | None,
    report: RolloverReport,
    accepted_secrets: Sequence[str],
) -> None:
    plan, setup, document = context.plan, context.setup, context.root_document
    is_oversized = _is_oversized(context, document)
    if not is_oversized and not plan_file and not _has_pinned_module(context):
        return
    find_managed_block(document, ROUTING_MARKER)  # Raises if one of the markers is missing.
    validate_rewritable(plan.root, document)
    assignment = _build_assignment(context, plan_file)
    layout = build_layout(context, assignment)
    if plan_file:
        validate_layout(context, layout)
        report.warnings += iterate_trigger_warnings(context, assignment)
    report.add_layout(context, assignment, layout)
    writer = LayoutWriter(context, assignment, layout)
    has_records = is_oversized and get_inbox_records(document)
    if not writer.has_changes() and not has_records:
        return
    validate_no_secrets(plan, setup, document, accepted_secrets)
    report.archives = plan_archive(plan, setup, document)
    report.line_counts, rewriter = writer.write_files(report.archives[0], accepted_secrets)
    report.filed_record_count = len(inbox.plan_inbox_rotation(plan, setup.memory_dir, report.path))
    report.mentions = find_mentions(setup, report.path, rewriter)
    report.always_loaded_paths = [p for p, file in layout.files.items() if file.is_always_loaded]
    startup_paths = [report.path, *report.always_loaded_paths]
    report.startup_bytes = sum(len(plan.read_file(path) or b"") for path in startup_paths)
    report.edit_load = find_largest_edit_load(context, layout)


def _plan_merge(
    context: RolloverContext,
    versions: MergeVersions,
    report: RolloverReport,
    accepted_secrets: Sequence[str],
) -> None:
    plan, setup = context.plan, context.setup
    validate_no_secrets(plan, setup, versions.branch, accepted_secrets)
    report.archives = plan_archive(plan, setup, versions.branch)
    result = plan_merge(context, versions)
    report.merged_edits, report.conflict_paths = result.edit_counts, result.conflict_paths
    report.merged_titles = result.edited_titles
    report.filed_record_count = result.filed_record_count
    for path in result.conflict_paths:
        report.warnings.append(f"{path}: both sides edited the same lines; resolve the conflict")
    if git.query_git(plan.root, "ls-files", "--unmerged", "--", f":(literal){report.path}"):
        report.messages.append("Afterwards, `git add` the changes to finish the merge.")


def _finish_plan(context: RolloverContext, report: RolloverReport) -> None:
    plan, setup = context.plan, context.setup
    prefixes = (f"{context.module_directory}/", f"{context.rule_directory}/")
    for change in plan.changes:
        is_imported = change.path.rpartition("/")[0] == setup.memory_dir
        is_output = change.path.startswith(prefixes) or (is_imported and change.before is None)
        if is_output and change.after and change.path.endswith(".md"):
            size = TextSize.from_bytes(change.after)
            report.files.append(WrittenFile(change.path, size, change.before is None))
            if size.get_limit_status(context.limits.module.model_dump()) != "ok":
                report.warnings.append(f"{change.path} is over its limit, with {size}")
    ManifestEditor(plan, setup).set_rolled_over(report.path, True)
    plan_index(plan, setup, list(_list_scoped_rules(plan, setup, report)))
    preserve_git_visibility(plan, setup, report.path)
    report.after = TextSize.from_bytes(plan.read_file(report.path) or b"")
    report.formatters = list(find_formatters(setup))
    report.messages[:0] = setup.messages


def _list_scoped_rules(plan: Plan, setup: ProjectSetup, report: RolloverReport) -> list[Source]:
    """Return the new rules that do not load at start, which the index file therefore lists."""
    paths = [file.path for file in report.files if file.is_new]
    paths = [path for path in paths if not path.startswith(f"{setup.memory_dir}/")]
    return [Source(p) for p in paths if plan.read_document(p).frontmatter.get_list("paths")]


def _has_pinned_module(context: RolloverContext) -> bool:
    if context.root_path not in context.setup.manifest.bootstraps:
        return False
    paths = context.list_current_paths()[1:]
    return any(b"memory:pin" in (context.plan.read_file(path) or b"").lower() for path in paths)


def _is_oversized(context: RolloverContext, document: Document) -> bool:
    limit = context.limits.root.model_dump()
    return TextSize.from_bytes(document.data).get_limit_status(limit) != "ok"


def _describe_oversized_root(report: RolloverReport) -> str:
    if report.merged_edits is not None:
        return f"{report.path} is now over its limit; run `claude_memory rollover` again"
    return (
        f"{report.path} stays over its limit, because {report.pinned_bytes:,} bytes are pins, "
        'imports and managed blocks; unpin some text, or raise "limits" in the manifest'
    )


def _build_pending_merge_error(context: RolloverContext) -> ClaudeMemoryError:
    return ClaudeMemoryError(
        f"{context.root_path} has a branch's edits to merge first; run `claude_memory rollover "
        "--apply` without a plan file"
    )
