#!/usr/bin/env python3
"""Rebuild text/word_frequency.tsv.

    uv run --with wordfreq --with jieba python -P scripts/build_word_frequency.py

Each line is a term, ten times its Zipf frequency in English and in the other language where it is
most frequent (0 if it is rare), and its most frequent English spelling.
The frequencies come from wordfreq, by Robyn Speer; see NOTICE.md.
"""

import math
from collections import Counter
from pathlib import Path

import wordfreq
from wordfreq.chinese import SIMPLIFIED_MAP

from claude_memory.text.tokenizer import extract_terms
from claude_memory.text.word_frequency import FREQUENCY_TABLE_PATH

# The lowest Zipf frequency kept. English has a lower one, as it is also the embedding vocabulary.
MIN_FREQUENCIES = {"en": 2.6, "zh": 3.9, "ja": 3.9, "ko": 4.2, "ru": 4.2}
MIN_FREQUENCIES |= dict.fromkeys(["de", "es", "fr", "it", "pt"], 4.7)
# wordfreq lists Chinese in simplified characters only. Big5 has the usual traditional forms first.
_BIG5 = {code: chr(code).encode("big5", "ignore") or b"\xff" for code in SIMPLIFIED_MAP}
TRADITIONAL_MAP = {
    ord(SIMPLIFIED_MAP[code]): code for code in sorted(_BIG5, key=_BIG5.get, reverse=True)
}


def compute_frequencies(language: str) -> tuple[dict[str, float], dict[str, str]]:
    totals: Counter[str] = Counter()
    surface_forms: dict[str, str] = {}
    for word, frequency in wordfreq.get_frequency_dict(language).items():
        terms = set(extract_terms(word))
        if language == "zh":
            terms.update(extract_terms(word.translate(TRADITIONAL_MAP)))
        elif language == "ko":
            terms.update(word)
        for term in terms:
            if term.isalpha() and (language not in ("zh", "ja", "ko", "ru") or not term.isascii()):
                totals[term] += frequency
                surface_forms.setdefault(term, word)
    zipf = {term: math.log10(total) + 9 for term, total in totals.items()}
    return {
        term: value for term, value in zipf.items() if value >= MIN_FREQUENCIES[language]
    }, surface_forms


def main() -> None:
    english, surface_forms = compute_frequencies("en")
    english = {term: zipf for term, zipf in english.items() if term.isascii()}
    other_languages: dict[str, float] = {}
    for language in MIN_FREQUENCIES.keys() - {"en"}:
        for term, zipf in compute_frequencies(language)[0].items():
            other_languages[term] = max(zipf, other_languages.get(term, 0))
    lines = [
        f"{term}\t{round(10 * english.get(term, 0))}\t{round(10 * other_languages.get(term, 0))}\t"
        + (surface_forms[term] if term in english and surface_forms[term].isascii() else "")
        for term in english | other_languages
    ]
    Path(FREQUENCY_TABLE_PATH).write_bytes(b"".join(sorted(f"{line}\n".encode() for line in lines)))


if __name__ == "__main__":
    main()
