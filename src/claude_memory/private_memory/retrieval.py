"""Retrieves private passages for a prompt, in stages that exit early. On the prompt path."""

import os

from claude_memory.private_memory import home
from claude_memory.private_memory.entry_metadata import EntryMetadata
from claude_memory.private_memory.prompt_intent import PromptIntent
from claude_memory.retrieval.passage import Passage, load_passages
from claude_memory.retrieval.prompt import Prompt
from claude_memory.retrieval.prompt_router import select_passages
from claude_memory.retrieval.query import estimate_word_count
from claude_memory.retrieval.search import search_passages
from claude_memory.retrieval.selection import apply_budget
from claude_memory.storage.reader import IndexCorruptError, IndexReader
from claude_memory.storage.schema import CURRENT
from claude_memory.text.tokenizer import extract_terms, stem_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from claude_memory.text.shell import SimpleCommand


MAX_RESUMES = 3
MAX_TOPIC_MATCHES = 4
MAX_DETAILS = 2
MAX_CANDIDATES = 50
MAX_QUOTED_CHARS = 3_000
MIN_PREFERENCE_WORDS = 2


def query_private_index[T](root: str, query: Callable[[IndexReader], T]) -> T:
    """Call `query` on the index at `root`, which is rebuilt if absent, outdated or corrupt."""
    index = None
    if not os.path.islink(f"{root}/{home.CACHE_DIRECTORY}"):
        index = IndexReader.open(home.get_search_index_path(root))
    try:
        if index and index.metadata.fingerprint == home.compute_fingerprint(root):
            return query(index)
    except IndexCorruptError:
        pass
    from claude_memory.private_memory.index_builder import rebuild_index

    return query(rebuild_index(root))


def retrieve_private_passages(
    root: str, prompt: Prompt, working_directory: str
) -> PrivateRetrieval:
    return query_private_index(
        root, lambda index: PrivateRetrieval(index, prompt, working_directory)
    )


class PrivateRetrieval:
    """The result of one search. `kind` is None if the prompt needs no private memory."""

    def __init__(self, index: IndexReader, prompt: Prompt, working_directory: str) -> None:
        self._index = index
        self._prompt = prompt
        self._working_directory = working_directory
        self._intent = PromptIntent(prompt)
        self._entries = [EntryMetadata(**values) for values in index.metadata.private_entries]
        self.has_unread_files: bool = index.metadata.has_unread_files
        self.kind = self._intent.kind
        self.stages = ["need"]  # The names of the stages that ran.
        self.messages: list[str] = []  # About omitted entries.
        matches = [] if prompt.is_machine_notice else self._find_passages()
        # The model needs approval to read the home, so a location without text is useless.
        self.passages = [
            passage for passage in apply_budget(matches, MAX_QUOTED_CHARS) if passage.is_quoted
        ]
        omitted_count = len({passage.digest for passage in matches}) - len(self.passages)
        if omitted_count:
            self.messages.append(
                f"{omitted_count} more did not fit (`claude_memory private list`)."
            )

    def _find_passages(self) -> list[Passage]:
        alias_matches = self._find_referenced_entries(by_alias=True)
        referenced = alias_matches or self._find_referenced_entries(by_alias=False)
        if not self.kind and not referenced:
            return self._route_preferences()
        self.stages += ["kind", "alias"]
        if not alias_matches:
            self.stages.append("index")
        if self.kind == "resume":
            return self._load_summaries(self._select_resumes(referenced) + referenced)
        if not referenced:
            return self._search_requested_kind()
        referenced = [entry for entry in referenced if entry.kind == self.kind] or referenced
        self.kind = self.kind or referenced[0].kind
        summaries = self._load_summaries(referenced)
        return summaries + self._find_details(referenced, summaries)

    def _route_preferences(self) -> list[Passage]:
        """Return the preferences that apply to the task, ranked as project memory is."""
        if not any(entry.kind == "preference" for entry in self._entries):
            return []
        # Preferences meet the prompts of every project, so one shared word is no evidence.
        matches = [
            passage
            for passage in select_passages(self._index, self._prompt).passages
            if passage.partition == CURRENT
            and (
                passage.trigger
                or estimate_word_count(passage.matched_terms) >= MIN_PREFERENCE_WORDS
            )
        ]
        if not matches:
            return []
        self.kind = "preference"
        self.stages.append("ranking")
        return prepend_summaries(self._index, matches)

    def _find_referenced_entries(self, *, by_alias: bool) -> list[EntryMetadata]:
        is_reference = self._intent.is_entry_reference
        referenced = []
        for entry in self._entries:
            phrases = entry.alias_phrases if by_alias else entry.name_phrases
            if any(is_reference(phrase, entry.kind, is_alias=by_alias) for phrase in phrases):
                referenced.append(entry)
        return [entry for entry in referenced if not entry.is_stale]

    def _select_resumes(self, referenced: list[EntryMetadata]) -> list[EntryMetadata]:
        """Return the nearest, then newest, resumes. Each must mention any `referenced` entries."""
        all_resumes = [entry for entry in self._entries if entry.kind == "resume"]
        resumes = [entry for entry in all_resumes if not entry.is_stale]
        self._report_omitted_resumes(len(all_resumes) - len(resumes), "stale")
        self._report_omitted_resumes(self._index.metadata.hidden_resume_count, "high-sensitivity")
        if referenced:
            phrases = [phrase for entry in referenced for phrase in entry.name_phrases]
            resumes = [entry for entry in resumes if any(map(entry.has_phrase, phrases))]
        project_root = home.find_project_root(self._working_directory)
        resumes.sort(key=lambda entry: entry.date, reverse=True)
        resumes.sort(key=lambda entry: _compute_project_distance(entry, project_root))
        return resumes[:MAX_RESUMES]

    def _report_omitted_resumes(self, count: int, reason: str) -> None:
        if count:
            noun = "entry" if count == 1 else "entries"
            self.messages.append(
                f"Not shown: {count} {reason} resume {noun} (`claude_memory private resume list`)."
            )

    def _search_requested_kind(self) -> list[Passage]:
        """Select low-sensitivity entries by category, else by topic, else all unarchived ones."""
        entries = [
            entry
            for entry in self._entries
            if entry.kind == self.kind and entry.sensitivity == "low"
        ]
        in_category = [entry for entry in entries if self._intent.has_phrase(entry.category_phrase)]
        if in_category:
            return self._load_summaries(in_category)
        if topic_terms := self._intent.extract_topic_terms():
            self.stages += ["summary", "detail"]
            matches = self._search_entries(entries, topic_terms)[:MAX_TOPIC_MATCHES]
            return prepend_summaries(self._index, matches)
        unarchived = [entry for entry in entries if entry.category_phrase != stem_word("archive")]
        return self._load_summaries(unarchived)

    def _load_summaries(self, entries: list[EntryMetadata]) -> list[Passage]:
        if entries:
            self.stages.append("summary")
        return _load_in_order(
            self._index, [entry.chunk_ids[0] for entry in entries[:MAX_CANDIDATES]]
        )

    def _find_details(
        self, entries: list[EntryMetadata], summaries: list[Passage]
    ) -> list[Passage]:
        """Return the passages of `entries` that the prompt needs in addition to `summaries`."""
        if self._intent.is_full_detail_request:
            details = _load_in_order(
                self._index,
                [chunk_id for entry in entries for chunk_id in entry.chunk_ids[1:MAX_CANDIDATES]],
            )
        else:
            covered_terms = {term for passage in summaries for term in _get_term_set(passage)}
            for entry in entries:
                covered_terms.update(" ".join(entry.alias_phrases).split())
            topic_terms = self._intent.extract_topic_terms()
            uncovered_terms = [term for term in topic_terms if term not in covered_terms]
            details = self._search_entries(entries, uncovered_terms)[:MAX_DETAILS]
        if details:
            self.stages.append("detail")
        return details

    def _search_entries(self, entries: list[EntryMetadata], terms: list[str]) -> list[Passage]:
        """Return the passages of `entries` that contain enough of `terms`, best first."""
        if not entries or not terms:
            return []
        chunk_ids = {chunk_id for entry in entries for chunk_id in entry.chunk_ids}
        min_match_count = 1 if len(terms) <= 4 else 2
        return [
            passage
            for passage in search_passages(self._index, self._prompt, MAX_CANDIDATES)
            if passage.chunk_id in chunk_ids
            and len(_get_term_set(passage).intersection(terms)) >= min_match_count
        ]


def prepend_summaries(index: IndexReader, matches: list[Passage]) -> list[Passage]:
    """Put its entry's summary before each of `matches`, which may be a replaced summary."""
    summary_ids = {
        chunk_id: entry["chunk_ids"][0]
        for entry in index.metadata.private_entries
        for chunk_id in entry["chunk_ids"]
    }
    chunk_ids = []
    for passage in matches:
        chunk_ids += [summary_ids[passage.chunk_id], passage.chunk_id]
    passages = {passage.chunk_id: passage for passage in _load_in_order(index, chunk_ids)}
    passages.update((passage.chunk_id, passage) for passage in matches)  # These have scores.
    return list(passages.values())


def select_command_preferences(
    index: IndexReader, commands: Sequence[SimpleCommand]
) -> list[Passage]:
    """Return the preferences about `commands`, and about the actions that usually follow."""
    from claude_memory.retrieval.command_rules import match_commands

    _, matches = match_commands(index, commands)
    return apply_budget(prepend_summaries(index, matches), MAX_QUOTED_CHARS)


def _load_in_order(index: IndexReader, chunk_ids: list[int]) -> list[Passage]:
    passages = load_passages(index, chunk_ids)
    return sorted(passages, key=lambda passage: chunk_ids.index(passage.chunk_id))


def _compute_project_distance(resume: EntryMetadata, project_root: str) -> int:
    """Rank how closely `resume` belongs to `project_root`, from 0 (saved there) to 3."""
    if resume.project_root == project_root:
        return 0
    if resume.project_root:
        is_ancestor = project_root.startswith(os.path.join(resume.project_root, ""))
        return 1 if is_ancestor else 3
    project_name = os.path.basename(project_root).replace("-", " ").replace("_", " ")
    return 2 if resume.has_phrase(" ".join(extract_terms(project_name))) else 3


def _get_term_set(passage: Passage) -> set[str]:
    return set(extract_terms(f"{passage.heading} {passage.text}"))
