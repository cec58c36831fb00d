import pytest
from click.testing import CliRunner

from claude_memory.cli import cli


@pytest.fixture
def invoke_cli(repo, monkeypatch):
    """Return a function that runs a command in this process, and returns its output."""
    monkeypatch.chdir(repo.root)

    def invoke_cli(*arguments, expected_exit_code=0):
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert result.exit_code == expected_exit_code, result.output
        return result.output

    return invoke_cli
