"""The command that audits a paper's data directory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mdabench import reading
from mdabench.analysis.audit import build_audit_table, build_probes, detect_leaks
from mdabench.api.resolution import build_experiment
from mdabench.arrays import Matrix
from mdabench.data.annotations import annotate
from mdabench.data.dataset import Dataset
from mdabench.data.download import DataUnreachable
from mdabench.data.names import standardize_mirna_name
from mdabench.evaluation.metrics import CLASSIFICATION_METRICS
from mdabench.exceptions import MdabenchError, format_option
from mdabench.execution import ExecutionConfig
from mdabench.progress import logger
from mdabench.registry import Plugins, Registry, as_registry
from mdabench.runs.run import check_metric, normalize_metric_name
from mdabench.runs.runner import run_experiment
from mdabench.similarity import compute_sequence_similarity
from mdabench.specs import as_list, split_source
from mdabench.tables import Table

#: The names that papers give to metrics.
_SYNONYMS = {"auc": "auroc", "aupr": "auprc", "ap": "auprc", "acc": "accuracy", "f1-score": "f1"}


def audit(
    path: str | Path,
    claim: str | Sequence[str] | Mapping[str, float] = (),
    *,
    protocol: str = "kfold[negatives=1]",
    seed: int = 0,
    jobs: int | None = None,
    plugins: Plugins = (),
) -> Table:
    """Test whether the similarities in a data directory were computed from all associations.

    Args:
        path: A paper's data directory as it is, with any reader options in brackets.
        claim: Reported results, as "auroc=0.96" or by metric. Each is set beside `degree`.
        protocol: The paper's protocol. The default is five folds with balanced negatives.
        seed: The seed of the folds.
        jobs: As in `run`.
        plugins: As in `run`.

    Returns:
        A record for each file: its role, the verdict "leaky" or "not-detected" for a similarity,
        and what a probe predictor gains from a leak. The notes state the conclusions.

    Raises:
        MdabenchError: If the association matrix cannot be identified, or a claim is invalid.
    """
    registry, config = as_registry(plugins), ExecutionConfig(jobs, cache=False)
    claims = _parse_claims(claim, registry)
    source, options = split_source(str(path))
    directory = reading.scan_data_directory(reading.resolve_existing_path(source), options)
    dataset = Dataset(
        Path(source).resolve().name, directory.mirnas, directory.diseases, directory.associations
    )
    leaks = detect_leaks(directory, _compute_references(dataset, registry))
    predictors = build_probes(directory, leaks)
    if claims:
        predictors |= {name: p for name, p in registry.predictors.items() if p.reference}
    run = None
    if predictors:
        experiment = build_experiment(registry, dataset, predictors, protocol, "none", seed=seed)
        metrics = [m for m in experiment.metrics if m.name in ("auprc", "auroc", *claims)]
        run = run_experiment(replace(experiment, metrics=metrics), config)
    rows, columns = dataset.shape
    title = f"Audit of {dataset.name}: {rows:,} miRNAs x {columns:,} diseases"
    return build_audit_table(title, directory, leaks, run, claims)


def _parse_claims(
    claim: str | Sequence[str] | Mapping[str, float], registry: Registry
) -> dict[str, float]:
    texts = [f"{k}={v}" for k, v in claim.items()] if isinstance(claim, Mapping) else as_list(claim)
    claims = {}
    for text in texts:
        name, _, number = (part.strip() for part in text.partition("="))
        try:
            value = float(number.removesuffix("%").replace(",", "."))
        except ValueError:
            value = -1.0
        if not 0 <= value <= 100:
            raise MdabenchError(f"{format_option('claim')} must be like auroc=0.96; got '{text}'.")
        name = normalize_metric_name(_SYNONYMS.get(name.casefold(), name), registry.metrics)
        check_metric(name, [*registry.metrics, *CLASSIFICATION_METRICS])
        claims[name] = value / 100 if value > 1 or number.endswith("%") else value
    return claims


def _compute_references(dataset: Dataset, registry: Registry) -> dict[str, list[Matrix]]:
    """Return the sequence and MeSH similarities, which a file may have been computed with."""
    references: dict[str, list[Matrix]] = {"mirna": [], "disease": []}
    if not any(
        name.startswith("hsa-")
        for name in filter(None, map(standardize_mirna_name, dataset.mirnas))
    ):
        return references
    try:
        annotations = annotate(
            dataset.mirnas,
            dataset.diseases,
            registry.load_mirna_catalog(),
            registry.load_disease_tree(),
        )
    except DataUnreachable:
        logger.warning(
            "MeSH and miRBase are unavailable, so only the directory's files are compared."
        )
        return references
    sequences = [record.sequence for record in annotations.mirna_records]
    references["mirna"] += [compute_sequence_similarity(sequences).values] if any(sequences) else []
    references["disease"] += [similarity.values for similarity in annotations.disease_similarities]
    return references
