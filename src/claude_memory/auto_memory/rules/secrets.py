"""Reports the secrets in a directory by location, and masks them in all output."""

import re

from claude_memory.auto_memory.note_directory import NoteDirectory
from claude_memory.secret_scanning.cached_scan import CachedScanner
from claude_memory.secret_scanning.scanner import MASK
from claude_memory.transaction.findings import Finding

MIN_MASKED_LENGTH = 4


class SecretScan:
    def __init__(self, directory: NoteDirectory) -> None:
        self.findings: list[Finding] = []
        scanner = CachedScanner()
        values: set[str] = set()
        results = scanner.scan_documents([note.document for note in directory.files.values()])
        for (path, note), secrets in zip(directory.files.items(), results, strict=True):
            for secret in secrets:
                words = note.document.text[secret.start : secret.end].split()
                values.update(word for word in words if len(word) >= MIN_MASKED_LENGTH)
                message = f"appears to contain a secret ({secret.kind}); revoke and remove it"
                self.findings.append(Finding("secret", "error", path, secret.line, message))
        scanner.save_results()
        alternatives = map(re.escape, sorted(values, key=len, reverse=True))
        self._value_pattern = re.compile("|".join(alternatives)) if values else None

    def mask_secrets(self, text: str) -> str:
        """Mask by value, because `text` may lack the context by which a secret was detected."""
        if self._value_pattern is None:
            return text
        return self._value_pattern.sub(MASK, text)
