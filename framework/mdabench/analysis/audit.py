"""The audit of a paper's data directory: leaked similarities, their worth, and claimed results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mdabench.arrays import Mask, Matrix
from mdabench.data.training import TrainingData
from mdabench.evaluation.derivation import Derivation, detect_derivation, rebuild_similarity
from mdabench.formatting import format_count, format_interval, format_list
from mdabench.predictor import Predictor
from mdabench.reading import DataDirectory, DataFile
from mdabench.runs.run import Run
from mdabench.tables import Column, Table

LEAKY, NOT_DETECTED = "leaky", "not-detected"
_MAX_DISPLAYED_FILES = 12
_LIMITS = (
    "This audit reads data files only. It cannot see a leak in code, such as a kernel computed "
    "before the split, test pairs left in a graph, or epochs chosen on the test set; nor a "
    "similarity built from another version of the associations. not-detected is not proof."
)


@dataclass(frozen=True, eq=False)
class Probe(Predictor):
    """Kernel ridge regression on one similarity, as shipped or rebuilt from the training pairs."""

    name: str
    similarity: Matrix = field(repr=False)
    #: The full associations, with a row for each row of `similarity`.
    profiles: Mask = field(repr=False)
    is_transposed: bool = False
    derivation: Derivation | None = field(default=None, repr=False)

    def predict(self, data: TrainingData) -> Matrix:
        training = data.associations.T if self.is_transposed else data.associations
        kernel = self.similarity
        if self.derivation:
            kernel = rebuild_similarity(kernel, self.derivation, self.profiles, training > 0)
        kernel = np.nan_to_num(kernel / np.nanmax(np.abs(kernel)))
        gram = kernel @ kernel.T
        scores = training - np.linalg.solve(gram + np.eye(len(gram)), training)
        return scores.T if self.is_transposed else scores


def detect_leaks(
    directory: DataDirectory, references: Mapping[str, Sequence[Matrix]]
) -> dict[DataFile, Derivation | None]:
    """Test each similarity. `references` has, by side, matrices that use no associations."""
    files = {
        f: f.values for f in directory.files if f.role == "similarity" and f.values is not None
    }
    results: dict[DataFile, Derivation | None] = dict.fromkeys(files)
    # The second pass also tries averages with the matrices that the first did not flag.
    for is_second_pass in (False, True):
        unflagged = [file for file in files if results[file] is None]
        for file in unflagged:
            side = str(file.side)
            partners = [files[f] for f in unflagged if f.side != side]
            partners += [np.mean(partners, axis=0)] if len(partners) == 2 else []
            partners += references["disease"] if side == "mirna" else ()
            others = [
                *(files[f] for f in unflagged if f.side == side and f is not file),
                *references[side],
            ]
            profiles = _get_profiles(directory, file)
            results[file] = detect_derivation(
                files[file], profiles, partners, others * is_second_pass
            )
    return results


def _get_profiles(directory: DataDirectory, file: DataFile) -> Mask:
    return directory.associations.T if file.side == "disease" else directory.associations


def build_probes(
    directory: DataDirectory, leaks: Mapping[DataFile, Derivation | None]
) -> dict[str, Predictor]:
    """Return two probes for each leaky file: one reads it as shipped, and one rebuilt."""
    probes: dict[str, Predictor] = {}
    for file, derivation in leaks.items():
        if derivation and file.values is not None:
            inputs = file.values, _get_profiles(directory, file), file.side == "disease"
            probes[file.path] = Probe(file.path, *inputs)
            probes[f"{file.path}, rebuilt"] = Probe(file.path, *inputs, derivation)
    return probes


def build_audit_table(
    title: str,
    directory: DataDirectory,
    leaks: Mapping[DataFile, Derivation | None],
    run: Run | None,
    claims: Mapping[str, float],
) -> Table:
    """Return a record for each file, with the conclusions as notes."""
    records = []
    for file in directory.files:
        derivation = leaks.get(file)
        verdict = "" if file not in leaks else LEAKY if derivation else NOT_DETECTED
        record = {"file": file.path, "role": file.role, "verdict": verdict, "side": file.side or ""}
        worth = _measure_leak(run, file.path) if run and derivation else {}
        records.append(record | {"evidence": str(derivation or file.detail)} | worth)
    columns = ["file", "role", "verdict", "side", "evidence"]
    columns += [
        f"{metric}_{kind}"
        for metric in ("auroc", "auprc")
        for kind in ("shipped", "rebuilt", "gain")
    ]
    table = pd.DataFrame(records, columns=columns)
    order = (
        table["verdict"]
        .map({LEAKY: 1, NOT_DETECTED: 2})
        .fillna(3)
        .mask(table["role"] == "associations", 0)
    )
    view = table.loc[order.sort_values(kind="stable").index]
    view = view.assign(formula=view["file"].map({f.path: d.formula for f, d in leaks.items() if d}))
    view = view[view["role"] != "other"].head(max(_MAX_DISPLAYED_FILES, len(leaks) + 1))
    displayed = [
        *map(Column, ["file", "role", "verdict"]),
        Column("computed by", "formula"),
        Column("AUROC", "auroc_gain", "+.3f"),
        Column("auprc", "auprc_gain", "+.3f"),
    ]
    notes = [*_describe_leaks(table, directory, run)]
    notes += [_describe_claim(run, *claim) for claim in claims.items() if run]
    if omitted := list(table["file"].drop(view.index)):
        notes.append(f"Not shown: {format_list(omitted, 3)}. CSV has every file.")
    styles = ["yellow" if verdict == LEAKY else "" for verdict in view["verdict"]]
    return Table(table, title, [*notes, _LIMITS], columns=displayed, view=view, styles=styles)


def _measure_leak(run: Run, label: str) -> dict[str, float]:
    if not (run.rows[label].has_scores and run.rows[f"{label}, rebuilt"].has_scores):
        return {}
    labels = list(run.pairs.label_sets)[-1]
    means = (
        run.metrics[run.metrics["labels"] == labels]
        .groupby(["metric", "predictor"])["value"]
        .mean()
    )
    measures: dict[str, float] = {}
    for metric in means.index.unique("metric").intersection(["auroc", "auprc"]):
        shipped, rebuilt = means[metric][[label, f"{label}, rebuilt"]]
        measures |= {
            f"{metric}_shipped": shipped,
            f"{metric}_rebuilt": rebuilt,
            f"{metric}_gain": shipped - rebuilt,
        }
    return measures


def _describe_leaks(
    table: pd.DataFrame, directory: DataDirectory, run: Run | None
) -> Iterator[str]:
    tested, leaky = (
        int(mask.sum()) for mask in (table["verdict"] != "", table["verdict"] == LEAKY)
    )
    if not tested:
        yield "No similarity matrix was found, so the authors' code must compute any that it uses."
    elif not leaky:
        yield "No similarity matches a formula of the full association matrix."
    else:
        yield (
            f"Leak found in {leaky} of the {tested} similarity files: computed from all "
            f"{format_count(int(directory.associations.sum()), 'known pair')}. A cross-validation "
            "that reads such a file has seen its test pairs."
        )
    if leaky and run:
        yield (
            "AUROC, auprc: what a kernel regression gains in cross-validation, on all pairs, "
            "from the file as shipped over the same file rebuilt from each training fold. The "
            "paper's own model may gain less."
        )


def _describe_claim(run: Run, metric: str, claimed: float) -> str:
    reference = str(run.info.reference)
    ranked = run.with_labels(None, metric=metric)
    estimate = ranked.get_estimate(reference)
    low, high = estimate.interval if metric == "mcc" else estimate.bounded_interval
    relation = "above" if claimed >= estimate.value else "below"
    text = (
        f"Claimed {metric}: {claimed:.3f}. Under {run.info.protocol}, `{reference}`, which only "
        f"counts known pairs, has {estimate.value:.3f} {format_interval(low, high)}. The claim is "
        f"{abs(claimed - estimate.value):.3f} {relation} that"
    )
    text += ", and within its interval." if low <= claimed <= high else "."
    own = run.metrics[(run.metrics["predictor"] == reference) & (run.metrics["metric"] == metric)]
    others = own[own["labels"] != run.info.labels].groupby("labels", sort=False)["value"].mean()
    names = {"held-out": "all unknown pairs"}
    return text + "".join(
        f" Against {names.get(str(name), f'{name} negatives')}: {value:.3f}."
        for name, value in others.items()
    )
