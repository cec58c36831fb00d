"""Auto-memory in the hooks. For a project with no notes, it only looks for the directory."""

import os

from claude_memory.claude_code.auto_memory_directory import INDEX_NAME, AutoMemoryLocation
from claude_memory.core.paths import get_file_signature, hash_text
from claude_memory.hooks.session_state import REPORTED, SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.auto_memory.corpus import AutoMemoryCorpus
    from claude_memory.hooks.event import HookEvent
    from claude_memory.retrieval.prompt import Prompt

TITLE = "From your auto-memory notes, which were true when they were written:"


def send_auto_memory(event: HookEvent, prompt: Prompt) -> None:
    """Quote the notes that match `prompt`."""
    if corpus := _open_corpus(event):
        passages = corpus.find_passages(prompt)
        for passage in passages:
            passage.path = os.path.join(corpus.root, passage.path)
        if new_passages := event.session.filter_unsent(passages):
            event.send_passages(TITLE, new_passages, _load_session(event, corpus))


def start_auto_memory(event: HookEvent) -> None:
    """Allow notes to be quoted again after a compaction, and start indexing early."""
    if corpus := _open_corpus(event):
        if event.has_lost_context:
            _load_session(event, corpus).reset_context()
        if not os.path.exists(corpus.index_path):
            corpus.index_in_background()


def _open_corpus(event: HookEvent) -> AutoMemoryCorpus | None:
    if event.get_string("agent_id"):
        return None
    location = AutoMemoryLocation(os.path.realpath(event.start_directory or event.cwd))
    if not (location.is_enabled and _has_notes(location)):
        return None
    from claude_memory.auto_memory.corpus import AutoMemoryCorpus

    corpus = AutoMemoryCorpus(os.path.realpath(location.directory))
    return corpus if _is_trusted(event, corpus, location) else None


def _load_session(event: HookEvent, corpus: AutoMemoryCorpus) -> SessionState:
    """This state is separate from the project's, since even a note's hash stays out of that."""
    return SessionState(corpus.state_directory, event.session_key)


def _is_trusted(event: HookEvent, corpus: AutoMemoryCorpus, location: AutoMemoryLocation) -> bool:
    """Run the git check once per conversation, and again if the settings change."""
    if not (location.settings_path and location.is_set_by_project):
        return True
    session = _load_session(event, corpus)
    signature = get_file_signature(location.settings_path)
    trust_key = "trusted-" + hash_text(f"{location.settings_path} {signature}")
    if session.add_if_new(REPORTED, trust_key) and not location.is_untrusted():
        session.add_values(REPORTED, [trust_key])
    return session.has_value(REPORTED, trust_key)


def _has_notes(location: AutoMemoryLocation) -> bool:
    """The client creates an empty directory for every project that it is started in."""
    if os.path.isfile(os.path.join(location.directory, INDEX_NAME)):
        return True
    try:
        return not location.settings_path and bool(os.listdir(location.directory))
    except OSError:
        return False
