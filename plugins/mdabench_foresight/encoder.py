"""Sentence embeddings from a pretrained encoder, cached on disk."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import batched

import numpy as np
lazy import torch
lazy import transformers

import mdabench
from mdabench import Matrix

ENCODER_NAME = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
#: The encoder's release date. Its training corpus includes biomedical abstracts.
ENCODER_DATE = "2021-08"
BATCH_SIZE = 64


def embed_texts(texts: Sequence[str], max_tokens: int) -> Matrix:
    """Return a unit vector for each text, and encode only those that the cache lacks.

    Args:
        texts: The texts to embed.
        max_tokens: The length at which a text is truncated.

    Raises:
        InputUnavailable: If the encoder is needed and cannot be downloaded.
    """
    directory = mdabench.get_cache_directory() / "embeddings"
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{ENCODER_REVISION}-{max_tokens}.sqlite"
    with closing(sqlite3.connect(path, timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS embeddings (text TEXT PRIMARY KEY, vector)")
        vectors = dict(database.execute("SELECT text, vector FROM embeddings"))
        # Sorted by length, so that a batch needs little padding.
        if missing := sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text)):
            for batch in _encode_batches(missing, max_tokens):
                with database:
                    database.executemany("REPLACE INTO embeddings VALUES (?, ?)", batch.items())
                vectors |= batch
    return np.array([np.frombuffer(vectors[text], np.float32) for text in texts])


def _encode_batches(texts: list[str], max_tokens: int) -> Iterator[dict[str, bytes]]:
    transformers.logging.disable_progress_bar()
    try:
        tokenizer, model = (
            loader.from_pretrained(ENCODER_NAME, revision=ENCODER_REVISION)
            for loader in (transformers.AutoTokenizer, transformers.AutoModel)
        )
    except OSError as error:
        raise mdabench.InputUnavailable(f"cannot download {ENCODER_NAME}: {error}") from error
    for batch in batched(texts, BATCH_SIZE, strict=False):
        tokens = tokenizer(
            list(batch), padding=True, truncation=True, max_length=max_tokens, return_tensors="pt"
        )
        with torch.inference_mode():
            sums = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
        vectors = torch.nn.functional.normalize(sums).numpy()
        yield {text: vector.tobytes() for text, vector in zip(batch, vectors, strict=True)}
