import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

import mdabench
from tests.analysis.helpers import FixedScores, build_dataset, build_noisy_predictors, run

pytestmark = pytest.mark.usefixtures("trust_score_files")

DATASET = build_dataset(diseases=["<b>&_{1}", *(f"Disease {number}" for number in range(1, 50))])
LABELS = DATASET.labels["all"]


@pytest.fixture(scope="module")
def finished_run():
    strong, weak = (
        replace(p, category="network") for p in build_noisy_predictors(DATASET, [2, 0.5])
    )
    oracle = FixedScores("oracle", LABELS.positives * 1.0, "2030", "network")
    return run(DATASET, [strong, weak, oracle, FixedScores("flat", np.zeros(DATASET.shape))])


@pytest.fixture(scope="module")
def result(finished_run):
    return mdabench.analyze(finished_run)


@pytest.mark.slow
def test_strata_are_quarters_of_the_training_pairs(finished_run, result):
    widths = DATASET.associations.sum(axis=0)
    selected = LABELS.candidates & (widths >= np.quantile(widths, 0.75))
    truth = LABELS.positives[selected]
    area, reference = (
        average_precision_score(truth, finished_run.scores[row][selected])
        for row in ("p0", "degree")
    )
    table = result["strata"].table.set_index(["predictor", "measure", "stratum"])
    expected = [truth.sum(), len(truth), area, area / truth.mean(), area - reference]
    assert list(table.loc["p0", "MSW", "top"][:5]) == pytest.approx(expected)
    widths = DATASET.associations.sum(axis=1)
    bottom = LABELS.candidates[widths <= np.quantile(widths, 0.25)]
    assert table["candidates"]["p0", "DSW", "bottom"] == bottom.sum()


@pytest.mark.slow
def test_strata_with_test_pairs_are_stored_separately(finished_run, result):
    leaked = mdabench.analyze(finished_run, count_test_pairs=True)["strata"].table
    assert leaked["positives"][0] > result["strata"].table["positives"][0]
    assert finished_run.tables["strata-with-test-pairs"] is leaked
    pd.testing.assert_frame_equal(finished_run.tables["strata"], result["strata"].table)


def test_causality_is_auroc_and_the_rank_sum_test(finished_run, result):
    table = result["causality"].table.set_index("predictor")
    causal = DATASET.labels["causal"].positives[LABELS.positives]
    scores = finished_run.scores["p0"][LABELS.positives]
    assert table["auroc"]["p0"] == pytest.approx(roc_auc_score(causal, scores))
    p = stats.ranksums(scores[causal], scores[~causal]).pvalue
    assert table["p"]["p0"] == pytest.approx(p, abs=2e-3)
    assert list(table.loc["flat"]) == [0.5, 1, 1, causal.sum(), (~causal).sum(), "ok"]
    assert table["p_holm"].min() == pytest.approx(min(1, len(table) * table["p"].min()))


@pytest.mark.slow
def test_causality_is_omitted_without_causal_labels():
    actual = mdabench.analyze(run(replace(DATASET, labels={"all": LABELS}), "degree"))
    assert list(actual) == ["strata", "diseases", "categories"]
    assert "Causality is left out" in repr(actual)


def test_disease_table_ranks_only_valid_predictors(finished_run, result):
    table = result["diseases"].table
    assert table["disease"].nunique() == LABELS.positives.any(axis=0).sum()
    rows = table[table["disease"] == "Disease 7"].set_index("predictor")
    truth, scores = (
        m[LABELS.candidates[:, 7], 7] for m in (LABELS.positives, finished_run.scores["p1"])
    )
    assert rows["auroc"]["p1"] == pytest.approx(roc_auc_score(truth, scores))
    assert rows["auprc"]["p1"] == pytest.approx(average_precision_score(truth, scores))
    assert rows["rank"]["p0"] == 1
    assert pd.isna(rows["rank"]["oracle"])


@pytest.mark.slow
def test_named_diseases_are_shown(finished_run):
    shown = mdabench.analyze(finished_run, "disease 7 ")["diseases"].get_view()
    assert list(shown["disease"]) == ["Disease 7"]
    with pytest.raises(mdabench.MdabenchError, match="Did you mean 'Disease 7'"):
        mdabench.analyze(finished_run, "Diseaze 7")


def test_best_of_a_category_is_never_leaky(result):
    best = result["categories"].table.set_index("category")["predictor"].to_dict()
    assert best == {"network": "p0", "baseline": "degree", "undeclared": "flat"}
    assert repr(result).count("oracle: leaky") == 1
    assert all("oracle: leaky" in repr(result[name]) for name in result)
    assert "release undeclared" in repr(result)


@pytest.mark.slow
def test_every_format_holds_every_table(finished_run):
    result = mdabench.analyze(finished_run, DATASET.diseases[0])
    records = pd.read_csv(io.StringIO(result.render("csv")))
    assert list(records["table"].unique()) == list(result)
    assert len(json.loads(result.render("json"))) == len(records)
    assert result.render("latex").count(r"\begin{tabular}") == 4
    assert result.render("markdown").count("**") == 8
    assert result._repr_html_().count("<table") == 4
    assert "&lt;b&gt;&amp;" in result._repr_html_()


@pytest.mark.slow
@pytest.mark.real_data
def test_mdhgi_on_hmdd2(hmdd2):
    finished_run = run(hmdd2, "mdhgi")
    result = mdabench.analyze(finished_run)
    aurocs = result["causality"].table.set_index("predictor")["auroc"].to_dict()
    assert aurocs == pytest.approx({"mdhgi": 0.5267, "degree": 0.5179}, abs=1e-4)
    msw = result["strata"].table.query("predictor == 'mdhgi' and measure == 'MSW'")["auprc"]
    assert msw.iloc[0] / msw.iloc[1] == pytest.approx(3.7, abs=0.05)
