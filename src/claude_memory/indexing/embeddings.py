"""Adds embeddings to an index: a vector for each likely term, and what is derived from those."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from pathlib import Path

import numpy as np

from claude_memory.core.hashing import hash_content
from claude_memory.indexing.embedding_model import EmbeddingModel
from claude_memory.indexing.incremental import Progress
from claude_memory.indexing.passage_vectors import add_passage_vectors, update_binary_codes
from claude_memory.indexing.quantization import decode_vectors, normalize_vectors, quantize_vectors
from claude_memory.storage.cache import ResultCache
from claude_memory.storage.reader import IndexReader
from claude_memory.storage.schema import INDEX_FORMAT, VECTOR_FORMAT, VECTOR_ZERO_POINT
from claude_memory.storage.writer import IndexWriter
from claude_memory.text.tokenizer import get_word_forms, is_unsegmented, split_words, stem_word
from claude_memory.text.word_frequency import FREQUENCY_TABLE_PATH, get_zipf_frequency

MIN_VOCABULARY_FREQUENCY = 30  # Ten times the Zipf frequency. Rarer words gave no measured gain.
MEAN_SAMPLE_SIZE = 3000  # The mean word vector is computed from this many frequent words.
MAX_PROJECT_TERMS = 4000
MAX_TERM_LENGTH = 15
QUANTIZATION_RANGE = 5  # The standard deviations that one byte of a word vector can represent.
MAX_RELATED_TERMS = 8
MIN_RELATED_COSINE = 0.3
MAX_RELATED_ZIPF_FREQUENCY = 5.8
BATCH_SIZE = 256  # Each batch is cached, so that an interrupted run keeps its results.


class Embedder:
    """Vectors are cached by content, so the model runs only on new words."""

    def __init__(self, model: EmbeddingModel, progress: Progress) -> None:
        self._model = model
        self._progress = progress
        self._cache = ResultCache(f"vectors-{model.directory.name}")
        vocabulary_filename = f"words-{INDEX_FORMAT.replace('/', '-')}.sqlite"
        self._vocabulary_path = str(model.directory / vocabulary_filename)

    def add_embeddings(self, writer: IndexWriter) -> None:
        vocabulary = IndexReader.open(self._vocabulary_path) or self._build_vocabulary()
        if writer.metadata.embedded_model != self._model.name:
            writer.clear_chunk_vectors()
            writer.clear_term_vectors()
            writer.metadata.related_term_count = 0
        general_vectors = vocabulary.get_all_term_vectors()
        self._add_term_vectors(writer, vocabulary, general_vectors.keys())
        term_vectors = general_vectors | writer.get_all_term_vectors()
        project_terms = [
            term
            for term in writer.get_document_frequencies()
            if term in term_vectors and get_zipf_frequency(term) < MAX_RELATED_ZIPF_FREQUENCY
        ]
        count_change = abs(len(project_terms) - (writer.metadata.related_term_count or 0))
        # Recomputing takes seconds, which a change of 2% or less does not justify.
        if count_change * 50 > len(project_terms):
            writer.metadata.related_term_count = len(project_terms)
            writer.set_related_terms(_find_nearest_terms(term_vectors, project_terms))
            writer.clear_chunk_vectors()  # Old passages can use the new terms.
        add_passage_vectors(writer, term_vectors)
        update_binary_codes(writer)
        writer.metadata.vocabulary_path = self._vocabulary_path
        writer.metadata.embedded_model = self._model.name

    def _add_term_vectors(
        self, writer: IndexWriter, vocabulary: IndexReader, general_terms: Set[str]
    ) -> None:
        project_terms = writer.get_all_term_vectors().keys()
        embedded_terms = project_terms | general_terms
        frequencies = writer.get_document_frequencies()
        terms = [
            term
            for term in sorted(frequencies, key=lambda term: (-frequencies[term], term))
            if frequencies[term] > 1 and term not in embedded_terms and self._is_embeddable(term)
        ]
        capacity = max(MAX_PROJECT_TERMS - len(project_terms), 0)
        terms = terms[:capacity]
        if not terms:
            return
        surface_forms = _find_surface_forms(writer)
        texts = [surface_forms.get(term, term) for term in terms]
        vectors = self._embed_with_cache(texts, vocabulary)
        writer.add_term_vectors(zip(terms, vectors, strict=True))

    def _is_embeddable(self, term: str) -> bool:
        if not term.isalpha() or len(term) > MAX_TERM_LENGTH:
            return False
        # An English model gives all Chinese text similar vectors, so any two such terms match.
        return term.isascii() or self._model.is_multilingual

    def _embed_with_cache(self, texts: Sequence[str], vocabulary: IndexReader) -> list[bytes]:
        """Embed the words `texts` in the space of `vocabulary`."""
        keys = [hash_content(f"{VECTOR_FORMAT} {text}".encode()) for text in texts]
        vectors = self._cache.get_many(keys)
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}
        missing_keys = sorted(missing, key=lambda key: len(missing[key]))
        for batch_keys in self._iterate_batches("Embedding the project's words", missing_keys):
            batch_vectors = self._embed_batch([missing[key] for key in batch_keys], vocabulary)
            new_vectors = dict(zip(batch_keys, batch_vectors, strict=True))
            self._cache.put_many(new_vectors)
            vectors |= new_vectors
        return [vectors[key] for key in keys]

    def _embed_batch(self, texts: list[str], vocabulary: IndexReader) -> list[bytes]:
        centered = self._model.embed_words(texts) - np.array(vocabulary.metadata.vector_mean)
        return quantize_vectors(centered * vocabulary.metadata.vector_scale)

    def _build_vocabulary(self) -> IndexReader:
        """Embed the common words. This runs once for each machine and model."""
        terms_by_word = load_common_words(every_language=self._model.is_multilingual)
        batches = self._iterate_batches("Embedding the general vocabulary", list(terms_by_word))
        vectors = np.concatenate([self._model.embed_words(batch) for batch in batches])
        # The component that all words share carries no information.
        mean_vector = vectors[:MEAN_SAMPLE_SIZE].mean(axis=0)
        vectors -= mean_vector
        scale = (VECTOR_ZERO_POINT - 1) / QUANTIZATION_RANGE / float(vectors.std())
        writer = IndexWriter(None)
        writer.metadata.vector_mean = mean_vector.tolist()
        writer.metadata.vector_scale = scale
        quantized = quantize_vectors(vectors * scale)
        writer.add_term_vectors(zip(terms_by_word.values(), quantized, strict=True))
        writer.save_atomically(self._vocabulary_path)
        return writer

    def _iterate_batches(self, activity: str, items: list[str]) -> Iterator[list[str]]:
        for start in range(0, len(items), BATCH_SIZE):
            self._progress(activity, start, len(items))
            yield items[start : start + BATCH_SIZE]


def load_common_words(*, every_language: bool) -> dict[str, str]:
    """Map each common word to its term, in descending order of frequency."""
    entries = []
    for line in Path(FREQUENCY_TABLE_PATH).read_text("utf-8").splitlines():
        term, english_frequency, other_frequency, english_word = line.split("\t")
        if english_word:
            entries.append((int(english_frequency), english_word, term))
        elif every_language:
            entries.append((int(other_frequency), term, term))
    return {
        word: term
        for frequency, word, term in sorted(entries, reverse=True)
        if frequency >= MIN_VOCABULARY_FREQUENCY
    }


def _find_surface_forms(index: IndexWriter) -> dict[str, str]:
    """Map each term to its most frequent form in `index`. The model was not trained on stems."""
    word_counts = Counter(word for text in index.list_current_texts() for word in split_words(text))
    surface_forms: dict[str, str] = {}
    for word, _ in word_counts.most_common():
        if is_unsegmented(word[0]):
            continue
        for form in get_word_forms(word):
            surface_forms.setdefault(stem_word(form), form)
    return surface_forms


def _find_nearest_terms(
    vectors: dict[str, bytes], project_terms: list[str]
) -> dict[str, dict[str, int]]:
    """Map each term of `vectors` to its nearest `project_terms`, with similarities up to 100."""
    if not project_terms:
        return {}
    project_matrix = normalize_vectors(decode_vectors([vectors[term] for term in project_terms]))
    nearest_terms: dict[str, dict[str, int]] = defaultdict(dict)
    terms = list(vectors)
    for start in range(0, len(terms), BATCH_SIZE):
        batch = terms[start : start + BATCH_SIZE]
        matrix = normalize_vectors(decode_vectors([vectors[term] for term in batch]))
        cosines = matrix @ project_matrix.T
        rows, columns = np.divmod(np.flatnonzero(cosines > MIN_RELATED_COSINE), len(project_terms))
        scores = (cosines[rows, columns] - MIN_RELATED_COSINE) / (1 - MIN_RELATED_COSINE) * 100
        # `rows` is ascending and scores are at most 100, so this sorts within each row.
        order = np.argsort(rows * 1000.0 - scores)
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        best = order[ranks <= MAX_RELATED_TERMS]  # One extra, which can be the term itself.
        matches = np.stack([rows[best], columns[best], scores[best]], 1)
        for row, column, similarity in matches.astype(int).tolist():
            term, project_term = batch[row], project_terms[column]
            if project_term != term and len(nearest_terms[term]) < MAX_RELATED_TERMS:
                nearest_terms[term][project_term] = similarity
    return nearest_terms
