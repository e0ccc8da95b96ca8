"""The greedy search, at the size of the benchmark paper's."""

from itertools import islice

import numpy as np
from sklearn.metrics import average_precision_score

import mdabench
from mdabench.analysis.ensemble_scores import FOLDS, NO_FOLD, Mix, SplitCandidates
from mdabench.analysis.ensemble_search import create_search, list_weight_vectors
from mdabench.evaluation.ranking import Ranking
from tests.benchmarks.timing import Ratio, time_call

PREDICTORS, PAIRS, PREVALENCE, ROUNDS, CALLS = 36, 184_155, 0.049, 10, 2000


def simulate_scores():
    """Correlated, skewed and about equally good, like the published methods."""
    rng = np.random.default_rng(0)
    positive = rng.random(PAIRS) < PREVALENCE
    shared = 1.2 * positive + rng.normal(size=PAIRS)
    own = rng.normal(size=(PREDICTORS, PAIRS)) * rng.uniform(0.3, 0.8, (PREDICTORS, 1))
    scores = np.exp((shared + own) * rng.uniform(0.3, 1.2, (PREDICTORS, 1)))
    return np.array(list(map(mdabench.Registry().normalizations["max-min"], scores))), positive


def measure_ratios():
    scores, positive = simulate_scores()
    splits = [(scores, SplitCandidates(Ranking(scores[0], positive), np.arange(PAIRS) % FOLDS))]
    metric, mixes = mdabench.Registry().metrics["auprc"], []

    def run_search():
        rounds = create_search(splits, metric).run_rounds([NO_FOLD])
        mixes[:] = [mix for (mix,) in islice(rounds, ROUNDS)]

    seconds = time_call(run_search, repeats=1)
    compute_auprc = create_search(splits, metric).compute_metric
    for mix in mixes[:3]:
        earlier = mix.members[:-1]
        best = max(
            compute_auprc(Mix((*earlier, new), units))
            for new in set(range(PREDICTORS)) - set(earlier)
            for units in list_weight_vectors(len(mix.members))
        )
        assert abs(compute_auprc(mix) - best) < 1e-11, "the search differs from exhaustive search"
    yield Ratio(
        f"{ROUNDS} in-sample ensemble rounds, {PREDICTORS} predictors, {PAIRS:,} pairs",
        f"{CALLS:,} calls of scikit-learn's average precision",
        seconds,
        CALLS * time_call(lambda: average_precision_score(positive, scores[0]), repeats=20),
    )
