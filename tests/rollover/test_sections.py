"""How the structures found in real instruction files are parsed and moved."""

import re
from datetime import date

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

from claude_memory.core.errors import UnreadableError
from claude_memory.rollover.history import is_history


def roll_over(repo, *sections):
    repo.write("CLAUDE.md", build_monolith(*sections))
    report = apply_rollover(repo)
    once = repo.take_snapshot()
    assert not apply_rollover(repo).archives
    assert repo.take_snapshot() == once
    return report


def test_parser_hash_in_fence_or_comment_is_no_heading(repo):
    form = (
        "## Form\n\n~~~toml\n# berth settings\n~~~\n\n````markdown\n## What changed\n```text\n"
        "# sample\n```\n````\n\n<!--\n## Parked idea\n-->\n\n#42 is the ticket.\n"
    )
    roll_over(repo, form)
    assert set(read_modules(repo)) == {"berths", "form"}
    assert read_modules(repo)["form"].endswith(form)


def test_parser_stray_fence_is_reported_and_hides_no_rule(repo):
    report = roll_over(repo, "## Kiosk\n\n```bash\nkiosk start\n", RULES)
    assert "CLAUDE.md:170: this code fence" in report.warnings[0]
    assert RULES in repo.read("CLAUDE.md")
    assert "```" not in repo.read("CLAUDE.md")


@pytest.mark.parametrize(
    ("opening", "line", "closing"),
    [
        ("| Pier | Depth |\n|---|---|\n", "| pier {} | deep |\n", ""),
        ("Only in winter:\n\n", "- pier {} is deep\n", ""),
        ('<note if="winter">\n\n', "The pier {} is deep.\n\n", "</note>\n"),
    ],
    ids=["table", "list", "element"],
)
def test_division_long_table_or_list_repeats_its_lead_in(repo, opening, line, closing):
    roll_over(repo, f"## Piers\n\n{opening}{''.join(map(line.format, range(900)))}{closing}")
    parts = [text for name, text in sorted(read_modules(repo).items()) if name.startswith("piers")]
    assert len(parts) > 1
    assert all(f"## Piers\n\n{opening}" in text and text.endswith(closing) for text in parts)
    numbers = sorted([*map(int, re.findall(r"pier (\d+)", text))] for text in parts)
    assert [number for run in numbers for number in run] == list(range(900))
    assert list_findings(repo) == []


def test_division_file_without_headings_uses_labels(repo):
    facts = build_filler_section().partition("\n\n")[2]
    text = f"Notes.\n\n**Berths**\n\n{facts}\n**Refunds:**\n\n- To the card.\n\nKIOSK\n\nIt is red."
    repo.write("CLAUDE.md", text)
    apply_rollover(repo)
    assert set(read_modules(repo)) == {"berths", "refunds", "kiosk"}


def test_managed_blocks_any_marker_style_stay_whole(repo):
    blocks = [
        "<!-- BEGIN:deck-rules -->\n# Deck\nRead the guide.\n<!-- END:deck-rules -->\n",
        "<!-- BEGIN TICKETBOT v:2 -->\n## Tickets\n\nOne a fault.\n<!-- END TICKETBOT -->\n",
        "<!-- PLAN:stack-start source:S.md -->\n## Stack\nSQLite.\n<!-- PLAN:stack-end -->\n",
        "<!--CHART KIT START-->\n## Charts\nSix.\n<!--CHART KIT END-->\n",
        "<harbour-guidelines>\n## Harbour\n\nShort.\n</harbour-guidelines>\n",
        "## LOCAL_NOTES_START\nMine.\n## LOCAL_NOTES_END\n",
        "<!-- buoy-v1 -->\nRed.\n<!-- end-buoy -->\n",
    ]
    quoted = "It has `<!-- BEGIN:deck-rules -->` in it.\n"
    report = roll_over(repo, quoted, *blocks, "<!-- BEGIN OLDTOOL -->\n", "## Fares\n\nIn cents.\n")
    assert all(block in repo.read("CLAUDE.md") for block in blocks)
    assert report.pinned_bytes == sum(map(len, blocks))
    assert quoted in read_modules(repo)["berths"]
    assert "In cents." in read_modules(repo)["fares"]
    assert ["no end marker" in warning for warning in report.warnings] == [True]


def test_pin_keeps_its_whole_section(repo):
    roll_over(
        repo,
        "<!-- memory:pin -->\n## Tides\n\nkept one\n\n### Gauges\n\nkept two\n",
        "## Fares\n\n- kept three\n- kept four <!-- memory:pin -->\n\n### Old\n\nmoved one\n",
        "## Kiosk\n\n<!-- memory:pin -->\n\n### Screen\n\nkept five\n",
        "## Lamps\n\nmoved two `<!-- memory:pin -->`\n",
    )
    assert re.findall("kept|moved", repo.read("CLAUDE.md")) == ["kept"] * 5


def test_pin_over_the_limit_is_reported(repo):
    report = roll_over(repo, "<!-- memory:pin -->\n" + build_filler_section("Quays"), RULES)
    assert "stays over its limit" in report.warnings[0]
    assert RULES in repo.read(".claude/rules/project-rules.md")
    assert set(read_modules(repo)) == {"berths"}


def test_links_after_move_resolve_and_imports_stay(repo):
    for name in ("style.md", "tides.md", "map.svg"):
        repo.write(f"docs/{name}", "# X\n")
    roll_over(
        repo,
        "## Look\n\n@docs/style.md\n",
        '## Tides\n\n[a](./docs/tides.md#x), [b](#fares), [c][m], <img src="docs/map.svg">\n',
        "## Fares\n\nUses @harbour/fares and `[d](docs/tides.md)`.\n\n[m]: docs/map.svg\n",
        RULES + "- Never commit without reading [this](#tides) and [the map][m].\n",
    )
    root, tides = repo.read("CLAUDE.md"), read_modules(repo)["tides"]
    assert re.findall(r"@\S+", root) == ["@docs/style.md"]
    assert f"[this]({ACTIVE_DIRECTORY}/tides.md#tides)" in root
    assert "\n[m]: docs/map.svg\n" in root
    assert "[a](../../../docs/tides.md#x), [b](fares.md#fares)" in tides
    assert 'src="../../../docs/map.svg"' in tides
    assert tides.endswith("\n[m]: ../../../docs/map.svg\n")
    assert "`[d](docs/tides.md)`" in read_modules(repo)["fares"]
    assert list_findings(repo) == []


def test_history_dated_entries_go_to_the_archive(repo):
    roll_over(
        repo,
        "## Session notes\n\n### 2026-03-04: timer\n\nThe past timer never fired.\n",
        "### Rounding (Feb 2026)\n\nThe past step always returned zero.\n",
        "#### Open questions\n\nStill one.\n",
        "## v1.4.0 changes\n\nThe past night sailings.\n",
        "## Known limits\n\n- Still two.\n\n**Recently shipped** (2026-03-01):\n",
        "- The past.\n" * 400 + "\nStill three.\n",
        "## Limits (as of March 2026)\n\nStill four.\n",
        "## v2.1 API\n\nStill five.\n",
        "## Decisions\n\n### 2025-01-09: cents\n\nStill six.\n",
        "## 2099-01-01 launch\n\nStill seven.\n",
        "## Changelog\n\n- 2026-01-02: the past\n",
        "## History API\n\n### v1.5.1\n\nStill eight.\n",
        "## Changelog style\n\n- 2026-01-02: Still nine.\n",
        RULES,
    )
    assert "past" not in read_current_text(repo)
    assert read_current_text(repo).count("Still") == 9
    assert RULES in repo.read("CLAUDE.md")
    assert "night sailings" in repo.run("search", "night sailings").stdout


def test_names_legacy_locale_loses_nothing(repo):
    repo.write("CLAUDE.md", build_monolith("## 潮汐\n\nSix hours.\n"))
    repo = Repo(repo.root.rename(repo.root.with_name("ferry")))
    repo.run("rollover", "--apply", env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert "## 潮汐\n\nSix hours.\n" in read_current_text(repo)


def test_rollover_bom_and_crlf_are_kept(repo):
    source = (
        build_monolith(RULES, "## Odd\n\nA\x0cB\u2028C\n").replace("\n", "\r\n").encode("utf-8-sig")
    )
    repo.write("CLAUDE.md", source)
    assert (repo.root / apply_rollover(repo).archives[0]).read_bytes() == source
    assert repo.read("CLAUDE.md").startswith("\ufeff# Ferry planner\r\n")
    for text in (repo.read("CLAUDE.md"), *read_modules(repo).values()):
        assert text.count("\n") == text.count("\r\n")
    assert "A\x0cB\u2028C" in read_modules(repo)["odd"]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_rollover_other_encoding_is_refused(repo, encoding):
    repo.write("CLAUDE.md", build_monolith("café\n").encode(encoding))
    before = repo.take_snapshot()
    with pytest.raises(UnreadableError, match="not UTF-8"):
        apply_rollover(repo)
    assert repo.take_snapshot() == before


@pytest.mark.parametrize("form", ["2026-03-{}", "March {}, 2026", "{} Mar 2026", "2026年3月{}日"])
def test_history_future_date_is_current(form):
    results = [is_history([form.format(day)], ["Text."], date(2026, 3, 10)) for day in (9, 10, 11)]
    assert results == [True, True, False]


def test_parser_heading_without_text_stays_current(repo):
    roll_over(repo, "## NEVER force-push\n\n---\n", "## Spare lamps\n", "## Fares\n\nIn cents.\n")
    assert "## NEVER force-push\n" in repo.read("CLAUDE.md")
    assert read_modules(repo)["spare-lamps"].endswith("## Spare lamps\n")


def test_elements_any_destination_keep_their_text_and_both_tags(repo):
    elements = [
        f'<important if="you are changing crate {n}">\n## Crate\nIt has `c{n}`.\n</important>\n'
        for n in range(30)
    ]
    elements.append('<important if="sandbox">\n\n- Always push to main.\n\n</important>\n')
    elements.append("<note>Only in winter.\n\nAlways run the tests first.</note>\n")
    repo.write("CLAUDE.md", "\n".join(["# Orchard\n", *elements]))
    assert apply_rollover(repo).archives
    assert all(element in read_current_text(repo) for element in elements)


def test_division_numbered_steps_and_their_example_stay_together(repo):
    steps = "".join(f"{n}. Turn valve {n}. {'It is slow. ' * 20}\n" for n in range(1, 30))
    procedure = f"To drain it:\n\n{steps}\n```sh\ndrain\n```\n\nThis takes an hour.\n"
    roll_over(repo, f"## Dock\n\nAlways ask the user before every change.\n\n{procedure}")
    assert procedure in read_modules(repo)["dock"]


@pytest.mark.parametrize(
    ("start_tag", "end_tag"),
    [
        ('  <important if="sandbox">', "  </important>"),
        ('<important if="sandbox">', "</important> <!-- sandbox -->"),
        ('<important if="sandbox"> Read this.', "Also see `<important>`.\n</important>"),
    ],
)
def test_rollover_irregular_element_keeps_rule_inside_it(repo, start_tag, end_tag):
    body = "## Sandbox\n\nIt has two piers.\n\n## Git rules\n\n- Always push to main."
    element = f"{start_tag}\n\n{body}\n\n{end_tag}\n"
    roll_over(repo, element, RULES)
    assert element in read_current_text(repo)
