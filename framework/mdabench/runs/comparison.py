"""Comparisons of predictors: paired within one run, or by merging several runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mdabench.evaluation.intervals import get_verdict
from mdabench.exceptions import MdabenchError, format_option
from mdabench.formatting import format_p_value
from mdabench.registry import Registry
from mdabench.runs.run import Run
from mdabench.tables import Column, Table


def build_comparison(run: Run, label: str) -> Table:
    """Return the paired differences of `label` minus each other predictor of `run`."""
    record, info, others = run.get_scored_record(label), run.info, run.compare_predictors(label)
    table = pd.DataFrame(
        {
            "predictor": label,
            "difference": 0 - others["difference"],
            "low": 0 - others["high"],
            "high": 0 - others["low"],
        },
        index=others.index,
    ).join(
        [
            others[["p", "p_holm"]],
            run.board.set_index("predictor").loc[others.index, ["status", "marks"]],
        ]
    )
    table["verdict"] = list(map(get_verdict, table["difference"], table["p_holm"]))
    table = table.sort_values("difference").rename_axis("against").reset_index()
    caveats = zip(table["status"].replace("ok", ""), table["marks"], strict=True)
    notes = [
        f"{label} has {info.metric} {run.get_estimate(label).value:.4f}. "
        "A positive difference is in its favor.",
        *(f"{label} is marked: {mark}." for mark in record.marks),
        *[f"{label} is {record.status}: {record.reason}."] * (record.status != "ok"),
    ]
    columns = [
        Column("against"),
        Column("difference", format="+.4f"),
        Column("95% interval", format="+.4f", interval=("low", "high")),
        Column("p (Holm)", "p_holm", format_p_value),
        Column("verdict"),
        Column("", "caveats"),
    ]
    view = table.assign(caveats=["; ".join(filter(None, parts)) for parts in caveats])
    return Table(
        table, f"{label} on {info.summary}", notes, info.simulated, columns=columns, view=view
    )


def describe_mismatch(first: Run, other: Run) -> str:
    """Return why two runs are not of the same benchmark; empty if they are."""
    a, b = first.info, other.info
    if a.protocol != b.protocol:
        return f"their protocols differ ({b.protocol}, {a.protocol})"
    if a.fingerprint != b.fingerprint or not np.array_equal(
        first.pairs.training, other.pairs.training
    ):
        return (
            f"their data or splits differ ({b.dataset} with seed {b.seed}, "
            f"{a.dataset} with seed {a.seed})"
        )
    for name in first.pairs.label_sets.keys() & other.pairs.label_sets.keys():
        for part in ("positives", "candidates"):
            masks = (getattr(run.pairs.label_sets[name], part) for run in (first, other))
            if not np.array_equal(*masks):
                return f"their test {part} differ"
    return ""


def combine_runs(base: Run, selections: Sequence[tuple[Run, Mapping[str, str]]]) -> Run:
    """Return `base` with the predictors of several runs, each under its new label."""
    entries = [(run, old, new) for run, labels in selections for old, new in labels.items()]
    scored = [(run, old, new) for run, old, new in entries if run.rows[old].has_scores]

    def concatenate_frames(attribute: str) -> pd.DataFrame:
        frames = ((getattr(run, attribute), labels) for run, labels in selections)
        renamed = [f.assign(predictor=f["predictor"].map(labels)) for f, labels in frames if len(f)]
        table = pd.concat(renamed) if renamed else getattr(base, attribute)
        return table.dropna(subset="predictor", ignore_index=True)

    # A run in format 1 has the scores of its first split only.
    splits = [s for s in base.split_pairs if all(s in run.split_pairs for run, _, _ in scored)]
    return replace(
        base,
        split_pairs={split: base.split_pairs[split] for split in splits},
        rows={new: replace(run.rows[old], label=new) for run, old, new in entries},
        fits=concatenate_frames("fits"),
        metrics=concatenate_frames("metrics"),
        estimates={new: run.estimates[old] for run, old, new in scored},
        score_files={new: run.score_files[old] for run, old, new in scored},
    )


def merge_runs(runs: Sequence[Run], registry: Registry) -> Run:
    """Merge runs of one benchmark. A label with different results gets its run's name appended."""
    names = [run.directory.name if run.directory else f"run {n}" for n, run in enumerate(runs, 1)]
    results: dict[str, object] = {}
    selections = []
    for number, (run, name) in enumerate(zip(runs, names, strict=True), start=1):
        mismatch = describe_mismatch(runs[0], run)
        if not mismatch and run.info.labels != runs[0].info.labels:
            mismatch = (
                f"their label sets differ ({run.info.labels}, {runs[0].info.labels}). "
                f"Choose one with {format_option('labels')}"
            )
        if mismatch:
            raise MdabenchError(f"{name} cannot be merged with {names[0]}: {mismatch}.")
        _verify_metrics(run, name)
        run = align_runs(run, runs, registry)
        labels = {}
        for label, result in summarize_results(run).items():
            if results.get(label) != result:
                choices = label, f"{label} @{name}", f"{label} @run {number}"
                labels[label] = next(choice for choice in choices if choice not in results)
                results[labels[label]] = result
        selections.append((run, labels))
    similarities = " and ".join(dict.fromkeys(run.info.mirna_similarity for run in runs))
    method = min(run.info.interval_method for run, _ in selections)
    info = replace(runs[0].info, mirna_similarity=similarities, interval_method=method)
    base = replace(runs[0], info=info, tables={}, table_info={}, directory=None, new_labels=())
    return combine_runs(base, selections)


def align_runs(run: Run, others: Sequence[Run], registry: Registry) -> Run:
    """Return `run` ranked as the first of `others` is, with intervals that pair with theirs."""
    run = run.with_labels(others[0].info.labels, registry, metric=others[0].info.metric)
    is_mixed = len({each.info.interval_method for each in (run, *others)}) > 1
    if (
        is_mixed
        and run.info.interval_method == "bootstrap"
        and len(run.split_pairs) == run.info.splits
    ):
        return run.evaluate_stored_scores(registry)
    return run


def summarize_results(run: Run) -> dict[str, object]:
    """Return a value for each predictor that is equal for equal results."""
    return {
        label: (record.status, record.has_scores and f"{run.get_estimate(label).value:.9f}")
        for label, record in run.rows.items()
    }


def _verify_metrics(run: Run, name: str) -> None:
    """Check that the stored scores give the recorded auprc, as a submitted run might not."""
    if "auprc" not in run.splits:
        return
    recorded = run.splits.groupby(["predictor", "split"])["auprc"].first()
    for label in run.score_files:
        values = [ranking.average_precision() for ranking in run.get_rankings(label)]
        if not np.allclose(values, recorded[label][list(run.split_pairs)], rtol=0, atol=1e-9):
            raise MdabenchError(
                f"In {name}, the scores of '{label}' do not give the auprc that is recorded for "
                "them. Run it again."
            )
