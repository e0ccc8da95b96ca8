import pytest

from mdabench_datasets.papers import huang2019
from mdabench_datasets.papers.huang2019 import Huang2019, MethodLabels
from tests.papers.worksheets import create_worksheet, get_figures


@pytest.mark.slow
@pytest.mark.real_data
def test_every_method_is_compared_or_listed():
    Huang2019().recompute(sheet := create_worksheet("mdhgi", "icfmda", "mkrmda", "cnmda-like"))
    table = get_figures(sheet)
    assert list(table.loc["MDHGI", ["published", "ours"]]) == pytest.approx(
        [0.1705, 0.1707], abs=1e-4
    )
    assert table["ours"].notna().all()
    assert len(next(names for names in sheet.gaps.values() if "HLPMDA" in names)) == 36 - 4
    assert table["note"]["CNMDA"] == "reconstruction, as cnmda-like, unverified"
    assert "log10 p of CNMDA" in table.index
    assert table["note"]["Share that gain"].split(";")[0].endswith("of 4")
    assert table["note"]["all: round 1"] == "adds icfmda"
    assert "degree" not in set(sheet.runs[0].tables["ensemble"]["added"])
    assert table["ours"]["MSW ratio"] > 2 * table["ours"]["MSW ratio, by training pairs"]
    assert table["low"]["Change of MKRMDA"] < table["ours"]["Change of MKRMDA"]


def test_published_scores_are_used_only_if_already_downloaded(tmp_path, monkeypatch):
    (tmp_path / "archive").mkdir()
    for name in ("MDHGI", "HLPMDA"):
        (tmp_path / "archive" / f"{name}.txt").touch()
    monkeypatch.setenv("MDABENCH_DATA", str(tmp_path))
    sheet = create_worksheet("mdhgi", "icfmda")
    methods = MethodLabels(sheet, ["MDHGI", "HLPMDA", "ICFMDA", "GIMDA"])
    assert sorted(methods.labels) == ["hlpmda-published", "icfmda", "mdhgi-published"]
    assert (methods.archived["MDHGI"], methods.implemented["MDHGI"]) == ("mdhgi-published", "mdhgi")
    assert list(sheet.gaps.values()) == [["GIMDA"]]


@pytest.mark.slow
@pytest.mark.real_data
def test_retained_training_pairs_bracket_the_published_top_three(hmdd2):
    sheet = create_worksheet("mclpmda", "lplns")
    methods = MethodLabels(sheet, huang2019.TOP_THREE)
    run = sheet.run("holdout", hmdd2, methods.labels)
    huang2019._compare_top_three(sheet, run, methods, {"MCLPMDA": 0.311, "LPLNS": 0.286})
    huang2019._compare_ensemble_grid(sheet, run, methods)
    table = get_figures(sheet)
    # An independent program gave these from the stored matrices of MCLPMDA's authors.
    expected = {
        "none left": (0.218, "0"),
        "all left": (0.205, "5,430"),
        "those that v2.0 lists only under another miRNA name": (0.257, "1,010"),
        "only the labeled ones": (0.379, "1,305"),
    }
    for rule, (auprc, count) in expected.items():
        assert table["ours"][f"MCLPMDA: {rule}"] == pytest.approx(auprc, abs=0.001)
        assert table["note"][f"MCLPMDA: {rule}"] == f"{count} training pairs"
    differences = table["difference"][table.index.str.startswith("LPLNS: ")]
    assert differences.min() < 0 < differences.max()
    assert (
        table["ours"]["Gain on the same pairs"]
        < 0.01
        < table["ours"]["Gain, compared as published"]
    )
    assert all("not a proven one" in notes[0] for notes in sheet.sections.values())
    assert any("LFEMDA with training pairs" in names for names in sheet.gaps.values())
