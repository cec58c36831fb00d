"""Distinguishes secret values from placeholders, variable references, identifiers and code."""

import re
import unicodedata

from claude_memory.text.tokenizer import stem_word
from claude_memory.text.word_frequency import get_zipf_frequency

_MIN_WORD_FREQUENCY = 3.0
_PLACEHOLDER = re.compile(
    r"(?i:example|placeholder|change.?me|redacted|123456|x{6}|(?<![a-z0-9])(?:your|dummy|x{4}))"
    r"|\.\.\.|…|\*{3}|://|\$\{[A-Z_]{2}|\$\{?\{\W*$|^\$[A-Z_][A-Z\d_]*\W*$|^<[\w -]+>\W*$"
)
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NUMBER = re.compile(r"[\d.,_-]+")
# One component of an identifier: words in one case style, with an optional short number.
_IDENTIFIER_PART = re.compile(r"(?:[a-z]*(?:[A-Z][a-z]{2,})*|[A-Z]*)\d{0,3}")
_CODE_SYNTAX = re.compile(r"""[(\[{<|/\\,;"'`\s]|^[$%~.@&*!:]|\?\.|->|[a-z]\.[a-z]""")
_PASSPHRASE = re.compile(r"[A-Za-z][a-z]{2,11}\d?(?:[-. ][A-Za-z][a-z]{2,11}\d?){3,23}")
_DESCRIPTION_WORD = re.compile(
    r"(?i)\b(?:pass(?:word|phrase)?|secrets?|tokens?|keys?|the|and|for|from|with|not|here|this"
    r"|that|must|see|ask|use|when|via|env|config|settings|self|test|required|optional)\b"
)
# Words that are this frequent, such as "only" and "after", mostly serve the grammar of a sentence.
_MIN_GRAMMAR_WORD_FREQUENCY = 5.8
_WORDS_PER_TOLERATED_PROSE_WORD = 8
# Without quotes, only the vocabulary distinguishes a passphrase from a description of a password.
_PROSE_WORD = re.compile(
    r"(?i)\b(?:(?:account|admin|alphanum|argon|auth|bcrypt|char(?:s|act)|config|credential|crypt"
    r"|databas|decrypt|default|digit|e?mail|encod|encrypt|environ|expir|generat|hash|input|invalid"
    r"|keychain|keyring|login|lowercase|manag|maxim|minim|param|plaintext|prompt|random|requir"
    r"|reset|rotat|secur|sensitiv|server|string|uppercase|user|valid|variable|vault|verif)\w*"
    r"|always|never|none|empty|blank|same|each|every|per|during|until|unless|without|inside|within"
    r"|using|least|kept|sent|set|shown|given|chosen|hidden|written|stored|whatever|ever"
    r"|must|may|cannot|need|needs|uses|contains|too|long|longer|length|letters|words|field|value)\b"
)
_PARTICIPLE_OR_ADVERB = re.compile(r"[A-Za-z]{2,}(?:[^e]ed|[^aefiop]ly) ")
# Password characters of European keyboards that have no ASCII base letter.
_ASCII_SUBSTITUTES = str.maketrans("ßøØæÆłŁ£€§", "soOaAlL###")


def is_non_secret(value: str) -> bool:
    """Return whether `value` is a placeholder, number, UUID, identifier or code expression."""
    if not value.isascii() and re.search("[0-9]", value):  # Without a digit, it is usually a word.
        value = _remove_accents(value)
    trimmed = value.rstrip(".:)]}>*,;")
    return bool(
        not value.isascii()
        or _PLACEHOLDER.search(value)
        or _UUID.fullmatch(trimmed)
        or _NUMBER.fullmatch(trimmed)
        or _is_identifier(trimmed)
        or (_CODE_SYNTAX.search(value) and _get_word_ratio(value) >= 0.65)
    )


def is_random_uuid(value: str) -> bool:
    """Return whether `value` is a UUID other than a sample such as the nil UUID."""
    value = value.rstrip(".,;")
    return bool(_UUID.fullmatch(value)) and len(set(value)) > 8 and not _PLACEHOLDER.search(value)


def is_passphrase(value: str) -> bool:
    """Return whether `value` is four or more words that do not describe a credential."""
    return bool(
        _PASSPHRASE.fullmatch(value.rstrip(".,;"))
        and not _DESCRIPTION_WORD.search(value)
        and not _PLACEHOLDER.search(value)
    )


def is_unquoted_passphrase(value: str) -> bool:
    """Return whether the space-separated `value` is a passphrase, and does not read as prose."""
    if not _PASSPHRASE.fullmatch(value) or _PLACEHOLDER.search(value):
        return False
    if _PARTICIPLE_OR_ADVERB.match(value):
        return False
    words = value.lower().split()
    # A long list of random words is likely to have a few that are also common in prose.
    return sum(map(_is_prose_word, words)) <= len(words) // _WORDS_PER_TOLERATED_PROSE_WORD


def _is_prose_word(word: str) -> bool:
    if _DESCRIPTION_WORD.fullmatch(word) or _PROSE_WORD.fullmatch(word):
        return True
    return get_zipf_frequency(stem_word(word), in_english=False) >= _MIN_GRAMMAR_WORD_FREQUENCY


def _remove_accents(value: str) -> str:
    decomposed = unicodedata.normalize("NFD", value.translate(_ASCII_SUBSTITUTES))
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def _is_identifier(value: str) -> bool:
    parts = re.split(r"[_./:=-]", value)
    if not all(len(part) < 40 and _IDENTIFIER_PART.fullmatch(part) for part in parts):
        return False
    if len(parts) > 1 or not value:
        return True
    if not value.isalpha():
        return False
    is_single_word = value[1:].islower() or value.isupper()
    is_pronounceable = not re.search("[^aeiouy]{5}|[jq][^aeiouyl]", value.lower())
    return _get_word_ratio(value) > 0.5 or (is_single_word and is_pronounceable)


def _get_word_ratio(value: str) -> float:
    """Return the fraction of the letters and digits in `value` that belong to words."""
    word_length = sum(
        len(word)
        for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", value)
        if (len(word) > 2 and get_zipf_frequency(stem_word(word.lower())) >= _MIN_WORD_FREQUENCY)
        or (len(word) > 4 and not re.search("[^aeiouy]{4}|[jq]", word.lower()))
    )
    return word_length / max(1, sum(map(str.isalnum, value)))
