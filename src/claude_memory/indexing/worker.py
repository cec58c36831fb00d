"""The indexing that is too slow for a hook. It runs in `reindex`, or in a background process."""

import os
import sys

if __name__ == "__main__" and hasattr(os, "nice"):
    os.nice(15)  # Before the imports, which would compete with the hook that started this process.

import contextlib
import faulthandler
import pkgutil
from pathlib import Path

import filelock

from claude_memory.indexing.corpus import Corpus
from claude_memory.indexing.embedding_model import get_enabled_model
from claude_memory.indexing.incremental import Progress, ignore_progress
from claude_memory.indexing.worker_launcher import PENDING_SUFFIX
from claude_memory.storage.index_files import delete_unused_files
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import COMPLETE
from claude_memory.storage.writer import IndexWriter

MAX_PASSES = 5
BACKGROUND_TIMEOUT_SECONDS = 3600  # The process is unattended, so it must not be able to hang.


def build_complete_index(
    corpus: Corpus, progress: Progress = ignore_progress, *, in_background: bool = False
) -> IndexReader:
    """Index `corpus` to the level COMPLETE, and repeat if files change during a pass."""
    lock_timeout = 1 if in_background else -1
    with filelock.FileLock(corpus.index_path + ".lock", timeout=lock_timeout):
        _delete_index_if_corrupt(Path(corpus.index_path))
        for pass_number in range(MAX_PASSES):
            writer = corpus.update_index(COMPLETE, progress, full_scan=not in_background)
            _replace_spare(corpus.index_path, writer)  # For an edit during the slow steps.
            if pass_number and writer.metadata.level == COMPLETE:
                break  # Only a watched path changed, as .git/info/exclude does in the first pass.
            model = get_enabled_model(writer.metadata.configured_model)
            if model and model.is_downloaded:
                from claude_memory.indexing.embeddings import Embedder

                Embedder(model, progress).add_embeddings(writer)
            corpus.add_slow_metadata(writer)
            if writer.find_changed_paths(corpus.root):
                continue
            writer.metadata.level = COMPLETE
            writer.save_atomically(corpus.index_path)
            _replace_spare(corpus.index_path, writer)
            corpus.handle_index_complete(writer)
            if not writer.find_changed_paths(corpus.root):
                break
    return writer


def _replace_spare(index_path: str, writer: IndexWriter) -> None:
    delete_unused_files(index_path)
    writer.save_spare(index_path)


def _delete_index_if_corrupt(index_path: Path) -> None:
    index = IndexReader.open(str(index_path))
    if index is None:
        return
    with contextlib.closing(index):
        is_intact = index.is_intact()
    if not is_intact:
        index_path.unlink(missing_ok=True)


def main(corpus_class_name: str, root: str) -> None:
    faulthandler.dump_traceback_later(BACKGROUND_TIMEOUT_SECONDS, exit=True)
    if os.path.isdir(root):
        corpus = pkgutil.resolve_name(corpus_class_name)(root)
        Path(corpus.index_path + PENDING_SUFFIX).unlink(missing_ok=True)
        with contextlib.suppress(filelock.Timeout):
            build_complete_index(corpus, in_background=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
