"""Similarities and feature matrices that are read for an existing dataset."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mdabench
from mdabench import MdabenchError
from mdabench.reading import read_disease_similarity, read_feature, read_mirna_similarity
from tests.reading.examples import DISEASES, EVIDENCE, MIRNAS, SCORES, TRAINING, format_rows

DATASET = mdabench.Dataset("small", MIRNAS, DISEASES, TRAINING)
SIMILARITY = pd.DataFrame(1 / (1 + abs(np.subtract.outer(*[[0, 1, 3, 7, 15]] * 2))), MIRNAS, MIRNAS)
EMBEDDING = pd.DataFrame(SCORES[:, :3], MIRNAS, ["f_a", "f_b", "f_c"])
UPPER = list(zip(*np.triu_indices(5, 1), strict=True))


def format_unlabeled(matrix):
    return format_rows(np.asarray(matrix).tolist())


@pytest.mark.parametrize(
    "rows",
    [
        [["a", "b", "value"], *([MIRNAS[r], MIRNAS[c], SIMILARITY.iloc[r, c]] for r, c in UPPER)],
        [["Title"], *([SIMILARITY.iloc[r, c], MIRNAS[c], MIRNAS[r], "new"] for r, c in UPPER)],
        [[r, c, SIMILARITY.iloc[r, c]] for r, c in UPPER],
        [[c + 1, r + 1, SIMILARITY.iloc[r, c]] for r, c in UPPER],
    ],
)
def test_table_of_pairs_is_a_symmetric_similarity(save, registry, rows):
    result = read_mirna_similarity(save(format_rows(rows)), DATASET, {}, registry)
    assert_allclose(result.values, SIMILARITY)


def test_conflicting_similarity_pairs_are_rejected(save, registry):
    rows = [[*MIRNAS[:2], 0.5], [*MIRNAS[:2], 0.6]]
    with pytest.raises(MdabenchError, match=r"line 1: .*another value"):
        read_mirna_similarity(save(format_rows(rows)), DATASET, {}, registry)


@pytest.mark.parametrize("trained_on", [None, "none", "2012"])
def test_disease_similarity_records_its_source_and_release(save, registry, trained_on):
    path = save(format_unlabeled(SIMILARITY.iloc[:4, :4]))
    result = read_disease_similarity(path, DATASET, {"trained_on": trained_on}, registry)

    assert_allclose(result.values, SIMILARITY.iloc[:4, :4])
    assert (result.source, result.trained_on) == (str(path), trained_on)


def test_unlabeled_similarity_follows_a_single_name_list(load, save, registry):
    dataset = load(EVIDENCE, mirna_names=[name.upper() for name in MIRNAS])
    result = read_mirna_similarity(save(format_unlabeled(SIMILARITY)), dataset, {}, registry)

    assert dataset.mirnas == MIRNAS
    assert_allclose(result.values, SIMILARITY)


def test_unlabeled_similarity_follows_numbers_with_gaps(load):
    text = "1,1\n2,2\n4,1\n"
    dataset = load(text, mirna_column=1, disease_column=2, mirna_similarity=SIMILARITY.to_numpy())
    assert_allclose(dataset.mirna_similarity.values, SIMILARITY.iloc[[0, 1, 3], [0, 1, 3]])


def test_order_of_sorted_names_is_assumed_only_for_arrays_or_by_option(load, read, save, registry):
    dataset = load(EVIDENCE)
    data, text = mdabench.training_data(dataset), format_unlabeled(SCORES)
    with pytest.raises(MdabenchError, match=r"no order.*mirna_names.*order=dataset"):
        read(text, data)
    with pytest.raises(MdabenchError, match="no order"):
        read_mirna_similarity(save(format_unlabeled(SIMILARITY)), dataset, {}, registry)
    assert_allclose(read(text, data, order="dataset").values, SCORES)
    assert_allclose(read(SCORES, data).values, SCORES)


@pytest.mark.parametrize(
    ("source", "side", "expected"),
    [
        (EMBEDDING[::-1], "mirna", EMBEDDING),
        (EMBEDDING[::-1].T, "mirna", EMBEDDING),
        (EMBEDDING.to_numpy(), "mirna", EMBEDDING),
        (EMBEDDING.to_numpy()[:4].T, "disease", EMBEDDING[:4]),
        (EMBEDDING[1:], "mirna", EMBEDDING.mul([0, 1, 1, 1, 1], axis=0)),
        (SIMILARITY.iloc[::-1, ::-1], "mirna", SIMILARITY),
        (SIMILARITY.iloc[::-1, ::-1].reset_index(drop=True), "mirna", SIMILARITY),
    ],
)
def test_feature_side_and_order_are_inferred(registry, source, side, expected):
    feature = read_feature("extra", source, DATASET, {"trained_on": "none"}, registry)

    assert (feature.name, feature.side, feature.trained_on) == ("extra", side, "none")
    assert feature.source
    assert_allclose(feature.values, expected)


def test_feature_that_fits_both_sides_or_neither_is_rejected(registry):
    square = mdabench.Dataset("square", MIRNAS[:4], DISEASES, TRAINING[:4])
    with pytest.raises(MdabenchError, match="side=mirna or side=disease"):
        read_feature("extra", SCORES[:4, :3], square, {}, registry)
    feature = read_feature("extra", SCORES[:4, :3], square, {"side": "disease"}, registry)
    assert feature.side == "disease"
    with pytest.raises(MdabenchError, match="9 x 7, and no axis"):
        read_feature("extra", np.ones((9, 7)), DATASET, {}, registry)
