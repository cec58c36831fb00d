"""Update the manifest and the index file after text has moved."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from claude_memory.core.project_paths import get_archive_directory
from claude_memory.project.setup import ProjectSetup, plan_index_update
from claude_memory.storage.source import Source
from claude_memory.transaction.json_editor import JsonEditor
from claude_memory.transaction.plan import Plan


class ManifestEditor:
    def __init__(self, plan: Plan, setup: ProjectSetup) -> None:
        self._plan = plan
        self._path = setup.manifest_path
        self._editor = JsonEditor(plan.read_file(self._path), self._path)

    def add_module(self, **fields: Any) -> None:
        if not self._find_modules(fields["path"]):
            self._add_item("modules", fields)

    def accept_secret(self, fingerprint: str) -> None:
        self._add_item("accepted", {"rule": "secret", "subject": fingerprint})

    def set_rolled_over(self, path: str, is_rolled_over: bool) -> None:
        if is_rolled_over:
            self._add_item("bootstraps", path)
        else:
            self._remove_item("bootstraps", path)

    def copy_file_settings(self, source_path: str, target_paths: Sequence[str]) -> None:
        """Give each of `target_paths` the manifest's settings for `source_path`."""
        for path in target_paths:
            for module in self._find_modules(source_path):
                self.add_module(**module | {"id": path.removesuffix(".md"), "path": path})
            if source_path in self._get_items("mandatory"):
                self._add_item("mandatory", path)

    def remove_file_settings(self, path: str) -> None:
        for module in self._find_modules(path):
            self._remove_item("modules", module)
        self._remove_item("mandatory", path)

    def _find_modules(self, path: str) -> list[dict[str, Any]]:
        return [module for module in self._get_items("modules") if module["path"] == path]

    def _get_items(self, key: str) -> list[Any]:
        return list(self._editor.value.get(key, []))

    def _add_item(self, key: str, value: object) -> None:
        if value not in self._get_items(key):
            self._editor.append_item((key,), value)
            self._plan.write_file(self._path, self._editor.data)

    def _remove_item(self, key: str, value: object) -> None:
        if value in self._get_items(key):
            self._editor.remove_value((key, self._get_items(key).index(value)))
            self._plan.write_file(self._path, self._editor.data)


def plan_index(plan: Plan, setup: ProjectSetup, new_sources: Sequence[Source] = ()) -> None:
    """Regenerate the index file, including `new_sources` and the archives that `plan` adds."""
    inventory = copy(setup.inventory)
    inventory.sources = inventory.sources | {source.path: source for source in new_sources}
    archive_prefix = f"{get_archive_directory(setup.memory_dir)}/"
    for change in plan.changes:
        if change.path.startswith(archive_prefix) and change.path.endswith(".md"):
            inventory.sources[change.path] = Source(change.path, authority="archive")
    plan_index_update(plan, setup._replace(inventory=inventory))
