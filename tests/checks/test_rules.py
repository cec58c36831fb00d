import hashlib
import random
import string

import pytest
import yaml
from support.repo import ACTIVE_DIRECTORY, CHECKOUT, Repo

from claude_memory.checks.runner import check_project
from claude_memory.operations.apply import apply_checked, apply_fixes
from claude_memory.project.project import Project
from claude_memory.transaction.engine import RejectedError
from claude_memory.transaction.plan import Plan

MANIFEST = ".claude/memory/manifest.json"
TIDES = f"{ACTIVE_DIRECTORY}/tides.md"
ARCHIVE = ".claude/memory/archive/2026-03-04-claude-old.md"
TOKEN = "gh" + "p_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
CONFLICT = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"


def list_findings(repo):
    findings = check_project(Project(repo.root))
    return [(finding.rule, finding.severity, finding.path, finding.line) for finding in findings]


def run_fixes(repo):
    return apply_fixes(Project(repo.root), check_project(Project(repo.root)))


def append_text(repo, path, text):
    repo.write(path, repo.read(path) + text)


def write_archive(repo, data):
    repo.write(ARCHIVE, data)
    blob = repo.git("hash-object", "-w", "--no-filters", ARCHIVE).strip()
    checksums = {"sha256": hashlib.sha256(data).hexdigest(), "git_blob": blob}
    repo.update_manifest(
        modules=[{"id": "old", "path": ARCHIVE, "authority": "archive", **checksums}]
    )
    run_fixes(repo)


@pytest.mark.parametrize(
    ("path", "text", "rule", "severity", "line"),
    [
        ("CLAUDE.md", "- x\n" * 146, "size", "warning", None),
        ("CLAUDE.md", "x" * 21_000, "size", "error", None),
        ("CLAUDE_MEMORY.md", "x\n" * 200, "size", "error", None),
        (TIDES, "- x\n" * 400, "size", "warning", None),
        (TIDES, f"\nUse {TOKEN}\n", "secret", "error", 5),
        (TIDES, CONFLICT, "conflict", "error", 4),
        (TIDES, "\n>>>>>>> other\n", "conflict", "error", 5),
        (TIDES, f"```\n{CONFLICT}```\n", "conflict", "hint", 5),
        (TIDES, "[a](missing.md#top)\n", "broken-link", "warning", 4),
        ("CLAUDE.md", f"\n@{TIDES}\n", "memory-import", "error", 7),
        ("CLAUDE.md", f"\n@{ACTIVE_DIRECTORY}/*.md\n", "memory-import", "error", 7),
        ("CLAUDE.md", "\n<!-- claude_memory:inbox:end -->\n", "markers", "error", 7),
    ],
    ids=lambda value: str(value)[:14],
)
def test_check_defect_in_file_gives_one_finding(
    initialized_project, path, text, rule, severity, line
):
    append_text(initialized_project, path, text)
    findings = [finding for finding in list_findings(initialized_project) if finding[0] != "index"]
    assert findings == [(rule, severity, path, line)]


@pytest.mark.parametrize("path", ["CLAUDE.md", "app/CLAUDE.md", TIDES])
def test_size_finding_suggested_command_clears_it(initialized_project, path):
    initialized_project.write(
        path, "".join(f"## Pier {n}\n\nIt is {n} metres long.\n\n" for n in range(130))
    )
    findings = check_project(Project(initialized_project.root))
    [message] = [finding.message for finding in findings if finding.rule == "size"]
    arguments = message.split("`")[1].split()[1:]
    if arguments[0] == "rollover":
        arguments.append("--apply")
    initialized_project.run(*arguments)
    assert list_findings(initialized_project) == []


def test_check_valid_text_gives_no_finding(initialized_project):
    initialized_project.write("docs/a b.md", "# A\n")
    initialized_project.write("README.md", "[gone](gone.md)\n" * 900)
    append_text(
        initialized_project,
        "CLAUDE.md",
        f"\n@CLAUDE_MEMORY.md `@{TIDES}`\n\nTitle\n=======\n" + "- x\n" * 140,
    )
    targets = ["fares.md#fares", "../../../docs/a%20b.md", "/docs", "#top", "https://x.example/y"]
    targets += ["mdc:x.ts", "../../../../sibling/x.md", "../../.."]
    append_text(
        initialized_project,
        TIDES,
        "".join(f"[x]({target})\n" for target in targets) + "`[x](gone.md)`\n",
    )
    assert list_findings(initialized_project) == []


@pytest.mark.parametrize(
    ("fields", "rule", "path"),
    [
        ({"modlues": []}, "manifest", MANIFEST),
        (
            {"modules": [{"id": i, "path": f"{i}*/*"} for i in "ab"] * 2},
            "duplicate-module",
            MANIFEST,
        ),
        ({"mandatory": ["TRUTH.md"]}, "missing-file", "TRUTH.md"),
        ({"modules": [{"id": "a", "path": "docs/a.md"}]}, "missing-file", "docs/a.md"),
        ({"bootstraps": ["CLAUDE.md"]}, "markers", "CLAUDE.md"),
        (
            {"route_tests": [{"prompt": "tide tables", "selects": ["fares"]}]},
            "route-test",
            MANIFEST,
        ),
        ({"route_tests": [{"prompt": "ok", "avoids": ["faers"]}]}, "route-test", MANIFEST),
    ],
)
def test_check_defect_in_manifest_gives_error(initialized_project, fields, rule, path):
    initialized_project.update_manifest(**fields)
    assert {finding[:3] for finding in list_findings(initialized_project)} == {
        (rule, "error", path)
    }


def test_route_test_module_id_or_path_is_resolved(initialized_project):
    prompt = "how long are tide tables cached?"
    initialized_project.update_manifest(
        route_tests=[{"prompt": prompt, "selects": ["tides", TIDES], "avoids": ["fares"]}]
    )
    assert list_findings(initialized_project) == []
    initialized_project.update_manifest(route_tests=[{"prompt": prompt, "avoids": ["tides"]}])
    [finding] = check_project(Project(initialized_project.root))
    assert (finding.rule, finding.subject) == ("route-test", prompt)
    assert "tides" in finding.message


def test_check_unusable_files_are_reported(initialized_project, home):
    initialized_project.write(".claude/rules/old.md", "# Café\n".encode("cp1252"))
    (home / "x.md").write_text(TOKEN)
    (initialized_project.root / ACTIVE_DIRECTORY / "out.md").symlink_to(home / "x.md")
    assert list_findings(initialized_project) == [
        ("unreadable", "error", ".claude/rules/old.md", 1),
        ("not-indexed", "warning", MANIFEST, None),
    ]


@pytest.mark.parametrize(
    ("damage_index", "severity"),
    [
        (lambda repo: (repo.root / "CLAUDE_MEMORY.md").unlink(), "warning"),
        (lambda repo: repo.write("CLAUDE_MEMORY.md", "Mine.\n"), "warning"),
        (lambda repo: repo.write_module("berths", "# Berths\n"), "hint"),
        (lambda repo: (repo.root / TIDES).unlink(), "hint"),
    ],
)
def test_fix_damaged_index_file_is_regenerated(initialized_project, damage_index, severity):
    damage_index(initialized_project)
    assert list_findings(initialized_project) == [("index", severity, "CLAUDE_MEMORY.md", None)]
    assert run_fixes(initialized_project)
    assert list_findings(initialized_project) == []
    assert "fares.md" in initialized_project.read("CLAUDE_MEMORY.md")


def test_check_archive_reports_only_checksum_and_secrets(initialized_project):
    write_archive(
        initialized_project, f"{TOKEN}\n[gone](gone.md)\n{CONFLICT}".encode() + b"- x\n" * 900
    )
    assert list_findings(initialized_project) == [("secret", "error", ARCHIVE, 1)]
    append_text(initialized_project, ARCHIVE, "x")
    assert ("archive-changed", "error", ARCHIVE, None) in list_findings(initialized_project)
    assert not run_fixes(initialized_project)


@pytest.mark.parametrize(
    ("original", "converted"),
    [(b"a\nb\n", b"a\r\nb\r\n"), (b"a\r\nb\r\n", b"a\nb\n"), (b"a\r\nb\n", b"a\nb\n")],
)
def test_fix_converted_archive_line_endings_are_restored(initialized_project, original, converted):
    write_archive(initialized_project, original)
    initialized_project.write(ARCHIVE, converted)
    assert list_findings(initialized_project) == [("archive-line-ends", "error", ARCHIVE, None)]
    run_fixes(initialized_project)
    assert initialized_project.take_snapshot()[ARCHIVE] == original
    assert initialized_project.git("check-attr", "text", ARCHIVE).endswith("unset\n")


def test_check_secret_is_never_printed_and_can_be_accepted(initialized_project):
    append_text(initialized_project, TIDES, f"Use {TOKEN}, as [here](x/{TOKEN}).\n")
    assert TOKEN[4:] not in initialized_project.run("check", expect=1).stdout
    report = initialized_project.run_json("check", expect=1)
    assert TOKEN[4:] not in str(report)
    initialized_project.update_manifest(
        accepted=[{"rule": "secret", "subject": report["findings"][0]["subject"]}]
    )
    assert [finding[0] for finding in list_findings(initialized_project)] == ["broken-link"]
    initialized_project.update_manifest(
        accepted=[{"rule": "secret", "subject": "other"}, {"rule": "broken-link"}]
    )
    assert {finding[0] for finding in list_findings(initialized_project)} == {"secret"}


def test_check_command_warning_fails_only_with_strict(initialized_project):
    assert initialized_project.run("check", "--strict").stdout == "Passed: nothing to report.\n"
    append_text(initialized_project, TIDES, "[a](gone.md)\n")
    assert initialized_project.run("check").stdout.startswith(
        f"{TIDES}:4: warning: links to {ACTIVE_DIRECTORY}/gone.md"
    )
    assert initialized_project.run("check", "--strict", expect=1).stdout.endswith(
        "Failed: 1 warning.\n"
    )


def test_check_command_uninitialized_project_writes_nothing(repo):
    repo.write("CLAUDE.md", "# Ferry\n")
    repo.run("check", "--fix")
    assert sorted(path.name for path in repo.root.iterdir()) == [".git", "CLAUDE.md"]


def test_check_missing_hooks_warns_unless_disabled_in_manifest(initialized_project, monkeypatch):
    monkeypatch.setenv("CI", "true")
    for settings in initialized_project.root.glob(".claude/settings*.json"):
        settings.unlink()
    assert list_findings(initialized_project) == [
        ("hooks", "warning", ".claude/settings.json", None)
    ]
    initialized_project.update_manifest(hooks=False)
    assert list_findings(initialized_project) == []


@pytest.mark.parametrize("ignore_pattern", ["", ".claude/\n"])
@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_check_strict_fresh_clone_in_ci_passes(repo, tmp_path, ignore_pattern, autocrlf):
    repo.write(".gitignore", ignore_pattern)
    repo.write("CLAUDE.md", "# Ferry\n")
    repo.run("init")
    repo.run("add", "tides", "--text", "Cached.")
    repo.run("record", "--title", "t", "--summary", "s")
    repo.commit()
    repo.git("clone", "-q", "-c", f"core.autocrlf={autocrlf}", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    hook = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_bytes())[0]
    clone.run(*hook["entry"].split()[1:], "--strict", env={"CI": "true"})
    assert clone.git("status", "--porcelain") == ""


def test_apply_checked_moved_and_copied_defects_are_allowed(initialized_project):
    text = f"Use {TOKEN}\n\n{CONFLICT}\n" + "- x\n" * 600
    initialized_project.write("CLAUDE.md", text + "[a](docs/gone.md)\n")
    plan = Plan(initialized_project.root, "move")
    plan.write_file("CLAUDE.md", b"# Ferry\n")
    for name in "ab":
        plan.write_file(
            f"{ACTIVE_DIRECTORY}/{name}.md", f"{text}[a](../../../docs/gone.md)\n".encode()
        )
    assert len(apply_checked(Project(initialized_project.root), plan)) == 3


@pytest.mark.parametrize(
    ("path", "data", "rule"),
    [
        (f"{ACTIVE_DIRECTORY}/fares.md", None, "broken-link"),
        (TIDES, TOKEN.encode(), "secret"),
        (MANIFEST, b"{", "manifest"),
        (ARCHIVE, b"rewritten", "archive-changed"),
        (ARCHIVE, None, "missing-file"),
    ],
)
def test_apply_checked_new_defect_is_rolled_back(initialized_project, path, data, rule):
    write_archive(initialized_project, b"old\n")
    append_text(initialized_project, TIDES, "[fares](fares.md)\n")
    snapshot = initialized_project.take_snapshot()
    plan = Plan(initialized_project.root, "break")
    plan.write_file(path, data)
    with pytest.raises(RejectedError, match=rule):
        apply_checked(Project(initialized_project.root), plan)
    assert initialized_project.take_snapshot() == snapshot
