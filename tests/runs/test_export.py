from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mdabench

PROTOCOL = "kfold[folds=3]"


def run_external_tool(directories):
    """The degree product, from the exported files alone."""
    for directory in directories:
        associations = np.loadtxt(directory / "associations.csv", delimiter=",")
        names = [pd.read_csv(directory / f"{side}s.csv")[side] for side in ("mirna", "disease")]
        scores = np.outer(associations.sum(axis=1).clip(0.5), associations.sum(axis=0).clip(0.5))
        pd.DataFrame(scores, *names).to_csv(directory / "scores.csv")


@pytest.mark.parametrize("protocol", ["holdout", PROTOCOL, "loocv[sample=3]"])
@pytest.mark.slow
def test_outside_tool_scores_as_the_same_method_inside(demo, tmp_path, protocol):
    run_external_tool(mdabench.export(demo, tmp_path / "splits", protocol=protocol))
    board = mdabench.run(
        demo, "degree", scores={"outside": tmp_path / "splits"}, protocol=protocol
    ).board
    assert board["status"].tolist() == ["ok", "ok"]
    assert board["auroc"][0] == pytest.approx(board["auroc"][1])


def test_scores_from_other_splits_are_refused(demo, tmp_path):
    run_external_tool(mdabench.export(demo, tmp_path, protocol=PROTOCOL))
    with pytest.raises(mdabench.MdabenchError, match=r"other splits|other training pairs"):
        mdabench.run(demo, "degree", scores={"outside": tmp_path}, protocol=PROTOCOL, seed=1)
    with pytest.raises(mdabench.MdabenchError, match="may hold scores"):
        mdabench.export(demo, tmp_path)


def test_single_file_is_skipped_in_cross_validation(demo):
    scores = {"single": np.random.default_rng(0).random(demo.shape)}
    assert (
        mdabench.run(demo, "degree", scores=scores, protocol=PROTOCOL).rows["single"].status
        == "skipped"
    )


def test_leaky_similarity_is_not_exported(demo, tmp_path):
    with pytest.raises(mdabench.MdabenchError, match="could be leaky"):
        mdabench.export(demo, tmp_path, mirna_similarity="misim-oracle")


def test_leaky_feature_is_not_exported(demo, tmp_path):
    everything = demo.labels["all"].positives | (mdabench.training_data(demo).associations > 0)
    feature = mdabench.Feature("copy", "mirna", everything.astype(float), source="copy.csv")
    with pytest.raises(mdabench.MdabenchError, match="its feature, copy, is a copy"):
        mdabench.export(replace(demo, features={"copy": feature}), tmp_path)
