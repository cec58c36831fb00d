"""The Python API. `project` is the project's root directory, or any directory inside it."""

import os
from collections.abc import Iterable

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.project.outline import Outline, build_outline
from claude_memory.project.project import Project
from claude_memory.project.queries import Answer, route_prompt, search_memory
from claude_memory.records.result import Recorded
from claude_memory.retrieval.passage import Passage
from claude_memory.transaction.findings import Finding

DirectoryPath = str | os.PathLike[str]
MAX_RESULTS = 200


def route(
    prompt: str = "",
    *,
    files: Iterable[str] = (),
    commands: Iterable[str] = (),
    project: DirectoryPath = ".",
) -> Answer:
    """Return the mandatory files, the authority order and the passages relevant to a task.

    `files` are the paths that the task reads or writes, relative to `project`, and `commands`
    are the shell commands that it runs.
    """
    files = [files] if isinstance(files, str) else list(files)
    commands = [commands] if isinstance(commands, str) else list(commands)
    return route_prompt(Project.find(project).corpus, prompt, os.fspath(project), files, commands)


def search(text: str, *, limit: int = 8, project: DirectoryPath = ".") -> list[Passage]:
    """Return the best `limit` matches for `text` in all project memory, including archives."""
    if not 1 <= limit <= MAX_RESULTS:
        raise ClaudeMemoryError(f"limit must be from 1 to {MAX_RESULTS}, but is {limit}")
    return search_memory(Project.find(project).corpus, text, limit)


def outline(*, project: DirectoryPath = ".") -> Outline:
    """Return the headings and line ranges of the routed memory of `project`."""
    return build_outline(Project.find(project).corpus)


def record(
    title: str,
    summary: str,
    *,
    status: str = "implemented",
    tags: Iterable[str] = (),
    evidence: Iterable[str] = (),
    supersedes: str | None = None,
    project: DirectoryPath = ".",
) -> Recorded:
    """Save a lasting lesson in the inbox of `project`. A field with a secret raises an error.

    `supersedes` is the title, text or location of an earlier record, which becomes history.
    """
    from claude_memory.operations.records import save_record

    return save_record(
        Project.find(project),
        title,
        summary,
        status=status,
        tags=tags,
        evidence=evidence,
        supersedes=supersedes,
    )


def check(*, project: DirectoryPath = ".") -> list[Finding]:
    """Return the findings of `claude_memory check`, most severe first."""
    from claude_memory.checks.runner import check_project

    return check_project(Project.find(project))
