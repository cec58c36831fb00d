import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.strategies import MARKDOWN_TEXTS

from claude_memory.text.tokenizer import extract_terms, split_words


@given(st.text() | MARKDOWN_TEXTS)
def test_extract_terms_any_text_has_no_empty_term_or_whitespace(text):
    assert all(term.split() == [term] for term in extract_terms(text))


@pytest.mark.parametrize(
    ("marked", "unmarked"),
    [
        pytest.param("café", "cafe", id="accent"),
        pytest.param("فَحْصِ قَاعِدَةِ البَيَانَاتِ", "فحص قاعدة البيانات", id="Arabic vowels"),
        pytest.param("هٰذا النَّشْرُ", "هذا النشر", id="Arabic shadda and superscript alef"),
        pytest.param("إعدادات الأمان", "اعدادات الامان", id="Arabic hamza"),
        pytest.param("النـــشر", "النشر", id="Arabic tatweel"),
        pytest.param("בְּדִיקַת מַסָּד", "בדיקת מסד", id="Hebrew vowels"),
        pytest.param("בְּרֵאשִׁ֖ית", "בראשית", id="Hebrew cantillation"),
        pytest.param("\ufb2aלום", "שלום", id="Hebrew presentation form"),
        pytest.param("ܫܠܳܡܳܐ", "ܫܠܡܐ", id="Syriac vowels"),
    ],
)
def test_extract_terms_optional_marks_match_unmarked_text(marked, unmarked):
    assert extract_terms(marked) == extract_terms(unmarked) == unmarked.split()


@pytest.mark.parametrize("word", ["किताब", "がぎ", "규칙"])
def test_split_words_required_marks_are_preserved(word):
    assert split_words(word) == [word]


def test_split_words_hebrew_maqaf_separates_words():
    assert split_words("בֵּית־סֵפֶר") == ["בית", "ספר"]
