import math

import pytest
from scipy import stats

from mdabench.evaluation.student_t import compute_critical_value, compute_two_sided_p

DEGREES = [1, 1.01, 1.5, 2, 3.7, 15, 120.3, 5000, math.inf]


@pytest.mark.parametrize("degrees", DEGREES)
def test_p_equals_scipy(degrees):
    values = [0, 1e-6, 0.3, 1.96, 5, 30, 1e4, math.inf]
    actual = [compute_two_sided_p(t, degrees) for t in values]
    assert actual == pytest.approx(2 * stats.t.sf(values, degrees), rel=1e-9, abs=1e-300)
    assert actual[0] == 1


@pytest.mark.parametrize("degrees", DEGREES)
@pytest.mark.parametrize("p", [0.05, 0.001])
def test_critical_value_equals_scipy(p, degrees):
    expected = stats.t.isf(p / 2, degrees)
    assert compute_critical_value(p, degrees) == pytest.approx(expected, rel=1e-10)


def test_undefined_input_gives_nan():
    assert math.isnan(compute_two_sided_p(0, math.nan))
    assert math.isnan(compute_two_sided_p(math.nan, 3))
    assert math.isnan(compute_critical_value(0.05, math.nan))
