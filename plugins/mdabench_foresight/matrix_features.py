"""Features that need no dates: for forecasts from bare pairs, and for hidden pairs."""

from collections.abc import Iterator

import numpy as np
lazy from scipy import linalg

from mdabench import Matrix
from mdabench_foresight.features import (
    Feature,
    compute_cosine,
    compute_excess,
    count_shared_papers,
)
from mdabench_foresight.inputs import (
    DISEASE_AXIS,
    MIRNA_AXIS,
    Reports,
    Similarities,
    clear_diagonal,
)

#: Undated pairs have no inner cutoff to learn from. These weights were fitted on the bare pairs of
#: hmdd32 at PMID 23, 24 and 25.5 million (labels to 27 million), and of timely at 2018 (to 2020).
UNDATED_WEIGHTS = {
    "miRNA: degree": 0.40,
    "disease: degree": 0.03,
    "degree interaction": -0.30,
    "disease: saturation": 1.40,
    "disease: rare miRNAs": -0.29,
    "disease: mean miRNA degree": -1.48,
    "miRNA: rare diseases": 0.79,
    "diseases: MeSH": 0.42,
    "diseases: name": 0.39,
    "diseases: profile": 0.63,
    "miRNAs: family": 0.20,
    "miRNAs: cluster": 0.16,
}
#: Relative to a feature's variance among the positives.
COMPLETION_PENALTY = 30.0

type NamedValues = Iterator[tuple[str, Matrix]]


def generate_undated_features(reports: Reports, similarities: Similarities) -> Iterator[Feature]:
    """Yield the features of a forecast from bare pairs, with fixed weights as their priors."""
    associations = reports.associations
    for name, values in _compute_shared_features(
        associations, *_fit_degrees(associations), similarities
    ):
        yield Feature(name, values, UNDATED_WEIGHTS[name], np.inf)


def generate_completion_features(reports: Reports, similarities: Similarities) -> Iterator[Feature]:
    """Yield the features that recover hidden pairs. The priors give the product of the degrees."""
    associations = reports.associations
    expected, residuals = _fit_degrees(associations)
    groups = [
        _compute_shared_features(associations, expected, residuals, similarities),
        _compute_neighbor_features(associations, expected, residuals, similarities),
    ]
    if reports.has_papers:
        groups.append(_compute_paper_features(reports, expected, similarities))
    for group in groups:
        for name, values in group:
            yield Feature(name, values, float(name.endswith(": degree")), COMPLETION_PENALTY)


def _fit_degrees(associations: Matrix) -> tuple[Matrix, Matrix]:
    """Fit pq / (1 + pq) to the row and column sums; return it and the standardized residuals."""
    row_sums, column_sums = (associations.sum(axis, keepdims=True) + 0.05 for axis in (1, 0))
    odds = row_sums * (column_sums / column_sums.sum())
    for _ in range(12):
        for axis, sums in ((1, row_sums), (0, column_sums)):
            odds *= sums / (odds / (1 + odds)).sum(axis, keepdims=True)
    expected = odds / (1 + odds)
    return expected, (associations - expected) / np.sqrt(expected * (1 - expected) + 0.05)


def _compute_shared_features(
    associations: Matrix, expected: Matrix, residuals: Matrix, similarities: Similarities
) -> NamedValues:
    mirna_degrees, disease_degrees = (associations.sum(axis, keepdims=True) for axis in (1, 0))
    log_mirna, log_disease = np.log(mirna_degrees + 0.5), np.log(disease_degrees + 0.5)
    yield "miRNA: degree", log_mirna
    yield "disease: degree", log_disease
    yield "degree interaction", (log_mirna - 2) * (log_disease - 2) / 4
    # A disease that already has the famous miRNAs is much studied, whatever its degree.
    coverage = (mirna_degrees**2).T @ associations / (mirna_degrees**2).sum()
    yield "disease: saturation", np.log(0.01 - np.log1p(-0.98 * coverage))
    yield "disease: rare miRNAs", np.log(0.1 + (1 / (mirna_degrees + 1)).T @ associations)
    relative_sums = mirna_degrees.T @ associations / mirna_degrees.mean()
    yield "disease: mean miRNA degree", np.log((relative_sums + 1) / (disease_degrees + 1))
    yield "miRNA: rare diseases", np.log(0.1 + associations @ (disease_degrees.T + 1) ** -0.5)
    for name, weights in (
        ("MeSH", similarities.disease_mesh),
        ("name", similarities.disease_name**2),
        ("profile", 4 * compute_cosine(residuals.T @ residuals).clip(0) ** 2),
    ):
        yield f"diseases: {name}", compute_excess(associations @ weights, expected @ weights)
    for name, weights in (
        ("family", similarities.mirna_family),
        ("cluster", similarities.mirna_cluster),
    ):
        yield f"miRNAs: {name}", compute_excess(weights @ associations, weights @ expected)


def _compute_neighbor_features(
    associations: Matrix, expected: Matrix, residuals: Matrix, similarities: Similarities
) -> NamedValues:
    groups = similarities.mirna_group
    related = similarities.disease_mesh**2 + similarities.disease_name**2
    yield "both axes", compute_excess(groups @ associations @ related, groups @ expected @ related)
    profiles = 4 * compute_cosine(residuals @ residuals.T).clip(0) ** 2
    yield "miRNAs: profile", compute_excess(profiles @ associations, profiles @ expected)
    # The same features for each axis; the second pass works on the transposed matrix.
    for name, matrix, similarity, orient in (
        ("disease", associations, related, np.asarray),
        ("miRNA", associations.T, groups, np.transpose),
    ):
        degrees, partner_degrees = matrix.sum(0, keepdims=True), matrix.sum(1)[None]
        neighbor_weights = (degrees > 0).astype(np.float32) @ similarity
        for suffix, values in (
            ("partners", np.log(0.3 + partner_degrees @ matrix / partner_degrees.max())),
            ("neighbor degrees", np.log1p(degrees @ similarity)),
            ("neighbor weights", np.log1p(neighbor_weights)),
            ("neighbor mean", np.log(0.02 + matrix @ similarity / (neighbor_weights + 0.3))),
            ("EASE", np.log(0.02 + (matrix @ _fit_ease(matrix.T @ matrix, 50)).clip(0))),
        ):
            yield f"{name}: {suffix}", orient(values)


def _compute_paper_features(
    reports: Reports, expected: Matrix, similarities: Similarities
) -> NamedValues:
    associations, counts = reports.associations, reports.sum_by_pair()
    yield "miRNA: papers", np.log(reports.sum_by_axis(MIRNA_AXIS, reports.shares) + 0.5)
    yield "disease: papers", np.log(reports.sum_by_axis(DISEASE_AXIS, reports.shares) + 0.5)
    yield "disease: one-paper pairs", np.log((counts == 1).sum(axis=0, keepdims=True) + 0.5)
    yield "group reports", np.log1p(similarities.mirna_group @ np.log1p(counts))
    mirnas, diseases = (reports.mark_papers(axis) for axis in (MIRNA_AXIS, DISEASE_AXIS))
    yield "in one paper", (mirnas.T @ diseases).toarray().clip(max=1)
    weights = 5 * compute_cosine(count_shared_papers(reports), 1)
    yield "miRNAs: shared papers", compute_excess(weights @ associations, weights @ expected)
    weights = 5 * compute_cosine((diseases.T @ diseases).toarray(), 1)
    yield "diseases: shared papers", compute_excess(associations @ weights, expected @ weights)
    weights = _fit_ease((mirnas.T @ mirnas).toarray(), 10)
    yield "papers: EASE", np.log(0.03 + (weights.T @ counts).clip(0))


def _fit_ease(gram_matrix: Matrix, penalty: float) -> Matrix:
    """Regress each column on the others by ridge regression (EASE; Steck 2019)."""
    precision = linalg.inv(
        gram_matrix + penalty * np.eye(len(gram_matrix), dtype=np.float32), assume_a="pos"
    )
    return clear_diagonal(-precision / precision.diagonal())
