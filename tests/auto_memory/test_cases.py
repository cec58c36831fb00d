"""Audits of fixture directories that are modelled on real ones."""

import shutil
from pathlib import Path

import pytest


def load_case(notes, case):
    source = Path(__file__).parent / "cases" / case
    shutil.copytree(source, notes.root, copy_function=shutil.copyfile, dirs_exist_ok=True)


def test_audit_valid_directory_has_no_finding_or_fix(notes):
    load_case(notes, "healthy-mixed")
    audit = notes.run_audit()
    assert audit.findings == []
    assert audit.count_note_types() == {"user": 1, "feedback": 1, "project": 1}
    assert notes.apply_fixes() == []


def test_audit_broken_frontmatter_is_reported_and_quoted(notes):
    load_case(notes, "broken-frontmatter")
    assert sorted(notes.list_findings("frontmatter")) == [
        ("missing-field", "blanked.md"),
        ("no-frontmatter", "bare.md"),
        ("stacked-frontmatter", "stacked.md"),
        ("unclosed-frontmatter", "unclosed.md"),
        ("unknown-type", "odd-type.md"),
        ("unquoted-value", "colon.md"),
        ("unquoted-value", "hash.md"),
    ]
    notes_by_path = {
        note["path"]: note for note in notes.run_audit().as_json()["inventory"]["notes"]
    }
    assert notes_by_path["colon.md"]["description"] == "Ramp rule: look before boarding"
    assert notes_by_path["hash.md"]["description"] == "Ramp fault from ticket #31 and its cause"
    assert notes_by_path["date.md"]["name"] == "2026-03-04"
    before = notes.read_markdown_files()
    notes.apply_fixes()
    after = notes.read_markdown_files()
    assert {name for name in before if before[name] != after[name]} == {"colon.md", "hash.md"}
    assert {name: data.replace(b"'", b"") for name, data in after.items()} == before
    assert "unquoted-value" not in dict(notes.list_findings())


def test_audit_why_and_how_variants_are_recognized(notes):
    load_case(notes, "why-how-spellings")
    assert [pair for pair in notes.list_findings() if pair[0] != "overlapping-notes"] == [
        ("missing-why-how", "fenced.md"),
        ("missing-why-how", "missing.md"),
        ("relative-date", "missing.md"),
    ]
    assert notes.apply_fixes() == []


@pytest.mark.parametrize(
    ("count", "summary", "first_truncated_line", "is_long"),
    [
        (200, "note", None, False),
        (205, "note", 201, False),
        (100, "tide note " * 24 + "end", 96, True),
        (100, "潮汐记录" * 20, None, False),
        (100, "🚢" * 120, 97, False),
    ],
)
def test_audit_index_past_load_limit_reports_truncated_entries(
    notes, count, summary, first_truncated_line, is_long
):
    notes.append_to_index(*(f"- [N{n}](n{n}.md) — {summary}" for n in range(1, count + 1)))
    findings = notes.run_audit("index").findings
    truncated = [finding.line for finding in findings if finding.rule == "entry-not-loaded"]
    expected = range(first_truncated_line or count + 1, count + 1)
    assert truncated == list(expected)
    for finding in findings:
        assert finding.rule != "entry-not-loaded" or f"n{finding.line}.md" in finding.message
    assert sum(finding.rule == "long-entry" for finding in findings) == is_long
