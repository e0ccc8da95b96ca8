"""Computation of every metric on every label set for one score matrix."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from mdabench.arrays import Matrix
from mdabench.data.dataset import LabelSet
from mdabench.evaluation.intervals import Estimate, Resampler
from mdabench.evaluation.metrics import BUILT_IN_METRICS, Metric
from mdabench.evaluation.ranking import Ranking
from mdabench.progress import logger

type Memoizer = Callable[[Sequence[object], Callable[[], Matrix]], Matrix]

#: The metrics that have an interval on every label set.
_AREAS = ("auprc", "auroc")


class MetricRecord(NamedTuple):
    """The value of one metric on one label set, with its sampling error if that was estimated."""

    labels: str
    metric: str
    value: float
    estimate: Estimate | None = None


@dataclass(frozen=True, eq=False)
class Evaluator:
    """The metrics of a run, and the resampler of each label set."""

    metrics: Sequence[Metric]
    resamplers: Mapping[str, Resampler]
    #: The label set and the metric that rank. On it, that metric and plugins' get intervals too.
    labels: str
    metric: str
    #: The decision threshold that the predictor declares.
    threshold: float | None = None
    #: Caches results by key. It is used for built-in metrics only: others may read any file.
    memoize: Memoizer = lambda key, compute: compute()

    def evaluate_scores(
        self, scores: Matrix, label_sets: Mapping[str, LabelSet]
    ) -> list[MetricRecord]:
        """Return a record for each applicable metric on each of `label_sets`."""
        metrics = {
            name: [m for m in self.metrics if labels.sampled or not m.needs_sampled_negatives]
            for name, labels in label_sets.items()
        }
        built_in = {name: [m for m in metrics[name] if m in BUILT_IN_METRICS] for name in metrics}
        rank_candidates = {
            n: partial(Ranking.from_scores, scores, s, self.threshold)
            for n, s in label_sets.items()
        }

        def compute_built_in(name: str) -> Matrix:
            ranking = rank_candidates[name]()
            deviations = self.resamplers[name].compute_area_deviations(ranking).ravel()
            return np.hstack([[metric.compute(ranking) for metric in built_in[name]], deviations])

        digest = hashlib.sha256(np.ascontiguousarray(scores).data)
        for name, labels in label_sets.items():
            resampler = self.resamplers[name]
            masks = np.packbits([labels.positives, labels.candidates])
            for array in (masks, resampler.diseases.indices, resampler.mirnas.indices):
                digest.update(array.tobytes())
        names = {name: [metric.name for metric in items] for name, items in built_in.items()}
        key = [Evaluator, digest.hexdigest(), repr((scores.shape, self.threshold, names))]
        numbers = self.memoize(key, lambda: np.hstack(list(map(compute_built_in, label_sets))))
        records = []
        for name in label_sets:
            resampler, count = self.resamplers[name], len(built_in[name])
            size = len(_AREAS) * (
                len(resampler.diseases.positives) + len(resampler.mirnas.positives)
            )
            values, deviations, numbers = np.split(numbers, [count, count + size])
            areas = dict(zip(_AREAS, deviations.reshape(len(_AREAS), -1), strict=True))
            cached = dict(zip(names[name], values.tolist(), strict=True))
            for metric in metrics[name]:
                value = cached.get(metric.name)
                if value is not None and metric.name in areas:
                    estimate = Estimate(value, areas[metric.name], resampler.degrees_of_freedom)
                    records.append(MetricRecord(name, metric.name, value, estimate))
                elif value is None or (name, metric.name) == (self.labels, self.metric):
                    records.append(self._compute_metric(metric, name, rank_candidates[name]()))
                else:
                    records.append(MetricRecord(name, metric.name, value))
        return records

    def _compute_metric(self, metric: Metric, labels: str, ranking: Ranking) -> MetricRecord:
        def compute(subset: Ranking) -> float:
            return float(metric.compute(subset))

        try:
            if labels != self.labels:
                return MetricRecord(labels, metric.name, compute(ranking))
            estimate = self.resamplers[labels].estimate_metric(ranking, compute)
        except Exception as error:
            logger.warning("Metric '%s' failed, and is left empty: %r", metric.name, error)
            return MetricRecord(labels, metric.name, np.nan)
        return MetricRecord(labels, metric.name, estimate.value, estimate)
