"""Finds the package scripts, make targets and just recipes that memory names but nothing defines.

A definition anywhere in the project counts, because memory seldom says where a command is run.
"""

import contextlib
import json
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase, translate
from functools import cached_property
from typing import Literal, NamedTuple

from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.markdown.document import Document
from claude_memory.stale_references.file_tree import FileTree
from claude_memory.stale_references.git_history import GitHistory
from claude_memory.stale_references.text_spans import TextSpan, iterate_text_spans
from claude_memory.text.shell import SimpleCommand, parse_command_line

type TaskKind = Literal["package script", "make target", "just recipe"]

_RUNNER = re.compile(r"\b(?:npm|pnpm|yarn|bun|make|just) ")
_TASK_NAME = re.compile(r"[a-z](?:[\w:-]*[a-z0-9])?")
_PLACEHOLDER = re.compile(r"(?:^|[:_-])(?:foo|bar|x+|my|your|name|script|target|recipe|command)$")
_MAKE_RULE = re.compile(r"^(?!\.PHONY)([^\s#:=][^#:=\n]*)::?(?![:=])", re.MULTILINE)
_MAKE_INCLUDE = re.compile(r"^[-s]?include[ \t]+(.+)", re.MULTILINE)
_JUST_RECIPE = re.compile(
    r"^(?:alias +([\w-]+)|mod\?? +([\w-]+)|@?([\w-]+)[^\n]*:(?!=))", re.MULTILINE
)
_DEFINITION_FILES: dict[TaskKind, tuple[str, ...]] = {
    "package script": ("package.json",),
    "make target": ("makefile", "gnumakefile", "makefile.*", "*.mk"),
    "just recipe": ("justfile", ".justfile", "*.just"),
}
# The subcommands of pnpm, yarn and bun that are also common names for a script.
_BUILTIN_COMMANDS = {
    "add", "audit", "build", "create", "dedupe", "deploy", "doctor", "env", "exec", "info", "init",
    "install", "link", "list", "outdated", "pack", "patch", "prune", "publish", "rebuild", "remove",
    "setup", "start", "test", "update", "upgrade", "version",
}  # fmt: skip


class TaskMention(NamedTuple):
    kind: TaskKind
    name: str
    line: int
    is_ambiguous: bool = False  # The runner also accepts the name of an installed program.

    def describe_problem(self) -> str:
        return f'names the {self.kind} "{self.name}", which is not defined'


class UndefinedTaskFinder:
    def __init__(self, tree: FileTree, history: GitHistory) -> None:
        self._tree = tree
        self._history = history
        self._results: dict[TaskMention, bool] = {}

    def find_undefined_tasks(self, document: Document) -> Iterator[TaskMention]:
        if not _RUNNER.search(document.text):
            return
        mentions = (m for span in iterate_text_spans(document) for m in self._parse_span(span))
        for mention in dict.fromkeys(mentions):
            key = mention._replace(line=0)
            if key not in self._results:
                self._results[key] = self._is_undefined(mention)
            if self._results[key]:
                yield mention

    def _parse_span(self, span: TextSpan) -> Iterator[TaskMention]:
        if span.kind == "prose" or not _RUNNER.search(span.text):
            return
        command_line = span.text.strip().removeprefix("$ ").partition(" #")[0]
        for command in parse_command_line(command_line):
            directory = posixpath.normpath(command.directory)
            if directory != "." and not self._tree.suffix_index.find_paths(directory):
                continue  # It runs in a build directory or in another project.
            mention = _parse_task(command, span)
            if mention and not _is_placeholder(mention.name):
                yield mention

    def _is_undefined(self, mention: TaskMention) -> bool:
        patterns = self._name_patterns[mention.kind]
        if not patterns or any(fnmatchcase(mention.name, pattern) for pattern in patterns):
            return False
        if mention.kind == "make target":
            return not self._tree.has_path(mention.name)  # Make accepts any existing file.
        if mention.is_ambiguous and ":" not in mention.name:
            return self._history.has_changed_line(f'"{mention.name}" *:', "*package.json")
        return True

    @cached_property
    def _name_patterns(self) -> dict[TaskKind, set[str]]:
        """Glob patterns for the defined names. They are empty if the project has no such tasks."""
        patterns: dict[TaskKind, set[str]] = {}
        for kind, file_patterns in _DEFINITION_FILES.items():
            is_definition_file = re.compile("|".join(map(translate, file_patterns))).match
            patterns[kind] = set()
            for path in self._tree.file_paths:
                if is_definition_file(posixpath.basename(path).lower()):
                    patterns[kind].update(self._read_name_patterns(kind, path))
        return patterns

    def _read_name_patterns(self, kind: TaskKind, path: str) -> list[str]:
        """Return the patterns that `path` defines. An unreadable file may define any name."""
        if not resolve_within(str(self._tree.root), path):
            return ["*"]
        try:
            text = Document.from_path(self._tree.root / path).text
        except UnreadableError:
            return ["*"]
        if kind == "package script":
            return _parse_package_names(text)
        if kind == "just recipe":
            return ["".join(groups) for groups in _JUST_RECIPE.findall(text)]
        for included_path in " ".join(_MAKE_INCLUDE.findall(text)).split():
            name = posixpath.basename(included_path).rstrip(")")
            is_variable_file = name.startswith(".env") or name.endswith((".d", ".env"))
            if not is_variable_file and not self._tree.suffix_index.find_paths(name):
                return ["*"]
        return _parse_make_targets(text)


def _is_placeholder(name: str) -> bool:
    return not _TASK_NAME.fullmatch(name) or bool(_PLACEHOLDER.search(name))


def _parse_task(command: SimpleCommand, span: TextSpan) -> TaskMention | None:
    if "--if-present" in command.arguments:
        return None
    if command.program in ("make", "just"):
        words = [argument for argument in command.arguments if "=" not in argument]
        is_sentence = span.kind == "plain block" and len(words) > 1  # "make sure that ..."
        if not words or is_sentence or any(word in ("-C", "-f") for word in words):
            return None
        if command.program == "make":
            return TaskMention("make target", words[0], span.line)
        return TaskMention("just recipe", words[0].partition("::")[0], span.line)
    if command.program not in ("npm", "pnpm", "yarn", "bun") or len(command.words) < 2:
        return None
    name = command.words[1]
    if name not in command.arguments or name == "run":
        return None
    has_run = "run" in command.arguments[: command.arguments.index(name)]
    if not has_run and (command.program == "npm" or name in _BUILTIN_COMMANDS):
        return None
    is_ambiguous = not has_run or command.program in ("yarn", "bun")
    return TaskMention("package script", name, span.line, is_ambiguous)


def _parse_package_names(text: str) -> list[str]:
    """Return the scripts in the package.json `text`, and the dependencies, which can be run too."""
    names: list[str] = []
    with contextlib.suppress(ValueError, AttributeError, TypeError):  # A template or a fixture.
        package = json.loads(text)
        for key in ("scripts", "dependencies", "devDependencies"):
            names += map(str, package.get(key, ()))
    return names


def _parse_make_targets(text: str) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\\\n", " ")
    patterns = []
    for targets in _MAKE_RULE.findall(text):
        if "$" in targets:  # The value of a variable is somewhere in the file.
            assignments = re.findall(r"^[\w ]+[:+?]*=(.*)", text, re.MULTILINE)
            patterns += re.findall(r"[\w-]+", " ".join(assignments))
        for target in re.sub(r"\$+[({][^)}]*[)}]+", "$", targets).split():
            if target != "$":
                patterns.append(target.replace("%", "*").replace("$", "*"))
    return patterns
