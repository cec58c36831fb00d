"""CLAUDE_MEMORY.md, the outline as links."""

import pytest
from support.repo import ACTIVE_DIRECTORY

from claude_memory.markdown.document import Document
from claude_memory.markdown.links import find_imports, find_links
from claude_memory.markdown.list_items import LINE_WIDTH, format_link_item

TOKEN = "ghp_" + "Zq8vK2mW7xR4tY9bN3cL6hJ1dF5gS0aPq7Ux"
BERTHS = """\
# Berths

## Setup
<!-- memory:when new pier -->

A berth is booked for one sailing.

### Setup

## Deposits & refunds
"""


def regenerate_index(repo):
    repo.run("check", "--fix", expect=None)
    return repo.read("CLAUDE_MEMORY.md")


def test_index_file_headings_are_nested_links_with_anchors(initialized_project):
    initialized_project.write_module("berths", BERTHS)
    path = f"{ACTIVE_DIRECTORY}/berths.md"
    assert (
        f"start -->\n\n- [berths.md]({path})\n"
        f"  - [Setup]({path}#setup): new pier\n"
        f"    - [Setup]({path}#setup-1)\n"
        f"  - [Deposits & refunds]({path}#deposits--refunds)\n"
    ) in regenerate_index(initialized_project)


def test_index_file_edit_to_body_text_changes_nothing(initialized_project):
    initialized_project.write_module("berths", BERTHS)
    expected = regenerate_index(initialized_project)
    initialized_project.write_module("berths", BERTHS + "\n**Cash** is refunded by post.\n" * 200)
    assert regenerate_index(initialized_project) == expected


def test_index_file_secret_in_heading_is_absent_from_label_and_anchor(initialized_project):
    initialized_project.write_module("keys", f"# Keys\n\n## Use {TOKEN}\n")
    text = regenerate_index(initialized_project)
    assert "keys.md#use" in text
    assert TOKEN[8:].lower() not in text.lower()


@pytest.mark.parametrize(("file_count", "heading_count"), [(2, 400), (60, 10), (300, 1)])
def test_index_file_large_memory_stays_within_limit(initialized_project, file_count, heading_count):
    headings = "".join(f"## Rules for pier {number}\n\n" for number in range(heading_count))
    for number in range(file_count):
        initialized_project.write_module(f"port-{number}", f"# Port {number}\n\n{headings}")
    assert "port-1.md" in regenerate_index(initialized_project)
    findings = initialized_project.run_json("check", expect=None)["findings"]
    assert [finding for finding in findings if finding["path"] == "CLAUDE_MEMORY.md"] == []


@pytest.mark.parametrize("padding", range(50, 80, 3))
def test_format_link_item_markup_in_text_stays_one_wrapped_item(padding):
    text = "x" * padding + " - 1. # [a](b.md) @c.md <d> *e* _f_ https://example.org " * 3
    item = format_link_item(text, "target.md", text)
    document = Document(item.encode())
    assert [(block.kind, block.split_lines) for block in document.blocks] == [("item", ())]
    assert [link.target for link in find_links(document)] == ["target.md"]
    assert find_imports(document) == []
    assert not any(" " in line[LINE_WIDTH:] for line in item.splitlines())
