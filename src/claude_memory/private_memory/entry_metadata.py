"""What the search index stores about each private entry. On the prompt path."""

import time


class EntryMetadata:
    """Stored as the JSON object `vars(self)`. Not a dataclass, because that import is slow.

    A phrase is a sequence of stemmed terms joined by spaces.
    """

    def __init__(
        self,
        *,
        kind: str,
        sensitivity: str,
        alias_phrases: list[str],
        name_phrases: list[str],
        category_phrase: str,
        date: str,
        chunk_ids: list[int],
        stale_date: str = "",
        project_root: str = "",
        text_phrase: str = "",
    ) -> None:
        self.kind = kind
        self.sensitivity = sensitivity
        self.alias_phrases = alias_phrases
        self.name_phrases = name_phrases
        self.category_phrase = category_phrase  # A preference's category or a project's state.
        self.date = date
        self.chunk_ids = chunk_ids  # The summary, then the details.
        # The remaining attributes are set only for resume entries.
        self.stale_date = stale_date
        self.project_root = project_root
        self.text_phrase = text_phrase

    @property
    def is_stale(self) -> bool:
        return bool(self.stale_date) and self.stale_date < time.strftime("%Y-%m-%d")

    def has_phrase(self, phrase: str) -> bool:
        """Return whether the text of this resume entry contains `phrase`."""
        return f" {phrase} " in f" {self.text_phrase} "
