"""Converts a directory tree to relocatable JSON, and back."""

import json
import os
import stat
from hashlib import blake2b
from pathlib import Path
from zlib import crc32

BASE_PLACEHOLDER = "@BASE@"
# Format 1 names some files after a hash of the absolute path of one of these.
HASHED_PATHS = (
    "project",
    "mirror",
    "home/.claude/memory/.journal",
    "home/.claude/claude_memory/settings",
)


def get_placeholders(base):
    placeholders = {BASE_PLACEHOLDER: str(base)}
    for index, name in enumerate(HASHED_PATHS):
        digest = blake2b(os.fsencode(base / name), digest_size=12).hexdigest()
        placeholders[f"@PATH_HASH_{index}@"] = digest
    return placeholders


def capture_snapshot(base):
    """Omit git's directory and the caches, which hold absolute paths in binary form."""
    placeholders = get_placeholders(base)

    def insert_placeholders(text):
        for placeholder, value in placeholders.items():
            text = text.replace(value, placeholder)
        return text

    snapshot = {}
    for path in sorted(base.rglob("*")):
        relative_path = path.relative_to(base)
        if {".git", ".cache"} & set(relative_path.parts) or ".sqlite" in path.name:
            continue
        status = path.stat()
        entry = {"mode": stat.S_IMODE(status.st_mode)}
        if path.is_file():
            entry["mtime_ns"] = status.st_mtime_ns
            entry["text"] = insert_placeholders(path.read_bytes().decode())
        snapshot[insert_placeholders(relative_path.as_posix())] = entry
    return snapshot


def restore_snapshot(snapshot, base):
    placeholders = get_placeholders(base)

    def expand_placeholders(text):
        for placeholder, value in placeholders.items():
            text = text.replace(placeholder, value)
        return text

    for name, entry in snapshot.items():
        path = base / expand_placeholders(name)
        if "text" in entry:
            text = entry["text"]
            if path.name == "journal.json":
                text = update_checksums(snapshot, name, expand_placeholders)
            path.write_bytes(expand_placeholders(text).encode())
            os.utime(path, ns=(entry["mtime_ns"], entry["mtime_ns"]))
        else:
            path.mkdir(exist_ok=True)
        path.chmod(entry["mode"])


def update_checksums(snapshot, journal_name, expand_placeholders):
    """Return the journal's text, with a new CRC for each copy that contains the base path."""
    journal = json.loads(snapshot[journal_name]["text"])
    for index, change in enumerate(journal["changes"]):
        for column, side in ((1, "before"), (2, "after")):
            copy = snapshot.get(Path(journal_name).with_name(f"{index}.{side}").as_posix())
            if copy and BASE_PLACEHOLDER in copy["text"]:
                change[column] = crc32(expand_placeholders(copy["text"]).encode())
    return json.dumps(journal, separators=(",", ":"), ensure_ascii=False)
