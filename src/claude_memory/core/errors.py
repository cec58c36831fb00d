"""Expected failures. Any other exception that reaches the command line is a bug."""


class ClaudeMemoryError(Exception):
    """An expected failure. Its message gives the cause, the location and the remedy."""


class UnavailableError(ClaudeMemoryError):
    """A drive is not mounted, so a later retry may succeed."""


class UnreadableError(ClaudeMemoryError):
    """The user's file `path` cannot be read, decoded or parsed."""

    def __init__(self, path: object, problem: str, line: int | None = None) -> None:
        location = f"{path}:{line}" if line else path
        super().__init__(f"{location}: {problem}")
        self.problem = problem
        self.line = line


def format_suggestion(invalid_name: str, valid_names: list[str]) -> str:
    """Return a message suffix with the closest of `valid_names`, or "" if none is similar."""
    from rapidfuzz import process

    match = process.extractOne(invalid_name, valid_names, processor=str.lower, score_cutoff=60)
    if match is None:
        return ""
    return f' (did you mean "{match[0]}"?)'
