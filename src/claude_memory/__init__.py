"""Keeps all of a project's agent memory and loads only what a prompt needs."""

from claude_memory.core import __version__ as __version__

__all__ = ["ClaudeMemoryError", "check", "outline", "record", "route", "search"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.api import check, outline, record, route, search
    from claude_memory.core.errors import ClaudeMemoryError
else:

    def __getattr__(name: str) -> object:
        """The API loads on first use, because every hook call imports this module."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from claude_memory import api

        return getattr(api, name)
