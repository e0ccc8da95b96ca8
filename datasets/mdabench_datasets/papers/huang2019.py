"""Huang et al. 2019: 36 methods trained on HMDD v2.0, and tested on what v3.1 added."""

from collections.abc import Sequence

import numpy as np
lazy import pandas as pd

import mdabench
from mdabench import Mask, Matrix
from mdabench_datasets import sources
from mdabench_datasets.loaders import huang_labels
from mdabench_datasets.loaders.tables import read_hmdd32

DATASET, METRIC = "hmdd2", "auprc_trapezoid"
#: The paper counts the methods whose AUPRC exceeds this.
AUPRC_THRESHOLD = 0.2
TOP_COLUMNS = {"100": "100", "500": "500", "1,000": "1000", "5%": "5pct"}
CAUSAL_AUPRCS = {
    "MCLPMDA": 0.120,
    "LFEMDA": 0.113,
    "LPLNS": 0.093,
    "NARRMDA": 0.063,
    "SNMFMDA": 0.060,
}
#: The best AUPRC of each category, by label set.
CATEGORY_AUPRCS = {
    "score function": {"all": 0.192, "causal": 0.063},
    "network": {"all": 0.311, "causal": 0.120},
    "machine learning": {"all": 0.301, "causal": 0.113},
}
#: The ensemble's AUPRC after rounds 1, 2 and 3, by label set.
ENSEMBLE_AUPRCS = {"all": (0.311, 0.361, 0.360), "causal": (0.120, 0.147, 0.142)}
OTHER_NORMALIZATIONS = ["z-score", "sigmoid", "none"]
BEST_BY_DISEASE = {
    "Melanoma": "MCLPMDA",
    "Ovarian Neoplasms": "MCLPMDA",
    "Breast Neoplasms": "LFEMDA",
    "Lung Neoplasms": "LFEMDA",
    "Heart Failure": "LFEMDA",
    "Prostate Neoplasms": "RFMDA",
    "Diabetes Mellitus, Type 2": "MCMDA",
    "Gastric Neoplasms": "PRMDA",
    "Hypertension": "BNPMDA",
}
#: The top quartile's AUPRC over the bottom quartile's.
QUARTILE_RATIOS = {
    "DSW": (2.0, "published as about twofold"),
    "MSW": (4.5, "published as four- to fivefold"),
}
RFMDA_AUPRCS_BY_MSW = {"top": 0.163, "bottom": 0.116}
CAUSALITY_P_VALUES = {"L1-norm": 3.93e-5, "TLHNMDA": 0.00377, "CNMDA": 0.0197}
SWAP_CHANGES = {"MKRMDA": 0.085, "MCLPMDA": -0.095}
TOP_THREE = ("MCLPMDA", "LFEMDA", "LPLNS")
#: The numbers of miRNAs and of diseases in the data of LPLNS's authors.
LPLNS_SHAPE = (353, 327)
NO_SCORES_REASON = (
    "the method is not described well enough to build, and its published scores are not on this "
    "machine; `mdabench data fetch --optional` gets them"
)


class Huang2019(mdabench.Reproduction):
    """The experiments of the benchmark paper."""

    name = "huang2019"
    citation = "Huang et al. 2019, Genome Biol 20:202"
    description = "The benchmark of 36 methods: rankings, ensembles, bias, MISIM 2.0, causality"

    def recompute(self, sheet: mdabench.Worksheet) -> None:
        """Record each published figure in `sheet`, beside the recomputed one."""
        path = sources.fetch("huang2019/AUPRC.txt")
        table = pd.read_csv(path, sep="\t", names=["name", "auprc"], index_col="name")
        published = table["auprc"].sort_values(ascending=False)
        methods = MethodLabels(sheet, list(published.index))
        labels = [*methods.implemented.values(), *methods.archived.values()]
        run = sheet.run("holdout", DATASET, labels)
        methods.remove_unscored(run)
        _compare_auprcs(sheet, run, methods, published)
        _compare_top_three(sheet, run, methods, published)
        _compare_label_sets(sheet, run, methods)
        _compare_ensembles(sheet, run, methods)
        _compare_ensemble_grid(sheet, run, methods)
        leaky, valid = (mdabench.analyze(run, count_test_pairs=flag) for flag in (True, False))
        strata, leaky_strata, diseases, causality = (
            part.table[part.table["predictor"].isin(methods.labels)]
            for part in (valid["strata"], leaky["strata"], valid["diseases"], valid["causality"])
        )
        _compare_diseases(sheet, diseases, methods)
        _compare_bias(sheet, leaky_strata, strata, methods)
        _compare_causality(sheet, causality.set_index("predictor"), methods)
        _compare_misim_swap(sheet, run, methods)
        sheet.cannot("Figure 1a and Table S1", "they are a survey of the literature")
        sheet.cannot("Table S6", "it times the authors' programs on the benchmark's own machine")
        sheet.cannot(
            "Other values of Figures 1c, 2-5, S1-S3 and Tables S3-S5, S7 and S8",
            "the paper's text does not give them; ours are in the run that --out saves",
        )


class MethodLabels:
    """The predictors that represent the paper's methods. Archived scores take precedence.

    Attributes:
        implemented: The label of each installed implementation, by the paper's method name.
        archived: The label of each published score file that is already on this machine.
    """

    def __init__(self, sheet: mdabench.Worksheet, names: Sequence[str]) -> None:
        self._sheet = sheet
        self.implemented = {
            name: label
            for name in names
            for label in (f"{name.lower()}-like", name.lower())
            if label in sheet.registry.predictors
        }
        self.archived = {
            name: f"{name.lower()}-published"
            for name in names
            if (file := sheet.registry.data_files.get(f"archive/{name}.txt")) and file.local()
        }
        for name in names:
            if name not in self.selected:
                sheet.cannot(name, NO_SCORES_REASON)

    @property
    def selected(self) -> dict[str, str]:
        """One label for each method, by the paper's method name."""
        return self.implemented | self.archived

    @property
    def labels(self) -> list[str]:
        """The values of `selected`."""
        return list(self.selected.values())

    def find_label(self, method: str, figure: str) -> str | None:
        """Return the label of `method`, or record its `figure` as not computed and return None."""
        if method not in self.selected:
            self._sheet.cannot(f"{method}'s {figure}", "the method has no scores here")
        return self.selected.get(method)

    def remove_unscored(self, run: mdabench.Run) -> None:
        """Remove the predictors that have no scores in `run`."""
        self.implemented, self.archived = (
            {name: label for name, label in labels.items() if label in run.scores}
            for labels in (self.implemented, self.archived)
        )


def _compare_auprcs(
    sheet: mdabench.Worksheet, run: mdabench.Run, methods: MethodLabels, published: pd.Series
) -> None:
    sheet.section(
        "AUPRC on all labels (Figure 1b, Table S2)",
        "As in the paper: HMDD v2.0, MISIM 1.0, and the trapezoid area. The labels are the "
        "published ones, carried to v2.0's disease names by the published mapping.",
        "The note gives the origin of our scores. A name that ends in -like is not expected to "
        "match. An unverified method read undated lncRNA-disease links, which may reflect test "
        "pairs. All ranks and maxima below are among these methods.",
    )
    table = run.board.set_index("predictor")
    for method in published.index:
        for label in filter(None, (methods.archived.get(method), methods.implemented.get(method))):
            origin = run.rows[label].fidelity or "published scores"
            if label.endswith("-like"):
                origin += f", as {label}"
            if table["status"][label] != "ok":
                origin += f", {table['status'][label]}"
            sheet.compare(method, published[method], table[METRIC][label], origin)
    sheet.compare("degree", None, table[METRIC]["degree"], "not in the paper")
    table = table.loc[methods.labels]
    auprcs = published[list(methods.selected)], table[METRIC]
    published_count, count = ((values > AUPRC_THRESHOLD).sum() for values in auprcs)
    sheet.compare(f"Of these {len(table)}, above {AUPRC_THRESHOLD}", published_count, count)
    for top, column in TOP_COLUMNS.items():
        figure = f"Rank of MCLPMDA in the top {top}"
        if mclpmda := methods.find_label("MCLPMDA", figure):
            ranks = table[f"precision_at_{column}"].rank(ascending=False, method="min")
            sheet.compare(figure, 1, ranks[mclpmda], "Figure 1c")


def _compare_top_three(
    sheet: mdabench.Worksheet, run: mdabench.Run, methods: MethodLabels, published: pd.Series
) -> None:
    sheet.section(
        "The top three, with training pairs left among the candidates",
        "A likely cause of their published lead, not a proven one. The benchmark scored each "
        "method on the rows of its own file, and these three programs score training pairs too. "
        "The published labels mark some training pairs under other names, so an incomplete "
        "removal of training pairs raises the AUPRC.",
        "Leaving some of them among the candidates brackets the published values, but no rule "
        "gives them exactly, and the step that made the benchmark's files is not published.",
        "The scores are our implementations'. HMDD v3.2 stands in for v3.1 in the list of pairs.",
    )
    dataset = mdabench.load_dataset(DATASET, plugins=sheet.registry)
    positives, rules = _build_candidate_rules(dataset)
    for method in TOP_THREE:
        if not (label := methods.implemented.get(method)):
            sheet.cannot(f"{method} with training pairs", "the method has no scores here")
            continue
        for rule, retained in rules.items():
            auprc = _compute_auprc(run.scores[label], positives, ~dataset.associations | retained)
            note = f"{retained.sum():,} training pairs"
            sheet.compare(f"{method}: {rule}", published[method], auprc, note)


def _build_candidate_rules(dataset: mdabench.Dataset) -> tuple[Mask, dict[str, Mask]]:
    """Return the labeled pairs, and the training pairs that each rule leaves as candidates."""
    mirnas, diseases, training = dataset.mirnas, dataset.diseases, dataset.associations
    mapping = huang_labels.read_name_mapping(diseases)
    labels = huang_labels.build_label_sets(np.zeros_like(training), mirnas, mapping, mapping)
    labeled = labels["all"].positives
    # The dataset's evidence has the rows of this file, in order, with normalized miRNA names.
    literal_names = [row[1].strip() for row in sources.read_worksheet("hmdd2/evidence.xlsx")]
    literal = pd.DataFrame(dataset.evidence).assign(mirna=literal_names)
    links = pd.DataFrame(mapping.items(), columns=["disease", "name"]).explode("name")
    later = read_hmdd32().rename(columns={"disease": "name"}).merge(links)
    in_v2, in_v3 = (mdabench.mark_pairs(table, mirnas, diseases) for table in (literal, later))
    rules = {
        "none left": False,
        "all left": True,
        "those that v2.0 lists only under another miRNA name": ~in_v2,
        "all but the unlabeled ones that v3 lists": labeled | ~in_v3,
        "only the labeled ones": labeled,
    }
    return labeled, {rule: training & mask for rule, mask in rules.items()}


def _compute_auprc(scores: Matrix, positives: Mask, candidates: Mask) -> float:
    labels = mdabench.LabelSet(positives & candidates, candidates)
    return mdabench.Ranking.from_scores(scores, labels).trapezoid_area()


def _compare_label_sets(
    sheet: mdabench.Worksheet, run: mdabench.Run, methods: MethodLabels
) -> None:
    sheet.section("Causal labels, categories and dbDEMC (Figures 1d and S2, Tables S3-S5)")
    tables = {
        name: mdabench.leaderboard(run, labels=name).table.set_index("predictor")
        for name in ("all", "causal", "dbdemc")
    }
    causal, dbdemc = tables["causal"][METRIC], tables["dbdemc"][METRIC]
    for method, published in CAUSAL_AUPRCS.items():
        if label := methods.find_label(method, "causal AUPRC"):
            sheet.compare(f"{method}, causal", published, causal[label])
    sheet.compare("degree, causal", None, causal["degree"], "not in the paper")
    for category, auprcs in CATEGORY_AUPRCS.items():
        for name, published in auprcs.items():
            values = tables[name].loc[methods.labels].query("category == @category")[METRIC]
            if len(values):
                figure = f"Best {category}, {name}"
                sheet.compare(figure, published, values.max(), str(values.idxmax()))
    tenth = dbdemc[methods.labels].nlargest(10).min()
    sheet.compare("Tenth best, dbDEMC", 0.63, tenth, "published as a lower bound")
    sheet.compare("degree, dbDEMC", None, dbdemc["degree"], "not in the paper")


def _compare_ensembles(sheet: mdabench.Worksheet, run: mdabench.Run, methods: MethodLabels) -> None:
    sheet.section(
        "Ensembles (Figures 2 and S3)",
        "As in the paper, members and weights are chosen on the labels that score them. Held-out "
        "gains are ours alone. The measure from here on is average precision.",
    )
    for name, published in ENSEMBLE_AUPRCS.items():
        result = mdabench.ensemble(
            run,
            ["max-min", *OTHER_NORMALIZATIONS * sheet.full],
            predictors=methods.labels,
            labels=name,
            jobs=sheet.options["jobs"],
        )
        for auprc, record in zip(published, result.table.to_dict("records"), strict=False):
            figure = f"{name}: round {record['round']}"
            sheet.compare(figure, auprc, record["auprc_in_sample"], f"adds {record['added']}")
        best, *others = result.summary.to_dict("records")
        auprc = best["auprc_in_sample"]
        sheet.compare(f"{name}: best round", max(published), auprc, f"{best['members']} members")
        gains = max(published) - published[0], auprc - best["best_single_in_sample"]
        sheet.compare(f"{name}: gain in sample", *gains)
        interval = best["gain_low"], best["gain_high"]
        sheet.compare(f"{name}: gain held out", None, best["gain"], interval=interval)
        for other in others:
            figure = f"{name}: best round, {other['normalization']}"
            sheet.compare(figure, None, other["auprc_in_sample"], "published as similar")
    if not sheet.full:
        sheet.cannot("The other normalizations of Figure S3", "they are left to --full")


def _compare_ensemble_grid(
    sheet: mdabench.Worksheet, run: mdabench.Run, methods: MethodLabels
) -> None:
    if not {"MCLPMDA", "LPLNS"} <= methods.implemented.keys():
        sheet.cannot("The ensemble on fewer pairs", "it needs the scores of MCLPMDA and LPLNS")
        return
    dataset = mdabench.load_dataset(DATASET, plugins=sheet.registry)
    training, labels = dataset.associations, dataset.labels["all"]
    rows, columns = (
        np.argsort(-training.sum(axis=axis), kind="stable")[:count]
        for axis, count in zip((1, 0), LPLNS_SHAPE, strict=True)
    )
    subgrid = np.zeros_like(training)
    subgrid[np.ix_(rows, columns)] = True
    sheet.section(
        "The published ensemble was scored on fewer pairs than its rival",
        "The benchmark's script scores an ensemble only on the pairs that all members share. "
        f"LPLNS, the first member added, has {subgrid.mean():.0%} of the pairs, while MCLPMDA's "
        "0.311 is on all of them. This is a likely cause of the published gain, not a proven one.",
        f"LPLNS's own grid is not available here. The {len(rows)} miRNAs and {len(columns)} "
        "diseases with the most training pairs stand in for it. The measure is the trapezoid area.",
    )
    first, second = (run.scores[methods.implemented[name]] for name in ("MCLPMDA", "LPLNS"))
    candidates = labels.candidates & subgrid
    mixture = first / np.ptp(first[candidates]) + second / np.ptp(second[candidates])
    whole = _compute_auprc(first, labels.positives, labels.candidates)
    alone, mixed = (_compute_auprc(s, labels.positives, candidates) for s in (first, mixture))
    published_alone, published_mixed, _ = ENSEMBLE_AUPRCS["all"]
    sheet.compare("MCLPMDA, all pairs", published_alone, whole)
    sheet.compare("MCLPMDA, fewer pairs", None, alone, "the comparison that the paper lacks")
    sheet.compare("MCLPMDA and LPLNS, fewer pairs", published_mixed, mixed, "equal weights")
    gain = published_mixed - published_alone
    sheet.compare("Gain, compared as published", gain, mixed - whole)
    sheet.compare("Gain on the same pairs", None, mixed - alone)


def _compare_diseases(
    sheet: mdabench.Worksheet, table: pd.DataFrame, methods: MethodLabels
) -> None:
    sheet.section("Nine diseases (Figure S1)", "The rank by AUROC of the method published as best.")
    for disease, method in BEST_BY_DISEASE.items():
        aurocs = table[table["disease"] == disease].set_index("predictor")["auroc"]
        if label := methods.find_label(method, f"rank for {disease}"):
            rank = aurocs.rank(ascending=False, method="min")[label]
            note = f"{aurocs[label]:.3f}; best here {aurocs.idxmax()}, {aurocs.max():.3f}"
            sheet.compare(f"{disease}: {method}", 1, rank, note)


def _compare_bias(
    sheet: mdabench.Worksheet, leaky: pd.DataFrame, valid: pd.DataFrame, methods: MethodLabels
) -> None:
    """Compare strata that count the test pairs (`leaky`) or only training pairs (`valid`)."""
    sheet.section(
        "Bias (Figure 3)",
        "As in the paper, the quartiles are counted with the test pairs, which selects on the "
        "outcome. A ratio is the top quartile's mean AUPRC over the bottom quartile's.",
    )
    for measure, (published, note) in QUARTILE_RATIOS.items():
        sheet.compare(f"{measure} ratio", published, _compute_ratio(leaky, measure), note)
        sheet.compare(f"{measure} ratio, by training pairs", None, _compute_ratio(valid, measure))
    if label := methods.find_label("RFMDA", "AUPRC by MSW"):
        auprcs = leaky.set_index(["predictor", "measure", "stratum"])["auprc"].to_dict()
        for stratum, published in RFMDA_AUPRCS_BY_MSW.items():
            sheet.compare(f"RFMDA, MSW {stratum}", published, auprcs[label, "MSW", stratum])


def _compute_ratio(strata: pd.DataFrame, measure: str) -> float:
    means = strata[strata["measure"] == measure].groupby("stratum")["auprc"].mean()
    return means["top"] / means["bottom"]


def _compare_causality(
    sheet: mdabench.Worksheet, table: pd.DataFrame, methods: MethodLabels
) -> None:
    sheet.section("Causal against non-causal (Figure 5)", "As in the paper, p is not corrected.")
    sheet.compare("Best AUROC", 0.538, table["auroc"].max(), str(table["auroc"].idxmax()))
    is_significant = (table["p"] < 0.05) & (table["auroc"] > 0.5)
    note = f"{is_significant.sum()} of {len(table)}; paper: 3 of 36"
    sheet.compare("Share with p < 0.05", 3 / 36, is_significant.mean(), note)
    for method, p_value in CAUSALITY_P_VALUES.items():
        if label := methods.find_label(method, "Wilcoxon p"):
            published, actual = np.log10([p_value, table["p"][label]])
            note = f"AUROC {table['auroc'][label]:.3f}"
            sheet.compare(f"log10 p of {method}", published, actual, note)


def _compare_misim_swap(
    sheet: mdabench.Worksheet, run: mdabench.Run, methods: MethodLabels
) -> None:
    sheet.section(
        "MISIM 2.0 for MISIM 1.0 (Figure 4)",
        "MISIM 2.0 was built from HMDD v3.0, which holds test pairs, so by mdabench's rule these "
        "results are leaky. The paper refitted 13 methods; here, each of ours that reads MISIM.",
    )
    labels = methods.implemented.values()
    table = mdabench.swap(DATASET, labels, "misim2", out=run.directory, **sheet.options).table
    table = table[table["similarity"] == "misim2"].dropna(subset="auprc").set_index("predictor")
    changes = table["change"]
    for method, published in SWAP_CHANGES.items():
        if (label := methods.implemented.get(method, "")) in table.index:
            interval = table["change_low"][label], table["change_high"][label]
            sheet.compare(f"Change of {method}", published, changes[label], interval=interval)
    note = f"{(changes > 0).sum()} of {len(changes)}; paper: 10 of 13"
    sheet.compare("Share that gain", 10 / 13, (changes > 0).mean(), note)
    relative = changes / (table["auprc"] - changes)
    sheet.compare("Largest relative gain", 0.46, relative.max(), str(relative.idxmax()))
