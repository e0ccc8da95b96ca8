"""Results by study bias, causality, disease and category of predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.stats import mannwhitneyu

from mdabench.analysis.base import Analysis, AnalysisResult
from mdabench.arrays import Mask
from mdabench.data.dataset import LabelSet
from mdabench.evaluation.intervals import correct_p_values
from mdabench.evaluation.ranking import Ranking
from mdabench.exceptions import InputUnavailable, MdabenchError
from mdabench.formatting import format_number, format_p_value
from mdabench.resolver import NameResolver
from mdabench.runs.run import Run
from mdabench.tables import Column, Table
lazy from mdabench.analysis import sections
lazy from mdabench.report import Section

#: Each measure of study bias, and the axis along which its pairs are counted.
MEASURES = {"DSW": 1, "MSW": 0}
DISPLAYED_DISEASES, DISPLAYED_PREDICTORS = 9, 5


@dataclass(frozen=True)
class StrataAnalysis(Analysis):
    """The most studied quarter of the miRNAs or diseases against the least studied."""

    name = "strata"

    count_test_pairs: bool = False

    def compute_tables(self, run: Run) -> dict[str, Table]:
        records = []
        for split, pairs in run.split_pairs.items():
            labels = pairs.label_sets[run.info.labels]
            counted = pairs.training | (labels.positives & self.count_test_pairs)
            quarters = list(_select_quarters(counted, labels))
            for label in run.scored_labels:
                scores = run.get_scores(label, split)
                records += [
                    (label, *stratum, *_measure_stratum(Ranking.from_scores(scores, quarter)))
                    for *stratum, quarter in quarters
                ]
        key = ["predictor", "measure", "stratum"]
        aggregations = {"positives": "sum", "candidates": "sum", "auprc": "mean", "lift": "mean"}
        table = pd.DataFrame(records, columns=[*key, *aggregations])
        table = table.groupby(key, sort=False, as_index=False).agg(aggregations)
        reference = table[table["predictor"] == run.info.reference]
        table["gain"] = table["auprc"] - table[key[1:]].merge(reference, "left")["auprc"]
        table["status"] = [run.rows[label].status for label in table["predictor"]]
        counts = table.drop_duplicates(key[1:])[[*key[1:], "positives", "candidates"]].to_numpy()
        notes = [
            "DSW is a miRNA's share of the diseases, and MSW a disease's share of the miRNAs, "
            f"counted on the training {'and test ' * self.count_test_pairs}pairs. Ties at a cut "
            "stay together.",
            "Each cell: auprc, its lift over the share of positives, and its gain on "
            f"{run.info.reference}.",
            "Positives among candidates: "
            + "; ".join("{} {} {:,} of {:,}".format(*count) for count in counts)
            + ".",
        ]
        name = "strata-with-test-pairs" if self.count_test_pairs else "strata"
        title, view = "Bias: the top and the bottom quarter", _pivot_strata(table)
        return {name: Table(table, title, notes, run.info.simulated, view=view)}

    def build_section(self, tables: AnalysisResult) -> Section:
        return sections.build_strata_section(tables)


def _select_quarters(counted: Mask, labels: LabelSet) -> Iterator[tuple[str, str, LabelSet]]:
    for measure, axis in MEASURES.items():
        widths = counted.sum(axis=axis, keepdims=True)
        has_candidate = labels.candidates.any(axis=axis, keepdims=True)
        low, high = np.quantile(widths[has_candidate], [0.25, 0.75])
        yield measure, "top", labels.restricted((widths >= high) & (widths > low))
        yield measure, "bottom", labels.restricted(widths <= low)


def _measure_stratum(ranking: Ranking) -> tuple[int, int, float, float]:
    auprc, candidates = ranking.average_precision(), len(ranking.scores)
    return ranking.positives, candidates, auprc, auprc * candidates / max(ranking.positives, 1)


def _pivot_strata(table: pd.DataFrame) -> pd.DataFrame:
    rows: dict[str, dict[str, str]] = {}
    for record in table.to_dict("records"):
        gain = format_number(record["gain"], "+.3f")
        cell = f"{record['auprc']:.3f} {record['lift']:.1f}\N{MULTIPLICATION SIGN} {gain}"
        row = rows.setdefault(record["predictor"], {"predictor": record["predictor"]})
        row[f"{record['measure']} {record['stratum']}"] = cell if record["positives"] else ""
    return pd.DataFrame(rows.values())


class CausalityAnalysis(Analysis):
    """Whether a predictor scores the causal positives above the other positives."""

    name = "causality"

    def compute_tables(self, run: Run) -> dict[str, Table]:
        if (contrast := run.pairs.get_causal_contrast()) is None:
            raise InputUnavailable("no label tells causal positives from others")
        labels = run.scored_labels
        rankings = [Ranking.from_scores(run.scores[label], contrast) for label in labels]
        p_values = list(map(_compute_rank_sum_p, rankings))
        causal, non_causal = rankings[0].positives, rankings[0].negatives
        table = pd.DataFrame(
            {
                "predictor": labels,
                "auroc": [ranking.auroc() for ranking in rankings],
                "p": p_values,
                "p_holm": correct_p_values(p_values),
                "causal": causal,
                "non_causal": non_causal,
                "status": [run.rows[label].status for label in labels],
            }
        ).sort_values("auroc", ascending=False, kind="stable", ignore_index=True)
        title = f"Causality: {causal:,} causal against {non_causal:,} other positives"
        note = (
            "An auroc of 0.5 is chance. p is from the two-sided Wilcoxon rank-sum test, which "
            "treats the pairs as independent."
        )
        p_columns = Column("p", "p", format_p_value), Column("p (Holm)", "p_holm", format_p_value)
        columns = [Column("predictor"), Column("auroc"), *p_columns]
        return {self.name: Table(table, title, [note], run.info.simulated, columns=columns)}

    def build_section(self, tables: AnalysisResult) -> Section:
        return sections.build_causality_section(tables)


def _compute_rank_sum_p(ranking: Ranking) -> float:
    if ranking.scores.min() == ranking.scores.max():
        return 1.0
    causal, others = ranking.scores[ranking.positive], ranking.scores[~ranking.positive]
    return float(mannwhitneyu(causal, others).pvalue)


@dataclass(frozen=True)
class DiseaseAnalysis(Analysis):
    """Each predictor's results in every disease that has a positive."""

    name = "diseases"

    #: The displayed diseases; by default, those with the most positives.
    diseases: Sequence[str] = ()

    def compute_tables(self, run: Run) -> dict[str, Table]:
        frames = [
            pd.DataFrame(
                {
                    "predictor": label,
                    "disease": pd.Index(run.pairs.diseases)[within.diseases],
                    "positives": within.positives,
                    "auprc": within.compute_auprcs(),
                    "auroc": within.compute_aurocs(),
                }
            )
            for label in run.scored_labels
            for within in (ranking.within_diseases for ranking in run.get_rankings(label))
        ]
        groups = pd.concat(frames).groupby(["predictor", "disease"], sort=False, as_index=False)
        table = groups.agg({"positives": "sum", "auprc": "mean", "auroc": "mean"})
        status = table["predictor"].map(lambda label: run.rows[label].status)
        ranks = table[status == "ok"].groupby("disease")["auroc"].rank("min", ascending=False)
        table = table.assign(rank=ranks.astype("Int64"), status=status)
        table = table.sort_values(["positives", "disease", "rank"], ascending=[False, True, True])
        names = list(table["disease"].unique())
        displayed = [_find_disease(name, run, names) for name in self.diseases]
        displayed = list(dict.fromkeys(displayed or names[:DISPLAYED_DISEASES]))
        # The report draws the first diseases of the table.
        table = table.sort_values(
            "disease", key=lambda d: ~d.isin(displayed), kind="stable", ignore_index=True
        )
        view = pd.DataFrame([_summarize_disease(table, disease) for disease in displayed])
        title = f"Diseases: the best {DISPLAYED_PREDICTORS} predictors by auroc"
        note = f"{len(view)} of the {len(names):,} diseases with a positive. CSV has them all."
        notes = [
            f"'{name}' is read as {disease}."
            for name in self.diseases
            if (disease := _find_disease(name, run, names)) != name
        ]
        return {self.name: Table(table, title, [*notes, note], run.info.simulated, view=view)}

    def build_section(self, tables: AnalysisResult) -> Section:
        return sections.build_diseases_section(tables)


def _find_disease(name: str, run: Run, tested: Sequence[str]) -> str:
    resolver = NameResolver((), run.pairs.diseases, run.info.aliases.get("disease", {}))
    if (disease := resolver.resolve_disease(name)) not in tested:
        raise MdabenchError(f"{disease} has no positive in this run, and so no results.")
    return disease


def _summarize_disease(table: pd.DataFrame, disease: str) -> dict[str, object]:
    records = table[table["disease"] == disease]
    best = records.dropna(subset="rank").head(DISPLAYED_PREDICTORS)
    leaders = ", ".join(map("{} {:.3f}".format, best["predictor"], best["auroc"]))
    return {"disease": disease, "positives": records["positives"].iloc[0], "best": leaders}


class CategoryAnalysis(Analysis):
    """The best ranked predictor of each category."""

    name = "categories"

    def compute_tables(self, run: Run) -> dict[str, Table]:
        table = run.board.query("status == 'ok'")[["category", "predictor", run.info.metric]]
        table = table.astype({"category": object}).fillna({"category": "undeclared"})
        best = table.drop_duplicates("category", ignore_index=True)
        return {self.name: Table(best, "Categories: the best of each", (), run.info.simulated)}

    def build_section(self, tables: AnalysisResult) -> None:
        return None


ANALYSES = (StrataAnalysis, CausalityAnalysis, DiseaseAnalysis, CategoryAnalysis)
