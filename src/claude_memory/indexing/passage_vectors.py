"""Computes a passage's vector as a query's is computed: as a sum of term vectors.

Running the model on each passage took ten times as long, and ranked no better.
"""

from collections.abc import Mapping
from itertools import batched

import numpy as np

from claude_memory.indexing.quantization import decode_vectors, normalize_vectors, quantize_vectors
from claude_memory.storage.schema import BINARY_CODE_BYTES, PASSAGE_VECTOR_SCALE
from claude_memory.storage.writer import IndexWriter
from claude_memory.text.word_frequency import FUNCTION_WORD_ZIPF, get_zipf_frequency

MAX_HISTORY_PASSAGES = 4000
HEADING_WEIGHT = 3
BATCH_SIZE = 2048


def add_passage_vectors(writer: IndexWriter, term_vectors: Mapping[str, bytes]) -> None:
    """Store a vector for each chunk that lacks one and has a term of `term_vectors`."""
    chunks = writer.list_unembedded_chunks(MAX_HISTORY_PASSAGES)
    used_terms = {term for _, *texts in chunks for text in texts for term in text.split()}
    terms = [
        t for t in used_terms & term_vectors.keys() if get_zipf_frequency(t) < FUNCTION_WORD_ZIPF
    ]
    if not terms:
        return
    row_indexes = {term: index for index, term in enumerate(terms)}
    matrix = decode_vectors([term_vectors[term] for term in terms])
    for batch in batched(chunks, BATCH_SIZE, strict=False):
        sums = {}
        for chunk_id, context_terms, text_terms in batch:
            chunk_terms = context_terms.split() * HEADING_WEIGHT + text_terms.split()
            if indexes := [row_indexes[term] for term in chunk_terms if term in row_indexes]:
                sums[chunk_id] = matrix[indexes].sum(axis=0)
        if sums:
            vectors = normalize_vectors(np.stack(list(sums.values()))) * PASSAGE_VECTOR_SCALE
            writer.add_chunk_vectors(zip(sums, quantize_vectors(vectors), strict=True))


def update_binary_codes(writer: IndexWriter) -> None:
    """Store one bit per dimension for all passages in one row, which a hook can scan quickly."""
    vectors_by_chunk = writer.get_all_chunk_vectors()
    codes = b""
    if vectors_by_chunk:
        vectors = decode_vectors(list(vectors_by_chunk.values()))
        packed = np.packbits(vectors > vectors.mean(axis=0), axis=1)
        byte_count = min(BINARY_CODE_BYTES, vectors.shape[1] // 8)
        codes = packed[:, :byte_count].T.tobytes()
    writer.set_binary_codes(vectors_by_chunk, codes)
