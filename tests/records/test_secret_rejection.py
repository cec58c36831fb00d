"""Records and modules that contain a secret or private text are rejected."""

import random

import pytest
from support.secret_samples import GITHUB_TOKEN, NON_SECRET_TEXTS, SECRET_TEMPLATES, SecretTemplate

from claude_memory import ClaudeMemoryError, record
from claude_memory.secret_scanning.scanner import find_secrets


def test_record_non_secret_text_is_stored_in_every_field(initialized_project):
    for text in NON_SECRET_TEXTS:
        result = record(text, text, tags=[text], evidence=[text], project=initialized_project.root)
        stored = initialized_project.read(result.path).replace("\\", "").replace(", ", ",")
        assert stored.count(text.replace(", ", ",")) == 4


def test_record_secret_in_any_field_is_rejected_and_never_written(initialized_project, tmp_path):
    generator = random.Random(3)
    before = initialized_project.take_snapshot()
    values = []
    for template in SECRET_TEMPLATES:
        for field in ("title", "summary", "tags", "evidence"):
            text, value = template.generate_sample(generator)
            fields = {"title": "t", "summary": "s"}
            fields[field] = text if field in fields else [text]
            with pytest.raises(
                ClaudeMemoryError, match=f"secret.*{field}|{field}.*secret"
            ) as error:
                record(**fields, project=initialized_project.root)
            assert value not in str(error.value)
            values.append(value.encode())
    assert initialized_project.take_snapshot() == before
    all_content = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert [value for value in values if value in all_content] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ("record", "--title", "t", "--summary"),
        ("record", "--title", "t", "--summary", "s", "--status"),
        ("add", "keys", "--text"),
        ("add",),
    ],
)
def test_command_secret_argument_fails_without_printing_it(initialized_project, arguments):
    text, value = GITHUB_TOKEN.generate_sample(random.Random(1))
    result = initialized_project.run(*arguments, text, expect=1)
    assert value.lower() not in (result.stdout + result.stderr).lower()


def test_record_secret_formed_by_joining_lines_is_rejected(initialized_project):
    text, _ = SecretTemplate(["pass", "word:\n"], 16).generate_sample(random.Random(1))
    assert not find_secrets(text)
    before = initialized_project.take_snapshot()
    with pytest.raises(ClaudeMemoryError, match="secret"):
        record("t", text, project=initialized_project.root)
    assert initialized_project.take_snapshot() == before


def test_record_private_text_is_rejected(initialized_project):
    text = "My daughter sails the schooner Petrel every second Thursday"
    initialized_project.run("private", "init")
    initialized_project.run("private", "add", "decision", "sailing", text)
    with pytest.raises(ClaudeMemoryError, match="private memory"):
        record("Weekly plan", text, project=initialized_project.root)
