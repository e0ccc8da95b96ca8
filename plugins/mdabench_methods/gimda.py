"""GIMDA: graphlet interactions between two nodes of a similarity graph, weighted by least squares.

Chen, Guan, Li and Yan 2018, J Cell Mol Med 22:1548. A reconstruction from the abstract and from a
graphlet interaction program for another task, whose owner is not established. That program counts
one of its 28 interactions twice; the copy is omitted, which changes no score. The similarity is
symmetrized and clipped to [0, 1], and values below 1e-12 count as 0.

With P for a soft edge and Q = 1 - P for its absence, a four-node interaction "t uv wx y" is

    G(a, b) = t(a, b) sum over e, f of u(a, e) v(b, e) w(a, f) x(b, f) y(f, e).

Expanding every Q leaves sums over P alone. All but one are matrix products; the sum over all five
edges is the only step whose time grows with the fourth power of the number of nodes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
lazy from scipy.linalg import get_blas_funcs

from mdabench import Matrix, Predictor, TrainingData
from mdabench_methods.numerics.graphs import apply_threshold, remove_self_loops
from mdabench_methods.numerics.linear_algebra import select_dtype
from mdabench_methods.numerics.similarities import normalize_rows

#: The letters t, u, v, w, x and y of each four-node interaction.
CODES = """
    PQPQQP QPPQPQ QPQQPP PPQQQP QPQPPQ PPQQPQ QPPQQP PPQPQQ PQPQPQ QPPPPQ PPQQPP
    PPPQQP PPPQPQ QPQPPP PPPPQQ PPQPQP QQPPPP QPPPPP PPQPPP PPPPPQ PQPPPP PPPPPP
""".split()  # noqa: SIM905
#: A product of three smaller values would be subnormal in single precision, and slow.
_MIN_SIMILARITY = 1e-12
#: A count below this fraction of the largest term of its expansion is rounding error.
_CANCELLATION_TOLERANCE = 1e-13


@dataclass(frozen=True)
class GIMDA(Predictor):
    """Graphlet interaction counts on both similarity graphs. It has no parameters."""

    name = "gimda"
    citation = "Chen, Guan, Li and Yan 2018, J Cell Mol Med 22:1548"
    category = "network"
    fidelity = "reconstruction"
    files = ()
    cost = 1.3
    max_default_side = 1800

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = _score_side(data.integrated_mirna_similarity, data.associations)
        by_disease = _score_side(data.integrated_disease_similarity, data.associations.T)
        return (by_mirna + by_disease.T) / 2


def _score_side(similarity: Matrix, profiles: Matrix) -> Matrix:
    P = apply_threshold(((similarity + similarity.T) / 2).clip(max=1), _MIN_SIMILARITY)
    np.fill_diagonal(P, 1)
    sums = compute_edge_sums(P)
    # The interactions are generated twice, because all of them together would take much memory.
    design = np.column_stack([(G.T @ profiles)[profiles > 0] for G in iter_interactions(P, sums)])
    # Rows of zeros have no effect on the solution.
    weights = np.linalg.lstsq(design, np.ones(len(design)))[0]
    return np.transpose(sum(map(np.multiply, weights, iter_interactions(P, sums)))) @ profiles


def iter_interactions(P: Matrix, sums: dict[tuple[int, ...], Any]) -> Iterator[Matrix]:
    """Yield each interaction of two to four nodes, with a zero diagonal and row sums of 1."""
    Q = 1 - P
    square, mixed = P @ P, P @ Q
    for counts in (P, Q * square, P * mixed, P * mixed.T, P * square):
        yield normalize_rows(remove_self_loops(counts))
    complete_error = 10 * np.finfo(select_dtype(P)).eps * sums[1, 1, 1, 1, 1]
    for code in CODES:
        terms = list(product(*((1,) if letter == "P" else (0, 1) for letter in code[1:])))
        counts = np.zeros(P.shape)
        for edges in terms:
            operation = np.subtract if (sum(edges) - sum(terms[0])) % 2 else np.add
            operation(counts, sums[edges], out=counts)
        counts *= counts > _CANCELLATION_TOLERANCE * sums[terms[0]] + complete_error
        yield normalize_rows(remove_self_loops(counts * (P if code[0] == "P" else Q)))


def compute_edge_sums(P: Matrix) -> dict[tuple[int, ...], Any]:
    """Compute the sum over e and f of the product of P on each subset of the five edges.

    Args:
        P: A symmetric similarity.

    Returns:
        Arrays that broadcast to (a, b), by the 0/1 flags of the edges u, v, w, x and y.
    """
    degrees, square = P.sum(axis=1), P @ P
    # The sums over one node, by whether it is joined to a and to b.
    single = {(0, 0): len(P), (0, 1): degrees, (1, 0): degrees[:, None], (1, 1): square}
    paths, triangles, paws = P @ degrees, np.vecdot(square, P), (P * square) @ P
    # The sums over e and f, joined to each other, by whether each is joined to a and to b.
    joined = {
        (0, 0, 0, 0): degrees.sum(),
        (0, 0, 0, 1): paths,
        (0, 0, 1, 0): paths[:, None],
        (0, 0, 1, 1): (P * degrees) @ P,
        (0, 1, 0, 1): triangles,
        (0, 1, 1, 0): square @ P,
        (0, 1, 1, 1): paws.T.copy(),
        (1, 0, 1, 0): triangles[:, None],
        (1, 0, 1, 1): paws,
        (1, 1, 1, 1): _sum_all_edges(P),
    }
    sums: dict[tuple[int, ...], Any] = {}
    for e, f in product(single, repeat=2):
        sums[*e, *f, 0] = sums[*f, *e, 0] if f < e else single[e] * single[f]
        sums[*e, *f, 1] = joined[min(e + f, f + e)]
    return sums


def _sum_all_edges(P: Matrix) -> Matrix:
    """Return z'Pz for z = P[a] * P[b], from one triangle of P, its equal nodes merged."""
    P = P.astype(select_dtype(P))
    _, first, inverse, counts = np.unique(
        P, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    P = P[np.ix_(first, first)]
    triangle = ((np.triu(P) + np.triu(P, 1)) * np.outer(counts, counts)).astype(P.dtype)
    multiply = get_blas_funcs("trmm", (P,))
    upper = np.zeros(P.shape)
    for a, support in enumerate(map(np.flatnonzero, P)):
        z = P[a:].take(support, axis=1) * P[a, support]
        lower = triangle[support].take(support, axis=1).T
        upper[a, a:] = np.vecdot(multiply(1.0, lower, z.T, lower=True).T, z)
    return (upper + np.triu(upper, 1).T)[np.ix_(inverse, inverse)]
