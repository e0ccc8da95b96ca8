import tomllib
from importlib.resources import files

import pandas as pd
import pytest

import mdabench
from mdabench_datasets.papers import chen2018
from tests.papers.worksheets import create_worksheet, get_figures

pytestmark = [pytest.mark.real_data, pytest.mark.slow]


def test_case_studies_match_published_counts():
    chen2018._compare_case_studies(sheet := create_worksheet("mdhgi"))
    table = get_figures(sheet)
    confirmed = table[table.index.str.contains("confirmed")]
    assert list(confirmed["ours"][2::3]) == [43, 44, 50, 48]
    assert list(confirmed["ours"][:9]) == list(confirmed["published"][:9])
    names = table[table.index.str.contains("names of")]
    assert list(names["ours"]) == [50] * 4
    assert list(names["note"][:3]) == ["50 at the same rank"] * 3


def test_embedded_lists_equal_published_tables(beside_data):
    expected = pd.read_csv(beside_data("expected/mdhgi_top50.tsv"), sep="\t")
    text = files("mdabench_datasets.papers").joinpath("chen2018_cases.toml").read_text()
    listed = [f"hsa-{name}" for case in tomllib.loads(text)["case"] for name in case["top"].split()]
    assert listed == list(expected["mirna"])


@pytest.mark.parametrize(
    ("similarity", "status", "expected"),
    [
        (
            "misim1",
            "leaky",
            {
                "mdhgi": 0.878,
                "mdhgi[edge_weight=0.6]": 0.868,
                "mdhgi[edge_weight=0.3]": 0.863,
                "wbsmda": 0.832,
                "hgimda": 0.842,
            },
        ),
        ("misim-train", "ok", {"mdhgi": 0.875, "wbsmda": 0.814, "hgimda": 0.812}),
    ],
)
def test_five_fold_auroc(hmdd2, similarity, status, expected):
    run = mdabench.run(hmdd2, list(expected), protocol="kfold", mirna_similarity=similarity, jobs=1)
    table = run.board.set_index("predictor").loc[list(expected)]
    assert table["auroc"].to_dict() == pytest.approx(expected, abs=0.005)
    assert set(table["status"]) == {status}


def test_cross_validation_is_compared_with_matching_published_figures(monkeypatch):
    weight = "mdhgi[edge_weight=0.3]"
    monkeypatch.setattr(chen2018, "SAMPLE_SIZES", {"mdhgi": 2, "rwrmda": 2})
    monkeypatch.setattr(chen2018, "EDGE_WEIGHT_SAMPLE_SIZE", 2)
    monkeypatch.setattr(chen2018, "AUCS_BY_EDGE_WEIGHT", {0.3: chen2018.AUCS_BY_EDGE_WEIGHT[0.3]})
    chen2018.Chen2018().recompute(sheet := create_worksheet("mdhgi", "rwrmda"))
    table = get_figures(sheet)
    assert table["ours"].notna().all()
    assert table["published"][[weight, "mdhgi, local", "0.3, global"]].tolist() == [
        0.8650, 0.8240, 0.8807,
    ]  # fmt: skip
    assert "rwrmda, global" not in table.index
    assert (
        table["ours"]["rwrmda, local"]
        == sheet.runs[1].board.set_index("predictor")["local_auroc"]["rwrmda"]
    )
    assert sum("leaky" in " ".join(notes) for notes in sheet.sections.values()) == 3
    assert any("mirai's AUCs" in names for names in sheet.gaps.values())
