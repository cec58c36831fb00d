"""Converts text to index terms. Prompts and passages use the same functions."""

import Stemmer

MAX_WORD_LENGTH = 48
_MAX_CACHED_WORDS = 200_000
# These join the parts of one identifier. Any other punctuation separates words.
_IDENTIFIER_PUNCTUATION = "_-."
_ARABIC_TATWEEL = "\u0640"  # Stretches a word without changing it.
_stem_english = Stemmer.Stemmer("english", 0).stemWord
_terms_by_word: dict[str, tuple[str, ...]] = {}


def is_unsegmented(char: str) -> bool:
    """Return whether `char` is Chinese, Japanese, Korean or Thai, where spaces delimit no words."""
    return (
        "\u3040" <= char <= "\u9fff"
        or "\uac00" <= char <= "\ud7af"
        or "\u0e00" <= char <= "\u0eff"
        or "\U00020000" <= char <= "\U0003ffff"
    )


class _SeparatorTable(dict[int, str]):
    """A lazily filled `str.translate` table that maps word separators to spaces."""

    def __missing__(self, code_point: int) -> str:
        char = chr(code_point)
        if char in "'’":
            replacement = "'"
        elif char.isalnum() or char in _IDENTIFIER_PUNCTUATION or "\u0900" <= char <= "\u0eff":
            replacement = char
        else:
            replacement = " "
        self[code_point] = replacement
        return replacement


class _DiacriticTable(dict[int, str]):
    """A lazily filled `str.translate` table that deletes the marks that writers often omit."""

    def __missing__(self, code_point: int) -> str:
        from unicodedata import category

        char = chr(code_point)
        is_accent = "\u0300" <= char <= "\u036f"
        # The blocks of Hebrew, Arabic and Syriac, and Arabic's extensions.
        is_abjad = "\u0590" <= char <= "\u077f" or "\u0870" <= char <= "\u08ff"
        if is_accent or char == _ARABIC_TATWEEL or (is_abjad and category(char) == "Mn"):
            char = ""
        self[code_point] = char
        return char


_SEPARATOR_TABLE = _SeparatorTable()
_DIACRITIC_TABLE = _DiacriticTable()


def split_words(text: str) -> list[str]:
    """Return the words and identifiers of `text`, without diacritics and in their original case."""
    if text.isascii():
        return text.translate(_SEPARATOR_TABLE).split()
    from unicodedata import normalize

    words = []
    for token in text.split():
        if token.isascii():
            words += token.translate(_SEPARATOR_TABLE).split()
        else:
            unaccented = normalize("NFC", normalize("NFKD", token).translate(_DIACRITIC_TABLE))
            words += _separate_scripts(unaccented.translate(_SEPARATOR_TABLE)).split()
    return words


def extract_terms(text: str) -> list[str]:
    return [term for word in split_words(text) for term in get_word_terms(word)]


def get_word_terms(word: str) -> tuple[str, ...]:
    """Return the stemmed forms of `word`, or its character n-grams if it is unsegmented."""
    terms = _terms_by_word.get(word)
    if terms is None:
        if is_unsegmented(word[0]):
            terms = _extract_ngrams(word)
        else:
            terms = tuple(stem_word(form) for form in get_word_forms(word))
        if len(_terms_by_word) < _MAX_CACHED_WORDS:
            _terms_by_word[word] = terms
    return terms


def get_word_forms(word: str) -> list[str]:
    """Return the parts of `word`, then their compounds.

    `getUser.py` gives get, user, py, getuser and getuserpy.
    """
    if "'" in word:
        # The longer side of "don't" or "l'index" is the word.
        word = max(word.split("'"), key=len)
    if word.isalpha() and (word.islower() or word.istitle() or word.isupper()):
        return [word.casefold()] if len(word) <= MAX_WORD_LENGTH else []
    if len(word) > 4 * MAX_WORD_LENGTH:
        return []
    components = [parts for parts in map(_split_identifier, word.split(".")) if parts]
    forms = [part for parts in components for part in parts]
    compound = "".join(forms)
    forms += ["".join(parts) for parts in components if len(parts) > 1]
    if len(components) > 1:
        forms.append(compound)
    return [form for form in forms if len(form) <= MAX_WORD_LENGTH]


def stem_word(form: str) -> str:
    if "а" <= form[0] <= "я":
        return str(Stemmer.Stemmer("russian", 0).stemWord(form))
    return str(_stem_english(form))


def _extract_ngrams(text: str) -> tuple[str, ...]:
    """Return the bigrams of `text`, and each Chinese character, because one can be a word."""
    ngrams = []
    for index, char in enumerate(text):  # In reading order, so that a name's terms stay adjacent.
        if "\u3400" <= char <= "\u9fff" or len(text) == 1:
            ngrams.append(char)
        if index + 1 < len(text):
            ngrams.append(text[index : index + 2])
    return tuple(ngrams)


def _split_identifier(identifier: str) -> list[str]:
    """Split `identifier` at hyphens, underscores and camel-case boundaries."""
    parts = []
    for segment in identifier.replace("-", " ").replace("_", " ").split():
        start = 0
        if not (segment.islower() or segment.isupper()):
            for index in range(1, len(segment)):
                if not segment[index].isupper():
                    continue
                # "HTTPServer" is two words, and "URLs" is one.
                remainder = segment[index + 1 :]
                is_after_acronym = remainder[:1].islower() and remainder != "s"
                if is_after_acronym or not segment[index - 1].isupper():
                    parts.append(segment[start:index].casefold())
                    start = index
        parts.append(segment[start:].casefold())
    return parts


def _separate_scripts(text: str) -> str:
    """Return `text` with spaces around each run of an unsegmented script."""
    chars, was_unsegmented = [], False
    for char in text:
        if is_unsegmented(char) != was_unsegmented:
            was_unsegmented = not was_unsegmented
            chars.append(" ")
        chars.append(char)
    return "".join(chars)
