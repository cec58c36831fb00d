"""The destinations and names that the default plan chooses."""

import re

import pytest
from support.rollover_helpers import (
    RULES,
    apply_rollover,
    build_filler_section,
    build_monolith,
    list_findings,
    read_current_text,
    read_modules,
)

from claude_memory.rollover.grouping import build_title_slug

STYLE = "## Code style\n\n- Always wrap errors with context.\n- Never use wildcard imports.\n"
MANY_RULES = [
    f"## Review rules {topic}\n\n"
    + "".join(f"- Never push change {topic}-{n}.\n" for n in range(20))
    for topic in range(9)
]


def roll_over(repo, *sections):
    repo.write("CLAUDE.md", build_monolith(*sections))
    return apply_rollover(repo)


@pytest.mark.parametrize(
    ("title", "rule"),
    [
        ("Zusammenarbeit", "Vor jedem Commit müssen alle Tests laufen."),
        ("Travail", "Ne jamais pousser sur la branche principale avant de relire."),
        ("Работа", "Никогда не делайте коммит перед запуском тестов."),
        ("协作", "所有变更必须先通过测试才能提交。"),
        ("作業", "コミットの前に必ずテストを実行すること。"),
        ("협업", "커밋 전에 반드시 테스트를 실행한다."),
    ],
)
def test_default_plan_standing_rule_in_any_language_stays(repo, title, rule):
    roll_over(
        repo, f"## {title}\n\n{rule}\n", "## Ramp\n\n`ramp_angle` must be under `MAX_TILT`.\n"
    )
    assert f"## {title}\n\n{rule}\n" in repo.read("CLAUDE.md")
    assert "ramp_angle" in read_modules(repo)["ramp"]


def test_default_plan_build_commands_stay_with_their_lead_in(repo):
    commands = "## Checks\n\nFrom the top directory:\n\n```sh\nmake build\nmake test\n```\n"
    roll_over(repo, commands)
    assert commands in repo.read("CLAUDE.md")


def test_default_plan_long_text_with_one_obligation_moves(repo):
    bullet = "- " + "The berth job reads the ramp table. " * 300 + "It must never skip zephyrgate."
    report = roll_over(repo, f"## Key files\n\n{bullet}\n")
    assert bullet in read_modules(repo)["key-files"]
    assert [(rule.line, rule.trigger) for rule in report.moved_rules] == [(170, None)]


def test_default_plan_code_conventions_go_to_a_rule_for_the_source_files(repo):
    for name in ("a.go", "cmd/b.go", "web/c.ts", "logo.png"):
        repo.write(name, "")
    report = roll_over(repo, STYLE, RULES)
    rule = repo.read(".claude/rules/code-conventions.md")
    assert rule == f'---\npaths: ["**/*.go", "**/*.ts"]\n---\n\n# Ferry planner\n\n{STYLE}'
    assert {rule.trigger for rule in report.moved_rules} == {"paths **/*.go **/*.ts"}
    assert RULES in repo.read("CLAUDE.md")
    assert list_findings(repo) == []


def test_default_plan_code_conventions_without_source_files_stay(repo):
    roll_over(repo, STYLE)
    assert STYLE in repo.read("CLAUDE.md")


def test_default_plan_rules_over_the_line_limit_go_to_an_always_loaded_rule(repo):
    report = roll_over(repo, *MANY_RULES)
    overflow = repo.read(".claude/rules/project-rules.md")
    assert overflow.startswith("# Ferry planner\n")
    assert all(section in repo.read("CLAUDE.md") + overflow for section in MANY_RULES)
    assert report.after.line_count <= 150 and report.moved_rules == []
    assert list_findings(repo) == []


def test_default_plan_ignored_rules_directory_uses_an_import_and_a_module(repo):
    repo.write(".gitignore", ".claude/\n")
    repo.write("a.go", "")
    roll_over(repo, STYLE, *MANY_RULES)
    assert "\n@.memory/project-rules.md\n" in repo.read("CLAUDE.md")
    assert MANY_RULES[-1] in repo.read(".memory/project-rules.md")
    assert repo.read(".memory/active/code-conventions.md").startswith('---\npaths: ["**/*.go"]')
    assert not (repo.root / ".claude/rules").exists()
    assert list_findings(repo) == []
    repo.write("CLAUDE.md", f"{repo.read('CLAUDE.md')}\n{build_filler_section('Quays')}")
    apply_rollover(repo)
    assert repo.read("CLAUDE.md").count("\n@.memory/project-rules.md\n") == 1


def test_default_plan_contrasting_subsections_stay_together(repo):
    filler = "The palette has nine shades. " * 30
    colours = f"## Colours\n\n### Do not\n\nNever use hex values.\n\n### Do\n\n{filler * 2}\n"
    roll_over(repo, colours)
    assert colours in read_current_text(repo)


def test_default_plan_divided_section_is_named_by_its_content(repo):
    directories = ("billing", "routing", "tickets")
    rows = (f"- `src/{d}/file{n}.py` has part {n}.\n" for d in directories for n in range(300))
    roll_over(repo, f"## Key files\n\n{''.join(rows)}")
    assert set(read_modules(repo)) == {"berths", *(f"key-files-{d}" for d in directories)}


def test_default_plan_odd_and_repeated_headings_get_portable_unique_names(repo):
    titles = ["CON", "Claude", "🚀", "A/B: x?", "Tides", "TIDES!", "Cafe\u0301", "Café.", "x" * 300]
    roll_over(repo, *(f"## {title}\n\nFact {n}.\n" for n, title in enumerate(titles)))
    assert set(read_modules(repo)) == {
        *("berths", "con-notes", "claude-notes", "notes", "a-b", "tides", "café", "x" * 48)
    }
    assert len(re.findall(r"Fact \d", read_current_text(repo))) == len(titles)


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("3. Tauri IPC (Issue #4)", "tauri-ipc"),
        ("Testing — it is mandatory", "testing"),
        ("IMPORTANT: use pnpm", "important-use-pnpm"),
        ("⚠️ 目录结构", "目录结构"),
    ],
)
def test_build_title_slug_decorated_title_keeps_the_subject(title, name):
    assert build_title_slug(title) == name


def test_default_plan_long_subsystem_list_is_not_partly_loaded(repo):
    facts = "".join(f"- The `decoder{n}` stage pads its batch to {n} slots.\n" for n in range(120))
    rules = "- Always run the tests before every commit.\n" * 30
    repo.write("CLAUDE.md", build_monolith(f"## Rules\n\n### Decoder\n\n{rules}{facts}"))
    apply_rollover(repo)
    [module] = [text for text in read_modules(repo).values() if "decoder7" in text]
    assert f"{rules}{facts}" in module


def test_default_plan_rule_about_user_request_loads_at_start(repo):
    skills = "".join(f"- Topic {n} has the skill `/topic-{n}`.\n" for n in range(20))
    section = f"## Skills\n\nWhen the user asks about a topic, invoke its skill.\n\n{skills}"
    repo.write("CLAUDE.md", build_monolith(section))
    apply_rollover(repo)
    assert section in repo.read("CLAUDE.md")


def test_routing_table_shared_module_names_each_topic(repo):
    titles = [
        "Publishing the kiosk firmware to the vendor portal",
        "Deploying to the harbour office",
    ]
    sections = [build_filler_section(title, 8) for title in titles]
    sections += [build_filler_section(f"Pier {letter}", 60) for letter in "ABCDEFGHIJKLMN"]
    repo.write("CLAUDE.md", build_monolith(*sections))
    apply_rollover(repo)
    assert f"- {'; '.join(titles)}: [releases]" in " ".join(repo.read("CLAUDE.md").split())
