"""Chen, Yin, Qu and Huang 2018: MDHGI's cross-validation and case studies."""

import tomllib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import mdabench

type Records = dict[Any, dict[Any, Any]]

DATASET, SIMILARITY, METHOD = "hmdd2", "misim1", "mdhgi"
#: The AUCs of global leave-one-out, local leave-one-out and 5-fold cross-validation.
AUCS: dict[str, tuple[Any, Any, Any]] = {
    METHOD: (0.8945, 0.8240, 0.8794),
    "hgimda": (0.8781, 0.8077, None),
    "hgimda[merge=average]": (0.8781, 0.8077, None),
    "mcmda": (0.8749, 0.7718, 0.8767),
    "maxflow": (0.8624, 0.7774, 0.8579),
    "rlsmda": (0.8426, 0.6953, 0.8569),
    "hdmp": (0.8366, 0.7702, 0.8342),
    "wbsmda": (0.8030, 0.8031, 0.8185),
    "rknnmda-like": (0.7159, 0.8221, 0.6723),
    "midp": (None, 0.8196, None),
    "rwrmda": (None, 0.7891, None),
    "mirai": (None, 0.6299, None),
}
#: Table 1: the same three AUCs, by the weight of the similarity edges.
AUCS_BY_EDGE_WEIGHT = {
    0.9: (0.8925, 0.8226, 0.8774),
    0.8: (0.8903, 0.8214, 0.8751),
    0.7: (0.8881, 0.8201, 0.8724),
    0.6: (0.8859, 0.8190, 0.8708),
    0.5: (0.8839, 0.8180, 0.8681),
    0.4: (0.8822, 0.8172, 0.8666),
    0.3: (0.8807, 0.8165, 0.8650),
}
#: The number of pairs of HMDD v2.0 that each database also lists.
OVERLAP_COUNTS = {"dbDEMC": 546, "miR2Disease": 232}
LOOCV_METRICS = {"global": "auroc", "local": "local_auroc"}
PARTITION_COUNT = 100
#: The leave-one-out sample size without `full`, and the smaller sizes of the slower methods.
DEFAULT_SAMPLE_SIZE = 400
SAMPLE_SIZES = {METHOD: 200, "rknnmda-like": 200, "mcmda": 60, "maxflow": 60}
EDGE_WEIGHT_SAMPLE_SIZE = 100
LEAK_NOTE = (
    "As in the paper, the miRNA similarity is MISIM 1.0. It was built from associations that "
    "cross-validation hides, so by mdabench's rule every predictor that reads it is leaky."
)


class Chen2018(mdabench.Reproduction):
    """The experiments of the MDHGI paper."""

    name = "chen2018"
    citation = "Chen, Yin, Qu and Huang 2018, PLoS Comput Biol 14:e1006418"
    description = "MDHGI: cross-validation, edge weights and four case studies"

    def recompute(self, sheet: mdabench.Worksheet) -> None:
        """Record each published figure in `sheet`, beside the recomputed one."""
        labels = []
        for label in AUCS:
            if label.partition("[")[0] in sheet.registry.predictors:
                labels.append(label)
            else:
                sheet.cannot(f"{label}'s AUCs", "the method is not installed")
        _compare_case_studies(sheet)
        _compare_five_fold(sheet, labels)
        _compare_leave_one_out(sheet, labels)
        _compare_edge_weights(sheet)
        sheet.cannot("Tables S1, S2, S4 and S5", "they come from a manual search of PubMed")


def _compare_case_studies(sheet: mdabench.Worksheet) -> None:
    sheet.section(
        "Case studies (Tables 2-5)",
        "Confirmed: in dbDEMC or miR2Disease; for Tables 4 and 5, or in HMDD v2.0. Table 4 first "
        "removes the disease's pairs, and Table 5 trains on HMDD v1.0.",
    )
    text = files(__package__).joinpath("chen2018_cases.toml").read_text(encoding="utf-8")
    for case in tomllib.loads(text)["case"]:
        _compare_case_study(sheet, case)
    dataset = mdabench.load_dataset(DATASET, plugins=sheet.registry)
    for database, published in OVERLAP_COUNTS.items():
        count = int((dataset.confirmations[database] & dataset.associations).sum())
        sheet.compare(
            f"Pairs of HMDD v2.0 in {database}", published, count, "names matched loosely"
        )


def _compare_case_study(sheet: mdabench.Worksheet, case: dict[str, Any]) -> None:
    disease = case["disease"]
    study = mdabench.case_study(
        case["dataset"],
        disease,
        METHOD,
        forget=case["forget"],
        databases=case["databases"],
        plugins=sheet.registry,
        cache=sheet.options["cache"],
    )
    counts = study.table.set_index(["predictor", "top"])["confirmed"].to_dict()
    for top, published in case["confirmed"].items():
        figure = f"{disease}: confirmed in the top {top}"
        note = f"degree: {counts['degree', int(top)]:.3g}"
        sheet.compare(figure, published, counts[METHOD, int(top)], note)
    expected = [f"hsa-{name}" for name in case["top"].split()]
    actual = list(study.lists[METHOD]["mirna"][: len(expected)])
    note = f"{sum(map(str.__eq__, actual, expected))} at the same rank"
    common_count = len({*actual} & {*expected})
    sheet.compare(f"{disease}: names of {case['table']}", len(expected), common_count, note)


def _compare_five_fold(sheet: mdabench.Worksheet, labels: Sequence[str]) -> None:
    sheet.section(
        "5-fold AUC (text and Table 1)",
        LEAK_NOTE,
        f"The paper averages {PARTITION_COUNT} partitions"
        + (", as is done here." if sheet.full else "; this is one. --full does them all."),
    )
    published = {label: AUCS[label][2] for label in labels if AUCS[label][2]}
    published |= {_format_label(weight): aucs[2] for weight, aucs in AUCS_BY_EDGE_WEIGHT.items()}
    protocol = f"kfold[repeats={PARTITION_COUNT if sheet.full else 1}]"
    records = _run_protocol(sheet, "kfold", published, protocol)
    for label, auc in (published | {"degree": None}).items():
        sheet.compare(label, auc, records[label]["auroc"], records[label]["marks"])


def _compare_leave_one_out(sheet: mdabench.Worksheet, labels: Sequence[str]) -> None:
    note = "Sampled: fewer pairs for a slower method. --full leaves out each of the known pairs."
    sheet.section(
        "Leave-one-out AUC (Figure 5)",
        LEAK_NOTE,
        *[note] * (not sheet.full),
        "(r) A reconstruction from an incomplete description.",
    )
    labels_by_size: dict[int, list[str]] = {}
    for label in labels:
        size = SAMPLE_SIZES.get(label, DEFAULT_SAMPLE_SIZE)
        labels_by_size.setdefault(0 if sheet.full else size, []).append(label)
    records: Records = {}
    for size, group in sorted(labels_by_size.items()):
        results = _run_protocol(sheet, f"loocv-{size or 'full'}", group, _format_loocv(size))
        records |= {label: record | {"size": size} for label, record in results.items()}
    for label in [*labels, "degree"]:
        record = records[label]
        suffix = " (r)" * (record["fidelity"] == "reconstruction")
        note = f"{record['size'] or 'all'} pairs{suffix}"
        for index, (kind, metric) in enumerate(LOOCV_METRICS.items()):
            if (auc := AUCS.get(label, (None, None))[index]) or label == "degree":
                interval = record[f"{metric}_low"], record[f"{metric}_high"]
                sheet.compare(f"{label}, {kind}", auc, record[metric], note, interval)


def _compare_edge_weights(sheet: mdabench.Worksheet) -> None:
    size = 0 if sheet.full else EDGE_WEIGHT_SAMPLE_SIZE
    sheet.section(
        "Leave-one-out AUC by edge weight (Table 1)",
        LEAK_NOTE,
        "change: from weight 1, on the same pairs.",
        *[f"Sampled: {size} pairs, so the change says more than the level."] * bool(size),
    )
    labels = [METHOD, *map(_format_label, AUCS_BY_EDGE_WEIGHT)]
    records = _run_protocol(sheet, "edge-weights", labels, _format_loocv(size))
    for index, (kind, metric) in enumerate(LOOCV_METRICS.items()):
        for weight, aucs in AUCS_BY_EDGE_WEIGHT.items():
            record = records[_format_label(weight)]
            changes = record[metric] - records[METHOD][metric], aucs[index] - AUCS[METHOD][index]
            note = "change {:+.4f}; paper {:+.4f}".format(*changes)
            interval = record[f"{metric}_low"], record[f"{metric}_high"]
            sheet.compare(f"{weight}, {kind}", aucs[index], record[metric], note, interval)


def _run_protocol(
    sheet: mdabench.Worksheet, name: str, labels: Iterable[str], protocol: str
) -> Records:
    """Return the leaderboard records of a run in the paper's settings, by predictor label."""
    run = sheet.run(name, DATASET, list(labels), protocol=protocol, mirna_similarity=SIMILARITY)
    return run.board.set_index("predictor").to_dict("index")


def _format_label(edge_weight: float) -> str:
    return f"{METHOD}[edge_weight={edge_weight}]"


def _format_loocv(sample_size: int) -> str:
    return f"loocv[sample={sample_size}]" if sample_size else "loocv"
