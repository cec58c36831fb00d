"""The tables of the search index, and the constants stored in them. On the prompt path."""

import os

from claude_memory.core import __version__

# An index with any other value is rebuilt. Increment the number when tables or terms change.
INDEX_FORMAT = f"{__version__}/10"
# Cached vectors with any other value are ignored. Increment it when their computation changes.
VECTOR_FORMAT = f"{__version__}/9"

CURRENT, HISTORY, SEARCH_ONLY = PARTITIONS = range(3)
# How Claude Code gets a file at start. The last is an import by a personal file only.
NOT_LOADED, LOADED, IMPORTED, IMPORTED_PERSONALLY = range(4)
# Index levels: terms only, which a hook has time for; then the secret scan; then embeddings.
LEXICAL, SCANNED, COMPLETE = range(3)

# A vector is stored with one byte per dimension, as `VECTOR_ZERO_POINT + value * scale`.
VECTOR_ZERO_POINT = 128
PASSAGE_VECTOR_SCALE = 400
BINARY_CODE_BYTES = 48  # One sign bit per dimension.

# A chunk is the content of a passage, stored once. An occurrence is its location in a file.
# A trigger with an empty `section_term` applies to its whole file.
# A table with long rows has a rowid: without one, a search reads each row that it passes in full.
SCHEMA = """
CREATE TABLE metadata (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, module TEXT, authority TEXT, authority_rank INT,
    priority INT, load_mode TEXT, startup_load INT, partition INT, is_personal INT,
    path_patterns TEXT, problem TEXT, signature INT, config_hash TEXT, is_scanned INT,
    source TEXT);
CREATE INDEX startup_files ON files (authority_rank) WHERE startup_load OR load_mode = 'always';
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, digest TEXT, partition INT,
    is_excerpt INT, heading TEXT, text TEXT, context_terms TEXT, terms TEXT,
    trigger_terms TEXT, rule_word_count INT, code_span_count INT);
CREATE TABLE occurrences (
    chunk_id INT, file_id INT, start INT, end INT, char_count INT, opens_section INT);
CREATE INDEX occurrences_by_chunk ON occurrences (chunk_id);
CREATE INDEX occurrences_by_file ON occurrences (file_id);
CREATE TABLE sections (
    file_id INT, depth INT, start INT, end INT, char_count INT, title TEXT, hint TEXT, topics TEXT,
    PRIMARY KEY (file_id, depth, start)) WITHOUT ROWID;
CREATE TABLE postings (
    term TEXT, partition INT, chunk_ids BLOB, weights BLOB, PRIMARY KEY (term, partition));
CREATE TABLE chunk_vectors (chunk_id INTEGER PRIMARY KEY, vector BLOB);
CREATE TABLE term_vectors (term TEXT PRIMARY KEY, vector BLOB) WITHOUT ROWID;
CREATE TABLE related_terms (term TEXT PRIMARY KEY, terms TEXT, similarities BLOB) WITHOUT ROWID;
CREATE TABLE binary_codes (chunk_ids BLOB, codes BLOB);
CREATE TABLE path_patterns (
    file_id INT, section_term TEXT, is_client_pattern INT, literal TEXT, regex TEXT,
    is_negated INT);
CREATE TABLE keywords (first_term TEXT, file_id INT, section_term TEXT, terms TEXT, keyword TEXT);
CREATE INDEX keywords_by_term ON keywords (first_term);
"""


def is_semantic_enabled() -> bool:
    """Return this user's setting. The project's setting is in the manifest."""
    return os.environ.get("CLAUDE_MEMORY_MEANING") != "0"
