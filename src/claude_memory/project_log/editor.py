"""Edit the log within a plan."""

from collections.abc import Iterable, Sequence

from claude_memory.core.errors import UnreadableError
from claude_memory.core.project_paths import LOG_ARCHIVE_FILE, LOG_FILE
from claude_memory.markdown.conflicts import find_conflict_marker_lines
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import LineEdit
from claude_memory.project.setup import plan_setup
from claude_memory.project_log.parser import LogItem, ProjectLog, create_log, find_highest_id
from claude_memory.transaction.plan import Plan


class LogEditor:
    """Writes log edits to `plan`. A project without a log gets one with the first edit."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.setup = plan_setup(plan)
        self.path = f"{self.setup.memory_dir}/{LOG_FILE}"
        document = _read_without_conflicts(plan, self.path)
        self.archive = _read_without_conflicts(plan, f"{self.setup.memory_dir}/{LOG_ARCHIVE_FILE}")
        if document.text.strip():
            self.log = ProjectLog(document)
        else:
            self.log = create_log(plan.root.name, self.path)

    @property
    def last_id(self) -> int:
        return max(self.log.last_id, find_highest_id(self.archive))

    def write_edits(self, edits: Iterable[LineEdit], *, added_archive_count: int = 0) -> None:
        data = self.log.render_with_edits(
            edits, last_id=self.last_id, added_archive_count=added_archive_count
        )
        self.plan.write_file(self.path, data)
        self.log = ProjectLog(self.plan.read_document(self.path))

    def append_item(
        self, block: str, lines: Sequence[str], other_edits: Iterable[LineEdit] = ()
    ) -> LogItem:
        """Append the list item `lines` to `block`, apply `other_edits`, and return the item."""
        self.log = self.log.add_missing_blocks()
        edit = self.log.build_item_edit(block, lines[0])
        self.write_edits([edit._replace(lines=[*edit.lines, *lines[1:]]), *other_edits])
        expected_text = " ".join(" ".join(lines).split())
        for item in reversed(self.log.get_items(block)):
            if item.full_text == expected_text:
                return item
        raise UnreadableError(self.path, "has an unclosed comment or code block; close it")


def _read_without_conflicts(plan: Plan, path: str) -> Document:
    document = plan.read_document(path)
    if marker_lines := find_conflict_marker_lines(document):
        advice = "keep both sides, remove the markers, and run `claude_memory check --fix`"
        raise UnreadableError(path, f"has a merge conflict; {advice}", marker_lines[0])
    return document
