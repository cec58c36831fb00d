"""The documented machine-readable interfaces, compared with the files in golden/.

After an intended change, regenerate them and review the diff:

    pytest tests/compatibility/test_golden.py --update-golden
"""

import json
import re
from pathlib import Path

import pytest
from filelock import FileLock
from support.environment import isolate_environment
from support.golden_scenario import Scenario
from support.repo import CHECKOUT

GOLDEN_DIRECTORY = Path(__file__).with_name("golden")


def list_golden_names():
    return sorted(path.stem for path in GOLDEN_DIRECTORY.glob("*.json"))


def format_json(value):
    return json.dumps(value, indent=2, sort_keys=True) + "\n"


@pytest.fixture(scope="session")
def outputs(request, shared_directory, rule_cache_directory, tmp_path_factory):
    """The scenario runs once, in the first xdist worker to acquire the lock."""
    cache_path = shared_directory / "golden-outputs.json"
    with FileLock(f"{cache_path}.lock"), pytest.MonkeyPatch.context() as monkeypatch:
        if not cache_path.exists():
            base = tmp_path_factory.mktemp("golden").resolve()
            isolate_environment(monkeypatch, base / "home", rule_cache_directory)
            cache_path.write_text(json.dumps(Scenario(base).collect_outputs()))
        outputs = json.loads(cache_path.read_bytes())
        if request.config.getoption("--update-golden"):
            for name, output in outputs.items():
                (GOLDEN_DIRECTORY / f"{name}.json").write_text(format_json(output))
    return outputs


@pytest.mark.parametrize("name", list_golden_names())
def test_output_matches_golden_file(outputs, name):
    assert format_json(outputs[name]) == (GOLDEN_DIRECTORY / f"{name}.json").read_text()


def test_every_output_has_golden_file(outputs):
    assert sorted(outputs) == list_golden_names()


def test_every_json_command_has_golden_file(outputs):
    """The command reference is generated from the CLI, and another test keeps it current."""
    sections = re.split(r"^#{2,} ", (CHECKOUT / "docs/commands.md").read_text("utf-8"), flags=re.M)
    commands = {
        section.partition("\n")[0].replace(" ", "_")
        for section in sections
        if "\n| `--json` |" in section
    }
    assert {"init", "private_resume_save"} <= commands
    assert commands - outputs.keys() == set()
