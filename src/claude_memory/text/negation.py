"""Detects the words that reverse the meaning of a sentence."""

import re

NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|without|stop|drop|avoid|against|forbidden|prohibited)\b|n['’]t\b"
    r"|不|禁止"
)


def has_negation(text: str) -> bool:
    return bool(NEGATION.search(text.lower()))
