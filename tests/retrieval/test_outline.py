"""The outline, through the hook, the command and the Python API."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.repo import ACTIVE_DIRECTORY

import claude_memory
from claude_memory.indexing.sections import build_sections
from claude_memory.markdown.document import Document
from claude_memory.retrieval.outline import (
    MAX_OUTLINE_CHARS,
    TYPICAL_OUTLINE_CHARS,
    format_outline,
    select_outline,
)
from claude_memory.storage.source import Source
from claude_memory.storage.writer import IndexWriter

TOKEN = "ghp_" + "Zq8vK2mW7xR4tY9bN3cL6hJ1dF5gS0aPq7Ux"
QUOTATION_ENTRY = re.compile(r"\.md:\d+-\d+")
BERTHS_PATH = f"{ACTIVE_DIRECTORY}/berths.md"
BERTHS = """\
# Berths

## Booking
<!-- memory:when reserve a berth; double booking -->

A berth is booked for one sailing.

### Deposits

Deposits are refundable.

---

## Lighting

```sh
# not a heading
```
"""


def build_index(files, *, is_scanned=True):
    index = IndexWriter(None)
    for path, text in files.items():
        source = Source(path, authority="readme" if path == "README.md" else "active")
        file_id = index.put_file(source, 1, "", is_scanned, None)
        index.add_sections(file_id, build_sections(source, Document(text.encode()), is_scanned))
    return index


def list_ranges(entries):
    return [(entry.depth, entry.start, entry.end, entry.heading) for entry in entries]


def build_sections_text(section_count, subsection_count=0, sentence_count=5):
    body = "The ferry waits at the pier. " * sentence_count + "\n\n"
    subsections = "".join(f"### Step {number}\n\n{body}" for number in range(subsection_count))
    return "".join(f"## Topic {number}\n\n{body}{subsections}" for number in range(section_count))


@pytest.mark.parametrize(
    "text", [BERTHS, "\ufeff" + BERTHS, BERTHS.replace("\n", "\r\n"), BERTHS.rstrip()]
)
def test_format_outline_any_saved_form_lists_headings_ranges_and_hints(text):
    assert format_outline(build_index({"berths.md": text})).splitlines()[1:] == [
        "berths.md (lines 1-18) Berths",
        " 3-10 Booking: reserve a berth; double booking",
        "  8-10 Deposits",
        " 14-18 Lighting",
    ]


@pytest.mark.parametrize(
    ("frontmatter", "expected"),
    [
        ("description: Tide tables", "Tide tables"),
        ("description: Tide tables\nwhen: stale, late feeds", "stale, late feeds"),
        ("when: [stale feeds, new port]", "stale feeds; new port"),
    ],
)
def test_select_outline_frontmatter_describes_file(frontmatter, expected):
    [entry] = select_outline(build_index({"a.md": f"---\n{frontmatter}\n---\n# A\n\nText.\n"}))
    assert entry.description == expected


def test_select_outline_short_untitled_file_is_described_by_opening_words():
    [entry] = select_outline(build_index({"a.md": "Safety comes first.\n"}))
    assert entry.description == "Safety comes first."


def test_select_outline_long_section_is_listed_in_labelled_parts():
    filler = "It is so, and it has been so for a long time. " * 50
    text = (
        f"# Notes\n\n**Retry policy.** {filler}\n\n"
        f"See src/db/a.py, src/db/b.py and src/db/c.py. {filler}\n\n"
        f"The foghorn is loud, so the foghorn is tested at noon. {filler}\n"
    )
    _, *parts = select_outline(build_index({"a.md": text}))
    assert [(part.start, part.description.split(", ")[0]) for part in parts] == [
        (3, "Retry policy"),
        (5, "src/db/"),
        (7, "foghorn"),
    ]


def test_select_outline_over_budget_drops_deepest_headings_first():
    index = build_index({"a.md": build_sections_text(20, 15, sentence_count=2)})
    entries = select_outline(index)
    assert sum(entry.depth == 1 for entry in entries) == 20
    assert sum(entry.depth == 2 for entry in entries) < 20 * 15
    assert "Step 0" in entries[1].description
    assert len(format_outline(index)) <= TYPICAL_OUTLINE_CHARS


def test_select_outline_too_many_siblings_are_merged_into_ranges():
    text = build_sections_text(2000)
    _, *entries = select_outline(build_index({"a.md": text}))
    assert len(entries) > 20
    assert (entries[0].start, entries[-1].end) == (1, text.count("\n") - 1)
    assert entries[0].description.startswith("Topic 0, Topic 1")


def test_format_outline_2000_files_groups_largest_directory():
    files = {f"docs/notes/note-{number}.md": "# Note\n\nText.\n" for number in range(2000)}
    outline = format_outline(build_index(files | {"docs/berths.md": BERTHS}))
    assert len(outline) <= MAX_OUTLINE_CHARS
    assert "\ndocs/notes/ (2000 files) note-0.md, note-1.md" in outline
    assert "\n 3-10 Booking" in outline


def test_format_outline_2000_directories_stays_within_limit():
    files = {f"package-{number}/CLAUDE.md": "# Rules\n\nText.\n" for number in range(2000)}
    outline = format_outline(build_index(files))
    assert "./ (2000 files) package-0/" in outline
    assert len(outline) <= MAX_OUTLINE_CHARS


def test_select_outline_readme_is_last_and_has_no_boilerplate():
    readme = "# Ferry\n\n[![CI](ci.svg)](ci)\n\n## Install\n\nRun it.\n\n## License\n\nMIT\n"
    entries = select_outline(build_index({"README.md": readme, "z.md": "# Zones\n"}))
    assert [entry.heading for entry in entries] == ["Zones", "Ferry", "Install"]


def test_format_outline_nothing_to_list_returns_empty_text():
    files = {"README.md": "# Ferry\n\n## License\n\nMIT\n", "a.md": "", "b.md": "@AGENTS.md\n"}
    assert format_outline(build_index(files | {"c.md": BERTHS}), ["c.md"]) == ""


def test_format_outline_range_in_heading_is_not_a_quotation_entry():
    outline = format_outline(build_index({"a.md": "# A\n\n## docs/b.md:3-9 is old\n\nText.\n"}))
    assert "is old" in outline
    assert not QUOTATION_ENTRY.search(outline)


def test_format_outline_unscanned_file_omits_possible_secrets():
    text = (
        f"---\ndescription: Use {TOKEN}\n---\n# Keys\n\n## Token {TOKEN}\n"
        f"<!-- memory:when {TOKEN} -->\n\n## Other\n\n**{TOKEN}** "
        + "The password is hunter2. "
        * 30
    )
    outline = format_outline(build_index({"a.md": text, "b.md": "hunter2"}, is_scanned=False))
    assert " 6-7 Token …" in outline
    assert TOKEN[4:10] not in outline
    assert "hunter2" not in outline


LINES = ["# A", "## B", "### C", "**Label**", "- item", "```", "| `a` | b |", "", "word " * 500]


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(LINES), max_size=40).map("\n".join), max_size=4),
    st.integers(-10, 1500),
)
def test_select_outline_any_documents_give_nested_ranges_within_limit(texts, max_chars):
    files = {f"{number}.md": text for number, text in enumerate(texts)}
    index = build_index(files)
    assert len(format_outline(index, (), max_chars)) <= max(max_chars, 0)
    ancestors = []
    for entry in select_outline(index):
        assert 1 <= entry.start <= entry.end <= files[entry.path].count("\n") + 1
        if entry.depth:
            parent = ancestors[entry.depth - 1]
            assert parent.start <= entry.start and entry.end <= parent.end
            assert all(
                sibling.end < entry.start for sibling in ancestors[entry.depth : entry.depth + 1]
            )
        ancestors[entry.depth :] = [entry]


def test_session_start_lists_only_routed_memory(initialized_project):
    repo = initialized_project
    repo.write("CLAUDE.md", "# Ferry\n\n@docs/imported.md\n\n## Loaded rules\n\nText.\n")
    repo.write("docs/imported.md", "# Imported\n\nText.\n")
    repo.write(".claude/rules/always.md", "# Unscoped\n\nText.\n")
    repo.write(".claude/rules/ui.md", "---\npaths: [ui/**]\n---\n# Scoped\n\nText.\n")
    repo.write(".claude/memory/archive/old.md", "# Retired\n\nText.\n")
    context = repo.get_hook_context("SessionStart", source="startup")
    assert re.findall(r"^(\S+) \(lines", context, re.MULTILINE) == [
        f"{ACTIVE_DIRECTORY}/fares.md",
        f"{ACTIVE_DIRECTORY}/tides.md",
        ".claude/rules/ui.md",
    ]


def test_session_start_after_edit_has_new_ranges_and_no_secret(initialized_project):
    repo = initialized_project
    repo.write(BERTHS_PATH, BERTHS)
    assert " 14-18 Lighting" in repo.get_hook_context("SessionStart")
    repo.write(BERTHS_PATH, BERTHS.replace("## Lighting", f"## Key {TOKEN}\n\n## Lighting"))
    unscanned = repo.get_hook_context("SessionStart")
    assert " 16-20 Lighting" in unscanned
    assert TOKEN[4:] not in unscanned + repo.run("outline").stdout


def test_session_start_same_outline_is_repeated_only_after_compaction(initialized_project):
    def has_outline(source):
        context = initialized_project.get_hook_context("SessionStart", session="s", source=source)
        return "tides.md (lines" in context

    sources = ("startup", "resume", "compact", "clear")
    assert [has_outline(source) for source in sources] == [True, False, True, True]


def test_session_start_emoji_headings_fit_client_limit(initialized_project):
    text = "".join(f"## {'🚢' * 60} {number}\n\n{'Text. ' * 250}\n\n" for number in range(100))
    initialized_project.write(BERTHS_PATH, text)
    context = initialized_project.get_hook_context("SessionStart")
    assert BERTHS_PATH in context
    assert len(context.encode("utf-16-le")) // 2 < 10_000


def test_outline_personal_file_reaches_only_the_hook(initialized_project):
    repo = initialized_project
    repo.write(".gitignore", "berths.md\n")
    repo.write(BERTHS_PATH, BERTHS)
    assert "Booking" in repo.get_hook_context("SessionStart")
    assert "berths" not in repo.run("outline").stdout
    assert "berths" not in claude_memory.outline(project=repo.root).as_text()


def test_outline_command_and_api_return_same_entries(initialized_project):
    repo = initialized_project
    repo.write(BERTHS_PATH, BERTHS)
    outline = claude_memory.outline(project=repo.root)
    assert list_ranges(outline.entries)[:2] == [(0, 1, 18, "Berths"), (1, 3, 10, "Booking")]
    assert repo.run_json("outline") == outline.as_json()
    assert repo.run("outline").stdout == outline.as_text() + "\n"


def test_outline_module_imports_nothing_slow():
    code = (
        "import sys; before = set(sys.modules); import claude_memory.retrieval.outline; "
        "print(*set(sys.modules) - before)"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert {name.partition(".")[0] for name in output.split()} == {"claude_memory"}
