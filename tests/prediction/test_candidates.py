import io
import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

import mdabench
from mdabench import MdabenchError
from mdabench.prediction.display import MAX_DISPLAYED
from tests.prediction.small_world import WORLD, Stored, World

DISEASE = "Simulated Disease 0003"


@dataclass(frozen=True)
class ByColumn(mdabench.Predictor):
    name = "by-column"
    within_disease = True

    def predict(self, data):
        return np.indices(data.associations.shape)[0]


@pytest.mark.slow
def test_list_has_top_unknown_pairs_in_order(demo):
    table = mdabench.predict(demo, "foresight", disease=DISEASE, top=7, backtest=False).table
    column = demo.diseases.index(DISEASE)
    scores = mdabench.Registry().predictors["foresight"].predict(mdabench.training_data(demo))
    expected = pd.Series(scores[:, column], demo.mirnas)[~demo.associations[:, column]].nlargest(7)
    assert list(table.columns[:4]) == ["rank", "mirna", "disease", "score"]
    assert list(table["rank"]) == [1, 2, 3, 4, 5, 6, 7]
    assert list(table["mirna"]) == list(expected.index)
    assert list(table["score"]) == pytest.approx(list(expected))


@pytest.mark.slow
def test_default_top_is_50_except_for_all_pairs(demo):
    assert len(mdabench.predict(demo, Stored(), disease=DISEASE).table) == 50
    everything = mdabench.predict(demo, Stored())
    assert len(everything.table) == (~demo.associations).sum()
    assert len(everything.get_view()) == MAX_DISPLAYED
    assert f"hold all {len(everything.table):,} rows" in " ".join(everything.notes)


@pytest.mark.slow
def test_mirna_query_lists_unknown_diseases():
    table = mdabench.predict(WORLD, Stored(), mirna="hsa-mir-21", plugins=[World]).table
    assert set(table["disease"]) == {"Liver Neoplasms", "Asthma", "Asthma_"}


@pytest.mark.slow
def test_evidence_cites_related_pairs_with_latest_pmids():
    table = mdabench.predict(WORLD, Stored(), plugins=[World]).table.set_index(["mirna", "disease"])
    record = table.loc["hsa-mir-21", "Liver Neoplasms"]
    assert record["mature_names"] == "hsa-miR-21-5p; hsa-miR-21-3p"
    assert record["related_diseases"] == "Lung Neoplasms (PMID 24000000, 22000000)"
    assert record["related_mirnas"] == ""
    assert table.loc["hsa-mir-29b", "Liver Neoplasms"]["related_mirnas"] == (
        "hsa-mir-29a (PMID 21000000)"
    )
    assert table.loc["hsa-mir-21", "Asthma"]["related_diseases"] == ""


@pytest.mark.slow
def test_confirmations_match_database_pairs(demo):
    table = mdabench.predict(demo, Stored()).table
    confirmed = mdabench.mark_pairs(table[table["confirmed_by"] != ""], demo.mirnas, demo.diseases)
    assert (confirmed == demo.confirmations["later simulated papers"]).all()


@pytest.mark.slow
def test_forget_removes_twin_columns():
    prediction = mdabench.predict(WORLD, "degree", disease="asthma", forget=True, plugins=[World])
    table = prediction.table.set_index("mirna")
    # Half a pair for the empty column, times what is left of each miRNA's degree.
    assert table["score"].to_dict() == {"hsa-mir-21": 0.5, "hsa-mir-29a": 0.5, "hsa-mir-29b": 0.25}
    assert set(table.index[table["confirmed_by"] != ""]) == {"hsa-mir-29a", "hsa-mir-29b"}
    assert not table["related_diseases"].str.contains("Asthma").any()


@pytest.mark.slow
def test_forget_removes_mirna_pairs():
    table = mdabench.predict(
        WORLD, "degree", mirna="hsa-mir-29a", forget=True, plugins=[World]
    ).table
    assert len(table) == len(WORLD.diseases)
    assert set(table["disease"][table["confirmed_by"] != ""]) == {"Liver Neoplasms", "Asthma_"}


@pytest.mark.slow
def test_unseen_mesh_disease_is_scored_through_neighbors():
    prediction = mdabench.predict(WORLD, "foresight", disease="bronchitis", plugins=[World])
    table = prediction.table.set_index("mirna")
    assert prediction.disease == "Bronchitis"
    assert set(table.index) == set(WORLD.mirnas)
    assert table.loc["hsa-mir-29b", "related_diseases"].startswith("Asthma (PMID")
    assert "has no miRNA for Bronchitis" in prediction.notes[1]


@pytest.mark.slow
def test_within_disease_scores_are_ranked_per_disease(demo):
    prediction = mdabench.predict(demo, ByColumn, top=2)
    assert list(prediction.table["rank"]) == [1, 2] * len(demo.diseases)
    assert prediction.backtest is None


@pytest.mark.slow
def test_notes_report_missing_scores_and_ties(demo):
    values = np.zeros(demo.shape)
    values[:, 0] = np.nan
    notes = " ".join(mdabench.predict(demo, Stored(values), top=3).notes)
    assert f"{(~demo.associations[:, 0]).sum()} candidates have no score" in notes
    assert "only alphabetical" in notes
    with pytest.raises(MdabenchError, match="no score for any"):
        mdabench.predict(demo, Stored(values), disease=demo.diseases[0])


@pytest.mark.parametrize(
    ("predictor", "options", "message"),
    [
        ("degree", {"mirna": []}, "must name a miRNA"),
        ("degree", {"top": 0}, "1 or more"),
        ("degree", {"forget": True}, "`forget` needs the disease"),
        (Stored(), {"disease": DISEASE, "forget": True}, "needs a new fit"),
        (ByColumn, {"mirna": "sim-mir-0001"}, "only within one disease"),
        ("foresight[target=causal|both]", {}, "one predictor"),
        ("forsight", {}, "Did you mean 'foresight'"),
    ],
)
def test_invalid_arguments_raise(demo, predictor, options, message):
    with pytest.raises(MdabenchError, match=message):
        mdabench.predict(demo, predictor, **options)


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv", "json"])
@pytest.mark.slow
def test_simulated_data_is_marked_in_every_format(demo, format):
    prediction = mdabench.predict(replace(demo, name="toy"), Stored(), disease=DISEASE, top=3)
    marks = {"csv": ",simulated\n", "json": '"simulated":true'}
    assert marks.get(format, "SIMULATED DATA") in prediction.render(format)


@pytest.mark.slow
def test_cli_runs_demo_offline_with_notes_on_stderr(cli, tmp_path):
    empty = {"MDABENCH_DATA": str(tmp_path), "MDABENCH_CACHE": str(tmp_path / "cache")}
    result = cli("predict", "demo[mirnas=20,diseases=15]", "--all", **empty)
    table = pd.read_csv(io.StringIO(result.stdout))
    assert len(table) > 200
    assert table["score"].is_monotonic_decreasing
    assert "recommended one is used: foresight" in result.stderr
    assert "Back-test" in result.stderr


@pytest.mark.slow
def test_cli_requires_a_subject(cli):
    result = cli("predict", "demo")
    assert result.returncode == 2
    assert "--mirna-list FILE), both, or --all" in result.stderr


@pytest.mark.real_data
@pytest.mark.slow
def test_cli_defaults_to_recommended_dataset_and_predictor(cli):
    result = cli(
        "predict", "--disease", "Zika Virus Infection", "--no-backtest", "--format", "json"
    )
    assert "by foresight on hmdd32" in result.stderr
    assert "16,145 pairs from HMDD v3.2 (2019)" in result.stderr
    assert len(json.loads(result.stdout)) == 50


@pytest.mark.slow
@pytest.mark.real_data
def test_each_candidate_fits_in_100_columns(hmdd2):
    lines = mdabench.predict(hmdd2, "degree", disease="Lymphoma").render().splitlines()
    assert max(map(len, lines)) <= 100
    assert [line.split()[0] for line in lines[3:53]] == [str(rank) for rank in range(1, 51)]
