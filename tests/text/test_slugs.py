import pytest

from claude_memory.text.slugs import NameAllocator, slugify


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Tide tables: API/v2 ", "tide-tables-api-v2"),
        ("Se\u0301curite\u0301", "sécurité"),
        ("किताब 潮汐", "किताब-潮汐"),
        ("⚠\ufe0f Rules", "rules"),
        ("../*", ""),
    ],
)
def test_slugify_any_script_returns_hyphenated_words(text, expected):
    assert slugify(text) == expected


def test_allocate_name_used_candidates_falls_back_to_numbers():
    allocator = NameAllocator(["Tides.md", "tides-3.md"])
    names = [allocator.allocate_name("tides", "api-tides") for _ in range(3)]
    assert names == ["api-tides.md", "tides-2.md", "tides-4.md"]


def test_allocate_name_other_normalization_form_counts_as_used():
    assert NameAllocator(["cafe\u0301.md"]).allocate_name("café") == "café-2.md"


@pytest.mark.parametrize("stem", ["con", "lpt1", "claude", "MEMORY"])
def test_allocate_name_reserved_stem_gets_suffix(stem):
    assert NameAllocator([]).allocate_name(stem) == f"{stem}-notes.md"


def test_allocate_name_empty_stem_returns_default():
    assert NameAllocator([]).allocate_name("") == "notes.md"
