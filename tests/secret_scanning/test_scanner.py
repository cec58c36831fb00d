import random
import string

import pytest
from hypothesis import given, settings
from support.secret_samples import NON_SECRET_TEXTS, SECRET_TEMPLATES
from support.strategies import EXAMPLE_MULTIPLIER, MARKDOWN_TEXTS

from claude_memory.secret_scanning.scanner import find_secrets, mask_secrets


@pytest.mark.parametrize("text", NON_SECRET_TEXTS)
def test_find_secrets_hash_identifier_or_placeholder_finds_nothing(text):
    assert find_secrets(text) == []


@pytest.mark.parametrize("template", SECRET_TEMPLATES, ids=lambda item: item.prefix_parts[0])
def test_mask_secrets_random_value_is_masked(template):
    generator = random.Random(7)
    for _ in range(300):
        text, value = template.generate_sample(generator)
        masked = mask_secrets(f"é\n{text}\nend")
        assert value not in masked
        assert masked.count("\n") == text.count("\n") + 2


@settings(max_examples=300 * EXAMPLE_MULTIPLIER)
@given(MARKDOWN_TEXTS)
def test_mask_secrets_any_text_preserves_line_count(text):
    assert mask_secrets(f"token={text}").count("\n") == text.count("\n")


def test_mask_secrets_thousands_of_values_masks_every_repetition():
    generator = random.Random(1)
    suffixes = ["".join(generator.choices(string.ascii_letters, k=24)) for _ in range(3000)]
    text = "\n".join(
        f"xoxb-{generator.randrange(10**11, 10**12)}-918273645019-{suffix}" for suffix in suffixes
    )
    values = [text[secret.start : secret.end] for secret in find_secrets(text)]
    assert len(values) > 2900
    masked = mask_secrets("".join(f"{value} and glued{value}on\n" for value in values))
    assert "xoxb" not in masked
