"""The C modules behind `json`, `threading` and `hashlib`, for the prompt path only.

Each public module takes 1 to 9 ms longer to import. Parity tests compare the two.
"""

import _json
from _thread import allocate_lock as allocate_lock
from _thread import start_new_thread as start_new_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _ScannerOptions:
    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_int = int
    parse_float = parse_constant = float


_scan_json = _json.make_scanner(_ScannerOptions)  # type: ignore[arg-type]


def decode_json(text: str) -> Any:
    """Return the first JSON value in `text`, or raise ValueError."""
    try:
        return _scan_json(text.lstrip(), 0)[0]
    except (StopIteration, RecursionError) as error:
        raise ValueError("text is not complete JSON") from error


def encode_json(value: object) -> str:
    """Return `value` as ASCII JSON, which no console encoding can corrupt."""
    if isinstance(value, str):
        return _json.encode_basestring_ascii(value)
    if isinstance(value, dict):
        members = [f"{encode_json(key)}:{encode_json(item)}" for key, item in value.items()]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(encode_json, value)) + "]"
    if value is None:
        return "null"
    return str(value).lower()


def compute_blake2b(data: bytes, digest_size: int) -> str:
    from _blake2 import blake2b

    return blake2b(data, digest_size=digest_size).hexdigest()
