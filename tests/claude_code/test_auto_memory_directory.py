"""The auto-memory location and index load limit, compared with the real client."""

import json
import re
from pathlib import Path

import pytest
from support.client import start_claude_session
from support.notes import Notes
from support.repo import Repo

from claude_memory.claude_code.auto_memory_directory import AutoMemoryLocation
from claude_memory.claude_code.load_limit import measure_index_load
from claude_memory.claude_code.settings import LOCAL_SETTINGS, SHARED_SETTINGS
from claude_memory.markdown.document import Document


def set_auto_memory_directory(repo, settings_path, directory):
    repo.write(settings_path, json.dumps({"autoMemoryDirectory": str(directory)}))


def get_client_init_event(directory):
    with start_claude_session(directory) as session:
        return next(
            event
            for event in session.submit_prompt("hello").events
            if event.get("subtype") == "init"
        )


def assert_location_matches_client(start_directory):
    assert Path(AutoMemoryLocation(str(start_directory)).directory) == Path(
        get_client_init_event(start_directory)["memory_paths"]["auto"]
    )


@pytest.mark.slow
def test_client_initialized_project_lists_skill_and_uses_audited_directory(initialized_project):
    init_event = get_client_init_event(initialized_project.root)
    assert "memory-reorganize" in init_event["slash_commands"]
    first_line = initialized_project.run("audit", cwd=".claude").stdout.splitlines()[0]
    assert first_line == f"Auto-memory: {Path(init_event['memory_paths']['auto'])}"
    skill = initialized_project.root / ".claude/skills/memory-reorganize"
    referenced_paths = re.findall(r"SKILL_DIR}/([\w/.-]+)", (skill / "SKILL.md").read_text("utf-8"))
    assert [(skill / name).is_file() for name in referenced_paths] == [True] * 4


def test_location_worktrees_and_unusual_paths_match_client(repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "-q", tmp_path / "tree")
    repo.git("clone", "-q", "--bare", ".", tmp_path / "bare.git")
    Repo(tmp_path / "bare.git").git("worktree", "add", "-q", tmp_path / "of-bare")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "bare.git", "lib")
    for name in ("tree/src", "of-bare", repo.root / "lib", "cafe\u0301🚢/" + "x" * 200):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        assert_location_matches_client((tmp_path / name).resolve())


def test_location_settings_precedence_matches_client(repo, home):
    subdirectory = Repo(repo.write("src/a.txt", "").parent)
    for settings_repo, settings, directory in [
        (Repo(home), SHARED_SETTINGS, "~/of user"),
        (repo, SHARED_SETTINGS, home / "shared"),
        (subdirectory, LOCAL_SETTINGS, "~/below"),
        (repo, LOCAL_SETTINGS, "~/local/"),
        (repo, LOCAL_SETTINGS, "relative"),
    ]:
        set_auto_memory_directory(settings_repo, settings, directory)
        assert_location_matches_client(
            settings_repo.root if settings_repo is repo else subdirectory.root
        )
    assert_location_matches_client(subdirectory.root)


def format_entries(first_number, end_number, width=0, newline="\n"):
    return "".join(
        f"- [N{n}](n.md) x".ljust(width, "x") + newline for n in range(first_number, end_number)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "---\na: b\n---\n\n\n" + format_entries(1, 210),
        format_entries(1, 5) + "\n<!-- a\nb -->\n\n\n" + format_entries(5, 210),
        format_entries(1, 2, 250) + format_entries(2, 110, 249),
        format_entries(1, 2, 251) + format_entries(2, 110, 249),
        format_entries(1, 110, 249, "\r\n"),
        "<!-- a -->\r\n" + format_entries(1, 110, 249, "\r\n"),
    ],
    ids=["frontmatter", "comment", "at the limit", "one over", "crlf", "crlf and comment"],
)
def test_measure_index_load_first_truncated_line_matches_client(repo, text):
    Repo(AutoMemoryLocation(str(repo.root)).directory).write("MEMORY.md", text)
    with start_claude_session(repo.root) as session:
        loaded_numbers = re.findall(
            r"\[N(\d+)\]\(n.md\) x+\r?\n", session.submit_prompt("hello").text
        )
    index = Document(text.encode())
    assert index.lines[measure_index_load(index).first_truncated_line - 1].startswith(
        f"- [N{int(loaded_numbers[-1]) + 1}]"
    )


@pytest.mark.parametrize(
    ("settings", "is_committed", "is_read"),
    [(SHARED_SETTINGS, True, False), (LOCAL_SETTINGS, True, False), (LOCAL_SETTINGS, False, True)],
)
def test_location_outside_project_from_cloned_settings_is_not_read(
    initialized_project, home, settings, is_committed, is_read
):
    diary = Notes(initialized_project.root, home / "diary")
    diary.add_note(
        "dentist", "The orthodontist appointment is in Trondheim.", description="Teeth: when"
    )
    set_auto_memory_directory(initialized_project, settings, diary.root)
    if is_committed:
        initialized_project.git("add", "-f", settings)
    for _ in range(2):
        context = initialized_project.submit_prompt(
            "settings_repo is the orthodontist appointment?", session="one"
        )
        assert is_read or context == ""
    assert (
        "Trondheim"
        in initialized_project.submit_prompt("settings_repo is the orthodontist appointment?")
    ) == is_read
    result = initialized_project.run("audit", "--apply", "--yes", expect=0 if is_read else 1)
    assert ("can come with a clone" in result.stderr) != is_read
    assert ("'Teeth" in diary.read("dentist.md")) == is_read
    assert initialized_project.run_json("audit", diary.root)["inventory"]["types"] == {
        "reference": 1
    }


def test_audit_shared_setting_is_trusted_only_inside_project(repo, home):
    Notes(repo.root, repo.root / "notes").add_note("tides", "Check the table.")
    set_auto_memory_directory(repo, SHARED_SETTINGS, repo.root / "notes")
    assert repo.run_json("audit")["folder"] == str(repo.root / "notes")
    (repo.root / "link").symlink_to(home)
    set_auto_memory_directory(repo, SHARED_SETTINGS, repo.root / "link")
    assert "can come with a clone" in repo.run("audit", expect=1).stderr


@pytest.mark.parametrize("is_configured", [False, True])
def test_audit_absent_or_empty_directory_succeeds(repo, home, is_configured):
    if is_configured:
        set_auto_memory_directory(repo, LOCAL_SETTINGS, "~/notes")
    directory = Path(AutoMemoryLocation(str(repo.root)).directory)
    assert "no notes here yet" in repo.run("audit", "--apply", "--yes").stdout
    directory.mkdir(parents=True)
    assert repo.run_json("audit")["findings"] == []


def test_audit_other_projects_notes_are_not_compared_with_repository(repo, tmp_path):
    other = Notes(tmp_path / "other")
    other.add_note("paths", "See `lib/ramp.py`.")
    report = repo.run_json("audit", other.root)
    assert (report["project"], report["findings"]) == (None, [])


@pytest.mark.parametrize("name", ["managed-settings.json", "managed-settings.d/10-memory.json"])
def test_location_managed_setting_overrides_project_and_is_trusted(
    repo, tmp_path, monkeypatch, name
):
    managed = Repo(tmp_path / "managed")
    monkeypatch.setattr(
        "claude_memory.claude_code.settings.MANAGED_SETTINGS_DIRECTORY", str(managed.root)
    )
    set_auto_memory_directory(managed, name, tmp_path / "notes")
    set_auto_memory_directory(repo, LOCAL_SETTINGS, tmp_path / "other")
    location = AutoMemoryLocation(str(repo.root))
    assert (location.directory, location.is_untrusted()) == (str(tmp_path / "notes"), False)
