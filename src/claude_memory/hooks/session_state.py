"""What one conversation already has, so that nothing is sent to it twice.

The state is a file of lines, each a tag and some values, which hooks append to concurrently.
It holds hashes and scores, and never text.
"""

import os
import time

from claude_memory.core.c_modules import decode_json, encode_json
from claude_memory.core.paths import hash_text
from claude_memory.core.runtime_directory import append_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from claude_memory.retrieval.passage import Passage
    from claude_memory.retrieval.ranking import SavedScores

MAX_STATE_FILES = 300
MAX_LINES, MAX_SCORE_LINES = 2000, 100
CLAIM_SECONDS = 10

# The sets of values. The first two are emptied by a compaction, and the third at each prompt.
IN_CONTEXT, LISTED, SEEN_THIS_TURN, REPORTED = "has", "listed", "seen", "told"
_RESET, _CLAIM, _QUOTED, _TURN, _SPENT, _SCORES = "forget", "claim", "at", "turn", "spent", "scores"


class SessionState:
    def __init__(self, state_directory: str, session_key: str) -> None:
        """Load the state of `session_key`. If that is empty, nothing is stored."""
        name = "".join(filter(str.isalnum, session_key.encode("ascii", "ignore").decode()))[:64]
        self._directory = os.path.join(state_directory, "conversations")
        self._path = ""
        if session_key:
            self._path = os.path.join(self._directory, f"{name}-{hash_text(session_key)}")
        self._sets: dict[str, set[str]] = {
            tag: set() for tag in (IN_CONTEXT, LISTED, SEEN_THIS_TURN, REPORTED)
        }
        self._digests_by_location: dict[str, str] = {}  # The text last quoted from each.
        self.transcript_offset = 0  # The size of the transcript at the last prompt.
        self.spent_chars = 0  # By the tool events of this turn.
        self.earlier_passage_count = 0  # Quoted before this turn, and still in context.
        self._encoded_scores = ""
        self._score_line_count = 0
        data = self._read_file()
        self._loaded_size = len(data)
        lines = _split_lines(data)
        for tag, *values in lines:
            self._apply_line(tag, values)
        if len(lines) > MAX_LINES or self._score_line_count > MAX_SCORE_LINES:
            self._compact_file(lines[-MAX_LINES // 10 :])

    def has_value(self, tag: str, value: str) -> bool:
        return value in self._sets[tag]

    def add_values(self, tag: str, values: Iterable[str]) -> bool:
        """Add `values` to the set `tag`, and return whether they were written to disk."""
        new_values = set(values) - self._sets[tag]
        return not new_values or self._record_line(tag, list(new_values))

    def add_if_new(self, tag: str, text: str) -> bool:
        """Add the hash of `text` to the set `tag`, and return whether it was absent."""
        is_new = not self.has_value(tag, hash_text(text))
        self.add_values(tag, [hash_text(text)])
        return is_new

    def is_writable(self) -> bool:
        return self._append_line("")

    def reset_context(self) -> None:
        """Record that the model no longer has what it was sent."""
        self._record_line(_RESET, [])

    def start_turn(self, transcript_offset: int) -> None:
        self._record_line(_TURN, [str(transcript_offset)])

    def add_spent_chars(self, char_count: int) -> None:
        self._record_line(_SPENT, [str(char_count)])

    def is_new_passage(self, passage: Passage) -> bool:
        """Return whether the model lacks the text of `passage`, or has a later version of it."""
        if not self.has_value(IN_CONTEXT, passage.digest):
            return True
        # After a switch to another branch and back, the model's latest version is the other one.
        last_digest = self._digests_by_location.get(_hash_location(passage), passage.digest)
        return last_digest != passage.digest and not passage.is_excerpt

    def filter_unsent(self, passages: Iterable[Passage]) -> list[Passage]:
        return [
            passage
            for passage in passages
            if self.is_new_passage(passage)
            and (passage.is_quoted or not self.has_value(LISTED, passage.digest))
        ]

    def record_sent(self, passages: list[Passage]) -> None:
        self.add_values(IN_CONTEXT, (p.digest for p in passages if p.is_quoted))
        self.add_values(LISTED, (p.digest for p in passages if not p.is_quoted))
        quoted = [p for p in passages if p.is_quoted and not p.is_excerpt]
        if quoted:
            self._record_line(_QUOTED, [v for p in quoted for v in (_hash_location(p), p.digest)])

    def claim_event(self, event_key: str, claimant: str) -> bool:
        """Return whether `claimant` is the first to claim `event_key` in CLAIM_SECONDS."""
        return bool(self._claim_keys([hash_text(event_key)], claimant, 0))

    def claim_passages(self, passages: list[Passage]) -> list[Passage]:
        """Drop the passages that the hook of a parallel tool call is about to send."""
        if not passages:
            return []
        digests = [passage.digest for passage in passages]
        claimed = self._claim_keys(digests, os.urandom(4).hex(), self._loaded_size)
        return [passage for passage in passages if passage.digest in claimed]

    def load_scores(self) -> SavedScores:
        try:
            scores: SavedScores = decode_json(self._encoded_scores)
        except ValueError:
            return {}
        return scores

    def save_scores(self, scores: SavedScores) -> None:
        """Replace the saved scores. Of two parallel hooks, the later one wins."""
        self._record_line(_SCORES, [encode_json(scores)])

    def _claim_keys(self, keys: list[str], claimant: str, offset: int) -> set[str]:
        """Append a claim, and return the keys that no earlier line after `offset` holds."""
        now = int(time.time())
        self._append_line(f"{_CLAIM} {now} {claimant} {' '.join(keys)}")
        claimed = set(keys)
        for tag, *values in _split_lines(self._read_file(offset)):
            if tag == _CLAIM and len(values) > 2 and values[0] >= str(now - CLAIM_SECONDS):
                if values[1] != claimant:
                    claimed.difference_update(values[2:])
                elif values[2:] == keys:
                    break
        return claimed

    def _record_line(self, tag: str, values: list[str]) -> bool:
        self._apply_line(tag, values)
        return self._append_line(" ".join([tag, *values]))

    def _apply_line(self, tag: str, values: list[str]) -> None:
        number = int(values[0]) if tag in (_TURN, _SPENT) and "".join(values).isdecimal() else 0
        if tag in self._sets:
            self._sets[tag].update(values)
        elif tag == _QUOTED:
            self._digests_by_location.update(zip(values[::2], values[1::2], strict=False))
        elif tag == _SCORES:
            self._encoded_scores = "".join(values)
            self._score_line_count += 1
        elif tag == _SPENT:
            self.spent_chars += number
        elif tag == _TURN:
            self.transcript_offset, self.spent_chars = number, 0
            self.earlier_passage_count = len(self._digests_by_location)
            self._sets[SEEN_THIS_TURN] = set()
        elif tag == _RESET:
            self.spent_chars = self.earlier_passage_count = 0
            self._digests_by_location = {}
            self._sets |= {IN_CONTEXT: set(), LISTED: set(), SEEN_THIS_TURN: set()}

    def _compact_file(self, recent_lines: list[list[str]]) -> None:
        """Rewrite the file, which every tool call extends. A concurrent line costs a repeat."""
        lines = [[_QUOTED, *map(" ".join, self._digests_by_location.items())]]
        lines += [[_TURN, str(self.transcript_offset)], [_SPENT, str(self.spent_chars)]]
        lines += [[_SCORES, self._encoded_scores]]
        lines += [[tag, *values] for tag, values in self._sets.items()]
        lines += [line for line in recent_lines if line[0] == _CLAIM]
        text = "\n".join(map(" ".join, lines))
        temporary_path = f"{self._path}.{os.urandom(4).hex()}"
        try:
            append_line(temporary_path, text)
            os.replace(temporary_path, self._path)
            self._loaded_size = len(text)
        except OSError:
            pass  # The next hook tries again, and the temporary file expires like any other.

    def _read_file(self, offset: int = 0) -> bytes:
        try:
            with open(self._path, "rb") as file:
                file.seek(offset)
                return file.read()
        except OSError:
            return b""

    def _append_line(self, line: str) -> bool:
        if not self._path:
            return False
        try:
            is_new_file = not os.path.exists(self._path)
            if is_new_file:
                os.makedirs(self._directory, exist_ok=True)
            append_line(self._path, line)
            if is_new_file and self._path.endswith(("0", "8")):  # One in eight, by its hash.
                self._delete_oldest_files()
        except OSError:
            return False  # On a full disk, a repeat is better than no memory.
        return True

    def _delete_oldest_files(self) -> None:
        names = os.listdir(self._directory)
        if len(names) <= MAX_STATE_FILES:
            return
        paths = sorted((os.path.join(self._directory, name) for name in names), key=_get_mtime)
        for path in paths[: -MAX_STATE_FILES * 9 // 10]:
            try:
                os.unlink(path)
            except OSError:
                pass  # Another hook is doing the same.


def _split_lines(data: bytes) -> list[list[str]]:
    lines = data.decode(errors="replace").split("\n")
    return [values for line in lines if (values := line.split())]


def _hash_location(passage: Passage) -> str:
    return hash_text(f"{passage.path}:{passage.start}")


def _get_mtime(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0
