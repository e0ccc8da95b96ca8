"""Results on `hmdd2`, for the methods whose authors published no scores.

Each auprc comes from a separate, literal program of the same equations. The three scores are this
package's own, and detect changes that leave the auprc unchanged.
"""

import pytest

import mdabench

PAIRS = [
    ("hsa-mir-21", "Abortion, Habitual"),
    ("hsa-mir-16", "Lung Neoplasms"),
    ("hsa-mir-200b", "Esophageal Neoplasms"),
]
EXPECTED = {
    "bnpmda": (0.203, [0.13751, 3.5186, 2.0549]),
    "cnmda-like": (0.115, [0.00076131, 0.0002764, 0.00022227]),
    "drmda": (0.174, [-0.11272, 2.1597, 2.0492]),
    "ease[ridge=30]": (0.174, [-0.0035972, 0.38185, 0.3643]),
    "egbmmda": (0.189, [0.37733, 0.97073, 0.97234]),
    "gimda": (0.206, [1.0298, 1.3608, 1.1753]),
    "hlpmda": (0.230, [0.0062778, 0.03517, 0.028134]),
    "hnmda-like": (0.152, [-0.15026, 0.41842, 0.48271]),
    "lrsslmda-like": (0.230, [0.1282, 0.50837, 0.30936]),
    "midp": (0.099, [0.0011542, 0.0016973, 0.0017739]),
    "mirai": (0.082, [0.026012, 0.061668, 0.068508]),
    "nrlmfmda-like": (0.176, [0.043299, 0.42102, 0.62225]),
    "rknnmda-like": (0.169, [2.861e-05, 1.2573, 1.7381]),
    "similarity-average": (0.230, [0.10855, 0.41783, 0.29739]),
    "sscmda-like": (0.201, [-0.0067865, 0.22563, 0.4073]),
    "tlhnmda": (0.151, [0.0028407, 0.15543, 0.062359]),
}
#: The other program drew other random numbers, or broke ties between neighbors by index. Its
#: DRMDA took the same number of steps with batches of 128.
AUPRC_TOLERANCES = {"drmda": 0.01, "egbmmda": 0.01, "rknnmda-like": 0.005}
#: The processor's rounding can move a tree's split, or the sign of a singular vector.
SCORE_TOLERANCES = {"drmda": 0.05, "egbmmda": 0.1, "hnmda-like": 0.02, "nrlmfmda-like": 0.01}


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize("label", EXPECTED)
def test_auprc_and_scores_match_pinned_values(hmdd2, label):
    predictor = mdabench.Registry().predictors.configure_item(label)
    scores = predictor.predict(mdabench.training_data(hmdd2))
    expected_auprc, expected_scores = EXPECTED[label]
    auprc = mdabench.Ranking.from_scores(scores, hmdd2.labels["all"]).average_precision()
    assert auprc == pytest.approx(expected_auprc, abs=AUPRC_TOLERANCES.get(label, 0.001))
    actual = [scores[hmdd2.mirnas.index(m), hmdd2.diseases.index(d)] for m, d in PAIRS]
    assert actual == pytest.approx(expected_scores, rel=1e-3, abs=SCORE_TOLERANCES.get(label, 0))
