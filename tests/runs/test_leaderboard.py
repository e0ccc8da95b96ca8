from dataclasses import dataclass

import numpy as np
import pytest

import mdabench

pytestmark = pytest.mark.usefixtures("trust_score_files")


@dataclass(frozen=True)
class NeedsTissue(mdabench.Predictor):
    name = "needy"
    requires = ("tissue",)

    def predict(self, data):
        raise AssertionError("must be skipped")


@pytest.fixture(scope="module")
def run(demo):
    answers = demo.labels["all"].positives * 1.0
    return mdabench.run(demo, ["random", NeedsTissue], scores={"answers": answers}, seeds=3)


@pytest.mark.slow
def test_predictors_are_ranked_and_compared_with_the_reference(run):
    board = run.board.set_index("predictor")
    assert list(board.index) == ["answers", "degree", "random", "needy"]
    assert board["rank"].tolist()[:3] == [1, 2, 3]
    assert board.loc["answers", "gain"] == pytest.approx(1 - board.loc["degree", "auprc"])
    assert board.loc["answers", "gain_low"] > 0 > board.loc["random", "gain"]
    assert (
        board.loc["degree", "auprc_low"]
        < board.loc["degree", "auprc"]
        < board.loc["degree", "auprc_high"]
    )


def test_missing_input_skips_the_predictor_with_the_reason(run):
    assert run.rows["needy"].status == "skipped" and not run.failed
    assert "skipped: needy: needs tissue" in repr(run)


def test_seeds_refit_only_stochastic_predictors(run):
    fits = run.splits.groupby("predictor")["auprc"]
    assert fits.nunique().to_dict() == {"answers": 1, "degree": 1, "random": 3}
    row = run.board.set_index("predictor").loc["random"]
    assert (row.auprc, row.auprc_sd) == pytest.approx((fits.mean()["random"], fits.std()["random"]))


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv", "json"])
def test_undeclared_release_is_marked_in_every_format(run, format):
    assert "release undeclared" in run.leaderboard.render(format)


def test_compare_negates_the_leaderboard_gain(run):
    table = mdabench.compare(run, "degree").table.set_index("against")
    board = run.board.set_index("predictor").loc[table.index]
    assert np.allclose(
        table[["difference", "low", "high"]], -board[["gain", "gain_high", "gain_low"]]
    )
    assert table["verdict"].to_dict() == {"answers": "worse", "random": "unclear"}
    with pytest.raises(mdabench.MdabenchError, match="no scores in this run"):
        mdabench.compare(run, "needy")


def test_other_label_sets_equal_a_run_on_them(demo):
    both = mdabench.run(demo, "random", labels=["all", "causal"])
    causal = mdabench.run(demo, "random", labels="causal").board
    columns = ["predictor", "auprc", "auprc_low", "gain_p", "auprc_all"]
    assert both.tables["leaderboard-causal"][columns].equals(causal[columns])
    assert sorted(both.board["auprc_causal"]) == sorted(causal["auprc"])


@pytest.mark.slow
def test_scores_do_not_depend_on_other_predictors(demo):
    alone = mdabench.run(demo, "random", cache=False).scores["random"]
    assert np.array_equal(
        alone, mdabench.run(demo, ["hamda", "random"], cache=False).scores["random"]
    )
    assert not np.array_equal(alone, mdabench.run(demo, "random", seed=1).scores["random"])


def test_duplicate_labels_are_refused(demo):
    with pytest.raises(mdabench.MdabenchError, match="Two predictors would be called"):
        mdabench.run(demo, "random", scores={"Degree": np.ones(demo.shape)})


def test_ranked_lists_are_marked_as_comparing_within_a_disease(demo, tmp_path):
    orders = (np.random.default_rng(seed).permutation(demo.mirnas) for seed in range(99))
    records = [
        "\t".join([disease, *order]) for disease, order in zip(demo.diseases, orders, strict=False)
    ]
    (tmp_path / "lists.txt").write_text("\n".join(records) + "\n")
    run = mdabench.run(demo, "degree", scores={"lists": tmp_path / "lists.txt"})
    assert "within disease" in run.rows["lists"].marks


@pytest.mark.slow
def test_cached_metrics_follow_the_scores_and_the_labels(demo):
    first, second = (np.random.default_rng(seed).random(demo.shape) for seed in (0, 1))
    cases = [(first, "all"), (first, "all"), (second, "all"), (first, "causal")]
    for scores, labels in cases:
        cached, fresh = (
            mdabench.run(demo, "degree", scores={"file": scores}, labels=labels, cache=cache).board
            for cache in (True, False)
        )
        columns = ["auprc", "auprc_low", "macro_auprc", "gain_p"]
        assert cached[columns].equals(fresh[columns])
