"""Both pages in Chromium."""

import json
import re
import shlex
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.repo import ACTIVE_DIRECTORY
from support.sample_project import build_instructions

pytestmark = pytest.mark.slow

MARKUP_HEADINGS = [
    "</script><script>alert(1)</script>",
    '"><img src=a.png onerror=alert(2)>',
    "</table></svg><style>*{color:red}</style>",
    "{{ 7 * 7 }} &amp; it's $(date)",
]
METRICS_PATH = ".claude/.runtime/routing.jsonl"


def read_rows(page, table_id="sections"):
    """Return the visible rows, each as a list of its cells' text."""
    script = """rows => rows.map(
        row => [...row.cells].map(cell => cell.innerText.replace(/\\s+/g, " ").trim()))"""
    return page.locator(f"#{table_id} tbody tr:visible").evaluate_all(script)


def read_titles(page):
    return page.locator("#sections tbody tr:visible td:first-child b").all_inner_texts()


def find_row(page, title):
    [row] = [row for row in read_rows(page) if row[0].startswith(f"{title} ")]
    return row[1:]


def get_focused_text(page):
    return page.evaluate("document.activeElement.innerText")


def tab_to(page, selector):
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator(selector).first.evaluate("element => element.matches(':focus')"):
            return
    pytest.fail(f"Tab does not reach {selector}")


def test_stats_page_after_conversation_counts_each_cause(initialized_project, open_page):
    repo = initialized_project
    repo.write_module("ramp", "# Ramp\n\n`src/ramp_sensor.py` must debounce for two seconds.\n")
    repo.write_module("git", "# Git\n<!-- memory:commands git commit -->\n\nSign each one.\n")
    notes_path = repo.write_module("notes", "# Notes\n\n## Kiosk\n\nBlue.\n\n## Gate\n\nRed.\n")
    rule_path = repo.write(".claude/rules/sql.md", '---\npaths: ["*.sql"]\n---\n# SQL\n\nUse v2.\n')
    repo.write(".claude/memory/archive/old.md", "# Old\n\nThe pier was rebuilt.\n")
    sensor_path = repo.write("src/ramp_sensor.py", "")
    repo.run("reindex")
    outline = repo.get_hook_context("SessionStart", session="a", source="startup")
    repo.get_hook_context("SessionStart", session="unused", source="startup")
    for session in "ab":
        assert "six hours" in repo.submit_prompt("tide tables", session=session)
    for event, fields in [
        ("PostToolUse", {"tool_name": "Read", "tool_input": {"file_path": str(sensor_path)}}),
        ("PreToolUse", {"tool_name": "Bash", "tool_input": {"command": "git commit -m x"}}),
        ("InstructionsLoaded", {"file_path": str(rule_path), "load_reason": "path_glob_match"}),
        ("InstructionsLoaded", {"file_path": str(repo.root / "CLAUDE.md")}),
    ]:
        repo.get_hook_reply(event, session="a", **fields)
    repo.get_hook_reply(
        "PostToolUse",
        session="a",
        tool_name="Read",
        tool_input={"file_path": str(notes_path)},
        tool_response={"file": {"startLine": 3, "numLines": 3}},
    )

    page = open_page(repo, "stats")
    assert "2 prompts in 2 conversations" in page.inner_text("main")
    assert find_row(page, "Tides") == ["Routed", "10", "2", "2", "", "", "", ""]
    assert find_row(page, "Ramp")[2:7] == ["1", "", "1", "", ""]
    assert find_row(page, "Git")[2:7] == ["1", "", "", "1", ""]
    assert find_row(page, "Notes > Kiosk")[2:7] == ["1", "", "", "", "1"]
    assert find_row(page, "SQL") == ["By path", "2", "1", "", "1", "", "", ""]
    assert find_row(page, "Ferry planner > Rules") == ["At start", "9", *[""] * 6]
    assert find_row(page, "Old")[0] == "History"
    outline_tokens = int(page.inner_text("#tokens .key.outline b"))
    assert outline_tokens == pytest.approx(len(outline) / 4 / 2, rel=0.05)

    page.select_option("#sections select[name=status]", "never")
    assert read_titles(page) == ["Fares", "Notes > Gate"]
    assert page.locator(".tile.dimmed").count() == 2
    assert "whole cents" in repo.run(*shlex.split(find_row(page, "Fares")[-1])[1:]).stdout


def test_stats_page_after_many_conversations_offers_retire(initialized_project, open_page):
    repo = initialized_project
    repo.write_module("ramp", "# Ramp\n\nIt is steep.\n")
    row = {"event": "UserPromptSubmit", "ms": 1, "chars": 90}
    rows = [
        row | {"conversation": str(number), "modules": [], "sections": []} for number in range(20)
    ]
    rows.append(row | {"conversation": "old", "modules": ["tides"]})  # It has no `sections`.
    invalid_lines = ['{"event": "UserPr', "[1]", json.dumps(rows[0] | {"sections": [["a"]]})]
    repo.write(METRICS_PATH, "\n".join([*map(json.dumps, rows), *invalid_lines]))
    page = open_page(repo, "stats")
    assert "21 prompts" in page.inner_text("main")
    assert find_row(page, "Tides")[2:] == [""] * 6
    command = find_row(page, "Fares")[-1].partition("If it is no longer true:")[2]
    repo.run(*shlex.split(command)[1:])
    assert not (repo.root / ACTIVE_DIRECTORY / "fares.md").exists()


def test_stats_page_stale_references_have_commands(initialized_project, open_page):
    repo = initialized_project
    repo.write_module("ramp", "# Ramp\n\nEdit `src/ramp_sensor.py`.\n\nSee `src/ramp_motor.py`.\n")
    repo.write("src/ramp_sensor.py", "sensor = 1\n")
    repo.write("src/ramp_motor.py", "motor = 2\n")
    repo.commit()
    repo.git("mv", "src/ramp_sensor.py", "src/ramp_probe.py")
    repo.git("rm", "src/ramp_motor.py")
    repo.commit()
    renamed, removed = read_rows(open_page(repo, "stats"), "stale")
    assert renamed[0] == f"{ACTIVE_DIRECTORY}/ramp.md:3" and "src/ramp_probe.py" in renamed[1]
    assert "src/ramp_motor.py" in removed[1] and removed[2].startswith("Edit the line")
    repo.run(*shlex.split(renamed[2])[1:])
    assert read_rows(open_page(repo, "stats"), "stale") == [removed]


def test_stats_page_without_memory_or_metrics_says_so(repo, open_page):
    assert "no shared memory" in open_page(repo, "stats").inner_text("main")
    repo.write("README.md", "# Ferry\n\nIt sails.\n")
    page = open_page(repo, "stats")
    assert "No prompt has gone through the hooks" in page.inner_text("main")
    assert find_row(page, "Ferry")[2:] == [""] * 6


@pytest.mark.parametrize("command", ["stats", "rollover"])
def test_page_markup_in_headings_stays_text(initialized_project, open_page, command):
    repo = initialized_project
    sections = "".join(f"\n## {heading}\n\n{heading} text.\n" for heading in MARKUP_HEADINGS)
    repo.write("CLAUDE.md", build_instructions() + sections)
    repo.write_module("<img src=b.png>", sections)
    repo.submit_prompt("tide tables")
    page = open_page(repo, command)
    titles = read_titles(page)
    for heading in MARKUP_HEADINGS:
        assert any(title.endswith(heading) for title in titles), heading
    assert [page.locator(tag).count() for tag in ("script", "style", "img")] == [1, 1, 0]
    page.focus("#map")
    for _ in range(page.locator(".tile").count()):
        page.keyboard.press("ArrowRight")
        assert page.locator("#map-status *").count() == 0
    if command == "stats":
        commands = [shlex.split(row[-1]) for row in read_rows(page) if row[-1]]
        assert set(MARKUP_HEADINGS) <= {arguments[-1] for arguments in commands}


def test_page_policy_blocks_added_scripts_and_requests(initialized_project, open_page):
    requested_paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_error(404)

    page = open_page(initialized_project, "stats", is_monitored=False)
    script = """async url => {
        document.body.append(Object.assign(document.createElement("script"), {text: "ran = 1"}));
        await fetch(url, {mode: "no-cors"}).catch(() => {});
        await Object.assign(new Image(), {src: url}).decode().catch(() => {});
        return "ran" in window;
    }"""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        has_run = page.evaluate(script, f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()
    assert (has_run, requested_paths) == (False, [])


def test_stats_page_5000_sections_work_by_keyboard(repo, open_page):
    for pier in range(10):
        berths = (f"## Berth {pier}x{n}\n\nIt is {n} metres deep.\n\n" for n in range(500))
        repo.write_module(f"pier-{pier}", "".join(berths))
    repo.write_module("pier-3", repo.read(f"{ACTIVE_DIRECTORY}/pier-3.md") + "Long. " * 50)
    page = open_page(repo, "stats")
    assert (page.locator(".tile").count(), page.locator("tbody tr").count()) == (5000, 100)

    tab_to(page, "#map")
    for key in ("End", "ArrowUp", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert page.inner_text("#map-status").startswith(f"Berth 8x1 · {ACTIVE_DIRECTORY}/pier-8.md:7")
    page.keyboard.press("Enter")
    assert get_focused_text(page).startswith("Berth 8x1\n")

    page.reload()
    tab_to(page, "#sections input")
    page.keyboard.type("BERTH 7x49")
    assert read_titles(page) == ["Berth 7x49", *(f"Berth 7x49{n}" for n in range(10))]
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("Delete")
    tab_to(page, "#sections th:nth-child(3) button")
    page.keyboard.press("Enter")
    assert read_titles(page)[0] == "Berth 3x499"
    tab_to(page, "#sections .more")
    page.keyboard.press("Enter")
    assert page.inner_text("#sections output") == "200 of 5,000 rows"
    assert get_focused_text(page).startswith(read_titles(page)[100])


def test_stats_page_without_scripts_shows_every_row(repo, open_page):
    repo.write_module("pier", "".join(f"## Berth {n}\n\n{n} metres.\n\n" for n in range(150)))
    page = open_page(repo, "stats", java_script_enabled=False)
    assert len(read_titles(page)) == 150
    assert not page.locator("#sections input").is_visible()


@pytest.mark.parametrize("command", ["stats", "rollover"])
def test_page_follows_color_scheme_and_fits_narrow_window(repo, open_page, command):
    repo.write("CLAUDE.md", build_instructions())
    page = open_page(repo, command, viewport={"width": 400, "height": 800})
    script = """name => getComputedStyle(document.body)[name].match(/\\d+/g).map(Number)"""
    for scheme, light_name, dark_name in [
        ("light", "backgroundColor", "color"),
        ("dark", "color", "backgroundColor"),
    ]:
        page.emulate_media(color_scheme=scheme)
        assert min(page.evaluate(script, light_name)) > 200
        assert max(page.evaluate(script, dark_name)) < 60
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_rollover_page_module_shows_inferred_command_trigger(repo, open_page, tmp_path):
    rule = "- Never run `git push` before the ferry timetable is rebuilt."
    repo.write("CLAUDE.md", f"{build_instructions()}\n## Ramps\n\n{rule}\n")
    repo.commit()
    plan_path = tmp_path / "plan.yaml"
    repo.run("rollover", "--write-plan", plan_path)
    plan = re.sub(
        r"(heading: Ramps.*?)to: .*", r"\1to: module, file: ramps}", plan_path.read_text()
    )
    plan_path.write_text(plan)

    page = open_page(repo, "rollover", "--plan", plan_path)
    assert find_row(page, "Ramps")[-1] == "commands git push"


def test_rollover_page_edited_plan_shows_destinations_and_triggers(repo, open_page, tmp_path):
    extra_sections = "\n## SQL\n\nName every index.\n\n## Ramps\n\n- Never park on a ramp.\n"
    repo.write("CLAUDE.md", build_instructions() + extra_sections)
    repo.write("db/schema.sql", "")
    repo.commit()
    plan_path = tmp_path / "my plan.yaml"
    repo.run("rollover", "--write-plan", plan_path)
    placements = {
        "heading: Tides": 'to: module, file: tides, when: ["tide height"]',
        "heading: SQL": "to: rule, file: sql",
        "heading: Ramps": "to: module, file: ramps",
    }
    lines = []
    for line in plan_path.read_text().splitlines():
        for heading, placement in placements.items():
            if heading in line:
                line = f"{line.partition('to: ')[0]}{placement}}}"
        lines.append(line)
    sources = "\n".join(lines[lines.index("sources:") :])
    plan_path.write_text('rules: {sql: {paths: ["db/**"]}}\n' + sources)
    snapshot = repo.take_snapshot()

    page = open_page(repo, "rollover", "--plan", plan_path)
    assert repo.take_snapshot() == snapshot
    assert find_row(page, "Working rules")[1:] == ["At start", "Stays", ""]
    assert find_row(page, "SQL")[1:] == ["By path", "sql.md .claude/rules", "paths db/**"]
    assert find_row(page, "Tides")[2:] == [f"tides.md {ACTIVE_DIRECTORY}", "when tide height"]
    assert find_row(page, "Ramps")[-1] == "1 rule without a trigger"

    tab_to(page, "#sections input")
    page.keyboard.type("six hours")
    tab_to(page, "#sections summary")
    page.keyboard.press("Enter")
    assert page.inner_text("#sections pre") == "Tide tables are cached for six hours."

    repo.run(*shlex.split(page.inner_text("main > p > code"))[1:])
    for path, _, byte_count, _ in read_rows(page, "files"):
        assert f"{(repo.root / path).stat().st_size:,}" == byte_count
    assert "Name every index." in repo.read(".claude/rules/sql.md")
    assert "nothing to do" in open_page(repo, "rollover").inner_text("main")


def test_rollover_page_before_and_after_count_always_loaded_rules(repo, open_page):
    def count_startup_tokens():
        paths = [repo.root / "CLAUDE.md", *repo.root.glob(".claude/rules/*.md")]
        return f"{round(sum(path.stat().st_size for path in paths) / 4):,}"

    rules = "".join(f"\n## Rule {n}\n\n- Never skip step {n}.\n" for n in range(60))
    repo.write("CLAUDE.md", f"# Ferry planner\n{rules}")
    repo.run("rollover", "--apply")
    assert list(repo.root.glob(".claude/rules/*.md"))
    repo.write("CLAUDE.md", repo.read("CLAUDE.md") + build_instructions().partition("\n")[2])
    expected_before = count_startup_tokens()
    page = open_page(repo, "rollover")
    repo.run("rollover", "--apply")
    expected = [expected_before, count_startup_tokens()]
    assert page.locator("#tokens strong").all_inner_texts() == expected


def test_rollover_page_nested_file_loads_by_path(initialized_project, open_page):
    initialized_project.write("app/CLAUDE.md", build_instructions())
    initialized_project.commit()
    page = open_page(initialized_project, "rollover", "app/CLAUDE.md")
    assert find_row(page, "Working rules")[1:3] == ["By path", "Stays"]
    assert "At start" not in page.inner_text("#map-legend")
