"""Greedy search for the weighted sum of predictors that maximizes a metric."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import combinations, pairwise, permutations, product

import numpy as np

from mdabench.analysis.ensemble_histograms import STAGES, TERMS, Sample, SplitHistograms
from mdabench.analysis.ensemble_scores import FOLDS, NO_FOLD, UNITS, Mix, SplitCandidates
from mdabench.arrays import Matrix, ratio
from mdabench.evaluation.metrics import Metric
from mdabench.evaluation.ranking import Ranking

#: Up to this many members, the search for auprc or AUROC considers every weight vector.
EXACT_MEMBERS = 3
#: The search for another metric does so in a round that has at most this many mixes.
MAX_EXHAUSTIVE_MIXES = 600
#: This many of the best new members get optimized weights, and of the best moves an exact value.
SHORTLIST_SIZE = 3
# Covers the rounding of a bound, which is a float32 sum.
_TOLERANCE = 1e-5

type Members = tuple[int, ...]
type ScoredSplit = tuple[Matrix, SplitCandidates]


class EnsembleSearch:
    """Greedy searches on all labels and without each disease fold, which share their work.

    `splits` holds each split's scores, predictors x candidates. This class works for any metric.
    """

    def __init__(self, splits: Sequence[ScoredSplit], metric: Metric) -> None:
        self._splits, self._metric = splits, metric
        self._values: dict[tuple[Mix, int], float] = {}

    def run_rounds(self, folds: Sequence[int] = range(NO_FOLD, FOLDS)) -> Iterator[list[Mix]]:
        """Yield the best mix of one member without each of `folds`, then of two, and so on."""
        mixes = [Mix((), ())] * len(folds)
        for _ in range(min(len(self._splits[0][0]), UNITS)):
            mixes = self._extend_mixes(mixes, folds)
            yield mixes

    def compute_metric(self, mix: Mix, fold: int = NO_FOLD) -> float:
        """Return the metric outside `fold`, as a mean over splits; minus infinity if undefined."""
        if (mix, fold) not in self._values:
            rankings = (
                s.rank_fold(mix.combine_scores(x), fold, held_out=False) for x, s in self._splits
            )
            self._values[mix, fold] = np.fmax(average_metric(self._metric, rankings), -np.inf)
        return self._values[mix, fold]

    def _extend_mixes(self, mixes: Sequence[Mix], folds: Sequence[int]) -> list[Mix]:
        return list(map(self._extend_mix, mixes, folds))

    def _list_extensions(self, mix: Mix) -> list[Members]:
        return [(*mix.members, m) for m in range(len(self._splits[0][0])) if m not in mix.members]

    def _extend_mix(self, mix: Mix, fold: int) -> Mix:
        def compute(candidate: Mix) -> float:
            return self.compute_metric(candidate, fold)

        extensions, size = self._list_extensions(mix), len(mix.members) + 1
        mix_count = len(extensions) * math.comb(UNITS - 1, size - 1)
        if size == 1 or (size <= EXACT_MEMBERS and mix_count <= MAX_EXHAUSTIVE_MIXES):
            mixes = product(extensions, list_weight_vectors(size))
            return max(map(Mix._make, mixes), key=compute)
        starts = product(extensions, _scale_weights(mix.units, (1, 6)))
        best = max(map(Mix._make, starts), key=compute)
        while True:
            neighbors = (Mix(best.members, units) for units in _list_neighbors(best.units, (4, 1)))
            if not (better := next((n for n in neighbors if compute(n) > compute(best)), None)):
                return best
            best = better


class BoundedSearch(EnsembleSearch):
    """The search for a metric that histograms can bound and estimate: auprc or AUROC."""

    def __init__(self, splits: Sequence[ScoredSplit], metric: Metric) -> None:
        super().__init__(splits, metric)
        self._histograms = [SplitHistograms(*split, TERMS[metric.name]) for split in splits]
        self._samples: dict[int, list[tuple[SplitHistograms, Sample]]] = {}

    def compute_bounds(
        self, members: Members, weights: Matrix, folds: Sequence[int], stage: int
    ) -> Matrix:
        """Return upper bounds, `folds` x rows of `weights`, which are tighter with each `stage`."""
        bounds = (h.compute_bounds(members, weights, folds, stage) for h in self._histograms)
        return average_defined(bounds) + _TOLERANCE

    def _extend_mixes(self, mixes: Sequence[Mix], folds: Sequence[int]) -> list[Mix]:
        if len(mixes[0].members) < EXACT_MEMBERS:
            return self._search_exactly(mixes, folds)
        return list(map(self._search_locally, mixes, folds))

    def _search_exactly(self, mixes: Sequence[Mix], folds: Sequence[int]) -> list[Mix]:
        """Tighten, stage by stage, each bound that is above its search's best exact value."""
        vectors = list_weight_vectors(len(mixes[0].members) + 1)
        weights = np.array(vectors) / UNITS
        extensions = dict(zip(folds, map(self._list_extensions, mixes), strict=True))
        bounds = {f: np.full((len(extensions[f]), len(vectors)), np.inf) for f in folds}
        best: dict[int, Mix] = {}
        # For each set of members: its row of `bounds`, by the fold of each search that has it.
        rows: dict[Members, dict[int, Matrix]] = defaultdict(dict)
        for fold in folds:
            for members, row in zip(extensions[fold], bounds[fold], strict=True):
                rows[members][fold] = row

        def get_best_value(fold: int) -> float:
            return self.compute_metric(best[fold], fold) if fold in best else -np.inf

        def tighten_bounds(members: Members, stage: int) -> None:
            is_open = {fold: row >= get_best_value(fold) for fold, row in rows[members].items()}
            if own_folds := [fold for fold, mask in is_open.items() if mask.any()]:
                mask = np.any(list(is_open.values()), axis=0)
                tighter = self.compute_bounds(members, weights[mask], own_folds, stage)
                for fold, values in zip(own_folds, tighter, strict=True):
                    rows[members][fold][mask] = np.fmin(rows[members][fold][mask], values)

        def update_best(fold: int, limit: int | None) -> None:
            """Compute the exact values of up to `limit` mixes, from the highest bound down."""
            for index in np.argsort(-bounds[fold], axis=None, kind="stable")[:limit]:
                if bounds[fold].flat[index] < get_best_value(fold):
                    break
                row, column = divmod(index, len(vectors))
                mix = Mix(extensions[fold][row], vectors[column])
                mixes_in_order = sorted([mix, best.get(fold, mix)])
                best[fold] = max(mixes_in_order, key=partial(self.compute_metric, fold=fold))

        for stage in range(len(STAGES)):
            for members in rows:
                tighten_bounds(members, stage)
            for fold in folds:
                update_best(fold, SHORTLIST_SIZE if stage < len(STAGES) - 1 else None)
        return list(best.values())

    def _search_locally(self, mix: Mix, fold: int) -> Mix:
        """Optimize by estimates on a sample, then by exact values of the most promising moves."""
        if fold not in self._samples:
            self._samples[fold] = [
                (h, h.draw_sample(mix.members, mix.weights, fold)) for h in self._histograms
            ]
        samples = self._samples[fold]

        def rank_mixes(members: Members, vectors: Sequence[Members]) -> list[tuple[float, Mix]]:
            if not vectors:
                return []
            weights = np.array(vectors) / UNITS
            values = average_defined(h.estimate_metric(s, members, weights) for h, s in samples)
            order = np.argsort(-values, kind="stable")[:SHORTLIST_SIZE]
            return [(values[index], Mix(members, vectors[index])) for index in order]

        def optimize_weights(estimate: float, best: Mix) -> Mix:
            while moves := rank_mixes(best.members, _list_neighbors(best.units, (1, 2, 4, 8))):
                if moves[0][0] <= estimate:
                    break
                estimate, best = moves[0]
            return best

        def compute(candidate: Mix) -> float:
            return self.compute_metric(candidate, fold)

        vectors = _list_initial_weights(mix.units)
        starts = [rank_mixes(members, vectors)[0] for members in self._list_extensions(mix)]
        shortlist = sorted(starts, key=lambda start: -start[0])[:SHORTLIST_SIZE]
        best = max((optimize_weights(*start) for start in shortlist), key=compute)
        while True:
            moves = rank_mixes(best.members, _list_neighbors(best.units, (1,)))
            if (better := max([best, *(move for _, move in moves)], key=compute)) == best:
                return best
            best = better


def create_search(splits: Sequence[ScoredSplit], metric: Metric) -> EnsembleSearch:
    return (BoundedSearch if metric.name in TERMS else EnsembleSearch)(splits, metric)


def average_metric(metric: Metric, rankings: Iterable[Ranking]) -> float:
    """Return the mean over the `rankings` on which `metric` is defined; NaN if there is none."""
    values = [metric.compute(r) if r.has_both_classes else np.nan for r in rankings]
    return float(average_defined(values))


def average_defined(values: Iterable[Matrix | float]) -> Matrix:
    """Return the elementwise mean of `values`, without their NaNs."""
    stacked = np.array(list(values), dtype=float)
    return ratio(np.nansum(stacked, axis=0), (~np.isnan(stacked)).sum(axis=0), np.nan)


@cache
def list_weight_vectors(size: int) -> list[tuple[int, ...]]:
    """Return every way to divide UNITS among `size` members, with at least one each."""
    return [
        tuple(high - low for low, high in pairwise((0, *cuts, UNITS)))
        for cuts in combinations(range(1, UNITS), size - 1)
    ]


def _list_initial_weights(units: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Return initial weight vectors for adding one predictor to `units`."""
    vectors = [
        _transfer_units((*units, 0), source, len(units), amount)
        for source, count in enumerate(units)
        if count > 1
        for amount in (1, count - 1)
    ]
    return list(dict.fromkeys([*vectors, *_scale_weights(units, (2, 4, 8, 14))]))


def _scale_weights(units: tuple[int, ...], totals: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Yield `units`, reduced in proportion, with a new member that has each of `totals`."""
    extended = (*units, 0)
    for total in range(1, UNITS - len(units) + 1):
        # The next unit comes from the member that has retained the largest share of its weight.
        source = int(np.argmax((np.array(extended[:-1]) - 1) / units))
        extended = _transfer_units(extended, source, len(units), 1)
        if total in totals:
            yield extended


def _list_neighbors(units: tuple[int, ...], amounts: Sequence[int]) -> list[tuple[int, ...]]:
    return [
        _transfer_units(units, source, target, amount)
        for amount in amounts
        for source, target in permutations(range(len(units)), 2)
        if amount < units[source]
    ]


def _transfer_units(
    units: tuple[int, ...], source: int, target: int, amount: int
) -> tuple[int, ...]:
    result = list(units)
    result[source] -= amount
    result[target] += amount
    return tuple(result)
