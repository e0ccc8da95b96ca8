import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from mdabench import LabelSet, Ranking
from mdabench.evaluation.intervals import Estimate, Resampler, compare_estimates, correct_p_values

NAMES = [f"disease {number:02}" for number in range(12)]


def build_case(levels, shape=(20, 12), prevalence=0.15, seed=0):
    rng = np.random.default_rng(seed)
    positives = rng.random(shape) < prevalence
    scores = np.round((rng.random(shape) + 0.3 * positives) * levels)
    return scores, LabelSet(positives, np.ones(shape, dtype=bool))


def compute_jackknife_variance(scores, positives, measure):
    variance = 0.0
    for axis in (0, 1):
        subsets = (
            (np.delete(m, i, axis).ravel() for m in (positives, scores))
            for i in range(scores.shape[axis])
        )
        values = [measure(*subset) for subset in subsets]
        variance += (len(values) - 1) * np.var(values)
    return variance


@pytest.mark.parametrize("levels", [4, 100_000])
def test_variance_equals_the_literal_two_way_jackknife(levels):
    scores, labels = build_case(levels)
    deviations = Resampler.from_labels(NAMES, labels).compute_area_deviations(
        Ranking.from_scores(scores, labels)
    )
    measures = average_precision_score, roc_auc_score
    expected = [compute_jackknife_variance(scores, labels.positives, m) for m in measures]
    assert (deviations**2).sum(axis=1) == pytest.approx(expected)


def test_variance_from_binned_thresholds_is_near_the_exact_one():
    scores, labels = build_case(1e6, (150, 40), 0.3)
    resampler = Resampler.from_labels([f"disease {n}" for n in range(40)], labels)
    measure = lambda truth, values: Ranking(values, truth).average_precision()  # noqa: E731
    exact = compute_jackknife_variance(scores, labels.positives, measure)
    assert resampler.estimate_auprc(
        Ranking.from_scores(scores, labels)
    ).error ** 2 == pytest.approx(exact, rel=0.03)


def test_any_metric_gets_the_same_jackknife_when_groups_are_single_units():
    scores, labels = build_case(1000, (14, 12), 0.4)
    resampler, ranking = Resampler.from_labels(NAMES, labels), Ranking.from_scores(scores, labels)
    general = resampler.estimate_metric(ranking, Ranking.average_precision)
    assert general.interval == pytest.approx(resampler.estimate_auprc(ranking).interval)


def test_synonymous_columns_are_one_unit_and_untested_columns_none():
    candidates = np.array([[1, 1, 1, 1, 0]] * 2, dtype=bool)
    names = ["Glioma", "Asthma", "glioma_", "Gout", "Acne"]
    units = Resampler.from_labels(names, LabelSet(candidates, candidates)).diseases
    assert units.indices[0] == units.indices[2]
    assert sorted(units.positives) == [2, 2, 4]


def test_interval_and_p_follow_students_t():
    estimate = Estimate(0.03, np.full(100, 0.001), 7)
    concentrated = Estimate(0.03, np.array([0.005, -0.005] * 2 + [0] * 96), 7)
    assert concentrated.p_value == pytest.approx(2 * stats.t.sf(3, 4))
    assert estimate.p_value == pytest.approx(2 * stats.t.sf(3, 7))
    assert estimate.interval == pytest.approx(stats.t.interval(0.95, 7, 0.03, 0.01))
    assert (estimate - estimate).p_value == 1
    assert 0 < Estimate(0.01, estimate.deviations, 7).bounded_interval[0] < 0.01


@pytest.mark.parametrize("cells", [np.s_[0, 0], np.s_[:15, :2], np.s_[:2, :]])
def test_too_few_positives_give_no_verdict(cells):
    positives = np.zeros((20, 12), dtype=bool)
    positives[cells] = True
    labels = LabelSet(positives, np.ones_like(positives))
    estimate = Resampler.from_labels(NAMES, labels).estimate_auprc
    perfect, noise = (
        estimate(Ranking.from_scores(s, labels)) for s in (positives * 1.0, build_case(99)[0])
    )
    result = compare_estimates({"perfect": perfect - noise}).iloc[0]
    assert result["difference"] > 0.5 and result["verdict"] == "too few" and np.isnan(result["low"])


def test_equal_predictors_with_noise_by_mirna_are_rarely_told_apart():
    rng = np.random.default_rng(0)
    rates = np.outer(rng.lognormal(0, 1, 120), rng.lognormal(0, 0.7, 60))
    positives = rng.random(rates.shape) < 0.04 * rates
    labels = LabelSet(positives, np.ones_like(positives))
    estimate = Resampler.from_labels([f"disease {n}" for n in range(60)], labels).estimate_auprc
    estimates = [
        estimate(Ranking.from_scores(rates * rng.lognormal(0, 0.5, (120, 1)), labels))
        for _ in range(120)
    ]
    assert (
        sum((a - b).p_value < 0.05 for a, b in zip(estimates[::2], estimates[1::2], strict=True))
        <= 6
    )


def test_holm_correction():
    expected = [0.06, 0.06, np.nan, 0.02, 0.9]
    assert correct_p_values([0.03, 0.02, np.nan, 0.005, 0.9]) == pytest.approx(
        expected, nan_ok=True
    )
