"""The `claude_memory` command. Each module of `commands/` parses, calls the library and prints."""

import gc
import importlib
import sys
from collections import UserDict
from typing import Any

import click

from claude_memory.cli import terminal
from claude_memory.cli.error_handler import report_error
from claude_memory.core import __version__

GC_THRESHOLD = 200_000  # Commands build millions of objects, and almost no reference cycles.
MAIN_SECTION = "Start here"
SECTIONS = {
    MAIN_SECTION: ("init", "rollover", "route", "status"),
    "Read and write": ("outline", "search", "record", "add", "promote"),
    "Maintain": ("check", "stats", "split", "retire", "restore", "undo", "uninstall"),
    "Other stores": ("log", "private", "audit"),
    "Mirror": ("sync-drive", "check-drive"),
    "For tools": ("mcp", "reindex", "schema"),
}
STORES = {
    "record": "Lasting decisions and lessons. In git, for the team.",
    "log": "The current task's state and to-dos. In git, for the team.",
    "private": "Your own context. In your home directory, for all projects.",
    "auto-memory": "Notes that Claude Code writes itself. `audit` checks them.",
}


class _LazyCommands(UserDict[str, Any]):
    """Imports a command on first use. `sync-drive` is `command` in the module `sync_drive`."""

    def __getitem__(self, name: str) -> Any:
        return importlib.import_module(f"{__name__}.commands.{self.data[name]}").command


class _SectionedGroup(click.Group):
    """Its help lists the main commands first, then the stores, and then everything else."""

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        for title, names in SECTIONS.items():
            summaries = {name: self.commands[name].get_short_help_str(200) for name in names}
            self._write_table(formatter, title, summaries)
            if title == MAIN_SECTION:
                self._write_table(formatter, "Which store holds what", STORES)
        click.Command.format_options(self, ctx, formatter)

    def _write_table(
        self, formatter: click.HelpFormatter, title: str, rows: dict[str, str]
    ) -> None:
        name_width = max(map(len, [*self.commands, *STORES]))
        with formatter.section(title):
            formatter.write_dl([(name.ljust(name_width), text) for name, text in rows.items()])


_MODULE_NAMES = {name: name.replace("-", "_") for names in SECTIONS.values() for name in names}


@click.group(
    "claude_memory",
    cls=_SectionedGroup,
    commands=_LazyCommands(_MODULE_NAMES),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def cli() -> None:
    """Keep all of a project's agent memory, and load only what a prompt needs.

    Add --help to a command to see its options and examples.
    """


def main() -> None:
    gc.freeze()  # Otherwise every garbage collection traverses the objects that click created.
    gc.set_threshold(GC_THRESHOLD)
    terminal.configure_streams()
    try:
        sys.exit(cli.main(prog_name="claude_memory", standalone_mode=False))
    except Exception as error:
        sys.exit(report_error(error, sys.argv[1:]))
