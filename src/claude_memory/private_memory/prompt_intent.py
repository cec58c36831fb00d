"""Classifies which kind of private entry a prompt asks for, if any. On the prompt path."""

from claude_memory.retrieval.prompt import Prompt, remove_quoted_text
from claude_memory.text.tokenizer import extract_terms, stem_word
from claude_memory.text.word_frequency import get_zipf_frequency

# Thresholds on the Zipf scale, where "go" is 6.3, "boat" 4.9, "thesis" 4.0 and "docker" 3.1.
RARE_WORD_ZIPF = 3.0
COMMON_WORD_ZIPF = 5.0
STOPWORD_ZIPF = 5.5
UNUSABLE_NAME_ZIPF = 6.0

# In the phrase lists, a leading or trailing space matches a word boundary.
_RESUME_PHRASES = (
    " we leave off ", " i leave off ", " we left off ", " i left off ", " pick up where ",
    " was i working on ", " were we working on ", " was i in the middle of ", " my resume entr",
    " were we in the middle of ", " resume where ", " resume my work ", " resume our work ",
    " resume work ", " resume from last ", " continue from last ", " continue from yesterday ",
    " continue where ", " ou en etions-nous ", " ou en etions nous ", " ou en etait-on ",
    " wo waren wir ", " donde estabamos ", " donde nos quedamos ", " мы остановились ",
    "上次做到", "做到哪", "继续上次", "どこまで進", "前回の続き", "어디까지 했",
)  # fmt: skip
# These also start technical questions: "where were we setting the timeout?"
_AMBIGUOUS_RESUME_PHRASES = (
    "where were we", "where was i", "where did we stop", "where did i stop", "what were we doing",
    "what was i doing", "where did we get to", "where had we got to", "catch me up",
)  # fmt: skip
_WORDS_AFTER_RESUME_PHRASE = {
    "", "again", "at", "before", "here", "in", "last", "on", "with", "yesterday",
}  # fmt: skip
_CLAUSE_TERMINATORS = tuple("?.,!;\n")
# These indicate a kind when they are among the three words after "my".
_NOUNS_BY_KIND = {
    "preference": "preference preferences style voice tone taste favorite favourite preferred "
    "conventions tools",
    "workflow": "workflow workflows routine routines checklist process habits",
    "decision": "decision decisions choice reasoning",
    "project": "projects",
}
_PHRASES_BY_KIND = {
    "preference": (
        " i prefer", " do i like ", " how i like ", " way i like ", " my usual ", " i usually use ",
        " i normally use ", " preferences of mine ", "我的偏好", "我的习惯", "私の好み",
    ),
    "workflow": (" i usually ", " i normally ", " way i always ", "我的流程"),
    "decision": (
        " did i decide ", " i decided ", " did i choose ", " i chose ", " did i pick ",
        " have i decided ", "我的决定",
    ),
    "project": (
        " am i working on ", " projects do i ", " projects have i ", " side project", "我的项目",
    ),
}  # fmt: skip
# Next to a phrase, these show that it is used as a name. They are stemmed, and "the" is ignored.
_NAME_PREFIXES = (
    "my", "status of", "progress on", "work on", "back to", "continue", "continue with", "resume",
    "update on", "remind me about", "remind me of", "next for", "next on", "notes on", "project",
)  # fmt: skip
_NAME_SUFFIXES = ("going", "coming along", "status")
_TECHNICAL_PHRASES = (
    " how do i ", " how do you ", " how does ", " how can i ", " how to ", " what is a ",
    " what does ", " difference between ", " explain ", " error ", " exception ", " traceback ",
    " syntax ", " fails ", " failing ", " crash", " install ", " compile", " bug ",
)  # fmt: skip
_FULL_DETAIL_PHRASES = (" detail", " everything ", " in full ", " all about ")
# These express the request and not its topic.
_INTENT_WORDS = (
    "prefer usual normally decide chose choose pick remind notes status progress detail "
    "resume continue yesterday active paused current private memory personal list"
)


class PromptIntent:
    """`kind` is the entry kind that the prompt asks for, or None.

    A `phrase` argument is a sequence of stemmed terms joined by spaces.
    """

    def __init__(self, prompt: Prompt) -> None:
        # In pasted text and code, "I" and "my" do not refer to the user.
        unquoted_text = remove_quoted_text(prompt.text)
        self._prompt = prompt if unquoted_text == prompt.text else Prompt(unquoted_text)
        self._words = [word.strip(".-'").lower() for word in self._prompt.words]
        self._padded_words = f" {' '.join(self._words)} "
        self._padded_terms = f" {' '.join(self._prompt.terms)} "
        self.kind = self._classify_kind()

    @property
    def is_technical(self) -> bool:
        if self._prompt.paths or "`" in self._prompt.text:
            return True
        return self._has_any_substring(_TECHNICAL_PHRASES)

    @property
    def is_full_detail_request(self) -> bool:
        return self._has_any_substring(_FULL_DETAIL_PHRASES)

    def extract_topic_terms(self) -> list[str]:
        """Return the distinct terms of the prompt, without stopwords and intent words."""
        intent_terms = set(extract_terms(" ".join([_INTENT_WORDS, *_NOUNS_BY_KIND.values()])))
        return [
            term
            for term in dict.fromkeys(self._prompt.terms)
            if term not in intent_terms and get_zipf_frequency(term) < STOPWORD_ZIPF
        ]

    def has_phrase(self, phrase: str) -> bool:
        return f" {phrase} " in self._padded_terms

    def is_entry_reference(self, phrase: str, kind: str, *, is_alias: bool) -> bool:
        """Return whether the prompt uses `phrase` as the name of an entry of `kind`.

        The more common the words of `phrase` are, the more supporting context is required.
        """
        if not self.has_phrase(phrase):
            return False
        for determiner in ("my", "the"):
            if self.has_phrase(f"{determiner} {phrase} {stem_word(kind)}"):
                return True
        min_zipf = min(map(get_zipf_frequency, phrase.split()))
        if min_zipf >= UNUSABLE_NAME_ZIPF:
            return False
        if self.kind in (kind, "resume"):
            return True
        is_multiword = " " in phrase
        if is_alias and is_multiword and kind != "resume":
            return True
        if self.is_technical:
            return False
        if self._has_name_context(phrase):
            return True
        if kind == "resume":
            return False
        if is_multiword or (is_alias and self.has_phrase(f"the {phrase}")):
            return min_zipf < COMMON_WORD_ZIPF
        return min_zipf < RARE_WORD_ZIPF

    def _has_name_context(self, phrase: str) -> bool:
        terms = self._padded_terms.replace(" the ", " ")
        padded_name = f" {phrase} ".replace(" the ", " ")
        for prefix in _NAME_PREFIXES:
            if f" {' '.join(extract_terms(prefix))}{padded_name}" in terms:
                return True
        for suffix in _NAME_SUFFIXES:
            if f"{padded_name}{' '.join(extract_terms(suffix))} " in terms:
                return True
        return False

    def _has_any_substring(self, substrings: tuple[str, ...]) -> bool:
        return any(substring in self._padded_words for substring in substrings)

    def _is_resume_request(self) -> bool:
        for phrase in _AMBIGUOUS_RESUME_PHRASES:
            _, match, following_words = self._padded_words.partition(f" {phrase} ")
            if not match:
                continue
            following_text = self._prompt.text.lower().partition(phrase)[2]
            if following_text.startswith(_CLAUSE_TERMINATORS):
                return True
            if following_words.partition(" ")[0] in _WORDS_AFTER_RESUME_PHRASE:
                return True
        return self._has_any_substring(_RESUME_PHRASES)

    def _classify_kind(self) -> str | None:
        if self._is_resume_request():
            return "resume"
        words_after_my: set[str] = set()
        for index, word in enumerate(self._words):
            if word == "my":
                words_after_my.update(self._words[index + 1 : index + 4])
        for kind, nouns in _NOUNS_BY_KIND.items():
            if self._has_any_substring(_PHRASES_BY_KIND[kind]):
                return kind
            # A technical prompt such as "my workflow fails" is about a CI job.
            if not words_after_my.isdisjoint(nouns.split()) and not self.is_technical:
                return kind
        return None
