"""Detects private text in content that is about to be shared."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.markdown.document import Document, read_bytes
from claude_memory.private_memory import home
from claude_memory.private_memory.entries import DATE_PATTERN, FIELD_PATTERN, parse_entries
from claude_memory.text.tokenizer import (
    get_word_forms,
    get_word_terms,
    is_unsegmented,
    split_words,
    stem_word,
)
from claude_memory.text.word_frequency import get_zipf_frequency
from claude_memory.transaction.findings import Finding

# By sensitivity: how many consecutive tokens count as a match.
NGRAM_LENGTHS = {"low": 6, "medium": 4, "high": 4}
# By sensitivity: the minimum token count at which a complete sentence counts as a match.
MIN_SENTENCE_LENGTHS = {"low": 3, "medium": 2, "high": 2}
# Excludes generic text: "Run the tests" scores 3.3, and "Lamp count is six" scores 6.4.
MIN_INFORMATION = 6.0
MIN_CONTACT_DIGITS = 9
# A shorter value of a metadata field is a level or a date, such as "1 March 2026".
MIN_METADATA_PROSE_WORDS = 4

_WORD_PUNCTUATION = "._-'"
_METADATA_FIELDS = ("confidence", "stale after", "sensitivity", "updated")
_GENERATED_TEXT_PATTERN = re.compile(
    r"\[unconfirmed[^\]]{0,40}\]|^Before [\d-]{10}:$"
    r"|[\d-]{10}, archived as [a-z ]+ \(sensitivity: \w+\)$"
)
_HEADING_PATTERN = re.compile(r"#{1,6}(?:\s|$)")
_LIST_ITEM_PATTERN = re.compile(r"\s*(?:[-*+]|\d+\.) ")
_SENTENCE_END_PATTERN = re.compile(r"[.!?;]\s|[。！？；]")
# Excludes unsegmented scripts, where the text before a slash is a sentence and not a directory.
_PATH_CHARS = r"\x21-\x2e\x30-\x7e\xc0-\u052f"
_PATH_PATTERN = re.compile(rf"(?<![{_PATH_CHARS}])[{_PATH_CHARS}]*/[\x21-\x7e]*")
_COMMIT_HASH_PATTERN = re.compile(r"(?=.*[a-f])[0-9a-f]{7,40}")
_CONTACT_PATTERN = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w|(?<!\w)\d[\d ()-]{7,20}\d\b"
)


class PrivateTextMatcher:
    """Matches token n-grams, so line wrapping, letter case and punctuation have no effect."""

    def __init__(self, root: str, *, high_sensitivity_only: bool = False) -> None:
        self._high_sensitivity_only = high_sensitivity_only
        self._ngrams: set[tuple[str, ...]] = set()
        self._lengths_by_first_token: dict[str, set[int]] = defaultdict(set)
        self._contacts: set[str] = set()
        for path in home.list_markdown_files(root):
            if path not in (home.INDEX_FILE, home.ALIASES_FILE):
                self._add_file(root, path)

    def find_matching_lines(self, text: str) -> list[int]:
        """Return the numbers of the lines of `text` on which private text starts."""
        if not self._ngrams and not self._contacts:
            return []
        matching_lines = set()
        tokens: list[str] = []
        token_line_numbers: list[int] = []
        for line_number, line in enumerate(text.split("\n"), 1):
            if not line:
                continue
            if not self._contacts.isdisjoint(_extract_contacts(line)):
                matching_lines.add(line_number)
            line_tokens = _tokenize_text(line)
            tokens += line_tokens
            token_line_numbers += [line_number] * len(line_tokens)
        for index, token in enumerate(tokens):
            for length in self._lengths_by_first_token.get(token, ()):
                if tuple(tokens[index : index + length]) in self._ngrams:
                    matching_lines.add(token_line_numbers[index])
        return sorted(matching_lines)

    def _add_file(self, root: str, path: str) -> None:
        try:
            # The error omits `path`, because a file name can be sensitive.
            data = read_bytes(os.path.join(root, path), f"a file in {root}")
        except UnreadableError as error:
            advice = "private text cannot be ruled out until `claude_memory private check` passes"
            raise ClaudeMemoryError(f"{error}; {advice}") from None
        # A file that is not UTF-8 is never retrieved, but its decodable text is still private.
        for entry in parse_entries(Document(decode_lossy(data).encode(), path)):
            if self._high_sensitivity_only and entry.sensitivity != "high":
                continue
            for paragraph in _extract_paragraphs(entry.lines):
                self._add_text(paragraph, entry.sensitivity)
            if entry.sensitivity == "high":
                self._add_text(entry.name, entry.sensitivity)

    def _add_text(self, text: str, sensitivity: str) -> None:
        self._contacts.update(_extract_contacts(text))
        for ngram in _extract_ngrams(text, sensitivity):
            if len(ngram) == 1 or sum(map(_compute_information, ngram)) >= MIN_INFORMATION:
                self._ngrams.add(tuple(ngram))
                self._lengths_by_first_token[ngram[0]].add(len(ngram))


class HighSensitivityScanner:
    """Finds pasted private text. Less sensitive entries are ignored: they may quote the project."""

    def __init__(self) -> None:
        root = home.find_home()
        self._matcher = PrivateTextMatcher(root, high_sensitivity_only=True) if root else None

    def scan_document(self, document: Document) -> Iterator[Finding]:
        if self._matcher is None:
            return
        message = "repeats a high-sensitivity entry of your private memory; remove or reword it"
        for line_number in self._matcher.find_matching_lines(document.text):
            yield Finding("private-text", "error", document.name, line_number, message)


def validate_no_private_text(*texts: str) -> None:
    """Raise if any of `texts` contains private text. The error identifies no entry."""
    root = home.find_home()
    if root and PrivateTextMatcher(root).find_matching_lines("\n".join(texts)):
        raise ClaudeMemoryError(
            "nothing was saved: the input repeats text from your private memory, and project files "
            "are shared. Remove the personal text, or reword it if it is not private"
        )


def decode_lossy(data: bytes) -> str:
    """Decode `data` as UTF-8 without NUL bytes, which exposes ASCII in UTF-16 and binary files."""
    return data.replace(b"\0", b"").decode(errors="replace")


def _extract_paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """Yield the paragraphs, list items and field values in `lines`.

    Headings are generic, and key refs name things that are already shared, so only their email
    addresses are yielded.
    """
    paragraph: list[str] = []
    for line in lines:
        field = FIELD_PATTERN.match(line)
        key = field["key"].lower() if field else None
        text = _GENERATED_TEXT_PATTERN.sub(" ", field["value"] if field else line)
        is_heading = _HEADING_PATTERN.match(line)
        if field or is_heading or not line.strip() or _LIST_ITEM_PATTERN.match(line):
            yield " ".join(paragraph)
            paragraph = []
        if key in _METADATA_FIELDS and len(text.split()) >= MIN_METADATA_PROSE_WORDS:
            yield text
        elif is_heading or key == "key refs" or key in _METADATA_FIELDS:
            yield from (contact for contact in _CONTACT_PATTERN.findall(line) if "@" in contact)
        else:
            paragraph.append(text)
    yield " ".join(paragraph)


def _extract_ngrams(text: str, sensitivity: str) -> Iterator[list[str]]:
    """Yield the distinctive words, the sliding windows and the short sentences of `text`."""
    for word in split_words(_PATH_PATTERN.sub(" ", text)):
        stripped_word = word.strip(_WORD_PUNCTUATION)
        if _is_distinctive_word(stripped_word, sensitivity):
            yield [stripped_word.casefold()]
    ngram_length = NGRAM_LENGTHS[sensitivity]
    tokens = _tokenize_text(text)
    for index, token in enumerate(tokens):
        length = 2 * ngram_length if is_unsegmented(token[0]) else ngram_length
        if index + length <= len(tokens):
            yield tokens[index : index + length]
    for sentence in _SENTENCE_END_PATTERN.split(text):
        sentence_tokens = _tokenize_text(sentence)
        if MIN_SENTENCE_LENGTHS[sensitivity] <= len(sentence_tokens) < 2 * ngram_length:
            yield sentence_tokens


def _tokenize_text(text: str) -> list[str]:
    """Return the case-folded, unstemmed tokens of `text`, excluding paths."""
    if "/" in text:
        text = _PATH_PATTERN.sub(" ", text)
    tokens: list[str] = []
    for word in split_words(text):
        if is_unsegmented(word[0]):
            tokens += get_word_terms(word)
        elif token := word.strip(_WORD_PUNCTUATION).casefold():
            tokens.append(token)
    return tokens


def _extract_contacts(text: str) -> Iterator[str]:
    """Yield the normalized email addresses, phone numbers and account numbers in `text`."""
    for contact in _CONTACT_PATTERN.findall(DATE_PATTERN.sub(",", text)):
        digits = re.sub(r"\D", "", contact)
        if "@" in contact:
            yield contact.casefold()
        elif len(digits) >= MIN_CONTACT_DIGITS:
            yield digits


def _is_distinctive_word(word: str, sensitivity: str) -> bool:
    """Return whether `word` is a reference code or an invented name, which matches on its own.

    Low `sensitivity` needs longer words, to exclude ticket IDs (ABC-1234) and identifiers.
    """
    if len(word) < 8 or "." in word:
        return False
    if _COMMIT_HASH_PATTERN.fullmatch(word) or is_unsegmented(word[0]):
        return False
    is_reference_code = sum(map(str.isdigit, word)) >= 4 and any(map(str.isalpha, word))
    if is_reference_code:
        return len(word) > 12 or sensitivity != "low"
    forms = get_word_forms(word)
    parts = forms[:-1] or forms  # For a compound word, the last form is the whole word.
    min_length = 16 if sensitivity == "low" else 12
    return any(
        len(part) >= min_length and not get_zipf_frequency(stem_word(part)) for part in parts
    )


@cache
def _compute_information(token: str) -> float:
    """Score `token` from 0 (very common) to 5 (rare or unknown)."""
    return max(0.0, 7 - max(get_zipf_frequency(stem_word(token)), 2))
