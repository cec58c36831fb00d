import pytest

RESUME_TEMPLATE = """\
## Resume: {} — 2026-03-01
**Objective:** Finish it.
**Status:** Half done.
**Next:** Run the tests.
**Blockers:** none
**Key refs:** none
**Confidence:** medium
**Stale after:** {}
**Sensitivity:** {}

"""
EXTERNAL_TEXT = "This text is outside the memory directory.\n"


@pytest.fixture
def manual_home(uninitialized_home):
    """Create a home without `private init`, with invalid aliases and a stale resume."""
    uninitialized_home.write("../outside.md", EXTERNAL_TEXT)
    uninitialized_home.write(
        "projects/active/night-boat.md",
        "# Night boat\n**Status:** active\n\nLamp count is six [unconfirmed: 2026-03-01].\n",
    )
    uninitialized_home.write(
        "RESUME.md",
        RESUME_TEMPLATE.format("Lamp order", "2026-03-15", "low")
        + RESUME_TEMPLATE.format("Permit — second try", "the permit arrives", "high"),
    )
    uninitialized_home.write(
        "ALIASES.md",
        "# Aliases\n\n| Alias | File |\n|---|---|\n"
        "| night boat | projects/active/night-boat.md |\n| go | projects/active/night-boat.md |\n"
        "| old pier | projects/paused/old-pier.md |\n| escape hatch | ../outside.md |\n",
    )
    uninitialized_home.write(
        "INDEX.md",
        "# Index\n\n## Active Projects\n- [[Night boat]](projects/active/night-boat.md) — trial\n",
    )
    uninitialized_home.write(".gitignore", "*\n")
    uninitialized_home.root.chmod(0o700)
    return uninitialized_home


def test_check_manual_home_reports_findings(manual_home):
    assert manual_home.run_check() == [
        ("outside-alias", "ALIASES.md", 8),
        ("dead-alias", "ALIASES.md", 7),
        ("stale-resume", "RESUME.md", 1),
        ("common-alias", "ALIASES.md", 6),
    ]
    manual_home.run("check", expect=1)


def test_route_manual_home_omits_invalid_and_hidden_entries(manual_home):
    assert "Lamp count is six" in manual_home.retrieve_text("night boat")
    for prompt in ("go ahead", "escape hatch", "old pier", "where were we", "resume the permit"):
        assert manual_home.retrieve_text(prompt) == ""
    assert len(manual_home.route_prompt("where were we")["remarks"]) == 2
    assert (
        b"permit" not in manual_home.read_cache_bytes()
        and b"outside" not in manual_home.read_cache_bytes()
    )


def test_add_alias_with_external_target_writes_inside_home(manual_home):
    manual_home.run("add", "project", "escape hatch", "Inside")
    assert "Inside" in manual_home.read("projects/active/escape-hatch.md")
    assert manual_home.read("../outside.md") == EXTERNAL_TEXT


def test_fix_manual_home_leaves_only_hint(manual_home):
    assert manual_home.run_check("--fix") == [("common-alias", "ALIASES.md", 6)]
    assert "Permit" in manual_home.read("RESUME.md") and "Lamp" not in manual_home.read("RESUME.md")
    assert "Lamp order" in manual_home.read("RESUME_ARCHIVE.md")
    assert manual_home.read("../outside.md") == EXTERNAL_TEXT


def test_fix_moved_file_retargets_alias(manual_home):
    manual_home.write("projects/archive/old-pier.md", "# Sold\n")
    manual_home.run_check("--fix")
    assert "| old pier | projects/archive/old-pier.md |" in manual_home.read("ALIASES.md")


def test_fix_oversized_index_is_truncated(private_home):
    names = [f"projects/active/p{n}.md" for n in range(45)]
    for name in names:
        private_home.write(name, "Text\n")
    private_home.write(
        "INDEX.md", private_home.read("INDEX.md") + "".join(f"- [p]({n})\n" for n in names)
    )
    assert [rule for rule, *_ in private_home.run_check()] == ["index-limit", "clean-up"]
    assert [rule for rule, *_ in private_home.run_check("--fix")] == ["clean-up"]
    assert "never" not in private_home.read("INDEX.md")


def test_check_duplicates_are_reported_and_repeated_line_is_fixed(private_home):
    private_home.write("projects/active/ramp.md", "# Ramp\nPaint it\n")
    private_home.write("projects/paused/the-ramp.md", "# ramp\nSand it\n")
    for name in ("a", "b"):
        private_home.write(f"workflows/{name}.md", "Tag, then walk the dog.\n")
    private_home.write("ALIASES.md", "- slip: workflows/a.md\n" * 2 + "- Slip: workflows/b.md\n")
    assert private_home.run_check() == [
        ("duplicate", "ALIASES.md", 2),
        ("duplicate", "ALIASES.md", 3),
        ("duplicate", "projects/paused/the-ramp.md", 1),
        ("duplicate", "workflows/b.md", 1),
    ]
    assert len(private_home.run_check("--fix")) == 3


def test_fix_oversized_index_moves_annotations_to_projects(private_home):
    paths = [f"projects/active/p{number}.md" for number in range(36)]
    for path in paths:
        private_home.write(path, "Text\n")
    lines = [f"- [p]({path}) — note {number} (mine)\n" for number, path in enumerate(paths)]
    private_home.write("INDEX.md", private_home.read("INDEX.md") + "".join(lines))
    private_home.run("check", "--fix")
    index = private_home.read("INDEX.md")
    assert len(index.splitlines()) == 50
    for number, path in enumerate(paths):
        assert (index + private_home.read(path)).count(f"note {number} (mine)") == 1


def test_fix_dead_pointers_keeps_other_text_on_their_lines(private_home):
    private_home.write(
        "INDEX.md",
        "- [Pier](pier.md) — deposit is due in May\n- [[Ramp]](ramp.md)\n"
        "- [Horn](horn.md), [Work](RESUME.md)\n",
    )
    annotated_alias = "- pier: pier.md (ask the harbour office)\n"
    private_home.write("ALIASES.md", f"{annotated_alias}- ramp: [Ramp](ramp.md)\n")
    assert private_home.run_check("--fix") == [("dead-alias", "ALIASES.md", 1)]
    expected_index = "- Pier — deposit is due in May\n- Horn, [Work](RESUME.md)\n"
    assert private_home.read("INDEX.md") == expected_index
    assert private_home.read("ALIASES.md") == annotated_alias


def test_fix_moved_file_leaves_similar_link_unchanged(private_home):
    for path in ("workflows/boat.md", "decisions/night-boat.md"):
        private_home.write(path, "Text\n")
    line = "- [a]({0}), [b](decisions/night-boat.md), [c]({0}#crew)\n"
    private_home.write("INDEX.md", line.format("boat.md"))
    assert private_home.run_check("--fix") == []
    assert private_home.read("INDEX.md") == line.format("workflows/boat.md")


def test_check_missing_gitignore_is_reported_and_fixed(private_home):
    (private_home.root / ".gitignore").unlink()
    assert private_home.run_check() == [("ignore-rule", ".gitignore", None)]
    assert private_home.run_check("--fix") == []
