"""Ensembles that are fitted on some diseases and scored on the others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import batched, chain, compress, islice, starmap
from typing import Any, NamedTuple

import numpy as np
lazy import joblib
lazy from threadpoolctl import threadpool_limits

from mdabench.analysis.ensemble_histograms import TERMS
from mdabench.analysis.ensemble_scores import FOLDS, NO_FOLD, Mix, SplitCandidates
from mdabench.analysis.ensemble_search import average_defined, average_metric, create_search
from mdabench.analysis.normalizations import Normalization
from mdabench.arrays import Indices, Mask, Matrix
from mdabench.data.dataset import twin_groups
from mdabench.evaluation.intervals import Estimate, average_estimates
from mdabench.evaluation.metrics import Metric
from mdabench.evaluation.ranking import Ranking
from mdabench.exceptions import MdabenchError, format_option
from mdabench.progress import track_progress
from mdabench.runs.run import Run, create_resampler

#: The scores, over all predictors and splits, that are held in memory. Each takes 13 bytes.
MAX_SCORES_IN_MEMORY = 120_000_000
#: Below this number of scores over all normalizations, starting processes gains nothing.
MIN_PARALLEL_SCORES = 2_000_000
#: Reading and sorting scores release the global interpreter lock. Each thread holds one member's.
MAX_THREADS = 4
# A predictor saturates if the share of its range that its top 1% spans shrinks to less than this
# fraction. Ranking shrinks it to 0.01 at most.
_SATURATION = 0.005


def assign_disease_folds(diseases: Sequence[str], has_positive: Mask, seed: int) -> Indices:
    """Return a fold for each column. Every fold has a positive; synonymous columns share one."""
    groups = twin_groups(diseases)
    labeled = np.unique(groups[has_positive])
    if len(labeled) < FOLDS:
        raise MdabenchError(
            f"An ensemble is tested on {FOLDS} folds of diseases, so it needs positives in at "
            f"least {FOLDS} diseases. These labels have them in {len(labeled)}."
        )
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(g) for g in (labeled, np.setdiff1d(groups, labeled))])
    return (np.argsort(order) % FOLDS)[groups]


def limit_repeats(run: Run, member_count: int) -> Run:
    """Return `run` with its first repeat, and as many further ones as fit in memory."""
    repeats = run.fits.groupby("split")["repeat"].first().reindex(list(run.split_pairs))
    scores_per_repeat = member_count * run.info.candidates * (repeats == repeats.iloc[0]).sum()
    selected = repeats.unique()[: max(1, MAX_SCORES_IN_MEMORY // max(scores_per_repeat, 1))]
    splits = repeats.index[repeats.isin(selected)]
    return replace(run, split_pairs={split: run.split_pairs[split] for split in splits})


class CandidatePool:
    """The members' raw scores in each split, and the disease folds. Normalizations share it."""

    def __init__(self, run: Run, members: Sequence[str], metric: Metric, jobs: int = 1) -> None:
        self.members, self.metric = members, metric
        self._thread_count = min(jobs, MAX_THREADS)
        self._run, self._resampler = run, create_resampler(run)
        label_sets = [pairs.label_sets[run.info.labels] for pairs in run.split_pairs.values()]
        has_positive = np.any([labels.positives.any(axis=0) for labels in label_sets], axis=0)
        folds = assign_disease_folds(run.pairs.diseases, has_positive, run.info.seed)
        self.score_count = len(members) * run.info.candidates * len(label_sets)
        on_disk = self.score_count > MAX_SCORES_IN_MEMORY
        self.splits = []
        for labels in label_sets:
            diseases, mirnas = (
                indices.astype(np.int32) for indices in labels.candidates.T.nonzero()
            )
            ranking = Ranking(np.empty(0), labels.positives[mirnas, diseases], diseases, mirnas)
            self.splits.append(SplitCandidates(ranking, folds.astype(np.int8)[diseases], on_disk))
        # The best single predictor is judged on raw scores, which no normalization can degrade.
        values = np.fmax(self._map_members(self._measure_member), -np.inf)
        self.best_single_in_sample = values[:, 0].max()
        best_scores = (
            self._load_ranked_scores(members[best]) for best in values.argmax(axis=0)[1:]
        )
        self.best_single_held_out = self.average_folds(
            [*self.estimate_fold(scores, fold) for fold, scores in enumerate(best_scores)]
        )

    def __getstate__(self) -> dict[str, Any]:
        # A worker gets normalized scores, and never reads the run.
        return vars(self) | {"_run": None}

    def normalize_scores(self, normalization: Normalization) -> tuple[list[Matrix], list[str]]:
        """Return each split's scores, members x candidates, and the members that saturate."""
        scores = [s.allocate_array((len(self.members), len(s.folds)), float) for s in self.splits]

        def normalize_member(member: str) -> bool:
            index, is_saturated = self.members.index(member), False
            for matrix, raw in zip(scores, self.load_scores(member), strict=True):
                matrix[index] = normalization(raw)
                is_saturated |= matrix is scores[0] and _is_saturated(raw, matrix[index])
            return is_saturated

        return scores, list(compress(self.members, self._map_members(normalize_member)))

    def load_scores(self, member: str) -> Iterator[Matrix]:
        """Yield the candidates' scores in each split, with NaN where missing."""
        for name, split in zip(self._run.split_pairs, self.splits, strict=True):
            yield self._run.get_scores(member, name)[split.ranking.mirnas, split.ranking.diseases]

    def rank_fold(self, scores: Iterable[Matrix], fold: int) -> list[Ranking]:
        """Return the rankings of a disease fold, in the splits where it has both classes."""
        pairs = zip(scores, self.splits, strict=True)
        rankings = (split.rank_fold(values, fold, held_out=True) for values, split in pairs)
        return [ranking for ranking in rankings if ranking.has_both_classes]

    def estimate_fold(self, scores: Iterable[Matrix], fold: int) -> list[Estimate]:
        """Return the metric of a disease fold, in the splits where it is defined."""
        estimates = map(self._estimate_metric, self.rank_fold(scores, fold))
        return [estimate for estimate in estimates if not np.isnan(estimate.value)]

    def average_folds(self, estimates: Sequence[Estimate]) -> Estimate:
        if not estimates:
            raise MdabenchError(
                f"{self.metric.name} is undefined on every fold of diseases. Choose another "
                f"{format_option('metric')}."
            )
        return average_estimates(estimates)

    def _map_members[T](self, function: Callable[[str], T]) -> list[T]:
        with ThreadPoolExecutor(self._thread_count) as executor:
            return list(executor.map(function, self.members))

    def _estimate_metric(self, ranking: Ranking) -> Estimate:
        resampler, metric = self._resampler, self.metric
        if metric.name not in TERMS:
            return resampler.estimate_metric(ranking, metric.compute)
        deviations = resampler.compute_area_deviations(ranking)[int(metric.name == "auroc")]
        return Estimate(metric.compute(ranking), deviations, resampler.degrees_of_freedom)

    def _load_ranked_scores(self, member: str) -> list[Matrix]:
        return [np.fmax(scores, -np.inf) for scores in self.load_scores(member)]

    def _measure_member(self, member: str) -> list[float]:
        splits = list(zip(self._load_ranked_scores(member), self.splits, strict=True))
        return [
            average_metric(self.metric, (s.rank_fold(x, fold, held_out=False) for x, s in splits))
            for fold in range(NO_FOLD, FOLDS)
        ]


class SearchResult(NamedTuple):
    """The result of the search on all labels, or of one without a fold."""

    #: For each round: the mix, its value in sample, and its values on the held-out fold.
    mixes: Sequence[Mix]
    in_sample: Matrix
    held_out: Sequence[Sequence[float]]
    #: Of `best_mix`, on the held-out fold.
    estimates: Sequence[Estimate]

    @property
    def best_mix(self) -> Mix:
        """The mix of the round that is best in sample; the earliest of equal ones."""
        return self.mixes[int(self.in_sample.argmax())]


class FittedEnsembles:
    """The searches under one normalization: one on all labels, then one without each fold."""

    def __init__(
        self, pool: CandidatePool, name: str, saturated: list[str], results: Sequence[SearchResult]
    ) -> None:
        self.name = name
        #: The members whose top scores the normalization flattens.
        self.saturated = saturated
        #: For each round: the mix that is chosen on all labels, its value, and the held-out value.
        self.mixes, self.in_sample_by_round = results[0].mixes, results[0].in_sample
        self.held_out_by_round = [
            float(average_defined(chain.from_iterable(values)))
            for values in zip(*(result.held_out for result in results), strict=True)
        ]
        self.best_mix = results[0].best_mix
        self.held_out = pool.average_folds([*result.estimates for result in results])


def fit_ensembles(
    pool: CandidatePool, normalizations: Sequence[Normalization], rounds: int, jobs: int
) -> list[FittedEnsembles]:
    """Search under each of `normalizations`, in up to `jobs` processes.

    A search holds the global interpreter lock most of the time, so threads would slow it down.
    """
    # The host and each process hold a copy of one normalization's scores.
    jobs = max(1, min(jobs, MAX_SCORES_IN_MEMORY // (2 * pool.score_count)))
    if pool.score_count * len(normalizations) < MIN_PARALLEL_SCORES:
        jobs = 1
    # Searches in one process share work, so only those that would leave a core idle are divided.
    remainder = len(normalizations) % jobs
    part_counts = [1] * (len(normalizations) - remainder)
    part_counts += [min(jobs // max(remainder, 1), FOLDS + 1)] * remainder
    saturated = {}

    def list_arguments(normalization: Normalization, part_count: int) -> Iterator[tuple[Any, ...]]:
        scores, saturated[normalization.name] = pool.normalize_scores(normalization)
        progress_label = normalization.name if jobs == 1 else None
        for folds in np.array_split(range(NO_FOLD, FOLDS), part_count):
            yield pool, scores, folds.tolist(), rounds, progress_label

    arguments = chain.from_iterable(map(list_arguments, normalizations, part_counts))
    results: Iterator[list[SearchResult]] = starmap(_run_searches, arguments)
    if jobs > 1:
        count = min(jobs, sum(part_counts))
        parallel = joblib.Parallel(
            count, return_as="generator", pre_dispatch=count, max_nbytes=None
        )
        calls = starmap(joblib.delayed(_run_searches), arguments)
        results = track_progress(parallel(calls), sum(part_counts), "Searches")
    by_normalization = batched(chain.from_iterable(results), FOLDS + 1, strict=True)
    return [
        FittedEnsembles(pool, each.name, saturated[each.name], own_results)
        for each, own_results in zip(normalizations, by_normalization, strict=True)
    ]


def _run_searches(
    pool: CandidatePool,
    scores: Sequence[Matrix],
    folds: Sequence[int],
    rounds: int,
    progress_label: str | None,
) -> list[SearchResult]:
    search = create_search(list(zip(scores, pool.splits, strict=True)), pool.metric)
    lazy_rounds = islice(search.run_rounds(folds), rounds)
    with threadpool_limits(1):
        by_round = list(
            track_progress(lazy_rounds, rounds, progress_label) if progress_label else lazy_rounds
        )
    results = []
    for fold, *mixes in zip(folds, *by_round, strict=True):
        in_sample = np.array([search.compute_metric(mix, fold) for mix in mixes])
        result = SearchResult(mixes, in_sample, [()] * len(mixes), ())
        if fold != NO_FOLD:
            rankings = (pool.rank_fold(map(mix.combine_scores, scores), fold) for mix in mixes)
            best_scores = map(result.best_mix.combine_scores, scores)
            result = result._replace(
                held_out=[list(map(pool.metric.compute, each)) for each in rankings],
                estimates=pool.estimate_fold(best_scores, fold),
            )
        results.append(result)
    return results


def _is_saturated(raw: Matrix, normalized: Matrix) -> bool:
    def compute_top_share(scores: Matrix) -> float:
        scores = scores[is_present]
        width = np.ptp(scores)
        return float((scores.max() - np.quantile(scores, 0.99)) / width) if width else 0.0

    if not (is_present := ~np.isnan(raw)).any():
        return False
    return compute_top_share(normalized) < _SATURATION * compute_top_share(raw)
