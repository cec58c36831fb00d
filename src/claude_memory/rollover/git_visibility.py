"""Keep moved text tracked if it was tracked, and ignored if it was ignored."""

from claude_memory.core import git
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.project.setup import ProjectSetup
from claude_memory.transaction.plan import Plan


def preserve_git_visibility(plan: Plan, setup: ProjectSetup, source_path: str) -> None:
    """Make git treat the new files of `plan` as it treats `source_path`, or raise."""
    new_paths = [c.path for c in plan.changes if c.before is None and c.path.endswith(".md")]
    ignore_rules = git.get_ignore_rules(plan.root, [source_path, setup.manifest_path, *new_paths])
    if source_path in ignore_rules:
        if shared_paths := [path for path in new_paths if path not in ignore_rules]:
            raise ClaudeMemoryError(
                f"git ignores {source_path} ({ignore_rules[source_path]}), but its text would go "
                f"to {shared_paths[0]}, which git does not ignore; ignore {setup.memory_dir}/ and "
                f"{setup.manifest.index_file} too, or stop ignoring {source_path}"
            )
        return
    for path in new_paths:
        if path not in ignore_rules or path == setup.manifest.index_file:
            continue
        relative_path = path.removeprefix(f"{setup.memory_dir}/")
        if setup.manifest_path in ignore_rules or relative_path == path:
            raise ClaudeMemoryError(
                f"text of {source_path} would go to {path}, which git ignores "
                f"({ignore_rules[path]}); change that rule first"
            )
        name = relative_path.split("/")[0]
        patterns = [f"!/{name}"] if name == relative_path else [f"!/{name}/", f"!/{name}/**"]
        for pattern in patterns:
            plan.ensure_line(f"{setup.memory_dir}/.gitignore", pattern)
