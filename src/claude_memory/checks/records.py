"""The rule for superseded records that are still in current memory."""

from claude_memory.checks.context import CheckContext
from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.project.stored_records import find_stale_records
from claude_memory.transaction.findings import Finding
from claude_memory.transaction.plan import Plan

SUPERSEDED_RULE = "superseded-record"


def check_superseded_records(context: CheckContext) -> list[Finding]:
    try:
        plan = Plan(context.project.root, "check")
        stale_records = find_stale_records(plan, context.setup.inventory, context.setup.memory_dir)
    except ClaudeMemoryError:
        return []  # Other rules report a file that cannot be read.
    message = "has been superseded, but has not been moved to the history"
    return [
        Finding(SUPERSEDED_RULE, "hint", stored.path, stored.record.start, message)
        for stored in stale_records
    ]
