"""Selects the passages for what an agent does: the paths it uses and the commands it runs."""

from claude_memory.retrieval.evidence import (
    MAX_OUTPUT_CHARS,
    extract_output_evidence,
    extract_path_evidence,
    get_best_ids,
)
from claude_memory.retrieval.selection import apply_budget, select_likely_passages, sort_for_reading
from claude_memory.retrieval.triggers import (
    TriggerMatch,
    match_keyword_triggers,
    match_path_triggers,
)
from claude_memory.storage.schema import CURRENT
from claude_memory.text.tokenizer import extract_terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from claude_memory.retrieval.passage import Passage
    from claude_memory.retrieval.ranking import Ranking
    from claude_memory.storage.reader import IndexReader
    from claude_memory.text.shell import SimpleCommand

TURN_CHARS = 4_500  # For the ranked passages of all tool events of one turn.
MIN_PROBABILITY = 0.0055  # Per 1,000 characters.
MIN_EVIDENCE_SCORE = 1.5
MAX_TRIGGERED_CHARS = 7_000  # Per event.
# A path trigger delivers a file or section up to this size whole, and the best of a larger one.
MAX_WHOLE_CHARS, PARTIAL_CHARS = 5_000, 1_200
MAX_TRIGGERS, MAX_TRIGGER_CHUNKS = 16, 40
MIN_SCOPE_FILES = 3
MAX_PATHS, MAX_COMMANDS = 4, 8
TRIGGER_SCORE = 1.0
MAX_NAMING_CODE_SPANS = 4  # A passage with more is a listing, not a statement about one file.
MIN_ERROR_SCORE = 9.0  # BM25: about three rare terms of the error.


class ToolRouter:
    def __init__(
        self, index: IndexReader, ranking: Ranking, is_new: Callable[[Passage], bool]
    ) -> None:
        self._index = index
        self._ranking = ranking
        self._is_new = is_new
        self._command_rules: list[Passage] = []
        self._trigger_groups: list[tuple[str, list[int]]] = []  # A label and its chunk ids.
        self._triggered_file_ids: set[int] = set()
        self._file_mention_ids: set[int] = set()
        self._directory_mention_ids: set[int] = set()
        self._has_paths = False
        self.has_evidence = False

    def add_paths(self, paths: Sequence[str]) -> None:
        """Add files that the agent read or wrote, relative to the project root."""
        for path in paths[:MAX_PATHS]:
            evidence = extract_path_evidence(self._index, path)
            self._ranking.add_evidence(evidence)
            self._file_mention_ids |= evidence.file_mention_ids
            self._directory_mention_ids |= evidence.directory_mention_ids
            self._has_paths = self.has_evidence = True
        self._add_trigger_matches(match_path_triggers(self._index, paths))

    def add_commands(self, commands: Sequence[SimpleCommand]) -> None:
        """Add commands that the agent ran, with the rules of the actions that usually follow."""
        from claude_memory.retrieval.command_rules import match_commands

        evidence, rules = match_commands(self._index, commands[:MAX_COMMANDS])
        self._command_rules += rules
        if evidence:
            self._ranking.add_evidence(evidence)
            self.has_evidence = True

    def add_error(self, error_text: str) -> None:
        """Add the output of a failed command, which can match a `when` phrase or a passage."""
        evidence = extract_output_evidence(self._index, error_text, "error output")
        self._ranking.add_evidence(evidence)
        self.has_evidence = True
        terms = extract_terms(error_text[-MAX_OUTPUT_CHARS:])
        self._add_trigger_matches(match_keyword_triggers(self._index, terms))
        scores = evidence.features["lexical"]
        best_ids = [n for n in get_best_ids(scores, 1) if scores[n] >= MIN_ERROR_SCORE]
        self._trigger_groups.append(("matches the error", best_ids))

    def select_passages(self, directory: str, max_chars: int) -> list[Passage]:
        """Return what the triggers require, and up to `max_chars` of what has become likely."""
        ranked = self._rank_passages(directory)
        triggered = [*self._command_rules, *self._select_triggered(ranked)]
        selected = apply_budget(filter(self._is_new, triggered), MAX_TRIGGERED_CHARS)
        max_chars -= sum(passage.quote_chars for passage in selected)
        digests = {passage.digest for passage in selected}
        best_statement = next(filter(self._is_statement_about_file, ranked), None)
        candidates = [p for p in ranked if p.digest not in digests and self._is_new(p)]
        if best_statement and best_statement in candidates and max_chars > 0:
            candidates.remove(best_statement)
            selected += apply_budget([best_statement], max_chars)
            max_chars -= best_statement.quote_chars
        candidates = [p for p in candidates if p.evidence_score >= MIN_EVIDENCE_SCORE]
        selected += select_likely_passages(candidates, max_chars, MIN_PROBABILITY)
        return sort_for_reading(selected)

    def _add_trigger_matches(self, matches: list[TriggerMatch]) -> None:
        for group in _group_by_scope(matches)[:MAX_TRIGGERS]:
            chunk_ids = [n for match in group for n in match.list_chunk_ids(self._index)]
            self._ranking.add_scores("trigger", dict.fromkeys(chunk_ids, TRIGGER_SCORE))
            self._trigger_groups.append((group[0].label, chunk_ids))
            self._triggered_file_ids.update(match.file_id for match in group)
            self.has_evidence = True

    def _rank_passages(self, directory: str) -> list[Passage]:
        if not self.has_evidence:
            return []
        chunk_ids = {
            chunk_id
            for _, chunk_ids in self._trigger_groups
            for chunk_id in chunk_ids[:MAX_TRIGGER_CHUNKS]
        }
        chunk_ids |= self._file_mention_ids | self._directory_mention_ids
        ranked = self._ranking.rank_passages(directory, chunk_ids, self._triggered_file_ids)
        for passage in ranked:
            passage.cause = "path" if self._has_paths else "command"
        return [passage for passage in ranked if passage.partition == CURRENT]

    def _is_statement_about_file(self, passage: Passage) -> bool:
        """Return whether `passage` names the file, or states a rule for its directory."""
        if passage.code_span_count > MAX_NAMING_CODE_SPANS:
            return False
        if passage.chunk_id in self._directory_mention_ids and passage.rule_word_count:
            return True
        return passage.chunk_id in self._file_mention_ids

    def _select_triggered(self, ranked: list[Passage]) -> list[Passage]:
        groups = []
        for label, chunk_ids in self._trigger_groups:
            passages = [passage for passage in ranked if passage.chunk_id in chunk_ids]
            for passage in passages:
                passage.trigger = label
            if sum(passage.char_count for passage in passages) > MAX_WHOLE_CHARS:
                if len({passage.file_id for passage in passages}) >= MIN_SCOPE_FILES:
                    # A scope says nothing about which of its files is needed.
                    passages = [p for p in passages if p.evidence_score >= MIN_EVIDENCE_SCORE]
                passages = apply_budget(passages, PARTIAL_CHARS)
            if passages:
                groups.append(passages)
        groups.sort(key=lambda passages: -passages[0].score)  # They may not all fit.
        return [passage for passages in groups for passage in passages]


def _group_by_scope(matches: list[TriggerMatch]) -> list[list[TriggerMatch]]:
    """Treat files that share a pattern as one, since it then names their scope, not a topic."""
    files_by_pattern: dict[str, list[TriggerMatch]] = {}
    for match in matches:
        if match.pattern and not match.section_term:
            files_by_pattern.setdefault(match.pattern, []).append(match)
    scopes = [files for files in files_by_pattern.values() if len(files) >= MIN_SCOPE_FILES]
    scoped_matches = {match for files in scopes for match in files}
    return [[match] for match in matches if match not in scoped_matches] + scopes
