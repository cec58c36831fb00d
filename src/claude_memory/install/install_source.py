"""The URL that this package was installed from, for install hints in committed files."""

import json
import re
from urllib.parse import urlsplit

INSTALL_COMMAND = "uv tool install --python 3.14"
# No character that matches needs quoting in a shell, JSON or Markdown code. Credentials, queries
# and local paths do not match.
SOURCE_PATTERN = (
    r"(?:(?:git\+)?https?://|git\+ssh://(?:git@)?)"
    r"[A-Za-z0-9][A-Za-z0-9.-]*(?::[0-9]+)?/[A-Za-z0-9._~%+/-]+"
)


def get_install_source() -> str | None:
    """Return None unless the installer recorded a URL that a teammate can use."""
    from importlib.metadata import distributions

    for distribution in distributions(name="claude_memory"):
        return parse_direct_url(distribution.read_text("direct_url.json") or "{}")
    return None


def parse_direct_url(text: str) -> str | None:
    """Convert the `text` of a direct_url.json to an installer argument without credentials."""
    try:
        record = json.loads(text)
        url = urlsplit(record["url"])
    except ValueError, KeyError, TypeError:
        return None
    # A query can be a signature, without which the URL does not work.
    if url.query or "subdirectory" in record or url.hostname in ("localhost", "127.0.0.1"):
        return None
    prefix = f"{record['vcs_info']['vcs']}+" if "vcs_info" in record else ""
    user = "git@" if url.scheme == "ssh" and url.username == "git" else ""
    source = f"{prefix}{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}"
    return source if re.fullmatch(SOURCE_PATTERN, source) else None


def format_install_hint(source: str | None) -> str:
    if source:
        return f"run `{INSTALL_COMMAND} {source}`"
    return f"run `{INSTALL_COMMAND} .` in a clone of the claude_memory repository"
