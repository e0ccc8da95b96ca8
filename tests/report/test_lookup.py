import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from mdabench.report import lookup
from mdabench.report.view import RunView
from mdabench.runs.records import WITHIN_DISEASE
from tests.report.helpers import update_records

pytestmark = pytest.mark.slow

SCORES = st.sampled_from([-np.inf, -1.0, 0.0, 0.5]) | st.floats(-9, 9)


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=30), elements=SCORES))
def test_top_candidates_are_sorted_and_omit_a_tie_at_the_cutoff(scores):
    results = lookup.select_top_candidates(scores)
    for row, columns, ranks, tie_size in zip(scores, *results, strict=True):
        finite = sorted(row[np.isfinite(row)], reverse=True)
        expected = [s for s in finite if np.count_nonzero(row >= s) <= lookup.LIST_LENGTH]
        assert list(row[columns[ranks > 0]]) == expected
        assert list(ranks[ranks > 0]) == [expected.index(score) + 1 for score in expected]
        is_cut = len(expected) < min(len(finite), lookup.LIST_LENGTH)
        assert tie_size == (finite.count(finite[len(expected)]) if is_cut else 0)


def test_large_grid_keeps_only_best_predictors(plain, monkeypatch):
    capacity = 2 * lookup.LIST_LENGTH * sum(plain.pairs.training.shape)
    monkeypatch.setattr(lookup, "MAX_ENTRIES", capacity)
    predictors = lookup.build_lookup_data(RunView(plain))["predictors"]
    assert [predictor["name"] for predictor in predictors] == list(plain.board["predictor"][:2])


def test_within_disease_scores_have_no_mirna_lists(plain):
    run = update_records(plain, marks=[WITHIN_DISEASE])
    predictor = lookup.build_lookup_data(RunView(run))["predictors"][0]
    assert predictor["disease"]
    assert predictor["mirna"] is None
