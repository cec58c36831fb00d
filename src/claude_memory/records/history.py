"""Store superseded records in an archive file, which `search` reads and routing does not."""

import datetime
from collections.abc import Iterable

from claude_memory.core.project_paths import get_archive_directory
from claude_memory.markdown.document import Document
from claude_memory.markdown.edits import append_block, insert_text
from claude_memory.markdown.record_syntax import parse_history, rebase_record
from claude_memory.project.stored_records import HISTORY_FILE, StoredRecord, get_history_path
from claude_memory.transaction.plan import Plan

_HEADER = b"# Superseded records\n\nThese records no longer hold. Later records replaced them.\n"


def plan_history_entries(
    plan: Plan, memory_dir: str, stored_records: Iterable[StoredRecord], date: datetime.date
) -> None:
    """Append `stored_records` to the history as superseded on `date`, unless they are in it."""
    path = get_history_path(memory_dir)
    history = plan.read_document(path)
    if not history.text.strip():
        history = Document(_HEADER, path)
    existing_records = parse_history(history)
    known_texts = {record.normalized_text for record in existing_records}
    text = ""
    for stored in stored_records:
        record = rebase_record(stored.record, stored.path, path)
        if record.normalized_text not in known_texts:
            known_texts.add(record.normalized_text)
            text += f"- Superseded on {date}: {record.text.split(maxsplit=1)[1]}"
    if existing_records:
        history = insert_text(history, existing_records[-1].end + 1, text)
    else:
        history = append_block(history, text)
    plan.write_file(path, history.data)
    attributes_path = f"{get_archive_directory(memory_dir)}/.gitattributes"
    plan.ensure_line(attributes_path, f"/{HISTORY_FILE} merge=union")
