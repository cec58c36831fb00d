"""A branch edits the old file while main rolls it over."""

import random
import re
import subprocess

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

from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.rollover.planner import plan_rollover
from claude_memory.transaction.plan import Plan

BASE = build_monolith(
    "## Tides\n\nTide tables are cached for six hours.\n\nThe gauge is on the north pier.\n",
    "## Fares\n\n| Kind | Cents |\n|---|---|\n| adult | 400 |\n| child | 200 |\n",
    RULES,
)
EDITED = (
    BASE.replace("six hours", "nine hours")
    .replace("| child", "| dog | 100 |\n| child")
    .replace("- Berths slot 7 is 10 metres deep.\n", "")
    .replace("release branch", "release or main branch")
    .replace("## Fares", "## Kiosk\n\nThe kiosk restarts at three.\n\n## Fares")
)


def create_branches(repo, branch_text=EDITED, main_text=None, base_text=BASE):
    repo.write("CLAUDE.md", base_text)
    repo.commit()
    repo.git("switch", "-qc", "feature")
    repo.write("CLAUDE.md", branch_text)
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.write("CLAUDE.md", main_text or base_text)
    repo.commit()
    apply_rollover(repo)
    repo.write_module("tides", read_modules(repo)["tides"].replace("north pier", "south pier"))
    repo.write("CLAUDE.md", repo.read("CLAUDE.md").replace("It plans", "It now plans"))
    repo.commit()


def start_merge(repo, *texts, **named_texts):
    create_branches(repo, *texts, **named_texts)
    assert "CONFLICT" in repo.git("merge", "feature", check=False)


@pytest.mark.parametrize(
    "state",
    ["conflict", "binary", "theirs", "theirs committed", "markers committed", "rebase", "checkout"],
)
def test_merge_any_git_state_applies_only_the_branch_edits(repo, state):
    if state == "binary":
        repo.write(".gitattributes", "CLAUDE.md binary\n")
    create_branches(
        repo, main_text=BASE.replace("north pier.\n", "north pier.\n\nMain added this.\n")
    )
    if state == "rebase":
        repo.git("rebase", "main", "feature", check=False)
    elif state == "checkout":
        repo.git("checkout", "feature", "--", "CLAUDE.md")
    else:
        repo.git("merge", "feature", check=False)
    if "theirs" in state:
        repo.git("checkout", "--theirs", "CLAUDE.md")
    if "committed" in state:
        repo.commit()
    report = apply_rollover(repo)
    assert report.merged_edits == {"added": 2, "changed": 2, "removed": 1}
    modules, root = read_modules(repo), repo.read("CLAUDE.md")
    assert modules["tides"].endswith(
        "Tide tables are cached for nine hours.\n\nThe gauge is on the south pier.\n\n"
        "Main added this.\n"
    )
    assert "| adult | 400 |\n| dog | 100 |\n| child | 200 |\n" in modules["fares"]
    assert modules["berths"].count("metres deep") == 159
    assert RULES.replace("release", "release or main") in root
    assert "It now plans" in root
    assert "\n\n## Kiosk\n\nThe kiosk restarts at three.\n\n<!--" in root
    assert list_findings(repo) == []
    assert not apply_rollover(repo).archives


def test_merge_same_line_edited_twice_writes_a_conflict_and_exits_1(repo):
    start_merge(repo, BASE.replace("north pier", "east pier"))
    report = repo.run_json("rollover", "--apply", expect=1)
    assert report["conflicts"] == [f"{ACTIVE_DIRECTORY}/tides.md"]
    assert re.search(r"<{7} .*south pier.*={7}.*east pier", read_modules(repo)["tides"], re.DOTALL)
    assert not apply_rollover(repo).archives


def test_merge_new_subheading_and_paragraph_keep_their_order(repo):
    edited = BASE.replace("## Tides\n", "## Tides\n\nFirst.\n")
    start_merge(repo, edited.replace("Tide tables", "### Cache\n\nTide tables"))
    apply_rollover(repo)
    assert "## Tides\n\nFirst.\n\n### Cache\n\nTide tables" in read_modules(repo)["tides"]


def test_merge_renamed_and_deleted_sections_update_their_modules(repo):
    fares = BASE[BASE.index("## Fares") : BASE.index("## Working")]
    start_merge(repo, BASE.replace("## Tides", "## Tide tables").replace(fares, ""))
    apply_rollover(repo)
    assert "## Tide tables\n\nTide tables are cached" in read_modules(repo)["tides"]
    assert set(read_modules(repo)) == {"berths", "tides"}
    assert "fares" not in repo.read("CLAUDE.md")
    assert list_findings(repo) == []


def test_merge_links_and_trigger_comments_cause_no_conflict(repo):
    repo.write("docs/a.md", "Text.\n")
    base = BASE + "\n## Maps\n[The map](docs/a.md) is for [fares](#fares).\nIt is red.\n"
    create_branches(repo, base.replace("is for", "explains"), base_text=base)
    comment = "## Maps\n\n<!-- memory:when chart -->\n"
    repo.write_module("maps", read_modules(repo)["maps"].replace("## Maps\n", comment))
    repo.commit()
    repo.git("merge", "feature", check=False)
    assert apply_rollover(repo).conflict_paths == []
    expected = "[The map](../../../docs/a.md) explains [fares](fares.md#fares).\nIt is red.\n"
    assert read_modules(repo)["maps"].endswith(comment + expected)


def test_merge_edited_condition_changes_every_copy(repo):
    piers = "".join(f"Pier {n} is closed.\n\n" for n in range(500))
    base = f'{BASE}\n## Piers\n\n<note if="winter">\n\n{piers}</note>\n'
    start_merge(repo, base.replace('"winter"', '"storm"'), base_text=base)
    assert apply_rollover(repo).conflict_paths == []
    conditions = re.findall(r'<note if="(\w+)">', read_current_text(repo))
    assert len(conditions) > 1 and set(conditions) == {"storm"}


def test_merge_new_log_entry_goes_to_the_archive_only(repo):
    base = BASE + "\n## Changelog\n\n- 2026-01-02: added lamps\n"
    start_merge(repo, base + "- 2026-01-05: added horns\n", base_text=base)
    report = apply_rollover(repo)
    assert report.conflict_paths == []
    assert "horns" in repo.read(report.archives[0]) and "horns" not in read_current_text(repo)


def test_merge_branch_from_between_two_rollovers_edits_the_new_module(repo):
    repo.write("CLAUDE.md", BASE)
    apply_rollover(repo)
    grown = f"{repo.read('CLAUDE.md')}\n{build_filler_section('Quays')}"
    start_merge(repo, grown.replace("slot 9 is", "slot 9 was"), base_text=grown)
    assert apply_rollover(repo).merged_edits == {"changed": 1}
    assert "Quays slot 9 was" in read_modules(repo)["quays"]
    assert list_findings(repo) == []


def test_merge_copy_over_an_uncommitted_rollover_rebuilds_the_root(repo):
    repo.write("CLAUDE.md", BASE)
    apply_rollover(repo)
    repo.write("CLAUDE.md", EDITED)
    assert apply_rollover(repo).merged_edits == {"added": 2, "changed": 2, "removed": 1}
    assert "six hours" not in read_current_text(repo)
    assert "release or main" in repo.read("CLAUDE.md")
    assert list_findings(repo) == []


def test_merge_shallow_clone_without_the_base_is_refused(repo, tmp_path):
    create_branches(repo)
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.root.as_uri(), tmp_path / "c")
    clone = Repo(tmp_path / "c")
    clone.git("checkout", "origin/feature", "--", "CLAUDE.md")
    with pytest.raises(ClaudeMemoryError, match="git fetch --unshallow"):
        apply_rollover(clone)


def test_merge_hand_edit_among_conflict_markers_is_refused(repo):
    start_merge(repo)
    repo.write("CLAUDE.md", "A new line.\n" + repo.read("CLAUDE.md"))
    with pytest.raises(UnreadableError) as raised:
        apply_rollover(repo)
    assert raised.value.line == 1


def test_rollover_unrelated_root_file_is_not_merged(repo):
    repo.write("CLAUDE.md", BASE)
    apply_rollover(repo)
    before = read_modules(repo)
    repo.write("CLAUDE.md", build_filler_section("Quays"))
    assert apply_rollover(repo).merged_edits is None
    assert read_modules(repo).items() > before.items()


def test_rollover_ordinary_conflict_is_refused(repo):
    conflict = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> feature\n"
    repo.write("CLAUDE.md", build_monolith(conflict))
    with pytest.raises(UnreadableError, match=r"CLAUDE\.md:168: has a merge conflict"):
        apply_rollover(repo)


def build_random_lines(generator):
    """Return a monolith in which some lines, such as fences and "None.", are repeated."""
    lines = ["# Ferry planner", "", "It plans sailings.", "", *RULES.split("\n")]
    for topic in range(12):
        lines += [f"## Topic {topic}", "", f"Topic {topic} has a dock.", ""]
        if generator.random() < 0.5:
            lines += [f"### Details {topic}", "", "None.", ""]
        lines += [f"{step}. Step {step} of topic {topic}." for step in range(1, 5)]
        lines += ["", "```yaml", "retry:", f"  count: {topic}", "```", ""]
    return lines[:-1]


def choose_edits(generator, lines, side):
    """Map some lines that occur once to their replacements."""
    edits = {}
    candidates = [line for line in lines if line and lines.count(line) == 1 and line[0] != "#"]
    for line in generator.sample(candidates, 4):
        added = f"Added by {side} {len(edits)}."
        choices = [
            [],
            [f"{line} {side}"],
            [line.replace(" ", "  ", 1)],
            [added, line],
            [line, added],
        ]
        edits[line] = generator.choice(choices)
    return edits


def apply_edits(text, edits):
    return "\n".join(new for line in text.split("\n") for new in edits.get(line, [line]))


def extract_sections(text):
    text = re.sub(r"(?s)<!-- claude_memory:bootstrap:start.*bootstrap:end -->", "", text)
    parts = re.split(r"(?m)^(#+ .*)\n", text)
    sections = zip(parts[1::2], parts[2::2], strict=True)
    return {
        title: re.sub(r"\n{3,}", "\n\n", body.strip("\n"))
        for title, body in sections
        if body.strip()
    }


def write_plan(repo):
    """Apply a rollover without the transaction engine, which the other tests cover."""
    plan = Plan(repo.root, "rollover")
    report = plan_rollover(plan)
    for change in plan.changes:
        repo.write(change.path, change.after)
    return report


@pytest.mark.parametrize("seed", range(12))
def test_merge_random_edits_equal_git_merge_file(repo, tmp_path, seed):
    generator = random.Random(seed)
    lines = build_random_lines(generator)
    base = "\n".join(lines) + "\n"
    main_edits, branch_edits = (choose_edits(generator, lines, side) for side in ("main", "branch"))
    texts = {"ours": apply_edits(base, main_edits), "base": base}
    texts["theirs"] = apply_edits(base, branch_edits)
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    expected = subprocess.run(
        ["git", "merge-file", "-p", *texts], cwd=tmp_path, capture_output=True
    )

    repo.write("CLAUDE.md", base)
    repo.commit()
    repo.git("switch", "-qc", "feature")
    repo.write("CLAUDE.md", texts["theirs"])
    repo.commit()
    repo.git("switch", "-q", "main")
    is_edited_before_rollover = seed % 2
    if is_edited_before_rollover:
        repo.write("CLAUDE.md", texts["ours"])
    paths = ["CLAUDE.md", *(file.path for file in write_plan(repo).files)]
    if not is_edited_before_rollover:
        for path in paths:
            repo.write(path, apply_edits(repo.read(path), main_edits))
    repo.commit()
    repo.git("merge", "feature", check=False)

    report = write_plan(repo)
    assert bool(report.conflict_paths) == bool(expected.returncode)
    if not report.conflict_paths:
        merged = {}
        for path in paths:
            merged |= extract_sections(repo.read(path))
        assert merged == extract_sections(expected.stdout.decode())


def test_merge_summary_names_each_edited_section(repo):
    start_merge(repo)
    titles = repo.run_json("rollover")["sections_edited"]
    assert titles == ["Berths", "Tides", "Kiosk", "Fares", "Working rules"]
