"""Average precision against scikit-learn's, on the 184,155 candidates of hmdd2."""

from sklearn.metrics import average_precision_score

import mdabench
from tests.benchmarks.timing import Ratio, time_call


def measure_ratios():
    dataset = mdabench.load_dataset("hmdd2")
    ranking = mdabench.Ranking.from_scores(
        mdabench.fit_once(dataset, "mdhgi")["mdhgi"], dataset.labels["all"]
    )
    ours, theirs = (
        1000 * time_call(lambda f=function: f(ranking.positive, ranking.scores), repeats=30)
        for function in (mdabench.average_precision, average_precision_score)
    )
    yield Ratio("Average precision, 184,155 pairs", "scikit-learn", ours, theirs, "ms")
