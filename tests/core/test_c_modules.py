"""Each accelerator behaves like the public module that it replaces on the prompt path."""

import contextlib
import hashlib
import json
import sqlite3
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.strategies import JSON_VALUES

from claude_memory.core import c_modules
from claude_memory.core.c_modules import compute_blake2b, decode_json, encode_json
from claude_memory.storage import reader

VALUES = JSON_VALUES | st.floats(allow_nan=False, allow_infinity=False) | st.just("\ud83d")


@given(VALUES | st.tuples(VALUES, VALUES))
def test_encode_json_any_value_equals_json_dumps(value):
    assert encode_json(value) == json.dumps(value, separators=(",", ":"))


@given(VALUES, st.booleans(), st.sampled_from([None, 2, "\t"]))
def test_decode_json_any_formatting_equals_json_loads(value, ensure_ascii, indent):
    text = f" \r\n{json.dumps(value, ensure_ascii=ensure_ascii, indent=indent)}\n"
    assert repr(decode_json(text)) == repr(json.loads(text))


@pytest.mark.parametrize("text", ["", " ", "{", '{"a"}', '{"a": 1,}', "[1,", '"a', '"\\x"', "nul"])
def test_decode_json_invalid_text_raises_value_error(text):
    for decode in (json.loads, decode_json):
        with pytest.raises(ValueError):
            decode(text)


def test_decode_json_deep_nesting_raises_value_error():
    with pytest.raises(ValueError):
        decode_json("[" * 1_000_000)


@pytest.mark.parametrize("text", ['"a\tb\nc"', "{} trailing text"])
def test_decode_json_lenient_input_equals_non_strict_raw_decode(text):
    assert decode_json(text) == json.JSONDecoder(strict=False).raw_decode(text)[0]


@given(st.binary(), st.integers(1, 64))
def test_compute_blake2b_any_data_equals_hashlib(data, digest_size):
    expected = hashlib.blake2b(data, digest_size=digest_size).hexdigest()
    assert compute_blake2b(data, digest_size) == expected


def test_sqlite_c_functions_are_the_public_objects():
    assert reader.connect_sqlite is sqlite3.connect
    assert reader.DatabaseError is sqlite3.DatabaseError


def test_connect_sqlite_fresh_interpreter_reads_same_rows(tmp_path):
    path = tmp_path / "rows.sqlite"
    query = "SELECT * FROM rows"
    with contextlib.closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.execute("CREATE TABLE rows AS SELECT 1, 2.5, 'é', x'00ff', NULL")
        expected = connection.execute(query).fetchall()
    statement = f"print(ascii(connect_sqlite({str(path)!r}).execute({query!r}).fetchall()))"
    assert run_in_fresh_interpreter(statement).stdout.strip() == ascii(expected)


@pytest.mark.parametrize("text", ["[1 2]", '{"a" 1}', '"a'])
def test_decode_json_fresh_interpreter_raises_value_error(text):
    statement = f"try: decode_json({text!r})\nexcept ValueError: print('rejected')"
    assert run_in_fresh_interpreter(statement).stdout == "rejected\n"


def test_start_new_thread_runs_concurrently_and_releases_lock():
    lock = c_modules.allocate_lock()
    assert type(lock) is threading.Lock
    thread_ids = []

    def record_thread_id():
        thread_ids.append(threading.get_ident())
        lock.release()

    lock.acquire()
    assert not lock.acquire(timeout=0.01)
    thread_id = c_modules.start_new_thread(record_thread_id, ())
    assert lock.acquire(timeout=60)
    assert thread_ids == [thread_id] != [threading.get_ident()]


def run_in_fresh_interpreter(statement):
    """Run `statement` as a hook would: without the public modules, which pytest has imported."""
    program = f"from claude_memory.storage.reader import connect_sqlite, decode_json\n{statement}"
    return subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True)
