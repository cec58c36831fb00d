import click

from claude_memory.cli.options import json_option
from claude_memory.cli.output import format_count, print_json, print_warning
from claude_memory.cli.terminal import print_text, show_progress


@click.command("reindex")
@json_option
def command(as_json: bool) -> None:
    """Bring the index up to date, and wait until it is complete.

    Hooks do this automatically. Run it to wait for the result, to download the embedding model,
    or to index a nested CLAUDE.md that git does not track yet.

    \b
    Example:
      claude_memory reindex
    """
    from claude_memory.indexing.embedding_model import fetch_model
    from claude_memory.indexing.worker import build_complete_index
    from claude_memory.project.project import Project

    project = Project.find()
    manifest = project.read_manifest()  # An invalid manifest is an error here, unlike in a hook.
    warnings = []
    if manifest.meaning.enabled and (download_warning := fetch_model(manifest.meaning.model)):
        warnings.append(download_warning)
    with show_progress() as report_progress:
        index = build_complete_index(project.corpus, report_progress)
    warnings += index.metadata.problems
    file_count = sum(not file.problem for file in index.list_all_files())
    passage_count = index.metadata.passage_count
    if as_json:
        print_json({"passages": passage_count, "files": file_count, "warnings": warnings})
    else:
        passages = format_count(passage_count, "passage")
        print_text(f"The index holds {passages} from {format_count(file_count, 'file')}.")
    for warning in warnings:
        print_warning(warning)
