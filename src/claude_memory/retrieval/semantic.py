"""Semantic similarity without running a model: a query vector is a sum of stored term vectors."""

from math import dist, hypot

from claude_memory.retrieval.query import Query, estimate_word_count
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import (
    BINARY_CODE_BYTES,
    PASSAGE_VECTOR_SCALE,
    VECTOR_ZERO_POINT,
    is_semantic_enabled,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MAX_TERMS = 40
WEIGHT_SCALE = 20  # Term weights are rounded to integers after this factor.

# Capped, so that the sum over all bytes of a code fits in one byte.
_BIT_COUNTS = bytes([min(byte.bit_count(), 255 // BINARY_CODE_BYTES) for byte in range(256)])
_ALL_BYTE_VALUES, _ALL_ONES = int.from_bytes(bytes(range(256))), int.from_bytes(b"\1" * 256)


class QueryVector:
    def __init__(self, index: IndexReader, vector: list[int], coverage: float) -> None:
        self._index = index
        self._vector = vector
        self._coverage = coverage  # The share of the query that the vector represents.

    @classmethod
    def from_query(cls, index: IndexReader, query: Query) -> QueryVector | None:
        """Return None if `index` has no vectors, or none for the terms of `query`."""
        vocabulary = _open_vocabulary(index)
        if not vocabulary:
            return None
        terms = query.list_terms_by_weight()[: 2 * MAX_TERMS]
        vectors = vocabulary.get_term_vectors(terms) | index.get_term_vectors(terms)
        # An English model cannot represent the Japanese text around one English word.
        missing_count = estimate_word_count(
            t for t in terms if t not in vectors and not t.isascii()
        )
        terms = [term for term in terms if term in vectors][:MAX_TERMS]
        weights = [round(WEIGHT_SCALE * query.term_weights[term]) for term in terms]
        vector = _sum_weighted_vectors([vectors[term] for term in terms], weights)
        if not any(vector):
            return None
        return cls(index, vector, len(terms) / (len(terms) + missing_count))

    def find_nearest_chunks(self, count: int) -> list[int]:
        """Return `count` chunk ids with the smallest Hamming distances between sign bits."""
        chunk_ids, codes = self._index.get_binary_codes()
        chunk_count = len(chunk_ids)
        sign_bits = "".join(["1" if value > 0 else "0" for value in self._vector])
        total = 0  # One byte per chunk, so that one big-integer addition serves all chunks.
        for column in range(len(codes) // max(chunk_count, 1)):
            query_byte = int(sign_bits[8 * column : 8 * column + 8], 2)
            table = (_ALL_BYTE_VALUES ^ query_byte * _ALL_ONES).to_bytes(256).translate(_BIT_COUNTS)
            column_bytes = codes[column * chunk_count : (column + 1) * chunk_count]
            total += int.from_bytes(column_bytes.translate(table))
        distances = total.to_bytes(chunk_count)
        nearest_ids: list[int] = []
        for distance in sorted(set(distances)):
            offset = distances.find(distance)
            while offset >= 0 and len(nearest_ids) < count:
                nearest_ids.append(chunk_ids[offset])
                offset = distances.find(distance, offset + 1)
        return nearest_ids

    def compute_similarities(self, chunk_ids: Iterable[int]) -> dict[int, float]:
        """Return the cosine for each of `chunk_ids` that has a vector."""
        scale = PASSAGE_VECTOR_SCALE / hypot(*self._vector)
        point = tuple([VECTOR_ZERO_POINT + value * scale for value in self._vector])
        # Between vectors of equal length, the distance gives the cosine, and `dist` runs in C.
        return {
            chunk_id: self._coverage * (1 - (dist(point, vector) / PASSAGE_VECTOR_SCALE) ** 2 / 2)
            for chunk_id, vector in self._index.get_chunk_vectors(chunk_ids).items()
        }


def _open_vocabulary(index: IndexReader) -> IndexReader | None:
    metadata = index.metadata
    if not (is_semantic_enabled() and metadata.vocabulary_path):
        return None
    if metadata.configured_model != metadata.embedded_model:
        return None
    index.vocabulary = index.vocabulary or IndexReader.open(metadata.vocabulary_path)
    return index.vocabulary


def _sum_weighted_vectors(vectors: list[bytes], weights: list[int]) -> list[int]:
    """Widen each byte to 32 bits, so that one big-integer product scales a whole vector."""
    if not vectors:
        return []
    widened = bytearray(4 * len(vectors[0]))
    total = 0
    for vector, weight in zip(vectors, weights, strict=True):
        widened[::4] = vector
        total += weight * int.from_bytes(widened, "little")
    sums = memoryview(total.to_bytes(len(widened), "little")).cast("I")
    offset = VECTOR_ZERO_POINT * sum(weights)
    return [value - offset for value in sums]
