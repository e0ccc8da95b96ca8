"""How a run was made: a methods paragraph for a paper, and the sources of data and predictors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from mdabench.evaluation.intervals import SIGNIFICANCE
from mdabench.evaluation.leakage import uses_associations
from mdabench.formatting import format_count
from mdabench.report.variants import find_grids
from mdabench.report.view import RunView, build_predictor_table
from mdabench.runs.records import MARKS
from mdabench.specs import parse_spec
from mdabench.tables import Column, Table

_METRIC_NAMES = {
    "auprc": "average precision (AUPRC)",
    "auroc": "the area under the ROC curve (AUROC)",
}
_INPUT_NAMES = {"mirna_similarity": "miRNA similarity", "disease_similarity": "disease similarity"}
#: The test pairs and the negatives of each built-in protocol.
_PROTOCOLS = {
    "kfold": ("a fold of the known associations was", "all unknown pairs"),
    "loocv": ("one known association was", "all unknown pairs (global) and its disease's (local)"),
    "new-disease": (
        "all associations of a fold of the diseases were",
        "those diseases' other pairs",
    ),
    "new-mirna": ("all associations of a fold of the miRNAs were", "those miRNAs' other pairs"),
}
#: The intervals and the test of each method.
_INTERVAL_METHODS = {
    "jackknife": (
        "from the sum of the jackknife variances over diseases and over miRNAs, with Student's t, "
        "and are conditional on",
        "t-test of the difference against its jackknife",
    ),
    "bootstrap": (
        "percentiles of 1,000 bootstrap draws of the diseases, and are conditional on the miRNAs "
        "and",
        "z-test of the difference against its bootstrap",
    ),
}
_UNRANKED_CAUSES = {
    "leaky": "their inputs may hold test pairs",
    "unverified": "their independence of the test pairs could not be verified",
}


class Provenance(NamedTuple):
    """The content of a page's last section."""

    methods: str
    facts: Mapping[str, str]
    citations: Sequence[str]
    tables: Sequence[Table]


def collect_provenance(view: RunView) -> Provenance:
    """Return the methods paragraph, facts, citations and source tables of the run."""
    tables = list(_build_source_tables(view))
    return Provenance(describe_methods(view), _list_facts(view), _list_citations(view), tables)


def describe_methods(view: RunView) -> str:
    """Return a methods paragraph that states only what the run recorded."""
    parts = (_describe_data, _describe_inputs, _describe_statistics, _describe_caveats)
    return " ".join([*describe(view) for describe in parts])


def _list_facts(view: RunView) -> dict[str, str]:
    """Return the dataset, releases, protocol and versions of the run, by heading."""
    info = view.info
    mirna_count, disease_count = view.run.pairs.training.shape
    labels = view.run.labels
    # The dataset's release describes its default labels, and not those from another database.
    is_default = info.labels == next(iter(view.run.pairs.label_sets))
    release = vars(labels.release) if labels.release else is_default and info.labels_release
    facts = {
        "Dataset": f"{info.dataset}: {mirna_count:,} miRNAs, {disease_count:,} diseases",
        "Known pairs": f"{info.training_pairs:,}",
        "Their release": info.release and info.release["name"],
        "Test labels": not info.cross_validated
        and f"{info.labels}: {labels.description}".strip(": "),
        "Release of the labels": not info.cross_validated and release and release["name"],
        "Protocol": f"{info.protocol}, seed {info.seed}",
        "miRNA similarity": info.mirna_similarity,
        "Run on": info.created,
        "Versions": ", ".join(f"{name} {version}" for name, version in info.versions.items()),
        "Fingerprint": info.fingerprint,
    }
    return {heading: str(value) for heading, value in facts.items() if value}


def _list_citations(view: RunView) -> list[str]:
    """Cite the training data, and the source of each label set that has one of its own."""
    label_sets = view.run.pairs.label_sets
    own = (
        f"Labels '{name}': {c}" for name in view.label_columns for c in label_sets[name].citations
    )
    return [*view.info.citations, *own]


def _build_source_tables(view: RunView) -> Iterator[Table]:
    """Yield the predictors' citations and parameters, and the checksums of the data."""
    records = pd.DataFrame(
        {
            "predictor": record.label,
            "Citation": record.citation,
            "Parameters": format_parameters(record.parameters),
            "Inputs": "; ".join(metadata["name"] for metadata in record.inputs.values()),
            "Declared release": record.trained_on,
        }
        for record in map(view.run.rows.__getitem__, view.records.index)
    )
    columns = list(map(Column, records.columns[1:]))
    yield build_predictor_table("Predictors: citations, parameters and inputs", records, columns)
    if view.info.checksums:
        files = pd.DataFrame(view.info.checksums.items(), columns=["File", "Checksum"])
        yield Table(files, "Source files and their checksums")


def format_parameters(parameters: Mapping[str, object]) -> str:
    """Return `parameters` as "name=value, name=value"."""
    return ", ".join(f"{name}={value}" for name, value in parameters.items())


def _describe_data(view: RunView) -> Iterator[str]:
    info, labels = view.info, view.run.labels
    mirna_count, disease_count = view.run.pairs.training.shape
    release = f", from {info.release['name']}" if info.release else ""
    yield (
        f"We evaluated {format_count(len(view.scored), 'predictor')} with mdabench "
        f"{info.versions['mdabench']} on the {'simulated ' * info.simulated}dataset {info.dataset} "
        f"({mirna_count:,} miRNAs, {disease_count:,} diseases and {info.training_pairs:,} known "
        f"associations{release})."
    )
    if not info.cross_validated:
        yield (
            f"All were scored on the same {info.candidates:,} candidate pairs, of which "
            f"{info.positives:,} are positives in the held-out label set '{info.labels}'"
            f"{f' ({labels.description})' * bool(labels.description)}. Training pairs were never "
            "candidates, and the other candidates counted as negatives."
        )
        return
    name = parse_spec(info.protocol)[0]
    test_pairs, negatives = _PROTOCOLS.get(name, ("the test pairs were", "the other candidates"))
    if labels.sampled:
        ratio = info.candidates * info.splits / info.positives - 1
        negatives = f"a {info.labels} sample of {negatives} ({round(ratio, 1):g} for each positive)"
    yield (
        f"In each of {format_count(info.splits, 'split')} ({info.protocol}), {test_pairs} held out "
        f"and ranked against {negatives}. Metrics were computed for each split and then averaged."
    )


def _describe_inputs(view: RunView) -> Iterator[str]:
    """Describe how the scores were made, and only the inputs that some predictor read."""
    records = [view.run.rows[label] for label in view.scored.index]
    if stored := [record.label for record in records if record.stored]:
        yield f"The scores of {', '.join(stored)} were read from files, and not refitted."
    if view.info.cross_validated and len(stored) < len(records):
        yield f"Every {'other ' * bool(stored)}predictor was refitted in each split."
    readers: dict[str, dict[str, list[str]]] = {}
    for record in records:
        for key, metadata in record.inputs.items():
            readers.setdefault(key, {}).setdefault(_describe_input(view, metadata), []).append(
                record.label
            )
    for key, labels_by_description in readers.items():
        for description, labels in labels_by_description.items():
            subject = f" of {', '.join(labels)}" * (len(labels_by_description) > 1)
            yield f"The {_INPUT_NAMES.get(key, 'input')}{subject} was {description}."
    if tuned := [record.label for record in records if record.tuning]:
        yield (
            f"The parameters of {', '.join(tuned)} were selected inside each split's training data."
        )
    if grids := find_grids(view):
        yield f"Several settings of {', '.join(grids)} were each evaluated on the test pairs."


def _describe_input(view: RunView, metadata: Mapping[str, Any]) -> str:
    # Run format 1 records only the name.
    details = [metadata["name"]]
    if metadata.get("rebuilt"):
        each_split = "for each split from its" if view.info.cross_validated else "from the"
        details.append(f"computed {each_split} training data")
    elif "rebuilt" in metadata:
        matrix = "a fixed file" if metadata["source"] else "a fixed matrix"
        details.append(matrix + " that was not rebuilt for each split" * view.info.cross_validated)
        declared = metadata["trained_on"]
        if uses_associations(declared):
            details.append(
                f"built from {declared['name'] if isinstance(declared, dict) else declared}"
            )
        elif metadata["source"]:
            details.append(
                "declared to use no associations" if declared else "of undeclared origin"
            )
    return ", ".join(details)


def _describe_statistics(view: RunView) -> Iterator[str]:
    info = view.info
    yield f"Predictors were ranked by {_METRIC_NAMES.get(info.metric, view.metric_title)}."
    if view.has_values("accuracy"):
        thresholds = [
            f"{r.label} {r.threshold:g}" for r in view.run.rows.values() if r.threshold is not None
        ]
        yield (
            "For accuracy, precision, recall, F1 and MCC, the highest-scored pairs were called "
            "positive, as many as there are positives"
            + f", except with a declared threshold ({', '.join(thresholds)})" * bool(thresholds)
            + "."
        )
    yield f"The random seed was {info.seed}."
    if (view.run.fits["refit"] > 1).any():
        yield f"Stochastic predictors were averaged over {view.run.fits['refit'].max()} seeds."
    intervals, test = _INTERVAL_METHODS[info.interval_method]
    if not view.has_values(view.estimate_columns[1]):
        yield "The test pairs were too few for intervals or significance tests."
        return
    yield f"The 95% intervals are {intervals} the fitted models."
    if view.has_values("gain_p"):
        yield (
            f"Each predictor was compared with the baseline {view.reference} by a two-sided paired "
            f"{test} standard error, with Holm's correction at the {SIGNIFICANCE} level."
        )


def _describe_caveats(view: RunView) -> Iterator[str]:
    records = [view.run.rows[label] for label in view.scored.index]
    for status, cause in _UNRANKED_CAUSES.items():
        if labels := [record.label for record in records if record.status == status]:
            yield f"Not ranked, since {cause}: {', '.join(labels)}."
    for mark in view.get_marks(view.scored.index):
        marked = ", ".join(record.label for record in records if mark in record.marks)
        yield f"Marked as “{mark}” ({MARKS[mark][1]}): {marked}."
    if labels := list(filter(view.is_self_reported, view.scored.index)):
        yield f"Self-reported, and not rerun: {', '.join(labels)}."
    if unscored := [f"{r.label} ({r.status})" for r in view.run.rows.values() if not r.has_scores]:
        yield f"Without a result: {', '.join(unscored)}."
