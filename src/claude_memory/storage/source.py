"""The settings with which one file is indexed."""

from typing import Any, NamedTuple

from claude_memory.storage.schema import CURRENT, HISTORY, NOT_LOADED, SEARCH_ONLY


class Source(NamedTuple):
    """One file to index. Its own frontmatter adds to `keywords` and `path_hints`."""

    path: str
    module: str = ""
    authority: str = "active"
    authority_rank: int = 0  # The index of `authority` in the authority order; lower wins.
    priority: int = 0
    load_mode: str = "routed"
    keywords: tuple[str, ...] = ()
    path_hints: tuple[str, ...] = ()
    startup_load: int = NOT_LOADED
    client_path_patterns: tuple[str, ...] = ()  # Claude Code loads it for a matching file.
    skipped_lines: int = 0  # Leading lines that are not indexed.
    scope_directory: str = ""  # A nested rule's directory, to which its patterns are relative.
    unique_line_ranges: tuple[tuple[int, int], ...] = ()  # If set, only these lines are indexed.
    is_personal: bool = False  # Delivered only by this user's Claude Code hooks.
    is_excluded: bool = False  # Matches `claudeMdExcludes`, so it is not indexed.

    @classmethod
    def from_json_fields(cls, fields: list[Any]) -> Source:
        return cls(*_convert_to_tuple(fields))

    @property
    def partition(self) -> int:
        if self.authority == "archive":
            return HISTORY
        if self.load_mode == "search_only":
            return SEARCH_ONLY
        return CURRENT


def _convert_to_tuple(value: Any) -> Any:
    return tuple(map(_convert_to_tuple, value)) if isinstance(value, list) else value
