"""The model that embeds words, and whether routing can use it."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.core.paths import get_user_cache_directory
from claude_memory.indexing.model_download import TOKENIZER_FILE, WEIGHT_FILES, download_model
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import is_semantic_enabled

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]

HUB_TIMEOUT_SECONDS = 20
WORD_CONTEXT = "software"
MAX_TOKENS = 128
MAX_ENGLISH_VOCABULARY_SIZE = 60_000  # English models have 30,000 to 50,000 tokens.
MAX_BATCH_TOKENS = 1024  # Bounds the memory of one inference call.
MAX_THREADS = 4


class EmbeddingModel:
    def __init__(self, name: str) -> None:
        self.name = name
        self.directory = Path(get_user_cache_directory(), "models", name.replace("/", "--"))

    @property
    def is_downloaded(self) -> bool:
        return bool(self._find_weights()) and (self.directory / TOKENIZER_FILE).is_file()

    @cached_property
    def is_multilingual(self) -> bool:
        return bool(self._tokenizer.get_vocab_size() > MAX_ENGLISH_VOCABULARY_SIZE)

    def embed_words(self, words: Sequence[str]) -> Vectors:
        """Embed each of `words` after WORD_CONTEXT, which selects the technical word sense."""
        prefix_length = len(self._tokenizer.encode(WORD_CONTEXT).ids) - 1
        sequences = [self._tokenizer.encode(f"{WORD_CONTEXT} {word}").ids for word in words]
        return self._compute_mean_outputs(sequences, prefix_length)

    def _find_weights(self) -> Path | None:
        for filename in WEIGHT_FILES:
            if (self.directory / filename).is_file():
                return self.directory / filename
        return None

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(str(self.directory / TOKENIZER_FILE))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        return tokenizer.compile()

    @cached_property
    def _session(self) -> Any:
        # Read at import. Without it, onnxruntime stores a device id and uploads events.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1  # One batch per thread scales better than one operator.
        return onnxruntime.InferenceSession(self._find_weights(), options, ["CPUExecutionProvider"])

    def _compute_mean_outputs(self, sequences: list[list[int]], prefix_length: int) -> Vectors:
        """Mean-pool the token outputs of each of `sequences`, without its prefix and end token."""
        from concurrent.futures import ThreadPoolExecutor

        import numpy as np

        means = {}
        session = self._session

        def embed_batch(indices: list[int]) -> None:
            outputs = _run_inference(session, [sequences[index] for index in indices])
            for index, output in zip(indices, outputs, strict=True):
                end = max(len(sequences[index]) - 1, prefix_length + 1)
                means[index] = output[prefix_length:end].mean(axis=0)

        with ThreadPoolExecutor(min(MAX_THREADS, os.process_cpu_count() or 1)) as pool:
            list(pool.map(embed_batch, _group_by_length(list(map(len, sequences)))))
        return np.stack([means[index] for index in range(len(sequences))])


def _run_inference(session: Any, sequences: list[list[int]]) -> Any:
    import numpy as np

    token_ids = np.zeros((len(sequences), max(map(len, sequences))), np.int64)
    attention_mask = np.zeros_like(token_ids)
    for row, sequence in enumerate(sequences):
        token_ids[row, : len(sequence)] = sequence
        attention_mask[row, : len(sequence)] = 1
    available_inputs = {
        "input_ids": token_ids,
        "attention_mask": attention_mask,
        "token_type_ids": np.zeros_like(token_ids),
    }
    inputs = {node.name: available_inputs[node.name] for node in session.get_inputs()}
    return session.run(None, inputs)[0]


def get_enabled_model(name: str | None) -> EmbeddingModel | None:
    """Return the model `name`, or None if semantic matching is disabled or unavailable."""
    if name and is_semantic_enabled() and find_spec("onnxruntime"):
        return EmbeddingModel(name)
    return None


def fetch_model(name: str | None, timeout_seconds: float = HUB_TIMEOUT_SECONDS) -> str | None:
    """Download the model `name` if it is enabled and absent. Return a warning if that fails."""
    model = get_enabled_model(name)
    if model is None or model.is_downloaded:
        return None
    try:
        download_model(model.name, model.directory, timeout_seconds)
    except ClaudeMemoryError as error:
        return f"{error}. Routing uses words alone until `claude_memory reindex` downloads it"
    return None


def get_semantic_state(index: IndexReader) -> tuple[bool, str]:
    """Return whether routing with `index` uses embeddings, and a description for `status`."""
    if find_spec("onnxruntime") is None:
        return False, "words alone, because onnxruntime is not installed (Intel Macs have no build)"
    model = get_enabled_model(index.metadata.configured_model)
    if model is None:
        return False, "switched off; routing uses words alone"
    if not model.is_downloaded:
        return False, f"words alone, until `claude_memory reindex` downloads {model.name}"
    is_embedded = index.metadata.embedded_model == model.name
    if not is_embedded or not os.path.exists(index.metadata.vocabulary_path):
        return False, "words alone, until background indexing or `claude_memory reindex` ends"
    return True, f"on, with {model.name}"


def _group_by_length(lengths: list[int]) -> Iterator[list[int]]:
    """Yield batches of indices into `lengths`, shortest first, to minimize padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > MAX_BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    yield batch
