"""Tables 2 to 5 of Chen et al. 2018."""

import numpy as np
import pandas as pd
import pytest

import mdabench

pytestmark = [pytest.mark.real_data, pytest.mark.slow]


@pytest.fixture(scope="module")
def published(beside_data):
    return pd.read_csv(beside_data("expected/mdhgi_top50.tsv"), sep="\t").groupby("table")


@pytest.mark.parametrize(("number", "forget"), [(2, False), (3, False), (4, True)])
def test_top_50_match_published_order(hmdd2, published, number, forget):
    expected = published.get_group(number)
    table = mdabench.predict(
        hmdd2, "mdhgi", disease=expected["disease"].iloc[0], forget=forget, include_implied=True
    ).table
    assert set(table["mirna"]) == set(expected["mirna"])
    in_papers_order = table.set_index("mirna").loc[expected["mirna"], "score"]
    assert (np.diff(in_papers_order) < 1e-5).all()


def test_top_50_on_hmdd1_match_published_set(published):
    table = mdabench.predict(
        "hmdd1", "mdhgi", disease="Breast Neoplasms", include_implied=True
    ).table
    assert set(table["mirna"]) == set(published.get_group(5)["mirna"])


def test_confirmation_count_matches_published(hmdd2):
    table = mdabench.predict(hmdd2, "mdhgi", disease="Lymphoma", include_implied=True).table
    assert table["confirmed_by"].str.contains("dbDEMC|miR2Disease").sum() == 44
