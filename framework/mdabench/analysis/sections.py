"""The report's sections for the built-in analyses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mdabench.arrays import Matrix
from mdabench.data.dataset import LabelSet
from mdabench.evaluation.intervals import SIGNIFICANCE, get_verdict
from mdabench.formatting import format_count, format_interval, format_p_value
from mdabench.report import plots
from mdabench.report.content import Plot, Section, format_names, format_sentence, join_phrases
from mdabench.report.curves import Curve, average_curves, compute_roc
from mdabench.report.plots import CurvePanel, DotPanel, DotSeries
from mdabench.report.view import (
    RunView,
    build_predictor_table,
    get_interval_keys,
    get_metric_title,
    mask_unranked,
    rank_pooled,
)
from mdabench.tables import Column, Table
lazy from mdabench.analysis.base import AnalysisResult

_VERDICT_VERBS = {
    "better": "beats",
    "worse": "is worse than",
    "unclear": "cannot be told apart from",
    "too few": "has too few test pairs to be told apart from",
}
_MEASURES = {"DSW": "miRNAs", "MSW": "diseases"}
_STRATA = {"top": plots.FILLED_MARKER, "bottom": plots.OPEN_MARKER}
_NAMED_POOL_SIZE, _VIOLIN_COUNT, _DISEASE_COUNT = 5, 3, 9


def build_ensemble_section(result: AnalysisResult) -> Section:
    """Return the ensembles by normalization and by round, and the normalizations' differences."""
    view, rounds = RunView(result.run), result["ensemble"].table
    summary = result["ensemble_summary"].table if "ensemble_summary" in result else pd.DataFrame()
    # Run format 1 records no metric, pool or verdict.
    metric = summary["metric"].iloc[0] if "metric" in summary else "auprc"
    title = get_metric_title(metric)
    series = {"in sample": f"{metric}_in_sample", "held out": f"{metric}_held_out"}
    caption = "The names are those chosen in sample. Each held-out fold chooses its own."
    columns = [
        Column("Normalization", "normalization"),
        Column("Round", "round"),
        Column("Added", "added"),
        *(Column(name.capitalize(), key, ".4f") for name, key in series.items()),
        Column("Weights", "weights"),
    ]
    parts: list[Table | Plot] = [
        Plot(f"ensemble{result.suffix}", plots.plot_rounds(view, rounds, series, title), caption),
        Table(rounds, "Every round, with its weights", columns=columns),
    ]
    findings = []
    if len(summary):
        parts.insert(0, _build_ensemble_table(summary, metric))
        # The first normalization: picking the best one would select on the held-out labels.
        findings.append(_describe_ensemble(view, summary.iloc[0], metric))
    if "normalizations" in result:
        parts += _build_normalization_parts(view, result["normalizations"], result.suffix)
        findings += result["normalizations"].notes[:1]
    text = (
        f"Each round adds the predictor that raises {title} most, and fits all weights again. In "
        "sample, members and weights are chosen on the labels that score them, which is "
        "optimistic. Held out, they are chosen on other diseases, and the folds are averaged: "
        "compare that with the pool's best predictor held out, not with the leaderboard."
    )
    return Section("Ensembles", text, parts, findings)


def _build_normalization_parts(view: RunView, table: Table, suffix: str) -> list[Table | Plot]:
    header = view.build_header(table.title, [])
    caption = "Lines are 95% intervals. The verdicts have one Holm's correction over all pairs."
    plot = Plot(f"normalizations{suffix}", plots.plot_differences(header, table.table), caption)
    columns = [
        *(Column(key.capitalize(), key) for key in ("first", "second")),
        Column("Difference", "difference", "+.4f", ("low", "high")),
        Column("p (Holm)", "p_holm", format_p_value),
        Column("Verdict", "verdict"),
    ]
    return [plot, replace(table, columns=columns, view=None)]


def _build_ensemble_table(summary: pd.DataFrame, metric: str) -> Table:
    columns = [
        Column("Normalization", "normalization"),
        Column("Held out", f"{metric}_held_out", ".3f", ("low", "high")),
        Column("Best of the pool", "best_single_held_out", ".3f"),
        Column("Gain", "gain", "+.4f", get_interval_keys("gain")),
        Column("Verdict", "verdict"),
        Column("In sample", f"{metric}_in_sample", ".3f"),
        Column("Members", "members"),
    ]
    notes = [f"Pool: {pool}." for pool in set(summary.get("pool", ()))] + [
        f"{name} saturates, which flattens the top scores of {labels}."
        for name, labels in zip(summary["normalization"], summary["saturated"], strict=True)
        if labels
    ]
    return Table(summary, "Ensembles by normalization", notes, columns=columns)


def _describe_ensemble(view: RunView, record: pd.Series, metric: str) -> str:
    pool = record.get("pool", "the predictors that it was given")
    if record.get("pool_size", 0) > _NAMED_POOL_SIZE:
        pool = f"a pool of {record['pool_size']} predictors"
    verb = _VERDICT_VERBS.get(record.get("verdict", ""), "is compared with")
    interval = format_interval(record["gain_low"], record["gain_high"], "+.3f")
    text = (
        f"On held-out diseases, the {record['normalization']} ensemble of {pool} "
        f"{verb} the best one of them: {get_metric_title(metric)} "
        f"{record[f'{metric}_held_out']:.3f} against "
        f"{record['best_single_held_out']:.3f}, a difference of {record['gain']:+z.3f} {interval}"
    ).strip() + "."
    # The margin keeps a member that equals the ensemble from counting through rounding.
    if count := int((view.ranked[metric] > record[f"{metric}_in_sample"] + 1e-6).sum()):
        text += (
            f" On the leaderboard, {format_count(count, 'predictor')} "
            f"{'are' if count > 1 else 'is'} above this ensemble, even in sample."
        )
    return text


def build_swap_section(result: AnalysisResult) -> Section:
    """Return each predictor's change under other similarities."""
    view, table = RunView(result.run), result["swap"].table
    baseline = " or ".join(f"“{name}”" for name in table["baseline"].unique())
    columns = [
        Column("Similarity", "similarity"),
        Column("Status", "status"),
        Column(view.metric_title, view.metric, ".4f"),
        Column("Change", "change", "+.4f", get_interval_keys("change")),
        Column("Reason", "reason"),
    ]
    refits = build_predictor_table("Every refit", table, columns)
    text = (
        f"Predictors were refitted with other similarities in place of {baseline}. "
        "A leaky similarity may hold the test pairs, so a gain from it is no evidence of merit."
    )
    changes = table[(table["similarity"] != table["baseline"]) & table["change"].notna()]
    if changes.empty:
        return Section("Similarities", text, [refits])
    panels, medians = [], []
    for name, group in changes.set_index("predictor").groupby("similarity", sort=False):
        verdicts = group["change"].combine(group["p_holm"], get_verdict)
        differences = group[["change", *get_interval_keys("change")]]
        series = plots.group_by_verdict(differences, mask_unranked(verdicts, group["status"]))
        panels.append(DotPanel(str(name), series, baseline=0))
        flags = "".join(f" ({status})" for status in sorted(set(group["status"]) - {"ok"}))
        medians.append(f"{group['change'].median():+z.3f} with “{name}”{flags}")
    labels = list(changes["predictor"].unique())
    title = f"Change in {view.metric_title} from {baseline}"
    figure = plots.plot_dots(view, title, labels, panels, share_scale=True)
    plot = Plot(f"swap{result.suffix}", figure, "Lines are 95% intervals of the paired difference.")
    finding = format_sentence(
        "In place of {}, the median change in {} of {} is {}.",
        baseline,
        view.metric_title,
        format_count(len(labels), "predictor"),
        join_phrases(medians),
    )
    return Section("Similarities", text, [plot, refits], [finding])


def build_strata_section(result: AnalysisResult) -> Section:
    """Return the results on well studied and little studied miRNAs and diseases."""
    view = RunView(result.run)
    text = (
        "DSW is a miRNA's share of the diseases, and MSW a disease's share of the miRNAs, counted "
        "on the training pairs. The top quarter by each is compared with the bottom quarter. AUPRC "
        "rises with the share of positives; lift is AUPRC over that share, so 1 is chance."
    )
    parts: list[Table | Plot] = []
    for key, detail in {"strata": "", "strata-with-test-pairs": "test pairs counted"}.items():
        if key in result:
            parts += _build_strata_parts(view, result[key].table, key + result.suffix, detail)
            text += " Counting the test pairs too selects on the outcome." * bool(detail)
    findings = _describe_strata(view, result["strata"].table) if "strata" in result else ()
    return Section("Bias", text, parts, list(findings))


def _pivot_strata(table: pd.DataFrame, value: str) -> pd.DataFrame:
    """Return a record for each predictor, and a column such as "DSW top" for each stratum."""
    strata = table["measure"] + " " + table["stratum"]
    wide = table.assign(name=strata).pivot(index="predictor", columns="name", values=value)
    return wide.reindex(table["predictor"].unique(), columns=strata.unique())


def _build_strata_parts(
    view: RunView, table: pd.DataFrame, name: str, detail: str
) -> list[Table | Plot]:
    auprc, lift, gain = (_pivot_strata(table, value) for value in ("auprc", "lift", "gain"))
    panels = [
        DotPanel(
            f"{title}, {side}",
            [DotSeries(values[[f"{measure} {s}"]], _STRATA[s], f"{s} quarter") for s in _STRATA],
            chance,
        )
        for title, values, chance in [("AUPRC", auprc, None), ("Lift", lift, 1)]
        for measure, side in _MEASURES.items()
    ]
    title = "Well and little studied miRNAs (DSW) and diseases (MSW)"
    figure = plots.plot_dots(view, title, list(auprc.index), panels, detail=detail)
    counts = table.drop_duplicates(["measure", "stratum"]).to_dict("records")
    sizes = map("{measure} {stratum} {positives:,} of {candidates:,}".format_map, counts)
    columns = [
        *(Column(str(stratum), format=".3f") for stratum in auprc),
        *(Column(f"{stratum} gain", format="+.3f") for stratum in auprc),
    ]
    heading = f"AUPRC in each quarter, and its gain over {view.info.reference}"
    records = auprc.join(gain.add_suffix(" gain")).reset_index()
    return [
        Plot(name, figure, f"Positives among the candidates: {'; '.join(sizes)}."),
        build_predictor_table("; ".join(filter(None, [heading, detail])), records, columns),
    ]


def _describe_strata(view: RunView, table: pd.DataFrame) -> Iterator[str]:
    auprc, lift = (
        _pivot_strata(table, value).reindex(view.ranked.index).median()
        for value in ("auprc", "lift")
    )
    if auprc.notna().all():
        yield (
            "The median predictor has AUPRC {:.3f} on well studied miRNAs and {:.3f} on little "
            "studied ones, which is {:.1f} and {:.1f} times chance there. On diseases it has "
            "{:.3f} and {:.3f}, or {:.1f} and {:.1f} times chance."
        ).format(*(v[f"{m} {s}"] for m in _MEASURES for v in (auprc, lift) for s in _STRATA))


def build_causality_section(result: AnalysisResult) -> Section:
    """Return how well each predictor separates causal positives from the other positives."""
    view, table = RunView(result.run), result["causality"].table
    records, contrast = table.set_index("predictor"), view.run.pairs.get_causal_contrast()
    assert contrast is not None
    curves = {
        label: compute_roc(rank_pooled(view.run.scores[label], contrast)) for label in records.index
    }
    panel = CurvePanel("Causal against other positives", curves)
    labels = next(iter(view.run.pairs.label_sets))
    figure = plots.plot_curves(view, panel, view.describe_curves(), labels)
    parts: list[Table | Plot] = [Plot(f"causality{result.suffix}-roc", figure)]
    findings = []
    if best := view.select_best(records["auroc"], _VIOLIN_COUNT):
        samples = {label: _compute_percentiles(view, label, contrast) for label in best}
        p_values = {label: f"p (Holm) {format_p_value(records['p_holm'][label])}" for label in best}
        figure = plots.plot_violins(view, "Scores of causal and other positives", samples, p_values)
        caption = "The predictors with the highest AUROC. Bars span the quartiles."
        parts.append(Plot(f"causality{result.suffix}-violins", figure, caption))
        ranked = records[records.index.isin(view.ranked.index)]
        finding = format_sentence(
            "{} separates causal positives from the others best, with AUROC {:.3f}, where chance "
            "is 0.5. Taking pairs as independent, {} of {} predictors are significantly above it.",
            format_names(best[0]),
            records["auroc"][best[0]],
            ((ranked["auroc"] > 0.5) & (ranked["p_holm"] < SIGNIFICANCE)).sum(),
            len(ranked),
        )
        findings.append(finding)
    columns = [
        Column("AUROC", "auroc", ".3f"),
        Column("p", format=format_p_value),
        Column("p (Holm)", "p_holm", format_p_value),
    ]
    parts.append(build_predictor_table("AUROC and p of every predictor", table, columns))
    text = (
        f"Whether a predictor scores the {table['causal'].iloc[0]:,} causal positives above the "
        f"{table['non_causal'].iloc[0]:,} other positives. An AUROC of 0.5 is chance. p is from "
        "the two-sided Wilcoxon rank-sum test, which takes the pairs as independent."
    )
    return Section("Causality", text, parts, findings)


def _compute_percentiles(view: RunView, label: str, contrast: LabelSet) -> dict[str, Matrix]:
    """Raw scores have long tails and no common scale, so violins show percentiles."""
    scores = np.fmax(view.run.scores[label], -np.inf)
    unknown, positives = np.sort(scores[~view.run.pairs.training]), rank_pooled(scores, contrast)
    below, through = (unknown.searchsorted(positives.scores, side) for side in ("left", "right"))
    percentiles = 50 * (below + through) / len(unknown)
    return {"causal": percentiles[positives.positive], "other": percentiles[~positives.positive]}


def build_diseases_section(result: AnalysisResult) -> Section:
    """Return the best predictors for each disease, and in each category."""
    view, table = RunView(result.run), result["diseases"].table.dropna(subset="auroc")
    parts: list[Table | Plot] = []
    if table["rank"].notna().any():
        drawn = table[table["disease"].isin(table["disease"].unique()[:_DISEASE_COUNT])]
        figure = plots.plot_curve_grid(view, "ROC by disease", _build_disease_panels(view, drawn))
        caption = "Each disease has its number of positives, and each predictor its AUROC."
        parts += [Plot(f"diseases{result.suffix}", figure, caption), _build_best_table(view, table)]
    if (categories := view.run.tables.get(f"categories{result.suffix}")) is not None:
        columns = [Column("Category", "category"), Column(view.metric_title, view.metric, ".3f")]
        title = "The best predictor of each category"
        parts.append(build_predictor_table(title, categories, columns))
    text = (
        "The best predictors within single diseases. They are selected on the labels that score "
        "them, often from few positives, so a lead here is weak evidence."
    )
    return Section("Diseases", text, parts)


def _build_disease_panels(view: RunView, table: pd.DataFrame) -> list[CurvePanel]:
    groups = {str(d): g for d, g in table.set_index("predictor").groupby("disease", sort=False)}
    curves: dict[str, dict[str, list[Curve]]] = {
        disease: {
            label: []
            for label in view.add_reference(view.select_best(group["auroc"], plots.HIGHLIGHT_COUNT))
        }
        for disease, group in groups.items()
    }
    for label in {label for by_label in curves.values() for label in by_label}:
        for split, pairs in view.run.split_pairs.items():
            scores, labels = view.run.get_scores(label, split), pairs.label_sets[view.info.labels]
            for disease in (disease for disease in curves if label in curves[disease]):
                column = np.s_[:, [pairs.diseases.index(disease)]]
                own_labels = LabelSet(labels.positives[column], labels.candidates[column])
                ranking = rank_pooled(scores[column], own_labels)
                if ranking.has_both_classes:
                    curves[disease][label].append(compute_roc(ranking))
    return [
        CurvePanel(
            f"{disease} ({group['positives'].iloc[0]:,})",
            {label: average_curves(splits) for label, splits in curves[disease].items()},
        )
        for disease, group in groups.items()
    ]


def _build_best_table(view: RunView, table: pd.DataFrame) -> Table:
    leaders = table[table["rank"].eq(1).fillna(False)]
    best = leaders.drop_duplicates("disease").set_index("disease")
    best["tied"] = leaders["disease"].value_counts().loc[lambda counts: counts > 1] - 1
    best["reference"] = table[table["predictor"] == view.reference].set_index("disease")["auroc"]
    columns = [
        Column("Disease", "disease"),
        Column("Positives", "positives", ","),
        Column("Best", "predictor"),
        Column("Tied with it", "tied", ".0f"),
        Column("Its AUROC", "auroc", ".3f"),
        Column(f"AUROC of {view.reference}", "reference", ".3f"),
    ]
    return Table(best.reset_index(), "The best predictor for every disease", columns=columns)
