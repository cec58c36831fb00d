"""Formats and writes text for terminals and pipes."""

import contextlib
import errno
import io
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import click

DEFAULT_WIDTH = 80
MIN_WIDTH = 20
PROGRESS_INTERVAL_SECONDS = 3
# Control characters except tab, and the Unicode line separators and bidirectional controls.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class _PipeWriter(io.FileIO):
    """Ignores a closed pipe, as after `head`, so that the command keeps its exit code."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports EINVAL.
                raise
            return len(data)


class _HelpFormatter(click.HelpFormatter):
    """Supports terminals narrower than the 50 columns that Click assumes."""

    def __init__(self, **_: Any) -> None:
        super().__init__(width=min(get_terminal_width() or DEFAULT_WIDTH, DEFAULT_WIDTH) - 2)

    def write_dl(
        self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2
    ) -> None:
        super().write_dl(list(rows), min(col_max, self.width // 3), col_spacing)


def configure_streams() -> None:
    sys.stdout, sys.stderr = _reopen_as_utf8(sys.stdout), _reopen_as_utf8(sys.stderr)
    click.Context.formatter_class = _HelpFormatter


def _reopen_as_utf8(stream: Any) -> Any:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if not stream.isatty():
        stream = io.TextIOWrapper(
            io.BufferedWriter(_PipeWriter(stream.fileno(), "w", closefd=False))
        )
    stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    return stream


def get_terminal_width(*, err: bool = False) -> int | None:
    """Return the width of stdout, or of stderr if `err` is set; None unless it is a terminal."""
    stream = sys.stderr if err else sys.stdout
    if not (stream and stream.isatty()):
        return None
    return max(os.get_terminal_size(stream.fileno()).columns or DEFAULT_WIDTH, MIN_WIDTH)


def print_text(text: str = "", *, err: bool = False) -> None:
    click.echo(format_for_terminal(text, get_terminal_width(err=err)), err=err)


def print_verbatim(text: str) -> None:
    """Print `text` without wrapping, for file content or a diff."""
    click.echo(format_for_terminal(text, None))


def format_for_terminal(text: str, width: int | None) -> str:
    """Replace control characters in `text`, and wrap it to `width` unless that is None."""
    lines = [replace_control_characters(line) for line in re.split(r"\r?\n", text)]
    if width:
        lines = [_wrap_line(line, width) for line in lines]
    return "\n".join(lines)


def replace_control_characters(line: str) -> str:
    """Prevent file content in `line` from sending escape sequences to the terminal."""
    return _CONTROL_CHARACTERS.sub(" ", line)


def _wrap_line(line: str, width: int) -> str:
    """Wrap `line` to `width`. A path or a code span is never split, so that it can be copied."""
    if len(line) <= width:
        return line
    import textwrap

    indent = line[: len(line) - len(line.lstrip(" >"))]
    wrapped = textwrap.fill(
        re.sub("`[^`]+`", lambda span: span[0].replace(" ", "\0"), line),
        width,
        subsequent_indent=indent if ">" in indent else f"{indent}  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return wrapped.replace("\0", " ")


@contextlib.contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a progress callback. It draws a bar on stderr, or prints periodic lines to a pipe."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True)
        task = bar.add_task("Working", total=None)

        def update_bar(activity: str, done: int, total: int) -> None:
            bar.update(task, description=activity, completed=done, total=total)
            bar.start()  # Not earlier, because the model download draws its own bar.

        try:
            yield update_bar
        finally:
            if bar.live.is_started:
                bar.stop()
        return
    last_report_time: float | None = None

    def report_progress(activity: str, done: int, total: int) -> None:
        nonlocal last_report_time
        if last_report_time is None:  # Earlier work, such as a download, does not count.
            last_report_time = time.monotonic()
        elif done < total and time.monotonic() - last_report_time > PROGRESS_INTERVAL_SECONDS:
            last_report_time = time.monotonic()
            click.echo(f"{activity}: {done:,} of {total:,}", err=True)

    yield report_progress
