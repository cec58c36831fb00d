import json

import pytest
from click.testing import CliRunner

from claude_memory.cli import cli
from claude_memory.core.errors import ClaudeMemoryError


class PrivateHome:
    """Runs `private` commands in this process, and accesses the files of the home at `root`."""

    def __init__(self, root):
        self.root = root

    def run(self, *args, expect=0):
        """Return the output. Check the exit code unless `expect` is None."""
        result = CliRunner().invoke(cli, ["private", *args], catch_exceptions=False)
        assert expect in (None, result.exit_code), result.output
        return result.output

    def run_json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options))

    def run_expecting_error(self, *args):
        """Return the error message."""
        with pytest.raises(ClaudeMemoryError) as raised:
            self.run(*args)
        return str(raised.value)

    def route_prompt(self, prompt):
        return self.run_json("route", "--prompt", prompt)

    def retrieve_text(self, prompt):
        return "\n".join(passage["text"] for passage in self.route_prompt(prompt)["passages"])

    def run_check(self, *args):
        """Return the rule, path and line of each finding."""
        findings = self.run_json("check", *args, expect=None)["findings"]
        return [(finding["rule"], finding["path"], finding["line"]) for finding in findings]

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def read_cache_bytes(self):
        """Return the lowercased content of all files in `.cache/`."""
        paths = (path for path in (self.root / ".cache").rglob("*") if path.is_file())
        return b"".join(path.read_bytes() for path in paths).lower()


@pytest.fixture
def uninitialized_home(home):
    return PrivateHome(home / ".claude" / "memory")


@pytest.fixture
def private_home(uninitialized_home):
    uninitialized_home.run("init")
    return uninitialized_home
