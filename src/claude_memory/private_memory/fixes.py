"""Plans the repairs of `private check --fix`. A repair deletes pointers, never other text."""

import posixpath
from collections import defaultdict
from datetime import date

from claude_memory.markdown.edits import LineEdit, apply_edits
from claude_memory.private_memory import home, pointers, resumes
from claude_memory.private_memory.entries import read_documents
from claude_memory.private_memory.pointers import Pointer
from claude_memory.private_memory.rules import find_dead_pointers, find_duplicate_pointers
from claude_memory.transaction.plan import Plan

_LAST_CLEANED_LABEL = "Last cleaned:"


def plan_fixes(plan: Plan) -> None:
    resumes.plan_expiry(plan)
    _plan_moved_file_repairs(plan)
    pointers.plan_removal(plan, find_duplicate_pointers(plan))
    _plan_dead_pointer_removal(plan)
    _plan_index_truncation(plan)
    _plan_last_cleaned_update(plan)


def _plan_moved_file_repairs(plan: Plan) -> None:
    """Retarget each dead pointer whose file name matches exactly one file in the home."""
    paths_by_file_name = defaultdict(list)
    for path in home.list_markdown_files(str(plan.root)):
        paths_by_file_name[posixpath.basename(path)].append(path)
    for pointer in find_dead_pointers(plan):
        candidates = paths_by_file_name[posixpath.basename(pointer.path)]
        if len(candidates) == 1:
            pointers.plan_retarget(plan, pointer, candidates[0])


def _plan_dead_pointer_removal(plan: Plan) -> None:
    """Delete the dead pointers. An alias row that has other text is left for the user."""
    removable_pointers = []
    for pointer in find_dead_pointers(plan):
        if not pointers.has_other_text(plan, pointer):
            removable_pointers.append(pointer)
        elif pointer.source_path == home.INDEX_FILE:
            pointers.plan_unlink(plan, pointer)
    pointers.plan_removal(plan, removable_pointers)


def _plan_index_truncation(plan: Plan) -> None:
    """Remove project pointers until INDEX.md fits. Retrieval still finds a project by its name."""
    excess_count = len(plan.read_document(home.INDEX_FILE).lines) - pointers.MAX_INDEX_LINES
    if excess_count <= 0:
        return
    documents, _ = read_documents(plan)
    project_paths = {
        document.name.casefold(): document.name
        for document in documents
        if home.get_entry_kind(document.name) == "project"
    }
    candidates = [
        pointer
        for pointer in pointers.list_index_pointers(plan)
        if pointer.path.casefold() in project_paths
        and not pointers.has_multiple_links(pointers.read_pointer_line(plan, pointer))
    ]

    def get_removal_order(pointer: Pointer) -> tuple[bool, bool, int]:
        is_active = "/active/" in pointer.path
        return pointers.has_other_text(plan, pointer), is_active, -pointer.line_number

    excess_pointers = sorted(candidates, key=get_removal_order)[:excess_count]
    for pointer in excess_pointers:
        line = pointers.read_pointer_line(plan, pointer)
        pointers.plan_annotation_copy(plan, line, project_paths[pointer.path.casefold()])
    pointers.plan_removal(plan, excess_pointers)


def _plan_last_cleaned_update(plan: Plan) -> None:
    document = plan.read_document(home.INDEX_FILE)
    edits = [
        LineEdit(number, number, [f"{_LAST_CLEANED_LABEL} {date.today()}"])
        for number, line in enumerate(document.lines, 1)
        if line.startswith(_LAST_CLEANED_LABEL)
    ]
    plan.write_file(home.INDEX_FILE, apply_edits(document, edits))
