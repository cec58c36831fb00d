"""Stop a command from implicitly creating memory that would hide an enclosing project's."""

from pathlib import Path

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.project_paths import find_root
from claude_memory.project.project import Project


def validate_not_nested(project: Project) -> None:
    """Raise if `project` has no memory and is a repository inside a project that has some.

    A session that started in the outer project uses its memory here until `project` has its own.
    Only the user knows which of the two repositories should receive the text.
    """
    outer_root = Path(find_root(str(project.root), str(project.root.parent)))
    if outer_root != project.root:
        raise ClaudeMemoryError(
            f"nothing was saved: {project.root} is a separate repository inside the project "
            f"{outer_root}; run the command from that project, or run `claude_memory init` here "
            "to give this repository its own memory"
        )
