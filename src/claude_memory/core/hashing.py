"""Content hashes."""

from claude_memory.core.c_modules import compute_blake2b


def hash_content(data: bytes) -> str:
    """Return a short key for caches and the index."""
    return compute_blake2b(data, digest_size=8)


def compute_blob_id(data: bytes) -> str:
    """Return what `git hash-object --no-filters` prints for `data`."""
    from hashlib import sha1

    return sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
