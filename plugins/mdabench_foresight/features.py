"""Features of a pair at a cutoff: study rates, support from similar pairs, and causal shares."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

import mdabench
from mdabench import Matrix
from mdabench_foresight.inputs import (
    DISEASE_AXIS,
    MIRNA_AXIS,
    Reports,
    Similarities,
    clear_diagonal,
)

#: The pairs of one disease are correlated, so their effective sample size is small.
RATE_PENALTY = 300.0
#: Support features vary a quarter as much as rate features, so their penalty is lower.
SUPPORT_PENALTY = 10.0
CAUSAL_PENALTY = 150.0
#: The study rate at which a disease counts as half explored.
HALF_EXPLORED_RATE = 10
#: The pseudocount that shrinks a causal share towards that of similar miRNAs or diseases.
CAUSAL_PSEUDOCOUNT = 8


class Feature(NamedTuple):
    """A term of the log-odds. `penalty` shrinks its weight towards `prior`."""

    name: str
    #: Broadcasts to miRNAs x diseases.
    values: Matrix
    prior: float
    penalty: float


def compute_study_rate(reports: Reports, axis: int) -> Matrix:
    """Count the papers of each miRNA or disease, with a half-life of two years."""
    return reports.sum_by_axis(axis, reports.compute_decay(2) * reports.shares) + 0.25


def generate_rate_features(reports: Reports, similarities: Similarities) -> Iterator[Feature]:
    """Yield study rates. The priors give about the geometric mean of the rates of each axis."""
    for axis_name, rates in (
        ("miRNA", _compute_mirna_rates(reports)),
        ("disease", _compute_disease_rates(reports)),
    ):
        for name, values in rates.items():
            yield Feature(f"{axis_name}: {name}", np.log(values), 1.2 / len(rates), RATE_PENALTY)
    mirna_rate, disease_rate = (compute_study_rate(reports, a) for a in (MIRNA_AXIS, DISEASE_AXIS))
    group_rate = similarities.mirna_group @ mirna_rate
    yield Feature("miRNA: papers on its group", np.log1p(group_rate), 0, RATE_PENALTY / 2)
    interaction = (np.log(mirna_rate) - 1) * (np.log(disease_rate) - 1)
    yield Feature("rate interaction", interaction, 0, 4 * RATE_PENALTY)


def _compute_mirna_rates(reports: Reports) -> dict[str, Matrix]:
    def sum_weights(weights: Matrix | mdabench.Mask) -> Matrix:
        return reports.sum_by_axis(MIRNA_AXIS, weights)

    decay, shares = reports.compute_decay, reports.shares
    years_known = np.zeros(reports.shape[MIRNA_AXIS])
    np.maximum.at(years_known, reports.rows, reports.ages)
    return {
        "papers": compute_study_rate(reports, MIRNA_AXIS),
        "recent papers": sum_weights(decay(1) * shares) + 0.25,
        "causal papers": sum_weights(decay(2) * shares * reports.is_causal) + 0.5,
        "known pairs": sum_weights(reports.is_first) + 1,
        "new pairs": sum_weights(reports.is_first * decay(2) * np.sqrt(shares)) + 0.3,
        "breadth": np.sqrt(reports.sum_by_pair(decay(2) * shares)).sum(1, keepdims=True) + 0.3,
        "years known": years_known[:, None] + 0.5,
    }


def _compute_disease_rates(reports: Reports) -> dict[str, Matrix]:
    decay, shares = reports.compute_decay, reports.shares
    return {
        "papers": compute_study_rate(reports, DISEASE_AXIS),
        "recent papers": reports.sum_by_axis(DISEASE_AXIS, decay(1) * shares) + 1,
        "latest papers": reports.sum_by_axis(DISEASE_AXIS, decay(0.4) * shares) + 0.5,
        "new pairs": reports.sum_by_axis(DISEASE_AXIS, reports.is_first * decay(1) * shares) + 0.25,
        "one-pair papers": reports.sum_by_axis(DISEASE_AXIS, decay(2) * (shares == 1)) + 0.5,
    }


def generate_support_features(reports: Reports, similarities: Similarities) -> Iterator[Feature]:
    """Yield the excess of reports on similar pairs over what popularity explains."""
    observed, expected, unexplored = compute_support_terms(reports)

    def build_feature(name: str, actual: Matrix, baseline: Matrix, prior: float = 0) -> Feature:
        return Feature(name, compute_excess(actual, baseline) * unexplored, prior, SUPPORT_PENALTY)

    mesh, names = similarities.disease_mesh, similarities.disease_name**2
    residuals = (observed - expected) / np.sqrt(expected + 0.2)
    profiles = 4 * compute_cosine(residuals.T @ residuals).clip(0) ** 2
    reported, groups = sparse.csr_array(observed), sparse.csr_array(similarities.mirna_group)
    for name, weights, prior in (
        ("MeSH", mesh, 0.5),
        ("name", names, 0.25),
        ("profile", profiles, 0),
    ):
        yield build_feature(f"diseases: {name}", reported @ weights, expected @ weights, prior)
    group_observed, group_expected = groups @ observed, groups @ expected
    yield build_feature("miRNAs: group", group_observed, group_expected)
    papers = 5 * compute_cosine(count_shared_papers(reports), 1)
    yield build_feature("miRNAs: shared papers", papers @ reported, papers @ expected)
    related = mesh**2 + names
    yield build_feature("both axes", groups @ (reported @ related), group_expected @ related)

    # Much-studied diseases turn to obscure miRNAs, and new ones start with the famous miRNAs.
    new_pairs = reports.sum_by_pair(reports.is_first * reports.compute_decay(1.5) * reports.shares)
    log_rate = np.log(compute_study_rate(reports, DISEASE_AXIS))
    kernel = clear_diagonal(np.exp(-((log_rate.T - log_rate) ** 2) / 2))
    disease_shares = mdabench.ratio(new_pairs.sum(axis=0), new_pairs.sum()).astype(np.float32)
    baseline = np.outer(new_pairs.sum(axis=1), disease_shares @ kernel)
    yield build_feature(
        "diseases: study rate", sparse.csr_array(new_pairs) @ kernel + 0.5, baseline + 0.5
    )


def compute_support_terms(reports: Reports) -> tuple[Matrix, Matrix, Matrix]:
    """Return each pair's observed and expected log report weight, and each disease's scale.

    The scale shrinks with a disease's study rate, since its obvious pairs are then known.
    """
    observed = np.log1p(2 * reports.sum_by_pair(reports.compute_decay(4) * np.sqrt(reports.shares)))
    disease_rate = compute_study_rate(reports, DISEASE_AXIS)
    unexplored = np.sqrt(HALF_EXPLORED_RATE / (HALF_EXPLORED_RATE + disease_rate))
    return observed, _fit_popularity_model(observed), unexplored


def compute_excess(observed: Matrix, expected: Matrix) -> Matrix:
    """Return the smoothed log ratio of `observed` to `expected`."""
    return np.log((observed + 0.5) / (expected + 0.5))


def compute_cosine(gram_matrix: Matrix, shrinkage: float = 0) -> Matrix:
    """Return cosine similarities with a zero diagonal; `shrinkage` adds to the squared norms."""
    norms = np.sqrt(gram_matrix.diagonal() + shrinkage + 1e-6)
    return clear_diagonal(gram_matrix / norms / norms[:, None])


def _fit_popularity_model(observed: Matrix) -> Matrix:
    """Fit log(1 + miRNA factor x disease factor) to the row and column sums of `observed`."""
    row_sums, column_sums = (observed.sum(axis, keepdims=True) + 0.05 for axis in (1, 0))
    mirnas, diseases = row_sums, column_sums / column_sums.sum()
    for _ in range(6):
        mirnas = mirnas * row_sums / np.log1p(mirnas * diseases).sum(axis=1, keepdims=True)
        diseases = diseases * column_sums / np.log1p(mirnas * diseases).sum(axis=0, keepdims=True)
    return np.log1p(mirnas * diseases)


def count_shared_papers(reports: Reports) -> Matrix:
    """Return miRNAs x miRNAs counts of shared papers, in which a screen has a lower weight."""
    shape = reports.paper_indices.max() + 1, reports.shape[MIRNA_AXIS]
    weights = np.sqrt(reports.shares, dtype=np.float32)
    mentions = sparse.csr_array((weights, (reports.paper_indices, reports.rows)), shape)
    return (mentions.T @ mentions).toarray()


def generate_causal_features(reports: Reports, similarities: Similarities) -> Iterator[Feature]:
    """Yield the features that separate causal from observational first reports."""

    def compute_log_count(axis: int, weights: Matrix, pseudocount: float) -> Matrix:
        return np.log(reports.sum_by_axis(axis, weights) + pseudocount)

    decay, shares, groups = reports.compute_decay, reports.shares, similarities.mirna_group
    papers, older = decay(2) * shares, decay(3) * shares
    causal, new_pairs = papers * reports.is_causal, reports.is_first * decay(0.7) * shares**2
    related = (similarities.disease_mesh + similarities.disease_name) / 2
    for name, values, prior in (
        ("disease: causal share", _compute_causal_log_odds(reports, DISEASE_AXIS, related), 0.35),
        ("disease: causal papers", compute_log_count(DISEASE_AXIS, causal, 0.3), 0.15),
        ("disease: new pairs", compute_log_count(DISEASE_AXIS, new_pairs, 0.3), 0.15),
        ("miRNA: causal share", _compute_causal_log_odds(reports, MIRNA_AXIS, groups), 0.2),
        ("miRNA: causal papers", compute_log_count(MIRNA_AXIS, causal, 0.3), 0.15),
        ("miRNA: papers", compute_log_count(MIRNA_AXIS, papers, 0.25), 0),
        ("miRNA: fluids", compute_log_count(MIRNA_AXIS, older * reports.is_circulating, 0.5), -0.1),
        ("miRNA: variants", compute_log_count(MIRNA_AXIS, older * reports.is_genetic, 0.5), -0.1),
        ("miRNA: group size", np.log1p(groups.sum(axis=1, keepdims=True)), 0),
        ("group reports", np.log1p(groups @ reports.sum_by_pair(decay(4) * np.sqrt(shares))), 0),
    ):
        yield Feature(name, values, prior, CAUSAL_PENALTY)


def _compute_causal_log_odds(reports: Reports, axis: int, similarity: Matrix) -> Matrix:
    """Return the log-odds that a report of each miRNA, or of each disease, is causal."""
    weights = reports.compute_decay(3) * np.sqrt(reports.shares)
    causal, total = (
        reports.sum_by_axis(axis, w).ravel() for w in (weights * reports.is_causal, weights)
    )
    overall = (causal.sum() + 1) / (total.sum() + 2)
    scale = 1 / np.sqrt(total + 2)
    prior = (similarity @ (causal * scale) + overall / 2) / (similarity @ (total * scale) + 1 / 2)
    share = (causal + CAUSAL_PSEUDOCOUNT * prior) / (total + CAUSAL_PSEUDOCOUNT)
    return np.expand_dims(np.log(share / (1 - share)), 1 - axis)
