"""Write an archive's bytes back to their original path, after archiving what is there now."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.indexing.inventory import TEXT_SUFFIXES
from claude_memory.markdown.document import Document
from claude_memory.markdown.record_syntax import get_inbox_records
from claude_memory.project.manifest import Module
from claude_memory.project.setup import ProjectSetup, plan_setup
from claude_memory.records import inbox
from claude_memory.rollover.archive import (
    list_archives,
    plan_archive,
    read_archive,
    validate_no_secrets,
)
from claude_memory.rollover.git_visibility import preserve_git_visibility
from claude_memory.rollover.manifest_editor import ManifestEditor, plan_index
from claude_memory.rollover.routing_table import has_routing_table
from claude_memory.transaction.plan import Plan

# The file is restored exactly, including any defect that it had when it was archived.
TOLERATED_RULES = ("size", "broken-link", "secret", "memory-import", "conflict", "markers")
MAX_LISTED_ARCHIVES = 20


class RestoreResult(NamedTuple):
    path: str
    archive: str
    replaced_archive: str | None  # The archive of the text that was overwritten.
    is_needed: bool = True


def plan_restore(plan: Plan, name: str, accepted_secrets: Sequence[str] = ()) -> RestoreResult:
    setup = plan_setup(plan)
    segments = _find_archive(setup, name)
    path, archive = segments[0].archived_from or "", segments[0].path
    # A cloned manifest is untrusted, and must not be able to overwrite settings or code.
    if not (plan.root / path).resolve().name.lower().endswith(TEXT_SUFFIXES):
        raise ClaudeMemoryError(
            f"{archive} claims to be from {path}, which is not a text file; correct its "
            f'"archived_from" in {setup.manifest_path}'
        )
    data, current = read_archive(plan, segments), plan.read_document(path)
    if plan.read_file(path) == data:
        return RestoreResult(path, archive, None, is_needed=False)
    replaced_archive = None
    if current.data:
        validate_no_secrets(plan, setup, current, accepted_secrets)
        replaced_archive = plan_archive(plan, setup, current)[0]
        inbox.plan_monthly_records(plan, setup.memory_dir, get_inbox_records(current))
        preserve_git_visibility(plan, setup, path)
    plan.write_file(path, data)
    plan.inherit_mode(path, [segment.path for segment in segments])
    ManifestEditor(plan, setup).set_rolled_over(path, has_routing_table(Document(data)))
    plan_index(plan, setup)
    return RestoreResult(path, archive, replaced_archive)


def _find_archive(setup: ProjectSetup, name: str) -> list[Module]:
    """Match `name` as a path, an id, or a part of a file name that only one archive has."""
    archives = list_archives(setup)
    if not archives:
        raise ClaudeMemoryError(
            f"{setup.inventory.root} has no archive to restore; `rollover` and `retire` create them"
        )
    substring = posixpath.basename(name.replace("\\", "/")).casefold()
    matches = [
        segments
        for segments in archives
        if any(substring in posixpath.basename(segment.path).casefold() for segment in segments)
    ]
    if len(matches) == 1 and substring:
        return matches[0]
    listing = "".join(
        f"\n  {posixpath.basename(segments[0].path)} (from {segments[0].archived_from})"
        for segments in (matches or archives)[-MAX_LISTED_ARCHIVES:]
    )
    problem = "matches several archives" if matches else "is not an archive"
    raise ClaudeMemoryError(f"{name} {problem}; name one of these:{listing}")
