from dataclasses import replace

import numpy as np
import pytest

import mdabench
from tests.prediction.small_world import Stored

ROWS = np.arange(80)[:, None] + np.zeros((1, 50))
BARE = mdabench.Dataset(
    "grid",
    [f"mir-{row}" for row in range(80)],
    [f"Disease {column}" for column in range(50)],
    ROWS == 79,
    mirna_similarity="none",
)
DATASET = replace(BARE, confirmations={"early": ROWS < 15, "even": ROWS % 2 == 0})
IN_ORDER = Stored(-ROWS)


@pytest.mark.slow
def test_counts_cover_any_and_each_database():
    table = mdabench.case_study(DATASET, "disease 3", IN_ORDER).table.set_index("predictor")
    counts = table.loc["stored", ["top", "confirmed", "early", "even"]]
    assert counts.to_numpy().tolist() == [[10, 10, 10, 5], [20, 17, 15, 10], [50, 32, 15, 25]]
    assert set(table["disease"]) == {"Disease 3"}


@pytest.mark.slow
def test_ties_give_expected_counts():
    table = mdabench.case_study(DATASET, "Disease 3", IN_ORDER, databases="EARLY").table
    tied = table[table["predictor"] == "degree"]
    assert list(tied["confirmed"]) == pytest.approx(tied["top"] * 15 / 79)


@pytest.mark.slow
def test_removed_pairs_count_as_database(demo):
    column = demo.associations.sum(axis=0).argmax()
    study = mdabench.case_study(
        replace(demo, confirmations={}), demo.diseases[column], "hgimda", forget=True
    )
    known = set(np.array(demo.mirnas)[demo.associations[:, column]])
    assert study.table["confirmed"][1] == len(known & set(study.lists["hgimda"]["mirna"][:20])) > 0


def test_invalid_arguments_raise():
    with pytest.raises(mdabench.MdabenchError, match="Did you mean 'early'"):
        mdabench.case_study(DATASET, "Disease 3", IN_ORDER, databases="erly")
    with pytest.raises(mdabench.MdabenchError, match="`forget`"):
        mdabench.case_study(BARE, "Disease 3", IN_ORDER)
