import re
import subprocess
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.client import start_claude_session
from support.records import extract_titles, list_all_titles

from claude_memory.checks.runner import check_project
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.document import Document
from claude_memory.markdown.escaping import collapse_to_line, escape_markdown
from claude_memory.markdown.links import find_imports, find_links
from claude_memory.operations.records import save_record
from claude_memory.project.project import Project

RECORD_DATE = date(2026, 3, 4)
MONTHLY_PATH = ".claude/memory/inbox/2026-03.md"


def test_record_with_all_fields_is_saved_searchable_and_undoable(initialized_project):
    before = initialized_project.take_snapshot()
    result = initialized_project.run(
        *("record", "--title", "Kiosk printer jams", "--summary", "-", "--status", "Open"),
        *("--tags", "kiosk, printer", "--tags", "kiosk", "--evidence", "#12", "--evidence", "x.py"),
        stdin="Damp paper jams\nthe kiosk printer.\n",
    )
    assert result.stdout == "Recorded at CLAUDE.md:10\n"
    assert initialized_project.read("CLAUDE.md").splitlines()[9] == (
        f"- **{date.today()} Kiosk printer jams** (open): Damp paper jams the kiosk printer."
        " · Tags: kiosk, printer · Evidence: #12; x.py"
    )
    assert initialized_project.run_json("search", "damp paper")["results"][0]["path"] == "CLAUDE.md"
    initialized_project.run("check", "--strict")
    initialized_project.run("undo")
    assert initialized_project.take_snapshot() == before


def test_record_with_full_inbox_rotates_oldest_to_its_month(initialized_project, add_record):
    add_record("february", today=date(2026, 2, 27))
    for number in range(7):
        add_record(f"r{number}", today=RECORD_DATE)
    assert extract_titles(initialized_project.read("CLAUDE.md")) == ["r6", "r5", "r4", "r3", "r2"]
    assert extract_titles(initialized_project.read(MONTHLY_PATH)) == ["r1", "r0"]
    assert extract_titles(initialized_project.read(".claude/memory/inbox/2026-02.md")) == [
        "february"
    ]
    assert "inbox" in initialized_project.read("CLAUDE_MEMORY.md")
    assert check_project(Project(initialized_project.root)) == []


def test_record_near_warning_limit_rotates_older_records(initialized_project, add_record):
    initialized_project.update_manifest(limits={"root": {"warning_bytes": 600}})
    for number in range(4):
        add_record(f"r{number}", "word " * 30, today=RECORD_DATE)
        assert len(initialized_project.read("CLAUDE.md").encode()) <= 600
    assert extract_titles(initialized_project.read("CLAUDE.md")) == ["r3", "r2"]
    assert extract_titles(initialized_project.read(MONTHLY_PATH)) == ["r1", "r0"]


@pytest.mark.parametrize(
    "root",
    [
        "- A rule.\n" * 148,
        "word " * 9000,
        "# Title\n\n<!-- never closed\n",
        "<!-- claude_memory:inbox:start -->\n",
        "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n",
        "# Caf\xe9\n".encode("cp1252"),
        None,
    ],
    ids=["full", "oversized", "open comment", "unpaired marker", "conflict", "cp1252", "absent"],
)
def test_record_with_unusable_root_file_goes_to_monthly_file(initialized_project, add_record, root):
    if root is None:
        (initialized_project.root / "CLAUDE.md").unlink()
    else:
        initialized_project.write("CLAUDE.md", root)
    before = initialized_project.take_snapshot().get("CLAUDE.md")
    assert add_record("r", today=RECORD_DATE)[:2] == (MONTHLY_PATH, 3)
    assert initialized_project.take_snapshot().get("CLAUDE.md") == before


def test_record_with_zero_inbox_limit_empties_inbox(initialized_project, add_record):
    add_record("r0", today=RECORD_DATE)
    initialized_project.update_manifest(limits={"inbox_records": 0})
    add_record("r1", today=RECORD_DATE)
    assert (
        extract_titles(initialized_project.read("CLAUDE.md")),
        extract_titles(initialized_project.read(MONTHLY_PATH)),
    ) == ([], ["r1", "r0"])


def test_record_in_crlf_file_with_bom_preserves_both(initialized_project, add_record):
    original = b"\xef\xbb\xbf# Ferry\r\n\r\nNo final newline"
    initialized_project.write("CLAUDE.md", original)
    add_record("r0")
    add_record("r1")
    data = initialized_project.take_snapshot()["CLAUDE.md"]
    assert data.startswith(original + b"\r\n\r\n<!--")
    assert data.count(b"\n") == data.count(b"\r\n")
    assert not add_record("r0").changes


def test_record_before_init_uses_existing_agents_file(repo):
    repo.write("AGENTS.md", "# Agents\n")
    assert save_record(Project(repo.root), "r", "text").path == "AGENTS.md"
    assert not (repo.root / "CLAUDE.md").exists()
    assert [finding.rule for finding in check_project(Project(repo.root))] == ["hooks"]


def test_undo_of_first_record_leaves_clean_worktree(repo):
    save_record(Project(repo.root), "r", "text")
    repo.run("reindex")
    repo.run("undo")
    assert repo.git("status", "--porcelain") == ""


def test_rotation_to_ignored_file_is_rejected(initialized_project, add_record):
    initialized_project.update_manifest(limits={"inbox_records": 1})
    initialized_project.write(".gitignore", "inbox/\n")
    add_record("r0")
    with pytest.raises(ClaudeMemoryError) as error:
        add_record("r1")
    assert [(f.rule, f.subject) for f in error.value.findings] == [("ignored", "inbox/")]
    assert extract_titles(initialized_project.read("CLAUDE.md")) == ["r0"]


@pytest.mark.slow
def test_record_with_import_syntax_imports_nothing_in_real_client(initialized_project, add_record):
    initialized_project.write("other.md", "Zephyrgate is not for the model.\n")
    add_record(
        "@other.md", "See @other.md, **@other.md**, `cat @other.md`, `@other.md` <!-- and this -->"
    )
    with start_claude_session(initialized_project.root) as session:
        text = session.submit_prompt("ok go ahead").text
    assert "memory-record" in text
    assert "and this" in text
    assert "Zephyrgate" not in text


def test_rotation_of_edited_record_preserves_edits(initialized_project, add_record):
    initialized_project.update_manifest(limits={"inbox_records": 1})
    initialized_project.write("docs/berths.md", "# Berths\n")
    add_record("r0", "Shallow.", today=RECORD_DATE)
    edit = "Shallow.\n  See [the chart](docs/berths.md).\n\nMy own remark.\n"
    initialized_project.write(
        "CLAUDE.md", initialized_project.read("CLAUDE.md").replace("Shallow.\n", edit)
    )
    add_record("r1", today=RECORD_DATE)
    assert initialized_project.read(MONTHLY_PATH).endswith(
        "Shallow.\n  See [the chart](../../../docs/berths.md).\n"
    )
    assert "My own remark." in initialized_project.read("CLAUDE.md")


def test_record_with_existing_findings_succeeds(initialized_project, add_record):
    initialized_project.write("CLAUDE.md", "# Ferry\n\n[gone](gone.md)\n")
    (initialized_project.root / ".claude/settings.json").unlink()
    initialized_project.update_manifest(mandatory=["TRUTH.md"])
    assert add_record("r").path == "CLAUDE.md"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"title": " \n"}, "title is empty"),
        ({"title": "t" * 121}, "title has 121 characters"),
        ({"summary": "s " * 10**6}, "summary has 1,999,999 characters"),
        ({"status": "done"}, "one of implemented, decided"),
        ({"summary": "caf\udce9"}, "not valid Unicode"),
    ],
)
def test_record_with_invalid_field_raises(repo, fields, message):
    with pytest.raises(ClaudeMemoryError, match=message):
        save_record(Project(repo.root), **{"title": "t", "summary": "s"} | fields)
    assert repo.take_snapshot() == {}


def test_record_with_markup_in_every_field_stores_plain_text(initialized_project, add_record):
    initialized_project.write("README.md", "# Read me\n")
    text = (
        "`\n<!-- claude_memory:inbox:end -->\n# Heading\n```\n@README.md **@README.md** [x](y.md)"
    )
    add_record(text, text, tags=[text], evidence=[text])
    add_record("next")
    root = Document.from_path(initialized_project.root / "CLAUDE.md")
    assert [b.title for b in root.blocks if b.level] == ["Ferry planner", "Rules", "Recent records"]
    assert Project(initialized_project.root).scan_files().metadata.startup_paths == ["CLAUDE.md"]
    assert check_project(Project(initialized_project.root)) == []


def test_escape_markdown_with_ordinary_code_changes_nothing():
    text = r"Run `npm i pkg@2` in C:\ferry if a < b; items[0], `<T>`, **/*.py, ops@example.com"
    assert escape_markdown(text) == text


_MARKUP = st.lists(
    st.sampled_from([*"`\\@<>[]()*_ \n\r#!a\u2028", "``", "<!--", "-->", "@a.md", "](a.md)", "<b>"])
).map(lambda parts: collapse_to_line("".join(parts), "text"))


@settings(max_examples=500)
@given(_MARKUP, _MARKUP)
def test_escape_markdown_with_any_field_pair_yields_no_markup(title, summary):
    line = f"- **x {escape_markdown(title, '*')}** (open): {escape_markdown(summary)}\n"
    document = Document(f"{line}<!-- end -->\n".encode())
    assert [block.kind for block in document.blocks] == ["item", "comment"]
    assert (find_links(document), find_imports(document)) == ([], [])
    assert not re.search(r"\s@|(?<!\\)<!--", line)


def test_record_in_twenty_processes_loses_nothing(initialized_project):
    names = [f"r{number}" for number in range(20)]
    command = ["claude_memory", "record", "--summary", "Learned.", "--title"]
    processes = [subprocess.Popen([*command, name], cwd=initialized_project.root) for name in names]
    assert [process.wait(300) for process in processes] == [0] * 20
    assert list_all_titles(initialized_project) == sorted(names)
    assert len(extract_titles(initialized_project.read("CLAUDE.md"))) == 5
    assert check_project(Project(initialized_project.root)) == []
