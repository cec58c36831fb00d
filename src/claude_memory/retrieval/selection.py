"""Decides which ranked passages are quoted, and which are only pointed to."""

from claude_memory.retrieval.passage import Passage, remove_duplicates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MAX_POINTERS = 5
MIN_POINTER_PROBABILITY = 0.02


def select_likely_passages(
    passages: Iterable[Passage], max_chars: int, min_probability: float
) -> list[Passage]:
    """Quote the passages with the highest probability per character, within `max_chars`.

    `min_probability` is per 1,000 characters.
    """
    candidates = [
        passage
        for passage in remove_duplicates(passages)
        if 1000 * passage.probability >= min_probability * passage.quote_chars
    ]
    candidates.sort(key=lambda passage: passage.quote_chars / (passage.probability + 1e-12))
    return apply_budget(candidates, max_chars, includes_first=False)


def apply_budget(
    passages: Iterable[Passage], max_chars: int, *, includes_first: bool = True
) -> list[Passage]:
    """Return `passages`, in order, that fit in `max_chars`, and mark them as quoted.

    A passage that has not been scanned for secrets has no text, so it becomes a pointer.
    """
    selected: list[Passage] = []
    for passage in remove_duplicates(passages):
        if passage.quote_chars <= max_chars or (includes_first and not selected):
            max_chars -= passage.quote_chars
            passage.is_quoted = passage.text is not None
            selected.append(passage)
    return selected


def select_pointers(candidates: Iterable[Passage], selected: list[Passage]) -> list[Passage]:
    """Return the best of `candidates` that are not in `selected`, as unquoted entries."""
    available_count = MAX_POINTERS - sum(not passage.is_quoted for passage in selected)
    digests = {passage.digest for passage in selected}
    locations = {(passage.file_id, passage.start) for passage in selected}
    pointers: list[Passage] = []
    for passage in remove_duplicates(candidates):
        location = passage.file_id, passage.start  # The excerpts of a long line share one.
        if len(pointers) >= available_count or passage.digest in digests or location in locations:
            continue
        if passage.trigger or passage.probability >= MIN_POINTER_PROBABILITY:
            locations.add(location)
            pointers.append(passage)
    return pointers


def sort_for_reading(passages: Iterable[Passage]) -> list[Passage]:
    """Sort current text before history, quotations before pointers, and then by score."""
    return sorted(
        remove_duplicates(passages),
        key=lambda p: (p.is_history, not p.is_quoted, -round(p.score, 1), p.precedence),
    )
