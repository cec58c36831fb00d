import json
import re
from datetime import date
from hashlib import sha256

import pytest
from support.repo import ACTIVE_DIRECTORY, Repo
from support.rollover_helpers import (
    RULES,
    apply_rollover,
    build_filler_section,
    build_monolith,
    list_findings,
    read_current_text,
    read_modules,
)

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.markdown.document import Document
from claude_memory.storage.path_patterns import compile_path_patterns

TIDES = "## Tides\n\nTide tables are cached for six hours.\n"
MANIFEST = ".claude/memory/manifest.json"
KEY = "sk-ant-" + "api03-Zq7Lm2Xw9Rt4Yb6Nc1Vd8Kf3Hg5Js0Pa"


def test_rollover_preview_apply_clone_and_undo_round_trip(repo, tmp_path):
    source = build_monolith(TIDES + "A cached `table_id` must be stale at `spring_tide`.\n", RULES)
    repo.write("CLAUDE.md", source)
    repo.write("CONTRIBUTING.md", "Read [the tide notes](CLAUDE.md#tides).\n")
    repo.write("tests/test_docs.py", 'open("CLAUDE.md")\n')
    repo.write(".prettierrc", "{}")
    repo.commit()
    before = repo.take_snapshot()

    preview = repo.run("rollover")
    assert repo.take_snapshot() == before
    assert not (repo.root / ".claude").exists()
    assert "Tides -> tides.md" in preview.stdout
    assert "Working rules -> stays" in preview.stdout
    assert "A cached `table_id` must be" in preview.stdout
    assert f"CONTRIBUTING.md:1 #tides moves to {ACTIVE_DIRECTORY}/tides.md" in preview.stdout
    assert "Prettier would rewrite the archive" in preview.stdout
    assert preview.stdout.index("tests/test_docs.py:1") < preview.stdout.index("CONTRIBUTING.md:1")
    assert "no working hook" in preview.stderr

    report = repo.run_json("rollover", "--apply")
    assert report["lines"] == {"stayed": 6, "moved": 164, "history": 0}
    assert RULES in repo.read("CLAUDE.md")
    assert set(read_modules(repo)) == {"berths", "tides"}
    assert f"({ACTIVE_DIRECTORY}/tides.md#tides)" in repo.read("CLAUDE_MEMORY.md")
    assert "six hours" in repo.run("route", "--prompt", "how long are tide tables cached?").stdout
    after = repo.take_snapshot()
    assert "Nothing to do" in repo.run("rollover", "--apply").stdout
    assert repo.take_snapshot() == after

    repo.commit()
    repo.git("clone", "-q", "-c", "core.autocrlf=true", ".", tmp_path / "clone")
    assert list_findings(Repo(tmp_path / "clone")) == []
    repo.run("undo")
    assert repo.take_snapshot() == before


def test_archive_name_and_checksums_follow_its_bytes(repo):
    source = build_monolith().replace("It plans", "**Version**: 2.4.1\n\nIt plans").encode()
    repo.write("CLAUDE.md", source)
    blob = repo.git("hash-object", "--no-filters", "CLAUDE.md").strip()
    [archive] = apply_rollover(repo).archives
    assert archive == f".claude/memory/archive/{date.today()}-claude-2.4.1-{blob[:12]}.md"
    assert (repo.root / archive).read_bytes() == source
    [module] = json.loads(repo.read(MANIFEST))["modules"]
    assert (module["sha256"], module["git_blob"]) == (sha256(source).hexdigest(), blob)
    assert (module["authority"], module["load_mode"]) == ("archive", "search_only")


def test_archive_path_with_other_bytes_is_not_overwritten(repo):
    repo.write("CLAUDE.md", build_monolith())
    repo.write(repo.run_json("rollover")["archives"][0], "someone's notes\n")
    before = repo.take_snapshot()
    with pytest.raises(ClaudeMemoryError, match="already exists"):
        apply_rollover(repo)
    assert repo.take_snapshot() == before


def test_archive_segments_restore_as_one_file(initialized_project):
    initialized_project.update_manifest(limits={"archive": {"warning_bytes": 3000}})
    source = build_monolith(TIDES)
    initialized_project.write("CLAUDE.md", source)
    segments = apply_rollover(initialized_project).archives
    assert len(segments) > 1
    assert list_findings(initialized_project) == []
    initialized_project.run("restore", segments[1])
    assert initialized_project.read("CLAUDE.md") == source


def test_rollover_secret_is_refused_until_accepted(repo):
    repo.write("CLAUDE.md", build_monolith(f"## Keys\n\nThe key is {KEY}\n"))
    refusal = repo.run("rollover", expect=1).stderr
    assert "CLAUDE.md:170" in refusal
    assert KEY not in refusal
    apply_rollover(repo, accepted_secrets=[refusal.rpartition("[")[2].partition("]")[0]])
    assert KEY in read_modules(repo)["keys"]
    assert list_findings(repo) == []


def test_rollover_second_run_extends_modules_and_keeps_hand_edits(repo):
    repo.write("CLAUDE.md", build_monolith(TIDES, RULES))
    apply_rollover(repo)
    repo.write_module("tides", read_modules(repo)["tides"].replace("six", "nine"))
    repo.run("record", "--title", "Ramp fixed", "--summary", "The ramp sensor was replaced.")
    more = "\n## Tides\n\nNeap tides are weak.\n\n### Gauges\n\nThere are two gauges.\n\n"
    repo.write("CLAUDE.md", repo.read("CLAUDE.md") + more + build_filler_section("Kiosks"))
    assert apply_rollover(repo).filed_record_count == 1
    assert read_modules(repo)["tides"].endswith(
        "nine hours.\n\nNeap tides are weak.\n\n### Gauges\n\nThere are two gauges.\n"
    )
    assert set(read_modules(repo)) == {"berths", "tides", "kiosks"}
    assert "Ramp fixed" in repo.read(f".claude/memory/inbox/{date.today():%Y-%m}.md")
    assert RULES in repo.read("CLAUDE.md")
    assert repo.read("CLAUDE.md").count("## Project memory") == 1
    assert list_findings(repo) == []


def test_rollover_full_module_gets_a_sibling_named_by_content(repo):
    repo.write("CLAUDE.md", build_monolith())
    apply_rollover(repo)
    more = build_filler_section(line_count=300).replace("slot", "quay")
    repo.write("CLAUDE.md", f"{repo.read('CLAUDE.md')}\n{more}")
    apply_rollover(repo)
    assert set(read_modules(repo)) == {"berths", "berths-quay-0-is-3-metres-deep"}
    assert read_current_text(repo).count("metres deep") == 460
    assert list_findings(repo) == []


def test_rollover_nested_file_gets_a_subdirectory_and_paths(repo):
    repo.write("CLAUDE.md", "# Ferry planner\n")
    repo.write("app/guide.md", "# Guide\n")
    repo.write("app/CLAUDE.md", build_monolith("## Tides\n\nSee [the guide](guide.md).\n"))
    repo.run("rollover", "CLAUDE.md", "--apply", cwd="app")
    assert repo.read("CLAUDE.md") == "# Ferry planner\n"
    assert f"(../{ACTIVE_DIRECTORY}/app/tides.md)" in repo.read("app/CLAUDE.md")
    assert 'paths: ["app/**"]' in read_modules(repo)["app/tides"]
    assert "(../../../../app/guide.md)" in read_modules(repo)["app/tides"]
    assert list_findings(repo) == []


@pytest.mark.parametrize(
    ("name", "message"),
    [("CLAUDE.local.md", "personal"), ("notes.md", "split"), ("absent.md", "not a file")],
)
def test_rollover_unsuitable_file_is_refused(repo, name, message):
    repo.write("CLAUDE.local.md", build_monolith())
    repo.write("notes.md", build_monolith())
    with pytest.raises(ClaudeMemoryError, match=message):
        apply_rollover(repo, name)


@pytest.mark.parametrize("pointer", ["The rules live in @AGENTS.md for all.\n", "AGENTS.md", None])
def test_rollover_agents_md_leaves_its_pointer_unchanged(repo, pointer):
    repo.write("AGENTS.md", build_monolith(RULES))
    link = repo.root / "CLAUDE.md"
    link.write_text(pointer) if pointer else link.symlink_to("AGENTS.md")
    assert apply_rollover(repo, "CLAUDE.md").path == "AGENTS.md"
    assert link.read_text() == pointer if pointer else link.is_symlink()
    assert "Project memory" in repo.read("AGENTS.md")


def test_rollover_names_in_use_are_left_unchanged(repo):
    existing_files = {"CLAUDE_MEMORY.md": "# Handover\n", ".claude/memory/MEMORY.md": "- a note\n"}
    for name, text in {**existing_files, ".claude/CLAUDE.md": build_monolith()}.items():
        repo.write(name, text)
    apply_rollover(repo)
    assert not (repo.root / "CLAUDE.md").exists()
    assert {name: repo.read(name) for name in existing_files} == existing_files
    assert "(../.memory/active/berths.md)" in repo.read(".claude/CLAUDE.md")
    assert (repo.root / ".memory/active/berths.md").exists()


@pytest.mark.parametrize("rule", [".claude/", "memory/", "archive/", "berths.md"])
def test_rollover_ignore_rule_never_hides_tracked_text(repo, rule):
    repo.write(".gitignore", rule + "\n")
    repo.write("CLAUDE.md", build_monolith())
    report = apply_rollover(repo)
    repo.commit()
    assert {*report.archives, report.files[0].path} <= set(repo.git("ls-files").split())


def test_rollover_ignored_text_never_becomes_tracked(repo):
    repo.write(".gitignore", "CLAUDE.md\n")
    repo.write("CLAUDE.md", build_monolith())
    with pytest.raises(ClaudeMemoryError, match=r"git ignores CLAUDE\.md"):
        apply_rollover(repo)
    repo.write(".gitignore", "CLAUDE.md\n.claude/\nCLAUDE_MEMORY.md\n")
    apply_rollover(repo)
    assert repo.git("status", "--short") == "?? .gitignore\n"


def test_rollover_nested_directory_with_glob_characters_is_matched_literally(repo):
    repo.write("CLAUDE.md", "# Ferry planner\n")
    repo.write("apps/[id]/CLAUDE.md", build_monolith())
    [file] = apply_rollover(repo, "apps/[id]/CLAUDE.md").files
    patterns = Document.from_path(repo.root / file.path).frontmatter.get_list("paths")
    [pattern] = compile_path_patterns(patterns)
    assert re.search(pattern.regex, "apps/[id]/view.tsx")
    assert not re.search(pattern.regex, "apps/i/view.tsx")


@pytest.mark.parametrize("cause", ["generated", "hard link", "submodule"])
def test_rollover_file_with_another_owner_is_refused(repo, cause):
    repo.write("CLAUDE.md", "# Ferry planner\n")
    path = repo.write("vendor/CLAUDE.md", build_monolith())
    if cause == "generated":
        path.write_text("<!-- Generated by make agents. Do not edit. -->\n\n" + build_monolith())
    elif cause == "hard link":
        (repo.root / "vendor/AGENTS.md").hardlink_to(path)
    else:
        repo.git("init", "-q", "vendor")
    before = repo.take_snapshot()
    with pytest.raises(ClaudeMemoryError, match=cause):
        apply_rollover(repo, "vendor/CLAUDE.md")
    assert repo.take_snapshot() == before


def test_rollover_file_that_is_one_managed_block_is_unchanged(repo):
    text = f"<!-- KIT:START -->\n{build_monolith()}<!-- KIT:END -->\n"
    repo.write("CLAUDE.md", text)
    assert not apply_rollover(repo).archives
    assert repo.read("CLAUDE.md") == text
