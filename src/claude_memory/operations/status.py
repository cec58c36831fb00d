"""Builds the `status` report: file sizes against their limits, and index and hook state."""

import contextlib
from typing import Any

from claude_memory.claude_code.load_limit import count_loaded_bytes
from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.indexing.embedding_model import get_semantic_state
from claude_memory.install.hook_probe import start_hook_probe
from claude_memory.install.hook_status import describe_outdated_hooks
from claude_memory.markdown.document import Document
from claude_memory.operations.size_cache import get_file_measurements
from claude_memory.project.limit_selection import SizeLayers
from claude_memory.project.limits import BYTES_PER_TOKEN, TextSize
from claude_memory.project.project import Project
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import COMPLETE, HISTORY


def get_status(project: Project) -> dict[str, Any]:
    """Return the report that `status --json` prints for `project`."""
    with start_hook_probe(project.root) as wait_for_problem:
        report = project.corpus.query_index(lambda index: _build_report(project, index))
        hook_problem = wait_for_problem()
    report["hooks"] |= {"working": hook_problem is None, "problem": hook_problem}
    if outdated_message := describe_outdated_hooks(project.root):
        report["problems"].append(outdated_message)
    return report


def _build_report(project: Project, index: IndexReader) -> dict[str, Any]:
    metadata = index.metadata
    file_entries, conflicted_paths = _measure_files(project, index)
    startup_paths = metadata.startup_paths
    startup_entries = [
        _add_loaded_size(project, file_entries[path])
        for path in startup_paths
        if path in file_entries
    ]
    problems = list(metadata.problems)
    for path in conflicted_paths:
        problems.append(f"{path} has a merge conflict; `claude_memory check` says what to do")
    is_semantic_on, semantic_state = get_semantic_state(index)
    return {
        "root": str(project.root),
        "manifest": project.manifest_path if project.is_initialized else None,
        "root_file": metadata.root_file,
        "at_start": startup_entries,
        "at_start_bytes": sum(entry["loaded_bytes"] for entry in startup_entries),
        "at_start_tokens": sum(entry["tokens"] for entry in startup_entries),
        "on_demand": [entry for path, entry in file_entries.items() if path not in startup_paths],
        "index": {"passages": metadata.passage_count, "complete": metadata.level == COMPLETE},
        "meaning": {"on": is_semantic_on, "state": semantic_state},
        "hooks": {"wanted": metadata.manifest["config"]["hooks"]},
        "problems": problems,
    }


def _measure_files(
    project: Project, index: IndexReader
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Return the report entry of each file by path, and the paths with a merge conflict."""
    config = index.metadata.manifest["config"]
    startup_paths = index.metadata.startup_paths
    index_file = resolve_within(str(project.root), config["index_file"])
    layers = SizeLayers(project.memory_dir, index.metadata.root_file, index_file, startup_paths)
    files = sorted(index.list_all_files(), key=lambda file: file.path)
    archive_paths = {file.path for file in files if file.partition == HISTORY}
    signatures = dict.fromkeys(startup_paths)
    signatures.update((file.path, file.signature) for file in files)
    if index_file:
        signatures.setdefault(index_file)
    entries = {}
    conflicted_paths = []
    for path, measurement in get_file_measurements(project.corpus, signatures).items():
        layer = "archive" if path in archive_paths else layers.get_layer(path)
        entries[path] = _build_file_entry(path, measurement.size, layer, config["limits"], layers)
        if measurement.has_conflict and layer != "archive":
            conflicted_paths.append(path)
    return entries, conflicted_paths


def _add_loaded_size(project: Project, entry: dict[str, Any]) -> dict[str, Any]:
    """Return `entry` with the bytes and tokens that Claude Code loads from the file."""
    loaded_bytes = entry["bytes"]
    if entry["path"].endswith(".md"):
        with contextlib.suppress(UnreadableError):  # The index reports it.
            loaded_bytes = count_loaded_bytes(Document.from_path(project.root / entry["path"]))
    return entry | {"loaded_bytes": loaded_bytes, "tokens": round(loaded_bytes / BYTES_PER_TOKEN)}


def _build_file_entry(
    path: str, size: TextSize, layer: str | None, limits: dict[str, Any], layers: SizeLayers
) -> dict[str, Any]:
    limit = limits[layer] if layer else None
    limit_status = size.get_limit_status(limit) if limit else "ok"
    needs_fix = limit_status != "ok" and layer != "archive"
    return {
        "path": path,
        "layer": layer,
        "bytes": size.byte_count,
        "lines": size.line_count,
        "tokens": size.token_count,
        "limit": limit,
        "verdict": limit_status,
        "remedy": layers.suggest_fix(path) if needs_fix else None,
    }
