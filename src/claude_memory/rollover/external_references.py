"""Find what a rollover may affect elsewhere: files that name the source, and formatters."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from claude_memory.core import git
from claude_memory.core.project_paths import get_archive_directory
from claude_memory.project.setup import ProjectSetup
from claude_memory.rollover.relink import LinkRewriter


class _FormatterConfig(NamedTuple):
    file_patterns: tuple[str, ...]
    content_pattern: str  # Shows that the formatter is configured for Markdown.
    ignore_file: str


_FORMATTERS = {
    "Prettier": _FormatterConfig(
        (".prettierrc*", "prettier.config.*", "package.json"), "prettier", ".prettierignore"
    ),
    "markdownlint": _FormatterConfig(
        (".markdownlint*", "package.json"), "markdownlint", ".markdownlintignore"
    ),
    "mdformat": _FormatterConfig((".mdformat.toml",), "mdformat", ".mdformat.toml"),
    "dprint": _FormatterConfig(("dprint.json*", ".dprint.json*"), "markdown", "dprint.json"),
    "pre-commit": _FormatterConfig(
        (".pre-commit-config.yaml",),
        "trailing-whitespace|end-of-file-fixer|mixed-line-ending|prettier|mdformat|markdownlint",
        ".pre-commit-config.yaml",
    ),
}
_PROSE_SUFFIXES = (".md", ".mdx", ".mdc", ".txt", ".rst", ".adoc", ".html")
_TEST_OR_SCRIPT = re.compile(
    r"(?:^|[/._-])(?:tests?|specs?|scripts?|hooks|workflows|ci|bin|makefile|justfile)(?:$|[/._-])"
    r"|\.(?:sh|bats|ps1)$",
    re.IGNORECASE,
)


class Mention(NamedTuple):
    path: str
    line: int
    anchor: str  # Set for a link to one heading.
    new_path: str | None  # The file to which that heading moves.

    @property
    def is_test_or_script(self) -> bool:
        return not self.path.endswith(_PROSE_SUFFIXES) and bool(_TEST_OR_SCRIPT.search(self.path))


class Formatter(NamedTuple):
    name: str
    ignore_file: str


def find_mentions(setup: ProjectSetup, path: str, rewriter: LinkRewriter) -> list[Mention]:
    """Return each link to a heading of `path`, and one line of each other file that names it.

    Tests and scripts come first, because they may read the file and fail once it changes.
    """
    root, name = Path(setup.inventory.root), path.removeprefix(".claude/")
    mode = "--untracked" if git.find_git_path(root, "index") else "--no-index"
    options = ("-z", "-n", "-I", "-F", "--no-color", "--no-column", "--exclude-standard", mode)
    exclusion = f":!{get_archive_directory(setup.memory_dir)}"
    stdout = git.query_git(root, "grep", *options, "-e", name, "--", ".", exclusion) or b""
    own_paths = (path, setup.manifest.index_file, setup.manifest_path)
    mentions: dict[tuple[str, str], Mention] = {}
    for raw_path, line, text in re.findall(rb"([^\0]+)\0(\d+)\0(.*)\n", stdout):
        file_path = os.fsdecode(raw_path)
        if file_path in own_paths or file_path.startswith(".claude/skills/memory-"):
            continue
        anchors = re.findall(re.escape(name) + r"#([\w%-]+)", text.decode(errors="replace"))
        for anchor in map(unquote, anchors or [""]):
            target = rewriter.get_new_anchor(path, anchor)
            mention = Mention(file_path, int(line), anchor, target[0] if target else None)
            mentions.setdefault((file_path, anchor), mention)
    return sorted(mentions.values(), key=lambda m: (not m.is_test_or_script, not m.anchor))


def find_formatters(setup: ProjectSetup) -> Iterator[Formatter]:
    """Yield the project's formatters that do not exclude the archive."""
    root = Path(setup.inventory.root)
    exclusion = re.escape(setup.memory_dir.split("/")[0]) + r"|memory/archive|\*\.md\b"
    for name, config in _FORMATTERS.items():
        files = [file for pattern in config.file_patterns for file in root.glob(pattern)]
        texts = (f"{file.name} {_read_text(file)}" for file in files)
        is_configured = any(re.search(config.content_pattern, text) for text in texts)
        if is_configured and not re.search(exclusion, _read_text(root / config.ignore_file)):
            yield Formatter(name, config.ignore_file)


def _read_text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
