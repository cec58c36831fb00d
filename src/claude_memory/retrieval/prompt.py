"""Parses a prompt into terms and paths, and classifies its wording."""

from claude_memory.text.tokenizer import extract_terms, get_word_terms, split_words

# Only the two ends of a longer prompt are read, because that is where people put the request.
MAX_PROMPT_CHARS = 12_000
MAX_PATHS = 20
MAX_PATH_CHARS = 300
MIN_PASTE_LINES = 7

# For `str.translate`: the characters that end a path in running text. A backslash is a slash.
PATH_DELIMITERS = str.maketrans(
    dict.fromkeys("\"'`*<>(){},;:|#，。、：「」（）", " ") | {"\\": "/"}
)
_QUOTATION_MARKS = (("<pasted_content", "</pasted_content"), ("```", "```"))
_MACHINE_NOTICES = ("<task-notification", "<system-reminder", "<local-command", "<teammate-message")
# In these phrases, a space marks a word boundary.
_PAST_PHRASES = (
    " history ", " historical", " archive", " previously ", " originally ", " formerly ",
    " used to ", " back when ", " in the past ", " last year ", " last month ", " last time ",
    " ago ", " why was ", " why were ", " when did ", " when was ", " what happened ", " did we ",
    " have we ", " what was ", " changelog ", "以前", "过去", "历史", "当时", "曾经", "過去",
    "履歴", "経緯", "예전", "과거", " раньше ", " ранее ", " истори", " auparavant ",
    " historique ", " anteriormente ", " historial ", " fruher ",
)  # fmt: skip
_GENERAL_QUESTION_PHRASES = (
    " difference between ", " vs ", " versus ", " what is a ", " what's a ", " what is an ",
    " what's an ", " explain ", " how do i ", " how does ", " what does ", " what's the ",
    " what is the ", " write a ", " teach me ", " recommend ", "とは", "違い", "什么是", "什麼是",
    "区别", "差別", " что такое ",
)  # fmt: skip
_PROJECT_PHRASES = (
    " we ", " our ", " us ", " here ", " repo ", " project ", " codebase ", "我们", "我們",
)  # fmt: skip
_APPROVAL_PHRASES = (
    " yes ", " yeah ", " yep ", " sure ", " go ahead ", " do it ", " do that ", " proceed ",
    " continue ", " go on ", " go for it ", " let's ", " lets ", " option ", " fix ", " apply ",
    " implement ", " try ", " now ", " also ", " same ", "继续", "好的", "可以", "はい", "お願い",
    "進めて",
)  # fmt: skip


class Prompt:
    def __init__(self, text: str, root: str = "", directory: str = "") -> None:
        """Parse `text`. `directory` is the working directory, relative to the project `root`."""
        if len(text) > MAX_PROMPT_CHARS:
            text = f"{text[: MAX_PROMPT_CHARS // 2]}\n{text[-MAX_PROMPT_CHARS // 2 :]}"
        text = text.encode(errors="replace").decode()
        if root:
            text = text.replace(root.replace("\\", "/") + "/", "/").replace(root + "\\", "/")
        self.text = text
        self.directory = directory
        self.is_machine_notice = text.lstrip().startswith(_MACHINE_NOTICES)
        self.words = split_words(text)
        self.terms = [term for word in self.words for term in get_word_terms(word)]
        self._padded_text = f" {' '.join(word.strip('.') for word in self.words).lower()} "
        self.request_text = _extract_request(text)
        self.pasted_terms: set[str] = set()
        if self.request_text != text:
            self.pasted_terms = set(self.terms).difference(extract_terms(self.request_text))
        self.paths: list[str] = []
        self.attached_paths: list[str] = []  # Claude Code sends `@path` files with the prompt.
        self._parse_paths()

    @property
    def is_about_the_past(self) -> bool:
        return self._has_phrase(_PAST_PHRASES)

    @property
    def has_file_path(self) -> bool:
        """Ignores "N/A" and "read/write", which are seldom directories."""
        return any("." in path or path.count("/") > 1 or path.endswith("/") for path in self.paths)

    @property
    def is_general_question(self) -> bool:
        """Whether it asks about the world, with nothing that refers to this project."""
        if self.has_file_path or self._has_phrase(_PROJECT_PHRASES):
            return False
        return self._has_phrase(_GENERAL_QUESTION_PHRASES)

    @property
    def is_follow_up(self) -> bool:
        """Whether it tells the agent to go on with what the last reply proposed."""
        return self._has_phrase(_APPROVAL_PHRASES) and not self.is_general_question

    def _has_phrase(self, phrases: tuple[str, ...]) -> bool:
        return any(phrase in self._padded_text for phrase in phrases)

    def _parse_paths(self) -> None:
        for token in dict.fromkeys(self.text.translate(PATH_DELIMITERS).split()):
            if len(self.paths) >= MAX_PATHS:
                break
            if "/" in token or "." in token:
                candidates = _list_path_candidates(token, self.directory)
                self.paths += candidates
                if token.startswith("@"):
                    self.attached_paths += candidates[-1:]


def remove_quoted_text(text: str) -> str:
    """Return `text` with each paste and code block replaced by one backtick."""
    for opening, closing in _QUOTATION_MARKS:
        kept_parts = []
        while opening in text:
            before, _, rest = text.partition(opening)
            kept_parts.append(before)
            text = rest.partition(closing)[2]
        text = " ` ".join([*kept_parts, text])
    return text


def _extract_request(text: str) -> str:
    """Return the user's own words: what is outside a paste, or the two ends of a long text."""
    if (request := remove_quoted_text(text)) != text:
        return request
    lines = text.strip().split("\n")
    if len(lines) >= MIN_PASTE_LINES:
        return f"{lines[0]} {lines[-1]}"
    return text


def _list_path_candidates(token: str, directory: str) -> list[str]:
    """Return the paths, relative to the project root, that `token` may stand for."""
    path = token.lstrip("@").rstrip(".!?")
    if path.startswith("[") or (path.endswith("]") and "[" not in path):
        path = path.strip("[]")  # Link text. Brackets inside a path name a route parameter.
    name, _, extension = path.rpartition("/")[2].rpartition(".")
    is_file_name = len(name) > 1 and extension[:1].isalpha() and len(extension) <= 10
    if len(path) > MAX_PATH_CHARS or path.startswith("//") or not ("/" in path or is_file_name):
        return []
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/"):
        # In a stack trace from another machine, the project is under some other directory.
        return ["/".join(parts[index:]) for index in reversed(range(min(len(parts), 6)))]
    parent_parts = directory.split("/") if directory else []
    while parts[:1] == [".."]:
        parts, parent_parts = parts[1:], parent_parts[:-1]
    suffix = "/" if path.endswith("/") else ""
    return list(dict.fromkeys(["/".join(parts) + suffix, "/".join(parent_parts + parts) + suffix]))
