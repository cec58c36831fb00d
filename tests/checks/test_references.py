"""The stale-reference rules, on real git history."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.repo import ACTIVE_DIRECTORY, Repo

from claude_memory.checks.runner import check_project
from claude_memory.markdown.document import Document
from claude_memory.operations.apply import apply_fixes
from claude_memory.project.project import Project
from claude_memory.stale_references.path_mentions import find_path_mentions

MODULE = f"{ACTIVE_DIRECTORY}/layout.md"
RULES = {
    "stale-path", "undefined-task", "unmatched-trigger", "unresolved-import", "missing-import",
    "dead-anchor",
}  # fmt: skip


def generate_source(name, line_count=20):
    return "".join(f"{name}_{number} = {name!r}\n" for number in range(line_count))


def write_scripts(repo, *names):
    repo.write("package.json", json.dumps({"scripts": dict.fromkeys(names, "true")}, indent=2))


def move_path(repo, old_path, new_path):
    (repo.root / new_path).parent.mkdir(parents=True, exist_ok=True)
    repo.git("mv", old_path, new_path)


@pytest.fixture
def project(initialized_project):
    """A project whose history renames and deletes files, tasks and headings."""
    repo = initialized_project
    for path in (
        "src/fare_table.py", "src/ramp_lock.py", "src/horn.py", "src/keel.py", "src/config.json",
        "web/kiosk/a.ts", "web/kiosk/b.ts", "web/parts/mast.ts", "dist/app.js", "docs/setup.md",
    ):  # fmt: skip
        repo.write(path, generate_source(path.replace("/", "_")))
    write_scripts(repo, "build", "lint", "db:seed")
    repo.write("Makefile", "test deploy:\n\ttrue\n")
    repo.write("justfile", "serve:\n  true\nship:\n  true\n")
    repo.write("docs/guide.md", "# Guide\n\n## Fares\n\n## Tides\n")
    repo.commit()
    move_path(repo, "src/fare_table.py", "src/price_table.py")
    move_path(repo, "web/kiosk", "web/booth")
    move_path(repo, "docs/setup.md", "docs/install.md")
    move_path(repo, "src/horn.py", "src/siren.py")
    repo.write("src/siren.py", generate_source("src_horn.py", 14) + generate_source("siren", 6))
    repo.git("rm", "-qr", "src/ramp_lock.py", "src/config.json", "web/parts", "dist")
    repo.write(".gitignore", "dist/\nlocal.md\n")
    write_scripts(repo, "build")
    repo.write(
        "Makefile",
        ".PHONY: test deploy\nTOOLS := fmt vet\ntest:\n$(TOOLS):\nimage-%:\n\ttrue\n",
    )
    repo.write("justfile", "alias s := serve\n@serve port='80':\n  true\n")
    repo.write("docs/guide.md", '# Guide\n\n## `Tide` & time\n\n<a id="old"></a>\n\n- ### Inner\n')
    repo.commit()
    move_path(repo, "src/price_table.py", "src/billing/price_table.py")
    repo.commit()
    return repo


def find_references(repo):
    return [finding for finding in check_project(Project(repo.root)) if finding.rule in RULES]


def list_subjects(repo):
    return [(finding.rule, finding.subject) for finding in find_references(repo)]


def run_fixes(repo):
    return apply_fixes(Project(repo.root), check_project(Project(repo.root)))


STALE_LINES = [
    ("Prices are in `src/fare_table.py:12`.", "stale-path", "src/fare_table.py"),
    ("The lock is src/ramp_lock.py.", "stale-path", "src/ramp_lock.py"),
    ("Edit `ramp_lock.py` with care.", "stale-path", "src/ramp_lock.py"),
    ("See **parts/mast.ts** first.", "stale-path", "web/parts/mast.ts"),
    ("See `src\\ramp_lock.py`.", "stale-path", "src/ramp_lock.py"),
    ("锁在 `src/ramp_lock.py`。", "stale-path", "src/ramp_lock.py"),
    ("Screens are in `web/kiosk/`.", "stale-path", "web/kiosk"),
    ("It was removed. The horn is `src/horn.py`.", "stale-path", "src/horn.py"),
    ("```sh\npython ./src/ramp_lock.py --test", "stale-path", "src/ramp_lock.py"),
    ("```\n└── fare_table.py  # prices", "stale-path", "src/fare_table.py"),
    ("Run `npm run lint -- --fix`.", "undefined-task", "lint"),
    ("Run `pnpm lint`.", "undefined-task", "lint"),
    ("```bash\n$ cd web && yarn db:seed  # data", "undefined-task", "db:seed"),
    ("Run `make deploy ENV=prod`.", "undefined-task", "deploy"),
    ("Run `just ship now`.", "undefined-task", "ship"),
    ("<!-- memory:paths src/** web/kiosk/** -->", "unmatched-trigger", "web/kiosk/**"),
    ("<!-- memory:paths *.rs -->", "unmatched-trigger", "*.rs"),
    ("See [fares](/docs/guide.md#fares).", "dead-anchor", "docs/guide.md#fares"),
    ("See [above](#plan).", "dead-anchor", f"{MODULE}#plan"),
]


def test_check_stale_references_reports_each_at_its_line(project):
    text, expected = "# Layout\n", []
    for lines, rule, subject in STALE_LINES:
        text += f"\n{lines}\n"
        expected.append((rule, MODULE, text.count("\n"), subject))
        if lines.startswith("```"):
            text += "```\n"
    project.write(MODULE, text)
    findings = find_references(project)
    assert [(f.rule, f.path, f.line, f.subject) for f in findings] == expected
    assert {finding.severity for finding in findings} == {"hint"}
    assert "src/billing/price_table.py" in findings[0].message


def test_check_valid_or_hypothetical_references_reports_nothing(project):
    paragraphs = [
        "Use `src/keel.py`, booth/a.ts, `src/never_tracked.py` and `src/<name>/ramp_lock.py`.",
        "The bundle is `dist/app.js`. The user's `config.json` is in `~/src/ramp_lock.py`.",
        "Read https://example.org/src/ramp_lock.py or /opt/src/ramp_lock.py.",
        "We removed the lock, which\nlived in `src/ramp_lock.py`.",
        "Name it well, e.g. `src/ramp_lock.py`. Create `web/parts/mast.ts` when needed.",
        "`src/fare_table.py` → `src/billing/price_table.py`",
        "Screens go in the root, not inside `web/kiosk/`.",
        "<!-- src/ramp_lock.py -->",
        "```python\nopen('src/ramp_lock.py')\n```",
        "Example:\n\n```sh\ncat src/ramp_lock.py\nmake deploy\n```",
        "Run `npm run build`, `pnpm install`, `pnpm tsc`, `bun test` and `npm run <script>`.",
        "Run `npm run test:<name>`, `npm run foo` or `npm run --if-present docs`.",
        "Run `make test`, `make vet`, `make image-arm`, `just s` and `just serve`; just do it.",
        "```\nmake sure that it builds\ncd build && make install\nmake -C out all\n```",
        "<!-- memory:paths src/**/*.py src/**/*.pyi dist/** !src/gen/** -->",
        "[a](/docs/guide.md#tide--time) [b](/docs/guide.md#old) [c](/docs/guide.md#inner)",
        "[d](#layout) [e](/src/keel.py#L3) [f](https://example.org/a.md#b) `[g](#h)`",
    ]
    project.write(MODULE, "---\nglobs: null\n---\n# Layout\n\n" + "\n\n".join(paragraphs) + "\n")
    project.write(".claude/memory/archive/2026.md", "The lock is `src/ramp_lock.py`.\n")
    assert find_references(project) == []


def test_check_triggers_in_frontmatter_and_manifest_are_reported(project):
    project.write(
        ".claude/rules/ui.md", "---\npaths:\n  - src/**\n  - web/parts/*.ts\n---\nRule.\n"
    )
    project.write(MODULE, "# Layout\n")
    project.update_manifest(modules=[{"id": "layout", "path": MODULE, "path_hints": ["scr/"]}])
    assert [(f.rule, f.path, f.line, f.subject) for f in find_references(project)] == [
        ("unmatched-trigger", ".claude/memory/manifest.json", None, "scr/"),
        ("unmatched-trigger", ".claude/rules/ui.md", 4, "web/parts/*.ts"),
    ]


def test_check_import_relative_to_root_is_reported(project):
    imports = "@docs/guide.md\n@../local.md\n@~/mine.md\nAsk @maria about @types/node.\n"
    project.write(".claude/CLAUDE.md", f"# Atlas\n\n{imports}")
    [finding] = find_references(project)
    assert (finding.rule, finding.path, finding.line) == (
        "unresolved-import",
        ".claude/CLAUDE.md",
        3,
    )
    assert "@../docs/guide.md" in finding.message


@pytest.mark.parametrize(
    ("text", "is_reported"),
    [("guide.md", True), ("# Rules\n\nSee [guide.md](guide.md).\n", True), ("@guide.md\n", False)],
)
def test_check_pointer_without_import_is_reported(repo, text, is_reported):
    repo.write("CLAUDE.md", text)
    repo.write("guide.md", "# Guide\n\n- Never commit built HTML.\n")
    assert list_subjects(repo) == ([("missing-import", "guide.md")] if is_reported else [])


def test_check_strict_fails_only_if_manifest_raises_severity(project):
    project.write(MODULE, "# Layout\n\nThe lock is `src/ramp_lock.py`.\n")
    project.run("check", "--strict")
    project.update_manifest(stale_references="warning")
    project.run("check")
    project.run("check", "--strict", expect=1)
    project.update_manifest(accepted=[{"rule": "stale-path", "subject": "src/ramp_lock.py"}])
    project.run("check", "--strict")


def test_fix_certain_renames_are_applied_in_one_undoable_transaction(project):
    template = (
        "\ufeff# Layout\r\n\r\nCafé: `{}:12`, ./{} and `{}`; see [it](../../../{}#top).\r\n"
        "Unsure: `src/horn.py`. Lost for good: `src/ramp_lock.py`."
    )
    old_names = ("src/fare_table.py", "web/kiosk/a.ts", "web/kiosk/", "docs/setup.md")
    new_names = ("src/billing/price_table.py", "web/booth/a.ts", "web/booth/", "docs/install.md")
    project.write(MODULE, template.format(*old_names))
    project.write("docs/CLAUDE.md", "# Docs\n\n@setup.md\n")
    generated_text = "<!-- Generated by make. Do not edit. -->\n\nSee `src/fare_table.py`.\n"
    project.write_module("generated", generated_text)
    project.commit()
    before = project.take_snapshot()
    project.run("check", "--fix")
    assert project.read(MODULE) == template.format(*new_names)
    assert project.read("docs/CLAUDE.md") == "# Docs\n\n@install.md\n"
    assert project.read(f"{ACTIVE_DIRECTORY}/generated.md") == generated_text
    assert [str(finding) for finding in find_references(project) if finding.fix] == []
    project.run("undo")
    assert project.take_snapshot() == before


def test_prompt_hook_passage_with_missing_path_has_note_while_path_is_absent(project):
    text = "The gangway hydraulics use `src/fare_table.py`, `src/ramp_lock.py` and `src/keel.py`."
    project.write(MODULE, f"# Layout\n\n## Gangway\n\n{text}\n\n## Horn\n\nIn `src/horn.py`.\n")
    project.run("reindex")

    def get_note():
        context = project.submit_prompt("what do the gangway hydraulics use?")
        assert text in context
        return context.partition(text)[2].strip().partition("\n")[0]

    assert get_note() == (
        "(src/fare_table.py is now src/billing/price_table.py; src/ramp_lock.py no longer exists)"
    )
    project.write("src/fare_table.py", "")
    project.write("src/ramp_lock.py", "")
    assert get_note() == ""
    (project.root / "src/keel.py").unlink()
    assert get_note() == "(src/keel.py no longer exists)"


def test_check_uncommitted_deletion_and_rename_are_reported(project):
    project.write(MODULE, "# Layout\n\nSee `src/keel.py` and `src/siren.py`.\n")
    move_path(project, "src/keel.py", "src/hull.py")
    (project.root / "src/siren.py").unlink()
    assert list_subjects(project) == [("stale-path", "src/keel.py"), ("stale-path", "src/siren.py")]
    run_fixes(project)
    assert "`src/hull.py` and `src/siren.py`" in project.read(MODULE)


def test_check_restored_or_sparse_file_is_not_reported(project):
    project.write(MODULE, "# Layout\n\nSee `src/ramp_lock.py` and `web/booth/a.ts`.\n")
    project.write("src/ramp_lock.py", "")
    project.commit()
    project.git("sparse-checkout", "set", ".claude", "docs")
    assert not (project.root / "web/booth/a.ts").exists()
    assert find_references(project) == []


def test_fix_project_in_subdirectory_uses_project_relative_paths(repo):
    repo.write("app/src/keel.py", generate_source("keel"))
    repo.write("app/CLAUDE.md", "# App\n\nSee `src/keel.py`.\n")
    repo.write("app/.claude/memory/manifest.json", '{"version": 1, "hooks": false}')
    repo.commit()
    move_path(repo, "app/src/keel.py", "app/src/hull.py")
    repo.commit()
    run_fixes(Repo(repo.root / "app"))
    assert repo.read("app/CLAUDE.md") == "# App\n\nSee `src/hull.py`.\n"


FRAGMENTS = [
    "src/a.py", "`b/c_d.ts`", "`e_f.py`", "[x](g/h.md#i)", "@j/k.md", "é潮", " ", ". ", "\n",
    "\r\n", "\n\n", "- ", "| ", "`", "```\n", "**", "(", ")", "removed ",
]  # fmt: skip


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=20))
def test_find_path_mentions_random_text_gives_exact_offsets(fragments):
    document = Document("".join(fragments).encode())
    for mention in find_path_mentions(document):
        assert document.lines[mention.line - 1][mention.start : mention.end] == mention.path


def test_check_path_that_is_suffix_of_existing_file_is_reported_only_after_move(project):
    project.write("backend/src/ramp_lock.py", "")
    move_path(project, "src/keel.py", "backend/src/keel.py")
    project.write(MODULE, "# Layout\n\nSee `src/ramp_lock.py` and `src/keel.py`.\n")
    assert list_subjects(project) == [("stale-path", "src/keel.py")]
