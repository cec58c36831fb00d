"""Generated Markdown, checked independently of the engine's own verification."""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.rollover_helpers import build_monolith

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.rollover import rendering
from claude_memory.rollover.planner import plan_rollover
from claude_memory.transaction.plan import Plan

SHAPES = [
    *("# W", "## W", "## Rules", "### W", "###### W", "W\n===", "**W**", "**W:**", "##", "---"),
    *("W W", "W:", "Always run W tests before every commit.", "W  \nW", "必须 W", "W " * 150),
    "Never push W to any branch without first asking the user about\nW and then W.",
    *("- W", "- W\n  - W\n\n    W", "1. W\n2. W", "- [ ] W", "> W\n> W", "    W", "\tW"),
    *("```\n# W\n\nW\n```", "~~~sh\nmake test W\n~~~", "```py\nW", "```\n" + "W\n" * 50 + "```"),
    *("| W | b |\n|---|---|\n| W | W |", "| W |\n|---|\n" + "| W |\n" * 45, "| W |\n|---|"),
    *("<!-- W -->", "<!-- BEGIN x -->", "<!-- END x -->", "<!-- memory:pin -->", "<div>\nW"),
    *('<note if="W">', "</note>", "</div>", "<!-- memory:when W -->"),
    *("[W](docs/a.md)", "[W](#rules)", "[W](<a b.md>)", "[W][r]", "[r]: docs/r.md", "@W `W`"),
]
LIMITS = {
    "root": {"warning_bytes": 1500, "warning_lines": 30},
    "module": {"warning_bytes": 1200, "warning_lines": 40},
}


def plan_files(root):
    plan = Plan(root, "rollover")
    report = plan_rollover(plan)
    return report, {c.path: c.after for c in plan.changes} if report.archives else {}


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(SHAPES), st.integers(1, 3)), min_size=15, max_size=60),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_rollover_random_markdown_keeps_every_word_and_is_idempotent(
    blocks, newline, has_final_newline
):
    numbers = iter(range(10**6))
    text = "".join(shape + "\n" * gap for shape, gap in blocks)
    text = re.sub("W", lambda _: f"w{next(numbers)}x", text if has_final_newline else text.rstrip())
    with tempfile.TemporaryDirectory(dir=".") as directory:
        root = Path(directory)
        (root / ".memory").mkdir()
        (root / ".memory/manifest.json").write_text(json.dumps({"version": 1, "limits": LIMITS}))
        (root / "CLAUDE.md").write_bytes(source := text.replace("\n", newline).encode())
        report, files = plan_files(root)
        if not files:
            return
        assert files[report.archives[0]] == source
        assert sum(report.line_counts) == sum(bool(line.strip()) for line in text.split("\n"))
        current = b"\n".join(
            d for p, d in files.items() if "/archive/" not in p and p != "CLAUDE_MEMORY.md"
        )
        found = Counter(re.findall(r"w\d+x", current.decode()))
        assert set(re.findall(r"w\d+x", text)) <= found.keys()
        for path, data in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
        assert plan_files(root)[1] == {}


def test_verification_lost_line_stops_the_rollover(repo, monkeypatch):
    repo.write("CLAUDE.md", build_monolith())
    join_lines = rendering._join_lines
    monkeypatch.setattr(rendering, "_join_lines", lambda *a: join_lines(*a).replace("slot 9 ", ""))
    with pytest.raises(ClaudeMemoryError, match=r"CLAUDE\.md:7 is missing"):
        plan_files(repo.root)
