"""Results on `hmdd2`: independent auprc values, and pinned scores, which detect smaller changes."""

from functools import cache

import pytest

import mdabench

pytestmark = [pytest.mark.real_data, pytest.mark.slow]

#: The auprc of a separate, literal program of the same equations, and its tolerance. That of snmda
#: is from its authors' stored coefficients. The systems of llcmda are nearly singular.
REFERENCE_AUPRC = {
    "blharmda": (0.212, 0.001),
    "grmda": (0.131, 0.005),
    "hamda": (0.203, 0.001),
    "icfmda": (0.229, 0.001),
    "imcmda": (0.167, 0.005),
    "l1-norm": (0.192, 0.005),
    "lfemda[mirna_input=functional]": (0.204, 0.005),
    "llcmda": (0.227, 0.003),
    "lplns": (0.199, 0.001),
    "mclpmda": (0.218, 0.005),
    "mcmda": (0.140, 0.005),
    "merwmda": (0.201, 0.001),
    "mkrmda": (0.202, 0.005),
    "ndamda-like": (0.214, 0.001),
    "pbmda": (0.202, 0.001),
    "sacmda": (0.203, 0.001),
    "snmda": (0.226, 0.01),
    "snmfmda": (0.197, 0.005),
}
PAIRS = [
    ("hsa-mir-21", "Abortion, Habitual"),
    ("hsa-mir-16", "Lung Neoplasms"),
    ("hsa-mir-200b", "Esophageal Neoplasms"),
    ("hsa-mir-18a", "Prostatic Neoplasms"),
]
#: This package's own scores of PAIRS, in a run with the default seed.
PINNED_SCORES = {
    "blharmda": [0.08742066, 0.575956, 0.3653153, 0.5024226],
    "grmda": [-0.0728344, 0.5789392, 0.8314606, 0.2504915],
    "hamda": [0.006153507, 0.2135792, 0.1559176, 0.2473852],
    "hdmp": [0, 11.76379, 8.759476, 8.292921],
    "hgimda": [0.006017257, 0.03530252, 0.04056126, 0.0366613],
    "icfmda": [0.0007842842, 0.004739594, 0.003851453, 0.004592683],
    "imcmda": [0.03586731, 0.4357841, 0.2734938, 0.2773809],
    "l1-norm": [0.06818235, 0.2817428, 0.1766355, 0.239863],
    "lfemda": [0.009233906, 0.4779646, 0.4015131, 0.3891804],
    "llcmda": [0.2696199, 0.6649516, 0.4380437, 0.642555],
    "lplns": [0.009012769, 0.3206996, 0.241465, 0.2043521],
    "maxflow": [673, 6.801989e07, 2.54638e07, 1.241982e07],
    "mclpmda": [0.005702735, 0.01997096, 0.01268881, 0.0184025],
    "mcmda": [0.7296962, 0.939734, 1.021174, 0.9568094],
    "mdhgi": [0.004007226, 0.2362524, 0.3332449, 0.2269933],
    "merwmda": [0.00180902, 0.001805355, 0.001639967, 0.001749083],
    "mkrmda": [0.02632519, 0.420897, 0.4621336, 0.385661],
    "ndamda-like": [0.218232, 0.875, 0.7604167, 0.5784314],
    "nsemda": [0.820416, 1.085097, 1.089945, 1.084313],
    "pbmda": [74.53387, 1642.632, 856.9296, 1362.088],
    "rfmda": [0.8672723, 1, 1, 1],
    "rlsmda": [0.004421998, 0.2693288, 0.508585, 0.4614099],
    "rwbrmda": [0.03228166, 0.8776779, 0.4211179, 0.9427566],
    "rwrmda": [0.0003660554, 0.0004587285, 0.0005187774, 0.0005261905],
    "sacmda": [0.02795546, 0.5411337, 0.3630925, 0.5331742],
    "snmda": [0.1533228, 0.3682467, 0.2656882, 0.3429757],
    "snmfmda": [-0.01648529, 0.4873071, 0.6395563, 0.5564091],
    "wbsmda": [0.7069766, 0.9695204, 1.415477, 0.3092076],
}
#: The seed that such a run derives for each stochastic method.
SEEDS = {"imcmda": 1076791570, "lfemda": 186875958, "nsemda": 851145068, "rfmda": 766461567}
#: Absolute tolerances where single precision or ill-conditioning exposes the processor's rounding.
SCORE_TOLERANCES = {
    "imcmda": 5e-4,
    "l1-norm": 1e-4,
    "llcmda": 1e-4,
    "mcmda": 1e-4,
    "mdhgi": 5e-5,
    "nsemda": 5e-3,
    "snmda": 1e-3,
    "snmfmda": 1e-3,
}


@pytest.fixture(scope="module")
def predict_scores(hmdd2):
    data, predictors = mdabench.training_data(hmdd2), mdabench.Registry().predictors

    @cache
    def predict_once(label):
        return predictors.configure_item(label).predict(data.for_task(SEEDS.get(label, 0)))

    return predict_once


@pytest.mark.parametrize("label", REFERENCE_AUPRC)
def test_auprc_matches_the_reference_program(hmdd2, predict_scores, label):
    expected, tolerance = REFERENCE_AUPRC[label]
    auprc = mdabench.Ranking.from_scores(
        predict_scores(label), hmdd2.labels["all"]
    ).average_precision()
    assert auprc == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("name", PINNED_SCORES)
def test_scores_match_the_pinned_values(hmdd2, predict_scores, name):
    scores = predict_scores(name)
    actual = [scores[hmdd2.mirnas.index(m), hmdd2.diseases.index(d)] for m, d in PAIRS]
    tolerance = SCORE_TOLERANCES.get(name, 0)
    assert actual == pytest.approx(PINNED_SCORES[name], rel=1e-5, abs=tolerance)
