import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag

import mdabench
from mdabench_methods.mdhgi import MDHGI
from mdabench_methods.numerics.low_rank import compute_low_rank_part
from tests.methods.literal_forms import compute_auprc, load_demo, with_empty_row_and_column
from tests.methods.literal_mdhgi import literal_low_rank_part, literal_mdhgi


@pytest.mark.parametrize(
    "parameters", [{}, {"edge_weight": 0.6}, {"alpha": 0.9}, {"alpha": 0.0}, {"noise_weight": 0.5}]
)
def test_equals_the_literal_equations(parameters):
    data = with_empty_row_and_column(load_demo())
    assert MDHGI(**parameters).predict(data) == pytest.approx(
        literal_mdhgi(data, **parameters), abs=5e-5
    )


@pytest.mark.slow
def test_equals_the_literal_equations_in_single_precision():
    data = load_demo(240, 180)
    assert np.abs(MDHGI().predict(data) - literal_mdhgi(data)).max() < 5e-5


@pytest.mark.parametrize("seed", range(30))
def test_decomposes_matrices_of_any_shape_and_density(seed):
    rng = np.random.default_rng(seed)
    known = (rng.random(rng.integers(1, 25, size=2)) < rng.random()).astype(float)
    assert compute_low_rank_part(known, 0.1) == pytest.approx(
        literal_low_rank_part(known), abs=1e-4
    )


@pytest.mark.parametrize(
    "known",
    [
        np.zeros((3, 4)),
        np.ones((30, 20)),  # meets the published criterion while X still changes
        np.eye(12),
        block_diag(load_demo(120, 90).associations, *(np.ones((n, 4)) for n in range(2, 12))),
    ],
    ids=["empty", "full", "identity", "disconnected"],
)
@pytest.mark.slow
def test_decomposes_degenerate_matrices(known):
    assert np.abs(compute_low_rank_part(known, 0.1) - literal_low_rank_part(known)).max() < 1e-4


@pytest.mark.parametrize(
    "parameters", [{"alpha": 1.0}, {"edge_weight": 1.5}, {"noise_weight": 0.0}]
)
def test_rejects_parameters_out_of_range(parameters):
    with pytest.raises(mdabench.MdabenchError, match=next(iter(parameters))):
        MDHGI(**parameters)


@pytest.mark.slow
@pytest.mark.real_data
def test_reproduces_the_authors_scores(hmdd2, beside_data):
    expected = np.load(beside_data("expected/mdhgi_scores.npy"))
    assert np.abs(MDHGI().predict(mdabench.training_data(hmdd2)) - expected).max() < 1e-4


@pytest.mark.slow
@pytest.mark.real_data
def test_auprc(hmdd2):
    assert compute_auprc(MDHGI(), hmdd2) == pytest.approx(0.1708, abs=0.0005)


@pytest.mark.slow
@pytest.mark.real_data
@pytest.mark.parametrize(("table", "forget"), [(2, False), (3, False), (4, True)])
def test_reproduces_the_published_top_50(hmdd2, beside_data, table, forget):
    tables = pd.read_csv(beside_data("expected/mdhgi_top50.tsv"), sep="\t")
    published = tables[tables.table == table]
    data = mdabench.training_data(hmdd2)
    column = data.diseases.index(published.disease.iloc[0])
    if forget:
        data = data.without(np.arange(len(data.mirnas)) * len(data.diseases) + column)
    scores = pd.Series(MDHGI().predict(data)[:, column], index=data.mirnas)
    actual = scores[data.associations[:, column] == 0].nlargest(50)
    # Rank by rank, the published miRNA is the predicted one or nearly ties with it.
    assert scores[published.mirna].to_numpy() == pytest.approx(actual.to_numpy(), abs=1e-5, rel=0)
