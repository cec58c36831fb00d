"""Cut a merge base into regions that each live in one file, and find them in the other versions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz.distance import Indel

from claude_memory.rollover.alignment import Lines, Location


class Version(NamedTuple):
    """One version of a file, without the lines that take no part in a merge."""

    lines: Lines
    heading_levels: Mapping[int, int]  # By line number.


class Hunk(NamedTuple):
    """Indexes of non-blank lines that differ. Either range can be empty."""

    base: range
    branch: range


@dataclass
class Region:
    """Each list holds the numbers of non-blank lines."""

    base_lines: list[int] = field(default_factory=list)
    branch_lines: list[int] = field(default_factory=list)
    current_lines: list[int] = field(default_factory=list)
    path: str | None = None  # None if no current file has any of its lines.


def find_hunks(base: Version, branch: Version) -> list[Hunk]:
    opcodes = Indel.opcodes(list(base.lines.values()), list(branch.lines.values()))
    hunks = []
    base_index = branch_index = 0
    for match in opcodes.as_matching_blocks():
        if (base_index, branch_index) != (match.a, match.b):
            hunks.append(Hunk(range(base_index, match.a), range(branch_index, match.b)))
        base_index, branch_index = match.a + match.size, match.b + match.size
    return hunks


def build_regions(
    base: Version,
    branch: Version,
    current_files: Mapping[str, Version],
    locations: Mapping[int, Location],
) -> list[Region]:
    regions = _cut_base(base, locations)
    base_starts = [0]
    for region in regions[:-1]:
        base_starts.append(base_starts[-1] + len(region.base_lines))
    branch_numbers = list(branch.lines)
    starts = [0, *_map_to_branch(base_starts[1:], base, branch), len(branch_numbers)]
    for index, region in enumerate(regions):
        region.branch_lines = branch_numbers[starts[index] : starts[index + 1]]
    _extend_over_edits(regions, base, current_files, locations)
    return regions


def _cut_base(base: Version, locations: Mapping[int, Location]) -> list[Region]:
    """Start a region at each heading, and wherever the current text is not consecutive."""
    ranks = {location: rank for rank, location in enumerate(sorted(locations.values()))}
    regions = [Region()]
    for number in base.lines:
        region, location = regions[-1], locations.get(number)
        is_jump = False
        if location and region.path:
            previous = Location(region.path, region.current_lines[-1])
            is_jump = location.path != region.path or ranks[location] != ranks[previous] + 1
        if region.base_lines and (is_jump or number in base.heading_levels):
            region = Region()
            regions.append(region)
        region.base_lines.append(number)
        if location:
            region.path = location.path
            region.current_lines.append(location.line)
    return regions


def _map_to_branch(base_indexes: Sequence[int], base: Version, branch: Version) -> Iterator[int]:
    """Yield the branch's index for each of `base_indexes`. Insertions join the earlier region."""
    is_base_heading = [number in base.heading_levels for number in base.lines]
    is_branch_heading = [number in branch.heading_levels for number in branch.lines]
    hunks = find_hunks(base, branch)[::-1]
    offset = result = 0
    for index in base_indexes:
        while hunks and hunks[-1].base.stop <= index:
            hunk = hunks.pop()
            offset = hunk.branch.stop - hunk.base.stop
        if not hunks or index not in hunks[-1].base:
            position = index + offset
        elif is_base_heading[index]:
            # Headings pair up from the end, because the last one's text continues after the hunk.
            hunk = hunks[-1]
            rank = sum(is_base_heading[index : hunk.base.stop])
            headings = [i for i in hunk.branch if is_branch_heading[i]] or [hunk.branch.stop]
            position = headings[max(len(headings) - rank, 0)]
        else:
            position = min(index + offset, hunks[-1].branch.stop)
        result = max(result, position)
        yield result


def _extend_over_edits(
    regions: Sequence[Region],
    base: Version,
    current_files: Mapping[str, Version],
    locations: Mapping[int, Location],
) -> None:
    """Add to each region the adjacent current lines that the base does not have."""
    used_lines: dict[str, set[int]] = {path: set() for path in current_files}
    for location in locations.values():
        used_lines[location.path].add(location.line)
    numbers = {path: list(version.lines) for path, version in current_files.items()}
    indexes = {path: {n: i for i, n in enumerate(lines)} for path, lines in numbers.items()}
    for is_backward in (True, False):
        for region in regions:
            if region.path is None:
                continue
            file_numbers, used = numbers[region.path], used_lines[region.path]
            headings = current_files[region.path].heading_levels
            start = indexes[region.path][region.current_lines[0]]
            end = indexes[region.path][region.current_lines[-1]] + 1
            if not is_backward:
                end += _count_unused(file_numbers[end:], used, headings)
            elif region.base_lines[0] not in locations:
                start -= _count_unused(file_numbers[:start][::-1], used, headings)
                has_edited_heading = region.base_lines[0] in base.heading_levels
                if has_edited_heading and start and file_numbers[start - 1] not in used:
                    start -= 1
            region.current_lines = file_numbers[start:end]
            used.update(region.current_lines)


def _count_unused(numbers: Sequence[int], used: Collection[int], headings: Collection[int]) -> int:
    """Count the leading `numbers` that are neither in another region nor a heading."""
    return next((i for i, n in enumerate(numbers) if n in used or n in headings), len(numbers))
