"""One line of the outline: a directory, a file or a range of lines. Hooks import this module."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.storage.rows import SectionRow

MAX_DESCRIPTION_CHARS = 240
HINT_CHARS = 130  # At detail 1. An author's hint gets more space than inferred topics.
MIN_UNTITLED_CHARS = 64
SHORT_HEADING_CHARS = 40  # A longer heading leaves less to describe.
CHARS_PER_FILE_NAME = 12
MAX_FILE_NAME_LIST_CHARS = 2400


class OutlineEntry:
    """`start` and `end` are None for a directory, and for a file that is not indexed yet."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.start: int | None = None
        self.end: int | None = None
        self.depth = 0  # 0 for a file or directory.
        self.heading = ""
        self.description = ""  # As much of `hint` or `topics` as the outline has space for.
        self.file_count = 0  # Nonzero for a directory.
        self.file_id = 0
        self.char_count = 0
        self.hint = ""
        self.topics = ""  # One per line.
        self.children: list[OutlineEntry] = []
        self.has_subsections = False
        self.is_expanded = False
        self.is_readme = False

    @classmethod
    def from_row(cls, path: str, row: SectionRow) -> OutlineEntry:
        entry = cls(path)
        entry.file_id, entry.depth = row.file_id, row.depth
        entry.start, entry.end, entry.char_count = row.start, row.end, row.char_count
        entry.heading, entry.hint, entry.topics = row.title, row.hint, row.topics
        entry.has_subsections = not row.depth  # Assumed, since its rows may never be loaded.
        return entry

    def as_json(self) -> dict[str, object]:
        return {
            "path": self.path,
            "start": self.start,
            "end": self.end,
            "depth": self.depth,
            "heading": self.heading,
            "description": self.description,
        }

    def list_visible_entries(self) -> list[OutlineEntry]:
        """Return this entry and its expanded descendants, in reading order."""
        entries = [self]
        if self.is_expanded:
            for child in self.children:
                entries += child.list_visible_entries()
        return entries

    def format_line(self, description: str | None = None) -> str:
        """Format the line. It never has the form `PATH:START-END`, which marks a quotation."""
        if description is None:
            description = self.description
        if self.depth:
            location = f"{' ' * self.depth}{self.start}-{self.end}"
        elif self.file_count:
            location = f"{self.path or './'} ({self.file_count} files)"
        elif self.end:
            location = f"{self.path} (lines {self.start}-{self.end})"
        else:
            location = self.path
        label = ": ".join(filter(None, [self.heading, description]))
        return f"{location} {label}".rstrip()

    def format_description(self, detail: float) -> str:
        """Describe the entry. The length grows with `detail` and with the size of its text."""
        if self.file_count:
            base_chars = min(CHARS_PER_FILE_NAME * self.file_count, MAX_FILE_NAME_LIST_CHARS)
            return _join_file_names(self.topics, int(detail * base_chars))
        hint = _truncate_words(self.hint, min(int(detail * HINT_CHARS), MAX_DESCRIPTION_CHARS))
        if self.is_expanded or hint != self.hint:
            return hint
        if hint and not self.has_subsections:
            return hint
        max_chars = min(int(detail * self._get_base_chars()), MAX_DESCRIPTION_CHARS)
        topics = _join_topics(self.topics, max_chars - len(hint))
        if hint and topics:
            return f"{hint} ({topics})"
        return hint or topics

    def _get_base_chars(self) -> float:
        """Return the length of the topic list at detail 1."""
        base_chars = float(self.char_count**0.5)
        if self.has_subsections:
            base_chars *= 2  # The topics are subheadings that have no lines of their own.
        if not self.heading:
            return max(base_chars, MIN_UNTITLED_CHARS)
        return base_chars - max(len(self.heading) - SHORT_HEADING_CHARS, 0) / 2


def merge_entries(entries: list[OutlineEntry]) -> OutlineEntry:
    """Return one entry for the consecutive siblings `entries`, described by their headings."""
    if len(entries) == 1:
        return entries[0]
    merged = OutlineEntry(entries[0].path)
    merged.depth, merged.start, merged.end = entries[0].depth, entries[0].start, entries[-1].end
    merged.char_count = sum(entry.char_count for entry in entries)
    merged.has_subsections = any(entry.heading for entry in entries)
    columns = [[entry.heading, *entry.topics.split("\n")] for entry in entries]
    topics = (topic for rank in range(8) for column in columns for topic in column[rank : rank + 1])
    merged.topics = "\n".join(dict.fromkeys(filter(None, topics)))
    return merged


def _join_topics(topics: str, max_chars: int) -> str:
    """Join those of the newline-separated `topics` that fit `max_chars`, in order."""
    selected_topics = []
    for topic in topics.splitlines():
        if len(topic) <= max_chars:
            selected_topics.append(topic)
            max_chars -= len(topic) + 2
        elif selected_topics:
            break
    return ", ".join(selected_topics)


def _join_file_names(names: str, max_chars: int) -> str:
    text = names[: max_chars + 1].replace("\n", ", ")
    if len(text) <= max_chars:
        return text
    head = text[:max_chars].rpartition(", ")[0]
    return f"{head}, …" if head else ""


def _truncate_words(text: str, max_chars: int) -> str:
    if len(text) <= max_chars:
        return text
    head = text[:max_chars].rpartition(" ")[0] or text[:max_chars]
    return f"{head}…" if head else ""
