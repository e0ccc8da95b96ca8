"""The leaderboard, as data and as a displayed table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from mdabench.evaluation.intervals import (
    MIN_POSITIVES,
    MIN_UNITS,
    SIGNIFICANCE,
    TOO_FEW,
    Estimate,
    get_verdict,
)
from mdabench.evaluation.metrics import BUILT_IN_METRICS
from mdabench.exceptions import format_option
from mdabench.formatting import format_number
from mdabench.runs.records import MARKS, STATUSES, PredictorRecord, RunInfo
from mdabench.tables import Column, Table

_FIRST_COLUMNS = [
    "rank", "predictor", "status", "auprc", "auprc_low", "auprc_high", "auprc_trapezoid", "auroc",
    "local_auroc", "macro_auprc", "precision_at_100", "precision_at_500", "precision_at_1000",
    "precision_at_5pct", "coverage", "seconds", "peak_mb", "cached",
    "gain", "gain_low", "gain_high", "gain_p",
]  # fmt: skip
_GAIN_COLUMNS = {"difference": "gain", "low": "gain_low", "high": "gain_high", "p_holm": "gain_p"}
_RECORD_COLUMNS = ("status", "category", "fidelity", "reason")
_HEADINGS = {"macro_auprc": "macro", "precision_at_100": "P@100", "local_auroc": "local"}
_STYLES = {"leaky": "yellow", "unverified": "yellow", "skipped": "dim"}


class Leaderboard(Table):
    """A run's leaderboard. Its DataFrame has the columns of leaderboard.csv."""


def rank_predictors(
    info: RunInfo,
    records: Mapping[str, PredictorRecord],
    splits: pd.DataFrame,
    estimates: Mapping[str, Mapping[str, Estimate]],
    gains: pd.DataFrame | None,
) -> pd.DataFrame:
    """Return a record for each predictor: its mean metrics, intervals, status and rank."""
    table = _average_fits(splits, info.metric).reindex(list(records))
    intervals = {
        label: {
            f"{metric}_{end}": value
            for metric, estimate in by_metric.items()
            for end, value in zip(
                ("low", "high"), get_bounded_interval(metric, estimate), strict=True
            )
        }
        for label, by_metric in estimates.items()
    }
    table = table.join(pd.DataFrame.from_dict(intervals, orient="index"))
    if gains is not None:
        table = table.join(gains[list(_GAIN_COLUMNS)].rename(columns=_GAIN_COLUMNS))
    for attribute in _RECORD_COLUMNS:
        table[attribute] = [getattr(record, attribute) for record in records.values()]
    table["marks"] = ["; ".join(record.marks) for record in records.values()]
    table["inputs"] = list(map(_format_inputs, records.values()))
    table = table.rename_axis("predictor").reset_index()
    table = table.reindex(columns=list(dict.fromkeys([*_FIRST_COLUMNS, info.metric, *table])))
    ranked = table.loc[table["status"] == "ok", info.metric]
    table["rank"] = ranked.rank(ascending=False, method="min").astype("Int64")
    table["order"] = table["status"].map(STATUSES.index)
    table = table.sort_values(["order", info.metric, "predictor"], ascending=[True, False, True])
    return table.drop(columns="order").reset_index(drop=True)


def get_bounded_interval(metric: str, estimate: Estimate) -> tuple[float, float]:
    """Return the 95% interval of `metric`, within 0 and 1 if it is a proportion."""
    is_proportion = metric != "mcc" and any(m.name == metric for m in BUILT_IN_METRICS)
    return estimate.bounded_interval if is_proportion else estimate.interval


def _format_inputs(record: PredictorRecord) -> str:
    return "; ".join(f"{key}={value['name']}" for key, value in record.inputs.items())


def _average_fits(splits: pd.DataFrame, metric: str) -> pd.DataFrame:
    if splits.empty:
        return pd.DataFrame()
    fits = splits.groupby("predictor", sort=False)
    excluded = ["predictor", "split", "repeat", "refit", "peak_mb", "cached"]
    averages = fits[list(splits.columns.drop(excluded))].mean()
    averages["peak_mb"], averages["cached"] = fits["peak_mb"].max(), fits["cached"].any()
    # The deviation is between whole refits or repeats, not between folds.
    for column in splits.columns.intersection([metric, "auroc"]):
        means = splits.groupby(["predictor", "repeat", "refit"])[column].mean()
        if (deviations := means.groupby("predictor").std()).notna().any():
            averages[f"{column}_sd"] = deviations
    return averages


def build_leaderboard(
    table: pd.DataFrame, info: RunInfo, rows: Mapping[str, PredictorRecord], metrics: Iterable[str]
) -> Leaderboard:
    """Return the displayed form of `table`, with a column for each plugin metric in `metrics`."""
    metric, records = info.metric, [rows[label] for label in table["predictor"]]
    verdicts = list(map(get_verdict, table["gain"], table["gain_p"]))
    secondary = ["auroc", "macro_auprc", "precision_at_100"]
    secondary = ["local_auroc"] if table["auprc"].isna().all() else ["auprc", *secondary]
    if "accuracy" in table:
        secondary = ["auprc", "auroc", "accuracy", "f1", "mcc"]
    built_in = {metric.name for metric in BUILT_IN_METRICS}
    secondary += [name for name in metrics if name not in built_in]
    view = table.assign(
        rank=table["rank"].astype(object).where(table["status"] == "ok", table["status"]),
        predictor=list(map(_format_marked_label, records)),
        gain=[
            f"{format_number(g, '+.3f')} {v}".strip()
            for g, v in zip(table["gain"], verdicts, strict=True)
        ],
        seconds=[
            format_number(seconds, ".2f") + "*" * (cached is True)
            for seconds, cached in zip(table["seconds"], table["cached"].tolist(), strict=True)
        ],
    )
    columns = [
        Column("#", "rank"),
        Column("predictor"),
        Column(metric, format=".4f"),
        Column("sd", f"{metric}_sd", ".4f"),
        Column("95% interval", interval=(f"{metric}_low", f"{metric}_high")),
        Column(f"vs {info.reference}", "gain"),
        *(Column(_HEADINGS.get(name, name), name, ".3f") for name in secondary if name != metric),
        Column("seconds"),
    ]
    styles = [_choose_style(r, v, info.reference) for r, v in zip(records, verdicts, strict=True)]
    notes = list(_describe_leaderboard(table, records, info))
    return Leaderboard(
        table, info.summary, notes, info.simulated, columns=columns, view=view, styles=styles
    )


def _format_marked_label(record: PredictorRecord) -> str:
    letters = "".join(MARKS[mark][0] for mark in record.marks)
    return f"{record.label} ({letters})" if letters else record.label


def _choose_style(record: PredictorRecord, verdict: str, reference: str | None) -> str:
    if record.label == reference:
        return "bold"
    if record.status != "ok":
        return _STYLES.get(record.status, "red")
    return "green" if verdict == "better" else ""


def _describe_leaderboard(
    table: pd.DataFrame, records: list[PredictorRecord], info: RunInfo
) -> Iterator[str]:
    if table["gain"].notna().any():
        yield (
            f"vs {info.reference}: the paired difference in {info.metric}; better or worse where "
            f"Holm's p is below {SIGNIFICANCE}."
        )
    for mark, (letter, meaning) in MARKS.items():
        if any(mark in record.marks for record in records):
            yield f"({letter}) {mark}: {meaning}."
    if (table["gain"].notna() & table["gain_p"].isna()).any():
        yield (
            f"{TOO_FEW}: a verdict needs {MIN_POSITIVES} positives, in at least {MIN_UNITS} "
            f"diseases and {MIN_UNITS} miRNAs, and intervals of one method."
        )
    if info.interval_method == "bootstrap":
        yield "These intervals resample only diseases, so they are too narrow. Run it again."
    yield from _describe_inputs(records)
    yield from _describe_grids(records)
    if table["cached"].eq(True).any():
        yield "* From the cache: the time of the first fit."
    unranked = table[table["status"] != "ok"].groupby(["status", "reason"], sort=False)
    for (status, reason), group in unranked:
        yield f"{status}: {', '.join(group['predictor'])}: {str(reason).rstrip('.')}."
    incomplete = table[table["coverage"] < 1]
    for label, share in zip(incomplete["predictor"], incomplete["coverage"], strict=True):
        yield f"{label} scores {min(share, 0.999):.1%} of the candidates; the rest rank last."


def _describe_inputs(records: list[PredictorRecord]) -> Iterator[str]:
    """Say who had which version of an input, if the predictors differ in it."""
    readers: dict[str, dict[str, list[str]]] = {}
    for record in records:
        for key, value in record.inputs.items():
            readers.setdefault(key, {}).setdefault(value["name"], []).append(record.label)
    for key, by_name in readers.items():
        if len(by_name) > 1:
            uses = (f"{name} for {', '.join(labels)}" for name, labels in by_name.items())
            yield f"Inputs differ. {key}: {'; '.join(uses)}."


def _describe_grids(records: list[PredictorRecord]) -> Iterator[str]:
    specs: dict[str, set[str]] = {}
    for record in records:
        if record.tuning:
            counts = Counter(record.tuning.values())
            uses = (f"{spec} ({n} splits)" if n > 1 else spec for spec, n in counts.most_common())
            yield f"{record.label} was tuned inside the training data: {', '.join(uses)}."
        elif record.has_scores and not record.labeled:
            specs.setdefault(record.predictor, set()).add(record.spec)
    if grids := [name for name, variants in specs.items() if len(variants) > 1]:
        yield (
            f"Picking the best setting of {', '.join(grids)} from this table is selection on the "
            f"test set. {format_option('tune')} selects inside the training data."
        )
