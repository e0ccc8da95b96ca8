"""Training samples from inside the training data, and the logistic regression on them."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy.special import expit

from mdabench import Indices, Mask, Matrix
from mdabench_foresight.features import Feature, compute_study_rate
from mdabench_foresight.inputs import DISEASE_AXIS, MIRNA_AXIS, Reports

#: The age of each inner cutoff, and the length of the label window after it, in years.
CUTOFF_AGES, HORIZON_YEARS = (0.5, 1.0, 1.5, 2.0, 2.5), 1.5
#: The expected number of sampled negatives at each cutoff.
NEGATIVE_COUNT = 20_000
#: The number of inner folds of hidden pairs, and the expected negatives in each.
HIDDEN_FOLDS, HIDDEN_NEGATIVE_COUNT = 10, 8000
MAX_NEWTON_STEPS = 50


class TrainingSample(NamedTuple):
    """Labeled pairs that are absent from `reports`."""

    reports: Reports
    pair_indices: Indices
    labels: Mask
    weights: Matrix


def generate_report_samples(reports: Reports) -> Iterator[TrainingSample]:
    """Yield samples labeled by whether a pair was reported. Each paper has a total weight of 1."""
    rng = np.random.default_rng(0)
    for past, is_candidate, is_new in _generate_cutoffs(reports):
        positives, first_indices = np.unique(reports.pair_indices[is_new], return_index=True)
        is_candidate[positives] = False
        rates = compute_study_rate(past, MIRNA_AXIS) * compute_study_rate(past, DISEASE_AXIS)
        if is_candidate.any():
            weights = reports.shares[is_new][first_indices]
            yield _add_negatives(
                past, positives, weights, rates.ravel() * is_candidate, NEGATIVE_COUNT, rng
            )


def generate_hidden_samples(reports: Reports, task: str) -> Iterator[TrainingSample]:
    """Yield samples that hide each tenth of the pairs, diseases or miRNAs, as `task` does."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices(reports.shape).reshape(2, -1)
    whole_axis = {"new-mirna": rows, "new-disease": columns}.get(task)
    units = np.arange(len(rows)) if whole_axis is None else whole_axis
    is_known = reports.associations.ravel() > 0
    known_units = rng.permutation(np.unique(units[is_known]))
    for hidden_units in np.array_split(known_units, min(HIDDEN_FOLDS, len(known_units))):
        is_hidden = np.isin(units, hidden_units)
        is_negative = ~is_known if whole_axis is None else ~is_known & is_hidden
        if len(hidden_units) < len(known_units) and is_negative.any():
            visible = reports.select_reports(~is_hidden[reports.pair_indices])
            degrees = np.outer(*(visible.associations.sum(axis) + 0.5 for axis in (1, 0))).ravel()
            positives = np.flatnonzero(is_hidden & is_known)
            yield _add_negatives(
                visible,
                positives,
                np.ones(len(positives)),
                degrees * is_negative,
                HIDDEN_NEGATIVE_COUNT,
                rng,
            )


def _add_negatives(
    reports: Reports,
    positives: Indices,
    weights: Matrix,
    popularity: Matrix,
    count: int,
    rng: np.random.Generator,
) -> TrainingSample:
    """Draw negatives by importance sampling, since popular pairs decide the top of a ranking."""
    proposal = np.sqrt(popularity)
    probabilities = np.minimum(1, proposal * (count / proposal.sum()))
    negatives = np.flatnonzero(rng.random(len(probabilities)) < probabilities)
    return TrainingSample(
        reports,
        np.concatenate([positives, negatives]),
        np.arange(len(positives) + len(negatives)) < len(positives),
        np.concatenate([weights, 1 / probabilities[negatives]]),
    )


def generate_causal_samples(reports: Reports) -> Iterator[TrainingSample]:
    """Yield samples of newly reported pairs, labeled by whether their evidence is causal."""
    for past, _, is_new in _generate_cutoffs(reports):
        pair_indices = np.unique(reports.pair_indices[is_new])
        labels = np.isin(pair_indices, reports.pair_indices[is_new & reports.is_causal])
        if 0 < labels.sum() < len(labels):
            yield TrainingSample(past, pair_indices, labels, np.ones(len(labels)))


def _generate_cutoffs(reports: Reports) -> Iterator[tuple[Reports, Mask, Mask]]:
    """Yield each cutoff's past reports, its candidate pairs, and the later reports on those."""
    ages = reports.ages
    for cutoff in sorted({ages[ages >= age].min() for age in CUTOFF_AGES if ages.max() >= age}):
        past = reports.select_reports(ages >= cutoff)
        is_known = past.sum_by_pair() > 0
        is_candidate = (~is_known & np.outer(is_known.any(axis=1), is_known.any(axis=0))).ravel()
        is_new = (ages >= cutoff - HORIZON_YEARS) & is_candidate[reports.pair_indices]
        if is_new.any():
            yield past, is_candidate, is_new


def predict_probabilities(
    reports: Reports,
    generate_features: Callable[[Reports], Iterable[Feature]],
    samples: Iterable[TrainingSample],
    standardize: bool = False,
) -> Matrix:
    """Fit the feature weights on `samples`, and apply them to the features of `reports`.

    Each sample has its own intercept, since the literature grows. Without samples, the prior
    weights apply. Features are generated lazily, so only one matrix of them is in memory.
    `standardize` scales each penalty by its feature's variance among the positives.
    """
    samples = list(samples)
    if not samples:
        log_odds = np.zeros(reports.shape)
        for feature in generate_features(reports):
            log_odds += feature.prior * feature.values
        # The priors have no intercept, and the best pairs would all round to a probability of 1.
        return expit(log_odds - log_odds.max())
    blocks = []
    for sample in samples:
        indices = np.unravel_index(sample.pair_indices, reports.shape)
        columns, priors, penalties = zip(
            *(
                (np.broadcast_to(values, reports.shape)[indices], prior, penalty)
                for _, values, prior, penalty in generate_features(sample.reports)
            ),
            strict=True,
        )
        blocks.append(np.column_stack(columns))
    intercepts = np.repeat(np.eye(len(samples)), [len(block) for block in blocks], axis=0)
    design, labels = np.vstack(blocks), np.concatenate([sample.labels for sample in samples])
    scales = design[labels].var(axis=0) + 0.01 if standardize else 1
    coefficients = fit_logistic_regression(
        np.hstack([design, intercepts]),
        labels,
        np.concatenate([sample.weights for sample in samples]),
        np.pad(np.array(priors, dtype=float), (0, len(samples))),
        np.pad(np.multiply(penalties, scales), (0, len(samples))) + 1e-3,
    )
    log_odds = np.full(reports.shape, coefficients[len(priors) :].mean())
    for feature, weight in zip(generate_features(reports), coefficients.tolist(), strict=False):
        log_odds += weight * feature.values
    return expit(log_odds)


def fit_logistic_regression(
    design: Matrix, labels: Mask, weights: Matrix, priors: Matrix, penalties: Matrix
) -> Matrix:
    """Fit by Newton's method; scikit-learn has neither prior means nor per-feature penalties."""

    def compute_loss(coefficients: Matrix) -> float:
        log_odds = design @ coefficients
        penalty = penalties @ (coefficients - priors) ** 2 / 2
        return float(weights @ (np.logaddexp(0, log_odds) - labels * log_odds) + penalty)

    # NumPy scales long columns several times faster than short rows.
    design = np.asfortranarray(design)
    coefficients, scaled = np.zeros(len(priors)), np.empty_like(design)
    loss = compute_loss(coefficients)
    for _ in range(MAX_NEWTON_STEPS):
        predicted = expit(design @ coefficients)
        gradient = design.T @ (weights * (predicted - labels)) + penalties * (coefficients - priors)
        np.multiply(design, np.sqrt(weights * predicted * (1 - predicted))[:, None], out=scaled)
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalties), gradient)
        if gradient @ step < 1e-6:
            break
        while (next_loss := compute_loss(coefficients - step)) > loss:
            step /= 2
        coefficients, loss = coefficients - step, next_loss
    return coefficients
