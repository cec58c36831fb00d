import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.markdown.document import Document
from claude_memory.markdown.links import find_links, format_link_target, rebase_links, resolve_link

PATH_COMPONENTS = st.text("ab é潮#?%:()<>[]&`|*\"'@", min_size=1, max_size=4)
PATHS = st.lists(PATH_COMPONENTS, min_size=1, max_size=3).map(lambda parts: "/".join(parts) + ".md")


def resolve_only_link(text, source_path):
    [link] = find_links(Document(text.encode()))
    assert link.is_local
    return resolve_link(source_path, link.file)


@pytest.mark.parametrize(
    ("linked_file", "expected"),
    [
        ("./b.md", "docs/b.md"),
        ("../b.md", "b.md"),
        ("/src/b.md", "src/b.md"),
        ("api\\b.md", "docs/api/b.md"),
        ("..b.md", "docs/..b.md"),
        ("../../root/b.md", None),
        ("/../b.md", None),
    ],
)
def test_resolve_link_path_forms_returns_root_relative_path(linked_file, expected):
    assert resolve_link("docs/a.md", linked_file) == expected


@given(PATHS, PATHS, PATHS)
def test_link_formatted_then_rebased_resolves_to_same_path(source_path, destination_path, path):
    text = f"[label]({format_link_target(source_path, path)})"
    assert resolve_only_link(text, source_path) == path
    rebased = rebase_links(text, source_path, destination_path)
    assert resolve_only_link(rebased, destination_path) == path


def test_rebase_links_anchor_url_and_code_rewrites_only_anchor():
    unchanged = "[b](https://example.invalid/b) [c](/c.md) `[d](d.md)`"
    rebased = rebase_links(f"[a](#tides) {unchanged}", "CLAUDE.md", "docs/a.md")
    assert rebased == f"[a](../CLAUDE.md#tides) {unchanged}"
