"""HLPMDA, TLHNMDA and CNMDA, which read the lncRNA links."""

import numpy as np
import pytest

import mdabench
from mdabench_methods.cnmda_like import CNMDALike
from mdabench_methods.hlpmda import HLPMDA
from mdabench_methods.tlhnmda import TLHNMDA
from tests.methods.literal_forms import literal_propagation, load_demo, with_empty_row_and_column
from tests.methods.literal_mdhgi import literal_kernel
from tests.methods.small_cases import build_matrix, integrate_similarities


@pytest.fixture
def data():
    data = with_empty_row_and_column(load_demo())
    assert data.mirna_lncrna.any() and data.lncrna_disease.any()
    return data


def normalize_matrix(S):
    scale = np.sqrt(np.outer(S.sum(axis=1), S.sum(axis=0)))
    return np.divide(S, scale, out=np.zeros(S.shape), where=scale > 0)


def project_links(S, Y, exponent):
    y, z = Y.sum(axis=1), Y.sum(axis=0)

    def compute_entry(a, b):
        total = sum(1 / z[e] for e in np.flatnonzero(Y[a] * Y[b]))
        return total and S[a, b] * total / (y[a] ** (1 - exponent) * y[b] ** exponent)

    return build_matrix(*S.shape, compute_entry)


@pytest.mark.parametrize("lncrnas", [True, False])
def test_hlpmda_equals_its_equations(data, lncrnas):
    A, SM, SD = integrate_similarities(data)
    sides = []
    for S, Y, links in ((SM, A, data.mirna_lncrna), (SD, A.T, data.lncrna_disease.T)):
        T = S + project_links(S, Y, 0.3) + lncrnas * project_links(S, links, 0.3)
        W = T / np.sqrt(np.outer(T.sum(axis=0), T.sum(axis=0)))
        np.fill_diagonal(W, 1)
        sides.append(literal_propagation(W, Y, 0.2))
    expected = 0.8**2 * (sides[0] + sides[1].T) / 2
    assert HLPMDA(0.2, 0.3, lncrnas).predict(data) == pytest.approx(expected, abs=1e-12)


@pytest.mark.real_data
def test_hlpmda_score_equals_that_of_an_independent_program(hmdd2):
    scores = HLPMDA(lncrnas=False).predict(mdabench.training_data(hmdd2))
    pair = hmdd2.mirnas.index("hsa-mir-21"), hmdd2.diseases.index("Abortion, Habitual")
    assert scores[pair] == pytest.approx(0.00627928, abs=1e-8)


def test_tlhnmda_equals_its_equations(data):
    (A, SM, SD), B = integrate_similarities(data), data.mirna_lncrna
    Z, G, KL = A.T, B, literal_kernel(B.T)
    for _ in range(100):
        Z, G = (
            0.4 * Z @ normalize_matrix(SM @ G @ KL @ G.T) + 0.6 * A.T,
            0.4 * normalize_matrix(Z.T @ SD @ Z @ SM) @ G + 0.6 * B,
        )
    assert TLHNMDA().predict(data) == pytest.approx(Z.T, abs=1e-6)


@pytest.mark.parametrize("lncrnas", [True, False])
def test_cnmda_equals_its_equations(data, lncrnas):
    (A, SM, SD), B, C = integrate_similarities(data), data.mirna_lncrna, data.lncrna_disease
    SL = (literal_kernel(B.T) + literal_kernel(C)) / 2
    layers = np.repeat([0, 1, 2], [*A.shape, len(SL) * lncrnas])
    graph = np.block([[SM, A, B], [A.T, SD, C.T], [B.T, C, SL]])[: len(layers), : len(layers)]
    T = np.zeros(graph.shape)
    for a, own in enumerate(layers):
        for layer in (*{0, 1, 2} - {own}, own):
            if (edges := graph[a] * (layers == layer)).any():
                T[a] += (1 - T[a].sum() if layer == own else 1 / 3) * edges / edges.sum()
    expected = []
    for node in np.flatnonzero(layers == 1):
        groups = graph[node] * (layers == 0), np.eye(len(T))[node], graph[node] * (layers == 2)
        start = np.mean([group / group.sum() for group in groups if group.any()], axis=0)
        expected.append(literal_propagation(T.T, start, 0.3)[: len(A)])
    actual = CNMDALike(lncrnas=lncrnas).predict(data)
    assert actual == pytest.approx(np.transpose(expected), abs=1e-12)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (HLPMDA(), True),
        (CNMDALike(), True),
        (HLPMDA(lncrnas=False), False),
        (CNMDALike(lncrnas=False), False),
        (TLHNMDA(), False),
    ],
)
def test_undated_disease_links_are_read_only_where_needed(data, method, expected):
    method.predict(view := data.start_task(0))
    assert ("lncrna_disease" in view.inputs_read) == expected
