"""SubagentStart: gives a subagent the outline and the mandatory files."""

from claude_memory.hooks.event import HookEvent
from claude_memory.hooks.preamble import append_preamble


def handle_event(event: HookEvent) -> None:
    if event.corpus and event.claim_event():
        event.corpus.query_index(lambda index: append_preamble(event, index))
