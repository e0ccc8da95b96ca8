"""Coverage and false verdicts of the intervals, by seeded simulation on the columns of hmdd2."""

import numpy as np

import mdabench
from mdabench import LabelSet, Ranking
from mdabench.evaluation.intervals import SIGNIFICANCE, Resampler

TRIALS = 400


def estimate_auprcs(labels, *score_matrices):
    names = [f"disease {number}" for number in range(labels.positives.shape[1])]
    resampler = Resampler.from_labels(names, labels)
    return [
        resampler.estimate_auprc(Ranking.from_scores(scores, labels)) for scores in score_matrices
    ]


def simulate_samples(labels, scores, disease_count, rng):
    """Return the coverage of an auprc, and the share of true differences that are rejected."""
    method, baseline = (estimate.value for estimate in estimate_auprcs(labels, *scores))
    covered, rejected = [], []
    for _ in range(TRIALS):
        columns = rng.integers(labels.positives.shape[1], size=disease_count)
        sample = LabelSet(labels.positives[:, columns], labels.candidates[:, columns])
        first, second = estimate_auprcs(sample, *(matrix[:, columns] for matrix in scores))
        low, high = first.bounded_interval
        covered.append(low <= method <= high)
        low, high = (first - second).interval
        rejected.append(method - baseline < low or method - baseline > high)
    return np.mean(covered), np.mean(rejected)


def simulate_equal_predictors(labels, degree, shape, rng):
    """Return how often two copies of `degree` with log-normal noise of `shape` get a verdict."""
    noisy = ([degree * rng.lognormal(0, 0.5, shape) for _ in range(2)] for _ in range(TRIALS // 2))
    pairs = (estimate_auprcs(labels, *matrices) for matrices in noisy)
    return np.mean([(first - second).p_value < SIGNIFICANCE for first, second in pairs])


def main():
    dataset, rng = mdabench.load_dataset("hmdd2"), np.random.default_rng(0)
    labels, (rows, columns) = dataset.labels["all"], dataset.shape
    scores = list(mdabench.fit_once(dataset, ["icfmda", "degree"]).values())
    for count in (10, 45):
        coverage, false_rate = simulate_samples(labels, scores, count, rng)
        print(f"{count} diseases: coverage {coverage:.1%}, false verdicts {false_rate:.1%}")
    for name, shape in {"pair": dataset.shape, "disease": (1, columns), "miRNA": (rows, 1)}.items():
        rate = simulate_equal_predictors(labels, scores[1], shape, rng)
        print(f"Equal predictors, noise by {name}: told apart {rate:.1%}")


if __name__ == "__main__":
    main()
