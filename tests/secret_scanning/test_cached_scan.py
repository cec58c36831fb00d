import random
import subprocess
import sys

from support.secret_samples import GITHUB_TOKEN

from claude_memory.markdown.document import Document
from claude_memory.secret_scanning.cached_scan import (
    CachedScanner,
    is_cached_as_clean,
    scan_document,
)
from claude_memory.secret_scanning.rules import check_secrets

TOKEN_TEXT, TOKEN_VALUE = GITHUB_TOKEN.generate_sample(random.Random(1))
SECRET_DOCUMENT = Document(f"# Kiosk\n\nUse {TOKEN_TEXT} nightly.\n".encode(), "kiosk.md")


def test_scan_document_clean_content_is_cached_by_bytes():
    assert not is_cached_as_clean(Document(b"tides"))
    assert scan_document(Document(b"tides", "a.md")) == []
    assert is_cached_as_clean(Document(b"tides", "b.md"))
    assert not is_cached_as_clean(Document(b"tides\n", "a.md"))


def test_check_secrets_repeated_scan_reports_secret_without_value():
    for _ in range(2):
        [finding] = check_secrets(SECRET_DOCUMENT)
        assert (finding.rule, finding.path, finding.line) == ("secret", "kiosk.md", 3)
        assert TOKEN_VALUE not in repr(finding)


def test_mask_document_secret_is_masked_and_not_cached():
    scanner = CachedScanner()
    masked = scanner.mask_document(SECRET_DOCUMENT)
    scanner.save_results()
    assert (masked.name, masked.text) == ("kiosk.md", "# Kiosk\n\nUse [secret] nightly.\n")
    assert not is_cached_as_clean(SECRET_DOCUMENT)


def test_mask_document_cache_hit_does_not_import_scanner():
    scan_document(Document(b"tides"))
    program = (
        "import sys\n"
        "from claude_memory.secret_scanning.cached_scan import CachedScanner, Document\n"
        "CachedScanner().mask_document(Document(b'tides'))\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "claude_memory.secret_scanning.scanner" not in modules
