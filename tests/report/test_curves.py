import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from mdabench import Ranking
from mdabench.report.curves import (
    POINT_COUNT,
    average_curves,
    compute_pairwise_roc,
    compute_precision_recall,
    compute_roc,
)

ORACLES = [(compute_precision_recall, average_precision_score), (compute_roc, roc_auc_score)]


def sample_scores(seed, strength=1, decimals=6):
    rng = np.random.default_rng(seed)
    positive = rng.random(20_000) < 0.1
    return (rng.normal(size=len(positive)) + strength * positive).round(decimals), positive


@pytest.mark.parametrize("decimals", [-2, 0, 6], ids=["constant", "tied", "distinct"])
@pytest.mark.parametrize(("compute_curve", "oracle"), ORACLES)
def test_area_under_points_equals_metric(decimals, compute_curve, oracle):
    scores, positive = sample_scores(0, decimals=decimals)
    x, y, area = compute_curve(Ranking(scores, positive))
    assert len(x) == POINT_COUNT
    assert area == pytest.approx(oracle(positive, scores))
    assert np.trapezoid(y, x) == pytest.approx(area, abs=0.002)


@pytest.mark.parametrize(("compute_curve", "oracle"), ORACLES)
def test_area_under_mean_curve_equals_mean_metric(compute_curve, oracle):
    samples = [sample_scores(strength, strength) for strength in range(4)]
    x, y, area = average_curves([compute_curve(Ranking(*sample)) for sample in samples])
    assert area == pytest.approx(np.mean([oracle(*sample[::-1]) for sample in samples]))
    assert np.trapezoid(y, x) == pytest.approx(area, abs=0.002)


def test_area_under_pairwise_roc_equals_mean_auroc():
    aurocs = np.array([1, 0.9, 0.9, np.nan, 0.35, 0])
    x, y, area = compute_pairwise_roc(aurocs)
    assert area == pytest.approx(np.nanmean(aurocs))
    assert np.trapezoid(y, x) == pytest.approx(area, abs=0.001)
