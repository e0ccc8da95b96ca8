"""Sampled negatives, the choice of metric, labels, and the tables of a paper."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import mdabench
from mdabench import MdabenchError

pytestmark = pytest.mark.slow

PROTOCOL = "kfold[folds=3,negatives=1]"


@dataclass(frozen=True)
class Probability(mdabench.Predictor):
    name = "probability"
    threshold = 0.3

    def predict(self, data):
        print("epoch 1")
        return np.tanh(data.mirna_kernel @ data.associations / 4)


@pytest.fixture(scope="module")
def saved(demo, tmp_path_factory):
    predictors = ["full=hgimda", "w/o decay=hgimda[alpha=0.1]", Probability]
    out = tmp_path_factory.mktemp("run")
    return mdabench.load_run(mdabench.run(demo, predictors, protocol=PROTOCOL, out=out).directory)


def test_negatives_are_unknown_pairs_in_the_requested_ratio(demo):
    def sample(seed):
        protocol = mdabench.Registry().protocols.configure_item(
            "kfold[negatives=2,sampling=degree-matched]"
        )
        return protocol.get_label_sets(demo, protocol.generate_splits(demo, seed)[0])

    label_sets = sample(0)
    assert list(label_sets) == ["degree-matched", "uniform", "held-out"]
    for name in ("degree-matched", "uniform"):
        negatives = label_sets[name].candidates & ~label_sets[name].positives
        assert negatives.sum() == 2 * label_sets[name].positives.sum()
        assert not (negatives & demo.associations).any()
        assert np.array_equal(sample(0)[name].candidates, label_sets[name].candidates)
        assert not np.array_equal(sample(1)[name].candidates, label_sets[name].candidates)


def test_declared_threshold_is_applied_in_each_fold(saved):
    rankings = saved.get_rankings("probability")
    expected = np.mean([sk.f1_score(r.positive, r.scores >= 0.3) for r in rankings])
    board = pd.read_csv(saved.directory / "leaderboard.csv").set_index("predictor")
    assert board["f1"]["probability"] == pytest.approx(expected)
    assert list(board.loc["degree", ["precision", "recall"]]) == pytest.approx(
        [board["accuracy"]["degree"]] * 2
    )


def test_negatives_table_equals_separate_runs(saved, demo):
    table = saved.negatives_table.table.set_index("predictor").loc["degree"]
    matched = PROTOCOL.replace("]", ",sampling=degree-matched]")
    for name, protocol in {"held-out": "kfold[folds=3]", "degree-matched": matched}.items():
        board = mdabench.run(demo, "degree", protocol=protocol).board
        assert table[f"auprc_{name}"] == pytest.approx(board["auprc"][0])
        assert ("accuracy" in board) == (name != "held-out")
    assert table["auroc_uniform"] > 0.7 and abs(table["auroc_degree-matched"] - 0.5) < 0.08


def test_fold_and_ablation_tables(saved):
    folds = mdabench.leaderboard(saved, table="folds").table.query("predictor == 'full'")
    assert list(folds["split"]) == ["fold-1", "fold-2", "fold-3", "mean", "sd"]
    assert list(folds["auroc"][3:]) == pytest.approx(list(folds["auroc"][:3].agg(["mean", "std"])))
    ablation = pd.read_csv(saved.directory / "ablation.csv")
    assert list(ablation["predictor"]) == ["full", "w/o decay"]
    assert ablation["difference"][1] == pytest.approx(ablation["auprc"].diff()[1])
    assert list(ablation["spec"]) == ["hgimda", "hgimda[alpha=0.1]"]


def test_printed_output_is_stored(saved):
    assert (saved.directory / "logs/probability.txt").read_text().count("epoch 1") == 3


@pytest.mark.parametrize(
    ("typed", "metric"), [("AUROC", "auroc"), ("f1", "f1"), ("recall@2", "recall_at_2")]
)
def test_metric_ranks_and_compares_in_a_saved_run_as_in_a_new_one(saved, demo, typed, metric):
    board = mdabench.leaderboard(saved.directory, metric=typed).table.set_index("predictor")
    assert board[metric].is_monotonic_decreasing
    assert board["gain"]["full"] == pytest.approx(board[metric]["full"] - board[metric]["degree"])
    new = mdabench.run(demo, "full=hgimda", protocol=PROTOCOL, metric=typed).board.set_index(
        "predictor"
    )
    columns = [metric, f"{metric}_low", "gain_low"]
    assert list(new.loc["full", columns]) == pytest.approx(list(board.loc["full", columns]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "f1"}, "needs sampled negatives"),
        ({"metric": "aurocc"}, "Did you mean 'auroc'"),
        ({"metric": "auprc", "protocol": "loocv"}, "Choose from: auroc, local_auroc"),
        ({"protocol": "kfold[negatives=0]"}, "negatives > 0"),
        ({"protocol": "kfold[sampling=degree-matched]"}, "negatives"),
        ({"tune": True}, "needs a grid"),
        ({"predictors": "@nueral"}, "Did you mean 'neural'"),
        ({"predictors": ["a=random", "A=hamda"]}, "Two predictors"),
        ({"disease_similarity": "model3"}, "Did you mean"),
    ],
)
def test_invalid_arguments_raise_clear_errors(demo, options, message):
    with pytest.raises(MdabenchError, match=message):
        mdabench.run(demo, **{"predictors": "degree"} | options)


@pytest.mark.parametrize("size", ["pairs", "side", "associations"])
def test_slow_predictor_is_skipped_by_default_and_runs_when_named(demo, size):
    registry = mdabench.Registry()
    for name in set(registry.predictors) - {"random", "degree"}:
        del registry.predictors[name]
    actual = {"pairs": 60 * 45, "side": 60, "associations": demo.associations.sum()}[size]
    base = type(registry.predictors["random"])

    def run_with_limit(limit, *named):
        registry.predictors["random"] = type("Limited", (base,), {f"max_default_{size}": limit})()
        return mdabench.run(demo, *named, plugins=registry).rows["random"]

    assert "name it" in run_with_limit(actual - 1).reason
    assert run_with_limit(actual - 1, "random").status == "ok"
    assert run_with_limit(actual).status == "ok"


class PlainDegreeProduct(mdabench.Predictor):
    name = "plain"

    def predict(self, data):
        return np.outer(data.associations.sum(axis=1), data.associations.sum(axis=0))


@pytest.mark.real_data
def test_degree_in_the_usual_protocol_on_hmdd32_853():
    run = mdabench.run("hmdd32-853", PlainDegreeProduct, protocol="kfold[negatives=1]")
    columns = ["auroc_uniform", "auprc_uniform", "auprc_held-out"]
    table = run.negatives_table.table.set_index("predictor")
    assert list(table["auroc_degree-matched"]) == pytest.approx([0.5, 0.5], abs=0.01)
    table = table[columns]
    assert list(table.loc["plain"]) == pytest.approx([0.919, 0.932, 0.258], abs=0.006)
    # `degree` counts an empty row or column as half a pair, which ranks those pairs better.
    assert list(table.loc["degree"]) == pytest.approx([0.939, 0.938, 0.258], abs=0.006)
