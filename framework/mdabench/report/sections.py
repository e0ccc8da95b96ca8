"""The sections that every run has: the leaderboard, curves, label sets, top precision and time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from mdabench.escaping import escape_file_name
from mdabench.evaluation.intervals import SIGNIFICANCE
from mdabench.formatting import format_p_value
from mdabench.report import plots
from mdabench.report.content import (
    Plot,
    Section,
    format_names,
    format_sentence,
    join_phrases,
    join_sentences,
)
from mdabench.report.curves import (
    Curve,
    average_curves,
    compute_pairwise_roc,
    compute_precision_recall,
    compute_roc,
)
from mdabench.report.findings import describe_terms
from mdabench.report.plots import CurvePanel, DotPanel
from mdabench.report.variants import build_variant_sections
from mdabench.report.view import (
    METRIC_TITLES,
    RunView,
    build_predictor_table,
    compute_prevalence,
    get_interval_keys,
    get_metric_title,
    rank_pooled,
)
from mdabench.tables import Column, Table

#: By figure name, then predictor, then split.
type SplitCurves = Mapping[str, Mapping[str, Mapping[str, Curve]]]

_MAIN_METRICS = ["auprc", "auroc", "local_auroc", "macro_auprc", "precision_at_100"]
_SAMPLED_METRICS = ["auprc", "auroc", "accuracy", "f1", "mcc"]
_OTHER_LABELS_CURVE_COUNT, _FOLD_PANEL_COUNT = 10, 3


def build_run_sections(view: RunView) -> Iterator[Section]:
    """Yield the sections that need no analysis."""
    has_matrices = view.info.stores_score_matrices and not view.scored.empty
    # Reading and sorting release the GIL, so they overlap with the first drawing.
    with ThreadPoolExecutor(1) as executor:
        pending = executor.submit(_compute_split_curves, view) if has_matrices else None
        yield build_leaderboard_section(view)
    if pending:
        curves = pending.result()
        yield _build_curves_section(view, curves)
        if view.info.splits > 1:
            yield _build_folds_section(view, curves)
        if view.samples_negatives:
            yield _build_negatives_section(view, curves)
        elif len(view.label_columns) > 1:
            yield _build_label_sets_section(view, curves)
    elif len(view.scored):
        yield _build_pairwise_section(view)
    yield from build_variant_sections(view)
    if has_matrices:
        yield _build_top_section(view)
    timed = [label for label in view.plotted.index if not view.run.rows[label].stored]
    if len(records := view.ranked[view.ranked.index.isin(timed)]) > 1:
        text = (
            "The time is that of one fit, on the machine that ran it. Score files and unranked "
            "predictors are left out, and a name is omitted where it has no room."
        )
        yield Section("Time", text, [Plot("time", plots.plot_speed(view, records))], id="time")


def build_leaderboard_section(view: RunView) -> Section:
    """Return the leaderboard, with the figure of its intervals and the further metrics."""
    parts: list[Table | Plot] = [build_leaderboard_table(view)]
    if len(view.scored):
        parts += [_plot_intervals(view), _build_metrics_table(view)]
    text = f"Predictors are ranked by {view.metric_title}. Select a heading to sort by it."
    return Section("Leaderboard", text, parts, id="leaderboard")


def build_leaderboard_table(view: RunView) -> Table:
    """Return the leaderboard with its main metrics, and a definition of each term."""
    records = view.records.assign(
        rank=view.records["rank"].astype(object).fillna(view.records["status"]),
        verdict=view.records["verdict"].where(view.records["status"] == "ok"),
    )
    main_metrics = _SAMPLED_METRICS if view.has_values("accuracy") else _MAIN_METRICS
    metrics = [m for m in main_metrics if m != view.metric and view.has_values(m)]
    plugin_metrics = [m for m in view.metrics if m not in {*METRIC_TITLES, view.metric}]
    columns = [
        Column("#", "rank"),
        Column("Predictor", "predictor"),
        _build_metric_column(view.metric),
        Column(f"Against {view.reference}", "gain", "+.3f", get_interval_keys("gain")),
        Column("Verdict", "verdict"),
        *(Column(get_metric_title(metric), metric, ".3f") for metric in metrics),
        *map(_build_metric_column, plugin_metrics),
        Column("Seconds", "seconds", ".2f"),
    ]
    notes = list(describe_terms(view, [view.metric, *metrics]))
    return Table(records, "Leaderboard", notes, columns=columns)


def _build_metric_column(metric: str) -> Column:
    return Column(get_metric_title(metric), metric, ".3f", get_interval_keys(metric))


def _build_metrics_table(view: RunView) -> Table:
    columns = [
        Column("Category", "category"),
        Column("Fidelity", "fidelity"),
        Column("p (Holm)", "gain_p", format_p_value),
        *map(_build_metric_column, view.metrics),
        *(Column(f"{get_metric_title(m)} SD", f"{m}_sd", ".3f") for m in view.metrics),
        Column("Peak MB", "peak_mb", ",.0f"),
        Column("Time from the cache", "cached", lambda cached: "yes" if cached else ""),
    ]
    return build_predictor_table("All metrics", view.scored, columns)


def _plot_intervals(view: RunView) -> Plot:
    records = view.plotted
    estimates = records.reindex(columns=view.estimate_columns)
    panels = [DotPanel(view.metric_title, plots.group_by_status(view, estimates))]
    caption = "Lines are 95% intervals."
    if records["gain"].notna().any():
        differences = records[["gain", *get_interval_keys("gain")]]
        series = plots.group_by_verdict(differences, records["verdict"])
        panels.append(DotPanel(f"Difference from {view.reference}", series, baseline=0))
        caption += (
            " The difference is paired, so it can be clear where two predictors' own intervals "
            f"overlap. A verdict needs Holm's p below {SIGNIFICANCE}; the intervals are not "
            "corrected for the number of predictors."
        )
    title = f"{view.metric_title} with 95% intervals"
    return Plot("leaderboard", plots.plot_dots(view, title, list(records.index), panels), caption)


def _compute_split_curves(view: RunView) -> SplitCurves:
    """Compute every curve in one pass, so that each score matrix is read once."""
    predictors = {
        name: view.selection
        or view.add_reference(view.select_best(view.ranked[column], _OTHER_LABELS_CURVE_COUNT))
        for name, column in view.label_columns.items()
    } | {view.info.labels: list(view.plotted.index)}
    curves: defaultdict[str, defaultdict[str, dict[str, Curve]]]
    curves = defaultdict(lambda: defaultdict(dict))
    for label in view.plotted.index:
        for split, pairs in view.run.split_pairs.items():
            scores = view.run.get_scores(label, split)
            for name in (name for name in predictors if label in predictors[name]):
                if not (ranking := rank_pooled(scores, pairs.label_sets[name])).positives:
                    continue
                curves[_name_precision_figure(view, name)][label][split] = compute_precision_recall(
                    ranking
                )
                if name == view.info.labels:
                    curves["roc"][label][split] = compute_roc(ranking)
    return curves


def _name_precision_figure(view: RunView, labels: str) -> str:
    return "precision-recall" + f"-{escape_file_name(labels)}" * (labels != view.info.labels)


def _get_prevalence(view: RunView, labels: str) -> float:
    return compute_prevalence(pairs.label_sets[labels] for pairs in view.run.split_pairs.values())


def _average_splits(curves: Mapping[str, Mapping[str, Curve]]) -> dict[str, Curve]:
    return {label: average_curves(list(splits.values())) for label, splits in curves.items()}


def _plot_precision_recall(view: RunView, curves: SplitCurves, labels: str) -> Plot:
    name, is_default = _name_precision_figure(view, labels), labels == view.info.labels
    title = "Precision and recall" + f": {labels}" * (not is_default)
    panel = CurvePanel(title, _average_splits(curves[name]), _get_prevalence(view, labels))
    details = [view.describe_curves()]
    if not view.selection and len(panel.curves) < len(view.ranked):
        details.append(f"the best {_OTHER_LABELS_CURVE_COUNT} predictors")
    return Plot(name, plots.plot_curves(view, panel, "; ".join(filter(None, details)), labels))


def _build_curves_section(view: RunView, curves: SplitCurves) -> Section:
    roc = CurvePanel("ROC", _average_splits(curves["roc"]))
    parts = [
        _plot_precision_recall(view, curves, view.info.labels),
        Plot("roc", plots.plot_curves(view, roc, view.describe_curves())),
    ]
    text = (
        "The best predictors are named, each with the area under its curve. The precision axis is "
        "scaled to the curves beyond 2% recall."
    )
    if len(view.run.split_pairs) < view.info.splits or (view.run.splits["refit"] > 1).any():
        text += (
            " The run does not store the scores of every fit, so these areas can differ from the "
            "leaderboard's, which are means over all fits."
        )
    return Section("Curves", text, parts, id="curves")


def _build_folds_section(view: RunView, curves: SplitCurves) -> Section:
    labels = view.selection or view.select_best(view.ranked[view.metric], _FOLD_PANEL_COUNT)
    prevalence = _get_prevalence(view, view.info.labels)
    parts: list[Table | Plot] = []
    for name, title, chance in [
        ("roc", "ROC by fold", None),
        ("precision-recall", "Precision and recall by fold", prevalence),
    ]:
        panels = [CurvePanel(label, curves[name][label], chance) for label in labels]
        if panels and len(panels[0].curves) > 1:
            parts.append(Plot(f"{name}-folds", plots.plot_fold_curves(view, title, panels)))
    if table := view.run.fold_table:
        parts.insert(0 if len(view.scored) <= _FOLD_PANEL_COUNT else len(parts), table)
    text = "Each fold's results, with their mean and the standard deviation between folds."
    return Section("Folds", text, parts, id="folds")


def _build_negatives_section(view: RunView, curves: SplitCurves) -> Section:
    means = view.run.metrics.groupby(["metric", "predictor", "labels"])["value"].mean()["auprc"]
    descriptions = {
        name: f"{name} negatives" if labels.sampled else "all unknown pairs"
        for name, labels in view.run.pairs.label_sets.items()
    }
    findings = [
        format_sentence(
            "{} has AUPRC {}.",
            format_names(label),
            join_phrases(
                f"{means[label, n]:.3f} against {text}" for n, text in descriptions.items()
            ),
        )
        for label in view.add_reference(list(view.ranked.index[:1]))
        if label in view.ranked.index
    ]
    chances = (f"{_get_prevalence(view, name):.2g}" for name in descriptions)
    findings += [format_sentence("Chance is {}.", join_phrases(chances))] * bool(findings)
    text = (
        "Papers usually test against a uniform sample of negatives, whose miRNAs and diseases are "
        "mostly little studied, and so easy to reject. Fewer negatives also raise AUPRC."
    )
    table = view.run.negatives_table
    parts: list[Table | Plot] = [*([table] if table else []), *_plot_other_labels(view, curves)]
    return Section(
        "Negatives", text, parts, [join_sentences(findings)] * bool(findings), "negatives"
    )


def _plot_other_labels(view: RunView, curves: SplitCurves) -> list[Plot]:
    names = list(view.label_columns)[1:]
    names = [name for name in names if _name_precision_figure(view, name) in curves]
    return [_plot_precision_recall(view, curves, name) for name in names]


def _build_pairwise_section(view: RunView) -> Section:
    parts = []
    for scope, metric in {"global": "auroc", "local": "local_auroc"}.items():
        fits = view.run.splits.groupby("predictor")[metric]
        curves = {
            label: compute_pairwise_roc(fits.get_group(label).to_numpy(float))
            for label in view.plotted.index
        }
        panel = CurvePanel(f"ROC, {scope} leave-one-out", curves)
        parts.append(Plot(f"roc-{scope}", plots.plot_curves(view, panel)))
    text = (
        "Each test pair is ranked among all unknown pairs (global), and among those of its own "
        "disease (local). The best predictors are named, each with the area under its curve."
    )
    return Section("Curves", text, parts, id="curves")


def _build_label_sets_section(view: RunView, curves: SplitCurves) -> Section:
    label_sets = {name: view.run.pairs.label_sets[name] for name in view.label_columns}
    summary = pd.DataFrame(
        {
            "labels": name,
            "description": labels.description,
            "positives": labels.positives.sum(),
            "candidates": labels.candidates.sum(),
            "chance": compute_prevalence([labels]),
        }
        for name, labels in label_sets.items()
    )
    summary_columns = [
        Column("Label set", "labels"),
        Column("Content", "description"),
        Column("Positives", "positives", ","),
        Column("Candidates", "candidates", ","),
        Column("Chance", "chance", ".3f"),
    ]
    records, columns = view.scored.copy(), []
    for name, column in view.label_columns.items():
        records[f"rank {name}"] = view.ranked[column].rank(ascending=False, method="min")
        columns += [Column(name, column, ".4f"), Column(f"# on {name}", f"rank {name}", ".0f")]
    parts: list[Table | Plot] = [
        Table(summary, "Label sets", columns=summary_columns),
        build_predictor_table("AUPRC and rank on each label set", records, columns),
        *_plot_other_labels(view, curves),
    ]
    text = (
        "The same scores, evaluated on each label set. AUPRC rises with the share of positives, so "
        "compare predictors within a label set, not between label sets."
    )
    return Section("Label sets", text, parts, id="labels")


def _build_top_section(view: RunView) -> Section:
    chance = _get_prevalence(view, view.info.labels)
    cutoffs = [*(k for k in (100, 500, 1000) if k < view.info.candidates), "5pct"]
    panels = [
        DotPanel(get_metric_title(m), plots.group_by_status(view, view.plotted[[m]]), chance)
        for m in (f"precision_at_{cutoff}" for cutoff in cutoffs)
    ]
    title = "Precision at the top of the list"
    figure = plots.plot_dots(view, title, list(view.plotted.index), panels, detail="dashed: chance")
    text = (
        "The share of positives among a predictor's highest-scored candidates. Where tied scores "
        "cross the cutoff, it is the expected share."
    )
    plot = Plot("top-k", figure, "Each panel has its own scale.")
    return Section("Top of the list", text, [plot], id="top")
