import numpy as np
import pytest
from scipy import stats

import mdabench

NORMALIZATIONS = mdabench.Registry().normalizations
SCORES = np.array([3.0, -1.0, 3.0, 0.5, 10.0])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("max-min", (SCORES + 1) / 11),
        ("z-score", stats.zscore(SCORES)),
        ("sigmoid", 1 / (1 + np.exp(-SCORES))),
        ("none", SCORES),
        ("rank", stats.rankdata(SCORES) / 5),
    ],
)
def test_normalization_matches_its_definition(name, expected):
    assert NORMALIZATIONS[name](SCORES) == pytest.approx(expected)


@pytest.mark.parametrize("name", NORMALIZATIONS)
def test_missing_score_takes_the_minimum_first(name):
    assert (
        NORMALIZATIONS[name](np.append(SCORES, np.nan))
        == NORMALIZATIONS[name](np.append(SCORES, -1))
    ).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NORMALIZATIONS)
@pytest.mark.parametrize("scores", [[2.0, 2.0], [np.nan, np.nan], [-1e200, 1e200]])
def test_degenerate_scores_stay_finite(name, scores):
    assert np.isfinite(NORMALIZATIONS[name](np.array(scores))).all()


@pytest.mark.parametrize("compute", [lambda x: x[1:], lambda x: x * np.nan, lambda x: x.missing])
def test_faulty_plugin_is_named(compute):
    with pytest.raises(mdabench.MdabenchError, match="'mine'"):
        mdabench.Normalization("mine", compute)(SCORES)
