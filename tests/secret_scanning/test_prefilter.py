"""The prefilter must pass every text in which the library finds a secret."""

import random
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kingfisher_sdk import Scanner
from support.secret_samples import SECRET_TEMPLATES

from claude_memory.secret_scanning.prefilter import cache_patterns, may_contain_secret
from claude_memory.secret_scanning.regex_keywords import extract_keywords

SLACK_TOKEN = "xoxb-" + "918273645019-564738291056-Zq8vK2mW7xR4tY9bN3cL6hJ1"


@pytest.fixture
def scanner():
    scanner = Scanner(base64=False)
    cache_patterns(scanner.rules)
    return scanner


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"(?i)\b(?:Acme)[ _-]key=(\w{8})", ["acme"]),
        (r"(?:ghp|gho)_\w+", ["ghp", "gho"]),
        (r"tokens?\.x", ["token"]),
        (r"(?:optional)?ab\x60{2}", ["ab"]),
        (r"[)|(]ab|\d+", ["ab", ""]),
        (r"(?x) a b c", [""]),
        (r"(?!secret)ab", [""]),
        (r"[a[bc]def]", [""]),
    ],
)
def test_extract_keywords_returns_required_literals(pattern, expected):
    assert extract_keywords(pattern) == expected


_PATTERNS = st.recursive(
    st.sampled_from(["a", "bc", "D", r"\.", "[a|)]", r"\d", r"\x61", "."]),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map("".join),
        st.tuples(inner, inner).map("|".join),
        st.builds("(?:{}){}".format, inner, st.sampled_from(["", "?", "{0,2}", "{2}"])),
        st.builds("{}e{}".format, inner, st.sampled_from(["?", "*", "+", "{0,1}?"])),
    ),
    max_leaves=8,
)


@settings(max_examples=200)
@given(_PATTERNS, st.data())
def test_extract_keywords_any_match_contains_a_keyword(pattern, data):
    text = data.draw(st.from_regex(re.compile(pattern), fullmatch=True))
    assert any(keyword in text.lower() for keyword in extract_keywords(pattern))


def test_may_contain_secret_with_library_finding_returns_true(scanner):
    generator = random.Random(3)
    samples = [
        template.generate_sample(generator)[0].encode()
        for template in SECRET_TEMPLATES
        for _ in range(20)
    ]
    samples.append(SLACK_TOKEN.encode("utf-16"))
    detected = [sample for sample in samples if any(f.visible for f in scanner.scan(sample))]
    assert len(detected) > 20
    assert [sample for sample in detected if not may_contain_secret(sample)] == []


def test_may_contain_secret_with_match_of_any_rule_returns_true(scanner):
    rules = [rule for rule in scanner.rules.metadata() if rule["visible"]]
    patterns = [scanner.rules.detail(rule["id"])["pattern"] for rule in rules]

    @settings(max_examples=100)
    @given(st.sampled_from(patterns), st.data())
    def check_match(pattern, data):
        # Every match of this narrower pattern, in Python's syntax, is a match of the rule.
        pattern = pattern.replace("(?i)", "").replace("[[:alnum:]]", "[a-z]").replace(r"\z", "$")
        sample = data.draw(st.from_regex(re.compile(pattern.encode()), fullmatch=True))
        assert may_contain_secret(sample)

    check_match()


def test_find_secrets_with_cached_patterns_loads_library_only_for_a_candidate():
    code = (
        "import sys; from claude_memory.secret_scanning.scanner import find_secrets; "
        "print(len(find_secrets(sys.argv[1])), 'kingfisher_sdk' in sys.modules)"
    )
    prose = "The API key for https://example.com/path is in the vault."
    outputs = [
        subprocess.check_output([sys.executable, "-c", code, text], text=True).strip()
        for text in (prose, prose, SLACK_TOKEN)
    ]
    assert outputs == ["0 True", "0 False", "1 True"]
