"""Archives: exact copies of files, with a checksum in the manifest, that are never changed."""

import dataclasses
import posixpath
import re
from collections.abc import Iterator, Sequence
from datetime import date
from hashlib import sha256

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.hashing import compute_blob_id
from claude_memory.core.project_paths import get_archive_directory
from claude_memory.markdown.document import Document
from claude_memory.project.manifest import Module
from claude_memory.project.setup import ProjectSetup
from claude_memory.rollover.grouping import build_title_slug
from claude_memory.rollover.manifest_editor import ManifestEditor
from claude_memory.secret_scanning.rules import check_secrets
from claude_memory.transaction.plan import Plan

_SEGMENT_SUFFIX = re.compile(r"\.part\d+(?=\.md$)")
_STATED_VERSION = re.compile(
    r"(?im)^(?:# .*\bv|[\W_]{0,6}(?:\w+ )?(?:version|版本|バージョン|версия)[\W_]{1,6}v?)"
    r"(\d{1,4}(?:\.\d{1,4}){1,3})\b"
)


def plan_archive(plan: Plan, setup: ProjectSetup, document: Document) -> list[str]:
    """Archive `document` unless an archive has its bytes, and return the segments' paths."""
    if paths := find_archive_paths(plan, setup, document):
        return paths
    directory = get_archive_directory(setup.memory_dir)
    stem = f"{directory}/{_build_archive_name(document)}"
    segments = list(_split_segments(document.data, setup.manifest.limits.archive.warning_bytes))
    if len(segments) == 1:
        paths = [f"{stem}.md"]
    else:
        paths = [f"{stem}.part{number}.md" for number in range(1, len(segments) + 1)]
    for path, data in zip(paths, segments, strict=True):
        plan.create_file(path, data)
        ManifestEditor(plan, setup).add_module(
            id=f"archive/{posixpath.basename(path).removesuffix('.md')}",
            path=path,
            authority="archive",
            load_mode="search_only",
            sha256=sha256(data).hexdigest(),
            git_blob=compute_blob_id(data),
            archived_from=document.name,
        )
    plan.ensure_line(f"{directory}/.gitattributes", "* -text")
    return paths


def find_archive_paths(plan: Plan, setup: ProjectSetup, document: Document) -> list[str]:
    """Return the segments of the archive that has the bytes of `document`, if there is one."""
    for segments in list_archives(setup, document.name):
        if b"".join(plan.read_file(segment.path) or b"" for segment in segments) == document.data:
            return [segment.path for segment in segments]
    return []


def list_archives(setup: ProjectSetup, source_path: str | None = None) -> list[list[Module]]:
    """Return the segments of each archive of `source_path`, or of any file, oldest first."""
    archives: dict[str, list[Module]] = {}
    for module in setup.manifest.modules:
        if module.archived_from and source_path in (None, module.archived_from):
            archives.setdefault(_SEGMENT_SUFFIX.sub("", module.path), []).append(module)
    return list(archives.values())


def read_archive(plan: Plan, segments: Sequence[Module]) -> bytes:
    parts = []
    for segment in segments:
        data = plan.read_file(segment.path)
        if data is None or segment.sha256 not in (None, sha256(data).hexdigest()):
            raise ClaudeMemoryError(
                f"{segment.path} is not the text that was archived; run `claude_memory check`"
            )
        parts.append(data)
    return b"".join(parts)


def validate_no_secrets(
    plan: Plan, setup: ProjectSetup, document: Document, accepted_secrets: Sequence[str]
) -> None:
    """Raise if `document` has a secret that is not accepted. Accept the others in every file."""
    problems = []
    for finding in check_secrets(document):
        if setup.manifest.accepts(dataclasses.replace(finding, path="")):
            continue
        if setup.manifest.accepts(finding) or finding.subject in accepted_secrets:
            ManifestEditor(plan, setup).accept_secret(finding.subject)
        else:
            description = finding.message.partition(";")[0]
            problems.append(f"\n  {finding.path}:{finding.line}: {description} [{finding.subject}]")
    if problems:
        raise ClaudeMemoryError(
            f"nothing was changed, because an archive is permanent:{''.join(problems)}\n"
            "Revoke and remove each secret, or pass --accept-secret with the id in brackets."
        )


def _build_archive_name(document: Document) -> str:
    directory, name = posixpath.split(document.name.rpartition("/active/")[2])
    title = f"{directory} {posixpath.splitext(name)[0]}".replace(".claude", "")
    parts = [date.today().isoformat(), build_title_slug(title) or "notes"]
    if version := _STATED_VERSION.search("".join(document.lines[:30])[:4000]):
        parts.append(version[1])
    return "-".join([*parts, compute_blob_id(document.data)[:12]])


def _split_segments(data: bytes, max_bytes: int) -> Iterator[bytes]:
    """Cut `data` before a heading if one is near the limit, and never inside a line."""
    start = 0
    while len(data) - start > max_bytes:
        end = data.rfind(b"\n#", start + max_bytes // 2, start + max_bytes) + 1
        end = end or data.rfind(b"\n", start, start + max_bytes) + 1 or data.find(b"\n", start) + 1
        if end in (0, len(data)):
            break
        yield data[start:end]
        start = end
    yield data[start:]
