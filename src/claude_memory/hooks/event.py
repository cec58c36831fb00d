"""One hook call: the client's payload, and the reply being built."""

import os
import time

from claude_memory.core.paths import hash_text, resolve_within
from claude_memory.core.project_paths import find_root
from claude_memory.hooks.session_state import REPORTED, SessionState
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.retrieval.formatting import format_entry_groups
from claude_memory.storage.rows import count_source_chars

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from claude_memory.retrieval.passage import Passage
    from claude_memory.storage.reader import IndexReader

# Past 10,000 UTF-16 units, the client gives the model only a preview.
MAX_CONTEXT_UNITS = 9_500
MAX_PROBLEMS, MAX_PROBLEM_CHARS = 3, 400


class HookEvent:
    def __init__(self, payload: dict[str, Any]) -> None:
        self.payload = payload
        self.name = self.get_string("hook_event_name")
        self.cwd = self.get_string("cwd") or os.getcwd()
        self.start_directory = os.environ.get("CLAUDE_PROJECT_DIR")
        self.session_key = self.get_string("session_id") + self.get_string("agent_id")
        corpus = ProjectCorpus(find_root(self.cwd, self.start_directory))
        corpus.include_personal = True
        self.corpus: ProjectCorpus | None = None
        self.session = SessionState("", "")
        if corpus.memory_dir:
            self.corpus = corpus
            self.session = SessionState(corpus.state_directory, self.session_key)
        # Whether the model no longer has what it was sent.
        self.has_lost_context = self.get_string("source") in ("compact", "clear")
        self.max_context_units = MAX_CONTEXT_UNITS
        self.notice = ""  # A line for the user.
        self.specific_output: dict[str, object] = {}  # Fields of `hookSpecificOutput`.
        self._context_blocks: list[str] = []
        self._context_units = 0
        self._problems: list[str] = []
        self._is_duplicate = False
        self._sent_chars = 0
        self._sent_passages: list[Passage] = []
        self._introduction_chars = 0
        self._loaded_chars = 0
        self._loaded_sections: set[tuple[str, str, str]] = set()

    def get_value(self, *keys: str) -> object:
        """Return the payload's value at the path `keys`, or None."""
        value: object = self.payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def get_string(self, *keys: str) -> str:
        value = self.get_value(*keys)
        return value if isinstance(value, str) else ""

    @property
    def relative_cwd(self) -> str:
        return self.resolve_project_path(self.cwd) or ""

    def resolve_project_path(self, path: str | None) -> str | None:
        """Return `path` relative to the project root; None for the root and for what is outside."""
        if not (self.corpus and path) or path == self.corpus.root:
            return None
        relative_path = resolve_within(self.corpus.root, os.path.join(self.cwd, path))
        # SQLite rejects lone surrogates.
        return relative_path and relative_path.encode(errors="replace").decode()

    def claim_event(self) -> bool:
        """Return False if another installation of the hook has this event, as a plugin's may."""
        event_key = self.name + self.get_string("prompt_id") + self.get_string("tool_use_id")
        # Commands that differ between settings files all run, each with its own id.
        installation = os.environ.get("CLAUDE_MEMORY_HOOK_ID") or "settings"
        if "CLAUDE_PLUGIN_ROOT" in os.environ:
            installation = "plugin"
        self._is_duplicate = not self.session.claim_event(event_key, installation)
        return not self._is_duplicate

    @property
    def remaining_units(self) -> int:
        """The `count_units` of the longest text that `append_context` still accepts."""
        return self.max_context_units - self._context_units - 1

    def count_units(self, text: str) -> int:
        """Return the length of `text` in the unit of the client's limit."""
        return len(text.encode("utf-16", "replace")) // 2 - 1  # Without the BOM.

    def append_context(self, text: str) -> bool:
        """Add `text` for the model, and return whether it fitted."""
        units = self.count_units(text)
        if units > self.remaining_units:
            return False
        self._context_blocks.append(text)
        self._context_units += units + 1  # With the line end.
        return True

    def append_preamble(self, text: str) -> bool:
        """Like `append_context`, for project text that is not a passage. `stats` counts it."""
        has_fitted = self.append_context(text)
        if has_fitted:
            self._introduction_chars += len(text)
        return has_fitted

    def take_context(self) -> str:
        """Remove and return the text so far, for a reply field other than `additionalContext`."""
        context = "\n".join(self._context_blocks)
        self._context_blocks, self._context_units = [], 0
        return context

    def send_passages(
        self, title: str, passages: list[Passage], session: SessionState | None = None
    ) -> list[Passage]:
        """Add those of `passages` that `session` lacks, under `title`, and return them."""
        session = session or self.session
        unsent = session.filter_unsent(passages)
        sent: list[Passage] = []
        first_block = len(self._context_blocks)
        for entry, group in format_entry_groups(unsent):
            if not self.append_context(entry if sent else f"{title}\n{entry}"):
                self.append_context(f"({len(unsent) - len(sent)} more did not fit.)")
                break
            sent += group
        session.record_sent(sent)
        if session is self.session:  # A personal store leaves no trace in the project.
            self._sent_chars += sum(map(len, self._context_blocks[first_block:]))
            self._sent_passages += sent
        return sent

    def format_root_hint(self) -> str:
        """Return a note on where paths start, if that is not the working directory."""
        if not self.corpus or self.corpus.root in (self.cwd, os.path.realpath(self.cwd)):
            return ""
        return f" (paths are from {self.corpus.root})"

    def report_problem(self, problem: str) -> None:
        """Show `problem` to the user, once per conversation. The model does not see it."""
        if self.session.add_if_new(REPORTED, problem):
            self._problems.append(f"claude_memory: {problem[:MAX_PROBLEM_CHARS]}")

    def run_isolated(self, store_name: str, step: Callable[..., None], *args: object) -> None:
        """Call `step`, so that a failure in one store does not cost the event the others."""
        try:
            step(self, *args)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            self.report_problem(f"the {self.name} hook failed in {store_name} ({cause})")

    def handle_timeout(self) -> None:
        """Index in the background, or every later event would time out too."""
        self.report_problem(f"the {self.name} hook timed out; indexing continues in the background")
        if self.corpus:
            self.corpus.index_in_background()

    def record_load(
        self, index: IndexReader, path: str, cause: str, start: int = 1, end: int = 2**31
    ) -> None:
        """Record for `stats` that lines `start` to `end` of `path` arrived without a hook."""
        if path in index.metadata.startup_paths:
            return
        passages = [p for p in index.get_file_passages(path) if start <= p.start and p.end <= end]
        self._loaded_chars += count_source_chars(passages)
        self._loaded_sections.update((path, passage.heading, cause) for passage in passages)

    def record_metrics(self, seconds: float) -> None:
        """Record every prompt, and any other event that brought project memory, for `stats`."""
        if not self.corpus or self._is_duplicate:
            return
        char_count = self._sent_chars + self._introduction_chars + self._loaded_chars
        if char_count or "prompt" in self.payload:
            quoted = {(p.path, p.heading, p.cause) for p in self._sent_passages if p.is_quoted}
            metrics: dict[str, object] = {
                "time": int(time.time()),
                "event": self.name,
                "conversation": hash_text(self.session_key),
                "ms": round(seconds * 1000, 1),
                "chars": self._sent_chars,
                "introduction_chars": self._introduction_chars,
                "loaded_chars": self._loaded_chars,
                "modules": sorted({passage.module for passage in self._sent_passages}),
                "sections": sorted(quoted | self._loaded_sections),
            }
            self.corpus.runtime.append_metrics("routing", metrics)

    def build_reply(self) -> dict[str, object]:
        reply: dict[str, object] = {}
        output = dict(self.specific_output)
        if self._context_blocks:
            output["additionalContext"] = "\n".join(self._context_blocks)
        if output:
            reply["hookSpecificOutput"] = {"hookEventName": self.name, **output}
        messages = self._problems[:MAX_PROBLEMS]
        if len(self._problems) > MAX_PROBLEMS:
            messages.append("claude_memory: `claude_memory status` lists the rest")
        if self.notice:
            messages.insert(0, self.notice)
        if messages:
            reply["systemMessage"] = "\n".join(messages)
        return reply
