"""The search corpus of auto-memory notes. The prompt hook imports this module."""

import os

from claude_memory.claude_code.auto_memory_directory import INDEX_NAME, create_state_directory
from claude_memory.core.c_modules import allocate_lock, start_new_thread
from claude_memory.core.paths import resolve_within
from claude_memory.indexing.corpus import Corpus
from claude_memory.private_memory import home as private_home
from claude_memory.retrieval.prompt_router import select_passages
from claude_memory.storage.schema import SCANNED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.indexing.inventory import FileInventory
    from claude_memory.retrieval.passage import Passage
    from claude_memory.retrieval.prompt import Prompt
    from claude_memory.storage.reader import IndexReader

# A large directory or the secret scanner's first run must not delay the prompt's other memory.
TIMEOUT_SECONDS = 3
_PROJECT_MEMORY_PREFIXES = (
    "active/", "inbox/", "archive/", "active_memory_log.md", "permanent_archive.md",
    "directive_contract.md", "CLAUDE_MEMORY.md",
)  # fmt: skip


def list_note_paths(inventory: FileInventory) -> list[str]:
    """Return the notes in `inventory`, without project or private memory in the same directory."""
    excluded_prefixes = _PROJECT_MEMORY_PREFIXES if inventory.watch_path("manifest.json") else ()
    private_directory = private_home.find_home()
    paths = []
    for path in inventory.list_markdown_files(""):
        if path.lower() == INDEX_NAME.lower() or path.startswith(excluded_prefixes):
            continue
        if private_directory and _is_private(private_directory, inventory.root, path):
            continue
        paths.append(path)
    return paths


def _is_private(private_directory: str, root: str, path: str) -> bool:
    relative_path = resolve_within(private_directory, os.path.join(root, path))
    if relative_path is None:
        return False
    if root != private_directory:
        return True
    if relative_path in (private_home.INDEX_FILE, private_home.ALIASES_FILE):
        return True
    return private_home.get_entry_kind(relative_path) != "note"


class AutoMemoryCorpus(Corpus):
    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._state_directory = create_state_directory(root)

    @property
    def state_directory(self) -> str:
        return self._state_directory

    def collect_sources(self, inventory: FileInventory) -> None:
        """Add the notes, and the lines of MEMORY.md that the client does not load."""
        index_path = inventory.resolve_file(INDEX_NAME)
        for path in list_note_paths(inventory):
            if inventory.resolve_file(path) != index_path:
                inventory.add_source(path, authority="auto-memory")
        if not index_path:
            return
        if line := _find_first_truncated_line(os.path.join(self.root, index_path)):
            inventory.add_source(index_path, authority="auto-memory", skipped_lines=line - 1)

    def find_passages(self, prompt: Prompt) -> list[Passage]:
        """Return the passages to quote for `prompt`, or none after TIMEOUT_SECONDS."""
        results: list[list[Passage] | Exception] = []
        search_lock = allocate_lock()

        def run_search() -> None:
            try:
                results.append(self._search_index(prompt))
            except Exception as error:  # Raised again in the calling thread.
                results.append(error)
            search_lock.release()

        search_lock.acquire()
        start_new_thread(run_search, ())
        if not search_lock.acquire(timeout=TIMEOUT_SECONDS):
            self.index_in_background()
            return []
        if isinstance(results[0], Exception):
            raise results[0]
        return results[0]

    def _search_index(self, prompt: Prompt) -> list[Passage]:
        """Return the matches for `prompt`, scanning for secrets first if one is unscanned."""

        def run_query(index: IndexReader) -> list[Passage]:
            return select_passages(index, prompt).passages

        passages = self.query_index(run_query)
        if any(passage.text is None for passage in passages):
            passages = self.query_index(run_query, SCANNED)
        return [passage for passage in passages if passage.is_quoted]


def _find_first_truncated_line(index_path: str) -> int | None:
    from claude_memory.claude_code.load_limit import measure_index_load
    from claude_memory.core.errors import UnreadableError
    from claude_memory.markdown.document import Document

    try:
        return measure_index_load(Document.from_path(index_path)).first_truncated_line
    except UnreadableError:
        return None  # `audit` reports it.
