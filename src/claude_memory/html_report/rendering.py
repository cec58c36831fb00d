"""Renders a template. Every string in its output is masked for secrets and then escaped."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from claude_memory.html_report.load_modes import LOAD_MODE_LABELS
from claude_memory.secret_scanning.scanner import mask_secrets

VISIBLE_ROW_COUNT = 100  # Later rows are hidden, which spares the browser their layout.
# Control characters except tab and line ends, and the bidirectional controls that reorder text.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render_page(template_name: str, **values: object) -> str:
    sanitize_text = cache(_sanitize_text)

    def sanitize_value(value: object) -> object:
        if isinstance(value, str) and not isinstance(value, Markup):
            return sanitize_text(value)
        return value

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=sanitize_value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = _format_number
    environment.globals |= {"load_modes": LOAD_MODE_LABELS, "visible_row_count": VISIBLE_ROW_COUNT}
    style, script = _read_asset("page.css"), _read_asset("page.js")
    policy = (
        f"default-src 'none'; style-src {_format_hash_source(style)}; "
        f"script-src {_format_hash_source(script)}; base-uri 'none'; form-action 'none'"
    )
    return environment.get_template(template_name).render(
        values, style=style, script=script, policy=Markup(policy)
    )


def _sanitize_text(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", mask_secrets(text))


def _format_number(value: float) -> Markup:
    return Markup(f"{round(value):,}")


def _read_asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text("utf-8"))


def _format_hash_source(text: str) -> str:
    """Return the Content-Security-Policy source that allows the inline element with `text`."""
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
