"""The snapshot of a project that all rules of one run share."""

import os

from claude_memory.core.errors import UnreadableError
from claude_memory.core.paths import resolve_within
from claude_memory.core.project_paths import LOG_ARCHIVE_FILE, LOG_FILE
from claude_memory.indexing.inventory import MARKDOWN_SUFFIXES, FileInventory
from claude_memory.markdown.document import Document, read_bytes
from claude_memory.project.limit_selection import SizeLayers
from claude_memory.project.manifest import Manifest
from claude_memory.project.project import Project
from claude_memory.project.setup import ProjectSetup
from claude_memory.project.stored_records import is_monthly_path
from claude_memory.storage.reader import IndexReader


class CheckContext:
    def __init__(self, project: Project, *, full_scan: bool = True) -> None:
        self.project = project
        self.memory_dir = project.memory_dir
        self.inventory = project.scan_files() if full_scan else _scan_incrementally(project)
        self.root_file: str | None = self.inventory.metadata.root_file
        self.manifest = Manifest(version=1)
        self.manifest_error: UnreadableError | None = None
        try:
            self.manifest = project.read_manifest()
        except UnreadableError as error:
            self.manifest_error = error
        self.immutable_modules = {
            self._resolve_path(module.path): module
            for module in self.manifest.modules
            if module.sha256 or module.git_blob
        }
        self.index_file: str | None = None
        if project.is_initialized:
            self.index_file = self._resolve_path(self.manifest.index_file)
        startup_paths = self.inventory.metadata.startup_paths
        self.layers = SizeLayers(self.memory_dir, self.root_file, self.index_file, startup_paths)
        self._documents: dict[str, Document] = {}

    @property
    def checked_paths(self) -> list[str]:
        """The files to check. A README is routed but not checked: it is not written as memory."""
        sources = self.inventory.sources
        paths = [path for path, source in sources.items() if source.authority != "readme"]
        for path in (self.index_file, *self.immutable_modules):
            if path and self.has_path(path):
                paths.append(path)
        return list(dict.fromkeys(paths))

    @property
    def setup(self) -> ProjectSetup:
        return ProjectSetup(self.memory_dir, self.manifest, self.inventory, [])

    def has_path(self, path: str) -> bool:
        return os.path.exists(os.path.join(self.project.root, path))

    def read_file(self, path: str) -> bytes:
        return read_bytes(self.project.root / path, path)

    def get_document(self, path: str) -> Document:
        if path not in self._documents:
            self._documents[path] = Document.from_file_bytes(self.read_file(path), path)
        return self._documents[path]

    def is_text_file(self, path: str) -> bool:
        """Return whether `path` exists and is a source or a Markdown file."""
        is_text = path in self.inventory.sources or path.lower().endswith(MARKDOWN_SUFFIXES)
        return is_text and self.has_path(path)

    def is_archive(self, path: str) -> bool:
        source = self.inventory.sources.get(path)
        return path in self.immutable_modules or bool(source and source.authority == "archive")

    def is_monthly_file(self, path: str) -> bool:
        return is_monthly_path(self.memory_dir, path)

    def is_log(self, path: str) -> bool:
        return path in (f"{self.memory_dir}/{LOG_FILE}", f"{self.memory_dir}/{LOG_ARCHIVE_FILE}")

    def _resolve_path(self, path: str) -> str | None:
        return resolve_within(str(self.project.root), path)


def _scan_incrementally(project: Project) -> FileInventory:
    """Build the inventory from the file list cached in the index, which avoids running git."""
    corpus = project.corpus
    index = IndexReader.open(corpus.index_path) if project.is_initialized else None
    try:
        inventory = FileInventory(corpus.root, index, full_scan=False)
        corpus.collect_sources(inventory)
    finally:
        if index:
            index.close()
    return inventory
