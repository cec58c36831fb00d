import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_memory.markdown.section_triggers import (
    Triggers,
    format_trigger_comments,
    parse_trigger_comments,
)
from claude_memory.text.command_actions import get_action, is_irreversible
from claude_memory.text.shell import parse_command_line


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("git -C api commit -m 'a && b'", [("commit", True)]),
        ("CI=1 timeout 60 npm run test:unit 2>&1 | tail", [("test", False), (None, False)]),
        (
            'git commit -m "$(cat <<\'EOF\'\ngit push "\nEOF\n)" && git push',
            [("commit", True), ("push", True)],
        ),
        ("(git tag v1); git tag", [("release", True), (None, False)]),
        ("gh -R a/b pr create --fill", [("pull request", True)]),
        pytest.param(
            f"echo '{'word ' * 2000}' && git push", [(None, False), ("push", True)], id="long"
        ),
        ("git switch -c fix", [("branch", False)]),
        ("cargo publish --dry-run", [(None, False)]),
        ("./scripts/deploy.sh prod", [("deploy", True)]),
        ("# git push\necho git push", [(None, False)]),
        ("echo ';' git push", [(None, False)]),
        ("git push 'unclosed", [("push", True)]),
    ],
)
def test_parse_command_line_finds_each_action(command_line, expected):
    commands = parse_command_line(command_line)
    assert [(get_action(command), is_irreversible(command)) for command in commands] == expected


@given(st.lists(st.text("ab -.|&;<>()'\"$#", min_size=1), max_size=5))
def test_parse_command_line_quoted_arguments_round_trip(arguments):
    [command] = parse_command_line(shlex.join(["tool", *arguments]))
    assert command.arguments == arguments


@given(st.text("git pushc-'\"\\\n;&|<>(=2E", max_size=40))
def test_parse_command_line_any_text_gives_named_commands(command_line):
    for command in parse_command_line(command_line):
        assert command.words[0] == command.program.lower()
        assert is_irreversible(command) in (True, False)


def test_trigger_comments_round_trip():
    triggers = Triggers(("add a column", "x, y"), ("src/*.{ts,tsx}", "my docs/**"), ("git push",))
    assert parse_trigger_comments("\n".join(format_trigger_comments(triggers))) == triggers
