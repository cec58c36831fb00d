"""Choose the sections that load at start, and those that load when source code is edited."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from claude_memory.rollover import keywords
from claude_memory.rollover.rendering import measure_sections
from claude_memory.rollover.sections import MAX_SECTION_BYTES, Section, clean_title, count_bytes
from claude_memory.text.command_actions import find_named_actions
from claude_memory.text.tokenizer import split_words

MIN_SCORE = 1.2
MIN_RULE_DENSITY = 0.7
STANDING_RULE_SCORE = 1.4  # An obligation with a universal scope reaches this.
RULES_TITLE_SCORE = 1.4
FRAGMENT_PENALTY = 1.1  # Text reads worse apart from the rest of its topic.
USER_REQUEST_BONUS = 1.5  # No file or command can trigger a rule about the user's request.
ESSENTIAL_SCORE = 20.0  # The project's description and its everyday commands.
RETAINED_SCORE = 10.0  # Added for text that an earlier plan left in the root file.
MAX_CLUSTER_BYTES = 1500
MAX_INTRODUCTION_BYTES = 700
MAX_ESSENTIAL_BYTES = 2500
MAX_REMAINDER_BYTES = 700
MAX_TINY_TOPIC_BYTES = 300
MAX_TINY_TOPIC_COUNT = 3
MIN_LONG_FILE_BYTES = 20_000
EDITING_CODE_SHARE = 0.6  # From this share, a cluster prefers the editing budget.
NEUTRAL_CODE_SHARE = 1 / 3  # That of text with no signs. From it, either budget can be used.
_LATE_ACTIONS = {"pull request", "merge", "release", "deploy"}

_FENCED_CODE = re.compile(r"^ *(```+|~~~+).*?(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_CODE_SPAN = re.compile(r"`[^`\n]+`")
# A pattern that starts with a literal or a character set lets `re` skip ahead.
_STATEMENT_BOUNDARY = re.compile(
    r"[\n.!?。！](?:(?<=\n)(?:\s*\n|(?=\s*(?:[-*+|>]|\d+[.)])\s))|(?<=\D[.!?])\s+|(?<=[。！]))"
)
_IDENTIFIER = re.compile(r"`[^`\n]+`|#\d+|\b[a-z]+(?:[A-Z]|_[a-z])\w+|\b\d+(?:\.\d+)+")
_NUMBERED_TITLE = re.compile(r"\W*(?:step |phase |context )?\d+[.):]\s", re.IGNORECASE)
# A subsection with one of these titles makes sense only beside its siblings.
_DEPENDENT_TITLE = re.compile(
    rf"{_NUMBERED_TITLE.pattern}|\W*(?:the )?(?:do|do not|don't|wrong|right|correct|incorrect|good"
    r"|bad|problem|solutions?|examples?|why|summary|exceptions?|key points)\W*$|例外",
    re.IGNORECASE,
)
_EMPHASIS = re.compile(r"\W*(?:CRITICAL|IMPORTANT|WARNING)\b")
_STEP = re.compile(r"\s*\d+[.)]\s")
_SHELL_COMMENT = re.compile(r"# (?<=\s# )(.+)")
_SOURCE_FENCE = re.compile(r"```(?!\s|$|bash|sh|console|text|markdown|md|json|yaml|toml)")
_FORWARD_REFERENCE = re.compile(r"[:：]\W*$|\b(?:below|following|follows)\b|以下|如下")


class Classification(NamedTuple):
    startup: set[Section]
    editing: set[Section]


@dataclass
class _Cluster:
    """Adjacent sections that get the same destination."""

    sections: list[Section]
    is_fragment: bool = False  # Whether it is only a part of a top-level topic.
    score: float = 0.0
    rule_density: float = 0.0  # The weight of its rules per kilobyte.

    @cached_property
    def code_share(self) -> float:
        """Computed on demand, because most clusters of a large file are rejected by score."""
        return _compute_code_share(self)

    @cached_property
    def build_commands(self) -> list[str]:
        return keywords.find_build_commands(self.text)

    @property
    def text(self) -> str:
        return "\n".join(section.text for section in self.sections)

    @property
    def byte_count(self) -> int:
        return count_bytes(self.sections)


class SectionClassifier:
    """Scores `sections` once. Those before line `retained_end` were kept by an earlier rollover."""

    def __init__(self, sections: Sequence[Section], retained_end: int = 0) -> None:
        self.sections = sections
        self._clusters = _rank_clusters(sections, retained_end)

    def classify_sections(self, startup_bytes: int, editing_bytes: int) -> Classification:
        """Fill the two byte budgets, best score first."""
        selector = _Selector(self.sections, startup_bytes, editing_bytes)
        selector.select_tiny_topics()
        for cluster in self._clusters:
            selector.select_cluster(cluster)
        selector.complete_topics()
        return selector.result


class _Selector:
    def __init__(self, sections: Sequence[Section], startup_bytes: int, editing_bytes: int) -> None:
        self.result = Classification(set(), set())
        self._sections = sections
        runs = groupby(sections, lambda section: section.titled_scopes[:1] or section)
        self._topics = [list(run) for _, run in runs]
        self._budgets = {False: startup_bytes, True: editing_bytes}  # By whether it is for editing.
        self._introductions = {s.scopes[-1]: s for s in reversed(sections) if _is_introduction(s)}

    def select_cluster(self, cluster: _Cluster) -> None:
        scopes = cluster.sections[0].scopes[:-1]
        parents = [self._introductions[scope] for scope in scopes if scope in self._introductions]
        sections = self._filter_unselected([*parents, *cluster.sections])
        if cluster.score < MIN_SCORE:
            # Rules for one subsystem are not worth the start-up budget, but matter during edits.
            if _is_subsystem_rule(cluster):
                self._try_add(sections, True)
            return
        is_editing = cluster.code_share >= EDITING_CODE_SHARE
        if not self._try_add(sections, is_editing) and cluster.code_share >= NEUTRAL_CODE_SHARE:
            self._try_add(sections, not is_editing)

    def select_tiny_topics(self) -> None:
        """Among longer topics, a tiny one costs hardly more than its row in the routing table."""
        tiny_topics = [
            topic
            for topic in self._topics
            if count_bytes(topic) <= MAX_TINY_TOPIC_BYTES and not any(map(_has_stray_fence, topic))
        ]
        is_few = len(tiny_topics) <= max(MAX_TINY_TOPIC_COUNT, len(self._topics) // 4)
        if is_few and count_bytes(self._sections) >= MIN_LONG_FILE_BYTES:
            for topic in tiny_topics[: 2 * MAX_TINY_TOPIC_COUNT]:
                self._try_add(topic, False)

    def complete_topics(self) -> None:
        """Select each remainder that is too small to be worth a module."""
        for topic in self._topics:
            remainder = self._filter_unselected(topic)
            if not remainder or any(map(_has_stray_fence, remainder)):
                continue
            if len(remainder) < len(topic) and count_bytes(remainder) <= MAX_REMAINDER_BYTES:
                self._try_add(remainder, not self.result.editing.isdisjoint(topic))

    def _try_add(self, sections: Sequence[Section], is_editing: bool) -> bool:
        if sum(len(section.text) for section in sections) > self._budgets[is_editing]:
            return False  # Measuring is slow, and most sections of a large file end here.
        byte_count = measure_sections(sections).byte_count
        if byte_count > self._budgets[is_editing]:
            return False
        self._budgets[is_editing] -= byte_count
        (self.result.editing if is_editing else self.result.startup).update(sections)
        return True

    def _filter_unselected(self, sections: Sequence[Section]) -> list[Section]:
        startup, editing = self.result
        return [s for s in sections if s not in startup and s not in editing]


def _rank_clusters(sections: Sequence[Section], retained_end: int) -> list[_Cluster]:
    """Return the clusters that can be loaded, best first."""
    clusters = list(_build_clusters(sections))
    for cluster in clusters:
        cluster.score = _score_cluster(cluster)
    for cluster in _find_essential_clusters(clusters):
        cluster.score, cluster.code_share = ESSENTIAL_SCORE, 0.0
    for cluster in clusters:
        if cluster.sections[-1].end < retained_end and not cluster.sections[0].label:
            cluster.score, cluster.code_share = cluster.score + RETAINED_SCORE, 0.0
    return sorted((c for c in clusters if c.score > -math.inf), key=lambda c: -c.score)


def score_statement(statement: str) -> float:
    """Return 0 unless `statement` is a rule, and more the more tasks it applies to."""
    prose = keywords.fold_case(_CODE_SPAN.sub("code", statement))
    is_obligation = bool(keywords.OBLIGATION.search(prose) or _EMPHASIS.match(statement))
    is_imperative = bool(keywords.IMPERATIVE.search(prose))
    if not is_obligation and not is_imperative:
        return 0.0
    if not is_obligation and _STEP.match(statement):
        return 0.15  # A step belongs to one kind of task.
    score = 0.7 * is_obligation + 0.4 * is_imperative
    score += 0.8 * bool(keywords.UNIVERSAL_SCOPE.search(prose))
    score += 0.4 * bool(keywords.PROCESS.search(prose))
    names = [name for name in _IDENTIFIER.findall(statement) if not _is_command(name)]
    return score / (1 + 0.3 * len(names))


def iterate_rule_lines(section: Section) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line of `section` that states an obligation."""
    lines = list(enumerate(_blank_fenced_code(section.text).split("\n"), section.start))
    if section.heading and section.first_line <= section.heading.start:
        lines.insert(0, (section.heading.end, section.heading.title))
    for number, line in lines:
        prose = keywords.fold_case(_CODE_SPAN.sub("", line))
        if keywords.OBLIGATION.search(prose) or _EMPHASIS.match(line):
            yield number, line.strip()


def is_essential(section: Section) -> bool:
    """Return whether `section` describes the project or lists its commands."""
    title = keywords.fold_case(" ".join(section.titles))
    if not title or keywords.OVERVIEW_TITLE.search(title):
        return True
    return bool(
        keywords.COMMANDS_TITLE.search(title) and keywords.find_build_commands(section.text)
    )


def _build_clusters(sections: Sequence[Section], depth: int = 0) -> Iterator[_Cluster]:
    """Keep a small tree of sections together, and a larger one whose subsections are dependent."""
    for scopes, run in groupby(sections, lambda section: section.titled_scopes[: depth + 1]):
        tree = _Cluster(list(run))
        if len(scopes) <= depth:
            is_fragment = depth > 0 and len(tree.sections) < len(sections)
            for section in tree.sections:
                yield _Cluster([section], is_fragment or depth > 1 or bool(section.label))
            continue
        subtitles = [s.titles[depth + 1] for s in tree.sections if len(s.titles) > depth + 1]
        needs_subsections = bool(subtitles) and _has_forward_reference(tree.sections[0], depth)
        is_dependent = needs_subsections or any(map(_DEPENDENT_TITLE.match, subtitles))
        if tree.byte_count <= (MAX_SECTION_BYTES if is_dependent else MAX_CLUSTER_BYTES):
            tree.is_fragment = depth > 0
            yield tree
        elif needs_subsections:
            yield from _build_clusters(tree.sections[1:], depth + 1)
        else:
            yield from _build_clusters(tree.sections, depth + 1)


def _has_forward_reference(section: Section, depth: int) -> bool:
    is_parent_text = len(section.titles) == depth + 1
    return is_parent_text and bool(_FORWARD_REFERENCE.search(section.text.strip()[-200:]))


def _is_introduction(section: Section) -> bool:
    """Return whether `section` is short enough to accompany its subsections, which it may limit."""
    if not section.scopes or section.label or section.byte_count > MAX_INTRODUCTION_BYTES:
        return False
    return not _FORWARD_REFERENCE.search(section.text.strip()[-200:])


def _score_cluster(cluster: _Cluster) -> float:
    first = cluster.sections[0]
    if any(_has_stray_fence(section) for section in cluster.sections):
        return -math.inf  # In a shared file, the fence would hide the rules after it.
    statements = _STATEMENT_BOUNDARY.split(_blank_fenced_code(cluster.text))
    statements += _SHELL_COMMENT.findall(cluster.text)
    statement_scores = [score_statement(statement) for statement in statements]
    rule_weight = sum(statement_scores)
    rule_weight += 0.4 * min(len(cluster.build_commands), 3)
    cluster.rule_density = rule_weight / (cluster.byte_count / 1000 + 0.4)
    score = 1.2 * math.log2(1 + cluster.rule_density)
    score += 0.6 * (max(statement_scores) >= STANDING_RULE_SCORE)
    score -= 0.4 * math.log2(max(cluster.byte_count, 800) / 800)
    titles = _get_shared_titles(cluster)
    # A title says less about text that is several levels below it.
    title_scores = [score_title(title) * 0.7**depth for depth, title in enumerate(titles[::-1])]
    title_score = title_scores[0] + max(title_scores[1:], key=abs, default=0)
    if first.label:  # A title such as "Rules" says little about each of many parts.
        title_score *= 0.5
    elif len(cluster.sections) > 1:
        title_score += 0.4 * max(score_title(section.titles[-1]) for section in cluster.sections)
    score += min(title_score, 3.0)
    if cluster.is_fragment and title_score < RULES_TITLE_SCORE:
        score -= FRAGMENT_PENALTY
    if _is_in_series(cluster) and title_score < RULES_TITLE_SCORE:
        score = min(score, 0.0)
    if _is_part_of_subsystem_list(cluster):
        score = min(score, 0.0)
    if keywords.USER_REQUEST.match(keywords.fold_case(first.text.lstrip("-*> \n")[:100])):
        score += USER_REQUEST_BONUS
    if _names_late_action(first.label or titles[-1]):
        score -= 0.9  # The budget goes first to rules that no trigger can catch.
    return score


def _is_subsystem_rule(cluster: _Cluster) -> bool:
    """Require some sign of code, and for one part of a long list, a title that suggests rules."""
    if cluster.rule_density < MIN_RULE_DENSITY or cluster.code_share <= NEUTRAL_CODE_SHARE:
        return False
    if _is_part_of_subsystem_list(cluster):
        return False
    title_score = sum(map(score_title, _get_shared_titles(cluster)))
    if label := cluster.sections[0].label:
        return title_score > 0 and not _names_late_action(label) and not _is_in_series(cluster)
    return title_score >= -0.5


def _is_part_of_subsystem_list(cluster: _Cluster) -> bool:
    """Return whether `cluster` is a few items of a long subsection whose title names no rules.

    Under that heading, they would look like the whole list.
    """
    first = cluster.sections[0]
    if not first.label or len(first.titles) < 2:
        return False
    return score_title(clean_title(first.titles[-1])) < RULES_TITLE_SCORE


def _is_in_series(cluster: _Cluster) -> bool:
    """Return whether `cluster` is one numbered subsection, which needs the others beside it."""
    return any(map(_NUMBERED_TITLE.match, _get_shared_titles(cluster)[1:]))


def _names_late_action(title: str) -> bool:
    """Return whether a command trigger will deliver the text under `title` in time."""
    return not _LATE_ACTIONS.isdisjoint(find_named_actions(split_words(title)))


def score_title(title: str) -> float:
    text = keywords.fold_case(title)
    score = RULES_TITLE_SCORE * bool(keywords.RULES_TITLE.search(text))
    score += 1.4 * bool(keywords.OBLIGATION.search(text) or keywords.IMPERATIVE.match(text))
    score += 0.7 * bool(keywords.WORKFLOW_TITLE.search(text) or keywords.CODE_STYLE.search(text))
    score -= 1.0 * bool(keywords.REFERENCE_TITLE.search(text))
    score -= 0.5 * bool(_NUMBERED_TITLE.match(text))
    return score


def _compute_code_share(cluster: _Cluster) -> float:
    """Return the share of signs of a coding convention, against signs of a workflow rule."""
    title = keywords.fold_case(" ".join(_get_shared_titles(cluster)))
    text = keywords.fold_case(cluster.text)
    code_count = len(keywords.CODE_STYLE.findall(text)) + len(_SOURCE_FENCE.findall(text))
    code_count += 4 * bool(keywords.CODE_STYLE.search(title))
    workflow_count = len(keywords.COLLABORATION.findall(text))
    workflow_count += len(keywords.find_build_commands(text))
    workflow_count += 6 * bool(keywords.COLLABORATION.search(title))
    return (code_count + 0.5) / (code_count + workflow_count + 1.5)


def _find_essential_clusters(clusters: Sequence[_Cluster]) -> Iterator[_Cluster]:
    """Yield the opening text, the first overview, and the best list of build and test commands."""
    usable = [c for c in clusters if c.byte_count <= MAX_ESSENTIAL_BYTES and c.score > -math.inf]
    if usable and usable[0] is clusters[0] and not usable[0].sections[0].titles:
        yield usable[0]
    for cluster in usable[:4]:
        title = keywords.fold_case(cluster.sections[0].top_title)
        if keywords.OVERVIEW_TITLE.search(title) and not keywords.REFERENCE_TITLE.search(title):
            yield cluster
            break
    best = max(usable, key=_score_commands, default=None)
    if best and _score_commands(best) > 1:
        yield best


def _score_commands(cluster: _Cluster) -> int:
    commands = cluster.build_commands
    task_names = {re.split(r"\W+", command)[-1] for command in commands}
    title = keywords.fold_case(" ".join(_get_shared_titles(cluster)))
    has_commands_title = bool(commands and keywords.COMMANDS_TITLE.search(title))
    return min(len(task_names), 3) + 2 * has_commands_title


def _get_shared_titles(cluster: _Cluster) -> list[str]:
    first, last = cluster.sections[0], cluster.sections[-1]
    titles = [scope.title for scope in first.titled_scopes if scope in last.titled_scopes]
    return titles or [first.label]


def _blank_fenced_code(text: str) -> str:
    if "```" not in text and "~~~" not in text:
        return text
    return _FENCED_CODE.sub(lambda match: "\n" * match[0].count("\n"), text)


def _has_stray_fence(section: Section) -> bool:
    return any(
        section.start <= line <= section.end for line in section.document.structure.stray_fences
    )


def _is_command(span: str) -> bool:
    return span.startswith(("`git ", "`gh ", "`/")) or bool(keywords.find_build_commands(span))
