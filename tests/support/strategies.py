"""Hypothesis strategies for Markdown and JSON. FUZZ_TIMES multiplies the number of examples."""

import os

from hypothesis import strategies as st

EXAMPLE_MULTIPLIER = int(os.environ.get("FUZZ_TIMES", 1))
MARKDOWN_TOKENS = [
    *("\n", "\n", "\n\n", "\r\n", "\r", " ", "  ", "\t", "\x0c", "\u2028", "\0", "\ufeff", "\xa0"),
    *("# ", "## ", "- ", "1. ", "> ", "```", "~~~", "---", "===", "|", "|---|", "**", "`", "\\"),
    *("<!--", "-->", "<div>", "[a]", "(b.md)", "[a]: b.md", "![", "](", ")", "@a.md", "{", "["),
    *("*", "<a href='b.md'>", "<", ">", "]", "}", ",", ":", "? ", "!", "#", "&#0;", "%", "../"),
    *("\x85", "name: ", "description: ", "\n---\n", "*x", "<<: ", "!!int ", "\\U0000d800"),
    *("e\u0301", "paths: ", "a: ", "&x ", "'", '"', "tide", "Émile", "潮汐", "🚢", "KIOSK"),
    "word " * 200,
]
MARKDOWN_TEXTS = st.lists(st.sampled_from(MARKDOWN_TOKENS), max_size=40).map("".join)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | MARKDOWN_TEXTS,
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.text(max_size=5), children, max_size=3)
    ),
    max_leaves=5,
)
