"""Find the three versions to merge when a branch has edited a file that was rolled over."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from claude_memory.core import git
from claude_memory.core.errors import ClaudeMemoryError, UnreadableError
from claude_memory.core.hashing import compute_blob_id
from claude_memory.markdown.conflicts import find_conflict_marker_lines
from claude_memory.markdown.document import Document
from claude_memory.project.limits import TextSize
from claude_memory.project.setup import ProjectSetup
from claude_memory.rollover.archive import find_archive_paths, list_archives
from claude_memory.rollover.context import RolloverContext, has_conflict
from claude_memory.rollover.routing_table import has_routing_table
from claude_memory.transaction.plan import Plan

CONFLICT_LABELS = ("rolled-over", "base", "branch")
_FETCH_ADVICE = "fetch the history with `git fetch --unshallow`, then run this again"


class MergeVersions(NamedTuple):
    base: Document
    rolled_over: Document | None  # None if it was overwritten before git had it.
    branch: Document


def find_merge_versions(
    plan: Plan, setup: ProjectSetup, document: Document
) -> MergeVersions | None:
    """Return None if `document` holds no branch's edits. Raise for any other conflict."""
    versions = None
    if document.name in setup.manifest.bootstraps:
        versions = _VersionFinder(plan, setup, document).find_versions()
    if versions is None and has_conflict(document):
        advice = "resolve it first (`claude_memory check --fix` resolves one in the inbox)"
        line = find_conflict_marker_lines(document)[0]
        raise UnreadableError(document.name, f"has a merge conflict; {advice}", line)
    return versions


class _VersionFinder:
    def __init__(self, plan: Plan, setup: ProjectSetup, document: Document) -> None:
        self._plan = plan
        self._setup = setup
        self._document = document
        self._path = document.name

    def find_versions(self) -> MergeVersions | None:
        document = self._document
        if any(line.startswith(f"<<<<<<< {CONFLICT_LABELS[0]}") for line in document.lines):
            return None  # An earlier run wrote this conflict.
        stages = [self._read_version(f":{number}") for number in (1, 2, 3)]
        if stages[1] and stages[2]:
            versions = self._identify_sides(stages[0], stages[1], stages[2])
            return versions and self._apply_working_copy(versions)
        size = TextSize.from_bytes(document.data)
        is_within_limit = (
            size.get_limit_status(self._setup.manifest.limits.root.model_dump()) == "ok"
        )
        if has_routing_table(document) and is_within_limit and not has_conflict(document):
            return None
        versions = self._find_merge_of_parents()
        if versions:
            return self._apply_working_copy(versions)
        if has_conflict(document) and self._is_shallow():
            raise ClaudeMemoryError(
                f"the base of {self._path} is not in this clone; {_FETCH_ADVICE}"
            )
        if has_routing_table(document) or has_conflict(document):
            return None
        return self._find_versions_of_copy()

    def _identify_sides(
        self, base: Document | None, first: Document, second: Document
    ) -> MergeVersions | None:
        """Return the versions if exactly one side has moved text of `base` to other files."""
        if base is None:
            return None
        if has_routing_table(first) != has_routing_table(second) and not has_routing_table(base):
            is_first_rolled_over = has_routing_table(first)
        elif has_routing_table(first) and has_routing_table(second):
            moved_lines = _get_line_set(base) & self._read_moved_lines()
            first_count = len(moved_lines - _get_line_set(first))
            second_count = len(moved_lines - _get_line_set(second))
            if first_count == second_count or not has_routing_table(base):
                return None
            is_first_rolled_over = first_count > second_count
        else:
            return None
        if is_first_rolled_over:
            return MergeVersions(base, first, second)
        return MergeVersions(base, second, first)

    def _apply_working_copy(self, versions: MergeVersions) -> MergeVersions | None:
        """Replace the side from which the working copy was made, so that hand edits are kept."""
        document = self._document
        assert versions.rolled_over
        if find_conflict_marker_lines(document) and self._has_new_markers(versions):
            self._validate_no_hand_edits(versions)
            return versions
        if self._is_closer_to_branch(document, versions):
            return versions._replace(branch=document)
        if find_archive_paths(self._plan, self._setup, versions.branch):
            return None  # An earlier run merged it, and the result is not staged yet.
        return versions._replace(rolled_over=document)

    def _has_new_markers(self, versions: MergeVersions) -> bool:
        """Return whether the markers are git's, and not an example that one side has."""
        marker_lines = find_conflict_marker_lines(self._document)
        markers = {self._document.lines[number - 1].strip() for number in marker_lines}
        return bool(markers - _get_line_set(*filter(None, versions)))

    def _validate_no_hand_edits(self, versions: MergeVersions) -> None:
        known_lines = _get_line_set(*filter(None, versions))
        for number, line in enumerate(self._document.lines, 1):
            is_marker = line.startswith(("<" * 7, "|" * 7, "=" * 7, ">" * 7))
            if line.strip() and line.strip() not in known_lines and not is_marker:
                raise UnreadableError(
                    self._path,
                    "has a merge conflict, and this line is in neither side, so a merge would "
                    "drop it; remove the line, run this again, and then add it back",
                    number,
                )

    def _find_merge_of_parents(self) -> MergeVersions | None:
        """Search the merge in progress, then the merges since the last clean root file."""
        versions = self._read_merge(["HEAD", "MERGE_HEAD"])
        if versions and self._is_unmerged(self._document, versions):
            return versions
        for commit in self._list_commits("HEAD"):
            version = self._read_version(commit)
            versions = self._read_merge(self._query_git("rev-parse", f"{commit}^@"))
            if version and versions and self._is_unmerged(version, versions):
                return versions if self._is_unmerged(self._document, versions) else None
            if version and has_routing_table(version) and not has_conflict(version):
                break
        return None

    def _read_merge(self, parents: Sequence[str]) -> MergeVersions | None:
        if len(parents) != 2:
            return None
        first, second = (self._read_version(parent) for parent in parents)
        if first is None or second is None:
            return None
        bases = self._query_git("merge-base", *parents)
        return self._identify_sides(self._read_version(bases[0]) if bases else None, first, second)

    def _is_unmerged(self, document: Document, versions: MergeVersions) -> bool:
        return has_conflict(document) or self._is_closer_to_branch(document, versions)

    def _is_closer_to_branch(self, document: Document, versions: MergeVersions) -> bool:
        assert versions.rolled_over
        return _find_nearest(document, [versions.rolled_over, versions.branch]) is versions.branch

    def _find_versions_of_copy(self) -> MergeVersions | None:
        """Handle an old version that replaced the root file outside a merge."""
        document = self._document
        archives = [
            Document(b"".join(self._plan.read_file(s.path) or b"" for s in segments), self._path)
            for segments in list_archives(self._setup, self._path)
        ]
        archives = [archive for archive in archives if not has_routing_table(archive)]
        if not archives:
            return None
        committed = list(self._iterate_versions("HEAD"))
        roots = (v for v in committed if has_routing_table(v) and not has_conflict(v))
        rolled_over = next(roots, None)
        moved_lines = _get_line_set(_find_nearest(document, archives))
        if rolled_over:
            moved_lines -= _get_line_set(rolled_over)
        if 2 * len(moved_lines & _get_line_set(document)) <= len(moved_lines):
            return None  # The file is new text, not a copy.
        base = self._find_base_of_blob()
        if base is None and self._is_shallow():
            raise ClaudeMemoryError(
                f"the base of {self._path} is not in this clone; {_FETCH_ADVICE}"
            )
        if base is None:
            # A version that was committed after the rollover is the copy itself, not its base.
            last_root = max(
                (i for i, v in enumerate(committed) if has_routing_table(v)), default=-1
            )
            base = _find_nearest(document, [*archives[:1], *committed[last_root + 1 :]])
        return MergeVersions(base, rolled_over, document)

    def _find_base_of_blob(self) -> Document | None:
        """Return the merge base with a branch that has the working copy's text, if one has."""
        blob_id = compute_blob_id(self._document.data)
        commits = self._query_git(
            "log", "--all", "--not", "HEAD", "--format=%H", "--no-patch", f"--find-object={blob_id}"
        )
        for commit in commits:
            for base in self._query_git("merge-base", "HEAD", commit):
                version = self._read_version(base)
                if version and not has_routing_table(version):
                    return version
        return None

    def _read_moved_lines(self) -> set[str]:
        paths = RolloverContext(self._plan, self._setup, self._path).list_current_paths()[1:]
        texts = ((self._plan.read_file(path) or b"").decode(errors="replace") for path in paths)
        return {line.strip() for text in texts for line in text.split("\n")}

    def _iterate_versions(self, revision: str) -> Iterator[Document]:
        return filter(None, map(self._read_version, self._list_commits(revision)))

    def _list_commits(self, revision: str) -> list[str]:
        options = ("--full-history", "--topo-order")
        return self._query_git("rev-list", *options, revision, "--", f":(literal){self._path}")

    def _read_version(self, revision: str) -> Document | None:
        data = git.query_git(self._plan.root, "cat-file", "blob", f"{revision}:./{self._path}")
        return Document(data, self._path) if data else None

    def _is_shallow(self) -> bool:
        return self._query_git("rev-parse", "--is-shallow-repository") == ["true"]

    def _query_git(self, *args: str) -> list[str]:
        return (git.query_git(self._plan.root, *args) or b"").decode().split()


def _find_nearest(document: Document, versions: Sequence[Document]) -> Document:
    lines = _get_line_set(document)
    return min(versions, key=lambda version: len(lines ^ _get_line_set(version)))


def _get_line_set(*documents: Document) -> set[str]:
    return {line.strip() for document in documents for line in document.lines} - {""}
