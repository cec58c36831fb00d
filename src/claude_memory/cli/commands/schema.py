import click

from claude_memory.cli.output import print_json


@click.command("schema")
@click.option(
    "--json", is_flag=True, expose_value=False, help="Has no effect: the output is always JSON."
)
def command() -> None:
    """Print the manifest's JSON Schema.

    \b
    Example:
      claude_memory schema > manifest.schema.json
    """
    from claude_memory.project.manifest import build_manifest_schema

    print_json(build_manifest_schema())
