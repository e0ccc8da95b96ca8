import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench.data.dataset import Feature


@pytest.fixture
def data(demo):
    return mdabench.training_data(demo)


@pytest.mark.parametrize(
    "name", ["associations", "mirna_similarity", "disease_similarity_mask", "mirna_kernel"]
)
def test_inputs_are_read_only(data, name):
    with pytest.raises(ValueError, match="read-only"):
        getattr(data, name)[0, 0] = 5


def test_evidence_is_returned_as_a_copy(data):
    evidence = data.evidence
    evidence["pmid"] = 0
    assert data.evidence["pmid"].min() > 0


def test_predictors_share_derived_inputs_but_not_random_numbers(data):
    first, second = data.for_task(1), data.for_task(2)
    assert np.shares_memory(first.mirna_kernel, second.mirna_kernel)
    assert first.rng.random() == data.for_task(1).rng.random() != second.rng.random()


def test_validation_split_partitions_the_training_pairs(data):
    training, held_out = data.validation_split(0.25)
    assert np.array_equal(training.associations + held_out, data.associations)
    assert held_out.sum() == round(0.25 * data.associations.sum())
    assert not (mdabench.mark_pairs(training.evidence, data.mirnas, data.diseases) & held_out).any()


def test_missing_inputs_are_named(demo, data):
    bare = mdabench.training_data(replace(demo, evidence=None, annotations=mdabench.Annotations()))
    inputs = ["sequences", "pmid", "disease_similarity", "mirna_kernel"]
    assert (data.missing(inputs), bare.missing(inputs)) == ([], inputs[:3])
    assert len(bare.evidence) == demo.associations.sum()


def test_fixed_similarity_receives_no_associations(demo):
    class Peeking(mdabench.SimilaritySource):
        name, fixed = "peeking", True

        def compute(self, data):
            return data.associations @ data.associations.T + len(data.evidence)

    assert not mdabench.training_data(demo, Peeking()).mirna_similarity.any()


def test_dataset_rejects_test_pairs_on_the_training_side(demo):
    row, column = np.argwhere(demo.labels["all"].positives)[0]
    leak = pd.DataFrame({"mirna": [demo.mirnas[row]], "disease": [demo.diseases[column]]})
    with pytest.raises(mdabench.MdabenchError, match="not training pairs"):
        replace(demo, evidence=leak)
    everything = np.ones(demo.shape, dtype=bool)
    with pytest.raises(mdabench.MdabenchError, match="training pairs among its candidates"):
        replace(demo, labels={"all": mdabench.LabelSet(everything, everything)})


def test_task_kind_survives_without_and_changes_in_a_validation_split(demo):
    data = mdabench.TrainingData.from_dataset(demo, task="new-disease")
    assert data.without(np.flatnonzero(demo.associations)[:3]).task == "new-disease"
    assert data.validation_split().training.task == "missing-pairs"
    assert mdabench.training_data(demo).task == "forecast"


@pytest.fixture
def featured(demo):
    values = np.arange(2.0 * len(demo.mirnas)).reshape(-1, 2)
    return replace(demo, features={"expression": Feature("expression", "mirna", values)})


def test_only_reading_a_feature_records_it(featured):
    data = mdabench.TrainingData.from_dataset(featured, featured.mirna_similarity)
    assert list(data.features) == ["expression"] and "expression" in data.features
    assert data.missing(["expression", "feature:expression", "other"]) == ["other"]
    assert not data.inputs_read
    assert not data.features["expression"].flags.writeable
    assert data.inputs_read == {"feature:expression"}


def test_feature_with_wrong_row_count_is_rejected(demo):
    with pytest.raises(mdabench.MdabenchError, match="'x' has 3 rows; expected 45"):
        replace(demo, features={"x": Feature("x", "disease", np.eye(3))})


@pytest.mark.parametrize("fixed", [False, True])
def test_reading_a_similarity_records_the_inputs_it_was_computed_from(featured, fixed):
    class FromFeature(mdabench.SimilaritySource):
        name = "from-feature"

        def compute(self, data):
            return mdabench.gaussian_kernel(data.features["expression"])

    FromFeature.fixed = fixed
    data = mdabench.TrainingData.from_dataset(featured, FromFeature())
    for seed in (0, 1):
        fit = data.start_task(seed)
        assert fit.mirna_similarity.any()
        assert fit.inputs_read == {"mirna_similarity", "feature:expression"}
    assert not data.inputs_read


@pytest.mark.parametrize(
    "derive",
    [
        copy.copy,
        copy.replace,
        lambda data: data.for_task(1),
        lambda data: data.without(np.flatnonzero(data.associations)[:3]),
        lambda data: data.validation_split().training,
    ],
)
def test_reads_through_derived_data_are_recorded(data, derive):
    derived = derive(data)
    assert not data.inputs_read
    assert derived.lncrna_disease.any()
    assert data.inputs_read == {"lncrna_disease"}


@pytest.mark.parametrize("serialize", [pickle.dumps, copy.deepcopy])
def test_serialization_counts_as_reading_every_input(featured, serialize):
    data = mdabench.TrainingData.from_dataset(featured, featured.mirna_similarity)
    serialize(data)
    expected = {"mirna_similarity", "disease_similarity", "feature:expression", "unobserved"}
    assert data.inputs_read == expected


def test_reorder_permutes_every_input(featured):
    data = mdabench.TrainingData.from_dataset(featured, featured.mirna_similarity)
    rng = np.random.default_rng(0)
    rows, columns = (rng.permutation(size) for size in featured.shape)
    permuted = data.reorder(rows, columns)
    for name, first, second in [
        ("associations", rows, columns),
        ("mirna_similarity", rows, rows),
        ("disease_similarity", columns, columns),
        ("sequence_similarity", rows, rows),
        ("mirna_lncrna", rows, slice(None)),
        ("lncrna_disease", slice(None), columns),
    ]:
        assert np.array_equal(getattr(permuted, name), getattr(data, name)[first][:, second])
    assert np.array_equal(permuted.features["expression"], data.features["expression"][rows])
