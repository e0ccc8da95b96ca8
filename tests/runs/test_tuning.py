import zlib
from dataclasses import dataclass, replace

import numpy as np
import pytest

import mdabench
from tests.analysis.helpers import build_dataset


@dataclass(frozen=True)
class Noise(mdabench.StoredScores):
    """Fixed noise, plus `signal` times the degree product. It needs no worker."""

    name = "noise"
    number: int = 0
    signal: float = 0.0

    def read(self, data, split=None):
        seen.append(data)
        pairs = data.associations
        noise = np.random.default_rng([self.number, zlib.crc32(repr(pairs.shape).encode())]).random(
            pairs.shape
        )
        return mdabench.AuditedScores(
            noise + self.signal * np.outer(pairs.sum(1) + 1, pairs.sum(0))
        )


class Plugin:
    @staticmethod
    @mdabench.hookimpl
    def mdabench_predictors():
        return [Noise]


seen = []
REGISTRY = mdabench.Registry([Plugin])
del REGISTRY.predictors["degree"]
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("trust_score_files")]


def run(dataset, spec, **options):
    return mdabench.run(dataset, spec, plugins=REGISTRY, cache=False, **options)


def test_tuning_gains_nothing_on_noise_while_the_best_of_the_grid_does():
    grid, tuned, best = "noise[number=" + "|".join(map(str, range(8))) + "]", [], []
    for seed in range(10):
        dataset = build_dataset(seed, (40 + seed, 25))
        values = run(dataset, grid).board["auprc"]
        tuned.append(run(dataset, grid, tune=True).board["auprc"][0] - values.mean())
        best.append(values.max() - values.mean())
    assert np.mean(tuned) < 2 * np.std(tuned) / 3
    assert np.mean(best) > 3 * np.std(best) / 3


@pytest.mark.parametrize(
    "protocol", ["holdout", "kfold[folds=2,negatives=1]", "new-mirna[folds=2]", "loocv[sample=2]"]
)
def test_grid_becomes_one_entry_with_its_choices(demo, protocol):
    dataset = replace(demo, evidence=None) if protocol == "holdout" else demo
    result = run(dataset, "mine=noise[signal=-1|1]", tune=True, protocol=protocol, metric="auroc")
    assert list(result.rows) == ["mine"]
    tuning = result.rows["mine"].tuning
    assert list(tuning) == list(result.splits["split"])
    assert set(tuning.values()) == {"noise[signal=1.0]"}
    assert "tuned inside the training data" in repr(result)


def test_validation_fits_never_see_the_outer_test_pairs(demo):
    seen.clear()
    result = run(demo, "noise[number=0|1]", tune=True, protocol="kfold[folds=2]")
    inner = [data.associations > 0 for data in seen[:4:2]]
    for training, pairs in zip(inner, result.split_pairs.values(), strict=True):
        assert (training <= pairs.training).all() and training.sum() < pairs.training.sum()


def test_dated_data_is_validated_on_an_earlier_cutoff_whatever_the_labels(demo):
    seen.clear()
    tuning = run(demo, "noise[number=0|1|2|3]", tune=True).rows["noise[number=0|1|2|3]"].tuning
    assert seen[0].evidence["pmid"].max() < demo.evidence["pmid"].quantile(0.9)
    noise = np.random.default_rng(0).random(demo.shape) < 0.1
    relabeled = replace(demo, labels={"all": mdabench.LabelSet.beyond(demo.associations, noise)})
    assert run(relabeled, "a=noise[number=0|1|2|3]", tune=True).rows["a"].tuning == tuning


def test_untuned_grid_is_called_selection_on_the_test_set(demo):
    assert "selection on the test set" in " ".join(run(demo, "noise[number=0|1]").leaderboard.notes)
