"""Tables for a paper: results by fold, by kind of negatives, and for ablations."""

from typing import TYPE_CHECKING

import pandas as pd

from mdabench.evaluation.intervals import compare_estimates
from mdabench.evaluation.metrics import CLASSIFICATION_METRICS
from mdabench.formatting import format_number
from mdabench.runs.records import describe_caveats
from mdabench.tables import Column, Table, blank_repeats

if TYPE_CHECKING:
    from mdabench.runs.run import Run

_MAX_DISPLAYED_FOLDS = 100


def _select_metrics(run: Run) -> list[str]:
    names = dict.fromkeys([run.info.metric, "auroc", "auprc", *CLASSIFICATION_METRICS])
    return [name for name in names if name in run.splits]


def _describe_caveats(run: Run, labels: list[str]) -> list[str]:
    return list(describe_caveats(run.rows[label] for label in labels))


def build_fold_table(run: Run) -> Table | None:
    """Return each split's metrics with their mean and deviation; None without folds."""
    if not (1 < run.info.splits <= _MAX_DISPLAYED_FOLDS and run.info.stores_score_matrices):
        return None
    metrics, frames = _select_metrics(run), []
    for label in run.scored_labels:
        fits = run.splits[run.splits["predictor"] == label]
        folds = fits.groupby("split", sort=False)[metrics].mean()
        summary = folds.agg(["mean", "std"]).rename({"std": "sd"})
        frames.append(
            pd.concat([folds, summary]).assign(predictor=label, status=run.rows[label].status)
        )
    if not frames:
        return None
    table = (
        pd.concat(frames)
        .rename_axis("split")
        .reset_index()[["predictor", "split", *metrics, "status"]]
    )
    view = table.drop(columns="status").assign(predictor=blank_repeats(table["predictor"]))
    notes = [
        "sd is the deviation between folds, which share their training pairs. It is not an error "
        "of the mean: use the leaderboard's intervals.",
        *_describe_caveats(run, run.scored_labels),
    ]
    return Table(table, f"By fold: {run.info.summary}", notes, run.info.simulated, view=view)


def build_negatives_table(run: Run) -> Table | None:
    """Return the results on each sample of negatives and on all pairs; None without samples."""
    label_sets = run.pairs.label_sets
    sampled = sorted((name for name in label_sets if label_sets[name].sampled), reverse=True)
    if not sampled or not run.estimates:
        return None
    complete = [name for name in label_sets if name not in sampled][:1]
    means = run.metrics.groupby(["labels", "metric", "predictor"])["value"].mean()
    table = pd.DataFrame(
        {
            f"{metric}_{name}": means[name][metric]
            for name in sampled + complete
            for metric in ["auroc", "auprc", *CLASSIFICATION_METRICS * (name in sampled)]
        }
    )
    table = table.loc[run.scored_labels].rename_axis("predictor").reset_index()
    table["status"] = [run.rows[label].status for label in table["predictor"]]
    view = table[["predictor"]].copy()
    for name in sampled + complete:
        columns = table.columns.intersection(
            [f"{m}_{name}" for m in ("auroc", "auprc", "accuracy")]
        )
        cells = [" / ".join(map(format_number, values)) for values in table[columns].to_numpy()]
        view[name if name in sampled else "all pairs"] = cells
    notes = [
        "Each cell: AUROC / auprc / accuracy, from the same fits. Degree-matched negatives are as "
        "much studied as the positives, so popularity scores near 0.5 there.",
        *_describe_caveats(run, run.scored_labels),
    ]
    title = f"By kind of negatives: {run.info.dataset}, {run.info.protocol}"
    return Table(table, title, notes, run.info.simulated, view=view)


def build_ablation_table(run: Run) -> Table | None:
    """Return the predictors that the user labeled, each against the first; None without two."""
    scored = [record for record in run.rows.values() if record.has_scores]
    ablated = {record.predictor for record in scored if record.labeled}
    labels = [record.label for record in scored if record.predictor in ablated]
    if len(labels) < 2:
        return None
    first, metrics = run.get_estimate(labels[0]), _select_metrics(run)
    changes = compare_estimates({label: run.get_estimate(label) - first for label in labels[1:]})
    table = run.board.set_index("predictor").loc[labels, [*metrics, "status"]].join(changes)
    table = table.reset_index().assign(spec=[run.rows[label].spec for label in labels])
    columns = [
        *map(Column, ["predictor", *metrics]),
        Column("change", "difference", "+.4f"),
        Column("95% interval", format="+.4f", interval=("low", "high")),
        Column("verdict"),
    ]
    notes = [f"change: the paired difference in {run.info.metric} from {labels[0]}."]
    notes += _describe_caveats(run, labels)
    return Table(table, f"Ablation: {run.info.summary}", notes, run.info.simulated, columns=columns)


#: By name, the function that builds each table and what it needs.
SUMMARIES = {
    "folds": (build_fold_table, f"a run with 2 to {_MAX_DISPLAYED_FOLDS} folds"),
    "negatives": (build_negatives_table, "sampled negatives, as under 'kfold[negatives=1]'"),
    "ablation": (build_ablation_table, "predictors with labels, such as 'w/o GCN=NAME[...]'"),
}
