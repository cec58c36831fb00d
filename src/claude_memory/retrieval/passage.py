"""A retrieved passage, with its scores and the reasons for them."""

from claude_memory.storage.rows import PassageRow
from claude_memory.storage.schema import HISTORY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Sequence
    from typing import Any

    from claude_memory.storage.metadata import MentionRow
    from claude_memory.storage.reader import IndexReader

ENTRY_OVERHEAD_CHARS = 70  # The typical length of a `PATH:START-END heading` line.


class Passage(PassageRow):
    def __init__(self, row: tuple[Any, ...]) -> None:
        super().__init__(row)
        self.score = 0.0
        self.evidence_score = 0.0  # The part of `score` that depends on the conversation.
        self.probability = 1.0  # That the task needs it. An unranked passage is certain.
        self.lexical_score = 0.0  # These two compare it with the prompt.
        self.semantic_score: float | None = None
        self.query_terms: Sequence[str] = ()
        self.trigger: str | None = None  # Describes the trigger that matched.
        self.evidence_labels: list[str] = []  # The other evidence that raised its score.
        self.cause = "prompt"  # What selected it, for `stats`: prompt, path or command.
        self.is_quoted = False
        self.root = ""  # The directory that its paths are relative to.
        self.file_mentions: Sequence[MentionRow] = ()  # The paths that its file names.

    @property
    def matched_terms(self) -> list[str]:
        padded_terms = f" {self.context_terms} {self.terms} "
        return [term for term in self.query_terms if f" {term} " in padded_terms]

    @property
    def reasons(self) -> list[str]:
        reasons = []
        if self.matched_terms:
            reasons.append(f"words {', '.join(self.matched_terms)}")
        if self.semantic_score is not None:
            reasons.append(f"meaning {self.semantic_score:.2f}")
        if self.trigger:
            reasons.append(self.trigger)
        return reasons + self.evidence_labels

    @property
    def is_history(self) -> bool:
        return self.partition == HISTORY

    @property
    def quote_chars(self) -> int:
        """The approximate length of its entry when it is quoted."""
        if self.text is None:
            return self.char_count + ENTRY_OVERHEAD_CHARS
        return len(self.text) + 2 * self.text.count("\n") + ENTRY_OVERHEAD_CHARS

    def is_continuation_of(self, other: Passage) -> bool:
        """Return whether it directly follows `other` in the same section."""
        is_same_section = self.path == other.path and self.heading == other.heading
        return is_same_section and 0 < self.start - other.end <= 2

    def as_json(self, *, explain: bool = False) -> dict[str, object]:
        fields: dict[str, object] = {
            "path": self.path,
            "start": self.start,
            "end": self.end,
            "heading": self.heading,
            "module": self.module,
            "authority": self.authority,
            "history": self.is_history,
            "score": round(self.score, 2),
            "text": self.text,
        }
        if explain:
            fields["why"] = self.reasons
        return fields


def load_passages(
    index: IndexReader, chunk_ids: Iterable[int], preferred_file_ids: Container[int] = ()
) -> list[Passage]:
    """Return one occurrence of each chunk: from `preferred_file_ids`, then by precedence."""
    occurrences = index.get_passages(chunk_ids, Passage)
    occurrences.sort(key=lambda passage: passage.file_id not in preferred_file_ids)
    passages: dict[int, Passage] = {}
    # Without the root, a mentioned path cannot be confirmed as missing.
    mentions_by_file = index.metadata.mentioned_paths if index.root else None
    for passage in occurrences:
        if mentions_by_file:
            passage.root = index.root
            passage.file_mentions = mentions_by_file.get_mentions(passage.path)
        passages.setdefault(passage.chunk_id, passage)
    return list(passages.values())


def remove_duplicates(passages: Iterable[Passage]) -> list[Passage]:
    """Keep the first of `passages` with each text."""
    first_by_digest: dict[str, Passage] = {}
    for passage in passages:
        first_by_digest.setdefault(passage.digest, passage)
    return list(first_by_digest.values())
