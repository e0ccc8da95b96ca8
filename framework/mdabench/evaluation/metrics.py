"""The metric contract and the built-in metrics."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mdabench.arrays import Matrix
from mdabench.evaluation.ranking import Ranking
from mdabench.hookspecs import hookimpl

MACRO_MIN_POSITIVES = 5


@dataclass(frozen=True)
class Metric:
    """A column of the leaderboard.

    Attributes:
        name: The column name.
        compute: A function from a `Ranking` to a number. Higher is better.
        description: One line for `mdabench plugins`.
        needs_sampled_negatives: Whether it is computed only where the negatives are a sample.
    """

    name: str
    compute: Callable[[Ranking], float]
    description: str = ""
    needs_sampled_negatives: bool = False


def compute_local_auroc(ranking: Ranking) -> float:
    aurocs, weights = ranking.within_diseases.compute_aurocs(), ranking.within_diseases.positives
    valid = ~np.isnan(aurocs)
    return float(np.average(aurocs[valid], weights=weights[valid])) if valid.any() else np.nan


def compute_macro_auprc(ranking: Ranking) -> float:
    diseases = ranking.within_diseases
    return _average_values(diseases.compute_auprcs()[diseases.positives >= MACRO_MIN_POSITIVES])


def compute_top_5pct_precision(ranking: Ranking) -> float:
    return ranking.precision_at(max(1, len(ranking.scores) // 20))


def compute_coverage(ranking: Ranking) -> float:
    return float(np.mean(ranking.scores > -np.inf))


def compute_recall_at(ranking: Ranking, k: int) -> float:
    """Return the mean over diseases of the share of their positives in their own top `k`."""
    diseases = ranking.within_diseases
    steps = diseases.steps
    chances = ((k - steps.ranked_above) / (steps.ranked - steps.ranked_above)).clip(0, 1)
    return _average_values(diseases.average_by_disease(chances))


def compute_ndcg_at(ranking: Ranking, k: int) -> float:
    """Return the mean over diseases of the normalized discounted cumulative gain in the top `k`."""
    diseases = ranking.within_diseases
    steps, k = diseases.steps, min(k, len(ranking.scores))
    cumulative = np.cumsum([0, *(1 / np.log2(np.arange(k) + 2))])
    spans = cumulative[steps.ranked.clip(max=k)] - cumulative[steps.ranked_above.clip(max=k)]
    gains = diseases.average_by_disease(spans / (steps.ranked - steps.ranked_above))
    return _average_values(gains * diseases.positives / cumulative[diseases.positives.clip(max=k)])


def compute_mrr(ranking: Ranking) -> float:
    """Return the mean over diseases of the expected reciprocal rank of their first positive."""
    diseases = ranking.within_diseases
    best = np.cumsum(diseases.positives) - 1
    _, hits, ranked, _, above = (counts[best] for counts in diseases.steps)
    reciprocals = 1 / (above + 1)
    for index in np.flatnonzero(ranked - above > hits):
        # The chance that the first positive comes after `offsets` negatives of its tie.
        size = ranked[index] - above[index]
        offsets = np.arange(size - hits[index] + 1)
        hazards = hits[index] / (size - offsets)
        chances = hazards * np.cumprod([1, *(1 - hazards[:-1])])
        reciprocals[index] = chances @ (1 / (above[index] + offsets + 1))
    return _average_values(reciprocals)


def _average_values(values: Matrix) -> float:
    return float(values.mean()) if len(values) else np.nan


def compute_classification_metric(ranking: Ranking, name: str) -> float:
    """Classify by the predictor's threshold, or else call as many pairs as there are positives."""
    if ranking.threshold is None:
        predicted = ranking.positives
        tp = predicted * ranking.precision_at(predicted)
    else:
        is_predicted = ranking.scores >= ranking.threshold
        predicted, tp = int(is_predicted.sum()), float((is_predicted & ranking.positive).sum())
    total, positives = len(ranking.scores), ranking.positives
    fp, fn = predicted - tp, positives - tp
    tn = total - tp - fp - fn
    margins = predicted * positives * (total - predicted) * (total - positives)
    numerator, denominator = {
        "accuracy": (tp + tn, total),
        "precision": (tp, predicted),
        "recall": (tp, positives),
        "f1": (2 * tp, predicted + positives),
        "mcc": (tp * tn - fp * fn, math.sqrt(margins)),
    }[name]
    return numerator / denominator if denominator else 0.0


_METRICS_AT_K = {
    "precision": (Ranking.precision_at, "In the top {:,}"),
    "recall": (compute_recall_at, "Mean share of a disease's positives in its top {:,}"),
    "ndcg": (compute_ndcg_at, "Mean NDCG of a disease's top {:,}"),
}
CLASSIFICATION_METRICS = ("accuracy", "precision", "recall", "f1", "mcc")


def build_metric_at_k(name: str) -> Metric | None:
    """Return the metric for a name such as "recall_at_25" or "NDCG@5"; None for any other."""
    match = re.fullmatch(r"(precision|recall|ndcg)(?:_at_|@)([1-9]\d{0,8})", name.casefold())
    if match is None:
        return None
    (compute, description), k = _METRICS_AT_K[match[1]], int(match[2])
    return Metric(f"{match[1]}_at_{k}", partial(compute, k=k), description.format(k))


BUILT_IN_METRICS = (
    Metric("auprc", Ranking.average_precision, "Average precision"),
    Metric("auprc_trapezoid", Ranking.trapezoid_area, "Trapezoid area; too high for tied scores"),
    Metric("auroc", Ranking.auroc, "Area under the ROC curve"),
    Metric("local_auroc", compute_local_auroc, "Mean rank of a positive within its own disease"),
    Metric(
        "macro_auprc", compute_macro_auprc, "Mean auprc of the diseases with 5 positives or more"
    ),
    *filter(None, map(build_metric_at_k, ["precision@100", "precision@500", "precision@1000"])),
    Metric("precision_at_5pct", compute_top_5pct_precision, "In the top 5% of the candidates"),
    Metric("coverage", compute_coverage, "Share of the candidates that have a score"),
    *filter(None, map(build_metric_at_k, ["recall@10", "recall@50", "ndcg@10", "ndcg@50"])),
    Metric("mrr", compute_mrr, "Mean reciprocal rank of a disease's first positive"),
    *(
        Metric(
            name, partial(compute_classification_metric, name=name), "On sampled negatives", True
        )
        for name in CLASSIFICATION_METRICS
    ),
)


@hookimpl
def mdabench_metrics() -> tuple[Metric, ...]:
    return BUILT_IN_METRICS
