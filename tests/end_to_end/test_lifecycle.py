"""One project, from `init` to `uninstall`, as used by a maintainer and a teammate."""

import pytest
from support.client import start_claude_session
from support.repo import ACTIVE_DIRECTORY, Repo
from support.rollover_helpers import RULES, build_filler_section, build_monolith

TIDES = "## Tides\n\nTide tables are cached for six hours.\n"
FARES = "## Fares\n\nFares are stored in whole cents.\n"
ORIGINAL_TEXT = build_monolith(RULES, TIDES, build_filler_section("Piers"), FARES)
QUESTION = "how long are tide tables cached?"


@pytest.mark.slow
def test_project_from_init_to_uninstall_keeps_memory(repo, tmp_path):
    repo.write("CLAUDE.md", ORIGINAL_TEXT)
    repo.commit()
    edit_original_on_branch(repo)
    initialize_and_roll_over(repo)
    repo.git("clone", "-q", ".", tmp_path.resolve() / "teammate")
    clone = Repo(tmp_path.resolve() / "teammate")
    prompt_real_client(clone)
    record_on_two_branches(clone)
    merge_original_branch(clone)
    edit_module_in_two_worktrees(clone, Repo(tmp_path.resolve() / "worktree"))
    roll_over_again_and_undo(clone)
    uninstall_and_reinstall(clone)


def check_and_commit(repo):
    """Assert that `repo` has no finding or problem, and commit it."""
    assert repo.run_json("check", "--strict")["findings"] == []
    repo.commit()
    assert repo.run_json("status")["problems"] == []


def edit_original_on_branch(repo):
    repo.git("switch", "-qc", "old")
    repo.write("CLAUDE.md", ORIGINAL_TEXT.replace("whole cents", "whole pence"))
    repo.commit()
    repo.git("switch", "-q", "main")


def initialize_and_roll_over(repo):
    assert "`claude_memory rollover`" in repo.run("init").stdout
    before = repo.take_snapshot()
    assert repo.run_json("rollover")["applied"] is False
    assert repo.take_snapshot() == before
    [archive] = repo.run_json("rollover", "--apply")["archives"]
    assert repo.read(archive) == ORIGINAL_TEXT
    assert "Do not push to the release branch" in repo.read("CLAUDE.md")
    assert "six hours" not in repo.read("CLAUDE.md")
    check_and_commit(repo)


def prompt_real_client(clone):
    with start_claude_session(clone.root) as session:
        first, second = session.submit_prompt(QUESTION), session.submit_prompt("ok go ahead")
    assert first.hook_errors == second.hook_errors == []
    assert "Do not push to the release branch" in first.text and "six hours" in first.text
    assert "whole cents" not in first.text and ACTIVE_DIRECTORY not in second.text
    assert clone.run_json("stats")["prompts"] == 2
    assert clone.git("status", "--porcelain") == ""


def record_on_two_branches(clone):
    clone.git("branch", "horn")
    for branch, title in (("horn", "The horn needs oil"), ("main", "Lamps come in sixes")):
        clone.git("switch", "-q", branch)
        clone.run("record", "--title", title, "--summary", f"Learned on {branch}.")
        clone.commit()
    assert "CONFLICT" in clone.git("merge", "horn", check=False)
    assert "CLAUDE.md has a merge conflict" in clone.run("status").stdout
    check_output = clone.run("check", expect=1).stdout
    assert "check --fix" in check_output and "rollover" not in check_output
    clone.run("check", "--fix")
    assert "needs oil" in clone.read("CLAUDE.md") and "in sixes" in clone.read("CLAUDE.md")
    check_and_commit(clone)


def merge_original_branch(clone):
    assert "CONFLICT" in clone.git("merge", "origin/old", check=False)
    assert "`claude_memory rollover --apply`" in clone.run("check", expect=1).stdout
    assert clone.run_json("rollover", "--apply")["records_filed"] == 2
    answer = clone.submit_prompt("how are fares stored?")
    assert "whole pence" in answer and "whole cents" not in answer
    assert "Learned on horn" in clone.run("search", "horn oil").stdout
    check_and_commit(clone)


def edit_module_in_two_worktrees(clone, worktree):
    tides = f"{ACTIVE_DIRECTORY}/tides.md"
    clone.write(tides, clone.read(tides).replace("six hours", "nine hours"))
    # Until the background scan for secrets, which tests disable, new text is only listed.
    answer = clone.submit_prompt(QUESTION)
    assert tides in answer and "six hours" not in answer
    clone.run("reindex")
    check_and_commit(clone)
    clone.git("worktree", "add", "-q", "-b", "trial", worktree.root)
    worktree.write(tides, worktree.read(tides).replace("nine hours", "two days"))
    answer = worktree.submit_prompt(QUESTION)
    assert tides in answer and "nine hours" not in answer
    worktree.run("reindex")
    assert "two days" in worktree.submit_prompt(QUESTION)
    assert "nine hours" in clone.submit_prompt(QUESTION)
    check_and_commit(worktree)


def roll_over_again_and_undo(clone):
    new_sections = f"{build_filler_section('Quays')}\n## Tides\n\nNeap tides halve them.\n"
    extended_text = f"{clone.read('CLAUDE.md')}\n{new_sections}"
    clone.write("CLAUDE.md", extended_text)
    before = clone.take_snapshot()
    clone.run("rollover", "--apply")
    after = clone.take_snapshot()
    assert b"nine hours" in after[f"{ACTIVE_DIRECTORY}/tides.md"]
    assert b"Neap" in after[f"{ACTIVE_DIRECTORY}/tides.md"]
    clone.run("undo")
    assert clone.take_snapshot() == before
    clone.run("rollover", "--apply")
    assert clone.take_snapshot() == after
    check_and_commit(clone)


def uninstall_and_reinstall(clone):
    clone.run("init")
    before = clone.take_snapshot()
    assert "claude_memory restore" in clone.run("uninstall").stdout
    assert clone.run_json("check", "--strict")["findings"] == []
    assert "nine hours" in clone.run("route", QUESTION).stdout
    with start_claude_session(clone.root) as session:
        assert "nine hours" not in session.submit_prompt(QUESTION).text
    clone.run("init")
    assert clone.take_snapshot() == before
