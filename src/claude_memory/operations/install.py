"""`init` and `uninstall`, for one project or for all of a user's projects."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from claude_memory.checks.runner import describe_oversized_files
from claude_memory.claude_code.settings import LOCAL_SETTINGS, SHARED_SETTINGS
from claude_memory.core import git
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.paths import resolve_within
from claude_memory.indexing.embedding_model import fetch_model
from claude_memory.indexing.incremental import Progress
from claude_memory.indexing.worker_launcher import is_worker_enabled
from claude_memory.install.hook_probe import find_hook_problem, probe_hook_command
from claude_memory.install.hook_settings import has_hooks, plan_hook_removal, plan_hooks
from claude_memory.install.other_agents import AGENTS, plan_agent_removal, plan_agents
from claude_memory.install.plugin_files import plan_plugin_file_removal, plan_plugin_files
from claude_memory.install.symlink_policy import is_symlink_allowed
from claude_memory.install.user_store import open_user_engine
from claude_memory.project import index_file, undo
from claude_memory.project.project import Project
from claude_memory.project.setup import ProjectSetup, plan_hooks_enabled, plan_setup
from claude_memory.secret_scanning.prefilter import has_loaded_library_before
from claude_memory.storage.schema import LEXICAL, SCANNED
from claude_memory.transaction.engine import TransactionEngine
from claude_memory.transaction.plan import Change, Plan

SKILLS = ("skills/memory-record", "skills/memory-reorganize", "skills/memory-rollover")
# `init` must finish quickly offline. On a slow network, `reindex` waits longer.
HUB_TIMEOUT_SECONDS = 2
_MEMORY_KEPT_MESSAGE = "Your memory files were left as they are."


class InstallResult(NamedTuple):
    root: Path
    changes: list[Change]
    messages: list[str]
    warnings: list[str]
    next_steps: Sequence[str] = ()


def initialize_project(
    project: Project,
    *,
    memory_dir: str | None,
    hooks: bool,
    agents: Sequence[str],
    progress: Progress | None = None,
) -> InstallResult:
    """Set up `project`, with Claude Code's hooks if `hooks` is set, and those of `agents`."""
    with project.engine.hold_lock():
        plan = Plan(project.root, "init")
        setup = _plan_init(plan, memory_dir, hooks, agents)
        if hooks:
            git.exclude_locally(project.root, [f"**/{LOCAL_SETTINGS}"])
        changes = project.engine.apply_plan(plan)
    messages = setup.messages
    warnings: list[str | None] = []
    if setup.manifest.meaning.enabled:
        warnings.append(fetch_model(setup.manifest.meaning.model, HUB_TIMEOUT_SECONDS))
    # On a machine's first run, the worker compiles the secret scanner's rules and does the scan.
    level = LEXICAL if is_worker_enabled() and not has_loaded_library_before() else SCANNED
    warnings += project.refresh_index(level, progress).metadata.problems
    hook_problem = find_hook_problem(project.root)
    if hook_problem is None:
        messages.append("The hooks work: each Claude Code prompt gets the memory that it needs.")
    elif hooks:
        warnings.append(hook_problem)
    elif agents:
        warnings.append(probe_hook_command(project.root))
    next_steps = _list_next_steps(project, setup)
    if changes and (project.root / ".git").exists():
        next_steps.append("Commit these files, so that your teammates get the same memory.")
    return InstallResult(project.root, changes, messages, list(filter(None, warnings)), next_steps)


def initialize_user(project: Project, *, hooks: bool, agents: Sequence[str]) -> InstallResult:
    """Install hooks in the user's settings. `undo` in `project` can revert the change."""
    engine = open_user_engine()
    with engine.hold_lock():
        plan = Plan(engine.root, "init --user")
        if hooks:
            plan_hooks(plan, str(engine.root / "settings.json"))
        for name in agents:
            AGENTS[name].plan_install(plan, AGENTS[name].user_path)
        changes = engine.apply_plan(plan)
    undo.register_engine(project, engine)
    messages = [AGENTS["codex"].setup_message] if "codex" in agents else []
    next_steps = ["Run `claude_memory init --no-hooks` in each project that has no manifest yet."]
    hook_problem = probe_hook_command(engine.root)
    warnings = [hook_problem] if hook_problem else []
    return InstallResult(engine.root, changes, messages, warnings, next_steps)


def uninstall_project(project: Project) -> InstallResult:
    if not _plan_uninstall(project).changes:  # Taking the lock would create a runtime directory.
        return InstallResult(project.root, [], [], [])
    with project.engine.hold_lock():
        changes = _apply_removal(project.engine, _plan_uninstall(project))
    messages = [_MEMORY_KEPT_MESSAGE, *_describe_restore_option(project)]
    return InstallResult(project.root, changes, messages, [])


def uninstall_user(project: Project) -> InstallResult:
    engine = open_user_engine()
    undo.register_engine(project, engine)
    with engine.hold_lock():
        plan = Plan(engine.root, "uninstall --user")
        plan_hook_removal(plan, str(engine.root / "settings.json"))
        for agent in AGENTS.values():
            agent.plan_removal(plan, agent.user_path)
        plan_plugin_file_removal(plan, str(engine.root))
        changes = _apply_removal(engine, plan)
    return InstallResult(engine.root, changes, [_MEMORY_KEPT_MESSAGE] if changes else [], [])


def _plan_init(
    plan: Plan, memory_dir: str | None, hooks: bool, agents: Sequence[str]
) -> ProjectSetup:
    # Hooks that the team has committed stay enabled, so that `check` still tests them.
    hooks_enabled = hooks or has_hooks(plan, SHARED_SETTINGS)
    setup = plan_setup(plan, memory_dir=memory_dir, hooks=hooks_enabled)
    index_file.plan_index_file(plan, setup.manifest, setup.get_index_file_paths())
    settings_paths = []
    if hooks:
        _plan_claude_code(plan, setup.messages)
        settings_paths.append(SHARED_SETTINGS)
    plan_agents(plan, agents, setup.manifest.index_file)
    agents_with_hooks = [AGENTS[name] for name in dict.fromkeys(agents) if name in AGENTS]
    settings_paths += [agent.project_path for agent in agents_with_hooks]
    setup.messages.extend(
        f"Git ignores {path} ({rule}), so each teammate must run `claude_memory init` themselves."
        for path, rule in git.get_ignore_rules(plan.root, settings_paths).items()
    )
    setup.messages.extend(agent.setup_message for agent in agents_with_hooks)
    return setup


def _plan_claude_code(plan: Plan, messages: list[str]) -> None:
    plan_hooks(plan, SHARED_SETTINGS)
    # In a subdirectory, Claude Code reads only the local file. Identical commands run once.
    plan_hooks(plan, LOCAL_SETTINGS)
    if _needs_local_ignore_rule(plan.root):
        plan.ensure_line(".claude/.gitignore", "/settings.local.json")
    for path in plan_plugin_files(plan, ".claude", SKILLS):
        if is_symlink_allowed(plan.root, path):
            messages.append(f"{path} has been edited, so it was skipped.")
        else:
            messages.append(f"{path} is behind a committed symlink, so it was skipped.")


def _needs_local_ignore_rule(root: Path) -> bool:
    """Return whether the local settings are inside `root`, and neither ignored nor tracked."""
    if not resolve_within(str(root), ".claude"):
        return False
    if git.get_ignore_rules(root, [LOCAL_SETTINGS]):
        return False
    return not git.list_files(root, LOCAL_SETTINGS)


def _list_next_steps(project: Project, setup: ProjectSetup) -> list[str]:
    steps = describe_oversized_files(project)
    if not steps and not setup.get_index_file_paths():
        steps = [f"Put notes in {setup.memory_dir}/active/, one Markdown file for each topic."]
    return [*steps, 'Run `claude_memory route "your task"` to see what a prompt would get.']


def _plan_uninstall(project: Project) -> Plan:
    plan = Plan(project.root, "uninstall")
    for path in (SHARED_SETTINGS, LOCAL_SETTINGS):
        plan_hook_removal(plan, path)
    plan_plugin_file_removal(plan, ".claude")
    plan_agent_removal(plan)
    if plan.changes and project.is_initialized:
        with contextlib.suppress(ClaudeMemoryError):  # An invalid manifest must not block removal.
            plan_hooks_enabled(plan, project.manifest_path, False)
    return plan


def _describe_restore_option(project: Project) -> list[str]:
    """Return a message if a file of `project` has been rolled over."""
    try:
        rolled_over_paths = project.read_manifest().bootstraps
    except ClaudeMemoryError:
        return []
    if not rolled_over_paths:
        return []
    return [
        f"{rolled_over_paths[0]} stays short, and points to the modules, which agents must now "
        "open themselves. `claude_memory restore ARCHIVE` restores a version from "
        f"{project.memory_dir}/archive/."
    ]


def _apply_removal(engine: TransactionEngine, plan: Plan) -> list[Change]:
    """Apply `plan`, and delete the directories that it leaves empty."""
    changes = engine.apply_plan(plan)
    for change in changes:
        if os.path.isabs(change.path):
            continue
        with contextlib.suppress(OSError):  # Stops at the first directory that is not empty.
            for directory in Path(change.path).parents[:-1]:
                (engine.root / directory).rmdir()
    return changes
