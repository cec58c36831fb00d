"""Assign a log entry to a block by the cue words in its text."""

import re

from claude_memory.project_log.parser import DECISIONS, DONE, NOTES, PINNED, TODO


def _compile_cues(english: str, chinese: str) -> re.Pattern[str]:
    """Match `chinese` anywhere and `english` as whole words: not `fixed-width` or `done.py`."""
    return re.compile(rf"(?<![\w./-])(?:{english})(?![\w/-]|\.\w)|{chinese}")


_UNCERTAINTY = _compile_cues(
    r"maybe|probably|perhaps|possibly|might|(?<!in )(?<!by )may(?! not| never| only| \d)"
    r"|seems?|seemed|apparently|presumably|(?:un)?likely|not sure|unsure|unclear|i think|i guess"
    r"|i suspect|i believe|we think|tentatively|consider|considering|hopefully|appears? to"
    r"|could(?! not)",
    "可能|也许|大概|或许|似乎",
)
_QUESTION = re.compile(
    r"[?？]\W*$|^\W*(?:is|are|was|were|has|have|did|do|does|should|must|can|will)(?:n't)? "
    r"(?:we|i|you|it|they|anyone|someone)\b|^\W*(?:is|are|was|were|has|did)(?:n't)? the\b"
)
_CUES = {
    PINNED: _compile_cues(
        r"must|mustn't|(?:cannot|can't|can not)(?! (?:reproduce|find|figure|tell|remember))"
        r"|shall|should(?: not|n't| never| always)|may (?:not|never|only)|forbidden|prohibited"
        r"|not allowed|mandatory|required(?! (?:an?|the|two|three|several|\d+)\b)|ensure|make sure"
        r"|^(?:never|always|do not|don't)(?! \w+ed\b| need)",
        "必须|不能|禁止|不得",
    ),
    DECISIONS: _compile_cues(
        r"decided|chose|chosen|agreed|opted|settled on|going with|went with|we(?: will|'ll) use"
        r"|decision(?=:)|established|confirmed (?:(?:the|this|our) )?approach"
        r"|approach (?:(?:is|was) )?confirmed",
        "决定|选择了|采用",
    ),
    TODO: _compile_cues(
        r"needs? to|need|needs|should|todo|to-do|(?:have|has) to|plan to|remember to|next step"
        r"|yet to|pending|fix",
        "需要|应该|待办",
    ),
    DONE: _compile_cues(
        r"fixed|deployed|completed|finished|implemented|shipped|merged|released|resolved|done"
        r"|^(?:added|removed|updated|migrated|upgraded|refactored|wrote|renamed)",
        "完成了|已完成|修复了|已修复|已部署|已上线",
    ),
    NOTES: _compile_cues(r"suggests?|suggested|suggestion", "建议"),
}
# These cues can also describe a noun, as in "the pending queue".
_ADJECTIVE_CUES = {"required", "established", "pending", "suggested"}
_VERB_PREFIX = re.compile(r"(?:^\W*|\b(?:please|to|will|we|then|also|first) |'ll )$")
# What follows "fix" where it is a noun: "fix deployed", "fix for the timer is merged".
_NOUN_SUFFIX = re.compile(
    r" (?:for|is|was|has)\b| (?:deployed|merged|shipped|released)(?:\W*$| (?:to|in|on)\b)"
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|nothing|nobody|none|neither|without|cannot)\b|n't\b|[未没不]"
)
_INCOMPLETE = re.compile(
    r"\b(?:be|being|get|gets|once|if|when|until|unless|whether|almost|nearly|half|partly|partially)\b"
)
_ADJECTIVE_PREFIX = re.compile(r"\b(?:a|an|the|its|their|our|each|every|all|uses?|with|of) $")
_TRAILING_NEGATION = re.compile(r" (?:nothing|none|neither)\b|\? *(?:no|not)\b|,? not yet\b")
_MODAL_VERB = re.compile(
    r"\b(?:must|cannot|can't|can not|shall|should|may|needs?|(?:have|has) to"
    r"|(?:is|are) (?:required|mandatory|forbidden|prohibited|not allowed))(?:n't)?\b"
)
_CLAUSE_BOUNDARY = re.compile(
    r"[.;:,!，。；] |[，。；]|\b(?:but|and|so|because|where|which|that)\b"
)
_QUOTATION = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")


def classify_entry(text: str) -> str:
    """Return the block of the first cue in `text`: "fixed the bug where X cannot pay" is Done."""
    text = _QUOTATION.sub("x", text.lower().replace("’", "'")).strip()
    if _UNCERTAINTY.search(text) or _QUESTION.search(text):
        return NOTES
    first_block, first_offset = NOTES, len(text)
    for block, pattern in _CUES.items():
        for cue in pattern.finditer(text):
            if cue.start() < first_offset and _is_effective_cue(block, text, cue):
                first_block, first_offset = block, cue.start()
    return first_block


def _is_effective_cue(block: str, text: str, cue: re.Match[str]) -> bool:
    """Return whether `cue` keeps its meaning for `block` within its clause of `text`."""
    word = cue[0]
    if block == PINNED and word not in ("required", "mandatory"):
        return True  # A negated constraint is still a constraint.
    prefix = _CLAUSE_BOUNDARY.split(text[: cue.start()])[-1]
    if _NEGATION.search(prefix):
        return False
    if word == "fix":
        return bool(_VERB_PREFIX.search(prefix)) and not _NOUN_SUFFIX.match(text, cue.end())
    if block in (DECISIONS, DONE) and _INCOMPLETE.search(prefix):
        return False
    if block == DONE and _TRAILING_NEGATION.match(text, cue.end()):
        return False
    if block == DONE or word in _ADJECTIVE_CUES:
        return not _ADJECTIVE_PREFIX.search(prefix) and not _is_subject_of_later_cue(text, cue)
    return True


def _is_subject_of_later_cue(text: str, cue: re.Match[str]) -> bool:
    """Return whether `cue` is used as "deployed" is in "deployed builds must be signed"."""
    suffix = _CLAUSE_BOUNDARY.split(text[cue.end() :])[0]
    if suffix.startswith((" the ", " a ")):
        return False
    return bool(_MODAL_VERB.search(suffix))
