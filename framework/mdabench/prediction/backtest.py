"""The back-test: the same query, as an experiment on data whose answers are known."""

import contextvars
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from mdabench.arrays import Matrix
from mdabench.data.assembly import hold_out_latest
from mdabench.data.dataset import Dataset, LabelSet
from mdabench.evaluation.ranking import Ranking
from mdabench.exceptions import MdabenchError
from mdabench.execution import ExecutionConfig
from mdabench.prediction.calibration import Calibration
from mdabench.prediction.query import DISEASE_AXIS, Query
from mdabench.predictor import StoredScores
from mdabench.runs.experiment import Experiment, FitResult, fit_predictors

#: One list is a noisy test, so the lists of this many subjects of similar degree are averaged.
PEER_COUNT = 10
#: A difference from the reference counts in the verdict if it exceeds this many standard errors.
VERDICT_ERRORS = 2
MIN_COMPARED_PAIRS = 30

type Fits = dict[str, FitResult]


class BacktestSplit(NamedTuple):
    """Training data on the query's grid, its test labels, and a description of a hit."""

    dataset: Dataset
    labels: LabelSet
    description: str
    #: The length of the period in which the hits were reported, if it is known.
    years: float | None = None


class Backtest(NamedTuple):
    """The result of a back-test. Without one, `precisions` is None and `notes` give the reason."""

    precisions: pd.DataFrame | None = None
    notes: Sequence[str] = ()
    verdict: str = ""
    #: Present only if it passed its check. Its chances are for a period of `years`.
    calibration: Calibration | None = None
    years: float | None = None


def collect_fits(experiment: Experiment, config: ExecutionConfig) -> Fits:
    """Fit each predictor once, and raise an MdabenchError if one gives no scores."""
    fits = {result.fit.label: result for result in fit_predictors(experiment, config)}
    for label, fit in fits.items():
        if fit.result.values is None:
            raise MdabenchError(f"{label} gave no scores ({fit.status}): {fit.reason}")
    return {label: fits[label] for label in experiment.predictors}


def get_scores(fit: FitResult) -> Matrix:
    """Return the scores of a result of `collect_fits`."""
    return np.asarray(fit.result.values)


def choose_split(query: Query) -> BacktestSplit | None:
    """Test on the removed pairs, the held-out labels or later papers: the first that exists."""
    dataset = query.dataset
    if query.removed_pairs is not None:
        labels = LabelSet.beyond(dataset.associations, query.removed_pairs)
        return BacktestSplit(dataset, labels, "a hit is one of the removed pairs")
    if dataset.labels:
        source = f", from {dataset.labels_release.name}" if dataset.labels_release else ""
        description = f"a hit is in the held-out labels '{next(iter(dataset.labels))}'{source}"
    elif earlier := hold_out_latest(dataset):
        dataset, papers = earlier, earlier.release.name if earlier.release else "the undated rows"
        description = f"refitted on {papers}; a hit was reported later"
    else:
        return None
    start, end = (r and r.year for r in (dataset.release, dataset.labels_release))
    years = end - start if start and end and end > start else None
    return BacktestSplit(dataset, next(iter(dataset.labels.values())), description, years)


def run_backtest(
    query: Query, experiment: Experiment, config: ExecutionConfig, top: int
) -> tuple[Matrix, Backtest]:
    """Return the scores of the experiment's first predictor, and its back-test against the rest."""
    label, predictor = next(iter(experiment.predictors.items()))
    split, reason = choose_split(query), ""
    is_refitted = split is not None and split.dataset is not query.dataset
    if split is None:
        reason = "the data has neither held-out pairs nor enough dates"
    elif predictor.within_disease and query.axis is None:
        reason = f"the scores of {label} compare only within one disease"
    elif is_refitted and isinstance(predictor, StoredScores):
        reason = f"the stored scores of {label} cannot be refitted at an earlier date"
    alone = replace(experiment, predictors={label: predictor})
    if split is None or reason:
        return get_scores(collect_fits(alone, config)[label]), _skip_backtest(reason)
    if not is_refitted:
        fits = collect_fits(experiment, config)
        return get_scores(fits[label]), _evaluate_fits(query, split, fits, top)
    current = _start_fits(alone, config)
    if predictor.exclusive:
        current.result()
    try:
        fits = collect_fits(replace(experiment, dataset=split.dataset), config)
        backtest = _evaluate_fits(query, split, fits, top)
    except MdabenchError as error:
        backtest = _skip_backtest(f"at the earlier date, {error}")
    return get_scores(current.result()[label]), backtest


def _start_fits(experiment: Experiment, config: ExecutionConfig) -> Future[Fits]:
    """Fit in a daemon thread: unlike a pool's thread, it does not delay the exit after Ctrl-C."""
    future = Future[Fits]()

    def run_fits() -> None:
        try:
            future.set_result(collect_fits(experiment, config))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run_fits], daemon=True).start()
    return future


def _skip_backtest(reason: str) -> Backtest:
    return Backtest(None, [f"No back-test: {reason.rstrip('.')}."])


def _evaluate_fits(query: Query, split: BacktestSplit, fits: Fits, top: int) -> Backtest:
    label, fit = next(iter(fits.items()))
    predictor = fit.fit.predictor
    if fit.status == "leaky":
        return _skip_backtest(f"{label} may have seen the answers, as {fit.reason}")
    labels = split.labels.restricted(query.select_candidates_at(split.dataset))
    groups = {
        name: np.array([_count_hits(query.axis, index, labels, fits, top) for index in indices])
        for name, indices in _select_lists(query, split.dataset, labels).items()
    }
    if not groups:
        return _skip_backtest("the held-out pairs cover no such list")
    notes, records = [f"Back-test: {split.description}."], []
    for name, counts in groups.items():
        shares = (counts[:, 1:] / counts[:, :1]).mean(axis=0)
        records.append([name, top, *shares])
        results = ", ".join(map("{} {:.0%}".format, fits, shares))
        notes.append(f"Hits in the top {top:,} for {name}: {results}.")
    if fit.reason:
        notes.append(f"The back-test of {label} is {fit.status}, as {fit.reason}.")
    if isinstance(predictor, StoredScores) and not predictor.trained_on:
        notes.append(f"Release undeclared: {label} may have been trained on the answers.")
    if query.is_unseen:
        notes.append("Those others have been studied and this one has not, so expect fewer hits.")
    calibration = None
    # Where newer data covers the held-out labels, the outcome of each listed pair is settled.
    is_settled = split.dataset is query.dataset and query.dataset.newest_evidence is not None
    if split.years and not (predictor.within_disease or query.is_unseen or is_settled):
        # A disease without a training pair is on the grid only because it has later pairs.
        is_studied = split.dataset.associations.any(axis=0)
        calibration = Calibration.fit(get_scores(fit), labels.restricted(is_studied))
    if calibration and not calibration.is_valid:
        notes.append("No chances are shown: in the back-test, they missed the observed rates.")
        calibration = None
    return Backtest(
        pd.DataFrame(records, columns=["lists", "top", *fits]),
        notes,
        _write_verdict(list(fits), np.vstack(list(groups.values())), split.years),
        calibration,
        split.years,
    )


def _count_hits(
    axis: int | None, index: int, labels: LabelSet, fits: Fits, top: int
) -> list[float]:
    """Return the length of one list, followed by each predictor's hits in it."""
    subject = np.s_[:, :] if axis is None else (np.s_[[index], :], np.s_[:, [index]])[axis]
    labels = LabelSet(labels.positives[subject], labels.candidates[subject])
    length = min(top, int(labels.candidates.sum()))
    rankings = (Ranking.from_scores(get_scores(fit)[subject], labels) for fit in fits.values())
    return [length, *(length * ranking.precision_at(length) for ranking in rankings)]


def _select_lists(query: Query, past: Dataset, labels: LabelSet) -> Mapping[str, Sequence[int]]:
    """Return the indices of the subjects and of their peers, each under a description."""
    if query.axis is None:
        return {"all pairs": [0]} if labels.candidates.any() else {}
    is_testable = labels.candidates.sum(axis=1 - query.axis) > 0
    lists = {}
    if (own := [index for index in query.indices if is_testable[index]]) and not query.is_unseen:
        lists[query.subject] = own
    is_testable[query.indices] = False
    if query.removed_pairs is None and len(query.indices) == 1 and is_testable.any():
        degrees = past.associations.sum(axis=1 - query.axis)
        degree = (query.dataset.associations & query.scope).sum()
        distances = np.where(is_testable, np.abs(np.log1p(degrees) - np.log1p(degree)), np.inf)
        peers = np.flatnonzero(distances <= np.sort(distances[is_testable])[:PEER_COUNT][-1])
        kind, partner = ("disease", "miRNA") if query.axis == DISEASE_AXIS else ("miRNA", "disease")
        extent = "-".join(map(str, dict.fromkeys([degrees[peers].min(), degrees[peers].max()])))
        plural = "s" * (extent != "1")
        lists[f"{len(peers)} other {kind}s with {extent} known {partner}{plural}"] = peers.tolist()
    return lists


def _write_verdict(labels: Sequence[str], counts: Matrix, years: float | None) -> str:
    """Summarize the records of `_count_hits`, and compare with the second predictor."""
    length, hits = counts[:, 0].mean(), counts[:, 1]
    period = f" within {format_years(years)}" if years else ""
    mean = round(hits.mean(), 0 if hits.mean() >= 10 else 1)
    verdict = f"Verdict: in such a list, {mean:g} of the top {length:.0f} were hits{period}."
    if len(labels) < 2:
        return verdict
    if counts[:, 0].sum() < MIN_COMPARED_PAIRS:
        return f"{verdict} That is too few pairs to compare {labels[0]} with {labels[1]}."
    differences = hits - counts[:, 2]
    # Few lists cannot estimate their own variance, so the hits then count as Poisson.
    variance = (
        len(hits) * differences.var(ddof=1) if len(hits) > PEER_COUNT / 2 else counts[:, 1:3].sum()
    )
    margin = VERDICT_ERRORS * np.sqrt(np.maximum(variance, 1))
    reference = f"{labels[1]}, which only counts how much each miRNA and disease is studied"
    if differences.sum() > margin:
        return f"{verdict} {labels[0]} did better than {reference}."
    comparison = "worse" if differences.sum() < -margin else "not do clearly better"
    return (
        f"{verdict} {labels[0]} did {comparison} than {reference}. "
        "The list mostly reflects popularity."
    )


def format_years(years: float) -> str:
    """Return a period to the nearest half year, or in months if it is shorter than a year."""
    count, unit = (round(2 * years) / 2, "year") if years >= 1 else (ceil(12 * years), "month")
    return f"{count:g} {unit}{'s' * (count != 1)}"
