"""Divides a rectangle in proportion to sizes, with the squarified treemap algorithm."""

from collections.abc import Sequence
from typing import NamedTuple


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def divide_rectangle(bounds: Rectangle, sizes: Sequence[float]) -> list[Rectangle]:
    """Return one rectangle for each of the positive `sizes`, in the same order."""
    indexes = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    sorted_sizes = [sizes[index] for index in indexes]
    remaining_size = sum(sizes)
    rectangles: list[Rectangle] = []
    while len(rectangles) < len(sizes):
        row = _select_row(sorted_sizes, len(rectangles), remaining_size, bounds)
        row_rectangles, bounds = _place_row(row, remaining_size, bounds)
        rectangles += row_rectangles
        remaining_size -= sum(row)
    return [rectangle for _, rectangle in sorted(zip(indexes, rectangles, strict=True))]


def _select_row(
    sizes: list[float], start: int, remaining_size: float, bounds: Rectangle
) -> list[float]:
    """Return the run of `sizes` from `start` whose worst aspect ratio is lowest."""
    short_side, long_side = sorted((bounds.width, bounds.height))
    row_size = 0.0
    best_ratio = float("inf")
    for index in range(start, len(sizes)):
        row_size += sizes[index]
        thickness = long_side * row_size / remaining_size
        longest = short_side * sizes[start] / row_size
        shortest = short_side * sizes[index] / row_size
        ratio = max(longest / thickness, thickness / shortest)
        if ratio > best_ratio:
            return sizes[start:index]
        best_ratio = ratio
    return sizes[start:]


def _place_row(
    row: list[float], remaining_size: float, bounds: Rectangle
) -> tuple[list[Rectangle], Rectangle]:
    """Return the rectangles of `row` along the shorter side of `bounds`, and the unused part."""
    if bounds.width < bounds.height:
        rectangles, unused = _place_row(row, remaining_size, _transpose_rectangle(bounds))
        return list(map(_transpose_rectangle, rectangles)), _transpose_rectangle(unused)
    row_size = sum(row)
    width = bounds.width * row_size / remaining_size
    y = bounds.y
    rectangles = []
    for size in row:
        height = bounds.height * size / row_size
        rectangles.append(Rectangle(bounds.x, y, width, height))
        y += height
    return rectangles, bounds._replace(x=bounds.x + width, width=bounds.width - width)


def _transpose_rectangle(rectangle: Rectangle) -> Rectangle:
    return Rectangle(rectangle.y, rectangle.x, rectangle.height, rectangle.width)
