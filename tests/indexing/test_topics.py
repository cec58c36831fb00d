"""The fast tokenizer for ASCII text agrees with the general one."""

import re

from hypothesis import given
from hypothesis import strategies as st

from claude_memory.indexing import topics


@given(st.text("aB1_.-/ ", min_size=20, max_size=200))
def test_find_tokens_ascii_text_equals_general_pattern(text):
    assert topics._find_tokens(text) == re.findall(topics._TOKEN_PATTERN, text)
