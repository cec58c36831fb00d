"""Caches the validated manifest in the index as plain data, because pydantic imports slowly."""

import os
from typing import Any

from claude_memory.core import __version__
from claude_memory.core.c_modules import compute_blake2b, decode_json, encode_json
from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import get_file_signature
from claude_memory.core.project_paths import (
    ALTERNATE_MEMORY_DIR,
    DEFAULT_MEMORY_DIR,
    get_manifest_path,
)
from claude_memory.indexing.inventory import FileInventory
from claude_memory.markdown.document import read_bytes
from claude_memory.storage.cache import ResultCache

_CONFIG_CACHE = ResultCache(f"manifests-{__version__}")
_DEFAULT_MANIFEST = b'{"version": 1}'


def load_manifest_config(inventory: FileInventory, memory_dir: str | None) -> dict[str, Any]:
    """Return the manifest in `memory_dir` as a dict, or the defaults if it is absent or invalid."""
    signatures = [
        inventory.watch_path(get_manifest_path(directory))
        for directory in (ALTERNATE_MEMORY_DIR, DEFAULT_MEMORY_DIR)
    ]
    compiled = inventory.previous_metadata.manifest
    if not compiled or compiled["signatures"] != signatures:
        compiled = {"signatures": signatures, **_load_or_compile(inventory, memory_dir)}
    inventory.metadata.manifest = compiled
    if compiled["problem"]:
        add_manifest_problem(inventory, compiled["problem"])
    return dict(compiled["config"])


def add_manifest_problem(inventory: FileInventory, problem: str) -> None:
    """Report `problem` through hooks and `status`. `check` has a rule of its own for it."""
    inventory.problems.append(problem)
    inventory.manifest_problems.add(problem)


def _load_or_compile(inventory: FileInventory, memory_dir: str | None) -> dict[str, Any]:
    """Reuse the result for an equal manifest in any other clone or worktree of this user."""
    path = inventory.resolve_file(get_manifest_path(memory_dir)) if memory_dir else None
    try:
        data = read_bytes(os.path.join(inventory.root, path), path) if path else _DEFAULT_MANIFEST
        # The model's signature stands for its defaults and its validation rules.
        model_signature = get_file_signature(os.path.join(os.path.dirname(__file__), "manifest.py"))
        key = f"{model_signature} {compute_blake2b(data, digest_size=32)}"
        if cached := _CONFIG_CACHE.get_many([key]).get(key):
            return {"config": decode_json(cached.decode()), "problem": None}
        config = _compile_manifest(data, path or "")
    except UnreadableError as error:
        problem = f"{error}. Until that is fixed, routing uses the default settings"
        return {"config": _compile_manifest(_DEFAULT_MANIFEST, ""), "problem": problem}
    _CONFIG_CACHE.put_many({key: encode_json(config).encode()}, timeout_ms=0)
    return {"config": config, "problem": None}


def _compile_manifest(data: bytes, path: str) -> dict[str, Any]:
    from claude_memory.project.manifest import AUTHORITIES, parse_manifest

    manifest = parse_manifest(data, path)
    config = manifest.model_dump(mode="json")
    config["authority_order"] = list(dict.fromkeys([*manifest.authority_order, *AUTHORITIES]))
    return config
