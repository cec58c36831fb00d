import pytest
from support.rollover_helpers import apply_rollover, build_monolith, list_findings

from claude_memory.rollover.sections import clean_title

ADAPTERS = "".join(
    f"## {n}. Adapter {n} loader\n\n**Slot {n}:** "
    + f"The `adapter{n}` file is parsed at startup.\n\n" * 12
    for n in range(10, 50)
)


def roll_over_with_rule(repo, rule):
    repo.write("CLAUDE.md", f"# Sawmill\n\n## Rules\n\n<!-- memory:pin -->\n\n{rule}\n\n{ADAPTERS}")
    return apply_rollover(repo)


@pytest.mark.parametrize(
    ("rule", "title"),
    [
        ('Never skip it (see "Adapter 31 loader" below).', "Adapter 31 loader"),
        ("Follow the adapter 31 loader steps below.", "Adapter 31 loader"),
        ('Add each new case to "Adapter 31 loader".', "Adapter 31 loader"),
        ("Each case gets a line in `## Adapter 31 loader`.", "Adapter 31 loader"),
        ("See § *Adapter 31 loader* for the gate.", "Adapter 31 loader"),
        ("Read the Adapter 31 loader section first.", "Adapter 31 loader"),
        ("详见下方 Adapter 31 loader。", "Adapter 31 loader"),
        ('Never skip it (see "Slot 31" below).', "Slot 31"),
        ("Never skip it (§31).", "§31"),
        ("Never skip the steps of section 31.", "§31"),
    ],
)
def test_rollover_reference_to_moved_section_is_resolved_in_routing_table(repo, rule, title):
    report = roll_over_with_rule(repo, rule)
    [line] = [line for line in repo.read("CLAUDE.md").splitlines() if "is now in" in line]
    assert line.startswith(f'The section "{title}" is now in')
    assert "`adapter31`" in repo.read(line.partition("](")[2].removesuffix(")."))
    assert sum(f'refers to "{title}"' in warning for warning in report.warnings) == 1


@pytest.mark.parametrize(
    "rule", ["See `docs/design.md` §31.", 'Keep "Rules" short.', 'The log says "Slot 31".']
)
def test_rollover_reference_to_other_text_gets_no_note(repo, rule):
    assert roll_over_with_rule(repo, rule).warnings == []
    assert "is now in" not in repo.read("CLAUDE.md")


def test_rollover_partly_moved_topic_is_named_in_routing_table(repo):
    subsections = ADAPTERS.replace("## ", "### ")
    pinned = "### Naming\n\n<!-- memory:pin -->\n\nNever abbreviate.\n\n"
    repo.write("CLAUDE.md", f"# Sawmill\n\n## Adapters\n\n{pinned}{subsections}")
    apply_rollover(repo)
    assert "Those files also have more of: Adapters.\n" in repo.read("CLAUDE.md")


def test_rollover_archived_log_is_named_in_every_later_routing_table(repo):
    sentence = "For dated logs, search `.claude/memory/archive/`.\n"
    repo.write("CLAUDE.md", build_monolith("## 2024-03-04 release\n\nShipped the kiosk.\n"))
    apply_rollover(repo)
    assert sentence in repo.read("CLAUDE.md")
    repo.write("CLAUDE.md", f"{repo.read('CLAUDE.md')}\n{ADAPTERS}")
    apply_rollover(repo)
    assert repo.read("CLAUDE.md").count(sentence) == 1
    assert list_findings(repo) == []


def test_clean_title_nested_parentheses_are_removed_whole():
    assert clean_title("2. Bounds check (`(uint) i < (uint) length`)") == "Bounds check"
