from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.html_report.memory_map import MapItem, build_memory_map
from claude_memory.html_report.treemap import Rectangle, divide_rectangle

TOLERANCE = 1e-6


def compute_overlap_area(first, second):
    width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
    height = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
    return max(width, 0) * max(height, 0)


@given(st.lists(st.integers(1, 10**6), max_size=30), st.integers(1, 1000), st.integers(1, 1000))
def test_divide_rectangle_any_sizes_tile_bounds_in_proportion(sizes, width, height):
    bounds = Rectangle(3, 5, width, height)
    rectangles = divide_rectangle(bounds, sizes)
    for size, rectangle in zip(sizes, rectangles, strict=True):
        expected_area = pytest.approx(width * height * size / sum(sizes), rel=1e-4)
        assert rectangle.width * rectangle.height == expected_area
        assert compute_overlap_area(rectangle, bounds) == expected_area
    for first, second in combinations(rectangles, 2):
        assert compute_overlap_area(first, second) < TOLERANCE


def test_divide_rectangle_equal_sizes_give_near_squares():
    for rectangle in divide_rectangle(Rectangle(0, 0, 1000, 400), [1] * 200):
        assert 1 / 3 < rectangle.width / rectangle.height < 3


@pytest.mark.parametrize(
    ("current_count", "history_count", "expected_share", "is_shrunk"),
    [(900, 100, 0.1, False), (100, 900, 0.2, True), (0, 900, 1, False)],
)
def test_memory_map_history_area_is_capped(current_count, history_count, expected_share, is_shrunk):
    items = [MapItem(0, "history", "old.md", "Old", history_count)]
    if current_count:
        items.append(MapItem(1, "routed", "new.md", "New", current_count))
    memory_map = build_memory_map(items)
    bounds = memory_map.files[0].bounds
    assert bounds.width * bounds.height / 100**2 == pytest.approx(expected_share, rel=1e-3)
    assert memory_map.is_history_shrunk == is_shrunk
    assert memory_map.token_counts["history"] == history_count
