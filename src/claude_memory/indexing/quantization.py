"""Converts vectors to and from their stored form, which has one byte per dimension."""

import numpy as np
from numpy.typing import NDArray

from claude_memory.storage.schema import VECTOR_ZERO_POINT


def quantize_vectors(vectors: NDArray[np.floating]) -> list[bytes]:
    quantized = np.clip(np.rint(vectors) + VECTOR_ZERO_POINT, 0, 255).astype(np.uint8)
    return [row.tobytes() for row in quantized]


def decode_vectors(vectors: list[bytes]) -> NDArray[np.float32]:
    quantized = np.frombuffer(b"".join(vectors), np.uint8).reshape(len(vectors), -1)
    return quantized.astype(np.float32) - np.float32(VECTOR_ZERO_POINT)


def normalize_vectors(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    norms: NDArray[np.float32] = np.linalg.norm(matrix, axis=1, keepdims=True) + 1e-9
    return matrix / norms
