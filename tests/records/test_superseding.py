from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.records import extract_titles, merge_branches
from support.repo import ACTIVE_DIRECTORY

import claude_memory
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.document import Document
from claude_memory.markdown.record_syntax import parse_promoted_records
from claude_memory.operations.apply import apply_fixes
from claude_memory.operations.records import promote_record
from claude_memory.project.project import Project
from claude_memory.records.planner import build_record
from claude_memory.records.promoted import format_section

HISTORY_PATH = ".claude/memory/archive/superseded-records.md"
MODULE_PATH = f"{ACTIVE_DIRECTORY}/ramps.md"
TITLE = "Ramp sensor timeout"
OLD_SUMMARY = "The ramp sensor times out after nine seconds."
NEW_SUMMARY = "The ramp sensor times out after forty seconds."
OLD_DATE = date(2026, 3, 4)


def read_current_memory(repo):
    snapshot = repo.take_snapshot()
    snapshot.pop(HISTORY_PATH, None)
    return b"".join(snapshot.values()).decode()


def assert_superseded(repo):
    answer = claude_memory.route("when does the ramp sensor time out?", project=repo.root)
    assert NEW_SUMMARY in answer.as_text() and OLD_SUMMARY not in answer.as_text()
    assert OLD_SUMMARY not in read_current_memory(repo)
    passages = claude_memory.search("ramp sensor nine seconds", project=repo.root)
    assert [p.is_history for p in passages if OLD_SUMMARY in p.text] == [True]
    assert claude_memory.check(project=repo.root) == []


def fix_findings(repo):
    project = Project(repo.root)
    apply_fixes(project, claude_memory.check(project=repo.root))


@pytest.mark.parametrize("location", ["inbox", "monthly file", "module"])
def test_superseded_status_with_same_title_moves_record_to_history(
    initialized_project, add_record, location
):
    if location == "monthly file":
        initialized_project.update_manifest(limits={"inbox_records": 0})
    add_record(TITLE, OLD_SUMMARY, today=OLD_DATE)
    if location == "module":
        promote_record(Project(initialized_project.root), TITLE, "ramps")
    before = initialized_project.take_snapshot()
    result = add_record(TITLE.lower(), NEW_SUMMARY, status="superseded")
    assert TITLE.lower() in initialized_project.read(result.path).splitlines()[result.line - 1]
    assert_superseded(initialized_project)
    assert not add_record(TITLE.lower(), NEW_SUMMARY, status="superseded").changes
    initialized_project.run("undo")
    assert initialized_project.take_snapshot() == before


@pytest.mark.parametrize("query", [TITLE, "nine seconds", "CLAUDE.md:10"])
def test_supersedes_option_with_title_text_or_location_replaces_only_that_record(
    initialized_project, add_record, query
):
    add_record("Horn", "The horn is loud.")
    assert add_record(TITLE, OLD_SUMMARY).line == 10
    arguments = ("record", "--title", "Slower ramp", "--summary", NEW_SUMMARY)
    for expected_applied in (True, False):
        result = initialized_project.run_json(*arguments, "--supersedes", query)
        assert result["applied"] == expected_applied
    assert extract_titles(initialized_project.read("CLAUDE.md")) == ["Slower ramp", "Horn"]


@pytest.mark.parametrize("query", ["anchors", "", "is loud"])
def test_supersedes_without_unique_match_changes_nothing(initialized_project, add_record, query):
    add_record("Horn", "The horn is loud.")
    add_record("Bell", "The bell is loud.")
    before = initialized_project.take_snapshot()
    with pytest.raises(ClaudeMemoryError):
        claude_memory.record("New", "Text.", supersedes=query, project=initialized_project.root)
    assert initialized_project.take_snapshot() == before


def test_superseded_status_with_other_title_can_be_repeated_with_supersedes(
    initialized_project, add_record
):
    add_record(TITLE, OLD_SUMMARY)
    assert "--supersedes" in add_record("Slower ramp", NEW_SUMMARY, status="superseded").notes[0]
    add_record("Slower ramp", NEW_SUMMARY, status="superseded", supersedes=TITLE)
    assert extract_titles(initialized_project.read("CLAUDE.md")) == ["Slower ramp"]


def test_supersedes_with_one_of_two_equal_titles_keeps_the_other(initialized_project, add_record):
    add_record("Berths", "Four is shallow.")
    add_record("Berths", "Five is short.")
    add_record("Berths", "Four was dredged.", status="superseded", supersedes="is shallow")
    assert "Five is short." in initialized_project.read("CLAUDE.md")
    assert claude_memory.check(project=initialized_project.root) == []


def test_superseding_in_edited_module_keeps_other_text(initialized_project, add_record):
    initialized_project.write("docs/ramp.md", "# Ramp\n")
    section = (
        f"### {TITLE}\n\nRecorded 2026-03-04 (open): Wrapped\n[by hand](../../../docs/ramp.md).\n"
    )
    template = "\ufeff# Ramps\n\n## Sensors\n\n{}\nGrease the hinge.\n\n## Paint\n\nGreen."
    initialized_project.write(MODULE_PATH, template.format(section).replace("\n", "\r\n"))
    result = add_record("Slower", "Now forty.", supersedes=TITLE, today=date(2026, 4, 1))
    expected = (
        "### Slower\n\nRecorded 2026-04-01 (implemented): Now forty. · Replaces an earlier record\n"
    )
    assert initialized_project.read(MODULE_PATH) == template.format(expected).replace("\n", "\r\n")
    assert "was kept" in result.notes[0]
    assert initialized_project.read(HISTORY_PATH).endswith(
        f"- Superseded on 2026-04-01: **2026-03-04 {TITLE}** (open): Wrapped\n"
        "  [by hand](../../../docs/ramp.md).\n"
    )


def test_superseding_with_record_in_personal_file_copies_nothing(initialized_project, add_record):
    initialized_project.write(".gitignore", "ramps.md\n")
    initialized_project.write(MODULE_PATH, f"## {TITLE}\n\nRecorded 2026-03-04 (open): Mine.\n")
    with pytest.raises(ClaudeMemoryError, match="no record"):
        add_record("New", supersedes=TITLE)


def test_record_after_being_superseded_is_current_again(initialized_project, add_record):
    add_record(TITLE, OLD_SUMMARY)
    add_record(TITLE, NEW_SUMMARY, status="superseded")
    add_record(TITLE, OLD_SUMMARY)
    assert OLD_SUMMARY in initialized_project.read("CLAUDE.md")
    assert claude_memory.check(project=initialized_project.root) == []


@pytest.mark.parametrize("inbox_records", [0, 1, 5])
def test_fix_after_merge_removes_restored_record(initialized_project, add_record, inbox_records):
    initialized_project.update_manifest(limits={"inbox_records": inbox_records})
    add_record(TITLE, OLD_SUMMARY)
    merge_branches(
        initialized_project,
        lambda: add_record("Slower ramp", NEW_SUMMARY, supersedes=TITLE),
        lambda: add_record("Horn", "The horn is loud."),
    )
    fix_findings(initialized_project)
    current_memory = read_current_memory(initialized_project)
    assert sorted(extract_titles(current_memory)) == ["Horn", "Slower ramp"]
    assert extract_titles(initialized_project.read(HISTORY_PATH)) == [TITLE]
    assert claude_memory.check(project=initialized_project.root) == []


@pytest.mark.parametrize("is_promoted", [False, True])
@pytest.mark.parametrize("old_date", ["2026-03-01", "2026-03-04"])
def test_fix_with_pair_stored_by_earlier_release_moves_old_record(
    initialized_project, is_promoted, old_date
):
    monthly_text = f"# Records\n\n- **2026-03-04 {TITLE}** (superseded): {NEW_SUMMARY}\n"
    module_text = "# Ramps\n\nGrease the hinge.\n"
    initialized_project.write(MODULE_PATH, module_text)
    if is_promoted:
        section = f"\n## {TITLE}\n\nRecorded {old_date} (implemented): {OLD_SUMMARY}\n"
        initialized_project.write(MODULE_PATH, module_text + section)
    else:
        monthly_text += f"- **{old_date} {TITLE}** (implemented): {OLD_SUMMARY}\n"
    initialized_project.write(".claude/memory/inbox/2026-03.md", monthly_text)
    findings = claude_memory.check(project=initialized_project.root)
    assert [f.severity for f in findings if f.rule == "superseded-record"] == ["hint"]
    fix_findings(initialized_project)
    assert_superseded(initialized_project)
    assert initialized_project.read(MODULE_PATH) == module_text


_FIELD = st.lists(
    st.sampled_from([*"`\\@<[]()*_#:·a", " ", "**", "** (", "Recorded "]), max_size=8
).map(lambda parts: "".join(parts) + "x")


@settings(max_examples=100)
@given(_FIELD, _FIELD)
def test_promoted_section_with_any_fields_parses_back(title, summary):
    record = build_record(title, summary, "open", (), (), OLD_DATE)
    [parsed] = parse_promoted_records(Document(format_section(record).encode()))
    assert (parsed.text, parsed.status) == (record.text, "open")
