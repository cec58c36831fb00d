"""SessionStart: reports problems to the user, and gives the model the log and the outline."""

from claude_memory.core.runtime_directory import is_interrupted
from claude_memory.hooks.auto_memory import start_auto_memory
from claude_memory.hooks.event import HookEvent
from claude_memory.hooks.preamble import append_preamble
from claude_memory.hooks.private_memory import start_private_memory
from claude_memory.hooks.project_log import send_project_log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.project.corpus import ProjectCorpus
    from claude_memory.storage.reader import IndexReader


def handle_event(event: HookEvent) -> None:
    if not event.claim_event():
        return
    if event.corpus:
        if event.has_lost_context:
            event.session.reset_context()
        # The log is first, because the outline adapts to the remaining capacity.
        event.run_isolated("the project log", send_project_log, event.corpus)
        event.run_isolated("project memory", _start_project_memory, event.corpus)
    event.run_isolated("auto-memory", start_auto_memory)
    event.run_isolated("private memory", start_private_memory)


def _start_project_memory(event: HookEvent, corpus: ProjectCorpus) -> None:
    def introduce_memory(index: IndexReader) -> None:
        append_preamble(event, index)
        for problem in [*index.metadata.problems, index.metadata.oversized_root_message]:
            if problem:
                event.report_problem(problem)

    corpus.query_index(introduce_memory)
    if is_interrupted(corpus.state_directory):
        event.report_problem("a command was interrupted; `claude_memory status` recovers from that")
