"""The rules that execute code: the hook command, and the manifest's route tests."""

import os
from collections.abc import Iterator

from claude_memory.checks.context import CheckContext
from claude_memory.claude_code.settings import SHARED_SETTINGS
from claude_memory.core import git
from claude_memory.indexing.worker import build_complete_index
from claude_memory.install.hook_probe import find_hook_problem, probe_hook_command
from claude_memory.project.manifest import RouteTest
from claude_memory.project.queries import route_prompt
from claude_memory.transaction.findings import Finding, Severity


def check_hooks(context: CheckContext) -> Iterator[Finding]:
    if not context.manifest.hooks:
        return
    root = context.project.root
    problem = find_hook_problem(root)
    if not problem:
        return
    severity: Severity = "warning"
    # CI runs no hooks, so a problem that a commit cannot fix must not fail `--strict` there.
    if os.environ.get("CI") and (
        git.get_ignore_rules(root, [SHARED_SETTINGS]) or problem == probe_hook_command(root)
    ):
        severity = "hint"
    yield Finding("hooks", severity, SHARED_SETTINGS, None, problem)


def check_route_tests(context: CheckContext) -> Iterator[Finding]:
    if not context.manifest.route_tests:
        return
    # Otherwise the result would depend on the progress of background indexing.
    build_complete_index(context.project.corpus)
    manifest_path = context.project.manifest_path
    for route_test in context.manifest.route_tests:
        for failure in _run_route_test(context, route_test):
            message = f'"{route_test.prompt}" {failure}'
            yield Finding("route-test", "error", manifest_path, None, message, route_test.prompt)


def _run_route_test(context: CheckContext, route_test: RouteTest) -> Iterator[str]:
    """Yield a message for each expectation of `route_test` that fails."""
    project = context.project
    sources = context.inventory.sources.values()
    answer = route_prompt(
        project.corpus, route_test.prompt, str(project.root), route_test.files, route_test.commands
    )
    selected_paths = {passage.path for passage in answer.passages}
    for name in (*route_test.selects, *route_test.avoids):
        paths = {source.path for source in sources if name in (source.module, source.path)}
        if not paths:
            yield f'is tested against "{name}", which is no module\'s id or path'
        elif name in route_test.avoids and paths & selected_paths:
            yield f"selects {name}, which it should avoid; `route --explain` says why"
        elif name in route_test.selects and not paths & {*selected_paths, *answer.mandatory}:
            yield f"does not select {name}; give the module a keyword, or see `route --explain`"
