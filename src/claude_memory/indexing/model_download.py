"""Downloads the embedding model. No other module uses the network."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from claude_memory.core.errors import ClaudeMemoryError

# In order of preference: quantized weights are a quarter of the size, and faster.
WEIGHT_FILES = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
TOKENIZER_FILE = "tokenizer.json"
PINNED_REVISIONS = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}


def download_model(name: str, directory: Path, timeout_seconds: float) -> None:
    """Download the model `name` into `directory`, with a progress bar on stderr.

    The hub must reply within `timeout_seconds`, or within HF_HUB_ETAG_TIMEOUT if that is set.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")  # A second client, with its own log files.
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    if "HF_HUB_ETAG_TIMEOUT" in os.environ:
        timeout_seconds = constants.HF_HUB_ETAG_TIMEOUT
    revision = PINNED_REVISIONS.get(name)
    # A pinned model is public, so the user's token is not sent. Another model may need it.
    token = False if revision else None
    options: dict[str, Any] = {"revision": revision, "token": token, "local_dir": directory}
    try:
        # Offline, this request fails at once, whereas hf_hub_download retries for 30 s.
        url = hub.hf_hub_url(name, TOKENIZER_FILE, revision=revision)
        _call_with_timeout(
            lambda: hub.get_hf_file_metadata(url, token=token, timeout=None), timeout_seconds
        )
        hub.hf_hub_download(name, TOKENIZER_FILE, **options)
        for filename in WEIGHT_FILES:
            try:
                hub.hf_hub_download(name, filename, **options)
                return
            except errors.RemoteEntryNotFoundError:
                continue
    except Exception as error:  # The client's network errors have no common base class.
        reason = str(error).strip().partition("\n")[0].partition(". ")[0]
        message = f"the embedding model {name} could not be downloaded ({reason})"
        raise ClaudeMemoryError(message) from error
    raise ClaudeMemoryError(f"{name} has no ONNX weights ({', '.join(WEIGHT_FILES)})")


def _call_with_timeout(function: Callable[[], object], timeout_seconds: float) -> None:
    """Run `function` in a daemon thread, because a socket timeout does not cover DNS lookups."""
    outcome: Future[object] = Future()

    def run_function() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run_function, daemon=True)
    thread.start()
    thread.join(timeout_seconds)
    if not outcome.done():
        raise TimeoutError(f"no response within {timeout_seconds:g} s")
    outcome.result()
