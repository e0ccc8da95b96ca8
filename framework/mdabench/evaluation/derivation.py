"""Detection of similarity matrices that were computed from a given association matrix."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mdabench.arrays import Mask, Matrix, ratio
from mdabench.similarity import misim

GAUSSIAN = "Gaussian kernel"
#: Two values agree if they differ by no more than rounding to three decimals does.
_TOLERANCE = 7e-4
#: The least share of the informative cells, and the least number, that must agree exactly.
_MIN_SHARE, _MIN_CELLS = 0.01, 12
#: How many times more cells must agree than do after shuffling the similarities.
_MIN_ENRICHMENT = 4
#: The least share of the variance, left by the other known matrices, that a formula must explain.
_MIN_EXPLAINED = 0.75
_RATES = 2.0 ** np.arange(-6, 4.1, 0.5)
_MAX_CELLS, _TRIAL_COUNT, _TRIAL_CELLS = 40_000, 400, 2000


class Derivation(NamedTuple):
    """A formula that reproduces a similarity matrix from the associations."""

    formula: str
    #: The share of the cells that it reproduces exactly, or of the variance that it explains.
    share: float
    exact: bool
    #: The formula's factor, the Gaussian kernel's rate, and the similarity that MISIM is built on.
    factor: float = 1.0
    rate: float = 0.0
    partner: Matrix | None = None

    def __str__(self) -> str:
        measure = (
            "reproduces {:.0%} of its cells" if self.exact else "explains {:.0%} of its variance"
        )
        return f"the {self.formula} {measure.format(self.share)}"


def detect_derivation(
    similarity: Matrix,
    profiles: Mask,
    partner_similarities: Sequence[Matrix] = (),
    others: Sequence[Matrix] = (),
    training_profiles: Mask | None = None,
) -> Derivation | None:
    """Test whether a similarity was computed from association profiles.

    A formula matches if it reproduces a part of the cells exactly, up to a factor and a bandwidth,
    as in a masked mixture; or if it explains most of the variance, as in an averaged one.

    Args:
        similarity: A square matrix, with NaN for unknown cells.
        profiles: The associations, with a row for each row of `similarity`.
        partner_similarities: Similarities between the columns of `profiles`, for MISIM.
        others: Matrices that `similarity` may have been averaged with.
        training_profiles: If given, a formula must fit `profiles` better than it fits these.

    Returns:
        The best match, or None.
    """
    rng = np.random.default_rng(0)
    has_pairs = profiles.any(axis=1)
    valid = np.triu(np.isfinite(similarity) & has_pairs & has_pairs[:, None], k=1)
    cells = np.flatnonzero(valid)
    cells = rng.choice(cells, min(len(cells), _MAX_CELLS), replace=False)
    values = similarity.take(cells).astype(float)
    if len(cells) < _MIN_CELLS or not np.ptp(values):
        return None
    covariates = [np.nan_to_num(other.take(cells)) for other in others]

    def match_formulas(associations: Mask) -> list[Derivation]:
        formulas = _compute_formulas(associations.astype(float), partner_similarities)
        return [
            _match_formula(name, matrix.take(cells), values, covariates)._replace(partner=partner)
            for name, matrix, partner in formulas
        ]

    matches = match_formulas(profiles)
    if training_profiles is not None and any(match.share for match in matches):
        baseline = max(map(_get_strength, match_formulas(training_profiles)))
        matches = [match for match in matches if _get_strength(match) > baseline]
    return max((match for match in matches if match.share), key=_get_strength, default=None)


def rebuild_similarity(
    similarity: Matrix, derivation: Derivation, profiles: Mask, training: Mask
) -> Matrix:
    """Return `similarity` with its part from `profiles` computed from `training` instead."""
    partners = [] if derivation.partner is None else [derivation.partner]
    full, rebuilt = (
        next(
            x
            for name, x, _ in _compute_formulas(pairs * 1.0, partners)
            if name == derivation.formula
        )
        for pairs in (profiles, training)
    )
    if derivation.formula == GAUSSIAN:
        full, rebuilt = np.exp(-derivation.rate * full), np.exp(-derivation.rate * rebuilt)
    weights = np.full(similarity.shape, derivation.factor)
    others = np.abs(similarity - derivation.factor * full) > 3 * _TOLERANCE
    if derivation.exact and others.sum() > _MIN_CELLS and np.ptp(full[others]):
        # The remaining cells hold another matrix, possibly averaged with the formula.
        weights[others] = np.clip(np.polyfit(full[others], similarity[others], 1)[0], 0, 1)
    return similarity + weights * (rebuilt - full)


def _get_strength(match: Derivation) -> tuple[int, float]:
    """Rank matches. In an average with a discrete matrix, a few cells can be exact by accident."""
    if match.exact:
        return 3 if match.share >= 0.5 else 1, match.share
    return 2 if match.share > 0.98 else 0, match.share


def _compute_formulas(
    profiles: Matrix, partner_similarities: Sequence[Matrix]
) -> Iterator[tuple[str, Matrix, Matrix | None]]:
    """Yield each formula's matrix. For the Gaussian kernel it is the scaled squared distance."""
    shared = profiles @ profiles.T
    degrees = shared.diagonal()
    sums = degrees[:, None] + degrees
    yield GAUSSIAN, (sums - 2 * shared) / (degrees.mean() or 1.0), None
    yield "cosine similarity", ratio(shared, np.sqrt(np.outer(degrees, degrees))), None
    yield "Jaccard similarity", ratio(shared, sums - shared), None
    yield "Dice similarity", ratio(2 * shared, sums), None
    for partner_similarity in partner_similarities:
        yield "MISIM", misim(profiles, np.nan_to_num(partner_similarity)), partner_similarity


def _match_formula(name: str, x: Matrix, values: Matrix, covariates: list[Matrix]) -> Derivation:
    """Return how well the formula's values `x` give `values`; a share of 0 if they do not."""
    matches = _match_exactly(name, x, values), _fit_formula(name, x, values, covariates)
    return max(matches, key=_get_strength)


def _fit_formula(name: str, x: Matrix, values: Matrix, covariates: list[Matrix]) -> Derivation:
    """Return the least-squares fit of the formula to what `covariates` leave of `values`."""
    curves = [np.exp(-rate * x) for rate in _RATES] if name == GAUSSIAN else [x]
    basis = np.linalg.svd(np.column_stack([np.ones(len(x)), *covariates]), full_matrices=False)
    vectors = basis.U[:, 1e-9 * basis.S[0] < basis.S]
    centered = np.array([values, *curves])
    centered -= centered @ vectors @ vectors.T
    norms = np.linalg.norm(centered, axis=1)
    # What the covariates leave may be rounding noise, and few cells can correlate by chance.
    if norms[0] < _TOLERANCE * len(x) ** 0.5 or len(x) < 4 * _MIN_CELLS:
        return Derivation(name, 0.0, exact=False)
    correlations = ratio(centered[1:] @ centered[0], norms[1:] * norms[0]).clip(min=0)
    best = int(correlations.argmax())
    share, factor = correlations[best] ** 2, correlations[best] * norms[0] / (norms[best + 1] or 1)
    return Derivation(name, float(share * (share >= _MIN_EXPLAINED)), False, factor, _RATES[best])


def _match_exactly(name: str, x: Matrix, values: Matrix) -> Derivation:
    """Return the best curve through sampled cells; with a share of 0 if it may be an accident."""
    is_exponential = name == GAUSSIAN
    informative = (values > 10 * _TOLERANCE) & (values < 1 - _TOLERANCE) & (x > 0)
    x, values, rng = x[informative], values[informative], np.random.default_rng(0)
    if len(x) < _MIN_CELLS:
        return Derivation(name, 0.0, exact=False)
    first, second = rng.integers(len(x), size=(2, _TRIAL_COUNT))
    if is_exponential:
        # Curves factor * exp(-rate * x): through two cells, or through one with a usual factor.
        rates = ratio(np.log(values[first] / values[second]), x[second] - x[first]).clip(0, 64)
        factors = values[first] * np.exp(np.minimum(rates * x[first], 50))
        usual = np.resize([1.0, 0.5], _TRIAL_COUNT)
        rates = np.hstack([rates, (np.log(usual / values[first]) / x[first]).clip(min=0)])
        factors = np.hstack([factors, usual])
    else:
        factors = values[first] / x[first]
        rates = np.zeros_like(factors)

    def compute_curves(trials: np.ndarray, points: Matrix) -> Matrix:
        shapes = np.exp(-np.outer(rates[trials], points)) if is_exponential else points[None]
        return factors[trials, None] * shapes

    curves = compute_curves(np.arange(len(rates)), x[:_TRIAL_CELLS])
    sample = values[:_TRIAL_CELLS]
    counts, chance = (
        (np.abs(curves - v) <= _TOLERANCE).sum(axis=1) for v in (sample, sample[::-1])
    )
    best = np.argsort(counts - _MIN_ENRICHMENT * chance)[-1:]
    (curve,) = compute_curves(best, x)
    agrees = np.abs(curve - values) <= _TOLERANCE
    ordered = np.sort(values)
    expected = (
        ordered.searchsorted(curve + _TOLERANCE) - ordered.searchsorted(curve - _TOLERANCE)
    ).mean()
    # Agreement at one or two values says nothing about the curve, so they are not counted.
    frequencies = np.sort(np.unique(x[agrees].round(9), return_counts=True)[1])
    is_significant = frequencies[:-2].sum() >= max(_MIN_CELLS, _MIN_SHARE * len(x))
    is_enriched = agrees.sum() >= _MIN_ENRICHMENT * expected or agrees.mean() > 0.9
    share = float(agrees.mean()) * bool(is_significant and is_enriched)
    return Derivation(name, share, bool(share), float(factors[best][0]), float(rates[best][0]))
