import numpy as np
import pytest

from mdabench_methods.numerics.neighbors import select_neighbors

SIMILARITY = np.array([[9, 3, 2, 2], [1, 9, 1, 1], [0.3, 0.1 + 0.2, 9, 0], [1, 2, 3, 0]])


def test_tied_items_share_their_ranks():
    expected = [[0, 1, 1 / 2, 1 / 2], [2 / 3, 0, 2 / 3, 2 / 3], [1, 1, 0, 0], [0, 1, 1, 0]]
    assert select_neighbors(SIMILARITY, 2, include_self=False) == pytest.approx(np.array(expected))


def test_rounding_error_breaks_no_tie():
    assert select_neighbors(SIMILARITY, 2, include_self=True, decay=0.5)[2].tolist() == [
        0.25,
        0.25,
        1,
        0,
    ]


def test_count_above_the_item_count_selects_all():
    assert (select_neighbors(SIMILARITY, 100, include_self=False) == 1 - np.eye(4)).all()
