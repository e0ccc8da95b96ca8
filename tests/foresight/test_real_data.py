"""The figures that docs/foresight.md reports. They guard against a change; they are no target."""

import pytest

import mdabench
from mdabench_foresight import Foresight

pytestmark = [pytest.mark.real_data, pytest.mark.slow]


def compute_auprc(scores, dataset):
    return mdabench.Ranking.from_scores(scores, dataset.labels["all"]).average_precision()


@pytest.mark.parametrize(("name", "expected"), [("hmdd32", 0.1467), ("hmdd2", 0.2587)])
def test_auprc_matches_documented_value(request, name, expected):
    dataset = request.getfixturevalue(name)
    scores = Foresight().predict(mdabench.training_data(dataset))
    assert compute_auprc(scores, dataset) == pytest.approx(expected, abs=0.001)


def test_causal_auroc_matches_documented_value(hmdd32):
    scores = Foresight("causal").predict(mdabench.training_data(hmdd32))
    positives = hmdd32.labels["all"].positives
    ranking = mdabench.Ranking(scores[positives], hmdd32.labels["causal"].positives[positives])
    assert ranking.auroc() == pytest.approx(0.685, abs=0.002)


def test_fitted_weights_beat_priors_on_development_cutoff():
    dataset = mdabench.load_dataset("hmdd32[cutoff=24000000,until=27000000]")
    data = mdabench.training_data(dataset)
    fitted, prior = (Foresight(without=part).predict(data) for part in ("nothing", "learning"))
    assert compute_auprc(fitted, dataset) > 1.01 * compute_auprc(prior, dataset)


def test_undated_auprc_matches_documented_value(hmdd32):
    scores = Foresight(without="evidence").predict(mdabench.training_data(hmdd32))
    assert compute_auprc(scores, hmdd32) == pytest.approx(0.1234, abs=0.001)


def test_kfold_uses_the_model_for_hidden_pairs(hmdd2):
    run = mdabench.run(hmdd2, "foresight", protocol="kfold", jobs=1)
    auprc = run.board.set_index("predictor")["auprc"]
    assert auprc["foresight"] == pytest.approx(0.290, abs=0.002)
