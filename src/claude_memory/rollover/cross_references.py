"""Find references by title or number, such as `see "Build" below`, to text in another file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from claude_memory.rollover.sections import Section, clean_title

MIN_TITLE_BYTES = 4
_POSITIONAL_REFERENCE = re.compile(
    r"\b(?:see|in|under|per|follow|described|listed|documented)\b[^.\n]{0,80}\b(?:above|below)\b"
    r"|[见見][上下][^。\n]{0,40}|[^。\n]{0,40}を参照",
    re.IGNORECASE,
)
_NAMED_REFERENCE = re.compile(
    r"""["“「]([^"“”「」\n]{2,100})["”」]
    |`\#{1,6}\ ([^`\n]{2,100})`
    |(?:§|\b[Ss]ee)\ ?[*_]{1,2}([^*_\n]{2,100})[*_]
    |\b(?:[Tt]he|[Ss]ee)\ ([A-Z][^.,;\n]{2,60}?)\ section\b""",
    re.VERBOSE,
)
_NUMBERED_REFERENCE = re.compile(r"(?:§ ?|\b[Ss]ection )(\d{1,2}(?:\.\d{1,2})*)\b")
_TITLE_NUMBER = re.compile(r"\W*(\d{1,2}(?:\.\d{1,2})*)[.)、]?\s")
_BOLD_LEAD_IN = re.compile(r"^\W{0,4}\*\*([^*\n]{4,60}?):?\*\*", re.MULTILINE)
_OTHER_DOCUMENT = re.compile(r"(?<!CLAUDE)(?<!AGENTS)\.md\b[^.;\n]{0,12}$")


class CrossReference(NamedTuple):
    line: int
    title: str
    path: str  # The file that now has the section.


def find_separated_references(
    sections: Iterable[Section], paths: Mapping[Section, str], root_path: str
) -> Iterator[CrossReference]:
    """Yield the references in `sections` to a title that `paths` puts in another file.

    A reference to text in `root_path` is not separated, because that text is always loaded.
    """
    targets = _TargetIndex(paths)
    for section in sections:
        for offset, title, target_paths in _find_references(section.text, targets):
            if _OTHER_DOCUMENT.search(section.text[max(offset - 30, 0) : offset]):
                continue
            if (
                target_paths
                and paths[section] not in target_paths
                and root_path not in target_paths
            ):
                line = section.start + section.text.count("\n", 0, offset)
                yield CrossReference(line, title, target_paths[0])


def _find_references(text: str, targets: _TargetIndex) -> Iterator[tuple[int, str, list[str]]]:
    """Yield the offset and title of each reference in `text`, with the files of that title."""
    for match in _POSITIONAL_REFERENCE.finditer(text):
        phrase = match[0].casefold()
        titles = [title for title in targets.paths_by_title if title.casefold() in phrase]
        if title := max(titles, key=len, default=""):
            yield match.start(), title, targets.paths_by_title[title]
    for match in _NAMED_REFERENCE.finditer(text):
        title = clean_title(next(filter(None, match.groups())))
        target_paths = targets.paths_by_title.get(title, [])
        if not target_paths and re.match(r" (?:above|below)\b", text[match.end() :][:7]):
            target_paths = targets.paths_by_lead_in.get(title, [])
        yield match.start(), title, target_paths
    for match in _NUMBERED_REFERENCE.finditer(text):
        yield match.start(), f"§{match[1]}", targets.paths_by_number.get(match[1], [])


class _TargetIndex:
    """The files that hold each title. Each map is built at its first use."""

    def __init__(self, paths: Mapping[Section, str]) -> None:
        self._paths = paths

    @cached_property
    def paths_by_title(self) -> dict[str, list[str]]:
        pairs = ((clean_title(title), path) for title, path in self._title_paths)
        return _group_paths(pair for pair in pairs if _is_distinctive(pair[0]))

    @cached_property
    def paths_by_number(self) -> dict[str, list[str]]:
        matches = ((_TITLE_NUMBER.match(title), path) for title, path in self._title_paths)
        return _group_paths((match[1], path) for match, path in matches if match)

    @cached_property
    def paths_by_lead_in(self) -> dict[str, list[str]]:
        return _group_paths(
            (clean_title(lead_in), path)
            for section, path in self._paths.items()
            for lead_in in _BOLD_LEAD_IN.findall(section.text)
        )

    @cached_property
    def _title_paths(self) -> list[tuple[str, str]]:
        sections = sorted(self._paths, key=lambda section: section.start)
        return list(dict.fromkeys((title, self._paths[s]) for s in sections for title in s.titles))


def _is_distinctive(title: str) -> bool:
    """Count bytes, because two Chinese characters say as much as a word."""
    return len(title.encode()) >= MIN_TITLE_BYTES


def _group_paths(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, path in pairs:
        groups[key].append(path)
    return dict(groups)
