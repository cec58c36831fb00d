"""Reject an edited plan that breaks a size limit, or whose rule would never load."""

from collections.abc import Iterator, Sequence
from functools import reduce

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.section_triggers import Triggers
from claude_memory.rollover.assignment import Assignment, build_current_assignment
from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.edit_load import filter_matching_paths
from claude_memory.rollover.grouping import fits_limit
from claude_memory.rollover.layout import Layout, get_startup_limit
from claude_memory.rollover.rendering import measure_sections
from claude_memory.text.shell import parse_command_line


def validate_layout(context: RolloverContext, layout: Layout) -> None:
    problems = []
    startup_limit = get_startup_limit(context, layout)
    if layout.startup_bytes > startup_limit:
        problems.append(
            f"{layout.startup_bytes:,} bytes would load at start, and the limit is "
            f"{startup_limit:,}; move {layout.startup_bytes - startup_limit:,} bytes from `root` "
            "to a rule with `paths` or to a module"
        )
    for path, file in layout.files.items():
        source = context.sources.get(path)
        has_new_text = any(section.document.name != path for section in file.sections)
        is_divisible = has_new_text and len(file.sections) > 1
        if is_divisible and not fits_limit(file.sections, context.limits.module):
            size = measure_sections(file.sections)
            limit = context.limits.module
            problems.append(
                f"{path} would have {size}, and a file's limit is {limit.warning_bytes:,} bytes "
                f"or {limit.warning_lines} lines; send some of its rows to another file"
            )
        patterns = file.triggers.paths
        is_unchanged = source and context.get_file_triggers(path).paths == patterns
        if file.kind != "rule" or file.is_always_loaded or is_unchanged:
            continue
        if set(patterns) == {"**"}:
            problems.append(f"`paths` of {path} is `**`, which loads at start; use `to: root`")
        elif not _matches_any_file(context, patterns):
            problems.append(
                f"`paths` of {path} match no file in the project, so it would never load"
            )
    if problems:
        raise ClaudeMemoryError(
            "the plan cannot be applied:" + "".join(f"\n  {p}" for p in problems)
        )


def iterate_trigger_warnings(context: RolloverContext, assignment: Assignment) -> Iterator[str]:
    """Yield a warning for each new trigger that matches nothing, or more than it appears to."""
    triggers, previous = map(_merge_triggers, [assignment, build_current_assignment(context)])
    for pattern in sorted(set(triggers.paths) - set(previous.paths)):
        if pattern[0] != "!" and not _matches_any_file(context, [pattern]):
            yield f"the plan's path pattern {pattern} matches no tracked file"
    for trigger in sorted(set(triggers.commands) - set(previous.commands)):
        for command in parse_command_line(trigger):
            if any(argument.startswith("-") for argument in command.arguments):
                name = " ".join(command.words)
                yield f"the plan's command `{trigger}` matches every `{name}`; options are ignored"


def _merge_triggers(assignment: Assignment) -> Triggers:
    all_triggers = [*assignment.file_triggers.values()]
    all_triggers += [placement.triggers for placement in assignment.placements.values()]
    return reduce(Triggers.merge, all_triggers, Triggers())


def _matches_any_file(context: RolloverContext, patterns: Sequence[str]) -> bool:
    if not context.project_files:
        return True  # Without git there is no list to compare with.
    return bool(filter_matching_paths(context.project_files, patterns))
