"""Sends the pinned constraints and open tasks, which a compaction would otherwise remove."""

import os

from claude_memory.core.project_paths import LOG_FILE
from claude_memory.hooks.session_state import IN_CONTEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.hooks.event import HookEvent
    from claude_memory.project.corpus import ProjectCorpus


def send_project_log(event: HookEvent, corpus: ProjectCorpus) -> None:
    memory_dir = str(corpus.memory_dir)
    log_path = os.path.join(corpus.root, memory_dir, LOG_FILE)
    if not os.path.isfile(log_path) or not (path := event.resolve_project_path(log_path)):
        return
    from claude_memory.project_log.recap import format_summary, read_project_log

    log, has_conflict = read_project_log(corpus.root, memory_dir)
    summary, items = format_summary(log)
    if has_conflict:
        event.report_problem(f"{path} has a merge conflict; resolve it before adding to the log")
    if summary and event.append_preamble(summary):
        # A passage that holds nothing else need not be sent to this conversation again.
        sent_lines = {number for item in items for number in range(item.start, item.end + 1)}
        sent_lines.update(n for n, line in enumerate(log.document.lines, 1) if not line.strip())
        rows = corpus.query_index(lambda index: index.get_file_passages(path))
        covered = [row for row in rows if sent_lines.issuperset(range(row.start, row.end + 1))]
        event.session.add_values(IN_CONTEXT, (row.digest for row in covered))
