import os
import re
import subprocess
import tempfile
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.notes import Notes, format_note

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.project.undo import undo_latest_transaction

BACKUP_SUFFIX = f".backup-{date.today()}"
LONG_SUMMARY = "ask the harbour office before " + "every single crossing " * 8 + "except on Sundays"


@pytest.fixture
def fixable_notes(notes):
    notes.add_note("tides", "Check the table.", description="Tides: when")
    return notes


def test_apply_without_terminal_or_yes_changes_nothing(repo, fixable_notes, home):
    before = fixable_notes.take_snapshot()
    process = repo.run("audit", "--apply", stdin="y\n", expect=1)
    assert "+description: 'Tides: when'" in process.stdout
    assert "--yes" in process.stderr
    assert fixable_notes.take_snapshot() == before
    assert not (home / ".claude/claude_memory").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "exit_code"), [(b"y\n", 0), (b"\n", 1)])
def test_apply_in_terminal_follows_confirmation(repo, fixable_notes, answer, exit_code):
    master_fd, slave_fd = os.openpty()
    os.write(master_fd, answer)
    command = ["claude_memory", "audit", "--apply"]
    process = subprocess.run(
        command, cwd=repo.root, stdin=slave_fd, capture_output=True, timeout=60
    )
    os.close(master_fd)
    os.close(slave_fd)
    assert process.returncode == exit_code
    assert ("'Tides: when'" in fixable_notes.read("tides.md")) == (exit_code == 0)


def test_apply_with_yes_creates_backup_and_is_undoable(repo, fixable_notes):
    fixable_notes.write(f"tides.md{BACKUP_SUFFIX}", "an earlier backup")
    before = fixable_notes.take_snapshot()
    process = repo.run("audit", "--apply", "--yes")
    assert process.stdout.endswith("After the fixes:\nNo findings.\n")
    assert fixable_notes.read(f"tides.md{BACKUP_SUFFIX}") == "an earlier backup"
    assert fixable_notes.take_snapshot()[f"tides.md{BACKUP_SUFFIX}-2"] == before["tides.md"]
    repo.run("undo")
    assert fixable_notes.take_snapshot() == before
    assert os.listdir(repo.root) == [".git"]


def test_apply_inline_text_moves_to_untyped_note(notes):
    notes.add_note("tides", "Check the table.")
    notes.append_to_index(
        "", "## Fuel", "Diesel: east pier only.", "", "```sh", "fuel --order", "```"
    )
    notes.apply_fixes()
    assert notes.read("MEMORY.md").endswith(
        "## Fuel\n- [Fuel](fuel-notes.md) — Diesel: east pier only.\n"
    )
    assert notes.read("fuel-notes.md") == (
        '---\nname: "fuel-notes"\ndescription: "Diesel: east pier only."\n---\n\n'
        "# Fuel\n\nDiesel: east pier only.\n\n```sh\nfuel --order\n```\n"
    )
    assert notes.list_findings() == [("missing-field", "fuel-notes.md")]


def test_apply_long_entry_preserves_text_in_note(notes):
    notes.write(
        "tides.md", b"\xef\xbb\xbf" + format_note("t", "Go.").replace("\n", "\r\n").encode()
    )
    notes.append_to_index(f"- [Tides](tides.md) — {LONG_SUMMARY}", "  - neaps too")
    notes.apply_fixes()
    assert re.fullmatch(r"- \[Tides\]\(tides.md\) — ask the .{100,117}…\n", notes.read("MEMORY.md"))
    assert notes.read("tides.md").endswith(f"Go.\r\n\r\n{LONG_SUMMARY}\r\n- neaps too\r\n")
    assert notes.read("tides.md").startswith("\ufeff---")
    assert notes.list_findings() == []


def test_apply_duplicate_redirects_links_and_preserves_unique_text(notes):
    notes.add_note("tides", "Check the table.", description="Water")
    notes.write("copy.md", format_note("Neap warning", "Check the table.", description="Water"))
    notes.append_to_index("- [copy](copy.md) — posted monthly")
    notes.add_note("fares", "See [[Neap warning|this]], [that](copy.md#top) and `[[copy]]`.")
    notes.apply_fixes()
    assert set(notes.read_markdown_files()) == {"MEMORY.md", "tides.md", "fares.md"}
    assert notes.read("tides.md").endswith("\n\nAlso called: Neap warning\n\nposted monthly\n")
    assert "See [[tides|this]], [that](tides.md#top) and `[[copy]]`." in notes.read("fares.md")
    assert notes.list_findings() == []


def test_apply_orphans_links_only_within_load_limit(notes):
    notes.append_to_index(*["# Topic"] * 197)
    for name in ("a (1) #2", "b", "c"):
        notes.write(f"{name}.md", format_note("n" + name[0], f"Fact {name}."))
    fixable = {f.path: bool(f.fix) for f in notes.run_audit().findings if f.rule == "orphan"}
    assert fixable == {"a (1) #2.md": True, "b.md": True, "c.md": False}
    notes.apply_fixes()
    assert notes.list_findings("index") == [("near-load-limit", "MEMORY.md"), ("orphan", "c.md")]


def test_apply_with_focus_skips_other_fixes(fixable_notes):
    fixable_notes.write("stray.md", format_note("stray", "Bicycles travel free."))
    fixable_notes.apply_fixes("index")
    assert fixable_notes.list_findings() == [("unquoted-value", "tides.md")]


def test_apply_after_concurrent_edit_fails_and_keeps_edit(fixable_notes):
    audit = fixable_notes.run_audit()
    fixable_notes.write("tides.md", "Rewritten meanwhile.\n")
    with pytest.raises(ClaudeMemoryError, match="changed while"):
        audit.apply_fixes(fixable_notes.project)
    assert set(fixable_notes.take_snapshot()) == {"MEMORY.md", "tides.md"}
    assert fixable_notes.read("tides.md") == "Rewritten meanwhile.\n"


def test_apply_link_outside_directory_is_not_followed(notes, tmp_path):
    outside = notes.write("../outside.md", format_note("out", "Far.", description="Out: there"))
    (notes.root / "link.md").symlink_to(outside)
    notes.append_to_index(
        f"- [Out](../outside.md) — {LONG_SUMMARY}", f"- [Link](link.md) — {LONG_SUMMARY}"
    )
    assert notes.list_findings() == [("unreadable", "link.md"), ("long-entry", "MEMORY.md")]
    assert notes.apply_fixes() == []


@pytest.mark.parametrize(("name", "data"), [("MEMORY.md", b"caf\xe9"), ("Memory.md", b"Hello.\n")])
def test_apply_unread_index_is_not_replaced(notes, name, data):
    notes.write("tides.md", format_note("tides", "Check the table."))
    notes.write(name, data)
    if name == "MEMORY.md" or not (notes.root / "MEMORY.md").exists():
        assert notes.apply_fixes() == []
        assert name in str(notes.run_audit().findings[0])


def test_apply_unrelated_markdown_directory_is_rejected(repo):
    repo.write("README.md", "# Ferry\n")
    assert "MEMORY.md" in repo.run("audit", ".", "--apply", "--yes", expect=1).stderr
    assert list(repo.take_snapshot()) == ["README.md"]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("Files:\n\n- `ramp.py` — ramp\n- `tides.py` — water\n- `fares.py`", "directory-listing"),
        ("```\nsrc/\n├── a.py\n├── b.py\n└── c.py\n```", "directory-listing"),
        ("- 2026-01-02: added x\n- 2026-01-03: fixed y\n- v1.2.0 removed z", "git-history"),
    ],
)
def test_apply_derivable_index_text_is_not_moved(repo, notes, text, rule):
    for name in ("ramp", "tides", "fares"):
        repo.write(f"src/{name}.py", "")
        notes.write(f"{name}.md", format_note(name, f"Restart the {name} service."))
    notes.append_to_index("Diesel comes from the east pier.", "", text)
    assert (rule, "MEMORY.md") in notes.list_findings()
    notes.apply_fixes()
    assert text in notes.read("MEMORY.md")
    assert notes.read("index-notes.md").endswith("\n\nDiesel comes from the east pier.\n")
    assert [path for found_rule, path in notes.list_findings() if found_rule == rule] == [
        "MEMORY.md"
    ]
    assert notes.apply_fixes() == []


@pytest.mark.parametrize(
    ("text", "expected_summary"),
    [
        ("- `fuel --order` needs a permit", "`fuel --order` needs a permit"),
        ("Order it with `fuel --order`", "Order it with `fuel --order`"),
        ("Order it with `fuel\n--order` only", "Order it with fuel"),
        ("```sh title\nfuel --order\n```", "fuel --order"),
        ("Run ``a ` " + "b " * 80 + "`` now", "Run…"),
        ("- [Tides](tides.md) — run `tide\n  --neap` first", "run tide"),
        ("- [Tides](tides.md)`tide` " + "`a " + "b " * 80 + "`", "`tide`…"),
    ],
)
def test_apply_code_span_in_summary_leaves_backticks_balanced(notes, text, expected_summary):
    notes.write("tides.md", format_note("tides", "Check the table."))
    notes.append_to_index(text)
    notes.apply_fixes()
    assert notes.read("MEMORY.md").splitlines()[0].partition(" — ")[2] == expected_summary


# Each @ becomes a word that occurs nowhere else.
NOTE_NAMES = ["a", "b", "c_d", "sub/e"]
INDEX_TEMPLATES = [
    "", "", "# @", "## @ @", "**@**", "@ @: @.", "- @", "  - @ @", "  @", "@:", "> @", "---",
    "<!-- @ -->", "```\n@ [x](a.md)\n```", "| @ | @ |\n|---|---|\n| `N.md` | @ |", "    @",
    "- [@](N.md)", "- [@](N.md) — @ @", "- [[N]] @", "* **[@](N.md)**: " + "@ " * 30,
    "- [" + "@ " * 30 + "](N.md) @", "@ " * 30 + "[@](N.md)",
    "- [@](N.md) and [@](b.md) " + "@ " * 30,
    "- `N.md` — `" + "@ " * 30 + "`", "- [@](gone.md) @", "- [[N|@]] " + "@，潮汐" * 20,
    "- [@](N.md#@) — @", '- [@](N.md "@") — @', "- [@][r]\n\n[r]: N.md",
    "- [@](https://example.org/@)",
]  # fmt: skip
NOTE_TEMPLATES = [
    "---\nname: @\ndescription: same\ntype: user\n---\nSame.\n",
    "---\nname: x\ndescription: same\nmetadata:\n  type: user\n---\n\nSame.",
    "---\nname: x\n# @\ndescription: same\ntype: user\n---\nSame.\n",
    "---\nname: x\ndescription: same\ntype: user\nowner: @\n---\nSame.\n",
    "---\nname: @: it's\ndescription: @ #@\ntype: project\n---\n@ [[a]] [@](b.md)\n",
    "---\nname: @\n\n@\n", "---\na: @\n---\n---\nname: @: @\n---\n@\n", "Same.\n", "```\n@", "",
]  # fmt: skip


@settings(max_examples=100)
@given(
    st.lists(st.tuples(st.sampled_from(INDEX_TEMPLATES), st.sampled_from(NOTE_NAMES)), max_size=12),
    st.lists(st.sampled_from(NOTE_TEMPLATES), min_size=4, max_size=4),
    st.sampled_from(["\n", "\r\n"]),
)
def test_apply_random_directory_is_lossless_and_idempotent(tmp_path, lines, texts, newline):
    project = Path(tempfile.mkdtemp(dir=tmp_path)).resolve()
    notes, numbers = Notes(project), iter(range(10_000))
    index = "\n".join(line.replace("N", name) for line, name in lines)
    for name, text in zip([*NOTE_NAMES, "MEMORY"], [*texts, index], strict=True):
        filled = re.sub("@", lambda _: f"fact{next(numbers)}z", text)
        notes.write(f"{name}.md", filled.replace("\n", newline))
    before, errors = notes.take_snapshot(), get_error_rules(notes)

    changes = notes.apply_fixes()

    after = notes.take_snapshot()
    assert extract_facts(notes.read_markdown_files()) == extract_facts(before)
    assert get_error_rules(notes) <= errors
    for name, data in before.items():
        assert data in (after.get(name), after.get(name + BACKUP_SUFFIX))
    assert notes.apply_fixes() == []
    if changes:
        undo_latest_transaction(notes.project)
    assert notes.take_snapshot() == before


def extract_facts(files):
    return set(re.findall(rb"fact\d+z", b" ".join(files.values())))


def get_error_rules(notes):
    return {finding.rule for finding in notes.run_audit().findings if finding.severity == "error"}
