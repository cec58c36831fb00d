"""Plans the hooks and instructions for agents other than Claude Code."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.core.project_paths import AGENTS_FILE
from claude_memory.install.hook_commands import CODEX, COPILOT, CURSOR, GEMINI, Client
from claude_memory.install.hook_settings import plan_hook_removal, plan_hooks
from claude_memory.install.plugin_files import plan_managed_file, plan_unedited_file_removal
from claude_memory.markdown.document import Document
from claude_memory.markdown.markers import find_managed_block, set_managed_block
from claude_memory.transaction.plan import Plan

_OPENCODE_PLUGIN_PATH = Path(__file__).with_name("opencode_plugin.js")
_BLOCK_NAME = "agents"
_INSTRUCTIONS = """\
This project keeps its memory with claude_memory. Unless passages from it arrived with the task,
run `claude_memory route --prompt "the task, in a sentence"` first and read what it lists.
If that command is not installed, `{index_file}` lists the memory files.
"""


class Agent(NamedTuple):
    client: Client | None  # None for OpenCode, which takes a plugin and no hook commands.
    project_directory: str
    user_directory: str  # From the home directory.
    filename: str
    # The environment variable that overrides `user_directory`, and the path to append to its value.
    directory_override: tuple[str, str] | None
    setup_message: str

    @property
    def project_path(self) -> str:
        return f"{self.project_directory}/{self.filename}"

    @property
    def user_path(self) -> str:
        directory = os.path.join(os.path.expanduser("~"), self.user_directory)
        if self.directory_override:
            variable, subdirectory = self.directory_override
            if value := os.environ.get(variable):
                directory = os.path.join(value, subdirectory)
        return os.path.abspath(os.path.join(directory, self.filename))

    def plan_install(self, plan: Plan, path: str) -> None:
        if self.client:
            plan_hooks(plan, path, self.client)
        elif not plan_managed_file(plan, path, _OPENCODE_PLUGIN_PATH):
            raise ClaudeMemoryError(
                f"{path} has been edited or is behind a committed symlink; "
                "move it away to install the plugin"
            )

    def plan_removal(self, plan: Plan, path: str) -> None:
        if self.client:
            plan_hook_removal(plan, path, self.client)
        else:
            plan_unedited_file_removal(plan, path)


AGENTS = {
    "codex": Agent(
        CODEX,
        project_directory=".codex",
        user_directory=".codex",
        filename="hooks.json",
        directory_override=("CODEX_HOME", ""),
        setup_message="Codex runs new hooks only after you accept them: type /hooks in Codex.",
    ),
    "copilot": Agent(
        COPILOT,
        project_directory=".github",
        user_directory=".copilot",
        filename="hooks/claude_memory.json",
        directory_override=("COPILOT_HOME", ""),
        setup_message="GitHub Copilot CLI runs a project's hooks once you trust the directory.",
    ),
    "cursor": Agent(
        CURSOR,
        project_directory=".cursor",
        user_directory=".cursor",
        filename="hooks.json",
        directory_override=None,
        setup_message="Cursor gets the outline, and passages with tool results but not prompts.",
    ),
    "gemini": Agent(
        GEMINI,
        project_directory=".gemini",
        user_directory=".gemini",
        filename="settings.json",
        directory_override=("GEMINI_CLI_HOME", ".gemini"),
        setup_message=(
            "Gemini CLI runs a project's hooks when started at its root, once you trust the "
            "directory. `claude_memory init --user --no-hooks --agent gemini` covers "
            "subdirectories too."
        ),
    ),
    "opencode": Agent(
        None,
        project_directory=".opencode",
        user_directory=".config/opencode",
        filename="plugins/claude_memory.js",
        directory_override=("XDG_CONFIG_HOME", "opencode"),
        setup_message="OpenCode loads the plugin when it next starts.",
    ),
}


def plan_agents(plan: Plan, names: Iterable[str], index_file: str) -> None:
    """Install hooks for each agent in `names`. One without hooks gets instructions in AGENTS.md."""
    for name in names:
        if agent := AGENTS.get(name):
            agent.plan_install(plan, agent.project_path)
        else:
            instructions = _INSTRUCTIONS.format(index_file=index_file)
            _add_instructions(plan, _resolve_agents_file(plan), instructions)


def plan_agent_removal(plan: Plan) -> None:
    for agent in AGENTS.values():
        agent.plan_removal(plan, agent.project_path)
    if (plan.root / AGENTS_FILE).resolve().is_relative_to(plan.root):
        _remove_instructions(plan, _resolve_agents_file(plan))


def _add_instructions(plan: Plan, path: str, instructions: str) -> None:
    document = plan.read_document(path)
    if document.text.endswith("\n") and not find_managed_block(document, _BLOCK_NAME):
        # Always add a blank line, so that removing one later preserves the user's own.
        document = Document(document.encode_text(document.text + document.newline), path)
    data = set_managed_block(document, _BLOCK_NAME, instructions)
    if document.text and not document.text.endswith("\n"):
        data = data.removesuffix(document.newline.encode())
    plan.write_file(path, data)


def _remove_instructions(plan: Plan, path: str) -> None:
    if f"claude_memory:{_BLOCK_NAME}:".encode() not in (plan.read_file(path) or b""):
        return
    document = plan.read_document(path)
    line_range = find_managed_block(document, _BLOCK_NAME)
    if not line_range:
        return
    lines_before = document.lines[: line_range[0] - 1]
    lines_after = document.lines[line_range[1] :]
    is_followed_by_text = lines_after and lines_after[0].strip()
    if lines_before and not lines_before[-1].strip() and not is_followed_by_text:
        lines_before.pop()  # The blank line that `_add_instructions` added.
    text = "".join(lines_before + lines_after)
    if not lines_after and not document.text.endswith("\n"):
        text = text.removesuffix(document.newline)
    if text:
        plan.write_file(path, document.encode_text(text))
    else:
        plan.delete_file(path)


def _resolve_agents_file(plan: Plan) -> str:
    """Follow a symlink that git checked out as a text file that holds the target's name."""
    with contextlib.suppress(UnreadableError):
        target = plan.read_document(AGENTS_FILE).text.strip()
        if target.endswith(".md") and os.path.isfile(plan.root / target):
            return target
    return AGENTS_FILE
