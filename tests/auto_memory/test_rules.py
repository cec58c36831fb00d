import os
import random
import re
import string
from pathlib import Path

import pytest
from support.notes import Notes, format_note

from claude_memory import auto_memory

GITHUB_TOKEN = "ghp_" + "".join(
    random.Random(1).choices(string.ascii_letters + string.digits, k=36)
)
WHY_AND_HOW = "\n\n**Why:** Fog.\n**How to apply:** At dawn."
STORM_RULE = (
    "Gale warnings above force eight suspend catamaran crossings until the harbourmaster agrees."
)


def build_project(repo):
    repo.write("CLAUDE.md", "# Rules\n\n- Never edit a published timetable.\n")
    repo.write(".gitignore", "/build/\n")
    repo.write("Makefile", "test:\n\tpytest\n")
    for name in ("ramp", "tides", "fares"):
        repo.write(f"src/kiosk/{name}.py", "")
        repo.commit(f"Add the {name} screen")


def write_one_defect_per_rule(repo, notes):
    notes.append_to_index(
        "---", "title: index", "---", "## 2026-03-04", "Diesel comes from the east pier.", ""
    )
    notes.append_to_index("- [Gone](gone.md) — was here")
    for name, text in {
        "bare": "Lifejackets hang astern.\n",
        "open": "---\nname: open\n\nAnchors rust.\n",
        "garbled": "---\nname: garbled\ntags:\n  - [a\n---\nBuoys drift.\n",
        "stacked": "---\na: b\n---\n" + format_note("stacked", "Ropes fray."),
        "unnamed": "---\ntype: user\n---\nLikes charts.\n",
        "torn": format_note("torn", "Oars float.", "user\nmetadata:\n  type: project"),
        "namesake": format_note("storm", "Cabins have portholes."),
        "storm-copy": format_note("storm", STORM_RULE),
        "latin": b"caf\xe9",
    }.items():
        notes.write(f"{name}.md", text)
        if name != "storm-copy":
            notes.append_to_index(f"- [{name}]({name}.md) — a summary")
    notes.add_note("storm", STORM_RULE)
    notes.add_note("weather", STORM_RULE.replace("agrees", "consents"))
    notes.add_note("colon", "Gulls nest aloft.", description="Birds: where")
    notes.add_note("odd", "Decks get slippery.", "lesson")
    notes.add_note("hollow", "")
    notes.add_note("curt", "Test the horn.", "feedback")
    notes.add_note("wiki", "See [[nowhere]].")
    notes.add_note("echo", "Never edit a published timetable.")
    notes.add_note("tree", "- `ramp.py` — ramp\n- `tides.py` — water\n- `fares.py` — money")
    notes.add_note("log", repo.git("log", "--format=- %h %s"))
    notes.add_note("recipe", "**Problem:** The printer jammed.\n**Fix:** Raise the timeout.")
    notes.add_note("opposite", "Edit a published timetable.")
    notes.add_note("task", "- [x] Paint the hull\n- [x] Oil the winch")
    notes.add_note("moved", "Refunds live in `src/kiosk/refunds.py`.")
    notes.add_note("build", "Build it with `make kiosk`.")
    notes.add_note("when", "The inspector came last week.")
    notes.add_note("old", "Pilots board at the lighthouse.")
    os.utime(notes.root / "old.md", (1e9, 1e9))
    notes.add_note("leak", f"Deploy with {GITHUB_TOKEN}")
    notes.write("stray.md", format_note("stray", "Bicycles travel free."))
    notes.append_to_index(
        "- [old](old.md) — " + "pilot " * 30, "- [when](when.md) — visit", "  and more"
    )
    notes.append_to_index(*[""] * 200, "- [wiki](wiki.md) — late")


def test_audit_one_defect_per_rule_reports_each(repo, notes):
    build_project(repo)
    write_one_defect_per_rule(repo, notes)
    index_rules = (
        "index-frontmatter grouped-by-date inline-text dead-link long-entry multi-line-entry "
        "repeated-entry over-load-limit entry-not-loaded"
    )
    note_names_by_rule = {
        "no-frontmatter": "bare",
        "unclosed-frontmatter": "open",
        "invalid-frontmatter": "garbled",
        "stacked-frontmatter": "stacked",
        "missing-field": "unnamed",
        "conflicting-type": "torn",
        "duplicate-name": "storm",
        "exact-duplicate": "storm-copy",
        "unreadable": "latin",
        "overlapping-notes": "weather",
        "unquoted-value": "colon",
        "unknown-type": "odd",
        "empty-note": "hollow",
        "missing-why-how": "curt",
        "dangling-wikilink": "wiki",
        "repeats-project": "echo",
        "contradicts-project": "opposite",
        "directory-listing": "tree",
        "git-history": "log",
        "fix-recipe": "recipe",
        "finished-task": "task",
        "missing-path": "moved",
        "undefined-task": "build",
        "relative-date": "when",
        "stale-note": "old",
        "secret": "leak",
        "orphan": "stray",
    }
    expected = {(rule, "MEMORY.md") for rule in index_rules.split()}
    expected |= {(rule, f"{name}.md") for rule, name in note_names_by_rule.items()}
    findings = set(notes.list_findings())
    assert findings == expected | {("orphan", "storm-copy.md")}
    messages = {finding.rule: finding.message for finding in notes.run_audit().findings}
    assert "src/kiosk/" in messages["directory-listing"]
    assert "git log" in messages["git-history"]
    assert "CLAUDE.md:3" in messages["repeats-project"]

    # near-load-limit and no-index cannot occur together with the findings above.
    notes.write("MEMORY.md", "# Topic\n" * 190)
    findings |= set(notes.list_findings("index"))
    (notes.root / "MEMORY.md").unlink()
    findings |= set(notes.list_findings("index"))
    source = "".join(p.read_text("utf-8") for p in Path(auto_memory.__file__).parent.rglob("*.py"))
    rules = set(re.findall(r'[Ff]inding\(\s*"([a-z-]+)"', source))
    assert {"near-load-limit", "no-index"} <= rules <= {rule for rule, _ in findings}
    documentation = (Path(__file__).parents[2] / "docs/auto-memory.md").read_text("utf-8")
    assert [rule for rule, _ in findings if f"`{rule}`" not in documentation] == []


@pytest.mark.parametrize(
    "entry",
    [
        "- [T](tide_rules.md) — summary",
        "* **[T](./tide_rules.md)**: summary",
        "1. [T](tide_rules.md#top)",
        '- [T](<tide_rules.md> "title")',
        "- [T](Tide_Rules.MD)",
        "- [T](memory/tide_rules.md)",
        "- [T](~/notes/tide_rules.md)",
        "- [T][t] — summary\n\n[t]: tide_rules.md",
        "- [[tide_rules]]",
        "- [[tide-rules|the rules]] — summary",
        "- [[Spring tides]]",
        "- [[T]](tide_rules.md)",
        "- tide_rules.md — summary",
        "- `tide_rules.md`: summary",
        "- **tide_rules** - summary",
        "- Tides: see tide_rules.md.",
        "@tide_rules.md",
        "| File | About |\n|---|---|\n| `tide_rules` | summary |",
        "### [T](tide_rules.md)",
        "- Water\n  - [T](tide_rules.md)",
        "Water:\n- [T](tide_rules.md)",
        "# Memory\n\nAn index of notes.\n\n- [T](tide_rules.md)\n<!-- - [Example](file.md) -->",
        '<a href="tide_rules.md">T</a>',
    ],
)
def test_audit_entry_syntax_variants_have_no_finding(notes, home, entry):
    (home / "notes").symlink_to(notes.root)
    notes.write("tide_rules.md", format_note("Spring tides", "Check the table."))
    notes.append_to_index(entry)
    assert notes.list_findings() == []


@pytest.mark.parametrize(
    "link_target", ["caf%C3%A9%20bar.md", "café bar.md", "<cafe\u0301 bar.md>"]
)
def test_audit_link_with_space_and_accent_resolves(notes, link_target):
    notes.write("café bar.md", format_note("bar", "Opens at six."))
    notes.append_to_index(f"- [Bar]({link_target})")
    assert notes.list_findings() == []


@pytest.mark.parametrize("entry", ["- [T](gone.md)", "- [[gone]]", "- `gone.md` — summary"])
def test_audit_entry_without_file_reports_dead_link(notes, entry):
    notes.append_to_index(entry)
    assert notes.list_findings() == [("dead-link", "MEMORY.md")]


@pytest.mark.parametrize(
    "body",
    [
        "Use `src/kiosk/ramp.py:12`, kiosk/tides.py and [fares](src/kiosk/fares.py).",
        "Output goes to `build/app.js`, and logs to /var/log/kiosk/out.log on the server.",
        "Read example.com/docs/page.html and/or https://example.org/src/a.py for CI/CD.",
        "We removed `src/kiosk/old.py` on purpose. Branch from origin/main.",
        "- ramp.py must never block\n- tides.py may retry\n- fares.py is owned by finance",
        'The user said "ship it today". The freeze began yesterday (2026-03-04).',
        "Invoices close in the last week of each month; call `today()`.",
        "- [x] Paint the hull\n- [x] Oil the winch\n- [ ] Launch",
        "**Problem:** Jams.\n**Fix:** Wait." + WHY_AND_HOW,
        "- 2026-09-30: permit ends\n- 2026-10-15: audit\n- 2026-11-01: winter timetable",
        "The timetable is published in spring.",
        "Match padding with [[:space:]] or [[:alpha:][:digit:]], and run `make test`.",
    ],
)
def test_audit_valid_note_has_no_finding(repo, notes, body):
    build_project(repo)
    notes.add_note("valid", body)
    assert notes.list_findings() == []


@pytest.mark.parametrize(
    ("body", "rule"),
    [
        (
            "```\nsrc/\n└── kiosk/\n    ├── ramp.py  # ramp\n    └── fares.py\n```",
            "directory-listing",
        ),
        ("- 2026-01-02: added x\n- 2026-01-03: fixed y\n- v1.2.0 removed z", "git-history"),
        ("- Add the ramp screen\n- Add the tides screen\n- Add the fares screen", "git-history"),
        ("The crash was fixed by pinning the driver.", "fix-recipe"),
        ("**Status:** DONE", "finished-task"),
        ("See {root}/src/gone.py for more.", "missing-path"),
        ("See `src\\kiosk\\gone.py`.", "missing-path"),
        ("See `lib/gone.py`.", "missing-path"),
        ("Agreed three days ago.", "relative-date"),
        ("我们昨天改了。", "relative-date"),
    ],
)
def test_audit_defect_variants_report_their_rule(repo, notes, body, rule):
    build_project(repo)
    notes.add_note("invalid", body.replace("{root}", str(repo.root)))
    assert notes.list_findings() == [(rule, "invalid.md")]


def test_audit_notes_listed_in_subindex_are_not_orphans(notes):
    notes.add_note("hub", "\n".join(f"- [{name}]({name}.md)" for name in ("oar", "keel", "mast")))
    for name in ("oar", "keel", "mast"):
        notes.write(f"{name}.md", format_note(name, f"Varnish the {name}."))
    assert notes.list_findings() == []


def test_audit_project_memory_in_same_directory_is_excluded(initialized_project):
    notes = Notes(initialized_project.root, initialized_project.root / ".claude/memory")
    notes.add_note("source", "The harbour office posts them monthly.")
    assert list(notes.run_audit().directory.notes) == ["source.md"]
    assert notes.list_findings() == []


def test_audit_secret_in_note_is_masked_in_all_output(repo, notes):
    notes.write("leak.md", format_note("leak", "Deploy.", description=f"Key: {GITHUB_TOKEN}"))
    notes.append_to_index(f"Deploy with {GITHUB_TOKEN}", "", f"- [Gone]({GITHUB_TOKEN}.md)")
    for flags in (["--json"], [], ["--apply"], ["--apply", "--json"], ["--focus", "index"]):
        process = repo.run("audit", *flags, expect=1)
        assert "secret" in process.stdout
        assert GITHUB_TOKEN[4:20] not in process.stdout + process.stderr


def test_audit_missing_home_relative_path_is_reported(home):
    (project := home / "ferry").mkdir()
    notes = Notes(project)
    notes.add_note("horn", "The horn is set up in ~/ferry/horn.toml.")
    assert notes.list_findings() == [("missing-path", "horn.md")]


def test_audit_renamed_path_reports_new_name(repo, notes):
    build_project(repo)
    repo.git("mv", "CLAUDE.md", "src/kiosk/rules.md")
    notes.add_note("rules", "The rules are in ./CLAUDE.md.")
    [finding] = notes.run_audit().findings
    assert (finding.rule, finding.severity, finding.line) == ("missing-path", "warning", 7)
    assert "src/kiosk/rules.md" in finding.message
