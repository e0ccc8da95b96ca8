"""Small runs for the tests of the analyses."""

from dataclasses import dataclass

import numpy as np

import mdabench
from mdabench import Dataset, LabelSet

DEMO = "demo[mirnas=60,diseases=45]"


@dataclass(frozen=True, eq=False)
class FixedScores(mdabench.StoredScores):
    """Scores that need no worker."""

    name: str
    values: np.ndarray
    trained_on: str | None = None
    category: str | None = None

    def read(self, data, split=None):
        return mdabench.AuditedScores(self.values, ())


def build_dataset(seed=0, shape=(80, 50), prevalence=0.08, diseases=None):
    """Random training pairs and labels; half of the positives are causal."""
    rng = np.random.default_rng(seed)
    training = rng.random(shape) < 0.3 * np.outer(*(rng.random(side) for side in shape))
    later = rng.random(shape) < prevalence
    causal = later & (rng.random(shape) < 0.5)
    labels = {
        "all": LabelSet.beyond(training, later),
        "causal": LabelSet.beyond(training, causal, causal | ~later),
    }
    mirnas = [f"mir-{number}" for number in range(shape[0])]
    diseases = diseases or [f"Disease {number}" for number in range(shape[1])]
    return Dataset("grid", mirnas, diseases, training, labels, mirna_similarity="none")


def build_noisy_predictors(dataset, strengths, seed=0):
    """A predictor for each strength: that much of the labels, in independent noise."""
    rng, truth = np.random.default_rng([seed, 1]), dataset.labels["all"].positives
    return [
        FixedScores(f"p{number}", strength * truth + rng.normal(size=truth.shape))
        for number, strength in enumerate(strengths)
    ]


def run(dataset, predictors, **options):
    return mdabench.run(dataset, predictors, jobs=1, **options)
