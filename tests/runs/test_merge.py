from dataclasses import replace

import pytest

import mdabench


@pytest.mark.slow
def test_merged_runs_equal_a_single_run(demo):
    merged = mdabench.leaderboard(mdabench.run(demo, "random"), mdabench.run(demo, "hamda")).table
    together = mdabench.run(demo, ["random", "hamda"]).board
    columns = ["rank", "predictor", "auprc", "auprc_low", "gain", "gain_p"]
    assert merged[columns].equals(together[columns])


@pytest.mark.slow
def test_different_results_under_one_label_are_both_retained(demo):
    merged = mdabench.leaderboard(*(mdabench.run(demo, "random", seed=seed) for seed in (0, 1)))
    assert sorted(merged.table["predictor"]) == ["degree", "random", "random @run 2"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"protocol": "kfold"}, "protocols differ"),
        ({"protocol": "kfold"}, {"protocol": "kfold", "seed": 1}, "data or splits differ"),
        ({}, {"labels": "causal"}, "label sets differ"),
    ],
)
def test_other_splits_are_refused(demo, first, second, message):
    with pytest.raises(mdabench.MdabenchError, match=message):
        mdabench.leaderboard(
            *(mdabench.run(demo, "degree", **options) for options in (first, second))
        )


@pytest.mark.slow
def test_other_data_and_other_test_pairs_are_refused(demo):
    run = mdabench.run(demo, "degree")
    with pytest.raises(mdabench.MdabenchError, match="data or splits differ"):
        mdabench.leaderboard(run, mdabench.run("demo[mirnas=60,diseases=45,seed=1]", "degree"))
    relabelled = replace(demo, labels={"all": demo.labels["causal"]})
    with pytest.raises(mdabench.MdabenchError, match="test positives differ"):
        mdabench.leaderboard(run, mdabench.run(relabelled, "degree"))


def test_recorded_metric_must_match_the_stored_scores(demo):
    run = mdabench.run(demo, "random")
    inflated = replace(run, metrics=run.metrics.assign(value=0.9))
    with pytest.raises(mdabench.MdabenchError, match="do not give the auprc"):
        mdabench.leaderboard(run, inflated)


@pytest.mark.slow
def test_merged_leaderboard_names_each_predictors_inputs(demo):
    runs = [mdabench.run(demo, "wbsmda", mirna_similarity=name) for name in ("none", "sequence")]
    merged = mdabench.leaderboard(*runs)
    assert "sequence for wbsmda @run 2" in " ".join(merged.notes)
    assert (
        "mirna_similarity=sequence"
        in merged.table.set_index("predictor")["inputs"]["wbsmda @run 2"]
    )
