import datetime
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.document import Document
from claude_memory.operations.project_log import add_entry, archive_entries, complete_task
from claude_memory.project_log.parser import BLOCKS, ProjectLog

TODAY = datetime.date.today()
UNION_MERGED_LOG = """\
# Project: Ferry planner
_last updated: 2026-03-04_

## Pinned
- Fares must be whole cents,
  including refunds.

## Decisions
- 2026-03-01: Use SQLite.

## TODO
- [ ] [P1] [#1] Fix the kiosk timer
- [ ] [P2] [#2] Paint the ramp
- [ ] [P1] [#2] Test the horn

## Done
- 2026-03-02: [x] [#7] Print tickets (evidence: PR 12)

## Notes
- Maybe add a third harbour.

## Glossary
- Berth: where a ferry ties up.
"""
VALID_LOG = UNION_MERGED_LOG.replace("[#2] Test", "[#3] Test")
CONFLICTED_LOG = UNION_MERGED_LOG.replace("- [ ] [P2]", "<<<<<<< HEAD\n- [ ] [P2]").replace(
    "- [ ] [P1] [#2] Test the horn\n", "=======\n- [ ] [P1] [#2] Test the horn\n>>>>>>> horn\n"
)


def test_log_commands_in_new_project_produce_recap(initialized_project):
    initialized_project.run("log", "init")
    assert "Nothing to change" in initialized_project.run("log", "init").stdout
    initialized_project.run("log", "add", stdin="Fares must be\nwhole cents\n")
    initialized_project.run("log", "add", "Berth 2 is tidal", "--kind", "Decisions")
    initialized_project.run("log", "add", "Paint the ramp", "--priority", "p2")
    initialized_project.run("log", "add", "Need to test the horn")
    initialized_project.commit()
    initialized_project.run("log", "done", "#1", "--evidence", "HEAD")
    assert initialized_project.git(
        "rev-parse", "--short", "HEAD"
    ).strip() in initialized_project.read(".claude/memory/active_memory_log.md")
    assert initialized_project.run("log", "recap").stdout == (
        f"Constraints\n- {TODAY}: Fares must be whole cents\n\n"
        f"Decisions\n- {TODAY}: Berth 2 is tidal\n\n"
        "Open tasks\n- [ ] [P1] [#2] Need to test the horn\n"
    )
    initialized_project.run("check", "--strict")
    assert "Berth 2 is tidal" in initialized_project.submit_prompt("is berth 2 tidal?")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_log_after_union_merge_reports_duplicate_id_and_accepts_entries(log, newline):
    log.write("\ufeff" + UNION_MERGED_LOG.replace("\n", newline).rstrip())
    assert log.list_findings() == [("log-id", "error", 14)]
    assert add_entry(log.project, "Need to oil the winch")[0].item.id == 8
    expected_lines = [line for line in UNION_MERGED_LOG.splitlines() if "last updated" not in line]
    assert [
        line for line in log.read()[1:].split(newline) if line in expected_lines
    ] == expected_lines
    with pytest.raises(ClaudeMemoryError, match="both have #2"):
        complete_task(log.project, 2, "PR 1")


def test_fix_with_duplicate_ids_renumbers_and_drops_copies(log):
    log.write(UNION_MERGED_LOG.replace("## Done", "- [ ] [P1] [#7] Print tickets\n\n## Done"))
    assert "[log-id]" in log.repo.run("check", expect=1).stdout
    log.repo.run("check", "--fix")
    assert "[#2] Paint the ramp\n- [ ] [P1] [#8] Test the horn" in log.read()
    assert log.read().count("Print tickets") == 1


def test_log_with_conflict_rejects_writes_but_serves_hooks(log):
    log.write(CONFLICTED_LOG)
    assert "conflict" in log.repo.run("check", expect=1).stdout
    for write in (
        lambda: add_entry(log.project, "A note"),
        lambda: complete_task(log.project, 1, "PR 1"),
        lambda: archive_entries(log.project, min_age_days=0, keep_count=0),
    ):
        with pytest.raises(ClaudeMemoryError, match="md:13: has a merge conflict"):
            write()
    assert log.read() == CONFLICTED_LOG
    reply = log.repo.get_hook_reply("SessionStart", source="compact")
    assert "merge conflict" in reply["systemMessage"]
    assert "whole cents, including refunds" in str(reply) and "=====" not in str(reply)
    log.repo.submit_prompt("test the horn")


def test_add_with_related_entry_merges_duplicates_and_keeps_contradictions(log):
    log.write(VALID_LOG)
    assert not add_entry(log.project, "fares must be whole cents, including refunds")[0].is_new
    assert log.read() == VALID_LOG
    assert not add_entry(log.project, "We need to paint the ramp", priority="P0")[0].is_new
    assert "- [ ] [P0] [#2] Paint the ramp\n" in log.read()
    assert "Use SQLite" in add_entry(log.project, "We chose Postgres")[0].messages[0]
    assert f"Use SQLite.\n- {TODAY}: We chose Postgres\n" in log.read()
    assert "log done 1" in add_entry(log.project, "Fixed the kiosk timer")[0].messages[0]


def test_add_with_option_overrides_cue(log):
    entry, _ = add_entry(log.project, "Ensure that the horn works", priority="P0")
    assert entry.item.block == "TODO"
    entry, _ = add_entry(log.project, "Fix the kiosk timer", evidence="PR 4")
    assert entry.item.block == "Done"


def test_add_after_archive_or_deletion_never_reuses_id(log):
    log.write(VALID_LOG)
    archive_entries(log.project, min_age_days=0, keep_count=0)
    assert add_entry(log.project, "Need to see [#99]")[0].item.id == 8
    log.write(re.sub(r".*\[#8\].*\n", "", log.read()))
    assert add_entry(log.project, "[#50] oil it", block="TODO")[0].item.id == 9


@pytest.mark.parametrize("evidence", ["", "trust me", "done", "HEAD", "see the tests", "UTF-8"])
def test_done_with_invalid_evidence_raises(log, evidence):
    log.write(VALID_LOG)
    with pytest.raises(ClaudeMemoryError, match="must name a commit"):
        complete_task(log.project, 1, evidence)


@pytest.mark.parametrize(
    "evidence", ["4f2a9c1", "1234567", "#3", "PR 12", "FER-9", "https://example.invalid/a/b/pull/3"]
)
def test_done_with_evidence_moves_task_and_nested_list(log, evidence):
    log.write(VALID_LOG.replace("kiosk timer\n", "kiosk\n  timer\n  - find it\n"))
    complete_task(log.project, 1, evidence)
    assert re.search(
        rf"\[x\] \[#1\] Fix the kiosk timer \(evidence: .*{evidence}\)\n  - find it\n\n## Notes",
        log.read(),
    )
    assert not complete_task(log.project, 1, evidence)[0].is_new
    assert log.list_findings() == []


def test_check_with_missing_block_and_evidence_reports_both(log):
    log.write(VALID_LOG.replace("## Notes", "## Ideas").replace("[ ] [P2]", "[x] [P2]"))
    assert log.list_findings() == [("log-block", "error", None), ("log-evidence", "error", 13)]
    complete_task(log.project, 2, "PR 4")
    assert log.list_findings() == []


def test_archive_with_mixed_entries_moves_only_old_done_and_notes(log):
    log.write(VALID_LOG)
    add_entry(log.project, "Deployed the kiosk")
    assert [
        item.id for item in archive_entries(log.project, min_age_days=14, keep_count=25)[0]
    ] == [7]
    first = log.archive_path.read_bytes()
    assert len(archive_entries(log.project, min_age_days=14, keep_count=0)[0]) == 2
    assert log.archive_path.read_bytes().startswith(first)
    for line in VALID_LOG.splitlines()[2:]:
        assert line in log.read() or line in log.archive_path.read_text()
    assert "Use SQLite" in log.read() and "whole cents" in log.read()
    assert log.list_findings() == []
    assert "permanent_archive.md" in log.repo.run("search", "third harbour").stdout


@pytest.mark.parametrize(
    ("edit", "is_valid"),
    [
        (lambda text: text + "- More by hand\n", True),
        (lambda text: text.replace("\n", "\r\n").replace("\n- ", "\n\n* "), True),
        (lambda text: text.replace("PR 12", "PR 13"), False),
        (lambda text: text.partition("## Notes")[0], False),
        (lambda text: text.replace("- By hand\n", ""), False),
        (lambda text: "", False),
    ],
)
def test_check_after_archive_edit_accepts_only_appends(log, edit, is_valid):
    log.write(VALID_LOG)
    archive_entries(log.project, min_age_days=0, keep_count=0)
    log.archive_path.write_text(log.archive_path.read_text() + "- By hand\n")
    log.repo.commit()
    log.archive_path.write_bytes(edit(log.archive_path.read_text()).encode())
    assert [rule for rule, *_ in log.list_findings()] == ([] if is_valid else ["log-archive"])


FRAGMENTS = [
    "## TODO",
    "\n",
    "<!--",
    "```",
    "[#4]",
    "[x]",
    "@a.md",
    "- ",
    "must",
    "é",
    "(a)",
    "---",
]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=5), st.sampled_from(BLOCKS))
def test_add_with_any_markup_creates_one_entry(log, fragments, block):
    log.write(VALID_LOG)
    add_entry(log.project, " ".join([*fragments, "word"]), block=block)
    before, after = (ProjectLog(Document(text.encode())) for text in (VALID_LOG, log.read()))
    assert [item.full_text for item in after.items if "word" not in item.full_text] == [
        item.full_text for item in before.items
    ]
    assert after.get_items(block)[-1].text.endswith("word")
    assert after.last_id == 7 + (block == "TODO")


def test_add_in_twenty_processes_assigns_unique_ids(log):
    log.repo.run_concurrently(["log", "add", f"Need to paint berth {n}"] for n in range(20))
    tasks = ProjectLog(Document.from_path(log.path)).get_open_tasks()
    assert sorted(task.id for task in tasks) == list(range(1, 21))
    assert {task.text for task in tasks} == {f"Need to paint berth {n}" for n in range(20)}


def test_session_start_with_long_log_stays_within_budget(log):
    tasks = "".join(f"- [ ] [P{2 - n // 40 * 2}] [#{n}] Task {n}\n" for n in range(1, 41))
    pinned = "".join(f"- Rule {n} must hold, {'really ' * 10}\n" for n in range(200))
    log.write(f"## Pinned\n{pinned}\n## Decisions\n- Use SQLite\n\n## TODO\n{tasks}")
    text = log.repo.get_hook_context("SessionStart", source="compact")
    assert len(text) < 5_500
    assert "> - Rule 0 must hold" in text and "SQLite" not in text
    assert re.findall(r"\[#(\d+)\]", text) == ["40", "1", "2", "3", "4", "5", "6"]
    assert "(33 more;" in text


def test_prompt_after_restore_omits_restored_entries(log):
    log.write(VALID_LOG)
    prompt = "must refunds of fares be whole cents?"
    log.repo.run("reindex")
    assert "whole cents" in log.repo.submit_prompt(prompt)
    assert "whole cents" in log.repo.get_hook_context("SessionStart", source="startup", session="s")
    assert "whole cents" not in log.repo.submit_prompt(prompt, session="s")


def test_log_with_secret_rejects_entry_and_masks_output(log):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    with pytest.raises(ClaudeMemoryError, match="secret"):
        add_entry(log.project, f"Must use {key}")
    log.write(VALID_LOG.replace("refunds", key))
    assert "including [secret]" in log.repo.get_hook_context("SessionStart", source="startup")


@pytest.mark.parametrize(
    "task",
    ["- 2026-03-01: [ ] Test the horn", "Test the horn", "1. [#4] [p2] Test the horn"],
)
def test_add_with_priority_updates_handwritten_task(log, task):
    log.write(f"# Ferry\n\n## TODO\n{task}\n")
    item = add_entry(log.project, "Test the horn", priority="P0")[0].item
    assert (item.text, item.priority) == ("Test the horn", "P0")
    assert log.read().count("horn") == 1


@pytest.mark.parametrize(
    "header",
    [
        "# Ferry\nLast updated by Ann after the outage: ask her before a deploy.\n",
        "# Ferry\n_last updated: 2026-03-04, when the horn was still broken_\n",
        "---\nlast-updated: 2026-03-04\n---\n# Ferry\n",
    ],
)
def test_add_with_date_like_header_preserves_it(log, header):
    log.write(f"{header}\n## Notes\n")
    for text in ("One horn", "Two horns"):
        add_entry(log.project, text)
    assert log.read().replace(f"_last updated: {TODAY}_\n", "", 1).startswith(header)
