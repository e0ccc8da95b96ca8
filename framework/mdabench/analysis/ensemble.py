"""Greedy ensembles of a run's predictors, in sample as published and on held-out diseases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from mdabench.analysis.base import Analysis, AnalysisResult, describe_scores
from mdabench.analysis.ensemble_scores import FOLDS, UNITS, Mix
from mdabench.analysis.ensemble_validation import (
    CandidatePool,
    FittedEnsembles,
    fit_ensembles,
    limit_repeats,
)
from mdabench.analysis.normalization_comparison import compare_normalizations
from mdabench.analysis.normalizations import Normalization
from mdabench.evaluation.intervals import SIGNIFICANCE, compare_estimates
from mdabench.evaluation.metrics import BUILT_IN_METRICS, Metric
from mdabench.evaluation.ranking import Ranking
from mdabench.exceptions import MdabenchError, build_unknown_name_error, format_option
from mdabench.registry import Plugins, Registry, as_registry
from mdabench.runs.leaderboard import get_bounded_interval
from mdabench.runs.run import Run, check_metric, list_metrics, normalize_metric_name
from mdabench.tables import Column, Table, TableGroup
lazy from mdabench.analysis import sections
lazy from mdabench.analysis.ensemble_predictor import write_ensemble
lazy from mdabench.report import Section


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble(TableGroup):
    """The result of `ensemble`. Its `table` has a record for each normalization and round.

    Attributes:
        weights: By normalization and then by member, the mix that is best on all labels.
        run: The run whose predictors were combined.
    """

    weights: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    run: Run = field(kw_only=True)

    @property
    def summary(self) -> pd.DataFrame:
        """A record for each normalization."""
        return self.parts["summary"].table

    def save(
        self, path: str | Path, normalization: str | None = None, *, plugins: Plugins = ()
    ) -> str:
        """Save the ensemble as a predictor, for `plugins=`.

        Args:
            path: A .toml file. Its stem becomes the predictor's name.
            normalization: Default: the one that is best on held-out diseases.
            plugins: The plugins that provide members that are not installed.

        Returns:
            The predictor's name.

        Raises:
            MdabenchError: If `path` holds another file, or a member cannot be rebuilt.
        """
        normalization = normalization or self["rounds"].table["normalization"].iloc[0]
        if normalization not in self.weights:
            raise build_unknown_name_error("normalization", normalization, self.weights)
        weights, registry = self.weights[normalization], as_registry(plugins)
        return write_ensemble(Path(path).expanduser(), self.run, normalization, weights, registry)


@dataclass(frozen=True)
class EnsembleAnalysis(Analysis):
    """Greedy weighted sums of the predictors; see `ensemble`."""

    name = "ensemble"
    automatic = False

    normalizations: Sequence[Normalization] = field(default=(), repr=False)
    rounds: int = 10
    predictors: Sequence[str] = ()
    jobs: int = 1
    metric: Metric = BUILT_IN_METRICS[0]

    def __post_init__(self) -> None:
        if not 1 <= self.rounds <= UNITS:
            raise MdabenchError(
                f"{format_option('rounds')} must be from 1 to {UNITS}; got {self.rounds}."
            )

    def compute_tables(self, run: Run) -> dict[str, Table]:
        members, simulated = _select_members(run, self.predictors), run.info.simulated
        limited = limit_repeats(run, len(members))
        pool = CandidatePool(limited, members, self.metric, self.jobs)
        rounds = min(self.rounds, len(members))
        fitted = fit_ensembles(pool, self.normalizations, rounds, self.jobs)
        table = pd.DataFrame([*_list_rounds(ensembles, pool) for ensembles in fitted])
        best = max(fitted, key=lambda ensembles: ensembles.held_out.value)
        summary = _build_summary_table(fitted, pool, run)
        parts = {"summary": summary, "rounds": _build_rounds_table(table, best, pool, run)}
        stored = {"ensemble_summary": summary}
        if len(fitted) > 1:
            held_out = {ensembles.name: ensembles.held_out for ensembles in fitted}
            comparison = compare_normalizations(held_out, self.metric.name, simulated)
            parts["normalizations"] = stored["normalizations"] = comparison
        weights = {ensembles.name: _get_weights(ensembles.best_mix, pool) for ensembles in fitted}
        notes = describe_scores(limited, members)
        result = Ensemble(table, summary.title, notes, simulated, parts, weights, run=run)
        return {"ensemble": result, **stored}

    def build_section(self, tables: AnalysisResult) -> Section:
        return sections.build_ensemble_section(tables)


def find_metric(run: Run, name: str | None, registry: Registry) -> Metric:
    """Return the metric `name`, or the run's own; raise `MdabenchError` unless it applies."""
    name = normalize_metric_name(name or run.info.metric, registry.metrics)
    metrics = {
        metric.name: metric
        for metric in list_metrics(registry, name)
        if run.labels.sampled or not metric.needs_sampled_negatives
    }
    check_metric(name, metrics)

    def compute(ranking: Ranking) -> float:
        try:
            return float(metrics[name].compute(ranking))
        except Exception as error:
            raise MdabenchError(f"Metric '{name}' failed: {error!r}.") from error

    return replace(metrics[name], compute=compute)


def _select_members(run: Run, requested: Sequence[str]) -> list[str]:
    """Return labels in sorted order, so that the order of a run cannot break ties."""
    for record in map(run.get_scored_record, requested):
        if record.status == "leaky":
            raise MdabenchError(
                f"'{record.label}' is leaky, so it cannot be a member: {record.reason}."
            )
    members = sorted(set(requested) or (n for n, r in run.rows.items() if r.status == "ok"))
    if len(members) < 2:
        raise MdabenchError(
            "An ensemble needs at least two ranked predictors; got "
            f"{''.join(members) or 'none'}. Add some with {format_option('predictors')}."
        )
    return members


def _get_weights(mix: Mix, pool: CandidatePool) -> dict[str, float]:
    return {pool.members[m]: weight for m, weight in zip(mix.members, mix.weights, strict=True)}


def _format_weights(mix: Mix, pool: CandidatePool) -> str:
    return " + ".join(f"{weight:.2f} {name}" for name, weight in _get_weights(mix, pool).items())


def _list_rounds(ensembles: FittedEnsembles, pool: CandidatePool) -> Iterator[dict[str, Any]]:
    for index, mix in enumerate(ensembles.mixes):
        yield {
            "normalization": ensembles.name,
            "round": index + 1,
            "added": pool.members[mix.members[-1]],
            "weights": _format_weights(mix, pool),
            f"{pool.metric.name}_in_sample": ensembles.in_sample_by_round[index],
            f"{pool.metric.name}_held_out": ensembles.held_out_by_round[index],
        }


def _summarize_results(fitted: Sequence[FittedEnsembles], pool: CandidatePool) -> pd.DataFrame:
    metric = pool.metric.name
    gains = compare_estimates({e.name: e.held_out - pool.best_single_held_out for e in fitted})
    return pd.DataFrame(
        {
            "normalization": ensembles.name,
            f"{metric}_in_sample": ensembles.in_sample_by_round.max(),
            f"{metric}_held_out": ensembles.held_out.value,
            **dict(
                zip(("low", "high"), get_bounded_interval(metric, ensembles.held_out), strict=True)
            ),
            "best_single_in_sample": pool.best_single_in_sample,
            "best_single_held_out": pool.best_single_held_out.value,
            "gain": gain["difference"],
            "gain_low": gain["low"],
            "gain_high": gain["high"],
            "members": len(ensembles.best_mix.members),
            "weights": _format_weights(ensembles.best_mix, pool),
            "saturated": ", ".join(ensembles.saturated),
            "verdict": gain["verdict"],
            "p_holm": gain["p_holm"],
            "pool": ", ".join(pool.members),
            "pool_size": len(pool.members),
            "metric": metric,
        }
        for ensembles, gain in zip(fitted, gains.to_dict("records"), strict=True)
    )


def _build_summary_table(fitted: Sequence[FittedEnsembles], pool: CandidatePool, run: Run) -> Table:
    metric = pool.metric.name
    notes = [
        f"Pool: {', '.join(pool.members)}.",
        f"held out: the mean {metric} of {FOLDS} folds of diseases, each ranked by the members, "
        "weights and round that were chosen on the others. single: the pool's best predictor, "
        f"chosen and scored likewise. Better or worse where Holm's p is below {SIGNIFICANCE}.",
        "in sample: chosen on the labels that score it, so too high. The pool's best predictor has "
        f"{pool.best_single_in_sample:.4f} there.",
        *(
            f"{e.name} saturates, flattening the top scores of {', '.join(e.saturated)}."
            for e in fitted
            if e.saturated
        ),
    ]
    for status in ("unverified", "leaky"):
        labels = [label for label in run.scored_labels if run.rows[label].status == status]
        if omitted := [label for label in labels if label not in pool.members]:
            notes.append(f"Left out as {status}: {', '.join(omitted)}.")
        if named := [label for label in labels if label in pool.members]:
            notes.append(f"These results are {status}, because the pool has {', '.join(named)}.")
    columns = [
        Column("normalization"),
        Column("held out", f"{metric}_held_out"),
        Column("95% interval", interval=("low", "high")),
        Column("single", "best_single_held_out"),
        Column("gain", format="+.4f"),
        Column("its interval", format="+.4f", interval=("gain_low", "gain_high")),
        Column("verdict"),
        Column("in sample", f"{metric}_in_sample"),
    ]
    title = f"Ensembles of {len(pool.members)} predictors on {run.info.summary}"
    return Table(
        _summarize_results(fitted, pool), title, notes, run.info.simulated, columns=columns
    )


def _build_rounds_table(
    rounds: pd.DataFrame, ensembles: FittedEnsembles, pool: CandidatePool, run: Run
) -> Table:
    table = rounds[rounds["normalization"] == ensembles.name]
    weights = [" ".join(f"{weight:.2f}" for weight in mix.weights) for mix in ensembles.mixes]
    columns = [
        *map(Column, ["round", "added"]),
        Column("in sample", f"{pool.metric.name}_in_sample"),
        Column("held out", f"{pool.metric.name}_held_out"),
        Column("weights"),
    ]
    title = f"Round by round, under {ensembles.name}"
    notes = ["The members and weights are those in sample; each fold chooses its own."]
    view = table.assign(weights=weights)
    return Table(table, title, notes, run.info.simulated, columns=columns, view=view)
