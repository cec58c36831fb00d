"""UserPromptSubmit: sends the passages that this prompt needs, or nothing."""

import os

from claude_memory.hooks.auto_memory import send_auto_memory
from claude_memory.hooks.client_context import (
    append_mandatory_files,
    is_setting_enabled,
    list_lazily_loaded_paths,
    record_startup_files,
)
from claude_memory.hooks.delivery import select_for_prompt, send_for_prompt
from claude_memory.hooks.event import HookEvent
from claude_memory.hooks.private_memory import send_private_memory
from claude_memory.hooks.session_state import IN_CONTEXT
from claude_memory.hooks.transcript import Transcript, reset_after_rewind
from claude_memory.retrieval.formatting import format_notice
from claude_memory.retrieval.prompt import Prompt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.project.corpus import ProjectCorpus
    from claude_memory.storage.reader import IndexReader


def handle_event(event: HookEvent) -> None:
    root = event.corpus.root if event.corpus else ""
    prompt = Prompt(event.get_string("prompt"), root, event.relative_cwd)
    if not prompt.terms or prompt.is_machine_notice or not event.claim_event():
        return
    if event.corpus:
        event.run_isolated("project memory", _send_project_memory, event.corpus, prompt)
    event.run_isolated("auto-memory", send_auto_memory, prompt)
    send_private_memory(event, prompt)


def _send_project_memory(event: HookEvent, corpus: ProjectCorpus, prompt: Prompt) -> None:
    transcript = Transcript(event.get_string("transcript_path"))
    reset_after_rewind(event, transcript)
    event.session.start_turn(transcript.size)
    last_reply = transcript.read_last_reply()
    attached_paths = [
        path for path in prompt.attached_paths if os.path.isfile(os.path.join(corpus.root, path))
    ]

    def send_passages(index: IndexReader) -> None:
        record_startup_files(event, index)
        loaded_paths = [*attached_paths, *list_lazily_loaded_paths(index, attached_paths)]
        event.session.add_values(IN_CONTEXT, index.get_digests(loaded_paths))
        if passages := select_for_prompt(event, index, prompt, last_reply):
            append_mandatory_files(event, index)
            is_notice_enabled = is_setting_enabled(index, "notices")
            sent = send_for_prompt(event, passages)
            if sent and is_notice_enabled:
                event.notice = format_notice(sent)
        for problem in index.metadata.problems:
            event.report_problem(problem)

    corpus.query_index(send_passages)
