"""The values that an index stores beside its tables. On the prompt path."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# A path that a file names: the line, the text as written, the path from the root, and any new path.
type MentionRow = tuple[int, str, str, str | None]


class MentionsByFile:
    """One metadata row per file, because a prompt needs only a few of them."""

    KEY_PREFIX = "mentioned_paths/"

    def __init__(self, load_value: Callable[[str], Any]) -> None:
        self._load_value = load_value
        self._values: dict[str, list[MentionRow] | None] = {}

    def get_mentions(self, path: str) -> Sequence[MentionRow]:
        if path not in self._values:
            self._values[path] = self._load_value(self.KEY_PREFIX + path)
        return self._values[path] or ()


class IndexMetadata:
    """Each attribute is one JSON row, decoded on first use. An absent row reads as None."""

    index_format: str
    generation: str  # A random value that changes with each save.
    level: int  # LEXICAL, SCANNED or COMPLETE.
    passage_count: int
    problems: list[str]
    watched_signatures: dict[str, int]  # The files and directories that it was built from.
    directory_hashes: dict[str, str]  # Of the entries of each listed directory.
    parsed_paths: list[str] | None  # The files whose content decides the sources; None if unknown.
    cache_directory: str | None  # Finding it takes a slow import.

    # Project memory.
    manifest: dict[str, Any]  # The validated manifest, with the signatures of its file.
    tracked_files: dict[str, Any]  # The Markdown that git lists, with the git index's signature.
    ignore_state: dict[str, Any]  # The sources that git ignores, or the error from git.
    root_file: str | None
    startup_paths: list[str]
    oversized_root_message: str | None

    # Embeddings.
    configured_model: str | None
    embedded_model: str | None
    vocabulary_path: str
    related_term_count: int | None  # How many project terms `related_terms` was computed for.
    vector_mean: list[float]
    vector_scale: float

    # Private memory.
    fingerprint: int
    private_entries: list[dict[str, Any]]
    hidden_resume_count: int
    has_unread_files: bool

    def __init__(self, load_value: Callable[[str], Any] | None = None) -> None:
        self._load_value = load_value

    @property
    def mentioned_paths(self) -> MentionsByFile:
        """The paths that each file names. They are stored at the level COMPLETE."""
        return MentionsByFile(self._load_value or (lambda key: None))

    def get_values(self) -> dict[str, Any]:
        """Return the attributes that have been read or assigned."""
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    if not TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any:
            if self._load_value is None:
                return None
            value = vars(self)[key] = self._load_value(key)
            return value
