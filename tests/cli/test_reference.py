"""Every command's help, and the page that is generated from it."""

import re
import runpy
import shlex
import sys
from pathlib import Path
from unittest import mock

import click
import pytest
from support.repo import CHECKOUT

from claude_memory.cli import cli, commands

with mock.patch.object(sys, "path", list(sys.path)):
    SCRIPT = runpy.run_path(str(CHECKOUT / "scripts/write_command_reference.py"))
ROOT = click.Context(cli, info_name="claude_memory")
CONTEXTS = [ROOT, *SCRIPT["walk_commands"](ROOT)]
for_each_command = pytest.mark.parametrize(
    "context", CONTEXTS, ids=lambda context: context.command_path
)


def test_reference_page_matches_generator():
    page = (CHECKOUT / "docs/commands.md").read_text(encoding="utf-8")
    assert page == SCRIPT["render_page"](), "run scripts/write_command_reference.py"


def test_reference_page_lists_every_environment_variable():
    source = "".join(path.read_text(encoding="utf-8") for path in (CHECKOUT / "src").rglob("*.py"))
    variables = set(re.findall(r'"(CLAUDE_MEMORY_[A-Z_]+)"', source))
    assert (
        variables and {name for name in variables if name not in SCRIPT["render_page"]()} == set()
    )


def test_command_modules_are_all_registered():
    names = {path.stem for path in Path(commands.__file__).parent.glob("[a-z]*")}
    assert {name.replace("_", "-") for name in names} == set(cli.commands)


def test_main_help_leads_with_four_commands_and_stores(repo):
    row_names = re.findall(r"^  ([a-z-]+)  ", repo.run("--help").stdout, re.MULTILINE)
    assert row_names[:4] == ["init", "rollover", "route", "status"]
    assert row_names[4:8] == ["record", "log", "private", "auto-memory"]
    assert set(row_names) >= set(cli.commands)


@pytest.mark.parametrize("context", CONTEXTS[1:], ids=lambda context: context.command_path)
def test_command_help_examples_parse(context, home):
    for name in ("README.md", "docs", "~/code/ferry"):
        Path(name).mkdir(parents=True)
    _, _, examples = context.command.help.partition("\b")
    lines = re.findall(rf"{context.command_path}\b[^<>\n]*", examples.replace("\\\n", ""))
    assert lines
    for line in lines:
        command, arguments = cli, shlex.split(line)[1:]
        while isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        command.make_context("example", arguments)


@for_each_command
def test_command_options_have_help_and_include_json(context):
    options = [param for param in context.command.params if isinstance(param, click.Option)]
    assert all(option.help for option in options)
    has_json_output = not isinstance(context.command, click.Group) and context.info_name != "mcp"
    assert any("--json" in option.opts for option in options) == has_json_output
