"""The option and the list output that `private` and `private resume` share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from claude_memory.cli.output import print_json
from claude_memory.cli.terminal import print_text, replace_control_characters

if TYPE_CHECKING:
    from claude_memory.private_memory.entries import PrivateEntry

sensitivity_option = click.option(
    "--sensitivity",
    type=click.Choice(["low", "medium", "high"], case_sensitive=False),
    help="low (the default) is sent when it matches, medium when named, high never.",
)


def print_entries(entries: Sequence[PrivateEntry], as_json: bool) -> None:
    from claude_memory.private_memory.listing import format_entry, serialize_entry

    if as_json:
        print_json({"entries": [serialize_entry(entry) for entry in entries]})
    else:
        print_text(
            "\n".join(replace_control_characters(format_entry(entry)) for entry in entries)
            or "There are none."
        )
