import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.core.errors import UnreadableError
from claude_memory.transaction.json_editor import JsonEditor

TEXTS = st.text(st.sampled_from('ab"\\{}[],: \n\té→😀\u2028'), max_size=4)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TEXTS,
    lambda children: st.lists(children, max_size=3) | st.dictionaries(TEXTS, children, max_size=3),
    max_leaves=8,
)


@st.composite
def generate_json_file(draw):
    text = json.dumps(
        draw(st.dictionaries(TEXTS, VALUES, max_size=4)),
        indent=draw(st.sampled_from([None, 0, 2, 4, "\t"])),
        separators=draw(st.sampled_from([(",", ":"), (",", ": "), (" , ", " : ")])),
        ensure_ascii=draw(st.booleans()),
    )
    text = draw(st.sampled_from(["", "\ufeff", "\n "])) + text + draw(st.sampled_from(["", "\n"]))
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"]))).encode()


def iterate_containers(value, key_path=()):
    if isinstance(value, dict | list):
        yield key_path, value
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from iterate_containers(value[key], (*key_path, key))


def add_member(editor, key_path, container, value):
    if isinstance(container, list):
        editor.append_item(key_path, value)
        container.append(value)
        return len(container) - 1
    editor.set_value((*key_path, "new"), value)
    container["new"] = value
    return "new"


@given(generate_json_file(), st.data())
def test_json_editor_any_edits_match_edits_of_parsed_value(original, data):
    editor, expected = JsonEditor(original, "settings.json"), json.loads(original)
    for _ in range(4):
        key_path, container = data.draw(st.sampled_from(list(iterate_containers(expected))))
        keys = list(container if isinstance(container, dict) else range(len(container)))
        value = copy.deepcopy(data.draw(VALUES))
        action = data.draw(st.sampled_from(["add", "set", "remove"])) if keys else "add"
        key = data.draw(st.sampled_from(keys)) if keys else None
        if action == "add":
            add_member(editor, key_path, container, value)
        elif action == "set":
            editor.set_value((*key_path, key), value)
            container[key] = value
        else:
            editor.remove_value((*key_path, key))
            del container[key]
        # As text, so that the order of keys counts.
        assert (
            json.dumps(json.loads(editor.data)) == json.dumps(editor.value) == json.dumps(expected)
        )
    if b"\r\n" in original:
        assert editor.data.count(b"\n") == editor.data.count(b"\r\n")


@given(generate_json_file(), VALUES, st.data())
def test_remove_value_after_insertion_restores_every_byte(original, value, data):
    editor = JsonEditor(original, "settings.json")
    key_path, container = data.draw(st.sampled_from(list(iterate_containers(json.loads(original)))))
    editor.remove_value((*key_path, add_member(editor, key_path, container, value)))
    assert editor.data == original


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{\n"a": 1,\n}', r":[23]: is not valid JSON"),
        (b'{\n// note\n"a": 1}', ":2: is not valid JSON"),
        (b'{"a": [{"b": 1,\n"\\u0062": 2}]}', ':2: repeats the key "b"'),
        (b'{"a":\nNaN}', ":2: is not valid JSON"),
        (b"{} {}", ":1: is not valid JSON"),
        (b"[]", "must be a JSON object"),
        ("{}".encode("utf-16"), "is not UTF-8"),
        (b'{"a":' + b"[" * 100_000, "nested past"),
    ],
    ids=range(8),
)
def test_json_editor_invalid_input_reports_line_and_cause(data, message):
    with pytest.raises(UnreadableError, match=message):
        JsonEditor(data, "settings.json")
