"""Finds the files and sections whose written `when`, `keywords` or `paths` triggers match."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from claude_memory.storage.reader import IndexReader


class TriggerMatch:
    """A file, or one section of it if `section_term` is not empty."""

    def __init__(self, file_id: int, section_term: str, label: str, pattern: str = "") -> None:
        self.file_id = file_id
        self.section_term = section_term
        self.label = label
        self.pattern = pattern  # The regular expression that matched a path.

    def list_chunk_ids(self, index: IndexReader) -> list[int]:
        if not self.section_term:
            return index.get_file_chunk_ids(self.file_id)
        postings = index.get_postings([self.section_term])
        return [chunk_id for _, _, chunk_ids, _ in postings for chunk_id in chunk_ids]


def match_keyword_triggers(index: IndexReader, terms: Sequence[str]) -> list[TriggerMatch]:
    """Return a match for each keyword or `when` phrase whose terms are all in `terms`."""
    present_terms = set(terms)
    matches = {}
    for file_id, section_term, phrase_terms, keyword in index.get_keywords(present_terms):
        if present_terms.issuperset(phrase_terms.split()):
            label = f'keyword "{keyword}"'
            matches[file_id, section_term] = TriggerMatch(file_id, section_term, label)
    return list(matches.values())


def match_path_triggers(
    index: IndexReader, paths: Sequence[str], *, is_client_pattern: bool = False
) -> list[TriggerMatch]:
    """Return a match for each set of patterns that one of `paths` matches.

    With `is_client_pattern`, use the patterns for which Claude Code loads a file by itself.
    """
    matches = {}
    for path in paths:
        matching_patterns = {}
        patterns = index.get_path_patterns(path.lower(), is_client_pattern=is_client_pattern)
        for file_id, section_term, regex, is_negated in patterns:
            import re  # Costs a third of an interpreter start, and most events never get here.

            if re.search(regex, path.lower()):
                # The last match decides.
                matching_patterns[file_id, section_term] = "" if is_negated else regex
        for key, pattern in matching_patterns.items():
            if pattern:
                matches[key] = TriggerMatch(*key, f"path hint for {path}", pattern)
    return list(matches.values())
