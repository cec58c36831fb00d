"""The events of agents other than Claude Code. They get shared project memory only."""

import os

from claude_memory.core.paths import hash_text
from claude_memory.hooks import agent_tools, delivery
from claude_memory.hooks.client_context import is_setting_enabled
from claude_memory.hooks.preamble import append_outline
from claude_memory.hooks.project_log import send_project_log
from claude_memory.hooks.session_state import IN_CONTEXT, SEEN_THIS_TURN
from claude_memory.project.queries import get_authority_order, list_mandatory_paths
from claude_memory.retrieval.formatting import format_mandatory_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from claude_memory.hooks.agent_event import AgentEvent
    from claude_memory.project.corpus import ProjectCorpus
    from claude_memory.storage.reader import IndexReader

CODEX_FILE_BYTES = 32 * 1024  # Codex loads this much of AGENTS.md by itself.
_COPILOT_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
_GEMINI_CONTEXT_END = "</hook_context>"
_INTRODUCED = "introduction"


def handle_event(event: AgentEvent) -> None:
    handler = _HANDLERS.get(event.name)
    if handler and event.corpus and event.claim_event():
        handler(event, event.corpus)


def _handle_session_start(event: AgentEvent, corpus: ProjectCorpus) -> None:
    if event.has_lost_context:
        event.session.reset_context()
    if event.accepts_start_context:
        _send_memory(event, corpus, lambda index: None)


def _handle_compaction(event: AgentEvent, corpus: ProjectCorpus) -> None:
    event.session.reset_context()


def _handle_prompt(event: AgentEvent, corpus: ProjectCorpus) -> None:
    from claude_memory.retrieval.prompt import Prompt

    event.session.start_turn(0)
    if not event.accepts_prompt_context:
        return
    text = event.get_string("prompt")
    if text.startswith("<hook_context>"):  # Gemini prepends the output of other start hooks.
        text = text.partition(_GEMINI_CONTEXT_END)[2]
    prompt = Prompt(text, corpus.root, event.relative_cwd)

    def send_passages(index: IndexReader) -> None:
        delivery.send_for_prompt(event, delivery.select_for_prompt(event, index, prompt))

    _send_memory(event, corpus, send_passages)


def _handle_tool_call(event: AgentEvent, corpus: ProjectCorpus) -> None:
    from claude_memory.text.command_actions import is_irreversible
    from claude_memory.text.shell import parse_command_line

    commands = parse_command_line(agent_tools.get_command_line(event))

    def hold_command(index: IndexReader) -> None:
        if not is_setting_enabled(index, "hold_commands"):
            return
        _record_loaded_files(event, index, corpus.root)
        if reason := delivery.build_hold_reason(event, index, commands):
            event.specific_output = {
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }

    if any(map(is_irreversible, commands)):
        corpus.query_index(hold_command)


def _handle_tool_result(event: AgentEvent, corpus: ProjectCorpus) -> None:
    from claude_memory.text.shell import parse_command_line

    # Cursor has no prompt hook here, but its generation id changes with each prompt.
    if generation_id := event.get_string("generation_id"):
        turn_key = hash_text(generation_id)
        if not event.session.has_value(SEEN_THIS_TURN, turn_key):
            event.session.start_turn(0)
            event.session.add_values(SEEN_THIS_TURN, [turn_key])
    commands = parse_command_line(agent_tools.get_command_line(event))
    paths = [*agent_tools.list_project_paths(event), *delivery.list_command_paths(event, commands)]
    error_text = agent_tools.get_error_text(event) if commands else ""

    def send_passages(index: IndexReader) -> None:
        delivery.send_for_tool_result(event, index, paths, commands, error_text)

    _send_memory(event, corpus, send_passages)


def _send_memory(
    event: AgentEvent, corpus: ProjectCorpus, send_passages: Callable[[IndexReader], None]
) -> None:
    """Call `send_passages`. Add the introduction and the outline if the model lacks them."""
    needs_introduction = event.session.add_if_new(IN_CONTEXT, _INTRODUCED)

    def send_all(index: IndexReader) -> None:
        if not needs_introduction:
            send_passages(index)
        else:
            loaded_paths = _record_loaded_files(event, index, corpus.root)
            _append_preamble(event, index)
            event.run_isolated("the project log", send_project_log, corpus)
            send_passages(index)
            append_outline(event, index, loaded_paths)  # Last, because it adapts its size.
        for problem in index.metadata.problems:
            event.report_problem(problem)

    corpus.query_index(send_all)


def _append_preamble(event: AgentEvent, index: IndexReader) -> None:
    if event.accepts_prompt_context:
        usage = '`claude_memory search "words"` finds others'
    else:
        usage = '`claude_memory route --prompt "the task"` finds those that a task needs'
    event.append_preamble(
        f"Passages of this project's memory arrive as PATH:START-END entries when they match the "
        f"work{event.format_root_hint()}, and {usage}."
    )
    if authorities := "; ".join(map(", ".join, get_authority_order(index).values())):
        event.append_preamble(f"Authority, highest first: {authorities}")
    if mandatory_paths := list_mandatory_paths(index):
        event.append_preamble(format_mandatory_files(mandatory_paths))


def _record_loaded_files(event: AgentEvent, index: IndexReader, root: str) -> list[str]:
    """Record the text of the files that the agent loads by itself, and return their paths."""
    paths = _list_loaded_paths(event.agent_name, index, root)
    event.session.add_values(IN_CONTEXT, index.get_digests(paths))
    return paths


def _list_loaded_paths(agent_name: str, index: IndexReader, root: str) -> list[str]:
    agents_path = os.path.join(root, "AGENTS.md")
    has_agents_file = os.path.isfile(agents_path)
    match agent_name:
        case "codex":
            is_whole = has_agents_file and os.path.getsize(agents_path) <= CODEX_FILE_BYTES
            is_overridden = os.path.exists(os.path.join(root, "AGENTS.override.md"))
            return ["AGENTS.md"] if is_whole and not is_overridden else []
        case "copilot":
            paths = [
                file.path for file in index.list_startup_and_mandatory_files() if file.startup_load
            ]
            if ".claude/CLAUDE.md" in paths:  # It skips this file, and so some of the imports.
                paths = []
            return [*_COPILOT_FILES, *paths]
        case "cursor":
            return ["AGENTS.md"]
        case "gemini":
            return ["GEMINI.md"]
        case "opencode":
            return ["AGENTS.md" if has_agents_file else "CLAUDE.md"]
    return []


_HANDLERS = {
    "SessionStart": _handle_session_start,
    "PreCompact": _handle_compaction,
    "UserPromptSubmit": _handle_prompt,
    "PreToolUse": _handle_tool_call,
    "PostToolUse": _handle_tool_result,
}
