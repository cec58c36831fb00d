import json
import re
from unittest.mock import ANY

import jsonschema
import pytest
from support.repo import CHECKOUT

from claude_memory.core.errors import UnreadableError
from claude_memory.project.manifest import Manifest, build_manifest_schema, parse_manifest

EXAMPLE_DATA = (CHECKOUT / "manifest.example.json").read_bytes()


def parse_fields(**fields):
    return parse_manifest(json.dumps({"version": 1} | fields, indent=1).encode(), "manifest.json")


def test_schema_command_output_matches_published_schema(repo):
    published = json.loads((CHECKOUT / "docs/manifest.schema.json").read_bytes())
    assert published == json.loads(repo.run("schema").stdout), (
        "run: claude_memory schema > docs/manifest.schema.json"
    )


def test_example_manifest_is_valid_and_sets_every_field():
    jsonschema.validate(json.loads(EXAMPLE_DATA), build_manifest_schema())
    assert parse_manifest(EXAMPLE_DATA, "example").model_fields_set == set(Manifest.model_fields)


def test_manifest_page_documents_every_field():
    schema, page = build_manifest_schema(), (CHECKOUT / "docs/manifest.md").read_text("utf-8")
    fields = {name for model in (schema, *schema["$defs"].values()) for name in model["properties"]}
    assert fields - set(re.findall(r"[`.]([$\w]+)(?=[`.])", page)) == set()


def test_manifest_page_examples_are_valid():
    page = (CHECKOUT / "docs/manifest.md").read_bytes()
    examples = re.findall(rb"```json\r?\n(.*?)```", page, re.DOTALL)
    assert {parse_manifest(example, "example").version for example in examples} == {1}


def test_parse_manifest_partial_limit_keeps_other_defaults():
    limit = parse_fields(limits={"root": {"warning_lines": 90}}).limits.root
    assert (limit.warning_lines, limit.hard_lines, limit.warning_bytes) == (90, 180, 16384)


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"modlues": []}, 'modlues: unknown field (did you mean "modules"?)'),
        (
            {"limits": {"root": {"hard_byte": 1}}},
            'root.hard_byte: unknown field (did you mean "hard_b',
        ),
        ({"modules": [{"id": "a", "path": "a", "keyword": []}]}, 'did you mean "keywords"?'),
        ({"modules": [{"id": "a", "path": "a", "load_mode": "search-only"}]}, 'mean "search_only"'),
        ({"authority_order": ["Root"]}, 'did you mean "root"?'),
        ({"modules": [{"path": "a"}]}, "modules[0].id: Field required"),
        ({"mandatory": "a.md"}, "mandatory: Input should be a valid list"),
        ({"limits": {"inbox_records": -1}}, "limits.inbox_records: Input should be greater"),
        (
            {"route_tests": [{"selects": ["a"]}]},
            'route_tests[0]: requires at least one of "prompt"',
        ),
        ({"version": 2}, "upgrade claude_memory"),
        *(
            ({"mandatory": [path]}, "mandatory[0]: must be a path inside the project")
            for path in ("../a.md", "/etc/a", "C:\\a.md", "a\\..\\..\\b", "~/a.md", "")
        ),
    ],
)
def test_parse_manifest_invalid_value_names_field(fields, expected_message):
    with pytest.raises(UnreadableError, match=re.escape(expected_message)):
        parse_fields(**fields)


@pytest.mark.parametrize(
    ("text", "expected_line", "expected_cause"),
    [
        ('{\n"version": 1,\n}', ANY, "JSON"),
        ('{\n"version": 1,\n"version": 1}', 3, "repeats"),
        ('{\n<<<<<<< HEAD\n"version": 1\n=======\n>>>>>>> b\n}', 2, "merge conflict"),
        ('{\n"version": 1,\n"modules": [\n{"id": "a",\n"path": 4}]}', 5, "modules[0].path"),
        ('{\n"version": 1,\n"modules": [\n{"id": "a"}]}', 4, "modules[0].path: Field required"),
    ],
)
def test_parse_manifest_invalid_file_reports_line(text, expected_line, expected_cause):
    with pytest.raises(UnreadableError, match=re.escape(expected_cause)) as error:
        parse_manifest(text.encode(), "manifest.json")
    assert error.value.line == expected_line


def test_parse_manifest_bom_and_crlf_gives_same_result():
    windows_data = b"\xef\xbb\xbf" + EXAMPLE_DATA.replace(b"\n", b"\r\n")
    assert parse_manifest(windows_data, "manifest.json") == parse_manifest(
        EXAMPLE_DATA, "manifest.json"
    )


def test_parse_manifest_without_delivery_settings_enables_both():
    assert (parse_fields().hold_commands, parse_fields().notices) == (True, True)


def test_parse_manifest_route_test_without_prompt_keeps_files_and_commands():
    (route_test,) = parse_fields(
        route_tests=[{"files": ["src\\a.py"], "commands": ["make"]}]
    ).route_tests
    assert (route_test.prompt, route_test.files, route_test.commands) == (
        "",
        ["src/a.py"],
        ["make"],
    )
