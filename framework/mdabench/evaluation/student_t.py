"""Student's t distribution. Importing SciPy's would add a quarter to the time of a cached run."""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

# Tanh-sinh quadrature on [0, 1]. Its nodes are densest at the ends, where the integrand is steep.
_STEPS = np.linspace(-3.25, 3.25, 417)
_NODES = 1 / (1 + np.exp(-np.pi * np.sinh(_STEPS)))
_WEIGHTS = (_STEPS[1] - _STEPS[0]) * np.pi * np.cosh(_STEPS) * _NODES * _NODES[::-1]
#: Newton's method converges quadratically, so the error after such a relative step is negligible.
_TOLERANCE = 1e-8


def compute_two_sided_p(t: float, degrees: float) -> float:
    """Return P(|T| >= `t`), for `t` >= 0 and at least 1 degree of freedom; NaN if either is NaN."""
    if degrees == math.inf:
        return math.erfc(t / math.sqrt(2))
    angle = math.atan2(math.sqrt(degrees), t)
    return _integrate_sine_power(angle, degrees) / _compute_total(degrees)


def compute_critical_value(p: float, degrees: float) -> float:
    """Return the t whose two-sided p is `p`; NaN if `degrees` is NaN."""
    t, step = NormalDist().inv_cdf(1 - p / 2), math.inf
    if degrees == math.inf:
        return t
    total = _compute_total(degrees)
    # The p is convex in t, so Newton's method approaches the root from below.
    while step > _TOLERANCE * t:
        density = (1 + t * t / degrees) ** (-(degrees + 1) / 2) / math.sqrt(degrees)
        step = (compute_two_sided_p(t, degrees) - p) * total / density
        t += step
    return t


@lru_cache
def _compute_total(degrees: float) -> float:
    return _integrate_sine_power(math.pi / 2, degrees)


def _integrate_sine_power(limit: float, degrees: float) -> float:
    """Integrate the density, up to a constant factor, over the angle arctan(sqrt(degrees) / t)."""
    return limit * float(_WEIGHTS @ np.sin(limit * _NODES) ** (degrees - 1))
