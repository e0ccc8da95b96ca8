import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import mdabench
from mdabench.evaluation.protocols import NewDisease


def generate_splits(spec, dataset, seed=0):
    return mdabench.Registry().protocols.configure_item(spec).generate_splits(dataset, seed)


def degree(associations):
    return np.outer(associations.sum(axis=1).clip(0.5), associations.sum(axis=0).clip(0.5))


@dataclass(frozen=True)
class Echo(mdabench.Predictor):
    """Scores 1 wherever the training data shows any sign of a pair."""

    name = "echo"

    def predict(self, data):
        return data.associations + mdabench.mark_pairs(data.evidence, data.mirnas, data.diseases)


@pytest.mark.parametrize("spec", ["kfold", "new-disease", "new-mirna[folds=3]", "loocv"])
def test_every_known_pair_is_held_out_once(demo, spec):
    test_indices = np.concatenate([split.test_indices for split in generate_splits(spec, demo)])
    assert sorted(test_indices) == list(np.flatnonzero(demo.associations))


def test_splits_follow_the_seed(demo):
    first, again, other = (generate_splits("kfold[repeats=2]", demo, seed) for seed in (1, 1, 2))
    assert [split.name for split in first[4:6]] == ["repeat-1-fold-5", "repeat-2-fold-1"]
    assert np.array_equal(first[0].test_indices, again[0].test_indices)
    assert not np.array_equal(first[0].test_indices, other[0].test_indices)
    assert not np.array_equal(first[0].test_indices, first[5].test_indices)


def test_new_disease_ranks_whole_columns_and_keeps_twins_together(demo):
    twinned = replace(demo, diseases=(*demo.diseases[:-1], demo.diseases[0] + "_"), evidence=None)
    for split in generate_splits("new-disease", twinned):
        candidates = NewDisease().get_label_sets(twinned, split)["held-out"].candidates
        assert (candidates.all(axis=0) == candidates.any(axis=0)).all()
        assert candidates[0, 0] == candidates[0, -1]


@pytest.mark.slow
def test_kfold_averages_the_metrics_of_each_fold(demo):
    associations, expected = demo.associations, []
    for split in generate_splits("kfold[folds=3]", demo):
        test_mask = associations & ~split.get_training_mask(associations)
        ranked = test_mask | ~associations
        expected.append(
            average_precision_score(test_mask[ranked], degree(associations & ~test_mask)[ranked])
        )
    run = mdabench.run(demo, "degree", protocol="kfold[folds=3]")
    assert list(run.splits["auprc"]) == pytest.approx(expected)
    assert run.board["auprc"][0] == pytest.approx(np.mean(expected))
    assert run.info.positives == associations.sum()


@pytest.mark.slow
def test_leave_one_out_gives_global_and_local_auroc_only(demo):
    associations, global_aurocs, local_values = demo.associations, [], []
    for split in generate_splits("loocv[sample=12]", demo):
        test_mask = associations & ~split.get_training_mask(associations)
        scores, ranked = degree(associations & ~test_mask), test_mask | ~associations
        global_aurocs.append(roc_auc_score(test_mask[ranked], scores[ranked]))
        ranked &= test_mask.any(axis=0)
        local_values.append(roc_auc_score(test_mask[ranked], scores[ranked]))
    row = mdabench.run(demo, "degree", protocol="loocv[sample=12]").board.iloc[0]
    assert (row.auroc, row.local_auroc) == pytest.approx(
        (np.mean(global_aurocs), np.mean(local_values))
    )
    assert row.auroc_low < row.auroc < row.auroc_high
    assert np.isnan(row.auprc)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", ["holdout", "kfold", "new-disease", "new-mirna", "loocv[sample=5]"]
)
def test_predictor_that_looks_for_the_test_pairs_finds_none(demo, spec):
    board = mdabench.run(demo, Echo, protocol=spec, jobs=1).board.set_index("predictor")
    assert board.loc["echo", "auroc"] == pytest.approx(0.5)


@pytest.mark.slow
def test_degree_ranks_a_new_disease_by_mirna_degree(demo):
    assert mdabench.run(demo, "degree", protocol="new-disease").board["local_auroc"][0] > 0.6


def test_test_pairs_affect_no_derived_input(demo):
    test_indices = np.flatnonzero(demo.associations)[::7]
    associations = demo.associations.copy()
    associations.flat[test_indices] = False
    pairs = {(demo.mirnas[i], demo.diseases[j]) for i, j in np.argwhere(associations)}
    retained = [
        pair in pairs for pair in zip(demo.evidence.mirna, demo.evidence.disease, strict=True)
    ]
    reduced_dataset = replace(
        demo, associations=associations, evidence=demo.evidence[retained].reset_index(drop=True)
    )
    full = mdabench.training_data(demo, "misim-train")
    derived = ("mirna_kernel", "disease_kernel", "mirna_similarity", "integrated_mirna_similarity")
    before = {name: getattr(full, name) for name in derived}
    split = pickle.loads(pickle.dumps(full.without(test_indices)))
    expected = mdabench.training_data(reduced_dataset, "misim-train")
    for name in derived:
        assert np.array_equal(getattr(full.without(test_indices), name), getattr(expected, name))
        assert np.array_equal(getattr(split, name), getattr(expected, name))
        assert not np.array_equal(getattr(split, name), before[name])
    assert split.evidence.equals(expected.evidence)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("kfold[folds=1]", "folds >= 2"),
        ("new-disease[folds=500]", "45 folds at most"),
        ("kflod", "Did you mean 'kfold'"),
        ("loocv[sample=0]", "sample >= 1"),
        ("kfold[repeats=1e9]", "<= 100,000"),
    ],
)
def test_invalid_protocols_raise_clear_errors(demo, spec, message):
    with pytest.raises(mdabench.MdabenchError, match=message):
        generate_splits(spec, demo)


@pytest.mark.slow
def test_without_labels_the_default_is_kfold_and_holdout_is_refused(demo):
    unlabelled = replace(demo, labels={})
    assert mdabench.run(unlabelled, "degree").info.protocol == "kfold"
    with pytest.raises(mdabench.MdabenchError, match="`test`"):
        generate_splits("holdout", unlabelled)
