"""The `secret` rule for project memory."""

from collections.abc import Iterator

from claude_memory.markdown.document import Document
from claude_memory.secret_scanning.cached_scan import scan_document
from claude_memory.transaction.findings import Finding


def check_secrets(document: Document) -> Iterator[Finding]:
    """Yield an error for each secret in `document`. Its subject is the secret's fingerprint."""
    for secret in scan_document(document):
        message = (
            f"seems to hold a secret ({secret.kind}); revoke and remove it, or add "
            f'{{"rule": "secret", "subject": "{secret.fingerprint}"}} to "accepted" in the manifest'
        )
        yield Finding("secret", "error", document.name, secret.line, message, secret.fingerprint)
