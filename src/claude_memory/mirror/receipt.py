"""The record of the last sync, which distinguishes an outdated copy from an edited one."""

import contextlib
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from claude_memory.core import git
from claude_memory.core.atomic_write import write_atomically
from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.core.paths import hash_path
from claude_memory.markdown.document import read_bytes
from claude_memory.project.manifest import ProjectPath
from claude_memory.project.project import Project
from claude_memory.transaction.plan import read_if_present

RECEIPT_FILE = ".claude-memory-sync-receipt.json"
_PATH_ID_PREFIX = "path:"


class Receipt(BaseModel):
    """Each alias is a key of the stored format, and must not change with its attribute."""

    version: Literal[1] = Field(default=1, alias="version")
    # The root commit or, for a project without one, a hash of its path.
    project_id: str | None = Field(default=None, alias="project")
    commit: str | None = Field(default=None, alias="commit")
    synced_at: datetime | None = Field(default=None, alias="synced_at")
    # The SHA-256 of each copy when it was last verified.
    digests: dict[ProjectPath, str] = Field(default_factory=dict, alias="files")


def compute_digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def read_receipt(project: Project, mirror_directory: Path) -> Receipt:
    """Read the receipt in `mirror_directory`, and reject one that belongs to another project.

    An absent or invalid receipt reads as empty, so every differing copy is kept as edited.
    """
    try:
        data = read_if_present(mirror_directory / RECEIPT_FILE)
        receipt = Receipt.model_validate_json(data or b"{}")
    except ValidationError:
        receipt = Receipt()
    commit_ids = _list_commit_ids(project.root)
    if not _is_same_project(project, commit_ids, receipt):
        raise ClaudeMemoryError(
            f"{mirror_directory} mirrors another project; use a separate directory for each. If "
            f"it is this project, run `git fetch --unshallow` in a shallow clone, or else "
            f"delete {RECEIPT_FILE} there"
        )
    if not _is_commit_id(receipt.project_id):
        receipt.project_id = commit_ids[0] if commit_ids else _get_path_id(project)
    return receipt


def write_receipt(project_root: Path, mirror_directory: Path, receipt: Receipt) -> None:
    receipt.commit = next(iter(_query_git_lines(project_root, "rev-parse", "HEAD")), None)
    receipt.synced_at = datetime.now(UTC).replace(microsecond=0)
    serialized = receipt.model_dump_json(indent=2, by_alias=True)
    write_atomically(mirror_directory / RECEIPT_FILE, serialized.encode() + b"\n")


def _is_same_project(project: Project, commit_ids: list[str], receipt: Receipt) -> bool:
    if not receipt.project_id or receipt.project_id == _get_path_id(project):
        return True
    if commit_ids and _is_commit_id(receipt.project_id):
        return receipt.project_id in commit_ids
    # One side is a shallow clone or has no commits, so only the content can be compared.
    generated_paths = {project.manifest_path, project.read_manifest().index_file}
    paths = receipt.digests.keys() - generated_paths
    match_count = 0
    for path in paths:
        with contextlib.suppress(UnreadableError):
            if compute_digest(read_bytes(project.root / path)) == receipt.digests[path]:
                match_count += 1
    return 2 * match_count >= len(paths)


def _get_path_id(project: Project) -> str:
    return _PATH_ID_PREFIX + hash_path(str(project.root))


def _is_commit_id(project_id: str | None) -> bool:
    return project_id is not None and not project_id.startswith(_PATH_ID_PREFIX)


def _list_commit_ids(project_root: Path) -> list[str]:
    """Return each root commit with the project's subdirectory, which all full clones share."""
    output = _query_git_lines(project_root, "rev-parse", "--is-shallow-repository", "--show-prefix")
    if output[:1] != ["false"]:
        return []
    subdirectory = output[1]
    root_commits = _query_git_lines(project_root, "rev-list", "--max-parents=0", "HEAD", "--")
    return [f"{commit} {subdirectory}".rstrip() for commit in root_commits]


def _query_git_lines(directory: Path, *args: str) -> list[str]:
    return (git.query_git(directory, *args) or b"").decode(errors="replace").splitlines()
