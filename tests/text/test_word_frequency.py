import random

from claude_memory.text import word_frequency


def test_get_zipf_frequency_after_whole_table_is_read_gives_same_values(monkeypatch):
    terms = [*random.Random(1).sample(sorted(word_frequency._read_table()), 300), "zzqx", "時間"]
    results = []
    for search_count in (10**6, 20):
        monkeypatch.setattr(word_frequency, "MAX_TABLE_SEARCHES", search_count)
        monkeypatch.setattr(word_frequency, "_frequencies_by_term", {})
        results.append([word_frequency.get_zipf_frequency(term) for term in terms])
    assert results[0] == results[1]
    assert results[0][-2] == 0 < results[0][-1]
