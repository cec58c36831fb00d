"""Options that several commands share, and text arguments that can be read from stdin."""

import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import click

MAX_STDIN_BYTES = 32 * 2**20

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show what would change, and write nothing."
)
html_option = click.option(
    "--html",
    "html_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="PAGE",
    help="Also write a self-contained page to this .html file.",
)
fix_option = click.option("--fix", is_flag=True, help="Apply the automatic fixes first.")
accept_option = click.option(
    "--accept-secret",
    "accept",
    metavar="ID",
    multiple=True,
    help="Accept a false positive of the secret scanner. The error message gives its id.",
)
text_argument = click.argument("words", nargs=-1, metavar="[TEXT]...")
prompt_option = click.option(
    "--prompt", metavar="TEXT", help="The same as TEXT. Without either, stdin is read."
)


def preload_secret_scanner(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate `command` so that the secret scanner loads while the command runs its imports."""

    @functools.wraps(command)
    def run_command(**options: object) -> None:
        from claude_memory.secret_scanning.scanner import warm_up

        warm_up()
        command(**options)

    return run_command


def read_prompt(words: Sequence[str], prompt: str | None = None) -> str:
    if words and prompt is not None:
        raise click.UsageError("Pass the prompt once, in quotation marks if it follows --prompt.")
    return read_text_or_stdin(" ".join(words) if words else prompt, "TEXT")


def read_text_or_stdin(text: str | None, name: str, *, exact: bool = False) -> str:
    """Return `text`, or stdin if `text` is None or "-". `name` identifies the argument in errors.

    Set `exact` for text that will be saved, to reject bytes that are not UTF-8.
    """
    if text is not None and text != "-":
        return text
    if text is None and sys.stdin.isatty():
        raise click.UsageError(f"Pass {name}, or pipe the text to stdin.")
    data = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
    if len(data) > MAX_STDIN_BYTES:
        raise click.UsageError(
            f"The text on stdin is over the limit of {MAX_STDIN_BYTES >> 20} MiB."
        )
    if exact:
        from claude_memory.markdown.document import decode_utf8

        return decode_utf8(data, "stdin")
    return data.decode("utf-8-sig", "replace")
