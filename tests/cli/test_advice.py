"""Commands suggest the same fixes as `check`."""

import re
import shlex

import pytest
from support.rollover_helpers import build_filler_section, build_monolith


def test_suggested_commands_when_run_make_check_pass(repo):
    repo.write("CLAUDE.md", build_monolith())
    repo.write("apps/[id] page/CLAUDE.md", build_filler_section("Pages", 600))
    repo.write(".claude/rules/quays.md", build_filler_section("Quays", 600))
    repo.write("README.md", build_filler_section("Overview", 600))
    repo.commit()

    def get_suggested_commands(*args, expect=0):
        process = repo.run(*args, expect=expect)
        assert process.stderr == ""
        return set(re.findall(r"`claude_memory ([^`]+)` (?:shrinks|divides) it", process.stdout))

    nested_command, rule_command = (
        "rollover 'apps/[id] page/CLAUDE.md'",
        "split .claude/rules/quays.md",
    )
    assert (
        get_suggested_commands("init")
        == get_suggested_commands("status")
        == {"rollover", nested_command, rule_command}
    )
    assert (
        get_suggested_commands("rollover", "--apply")
        == get_suggested_commands("rollover")
        == {nested_command, rule_command}
    )
    assert get_suggested_commands("check", expect=1) == {nested_command, rule_command}
    repo.run(*shlex.split(nested_command), "--apply")
    repo.run(*shlex.split(rule_command))
    assert get_suggested_commands("status") == get_suggested_commands("check", "--strict") == set()


def test_status_after_edit_or_cache_corruption_reports_current_size(initialized_project):
    def get_tides_size():
        [file] = [
            file
            for file in initialized_project.run_json("status")["on_demand"]
            if file["path"].endswith("tides.md")
        ]
        return file["lines"], file["verdict"]

    assert get_tides_size() == get_tides_size() == (3, "ok")
    initialized_project.write_module("tides", build_filler_section("Tides", 600))
    assert get_tides_size() == (602, "hard")
    [cache_path] = initialized_project.root.glob(".claude/.runtime/*/measures.json")
    cache_path.write_bytes(cache_path.read_bytes()[:20])
    assert get_tides_size() == (602, "hard")


def test_status_conflict_markers_in_code_block_are_ignored(initialized_project):
    conflict = "<<<<<<< ours\nsix\n=======\nnine\n>>>>>>> theirs\n"
    initialized_project.write_module("merging", f"# Merging\n\n```\n{conflict}```\n")
    initialized_project.write_module("tides", f"# Tides\n\n{conflict}")
    [problem] = initialized_project.run_json("status")["problems"]
    assert "tides.md has a merge conflict" in problem


@pytest.mark.parametrize("directory", ["apps/[id]", "apps/[[...slug]]", "apps/{a,b}", "apps/a*"])
def test_nested_file_directory_with_glob_characters_matches_literally(
    initialized_project, directory
):
    initialized_project.write(
        f"{directory}/AGENTS.md", "# Pages\n\nSeat maps render on the server.\n"
    )
    assert initialized_project.run("reindex").stderr == ""

    def read_file_in(path):
        tool_input = {"file_path": f"{initialized_project.root}/{path}/view.tsx"}
        return initialized_project.get_hook_context(
            "PostToolUse", tool_name="Read", tool_input=tool_input
        )

    assert "AGENTS.md" in read_file_in(directory)
    assert read_file_in("apps/i") == read_file_in("apps/a") == read_file_in("apps/ab") == ""
