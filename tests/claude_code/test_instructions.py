"""Which instruction files load at start and after a read, compared with the real client."""

import json
import re

import pytest
from support.client import start_claude_session
from support.repo import Repo

from claude_memory.project.project import Project
from claude_memory.storage.path_patterns import compile_path_patterns

READ_PATH = "app/[id]/page.txt"
AGENTS_FILES = {
    "AGENTS.md": "",
    ".claude/AGENTS.md": "",
    "app/AGENTS.md": "@style.md",
    "app/style.md": "",
    "app/[id]/.claude/AGENTS.md": "",
    "sibling/AGENTS.md": "",
}


def format_agents_option(value):
    return json.dumps(
        {"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": value}}}}
    )


def format_rule(patterns, body=""):
    return f"---\npaths: {json.dumps(patterns)}\n---\n{body}"


LAYOUTS = {
    "fallback": AGENTS_FILES,
    "root CLAUDE.md": AGENTS_FILES | {"CLAUDE.md": ""},
    "nested CLAUDE.md": AGENTS_FILES | {"app/CLAUDE.md": ""},
    "nested local file": AGENTS_FILES | {"app/CLAUDE.local.md": ""},
    "CLAUDE.md above the repository": AGENTS_FILES | {"../CLAUDE.md": ""},
    "user CLAUDE.md": AGENTS_FILES | {"~/.claude/CLAUDE.md": ""},
    "excluded files": AGENTS_FILES
    | {
        "CLAUDE.md": "",
        ".claude/settings.json": '{"claudeMdExcludes": ["**/ferry/CLAUDE.md", "**/app/AGENTS.md"]}',
    },
    "option for both": AGENTS_FILES
    | {
        "CLAUDE.md": "",
        "app/CLAUDE.md": "",
        "~/.claude/settings.json": format_agents_option("claude-md-and-agents-md"),
    },
    "option in project settings": AGENTS_FILES
    | {"CLAUDE.md": "", ".claude/settings.json": format_agents_option("claude-md-and-agents-md")},
    "option for CLAUDE.md only": AGENTS_FILES
    | {"~/.claude/settings.json": format_agents_option("claude-md")},
    "nested import chain": {
        "app/.claude/CLAUDE.md": "@../1.md",
        **{f"app/{depth}.md": f"@{depth + 1}.md @1.md" for depth in range(1, 7)},
    },
    "nested rules": {
        "app/.claude/rules/always.md": "",
        "app/.claude/rules/any-depth.md": format_rule(["*.txt"]),
        "app/.claude/rules/relative.md": format_rule(["*/page.txt"]),
        "app/.claude/rules/negated.md": format_rule(["*.txt", "!page.txt"]),
        "app/.claude/rules/from-root.md": format_rule(["app/**"], "@../../style.md"),
        "app/.cursor/rules/cursor.md": "",
        "app/style.md": "",
        "sibling/.claude/rules/any-depth.md": format_rule(["*.txt"]),
    },
}


def is_loaded_on_read(source):
    is_match = False
    for pattern in compile_path_patterns(source.client_path_patterns):
        if re.search(pattern.regex, READ_PATH):
            is_match = not pattern.is_negated
    return is_match


def find_project_markers(text):
    """Return the shared project files that `text` quotes."""
    paths = re.findall(r"MARKER:(.+?):", text)
    return {path for path in paths if not path.startswith(("~", "..")) and ".local." not in path}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_collect_sources_loaded_files_match_client(home, layout):
    repo = Repo.create(home / "projects" / "ferry")  # ~/.claude/CLAUDE.md is in an ancestor.
    read_path = repo.write(READ_PATH, "text")
    for path, text in LAYOUTS[layout].items():
        marker = f"\nMARKER:{path}:\n" if path.endswith(".md") else ""
        repo.write(path.replace("~", str(home)), text + marker)
    tool_calls = {"open the page": ("Read", {"file_path": str(read_path)})}
    with start_claude_session(repo.root, tool_calls=tool_calls) as session:
        expected_at_start = find_project_markers(session.submit_prompt("hello").text)
        expected_on_read = find_project_markers(session.submit_prompt("open the page").text)
    sources = Project(repo.root).scan_files().sources.values()
    assert {source.path for source in sources if source.startup_load} == expected_at_start
    assert {source.path for source in sources if is_loaded_on_read(source)} == expected_on_read
