"""Group sections into files, and name each file by its content."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from claude_memory.project.limits import TextSize
from claude_memory.project.manifest import Limit
from claude_memory.rollover.keywords import fold_case
from claude_memory.rollover.rendering import measure_sections
from claude_memory.rollover.sections import Section, count_bytes
from claude_memory.text.slugs import slugify
from claude_memory.text.word_frequency import get_zipf_frequency

MAX_NAME_BYTES = 48
TARGET_MODULE_COUNT = 14  # Above this count, small topics share modules.
MAX_MODULE_COUNT = 24
SMALL_MODULE_BYTES = 1500
LARGE_MODULE_BYTES = 24_000  # Above this size, large subsections get modules of their own.
MIN_SUBSECTION_BYTES = 4000
HEADER_SIZE = TextSize(300, 12)
MAX_ANALYZED_CHARS = 2_000_000  # Past this, a part is named from its beginning.
MAX_WORD_CHARS = 20
MAX_TOPIC_ZIPF = 5.0  # More frequent words do not identify a topic.

_PARENTHETICAL = re.compile(r"\([^)]*\)|（[^）]*）|<!--.*?-->|\{#[^}]*\}")
_SUBTITLE_SEPARATOR = re.compile(r"\s[—–→-]+\s|:\s|：")
_NUMBERING = re.compile(r"^\W*(?:\d{1,2}(?:\.\d+)*[.)、]|(?:step|phase|part|context) \d+:)\s*")
_CONDITION_PREFIX = re.compile(r"^(?:when |if )?you(?: are|'re| need to)? ")
_FUNCTION_WORDS = {"a", "an", "and", "as", "for", "from", "in", "is", "of", "on", "or", "the", "to"}
_DIRECTORY = re.compile(r"([A-Za-z][\w-]+)/[\w.-]+\.[a-z]{1,5}\b")
_WORD = re.compile(r"[\w-]{3,}")
_CATEGORIES = {
    "testing": r"\b(?:test|e2e|evals?\b|benchmark|coverage)|测试|測試|テスト",
    "git-workflow": r"\b(?:git|commits?|branch\w*|prs?|pull requests?|merge)\b|ブランチ|分支",
    "releases": r"\b(?:releas|publish|deploy|version)|发布|部署|リリース",
    "architecture": r"\b(?:architect|structure|layout|stack|diagram|design)|架构|架構|结构|構成",
    "setup": r"\b(?:setup|install|environment|configuration|dependenc|prerequisite)|环境|環境",
    "troubleshooting": r"\b(?:troubleshoot|debug|pitfall|gotcha|known (?:issue|limit))",
    "documentation": r"\b(?:docs|document|resources|references|links)|文档|ドキュメント",
}


class Group(NamedTuple):
    names: list[str]  # Candidate file names, best first.
    sections: list[Section]


def build_title_slug(title: str) -> str:
    """Return a file name for `title`, or "" if it has no letter or digit."""
    text = _CONDITION_PREFIX.sub("", _NUMBERING.sub("", title.lower()[:300]))
    text = text.replace("'", "").replace("’", "")
    bare_text = _PARENTHETICAL.sub(" ", text)
    subject = _SUBTITLE_SEPARATOR.split(bare_text)[0]
    # One word before a colon is more often a tag, as in "Important: ...", than the subject.
    if "-" not in slugify(subject) and bare_text[len(subject) :].startswith(":"):
        subject = bare_text
    return _truncate_name(slugify(subject) or slugify(text))


def group_by_topic(
    sections: Sequence[Section], limit: Limit, loaded_titles: Container[str]
) -> list[Group]:
    """Return one group for each top-level topic of `sections`, divided or merged by size.

    `loaded_titles` are the top-level titles that also have text in the root file or a rule.
    """
    topics: dict[str, list[Section]] = {}
    for section in sections:
        topics.setdefault(build_title_slug(_get_topic(section)), []).append(section)
    groups: list[Group] = []
    for members in topics.values():
        is_remainder = _get_topic(members[0]) in loaded_titles
        group = Group(_name_topic(members, is_remainder), members)
        groups += divide_group(group, limit, 1, LARGE_MODULE_BYTES)
    if len(groups) > TARGET_MODULE_COUNT:
        groups = _merge_small_groups(groups, limit)
    return sorted(groups, key=lambda group: group.sections[0].start)


def divide_group(
    group: Group, limit: Limit, depth: int, preferred_bytes: float = math.inf
) -> Iterator[Group]:
    """Divide `group` by its titles at `depth` and below, until each part is within `limit`."""
    fits = fits_limit(group.sections, limit)
    if fits and count_bytes(group.sections) <= preferred_bytes:
        yield group
        return
    if all(len(section.titles) <= depth for section in group.sections):
        yield from [group] if fits else _divide_by_size(group, limit)
        return
    remainder: list[Section] = []
    subgroups = []
    for scopes, run in groupby(group.sections, lambda s: s.titled_scopes[depth : depth + 1]):
        members = list(run)
        is_large = count_bytes(members) >= MIN_SUBSECTION_BYTES or not fits_limit(members, limit)
        if scopes and is_large:
            subgroups.append(Group(_name_subgroup(group.names[0], scopes[0].title), members))
        else:
            remainder += members
    if remainder and subgroups and count_bytes(remainder) < SMALL_MODULE_BYTES // 3:
        # A short introduction stays with the first subsection.
        members = sorted([*remainder, *subgroups[0].sections], key=lambda section: section.start)
        subgroups[0], remainder = Group(subgroups[0].names, members), []
    if remainder:
        yield from _divide_by_size(Group(group.names, remainder), limit, depth)
    for subgroup in subgroups:
        yield from divide_group(subgroup, limit, depth + 1, preferred_bytes)


def fits_limit(sections: Iterable[Section], limit: Limit) -> bool:
    size = measure_sections(sections)
    total = TextSize(*(a + b for a, b in zip(size, HEADER_SIZE, strict=True)))
    return total.get_limit_status(limit.model_dump()) == "ok"


def _get_topic(section: Section) -> str:
    """Return the top title. In a file without headings, a label line or an element is the title."""
    if section.titles:
        return section.titles[0]
    if section.scopes and section.scopes[0].title:
        return section.scopes[0].title
    return section.label


def _name_topic(sections: Sequence[Section], is_remainder: bool) -> list[str]:
    """Return candidate names. The title would misdescribe a remainder of few subsections."""
    first = sections[0]
    name = build_title_slug(_get_topic(first)) or build_title_slug(first.label) or "notes"
    subjects = [build_title_slug(subject) for subject in (*first.titles[1:2], first.label)]
    names = [name, *(f"{name}-{subject}" for subject in subjects if subject)]
    subtitles = list(dict.fromkeys(section.titles[1:2] for section in sections))
    if is_remainder and () not in subtitles and len(subtitles) <= 2:
        subtitle_names = [build_title_slug(title) for (title,) in subtitles]
        joined_name = "-and-".join(subtitle_names)
        if len(subtitles) == 1:
            names[:0] = _name_subgroup(name, subtitles[0][0])
        elif all(subtitle_names) and len(joined_name.encode()) <= MAX_NAME_BYTES:
            names.insert(0, joined_name)
    return [_truncate_name(candidate) for candidate in names]


def _name_subgroup(parent_name: str, title: str) -> list[str]:
    name = build_title_slug(title)
    if name == parent_name:
        return [name]
    qualified_name = _truncate_name(f"{parent_name}-{name}")
    if "-" in name or not name.isascii():
        return [name, qualified_name]
    return [qualified_name]


def _divide_by_size(group: Group, limit: Limit, depth: int | None = None) -> list[Group]:
    """Cut `group` into the fewest runs of similar size that are within `limit`."""
    if len(group.sections) == 1 or fits_limit(group.sections, limit):
        return [group]
    size = measure_sections(group.sections)
    run_count = max(
        2,
        math.ceil(size.byte_count / limit.warning_bytes),
        math.ceil(size.line_count / (limit.warning_lines or size.line_count)),
    )
    while True:
        runs = _cut_evenly(group.sections, run_count)
        if all(len(run) == 1 or fits_limit(run, limit) for run in runs):
            break
        run_count += max(1, run_count // 8)
    groups = []
    for run, terms in zip(runs, _find_distinctive_terms(runs), strict=True):
        titles = run[0].titles[depth:] if depth is not None else ()
        subjects = [build_title_slug(titles[0])] if titles else []
        subjects += [terms, build_title_slug(run[0].label)]
        prefix = _truncate_name(group.names[0], MAX_NAME_BYTES // 2 + 3)
        names = [_truncate_name(f"{prefix}-{subject}") for subject in subjects if subject]
        groups.append(Group(names or group.names, run))
    return groups


def _cut_evenly(sections: Sequence[Section], run_count: int) -> list[list[Section]]:
    if run_count >= len(sections):
        return [[section] for section in sections]
    total_bytes, offset = count_bytes(sections), 0
    runs: dict[int, list[Section]] = {}
    for section in sections:
        midpoint = offset + section.byte_count // 2
        runs.setdefault(midpoint * run_count // (total_bytes + 1), []).append(section)
        offset += section.byte_count
    return list(runs.values())


def _find_distinctive_terms(runs: Sequence[Sequence[Section]]) -> Iterator[str]:
    """Yield, for each run, the directories or words that are frequent in it and rare elsewhere."""
    max_chars = MAX_ANALYZED_CHARS // len(runs)
    counts = [_count_terms("\n".join(section.text for section in run)[:max_chars]) for run in runs]
    totals = Counter[str]()
    for count in counts:
        totals.update(count)
    for count in counts:
        scores = {
            term: math.sqrt(frequency) * (frequency / totals[term]) ** 2
            for term, frequency in count.items()
            if frequency >= 3 and frequency / totals[term] > 1.3 / len(runs)
        }
        yield "-".join(sorted(scores, key=lambda term: -scores[term])[:3])


def _count_terms(text: str) -> Counter[str]:
    line_starts = "\n".join(line[:80] for line in text.split("\n") if "/" in line[:80])
    directories = Counter(map(slugify, _DIRECTORY.findall(line_starts)))
    if directories.total() * 2 > text.count("\n"):  # A list of files.
        return directories
    words = Counter(_WORD.findall(fold_case(text)))
    return Counter({word: count for word, count in words.items() if _is_topic_word(word)})


@lru_cache(maxsize=100_000)
def _is_topic_word(word: str) -> bool:
    is_plain = word.isascii() and word.isalpha() and len(word) <= MAX_WORD_CHARS
    return is_plain and get_zipf_frequency(word) < MAX_TOPIC_ZIPF


def _merge_small_groups(groups: list[Group], limit: Limit) -> list[Group]:
    """Merge the small groups of each category, and the uncategorized ones if too many remain."""
    pools: dict[str, list[Group]] = {}
    merged = []
    for group in groups:
        if count_bytes(group.sections) < SMALL_MODULE_BYTES:
            pools.setdefault(_get_category(group), []).append(group)
        else:
            merged.append(group)
    uncategorized = pools.pop("", [])
    for category, members in pools.items():
        merged += _pool_groups(members, category, limit)
    if len(merged) + len(uncategorized) > MAX_MODULE_COUNT:
        uncategorized = _pool_groups(uncategorized, "", limit)
    return merged + uncategorized


def _pool_groups(groups: list[Group], category: str, limit: Limit) -> list[Group]:
    if len(groups) < 2:
        return groups
    sections = sorted((s for group in groups for s in group.sections), key=lambda s: s.start)
    names = [group.names[0] for group in groups]
    shared_words = [w for w in names[0].split("-") if all(w in name.split("-") for name in names)]
    shared_words = [word for word in shared_words if word not in _FUNCTION_WORDS]
    candidates = ["-".join(shared_words), category or "other-topics"]
    if len(names) == 2 and len("-and-".join(names).encode()) <= MAX_NAME_BYTES:
        candidates.insert(0, "-and-".join(names))
    return _divide_by_size(Group([name for name in candidates if name], sections), limit, 0)


def _get_category(group: Group) -> str:
    title = fold_case(group.names[0].replace("-", " "))
    return next((name for name, pattern in _CATEGORIES.items() if re.search(pattern, title)), "")


def _truncate_name(name: str, max_bytes: int = MAX_NAME_BYTES) -> str:
    words = [word for word, _ in groupby(name.split("-"))]  # A label may repeat its heading.
    while len(words) > 1:
        if len("-".join(words).encode()) <= max_bytes and words[-1] not in _FUNCTION_WORDS:
            break
        words.pop()
    return "-".join(words).encode()[:max_bytes].decode(errors="ignore")
