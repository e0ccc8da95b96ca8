import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import mdabench
from mdabench_foresight.inputs import Reports
from mdabench_foresight.training import (
    CUTOFF_AGES,
    HORIZON_YEARS,
    fit_logistic_regression,
    generate_causal_samples,
    generate_report_samples,
)


@pytest.fixture(scope="module")
def reports():
    dataset = mdabench.load_dataset("demo[mirnas=250,diseases=200]")
    return Reports.from_evidence(dataset.evidence, list(dataset.mirnas), list(dataset.diseases))


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(400, 3))
    return design, design @ [1, -2, 0] + rng.logistic(size=400) > 0, rng.uniform(0.5, 3, 400)


def test_fit_matches_scikit_learn_with_zero_priors(problem):
    design, labels, weights = problem
    oracle = LogisticRegression(alpha=4, fit_intercept=False, tol=1e-10)
    expected = oracle.fit(design, labels, weights).coef_[0]
    assert fit_logistic_regression(*problem, np.zeros(3), np.full(3, 4.0)) == pytest.approx(
        expected, abs=1e-3
    )


def test_large_penalty_fixes_weight_at_its_prior(problem):
    fitted = fit_logistic_regression(*problem, np.array([0, 0, 0.7]), np.array([1, 1, 1e7]))
    assert fitted[2] == pytest.approx(0.7, abs=1e-3)
    assert fitted[1] < -1


@pytest.mark.parametrize("generate_samples", [generate_report_samples, generate_causal_samples])
def test_sample_pairs_are_unknown_at_their_cutoff(reports, generate_samples):
    samples = list(generate_samples(reports))
    assert len(samples) == len(CUTOFF_AGES)
    for sample in samples:
        cutoff = reports.ages[len(sample.reports.ages) - 1]
        in_horizon = (reports.ages < cutoff) & (reports.ages >= cutoff - HORIZON_YEARS)
        assert not np.isin(sample.pair_indices, reports.pair_indices[reports.ages >= cutoff]).any()
        assert np.isin(sample.pair_indices[sample.labels], reports.pair_indices[in_horizon]).all()


def test_negative_weights_sum_to_candidate_count(reports):
    sample = next(generate_report_samples(reports))
    is_known = sample.reports.sum_by_pair() > 0
    candidate_count = is_known.any(axis=1).sum() * is_known.any(axis=0).sum() - is_known.sum()
    assert len(sample.pair_indices) < 0.7 * candidate_count
    assert sample.weights[~sample.labels].sum() == pytest.approx(candidate_count, rel=0.03)
