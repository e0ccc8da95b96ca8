from itertools import islice
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from mdabench import Metric, average_precision
from mdabench.analysis import ensemble_histograms
from mdabench.analysis.ensemble_scores import NO_FOLD, Mix, SplitCandidates
from mdabench.analysis.ensemble_search import create_search, list_weight_vectors
from mdabench.evaluation.ranking import Ranking

AUPRC, AUROC = Metric("auprc", Ranking.average_precision), Metric("auroc", Ranking.auroc)
ALL_FOLDS = range(NO_FOLD, 5)
SHAPES = {
    "normal": lambda x: x,
    "heavy tail": lambda x: np.exp(4 * x),
    "ties": np.round,
    "saturated": lambda x: 1 / (1 + np.exp(-30 * np.abs(x))),
    "beyond float32": lambda x: 1 + 1e-10 * x,
    "one low outlier": lambda x: np.where(x == x.min(), -1e9, x),
    "huge": lambda x: 1e150 * x,
    "constant": np.zeros_like,
}


@pytest.fixture(autouse=True, scope="module")
def merge_few_negatives():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ensemble_histograms, "_MERGE_MINIMUMS", (1, 1))
        patch.setattr(ensemble_histograms, "_LEVELS", 8)
        yield


def build_problem(seed, shapes, size=1500, metric=AUPRC):
    rng = np.random.default_rng(seed)
    positive = rng.random(size) < 0.1
    shared = rng.normal(size=size)
    raw = [rng.random() * 1.5 * positive + shared + rng.normal(size=size) for _ in shapes]
    scores = np.array([SHAPES[shape](x) for shape, x in zip(shapes, raw, strict=True)])
    split = SplitCandidates(Ranking(scores[0], positive), np.arange(size) % 5)
    return scores, positive, create_search([(scores, split)], metric)


def run_search(search, rounds=20, folds=(NO_FOLD,)):
    return [*mixes for mixes in islice(search.run_rounds(folds), rounds)]


def search_exhaustively(scores, positive, members):
    return max(
        average_precision(positive, Mix((*members, new), units).combine_scores(scores))
        for new in set(range(len(scores))) - set(members)
        for units in list_weight_vectors(len(members) + 1)
    )


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_weight_vectors_are_complete(size):
    assert len(set(list_weight_vectors(size))) == comb(19, size - 1)
    assert all(sum(units) == 20 and min(units) >= 1 for units in list_weight_vectors(size))


@pytest.mark.slow
@given(
    st.integers(0, 1000),
    st.lists(st.sampled_from(list(SHAPES)), min_size=3, max_size=3),
    st.sampled_from([AUPRC, AUROC]),
)
def test_no_mix_exceeds_its_upper_bound(seed, shapes, metric):
    *_, search = build_problem(seed, shapes, metric=metric)
    mixes = [Mix((0, 1, 2), units) for units in list_weight_vectors(3)[::34]]
    exact = np.array([[search.compute_metric(mix, fold) for fold in ALL_FOLDS] for mix in mixes])
    weights = np.array([mix.weights for mix in mixes])
    for stage in range(len(ensemble_histograms.STAGES)):
        assert (exact <= search.compute_bounds((0, 1, 2), weights, ALL_FOLDS, stage).T).all()


def test_bound_is_tight_and_the_measure_is_scikit_learns():
    scores, positive, search = build_problem(0, ["normal", "heavy tail"], size=20_000)
    mask = np.arange(20_000) % 5 != 2
    expected = average_precision_score(positive[mask], ([0.95, 0.05] @ scores)[mask])
    assert search.compute_metric(Mix((1, 0), (1, 19)), 2) == pytest.approx(expected, abs=1e-12)
    alone = Mix((0,), (20,))
    assert search.compute_bounds((0,), np.ones((1, 1)), ALL_FOLDS, -1)[:, 0] == pytest.approx(
        [search.compute_metric(alone, fold) for fold in ALL_FOLDS], abs=1e-3
    )


@pytest.mark.slow
def test_shared_bounds_give_each_fold_its_own_exhaustive_result():
    scores, positive, search = build_problem(2, ["normal", "heavy tail", "normal"], size=600)
    for fold, mix in zip(ALL_FOLDS, run_search(search, 3, ALL_FOLDS)[-6:], strict=True):
        mask = np.arange(600) % 5 != fold
        best = search_exhaustively(scores[:, mask], positive[mask], mix.members[:-1])
        assert search.compute_metric(mix, fold) == pytest.approx(best, abs=1e-11)


@pytest.mark.slow
def test_auroc_search_equals_exhaustive_search_without_bounds():
    searches = [
        build_problem(3, ["normal"] * 4, metric=metric)[2]
        for metric in (AUROC, Metric("other", Ranking.auroc))
    ]
    assert run_search(searches[0], 3) == run_search(searches[1], 3)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [AUPRC, Metric("other", Ranking.average_precision)])
def test_sampled_and_unbounded_searches_are_near_exhaustive_search(metric, monkeypatch):
    monkeypatch.setattr(ensemble_histograms, "SAMPLE_SIZES", (1500, 400))
    scores, positive, search = build_problem(0, ["normal"] * 6, size=6000, metric=metric)
    *_, third, fourth = run_search(search, 4)
    best = search_exhaustively(scores, positive, third.members)
    assert search.compute_metric(fourth) >= best - 2e-3


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_three_rounds_equal_exhaustive_search(shape):
    scores, positive, search = build_problem(1, [shape, shape, shape, "ties", "normal"])
    for mix in run_search(search, 3):
        best = search_exhaustively(scores, positive, mix.members[:-1])
        assert search.compute_metric(mix) == pytest.approx(best, abs=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_later_rounds_stay_on_the_lattice_and_near_exhaustive_search(seed):
    scores, positive, search = build_problem(seed, ["normal"] * 6, size=6000)
    mixes = run_search(search)
    assert all(sum(mix.units) == 20 and min(mix.units) >= 1 for mix in mixes)
    assert [mix.members[:-1] for mix in mixes[1:]] == [mix.members for mix in mixes[:-1]]
    assert (
        search.compute_metric(mixes[3])
        >= search_exhaustively(scores, positive, mixes[2].members) - 1e-3
    )


def test_twenty_members_have_equal_weights():
    *_, search = build_problem(0, ["normal"] * 21, size=200)
    assert run_search(search)[-1].units == (1,) * 20
