from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

import mdabench
from mdabench import LabelSet, MdabenchError
from mdabench.analysis import ensemble_validation
from mdabench.analysis.ensemble import find_metric
from mdabench.analysis.ensemble_validation import assign_disease_folds
from mdabench.evaluation.ranking import Ranking
from tests.analysis.helpers import DEMO, FixedScores, build_dataset, build_noisy_predictors, run

pytestmark = pytest.mark.usefixtures("trust_score_files")


@pytest.fixture(scope="module")
def informative_run():
    dataset = build_dataset()
    return run(dataset, build_noisy_predictors(dataset, [1.2, 1.0, 1.0, 0.0]))


@pytest.mark.slow
def test_independent_signals_gain_held_out(informative_run):
    result = mdabench.ensemble(informative_run)
    summary = result.summary.iloc[0]
    assert 0 < summary["gain_low"] < summary["gain"] < summary["gain_high"]
    assert summary["low"] < summary["auprc_held_out"] < summary["high"]
    assert set(result.table["added"][:3]) == {"p0", "p1", "p2"}
    assert result.table["auprc_in_sample"][0] == pytest.approx(informative_run.board["auprc"].max())
    assert informative_run.tables["ensemble"] is result.table
    assert informative_run.tables["ensemble_summary"] is result.summary


@pytest.mark.slow
def test_pure_noise_gains_in_sample_and_not_held_out():
    summaries = []
    for seed in range(8):
        dataset = build_dataset(seed, prevalence=0.04)
        noise = run(dataset, build_noisy_predictors(dataset, [0] * 6, seed))
        summaries.append(mdabench.ensemble(noise, rounds=3).summary)
    actual = pd.concat(summaries)
    in_sample = actual["auprc_in_sample"] - actual["best_single_in_sample"]
    assert (in_sample > 0).all()
    assert in_sample.mean() > 3 * in_sample.sem()
    assert actual["gain"].mean() < 2 * actual["gain"].sem()
    assert (actual["gain_low"] < 0).all()


@pytest.mark.slow
def test_held_out_is_each_fold_under_the_ensemble_fitted_without_it(informative_run):
    dataset, labels = build_dataset(), informative_run.labels
    folds = assign_disease_folds(dataset.diseases, labels.positives.any(axis=0), seed=0)
    rows = [
        FixedScores(name, scores)
        for name, scores in informative_run.scores.items()
        if name != "degree"
    ]
    options = {"normalization": "none", "rounds": 3, "predictors": [row.name for row in rows]}
    areas = []
    for fold in range(5):
        others = run(replace(dataset, labels={"all": labels.restricted(folds != fold)}), rows)
        weights = mdabench.ensemble(others, **options).weights["none"]
        combined = sum(weight * informative_run.scores[name] for name, weight in weights.items())
        tested = labels.candidates & (folds == fold)
        areas.append(average_precision_score(labels.positives[tested], combined[tested]))
    summary = mdabench.ensemble(informative_run, **options).summary
    assert summary["auprc_held_out"][0] == pytest.approx(np.mean(areas))


def test_synonymous_columns_share_a_fold_and_every_fold_has_a_positive():
    diseases = [f"Disease {n}{twin}" for n in range(20) for twin in ("", "_")]
    has_positive = np.arange(40) < 10
    for seed in range(10):
        folds = assign_disease_folds(diseases, has_positive, seed)
        assert (folds[::2] == folds[1::2]).all()
        assert set(folds[has_positive]) == set(range(5))


@pytest.mark.slow
def test_all_compares_every_normalization_and_names_saturation(informative_run):
    class Plugin:
        @staticmethod
        @mdabench.hookimpl
        def mdabench_normalizations():
            return [mdabench.Normalization("cube", np.cbrt)]

    wide = [FixedScores(name, 50 + informative_run.scores[name]) for name in ("p0", "p1")]
    result = mdabench.ensemble(
        run(build_dataset(), wide), "all", 2, predictors=["p0", "p1"], plugins=[Plugin]
    )
    summary = result.summary.set_index("normalization")
    assert list(summary.index) == ["max-min", "z-score", "sigmoid", "none", "rank", "cube"]
    assert summary["saturated"][summary["saturated"] != ""].to_dict() == {"sigmoid": "p0, p1"}
    assert summary["best_single_held_out"].nunique() == 1
    assert "sigmoid saturates" in repr(result)


@pytest.mark.slow
def test_leaky_predictors_are_excluded():
    dataset = build_dataset()
    oracle = FixedScores("oracle", dataset.labels["all"].positives * 1.0, trained_on="2030")
    with_leak = run(dataset, [oracle, *build_noisy_predictors(dataset, [1])])
    result = mdabench.ensemble(with_leak)
    assert set(result.table["added"]) == {"p0", "degree"}
    assert "Left out as leaky: oracle" in repr(result)
    with pytest.raises(MdabenchError, match="'oracle' is leaky"):
        mdabench.ensemble(with_leak, predictors=["oracle", "p0"])


@pytest.mark.slow
def test_tables_on_other_labels_are_stored_separately(informative_run):
    result = mdabench.ensemble(informative_run, rounds=1, labels="causal")
    assert informative_run.tables["ensemble-causal"] is result.table
    assert result.table["auprc_in_sample"][0] == pytest.approx(
        informative_run.board["auprc_causal"].max()
    )


@pytest.mark.slow
def test_results_do_not_depend_on_thread_count(informative_run):
    one, many = (mdabench.ensemble(informative_run, rounds=2, jobs=jobs).table for jobs in (1, 4))
    pd.testing.assert_frame_equal(one, many)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalization": "maxmin"}, "Did you mean 'max-min'"),
        ({"rounds": 0}, "from 1 to 20"),
        ({"rounds": 21}, "from 1 to 20"),
        ({"predictors": "p0"}, "at least two ranked"),
        ({"predictors": ["p0", "degre"]}, "Did you mean 'degree'"),
        ({"labels": "casual"}, "Did you mean 'causal'"),
        ({"metric": "aurok"}, "Did you mean 'auroc'"),
        ({"metric": "f1"}, "needs sampled negatives"),
        ({"save": "mix.txt"}, r"\.toml"),
        ({"save": "degree.toml"}, "taken"),
    ],
)
def test_invalid_arguments_raise_clear_errors(informative_run, options, message):
    with pytest.raises(MdabenchError, match=message):
        mdabench.ensemble(informative_run, **options)


@pytest.mark.slow
def test_too_few_diseases_are_refused():
    dataset = build_dataset()
    few = LabelSet.beyond(dataset.associations, dataset.labels["all"].positives, np.arange(50) < 4)
    with pytest.raises(MdabenchError, match="at least 5 diseases"):
        mdabench.ensemble(
            run(replace(dataset, labels={"all": few}), build_noisy_predictors(dataset, [1]))
        )


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["kfold[folds=3]", "new-disease[folds=3]"])
def test_cross_validation_uses_every_fold(protocol):
    validated = run(DEMO, "random", protocol=protocol)
    result, tables = mdabench.ensemble(validated), mdabench.analyze(validated)
    assert "all 3 splits" in " ".join(result.notes)
    assert result.table["auprc_in_sample"][0] == pytest.approx(validated.board["auprc"].max())
    assert result.summary.notna().all(axis=None)
    positives = tables["diseases"].table.query("predictor == 'degree'")["positives"]
    assert positives.sum() == validated.info.positives


@pytest.mark.slow
@pytest.mark.parametrize("analysis", [mdabench.ensemble, mdabench.analyze])
def test_run_without_score_matrices_is_refused(analysis):
    with pytest.raises(MdabenchError, match="stores only the metrics"):
        analysis(run(DEMO, "random", protocol="loocv[sample=2]"))


@pytest.mark.slow
def test_summary_names_the_pool_and_gives_a_corrected_verdict(informative_run):
    result = mdabench.ensemble(informative_run, ["none", "rank"], 2, predictors=["p1", "p0"])
    summary = result.summary
    assert list(summary.columns[-6:-1]) == ["saturated", "verdict", "p_holm", "pool", "pool_size"]
    assert (
        summary[["verdict", "pool", "pool_size"]].values.tolist() == [["better", "p0, p1", 2]] * 2
    )
    assert "Pool: p0, p1." in repr(result)
    alone = mdabench.ensemble(informative_run, "none", 2, predictors=["p1", "p0"]).summary
    assert summary["p_holm"][0] > alone["p_holm"][0]
    assert "normalizations" not in informative_run.tables


@pytest.mark.slow
def test_few_positives_give_no_verdict():
    dataset = build_dataset()
    few = LabelSet.beyond(dataset.associations, np.eye(80, 50, dtype=bool) & (np.arange(50) < 8))
    fitted = run(replace(dataset, labels={"all": few}), build_noisy_predictors(dataset, [1]))
    result = mdabench.ensemble(fitted, ["none", "rank"], 1)
    assert set(result.summary["verdict"]) == {"too few"}
    assert "too few positives" in result["normalizations"].notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["auroc", "recall@7"])
def test_metric_is_optimized_and_names_the_columns(informative_run, metric):
    ranked = informative_run.with_labels(None, metric=metric)
    name, options = ranked.info.metric, {"rounds": 2, "predictors": ["p0", "p1"]}
    result = mdabench.ensemble(informative_run, "none", metric=metric, **options)
    compute = find_metric(ranked, None, mdabench.Registry()).compute
    first, second = ranked.scores["p0"], ranked.scores["p1"]
    best = max(
        compute(Ranking.from_scores(units * first + (20 - units) * second, ranked.labels))
        for units in range(1, 20)
    )
    assert result.table[f"{name}_in_sample"].tolist() == pytest.approx(
        [ranked.board[name][0], best]
    )
    assert result.summary["low"][0] < result.summary[f"{name}_held_out"][0]
    by_default = mdabench.ensemble(ranked, "none", **options)
    pd.testing.assert_frame_equal(by_default.summary, result.summary)


@pytest.mark.slow
def test_unverified_predictor_is_a_member_only_if_named(informative_run):
    record = replace(informative_run.rows["p0"], status="unverified")
    marked = replace(informative_run, rows={**informative_run.rows, "p0": record})
    default = mdabench.ensemble(marked, rounds=1)
    assert "p0" not in default.summary["pool"][0]
    assert "Left out as unverified: p0." in repr(default)
    named = mdabench.ensemble(marked, rounds=1, predictors=["p0", "p1"])
    assert "These results are unverified, because the pool has p0." in repr(named)


@pytest.mark.slow
def test_memory_limit_keeps_every_fold_of_the_first_repeat(monkeypatch):
    repeated = run(DEMO, "random", protocol="kfold[folds=2,repeats=2]")
    assert "all 4 splits" in " ".join(mdabench.ensemble(repeated, rounds=1).notes)
    monkeypatch.setattr(ensemble_validation, "MAX_SCORES_IN_MEMORY", 1)
    on_disk = mdabench.ensemble(repeated)
    assert "the first 2 of 4 splits" in " ".join(on_disk.notes)
    first_repeat = repeated.splits.query("repeat == repeat.min()").groupby("predictor")["auprc"]
    assert on_disk.table["auprc_in_sample"][0] == pytest.approx(first_repeat.mean().max())


@pytest.mark.slow
def test_parallel_normalizations_equal_serial_ones(demo, monkeypatch):
    monkeypatch.setattr("mdabench.analysis.ensemble_validation.MIN_PARALLEL_SCORES", 0)
    run = mdabench.run(demo, ["icfmda", "hamda"], jobs=1)
    serial, parallel = (mdabench.ensemble(run, "all", jobs=jobs).summary for jobs in (1, 2))
    assert len(serial) == 5 and serial.equals(parallel)
