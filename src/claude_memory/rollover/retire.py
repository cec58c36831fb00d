"""Move a module that is no longer true to the archive."""

from collections.abc import Sequence
from typing import NamedTuple

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.project.setup import plan_setup
from claude_memory.rollover.archive import plan_archive, validate_no_secrets
from claude_memory.rollover.git_visibility import preserve_git_visibility
from claude_memory.rollover.manifest_editor import ManifestEditor, plan_index
from claude_memory.rollover.relink import Anchor, redirect_links
from claude_memory.rollover.routing_table import plan_row_replacement
from claude_memory.rollover.targets import find_module, list_linking_paths
from claude_memory.storage.schema import IMPORTED, IMPORTED_PERSONALLY
from claude_memory.transaction.plan import Plan


class RetireResult(NamedTuple):
    path: str
    archive: str


def plan_retire(plan: Plan, name: str, accepted_secrets: Sequence[str] = ()) -> RetireResult:
    setup = plan_setup(plan)
    path = find_module(setup, name, "retire")
    if setup.inventory.sources[path].startup_load in (IMPORTED, IMPORTED_PERSONALLY):
        raise ClaudeMemoryError(f"{path} is loaded by an @import; remove that first")
    document = plan.read_document(path)
    validate_no_secrets(plan, setup, document, accepted_secrets)
    archive = plan_archive(plan, setup, document)[0]

    def get_new_anchor(linked_path: str, anchor: str) -> Anchor | None:
        return (archive, anchor) if linked_path == path else None

    plan.delete_file(path)
    ManifestEditor(plan, setup).remove_file_settings(path)
    plan_row_replacement(plan, setup, path, {})
    redirect_links(plan, list_linking_paths(setup), get_new_anchor)
    preserve_git_visibility(plan, setup, path)
    plan_index(plan, setup)
    return RetireResult(path, archive)
