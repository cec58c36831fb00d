"""Plan `add`, which creates a module, and `promote`, which moves a record into one."""

import ntpath
from collections.abc import Sequence
from typing import NamedTuple

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.project_paths import get_active_directory
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import append_block
from claude_memory.markdown.escaping import collapse_to_line, escape_markdown
from claude_memory.markdown.frontmatter import format_frontmatter
from claude_memory.markdown.generated_files import find_generator_notice
from claude_memory.markdown.record_syntax import rebase_record
from claude_memory.project.setup import ProjectSetup, plan_index_update, plan_setup
from claude_memory.project.source_lookup import find_source_by_name, slugify_module_name
from claude_memory.project.stored_records import is_monthly_path, list_inbox_records
from claude_memory.records.lookup import select_record
from claude_memory.records.promoted import format_section
from claude_memory.records.superseding import plan_removal
from claude_memory.transaction.plan import Plan

MAX_NAME_CHARS = 60
# On a case-insensitive file system, a client would load a module with one of these stems.
_INSTRUCTION_FILE_STEMS = ("claude", "agents", "gemini")


class ModuleFrontmatter(NamedTuple):
    description: str = ""
    keywords: Sequence[str] = ()
    paths: Sequence[str] = ()


class PlannedModule(NamedTuple):
    path: str
    messages: list[str]


def plan_module(plan: Plan, name: str, text: str, frontmatter: ModuleFrontmatter) -> PlannedModule:
    """Create the module `name` in active/. `text` gets a title unless it starts with one."""
    setup = plan_setup(plan)
    if existing_path := _find_module(setup, name):
        raise ClaudeMemoryError(f"{existing_path} already exists; edit it, or choose another name")
    path = _build_module_path(setup, name)
    plan.create_file(path, _render_module(name, text, frontmatter))
    plan_index_update(plan, setup)
    return PlannedModule(path, setup.messages)


def plan_promotion(plan: Plan, query: str, module_name: str) -> PlannedModule:
    """Move the record that matches `query` to the end of `module_name`, creating it if needed."""
    setup = plan_setup(plan)
    copies = select_record(list_inbox_records(plan, setup.inventory, setup.memory_dir), query)
    path = _find_module(setup, module_name) or _build_module_path(setup, module_name)
    if is_monthly_path(setup.memory_dir, path):
        raise ClaudeMemoryError(f"{path} is a monthly record file; pass a topic module instead")
    if notice_line := find_generator_notice(plan.read_document(path)):
        raise ClaudeMemoryError(
            f"{path} is generated (line {notice_line}), so the record would be overwritten; "
            "pass another module"
        )
    if plan.read_file(path) is None:
        plan.create_file(path, _render_module(module_name, "", ModuleFrontmatter()))
    section = format_section(rebase_record(copies[0].record, copies[0].path, path))
    plan.write_file(path, append_block(plan.read_document(path), section).data)
    plan_removal(plan, copies)
    plan_index_update(plan, setup)
    return PlannedModule(path, setup.messages)


def _render_module(name: str, text: str, frontmatter: ModuleFrontmatter) -> bytes:
    body = Document(text.encode())
    header = _render_frontmatter(frontmatter)
    if body.frontmatter.state != "absent":
        if header:
            raise ClaudeMemoryError(
                "the text already has frontmatter; put the description, keywords and paths in it"
            )
    elif not body.blocks or body.blocks[0].level != 1:
        title = collapse_to_line(name, "the name").removesuffix(".md").rpartition("/")[2]
        header += f"# {escape_markdown(title[:1].upper() + title[1:])}\n"
        if body.blocks:
            header += "\n"
    content = header.replace("\n", body.newline) + body.text
    if body.text and not body.text.endswith("\n"):
        content += body.newline
    return content.encode()


def _render_frontmatter(frontmatter: ModuleFrontmatter) -> str:
    description = collapse_to_line(frontmatter.description, "the description")
    keywords = [collapse_to_line(keyword, "a keyword") for keyword in frontmatter.keywords]
    paths = [collapse_to_line(path, "a path").replace("\\", "/") for path in frontmatter.paths]
    return format_frontmatter({"description": description, "keywords": keywords, "paths": paths})


def _build_module_path(setup: ProjectSetup, name: str) -> str:
    directory = get_active_directory(setup.memory_dir)
    slug = slugify_module_name(name.replace("\\", "/").removeprefix(f"{directory}/"))
    components = slug.split("/")
    if not all(components) or len(slug) > MAX_NAME_CHARS or ntpath.isreserved(slug):
        raise ClaudeMemoryError(
            f"invalid module name {name[: MAX_NAME_CHARS + 1]!r}; use up to {MAX_NAME_CHARS} "
            'letters and digits, as in "tide-tables" or "api/errors", and no name that Windows '
            "reserves"
        )
    if components[-1] in _INSTRUCTION_FILE_STEMS:
        slug += "-notes"
    return f"{directory}/{slug}.md"


def _find_module(setup: ProjectSetup, name: str) -> str | None:
    sources = setup.inventory.sources.values()
    modules = [source for source in sources if source.authority in ("active", "canonical")]
    return find_source_by_name(setup.inventory.root, modules, name)
