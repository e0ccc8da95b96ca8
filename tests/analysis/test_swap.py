from dataclasses import replace

import pandas as pd
import pytest

import mdabench
from mdabench import MdabenchError
from tests.analysis.helpers import DEMO, run


class Broken(mdabench.Predictor):
    name = "broken"

    def predict(self, data):
        raise RuntimeError("no scores")


def swap(*arguments, **options):
    return mdabench.swap(*arguments, jobs=1, **options)


@pytest.fixture(scope="module")
def result():
    return swap(DEMO, ["hgimda", "random"])


@pytest.mark.slow
def test_swap_refits_only_readers_under_every_similarity(result):
    assert set(result.table["predictor"]) == {"hgimda"}
    assert result.table.set_index("similarity")["status"].to_dict() == {
        "simulated": "ok",
        "misim1": "skipped",
        "misim2": "skipped",
        "misim-train": "ok",
        "misim-oracle": "leaky",
        "sequence": "ok",
        "none": "ok",
    }
    assert set(result.table["baseline"]) == {"simulated"}
    assert "No miRNA similarity is read by random, degree." in result.notes


@pytest.mark.slow
def test_change_is_the_paired_difference_of_two_runs(result):
    before, after = (run(DEMO, "hgimda", mirna_similarity=name) for name in (None, "none"))
    areas = [actual.get_rankings("hgimda")[0].average_precision() for actual in (before, after)]
    ends = (after.get_estimate("hgimda") - before.get_estimate("hgimda")).interval
    record = result.table.set_index("similarity").loc["none"]
    assert [record["auprc"], record["change"]] == pytest.approx([areas[1], areas[1] - areas[0]])
    assert [record["change_low"], record["change_high"]] == pytest.approx(ends)


@pytest.mark.slow
def test_unavailable_similarity_is_skipped_with_the_reason(demo):
    bare = replace(demo, annotations=replace(demo.annotations, mirna_records=()))
    record = swap(bare, "hgimda", "sequence").table.iloc[-1]
    assert record["status"] == "skipped"
    assert "needs sequences" in record["reason"]


@pytest.mark.slow
def test_matrix_or_a_file_can_be_swapped_in(demo, tmp_path):
    kernel = mdabench.training_data(demo).mirna_kernel
    frame = pd.DataFrame(kernel, demo.mirnas, demo.mirnas)
    frame.to_csv(path := tmp_path / "kernel.csv")
    table = swap(demo, "hgimda", ["none", frame, path]).table
    assert list(table["similarity"][1:]) == ["none", "matrix 2", str(path)]
    assert list(table["auprc"][2:]) == pytest.approx([table["auprc"][1]] * 2, abs=1e-6)


@pytest.mark.slow
def test_out_extends_only_a_run_of_the_same_data(tmp_path):
    directory = tmp_path / "run"
    run(DEMO, "wbsmda", out=directory)
    swap(DEMO, "hgimda", "none", out=directory)
    retained = mdabench.load_run(directory)
    assert list(retained.rows) == ["wbsmda", "degree"]
    assert list(retained.tables["swap"]["similarity"]) == ["simulated", "none"]
    with pytest.raises(MdabenchError, match="data or splits differ"):
        swap("demo[mirnas=61,diseases=45]", "hgimda", "none", out=directory)
    assert (directory / "swap.csv").exists()


@pytest.mark.slow
def test_failure_affects_only_its_own_record():
    actual = swap(DEMO, ["hgimda", Broken], "none")
    assert list(actual.table["status"]) == ["ok", "ok", "failed"]
    assert actual.failed
    assert "no scores" in repr(actual)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["random"], {}, "nothing to swap"),
        (["hgimda", "sequense"], {}, "Did you mean 'sequence'"),
        (["hgimda"], {"protocol": "loocv"}, "stores only the metrics"),
    ],
)
def test_invalid_arguments_raise_clear_errors(arguments, options, message):
    with pytest.raises(MdabenchError, match=message):
        swap(DEMO, *arguments, **options)


@pytest.mark.slow
@pytest.mark.real_data
def test_misim_on_hmdd2(hmdd2):
    names = ["misim2", "misim-train", "misim-oracle"]
    table = swap(hmdd2, ["hgimda", "icfmda", "mdhgi"], names).table
    for predictor, areas in {
        "hgimda": [0.187, 0.210, 0.186, 0.209],
        "icfmda": [0.229, 0.245, 0.230, 0.244],
        "mdhgi": [0.171, 0.171, 0.170, 0.171],
    }.items():
        records = table[table["predictor"] == predictor]
        assert list(records["auprc"]) == pytest.approx(areas, abs=0.003)
        assert list(records["status"]) == ["ok", "leaky", "ok", "leaky"]


@pytest.mark.slow
def test_disease_similarity_is_swapped_for_its_readers():
    table = swap(DEMO, ["hgimda", "random"], disease_similarities=["none", "model1"]).table
    assert list(table["similarity"][1:]) == ["disease: none", "disease: model1"]
    expected = run(DEMO, "hgimda", disease_similarity="none").get_estimate("hgimda").value
    assert table["auprc"][1] == pytest.approx(expected)
    assert table["auprc"].nunique() == 3
