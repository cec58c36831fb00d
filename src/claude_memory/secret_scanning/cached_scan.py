"""Scans documents for secrets, and skips content that an earlier scan found clean.

Hooks import this module, so the scanner is imported only after a cache miss.
"""

from claude_memory.core import __version__
from claude_memory.core.hashing import hash_content
from claude_memory.markdown.document import Document
from claude_memory.storage.cache import ResultCache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.secret_scanning.scanner import Secret

_RULES_VERSION = 3  # Increment when the secret rules change.
# A new release may detect more kinds of secret, so each version has its own cache.
_CLEAN_HASHES = ResultCache(f"clean-{__version__}-{_RULES_VERSION}")


class CachedScanner:
    """Scans many documents. `save_results` caches the clean ones in one write."""

    def __init__(self) -> None:
        self._unsaved_hashes: set[str] = set()

    def scan_document(self, document: Document) -> list[Secret]:
        """Return the secrets in `document`."""
        if is_cached_as_clean(document):
            return []
        return self._scan_uncached(document)

    def scan_documents(self, documents: list[Document]) -> list[list[Secret]]:
        """Return the secrets in each of `documents`. The cache is opened once."""
        hashes = [hash_content(document.data) for document in documents]
        clean_hashes = _CLEAN_HASHES.get_many(hashes)
        return [
            [] if content_hash in clean_hashes else self._scan_uncached(document)
            for document, content_hash in zip(documents, hashes, strict=True)
        ]

    def _scan_uncached(self, document: Document) -> list[Secret]:
        from claude_memory.secret_scanning.scanner import find_secrets

        secrets = find_secrets(document.text)
        if not secrets:
            self._unsaved_hashes.add(hash_content(document.data))
        return secrets

    def mask_document(self, document: Document) -> Document:
        """Return `document` with its secrets masked. Line numbers are preserved."""
        secrets = self.scan_document(document)
        if not secrets:
            return document
        from claude_memory.secret_scanning.scanner import replace_secrets

        return Document(replace_secrets(document.text, secrets).encode(), document.name)

    def save_results(self) -> None:
        if self._unsaved_hashes:
            _CLEAN_HASHES.put_many(dict.fromkeys(self._unsaved_hashes, b""))
            self._unsaved_hashes.clear()


def is_cached_as_clean(document: Document, cache_directory: str | None = None) -> bool:
    """Return whether an earlier scan found no secret in the bytes of `document`."""
    return bool(_CLEAN_HASHES.get_many([hash_content(document.data)], cache_directory))


def scan_document(document: Document) -> list[Secret]:
    """Return the secrets in `document`, and cache the result if there are none."""
    scanner = CachedScanner()
    secrets = scanner.scan_document(document)
    scanner.save_results()
    return secrets
