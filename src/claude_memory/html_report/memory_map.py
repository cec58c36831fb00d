"""Lays out the map of memory: load modes contain files, and files contain sections."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from claude_memory.html_report.load_modes import LoadMode
from claude_memory.html_report.treemap import Rectangle, divide_rectangle

# In pixels at the page's full width. The page scales the map by percentages.
BOUNDS = Rectangle(0, 0, 1120, 440)
FILE_LABEL_HEIGHT = 20
MIN_LABEL_WIDTH, MIN_LABEL_HEIGHT = 56, 22
MAX_HISTORY_SHARE = 0.2  # Archives only grow, and would crowd out the current memory.


class MapItem(NamedTuple):
    row_index: int  # In the page's table of sections.
    load_mode: LoadMode
    path: str
    title: str
    token_count: int
    is_dimmed: bool = False


class SectionTile(NamedTuple):
    item: MapItem
    bounds: Rectangle  # In percent of the map, as in FileTile.
    has_label: bool


class FileTile(NamedTuple):
    name: str
    load_mode: LoadMode
    bounds: Rectangle
    has_label: bool
    sections: list[SectionTile]


class MemoryMap(NamedTuple):
    files: list[FileTile]
    token_counts: Counter[LoadMode]
    is_history_shrunk: bool


def build_memory_map(items: Sequence[MapItem]) -> MemoryMap:
    items_by_mode = _group_items(items, lambda item: item.load_mode)
    sizes = {load_mode: _sum_sizes(group) for load_mode, group in items_by_mode.items()}
    current_size = sum(size for load_mode, size in sizes.items() if load_mode != "history")
    max_history_size = current_size * MAX_HISTORY_SHARE / (1 - MAX_HISTORY_SHARE)
    is_history_shrunk = 0 < max_history_size < sizes.get("history", 0)
    if is_history_shrunk:
        sizes["history"] = max_history_size
    files: list[FileTile] = []
    mode_rectangles = divide_rectangle(BOUNDS, list(sizes.values()))
    for mode_items, mode_bounds in zip(items_by_mode.values(), mode_rectangles, strict=True):
        groups = _group_items(mode_items, lambda item: item.path).values()
        file_rectangles = divide_rectangle(mode_bounds, list(map(_sum_sizes, groups)))
        files += map(_build_file_tile, groups, file_rectangles, strict=True)
    token_counts: Counter[LoadMode] = Counter()
    for item in items:
        token_counts[item.load_mode] += item.token_count
    return MemoryMap(files, token_counts, is_history_shrunk)


def _group_items(
    items: Iterable[MapItem], get_key: Callable[[MapItem], str]
) -> dict[str, list[MapItem]]:
    groups: dict[str, list[MapItem]] = {}
    for item in items:
        groups.setdefault(get_key(item), []).append(item)
    return groups


def _sum_sizes(items: Iterable[MapItem]) -> float:
    return sum(map(_get_size, items))


def _build_file_tile(items: list[MapItem], bounds: Rectangle) -> FileTile:
    has_label = bounds.width >= MIN_LABEL_WIDTH and bounds.height >= 3 * FILE_LABEL_HEIGHT
    content = bounds
    if has_label:
        content = bounds._replace(
            y=bounds.y + FILE_LABEL_HEIGHT, height=bounds.height - FILE_LABEL_HEIGHT
        )
    rectangles = divide_rectangle(content, list(map(_get_size, items)))
    sections = [
        SectionTile(item, _convert_to_percent(rectangle), _has_space_for_label(rectangle))
        for item, rectangle in zip(items, rectangles, strict=True)
    ]
    name = posixpath.basename(items[0].path)
    return FileTile(name, items[0].load_mode, _convert_to_percent(bounds), has_label, sections)


def _get_size(item: MapItem) -> int:
    return max(item.token_count, 1)


def _has_space_for_label(rectangle: Rectangle) -> bool:
    return rectangle.width >= MIN_LABEL_WIDTH and rectangle.height >= MIN_LABEL_HEIGHT


def _convert_to_percent(rectangle: Rectangle) -> Rectangle:
    scales = (100 / BOUNDS.width, 100 / BOUNDS.height) * 2
    values = (round(value * scale, 3) for value, scale in zip(rectangle, scales, strict=True))
    return Rectangle(*values)
