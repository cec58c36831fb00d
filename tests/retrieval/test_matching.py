"""Which passages a prompt gets, by words alone."""

import base64
import random
import unicodedata

import pytest
from support.repo import ACTIVE_DIRECTORY

from claude_memory.text.tokenizer import extract_terms

LANGUAGES = """\
# Ferry planner

## 票务

暴风取消航班时必须全额退款。禁止修改已发布的时刻表。

## 潮汐

潮位データは六時間ごとに更新する。手で編集してはいけない。

## 승선

차량은 출항 십 분 전까지 탑승해야 한다.

## Причал

Никогда не открывайте рампу во время шторма.

## Sécurité

Ne jamais désactiver le détecteur de fumée.

## Sidebar

The `KioskTimer` in `src/kiosk/night_mode.py` dims the harbourmaster's display on 2026-03-04.
"""
TIDES = "# Tides\n\nTide tables are cached for six hours.\n"


@pytest.mark.parametrize(
    ("prompt", "section"),
    [
        ("退款怎么处理", "票务"),
        ("潮位データの更新頻度は", "潮汐"),
        ("차량 탑승 규칙", "승선"),
        ("что делать с РАМПУ", "Причал"),
        ("где рампа", "Причал"),
        ("detecteur de fumee", "Sécurité"),
        (unicodedata.normalize("NFD", "détecteur"), "Sécurité"),
        ("the kiosk timer is late", "Sidebar"),
        ("side bar", "Sidebar"),
        ("harbourmastr", "Sidebar"),
        ("harbrumaster", "Sidebar"),
        ("look at src\\kiosk\\night_mode.py", "Sidebar"),
    ],
)
def test_route_any_language_returns_only_matching_section(repo, prompt, section):
    repo.write_module("all", LANGUAGES)
    assert [p.heading for p in repo.route_prompt(prompt)] == [f"Ferry planner > {section}"]


@pytest.mark.parametrize(
    "prompt", ["好的，继续", "はい、お願いします", "да, продолжай", "thanks, do it"]
)
def test_route_follow_up_in_any_language_returns_nothing(repo, prompt):
    repo.write_module("all", LANGUAGES)
    assert repo.route_prompt(prompt) == []


@pytest.mark.parametrize("word", ["CI", "TODO", "MIT", "fares", "bin"])
def test_search_foreign_stopword_in_english_prompt_matches(repo, word):
    repo.write_module("all", f"{LANGUAGES}\n## {word}\n\nAsk the harbour office first.\n")
    assert repo.search_memory(f"what about the {word}?")[0].heading.endswith(word)


def test_search_stopwords_in_their_language_return_nothing(repo):
    repo.write_module(
        "all", "# Règles\n\nLes horaires ne sont pas dans le dépôt, et il est figé.\n"
    )
    assert repo.search_memory("il est dans les") == []


def test_route_follow_up_quoted_in_memory_returns_nothing(repo):
    repo.write_module("all", f'{LANGUAGES}\n## Radio\n\nThe tower answers "ok, go ahead".\n')
    assert repo.route_prompt("ok go ahead") == []


@pytest.mark.parametrize(
    ("prompt", "section"),
    [
        ("how do I deploy?", "Deploying"),
        ("what is the cutoff?", "Cutoff"),
        ("rollback", "Rolling back"),
        ("how do I rollback?", "Rolling back"),
    ],
)
def test_route_heading_as_prompt_returns_its_section(repo, prompt, section):
    titles = ("Deploying", "Cutoff", "Rolling back")
    repo.write_module("ops", "".join(f"# {t}\n\nAsk harbour office {t[0]}.\n\n" for t in titles))
    assert [p.heading for p in repo.route_prompt(prompt)] == [section]


def test_search_conflict_markers_in_archive_are_not_indexed(repo):
    repo.write_module("tides", TIDES)
    conflict = f"<<<<<<< HEAD\nOld horn.\n=======\n{TIDES}\n>>>>>>> lanterns\n"
    repo.write(".claude/memory/archive/old.md", conflict)
    assert repo.search_memory("lanterns") == []
    assert [p.text for p in repo.search_memory("horn")] == ["Old horn."]


def test_route_slash_in_unrelated_prompt_returns_nothing(repo):
    repo.write_module("all", LANGUAGES)
    assert repo.route_prompt("make my spreadsheet display blank and not N/A") == []


@pytest.mark.parametrize("prompt", ["change the tide cache", "how do I cache a tide?"])
def test_route_common_words_of_one_passage_return_it(repo, prompt):
    repo.write_module("all", LANGUAGES)
    repo.write_module(
        "water", "# Water\n\nTide tables are cached for six hours, unless they change.\n"
    )
    assert [p.module for p in repo.route_prompt(prompt)] == ["water"]


def test_search_has_no_abstention_or_query_syntax(repo):
    repo.write_module("all", LANGUAGES)
    assert repo.search_memory("2026-03-04")[0].heading.endswith("Sidebar")
    assert repo.search_memory("zzzqqq") == []


def test_extract_terms_identifier_gives_parts_and_whole():
    assert extract_terms("parseHTTPHeader") == ["pars", "http", "header", "parsehttphead"]
    assert extract_terms("night_mode") == extract_terms("NightMode") == extract_terms("night-mode")
    assert extract_terms("URLs") == extract_terms("url")


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: unicodedata.normalize("NFD", text),
        str.upper,
    ],
    ids=["CRLF", "BOM", "no final newline", "decomposed", "capitals"],
)
def test_route_encoding_variants_give_same_passages(repo, transform):
    prompts = ("détecteur de fumée", "차량 탑승 규칙", "潮位データ", "harbourmaster display")
    repo.write_module("all", LANGUAGES)
    expected = [[(p.start, p.end) for p in repo.route_prompt(prompt)] for prompt in prompts]
    repo.write_module("all", transform(LANGUAGES))
    assert [[(p.start, p.end) for p in repo.route_prompt(prompt)] for prompt in prompts] == expected
    assert all(expected)


@pytest.mark.parametrize(
    "prompt",
    [
        "tidy up src/tides/fetch.py",
        "tidy up @src/tides/fetch.py.",
        "tidy up SRC\\tides\\fetch.py",
        'File "/srv/app/src/tides/fetch.py", line 3, in main',
        "at run (C:\\work\\ferry\\src\\tides\\fetch.py:3:1)",
        "tidy up {root}/src/tides/fetch.py",
        "what about the moon phase",
    ],
)
def test_route_path_hint_or_keyword_triggers_module(repo, prompt):
    repo.write_module("water", "Ask the harbour office first.\n")
    module = {
        "id": "w",
        "path": f"{ACTIVE_DIRECTORY}/water.md",
        "path_hints": ["src/tides/**/*.py"],
    }
    repo.update_manifest(modules=[module | {"keywords": ["moon phases"]}])
    assert [p.module for p in repo.route_prompt(prompt.format(root=repo.root))] == ["w"]
    assert repo.route_prompt("tidy up src/fares/fetch.py under the moon") == []


@pytest.mark.parametrize(
    ("name", "header", "matching", "other"),
    [
        (".claude/rules/a.md", "paths: src/**/*.{ts,tsx}, docs/*.md", "src/a/b.tsx", "lib/b.tsx"),
        (".claude/rules/a.md", "paths: **/*.sql", "db/a.sql", "db/a.py"),
        (".claude/rules/a.md", "paths: {src,lib}/**/*.go", "lib/x/y.go", "cmd/y.go"),
        (".claude/rules/a.md", 'paths: ["*.py", "!tests/**"]', "app/a.py", "tests/a.py"),
        (".cursor/rules/a.mdc", "description: A: b\nglobs: *.tsx,*.css", "ui/a.css", "ui/a.js"),
    ],
)
def test_route_rule_frontmatter_variants_trigger_rule(repo, name, header, matching, other):
    repo.write(name, f"---\n{header}\n---\n\nKeep functions short.\n")
    assert [p.path for p in repo.route_prompt(f"edit {matching}")] == [name]
    assert repo.route_prompt(f"edit {other}") == []


def test_route_path_triggers_nested_instruction_file(repo):
    repo.write("apps/[id]/CLAUDE.md", "Keep functions short.\n")
    repo.write("apps/kiosk/AGENTS.md", "Use large buttons.\n")
    assert [p.path for p in repo.route_prompt("edit apps/kiosk/main.py")] == [
        "apps/kiosk/AGENTS.md"
    ]


def test_route_tie_is_broken_by_authority_then_priority(repo):
    for name in "abc":
        repo.write_module(name, TIDES)
    modules = [{"id": "b", "path": f"{ACTIVE_DIRECTORY}/b.md", "priority": 1}]
    repo.update_manifest(modules=modules)
    assert [p.module for p in repo.route_prompt("tide tables")] == ["b"]
    repo.update_manifest(
        modules=[
            *modules,
            {"id": "c", "path": f"{ACTIVE_DIRECTORY}/c.md", "authority": "canonical"},
        ]
    )
    assert [p.module for p in repo.route_prompt("tide tables")] == ["c"]


def test_search_only_module_is_found_and_never_routed(repo):
    repo.write("docs/deep/tides.md", TIDES)
    repo.update_manifest(
        modules=[{"id": "docs", "path": "docs/**/*.md", "load_mode": "search_only"}]
    )
    assert repo.route_prompt("tide tables") == []
    assert [p.path for p in repo.search_memory("tide tables")] == ["docs/deep/tides.md"]


def test_route_history_requires_past_tense_or_no_current_match(repo):
    repo.write_module("tides", TIDES)
    old = "".join(f"\n## Day {n}\n\nThe tide feed broke for harbour {n}.\n" for n in range(9))
    repo.write(
        ".claude/memory/archive/old.md", f"{TIDES}{old}\n## Horn\n\nThe foghorn was replaced.\n"
    )
    assert [p.is_history for p in repo.route_prompt("how long are tide tables cached?")] == [False]
    past = repo.route_prompt("what happened to the tide feed and the cached tables last year?")
    assert [p.is_history for p in past] == [False, True, True, True, True]
    assert [p.heading for p in repo.route_prompt("foghorn")] == ["Tides > Horn"]
    assert "cannot override current rules" in repo.submit_prompt("foghorn")


def test_route_long_line_gives_excerpt_around_match(repo):
    steps = " ".join(f"Step {n} reads the ramp table and writes one row." for n in range(400))
    repo.write_module(
        "jobs", f"# Jobs\n\n- {steps} The zephyrgate must never open. {steps[:300]}\n"
    )
    [passage] = repo.route_prompt("zephyrgate")
    assert (passage.start, passage.end) == (3, 3)
    assert "zephyrgate must never open" in passage.text and len(passage.text) < 1000


def test_route_embedded_image_is_omitted(repo):
    image = base64.b64encode(random.Random(0).randbytes(50_000)).decode()
    repo.write_module(
        "ramp", f"# Ramp\n\nThe ramp sensor: ![wiring](data:image/png;base64,{image})\n"
    )
    [passage] = repo.route_prompt("ramp sensor wiring")
    assert passage.text == "The ramp sensor: ![wiring](data:image/png;base64,…)"


def test_route_table_row_includes_header(repo):
    rows = "".join(f"| berth{n} | {n} metres at low water |\n" for n in range(200))
    repo.write_module("berths", f"| Berth | Depth |\n|---|---|\n{rows}")
    best = repo.route_prompt("berth150")[0]
    assert best.text.startswith("| Berth | Depth |\n") and "| berth150 |" in best.text
    assert best.start <= 153 <= best.end < best.start + 20


def test_route_request_after_long_paste_matches(repo):
    repo.write_module("tides", TIDES)
    log = "".join(f"INFO worker {n} finished batch {n * 7}\n" for n in range(3000))
    prompt = f'<pasted_content id="1">\n{log}</pasted_content id="1">\nwhy are tide tables cached?'
    assert [p.module for p in repo.route_prompt(prompt)] == ["tides"]


def test_route_command_lists_files_that_claude_code_loads(initialized_project):
    initialized_project.write("CLAUDE.local.md", "My own tide tables live in the shed.\n")
    answer = initialized_project.run_json(
        "route", "--explain", stdin="how long are tide tables cached?"
    )
    assert answer["mandatory"] == ["CLAUDE.md"]
    assert [tier["authority"] for tier in answer["authority_order"]] == ["root", "active"]
    [read] = answer["required_reads"]
    assert (read["path"], read["start"], read["end"]) == (f"{ACTIVE_DIRECTORY}/tides.md", 3, 3)
    assert "tide" in read["why"][0]
    silent = initialized_project.run("route", "--explain", "--prompt", "ok go ahead").stdout
    assert "No passage applies: no passage shares" in silent


def test_search_generated_routing_table_is_not_indexed(repo):
    table = "## Project memory\n\n- Lanterns: [lanterns](lanterns.md)\n"
    marker = "<!-- claude_memory:bootstrap:{} -->"
    block = f"{marker.format('start')}\n\n{table}\n{marker.format('end')}"
    repo.write("CLAUDE.md", f"# Ferry\n\nSound the horn.\n\n{block}\n")
    assert repo.search_memory("lanterns") == []
    assert [passage.text for passage in repo.search_memory("horn")] == ["Sound the horn."]
