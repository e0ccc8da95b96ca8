"""Confidence intervals and paired tests, from a jackknife over diseases and over miRNAs.

The variance of a metric is its jackknife variance over diseases plus that over miRNAs. Leaving one
out is a subtraction from counts at score thresholds, so nothing is sorted again.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
lazy import pandas as pd

from mdabench.arrays import Indices, Matrix, ratio
from mdabench.data.dataset import LabelSet, twin_groups
from mdabench.evaluation.ranking import Ranking
from mdabench.evaluation.student_t import compute_critical_value, compute_two_sided_p

SIGNIFICANCE = 0.05
#: With fewer positives, or positives in fewer diseases or miRNAs, there is no interval or verdict.
MIN_POSITIVES, MIN_UNITS = 10, 5
TOO_FEW = "too few"
#: Metrics without a formula in counts are recomputed without each of this many groups per side.
GROUP_COUNT = 16
#: Counts are taken at up to this many thresholds, spaced geometrically in the number of hits.
_MAX_THRESHOLDS = 256
_MIN_ERROR = 1e-9
#: A block's counts fit in the processor's cache.
_UNITS_PER_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric's value and its sampling error. Estimates on the same labels are paired."""

    value: float
    #: One for each disease and each miRNA. Their squares sum to the variance.
    deviations: Matrix
    #: Of Student's t; NaN if the data are too few.
    degrees_of_freedom: float

    def __sub__(self, other: Estimate) -> Estimate:
        value = self.value - other.value
        if type(self) is not type(other) or len(self.deviations) != len(other.deviations):
            return Estimate(value, np.zeros(0), math.nan)
        return replace(self, value=value, deviations=self.deviations - other.deviations)

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.linalg.norm(self.deviations))

    @property
    def _effective_degrees(self) -> float:
        """Satterthwaite's degrees of freedom, if a few units carry most of the variance."""
        if self.error <= _MIN_ERROR or not math.isfinite(self.degrees_of_freedom):
            return self.degrees_of_freedom
        shares = (self.deviations / self.error) ** 2
        return min(self.degrees_of_freedom, 1 / float(shares @ shares))

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval."""
        margin = self.error * compute_critical_value(SIGNIFICANCE, self._effective_degrees)
        return self.value - margin, self.value + margin

    @property
    def bounded_interval(self) -> tuple[float, float]:
        """The 95% interval of a proportion, which is symmetric on the logit scale."""
        if not 0 < self.value < 1:
            return self.interval
        margin = (self.interval[1] - self.value) / (self.value * (1 - self.value))
        factor, rest = math.exp(-margin), 1 - self.value
        low = self.value * factor / (self.value * factor + rest)
        return low, self.value / (self.value + rest * factor)

    @property
    def p_value(self) -> float:
        """The two-sided p of the hypothesis that the value is 0. Without variation it is 1."""
        t = abs(self.value) / self.error if self.error > _MIN_ERROR else 0.0
        return compute_two_sided_p(t, self._effective_degrees)


def average_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean over folds or seeds."""
    value = float(np.mean([estimate.value for estimate in estimates]))
    deviations = np.mean([estimate.deviations for estimate in estimates], axis=0)
    return replace(estimates[0], value=value, deviations=deviations)


class _Units(NamedTuple):
    """The jackknife units of one side."""

    #: The unit of each column or row, and the number of positives in each unit.
    indices: Indices
    positives: Indices

    @classmethod
    def from_groups(cls, groups: Indices, positives: Indices, candidates: Indices) -> Self:
        tested = np.unique(groups[candidates > 0]) if candidates.any() else groups[:1]
        indices = np.searchsorted(tested, groups).clip(max=len(tested) - 1)
        return cls(indices, np.bincount(indices, positives).astype(int))

    def merge_units(self) -> _Units:
        """Return at most GROUP_COUNT units with nearly equal numbers of positives."""
        groups, totals = (
            np.zeros_like(self.positives),
            np.zeros(min(GROUP_COUNT, len(self.positives))),
        )
        for rank, unit in enumerate(np.argsort(-self.positives, kind="stable")):
            groups[unit] = totals.argmin() if self.positives[unit] else rank % len(totals)
            totals[groups[unit]] += self.positives[unit]
        return _Units(groups[self.indices], totals.astype(int))


@dataclass(frozen=True, eq=False)
class Resampler:
    """The jackknife of one label set. It depends on the labels alone, so runs can be paired."""

    diseases: _Units
    mirnas: _Units

    @classmethod
    def from_labels(cls, diseases: Sequence[str], labels: LabelSet) -> Self:
        """Build the units of `labels`. Columns that spell one disease differently are one unit."""
        groups = twin_groups(diseases), np.arange(len(labels.positives))
        return cls(
            *(
                _Units.from_groups(g, labels.positives.sum(axis), labels.candidates.sum(axis))
                for axis, g in enumerate(groups)
            )
        )

    @property
    def degrees_of_freedom(self) -> float:
        """One less than the smaller effective number of units; NaN if the data are too few."""
        counts = self.diseases.positives, self.mirnas.positives
        if counts[0].sum() < MIN_POSITIVES or min(map(np.count_nonzero, counts)) < MIN_UNITS:
            return math.nan
        return max(1.0, min(float(c.sum() ** 2 / (c**2).sum()) for c in counts) - 1)

    def compute_area_deviations(self, ranking: Ranking) -> Matrix:
        """Return the deviations of the auprc and of the AUROC, as two rows."""
        steps = ranking.steps
        hits = np.geomspace(1, max(ranking.positives, 1), _MAX_THRESHOLDS).round()
        selected = np.unique(steps.hits.searchsorted(hits))[: len(steps.hits)]
        thresholds = steps.thresholds[selected][::-1]
        # From the lowest score up, bins alternate: between two thresholds, and equal to one.
        edges = np.column_stack([thresholds, np.nextafter(thresholds, np.inf)]).ravel()
        bins, bin_count = edges.searchsorted(ranking.scores, "right"), len(edges) + 1
        deviations = []
        for units, indices in self._get_sides(ranking):
            keys, shape = (
                (units.indices * bin_count).take(indices),
                (len(units.positives), bin_count),
            )
            keys += bins
            positives, candidates = (
                np.bincount(k, minlength=math.prod(shape)).reshape(shape)
                for k in (keys[ranking.positive], keys)
            )
            areas = _compute_omitted_areas(positives, candidates)
            deviations.append(np.apply_along_axis(_scale_deviations, 1, areas))
        return np.hstack(deviations)

    def estimate_auprc(self, ranking: Ranking) -> Estimate:
        deviations = self.compute_area_deviations(ranking)[0]
        return Estimate(ranking.average_precision(), deviations, self.degrees_of_freedom)

    def estimate_metric(self, ranking: Ranking, compute: Callable[[Ranking], float]) -> Estimate:
        """Estimate any metric, by recomputing it without each group of diseases or miRNAs."""
        grouped = Resampler(self.diseases.merge_units(), self.mirnas.merge_units())
        deviations = []
        for units, indices in grouped._get_sides(ranking):
            groups = units.indices[indices]
            subsets = (ranking.select_candidates(groups != g) for g in range(len(units.positives)))
            values = [compute(s) if s.has_both_classes else np.nan for s in subsets]
            deviations.append(_scale_deviations(np.array(values)))
        return Estimate(compute(ranking), np.hstack(deviations), grouped.degrees_of_freedom)

    def estimate_mean(self, values: Matrix, indices: Indices) -> Estimate:
        """Estimate the mean of `values`, each of which belongs to the pair at a flat index."""
        valid = ~np.isnan(values)
        rows, columns = np.divmod(indices[valid], len(self.diseases.indices))
        deviations = []
        for units, positions in ((self.diseases, columns), (self.mirnas, rows)):
            sums, counts = (
                np.bincount(units.indices[positions], w, len(units.positives))
                for w in (values[valid], None)
            )
            deviations.append(
                _scale_deviations(ratio(sums.sum() - sums, counts.sum() - counts, np.nan))
            )
        mean = float(ratio(values[valid].sum(), valid.sum(), np.nan))
        return Estimate(mean, np.hstack(deviations), self.degrees_of_freedom)

    def _get_sides(self, ranking: Ranking) -> list[tuple[_Units, Indices]]:
        assert ranking.diseases is not None and ranking.mirnas is not None
        return [(self.diseases, ranking.diseases), (self.mirnas, ranking.mirnas)]


def _compute_omitted_areas(positives: Indices, candidates: Indices) -> Matrix:
    """Return the areas without each unit, from units x bins counts."""
    totals = positives.sum(axis=0), candidates.sum(axis=0)
    blocks = (np.s_[i : i + _UNITS_PER_BLOCK] for i in range(0, len(positives), _UNITS_PER_BLOCK))
    return np.hstack(
        [_compute_areas(totals[0] - positives[b], totals[1] - candidates[b]) for b in blocks]
    )


def _compute_areas(positives: Indices, candidates: Indices) -> Matrix:
    """Return the auprc and the AUROC for each row of counts in bins of ascending score."""
    hits, ranked = (counts[:, ::-1].cumsum(axis=1)[:, ::-1] for counts in (positives, candidates))
    auprc = np.einsum("ub,ub->u", positives, hits / np.maximum(ranked, 1))
    errors = np.einsum("ub,ub->u", positives, 2 * (ranked - hits) - candidates + positives) / 2
    pair_count = hits[:, 0] * (ranked[:, 0] - hits[:, 0])
    return np.array([ratio(auprc, hits[:, 0], np.nan), 1 - ratio(errors, pair_count, np.nan)])


def _scale_deviations(values: Matrix) -> Matrix:
    """Return leave-one-out `values` as deviations whose squares sum to the jackknife variance."""
    valid = np.isfinite(values)
    count = max(int(valid.sum()), 1)
    return np.where(valid, values - values[valid].sum() / count, 0.0) * math.sqrt(1 - 1 / count)


def compare_estimates(differences: Mapping[str, Estimate]) -> pd.DataFrame:
    """Return difference, low, high, p, p_holm and verdict for one family of paired differences."""
    records = [(d.value, *d.interval, d.p_value) for d in differences.values()]
    columns = ["difference", "low", "high", "p"]
    table = pd.DataFrame(records, list(differences), columns, dtype=float)
    table["p_holm"] = correct_p_values(table["p"].to_numpy())
    return table.assign(verdict=list(map(get_verdict, table["difference"], table["p_holm"])))


def get_verdict(difference: float, p_holm: float) -> str:
    """Return "better", "worse", "unclear" or "too few"; empty without a difference."""
    if np.isnan(difference):
        return ""
    if np.isnan(p_holm):
        return TOO_FEW
    return "unclear" if p_holm >= SIGNIFICANCE else "better" if difference > 0 else "worse"


def correct_p_values(p_values: Sequence[float] | Matrix) -> Matrix:
    """Apply Holm's correction. NaN stays NaN and does not count as a test."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected
