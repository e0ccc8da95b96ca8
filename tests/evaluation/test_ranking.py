import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import mdabench
from mdabench import LabelSet, Ranking
from mdabench.evaluation.metrics import CLASSIFICATION_METRICS, build_metric_at_k

METRICS = mdabench.Registry().metrics


@st.composite
def cases(draw):
    """Scores with few or many ties, and labels with both classes."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    shape = draw(st.integers(3, 40)), draw(st.integers(1, 8))
    scores = rng.integers(draw(st.sampled_from([1, 2, 5, 10_000])), size=shape) - 1.5
    candidates = rng.random(shape) < 0.9
    positives = rng.random(shape) < draw(st.sampled_from([0.05, 0.4]))
    candidates[:2, 0], positives[:2, 0] = True, (True, False)
    return scores, LabelSet(positives & candidates, candidates)


def compute_metrics(scores, labels):
    ranking = Ranking.from_scores(scores, labels)
    return {name: metric.compute(ranking) for name, metric in METRICS.items()}


@pytest.mark.slow
@given(cases())
def test_global_metrics_equal_scikit_learn(case):
    scores, labels = case
    truth, flat = labels.positives[labels.candidates], scores[labels.candidates]
    precision, recall, _ = sk.precision_recall_curve(truth, flat)
    result = compute_metrics(scores, labels)
    assert result["auprc"] == pytest.approx(sk.average_precision_score(truth, flat), abs=1e-12)
    assert result["auprc_trapezoid"] == pytest.approx(sk.auc(recall, precision), abs=1e-12)
    assert result["auroc"] == pytest.approx(sk.roc_auc_score(truth, flat), abs=1e-12)
    assert mdabench.average_precision(truth, flat) == result["auprc"]


@pytest.mark.slow
@given(cases())
def test_metrics_within_diseases_equal_scikit_learn(case):
    scores, labels = case
    columns = [
        (truth[selected], column[selected])
        for column, truth, selected in zip(
            scores.T, labels.positives.T, labels.candidates.T, strict=True
        )
    ]
    combined = [(truth, column) for truth, column in columns if 0 < truth.sum() < len(truth)]
    local = np.average(
        [sk.roc_auc_score(*c) for c in combined], weights=[t.sum() for t, _ in combined]
    )
    macro = [sk.average_precision_score(*column) for column in columns if column[0].sum() >= 5]
    result = compute_metrics(scores, labels)
    assert result["local_auroc"] == pytest.approx(local)
    assert result["macro_auprc"] == pytest.approx(np.mean(macro) if macro else np.nan, nan_ok=True)


@given(cases(), st.integers(0, 100))
def test_shuffling_rows_and_columns_changes_no_metric(case, seed):
    scores, labels = case
    order = np.ix_(*map(np.random.default_rng(seed).permutation, scores.shape))
    shuffled = LabelSet(labels.positives[order], labels.candidates[order])
    assert compute_metrics(scores[order], shuffled) == pytest.approx(
        compute_metrics(scores, labels), nan_ok=True
    )


@given(cases())
def test_constant_score_gets_the_prevalence(case):
    scores, labels = case
    result = compute_metrics(np.ones_like(scores), labels)
    prevalence = labels.positives.sum() / labels.candidates.sum()
    assert result["auprc"] == pytest.approx(prevalence)
    assert result["precision_at_5pct"] == pytest.approx(prevalence)
    assert result["auroc"] == pytest.approx(0.5)
    assert result["auprc_trapezoid"] > 0.5


@pytest.mark.parametrize("k", range(1, 8))
def test_precision_at_k_is_the_mean_over_every_order_of_ties(k):
    scores, positive = np.array([3.0, 2, 2, 2, 1, 1]), np.array([0, 1, 1, 0, 1, 0], dtype=bool)
    orders = [sorted(p, key=lambda i: -scores[i]) for p in itertools.permutations(range(6))]
    expected = np.mean([positive[order[:k]].mean() for order in orders])
    assert Ranking(scores, positive).precision_at(k) == pytest.approx(expected)


def test_missing_scores_rank_last_and_lower_coverage():
    labels = LabelSet(np.array([[True, False, True, False]]), np.ones((1, 4), dtype=bool))
    result = compute_metrics(np.array([[-5.0, -9.0, np.nan, np.nan]]), labels)
    assert result["coverage"] == 0.5
    assert result["auprc"] == pytest.approx((1 + 2 / 4) / 2)


@pytest.mark.slow
@given(cases(), st.integers(1, 12))
def test_ndcg_equals_scikit_learn(case, k):
    scores, labels = case
    columns = zip(scores.T, labels.positives.T, labels.candidates.T, strict=True)
    expected = [
        sk.ndcg_score([truth[mask]], [values[mask]], k=k) if mask.sum() > 1 else 1.0
        for values, truth, mask in columns
        if truth.any()
    ]
    metric = build_metric_at_k(f"NDCG@{k}")
    assert metric.compute(Ranking.from_scores(scores, labels)) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("scores", [[3.0, 2, 2, 2, 2, 1], [1.0] * 6, [6.0, 5, 4, 3, 2, 1]])
def test_recall_and_mrr_are_the_means_over_every_order_of_ties(scores):
    positive = np.array([0, 1, 1, 0, 0, 1], dtype=bool)
    hits = [positive[sorted(p, key=lambda i: -scores[i])] for p in itertools.permutations(range(6))]
    ranking = Ranking(np.array(scores), positive)
    assert METRICS["mrr"].compute(ranking) == pytest.approx(
        np.mean([1 / (h.argmax() + 1) for h in hits])
    )
    recall = build_metric_at_k("recall_at_3").compute(ranking)
    assert recall == pytest.approx(np.mean([h[:3].sum() / 3 for h in hits]))


@pytest.mark.slow
@given(cases(), st.sampled_from([None, -9.0, -1.0, 0.5, 5000.0]))
def test_classification_metrics_equal_scikit_learn(case, threshold):
    scores, labels = case
    if threshold is None:
        scores = scores + np.random.default_rng(0).random(scores.shape) / 2
    ranking = Ranking.from_scores(scores, labels, threshold)
    cutoff = np.sort(ranking.scores)[-ranking.positives] if threshold is None else threshold
    truth, predicted = ranking.positive, ranking.scores >= cutoff
    precision, recall, f1, _ = sk.precision_recall_fscore_support(
        truth, predicted, average="binary", zero_division=0
    )
    expected = [
        sk.accuracy_score(truth, predicted),
        precision,
        recall,
        f1,
        sk.matthews_corrcoef(truth, predicted),
    ]
    assert [METRICS[name].compute(ranking) for name in CLASSIFICATION_METRICS] == pytest.approx(
        expected, abs=1e-12
    )
