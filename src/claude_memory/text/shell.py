"""Splits a shell command line into simple commands. On the prompt path."""

import shlex
from io import StringIO

MAX_COMMAND_CHARS = 2**17  # The longest argument that Linux can pass to a shell.
MAX_NESTING_DEPTH = 3

_OPERATOR_CHARS = "();<>|&\n"
_WHITESPACE = " \t\r"
_KEYWORDS = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", "}"}
_WRAPPERS = {"env", "sudo", "time", "timeout", "nohup", "command", "exec", "xargs", "nice"}
_RUNNERS = {"npx", "bunx", "uvx"}
_RUNNER_SUBCOMMANDS = {
    ("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("pdm", "run"), ("pnpm", "exec"),
    ("pnpm", "dlx"), ("bundle", "exec"), ("python", "-m"), ("python3", "-m"),
}  # fmt: skip
_SHELLS = {"sh", "bash", "zsh"}
# Options that take a value and may precede a subcommand.
_VALUE_OPTIONS = {
    "-C", "-c", "-R", "-F", "--git-dir", "--work-tree", "--repo", "--filter", "--prefix", "--dir",
    "--cwd", "--workspace", "--manifest-path",
}  # fmt: skip
_SCRIPT_RUNNERS = {"npm", "pnpm", "yarn", "bun"}
MAX_SUBCOMMAND_WORDS = 2


class SimpleCommand:
    """One program with its arguments, without wrappers, assignments or redirections."""

    def __init__(self, arguments: list[str], redirected_paths: list[str], directory: str) -> None:
        self.program = arguments[0].replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
        self.arguments = arguments[1:]
        self.redirected_paths = redirected_paths
        self.directory = directory  # From preceding `cd` commands; empty if there is none.

    @property
    def words(self) -> list[str]:
        """The program and its subcommands: `git -C api commit -m x` gives git and commit."""
        words = [self.program.lower()]
        is_option_value = False
        for argument in self.arguments:
            if is_option_value:
                is_option_value = False
            elif argument.startswith("-"):
                if len(words) > 1:
                    break
                is_option_value = argument in _VALUE_OPTIONS
            elif not _is_subcommand(argument) or len(words) > MAX_SUBCOMMAND_WORDS:
                break
            elif not (argument == "run" and words[-1] in _SCRIPT_RUNNERS):
                words.append(argument.lower())
        return words


def parse_command_line(command_line: str, depth: int = 0) -> list[SimpleCommand]:
    """Return the commands of `command_line` in order. An unclosed quote ends the parse."""
    commands: list[SimpleCommand] = []
    directory = ""
    for arguments, redirected_paths in _split_commands(command_line):
        arguments = _strip_wrappers(arguments)
        if not arguments:
            continue
        command = SimpleCommand(arguments, redirected_paths, directory)
        script = _get_inline_script(command)
        if command.program == "cd" and command.arguments:
            target = command.arguments[-1]
            directory = f"{directory}/{target}" if directory and target[:1] != "/" else target
        elif script and depth < MAX_NESTING_DEPTH:
            commands += parse_command_line(script, depth + 1)
        else:
            commands.append(command)
    return commands


def _split_commands(command_line: str) -> list[tuple[list[str], list[str]]]:
    """Return the arguments and the redirection targets of each command."""
    commands: list[tuple[list[str], list[str]]] = [([], [])]
    redirection = ""
    for token, is_operator in _split_tokens(command_line):
        arguments, redirected_paths = commands[-1]
        if not is_operator:
            if not redirection:
                arguments.append(token)
            elif not redirection.endswith("&") and "<<" not in redirection:
                redirected_paths.append(token)
            redirection = ""
        elif token[-1] in "<>" or token.endswith((">&", "<&")):
            redirection = token
            if arguments and arguments[-1] in ("1", "2"):
                arguments.pop()  # A file descriptor.
        else:
            commands.append(([], []))
    return commands


def _split_tokens(command_line: str) -> list[tuple[str, bool]]:
    """Return each token, and whether it is an unquoted operator."""
    text = _remove_heredocs_and_comments(command_line.replace("\\\n", " "))[:MAX_COMMAND_CHARS]
    stream = StringIO(text)
    lexer = shlex.shlex(stream, posix=True, punctuation_chars=_OPERATOR_CHARS)
    lexer.whitespace = _WHITESPACE
    lexer.whitespace_split = True
    lexer.commenters = ""  # shlex would also start a comment inside a word.
    tokens = []
    start = 0
    try:
        for token in lexer:
            # shlex removes quotes, so they are looked for in what it read, less its lookahead.
            source = text[start : stream.tell() - 1].strip(_WHITESPACE)
            start = stream.tell()
            tokens.append((token, bool(token) and not (token + source).strip(_OPERATOR_CHARS)))
    except ValueError:
        pass  # The commands before the unclosed quote are still valid.
    return tokens


def _remove_heredocs_and_comments(command_line: str) -> str:
    lines = []
    delimiter = None
    for line in command_line.split("\n"):
        if delimiter is not None:
            if line.strip() == delimiter:
                delimiter = None
        elif not line.lstrip().startswith("#"):
            lines.append(line)
            _, operator, rest = line.replace("<<<", "").partition("<<")
            word = "".join(rest.lstrip("-").split()[:1]).strip("'\"\\);")
            if operator and word.isidentifier():
                delimiter = word
    return "\n".join(lines)


def _strip_wrappers(arguments: list[str]) -> list[str]:
    """Remove leading keywords, variable assignments and programs that run another program."""
    is_after_wrapper = False
    while arguments:
        first = arguments[0]
        if tuple(arguments[:2]) in _RUNNER_SUBCOMMANDS and len(arguments) > 2:
            arguments, is_after_wrapper = arguments[2:], True
        elif first in _WRAPPERS or first in _RUNNERS:
            arguments, is_after_wrapper = arguments[1:], True
        elif (
            first in _KEYWORDS
            or ("=" in first and first.partition("=")[0].isidentifier())
            or (is_after_wrapper and first[:1] in "-0123456789")
            or _is_proxy_for_git(arguments)
        ):
            arguments = arguments[1:]
        else:
            break
    return arguments


def _is_proxy_for_git(arguments: list[str]) -> bool:
    """Return whether an unknown program runs git, as credential and logging wrappers do."""
    is_text_command = arguments[0] in ("echo", "printf", "grep", "rg", "man", "which", "help")
    return len(arguments) > 2 and arguments[1] in ("git", "gh") and not is_text_command


def _get_inline_script(command: SimpleCommand) -> str | None:
    if command.program in _SHELLS and len(command.arguments) > 1:
        option = command.arguments[0]
        if option.startswith("-") and option.endswith("c"):
            return command.arguments[1]
    return None


def _is_subcommand(argument: str) -> bool:
    name = argument.replace("-", "").replace(":", "").replace("_", "")
    return name.isalnum() and name[0].isalpha()
