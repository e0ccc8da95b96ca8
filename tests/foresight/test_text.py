import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench_foresight import ForesightText, encoder, predictor
from mdabench_foresight.text import find_mirna_names

encode_with_model = encoder._encode_batches


@pytest.fixture(autouse=True)
def encoded_texts(monkeypatch, tmp_path):
    """Replace the encoder with a bag of hashed words, and return the texts that it receives."""
    received = []

    def embed_word(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=64)

    def encode_batches(texts, max_tokens):
        received.extend(texts)
        vectors = (sum(map(embed_word, text.replace(".", "").split(" "))) for text in texts)
        unit_vectors = (np.float32(vector / np.linalg.norm(vector)) for vector in vectors)
        yield {text: vector.tobytes() for text, vector in zip(texts, unit_vectors, strict=True)}

    monkeypatch.setenv("MDABENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(encoder, "_encode_batches", encode_batches)
    return received


def compute_scores(*reports):
    table = pd.DataFrame(reports, columns=["mirna", "disease", "description"])
    dataset = mdabench.dataset_from_evidence("table", table)
    scores = ForesightText().predict(mdabench.training_data(dataset))
    return pd.DataFrame(scores, dataset.mirnas, dataset.diseases)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("miR-21, -155 and -210 in 30 patients", {"mir-21", "mir-155", "mir-210"}),
        ("the microRNA-1/133a cluster", {"mir-1", "mir-133a"}),
        ("miR-15a/miR195", {"mir-15a", "mir-195"}),
        ("hsa-miR-125b-1-3p and Let-7a", {"mir-125b", "let-7a"}),
        ("miR-21-5p/-3p, 5 cases", {"mir-21"}),
        ("miRNAs in 12 tumors", set()),
    ],
)
def test_mirna_names_are_found_in_sentences(sentence, expected):
    assert find_mirna_names(sentence) == expected


def test_disease_gains_from_disease_with_similar_sentences():
    scores = compute_scores(
        ("a", "one", "plaque rupture artery"),
        ("b", "two", "tumor invasion metastasis"),
        ("c", "three", "plaque rupture artery"),
        ("d", "four", "tumor invasion metastasis"),
    )
    assert scores.loc["a", "three"] > 1.05 * scores.loc["b", "three"]
    assert scores.loc["b", "four"] > 1.05 * scores.loc["a", "four"]


def test_mentioned_mirna_gains_and_its_name_is_not_embedded(encoded_texts):
    scores = compute_scores(
        ("hsa-mir-1", "one", "miR-1 and miR-2 are low"),
        ("hsa-mir-2", "two", None),
        ("hsa-mir-3", "two", None),
    )
    ratio = scores.loc["hsa-mir-2", "one"] / scores.loc["hsa-mir-3", "one"]
    assert 1.2 < ratio <= np.exp(0.5) + 1e-6
    assert "miRNA and miRNA are low" in encoded_texts


@pytest.mark.slow
@pytest.mark.parametrize("task", ["forecast", "missing-pairs", "new-disease"])
def test_dataset_without_sentences_gets_informative_scores(demo, task):
    scores = ForesightText().predict(replace(mdabench.training_data(demo), task=task))
    assert np.isfinite(scores).all()
    assert np.ptp(scores, axis=0).all()


def test_cached_texts_are_not_encoded_again(encoded_texts):
    first = encoder.embed_texts(["b", "a", "b"], 8)
    second = encoder.embed_texts(["a", "c'); --"], 8)
    assert encoded_texts == ["a", "b", "c'); --"]
    np.testing.assert_array_equal(first[1], second[0])


def test_missing_extra_gives_install_command(monkeypatch, demo):
    monkeypatch.setattr(predictor, "find_spec", lambda name: None)
    with pytest.raises(mdabench.MdabenchError, match=r'pip install ".\[text\]"'):
        mdabench.run(demo, "foresight-text")


@pytest.mark.slow
# An optional dependency of transformers warns on import under Python 3.15.
@pytest.mark.filterwarnings("ignore:type builtins.* has multiple .* slots:DeprecationWarning")
def test_real_encoder_relates_synonyms(monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setattr(encoder, "_encode_batches", encode_with_model)
    try:
        vectors = encoder.embed_texts(["heart attack", "myocardial infarction", "psoriasis"], 16)
    except mdabench.InputUnavailable as error:
        pytest.skip(str(error))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
