"""Prepares the outline entries of one file, so that a hook only has to select among them."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, zip_longest

from claude_memory.markdown.blocks import Block
from claude_memory.markdown.document import Document
from claude_memory.markdown.sections import (
    Section,
    find_lead_ins,
    format_plain_text,
    iterate_sections,
    parse_sections,
    shorten_phrase,
)
from claude_memory.storage.headings import mask_unusual_words
from claude_memory.storage.schema import CURRENT, IMPORTED, LOADED
from claude_memory.storage.section_record import SectionRecord
from claude_memory.storage.source import Source

MIN_DIVIDED_CHARS = 4000  # Text with no subheading is listed in parts from this length.
MIN_PART_CHARS = 2200
MIN_INTRODUCTION_CHARS = 600  # Shorter text before the first subheading gets no entry.
MIN_DESCRIBED_CHARS = 400  # A shorter section is described by its title alone.
MAX_OPENING_CHARS = 60
MAX_TOPIC_COUNT = 24
_FILE_NAME = re.compile(r"[@\w./-]+\.md")
_README_BOILERPLATE = re.compile(
    r"\W*(?:licen[cs]e|licensing|copyright|contributors|authors?|maintainers|credits|thanks"
    r"|acknowledg|sponsor|backers|donat|funding|star history|stargazers|badges|citation"
    r"|code of conduct|community|contact|screenshots?|(?:table of )?contents)",
    re.IGNORECASE,
)


def build_sections(source: Source, document: Document, is_scanned: bool) -> list[SectionRecord]:
    """Return the entries of `document`. Unless `is_scanned`, omit words that could be secrets."""
    if source.partition != CURRENT or source.startup_load in (LOADED, IMPORTED):
        return []
    root = parse_sections(document)
    if source.authority == "readme":
        _remove_boilerplate(root)
        if not root.children:
            return []
    if _FILE_NAME.fullmatch(root.title):
        root.title = ""
    if not root.children and not root.title and _is_empty_or_reference(document, root):
        return []
    return list(_RecordBuilder(document, root, is_scanned).iterate_records(root, 0))


def _is_empty_or_reference(document: Document, root: Section) -> bool:
    """Return whether the text of `root` is blank, or only the name of another file."""
    text = "".join(document.get_text(block.start, block.end) for block in root.blocks).strip()
    return not text or bool(_FILE_NAME.fullmatch(text))


def _remove_boilerplate(readme: Section) -> None:
    readme.blocks = []  # Badges and a tagline.
    for section in iterate_sections(readme):
        section.children = [
            child for child in section.children if not _README_BOILERPLATE.match(child.title)
        ]


class _RecordBuilder:
    def __init__(self, document: Document, root: Section, is_scanned: bool) -> None:
        self._document = document
        self._is_scanned = is_scanned
        self._line_offsets = [0, *accumulate(map(len, document.lines))]
        for section in list(iterate_sections(root)):
            self._add_parts(section)
        if is_scanned:  # Its patterns take milliseconds to compile, which a hook saves.
            from claude_memory.indexing.topics import TopicExtractor

            self._extractor = TopicExtractor(self._list_texts(root))

    def iterate_records(self, section: Section, depth: int) -> Iterator[SectionRecord]:
        title, hint, topics = section.title, section.hint, self._find_topics(section)
        if not self._is_scanned:
            title, hint = mask_unusual_words(title), mask_unusual_words(hint)
            topics = [topic for topic in topics if mask_unusual_words(topic) == topic]
        char_count = self._count_chars(section.start, section.end)
        yield SectionRecord(
            depth, section.start, section.end, char_count, title, hint, "\n".join(topics)
        )
        for child in section.children:
            yield from self.iterate_records(child, depth + 1)

    def _add_parts(self, section: Section) -> None:
        """Give the text before the subsections of `section` untitled entries, if it is long."""
        if not section.blocks:
            return
        char_count = self._count_chars(section.blocks[0].start, section.blocks[-1].end)
        if char_count >= MIN_DIVIDED_CHARS:
            # Parts grow with the text, so that the parts of a huge section still fit an outline.
            groups = self._group_blocks(section.blocks, char_count)
        elif section.children and char_count >= MIN_INTRODUCTION_CHARS:
            groups = [section.blocks]
        else:
            return
        if section.children or len(groups) > 1:
            parts = [Section("", group[0].start, group[-1].end, blocks=group) for group in groups]
            section.children = parts + section.children
            section.blocks = []

    def _group_blocks(self, blocks: Sequence[Block], char_count: int) -> list[list[Block]]:
        part_chars = max(MIN_PART_CHARS, 15 * math.isqrt(char_count))
        groups: list[list[Block]] = [[]]
        for block in chain.from_iterable(self._split_block(block, part_chars) for block in blocks):
            if groups[-1] and self._is_part_complete(groups[-1], block, part_chars):
                groups.append([])
            groups[-1].append(block)
        if len(groups) > 1 and self._count_chars(groups[-1][0].start, blocks[-1].end) < 500:
            groups[-2:] = [groups[-2] + groups[-1]]
        return groups

    def _is_part_complete(self, part: Sequence[Block], next_block: Block, part_chars: int) -> bool:
        last_line = self._document.lines[part[-1].end - 1]
        if part[-1].kind == "label" or last_line.rstrip().endswith((":", ":**")):
            return False  # It introduces `next_block`.
        char_count = self._count_chars(part[0].start, part[-1].end)
        if next_block.kind == "label":
            return char_count >= part_chars // 2
        return char_count >= part_chars

    def _split_block(self, block: Block, max_chars: int) -> list[Block]:
        """Divide a long table, listing or list item into lines."""
        if self._count_chars(block.start, block.end) <= max_chars:
            return [block]
        numbers = range(block.start, block.end + 1)
        return [block._replace(start=number, end=number) for number in numbers]

    def _find_topics(self, section: Section) -> list[str]:
        """Return subheadings, lead-ins, directories and terms, the most informative first."""
        titles = [shorten_phrase(child.title) for child in section.children if child.title]
        if not titles and self._count_chars(section.start, section.end) < MIN_DESCRIBED_CHARS:
            return self._get_opening_words(section)
        blocks = [block for descendant in iterate_sections(section) for block in descendant.blocks]
        lead_ins = find_lead_ins(self._document, blocks)
        phrases = [shorten_phrase(lead_in) for lead_in in lead_ins[:MAX_TOPIC_COUNT]]
        if len(phrases) > 1 and self._is_scanned:
            # A truncated sentence says less than the terms that would fit in its space.
            phrases = [phrase for phrase in phrases if not phrase.endswith("…")]
        directories, terms = [], []
        if self._is_scanned:
            texts = self._list_texts(section)
            directories = self._extractor.find_directories(texts, 2)
            known_text = " ".join([section.title, *titles, *directories, *phrases])
            terms = self._extractor.find_terms(texts, " ".join(lead_ins), known_text)
        # A lead-in describes one item and the terms describe the whole range, so they alternate.
        alternating = chain.from_iterable(zip_longest(phrases, terms))
        topics = dict.fromkeys(filter(None, chain(titles, directories, alternating)))
        return list(topics)[:MAX_TOPIC_COUNT]

    def _get_opening_words(self, section: Section) -> list[str]:
        """Return the start of a short `section` that has no title to describe it."""
        blocks = [block for block in section.blocks if block.kind != "comment"]
        if section.title or not blocks or not self._is_scanned:
            return []
        text = self._document.get_text(blocks[0].start, blocks[0].end)
        return [format_plain_text(text, MAX_OPENING_CHARS)]

    def _list_texts(self, section: Section) -> list[str]:
        """Return the text of `section` and of each descendant, without headings."""
        return [
            self._document.get_text(descendant.blocks[0].start, descendant.blocks[-1].end)
            for descendant in iterate_sections(section)
            if descendant.blocks
        ]

    def _count_chars(self, start: int, end: int) -> int:
        return self._line_offsets[end] - self._line_offsets[start - 1]
