"""Divide an oversized module or rule into files in the same directory."""

import posixpath
from typing import NamedTuple

from claude_memory.project.limits import TextSize
from claude_memory.project.setup import plan_setup
from claude_memory.rollover.git_visibility import preserve_git_visibility
from claude_memory.rollover.grouping import Group, divide_group
from claude_memory.rollover.manifest_editor import ManifestEditor, plan_index
from claude_memory.rollover.parser import parse_file
from claude_memory.rollover.relink import LinkRewriter, redirect_links
from claude_memory.rollover.rendering import OutputFile, list_source_lines, render_files
from claude_memory.rollover.routing_table import plan_row_replacement
from claude_memory.rollover.sections import ParsedFile, Section
from claude_memory.rollover.targets import find_module, list_linking_paths
from claude_memory.rollover.verification import verify_preservation
from claude_memory.text.slugs import NameAllocator
from claude_memory.transaction.plan import Plan


class SplitResult(NamedTuple):
    path: str
    new_paths: list[str]  # Empty if the file is within its limit or cannot be divided.
    loads_at_start: bool


def plan_split(plan: Plan, name: str) -> SplitResult:
    """Divide the file `name`. Each part repeats its frontmatter, so a rule keeps its scope."""
    setup = plan_setup(plan)
    path = find_module(setup, name, "split")
    inventory_entry, limit = setup.inventory.sources[path], setup.manifest.limits.module
    result = SplitResult(path, [], bool(inventory_entry.startup_load))
    document = plan.read_document(path)
    if TextSize.from_bytes(document.data).get_limit_status(limit.model_dump()) == "ok":
        return result
    source = parse_file(document, limit)
    stem = posixpath.splitext(posixpath.basename(path))[0]
    groups = list(divide_group(Group([stem], source.sections), limit, 0))
    parts = _allocate_paths(plan, source, groups)
    if len(parts) < 2:
        return result
    header = list_source_lines(document, 1, source.header_end)
    rewriter = LinkRewriter()
    files = [OutputFile(part_path, header, sections) for part_path, sections in parts.items()]
    for part_path, text in render_files(files, rewriter, document.newline).items():
        plan.write_file(part_path, document.encode_text(text))
    paths = {section: part_path for part_path, sections in parts.items() for section in sections}
    verify_preservation(plan, source, paths, rewriter)
    other_paths = [other for other in list_linking_paths(setup) if other != path]
    redirect_links(plan, other_paths, rewriter.get_new_anchor)
    plan_row_replacement(plan, setup, path, parts)
    new_paths = list(parts)[1:]
    ManifestEditor(plan, setup).copy_file_settings(path, new_paths)
    preserve_git_visibility(plan, setup, path)
    plan_index(plan, setup, [inventory_entry._replace(path=new_path) for new_path in new_paths])
    return result._replace(new_paths=new_paths)


def _allocate_paths(
    plan: Plan, source: ParsedFile, groups: list[Group]
) -> dict[str, list[Section]]:
    """Keep the first group and the managed blocks in `source`, and name the other groups."""
    directory, file_name = posixpath.split(source.path)
    stem, suffix = posixpath.splitext(file_name)
    existing_names = [path.name for path in (plan.root / directory).iterdir()]
    allocator = NameAllocator(existing_names, suffix)
    groups = sorted(groups, key=lambda group: group.sections[0].start) if source.sections else []
    first_sections = set(groups[0].sections if groups else [])
    parts = {source.path: [s for s in source.sections if s.is_managed or s in first_sections]}
    for group in groups[1:]:
        if sections := [section for section in group.sections if not section.is_managed]:
            names = sorted(group.names, key=lambda name: not name.startswith(stem))
            parts[posixpath.join(directory, allocator.allocate_name(*names))] = sections
    return parts
