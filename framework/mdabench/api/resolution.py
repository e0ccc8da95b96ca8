"""Resolution of the user's names, paths and objects into an experiment."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mdabench.data.dataset import REBUILT_SIMILARITY, Dataset, Feature
from mdabench.data.similarity_sources import SimilaritySource
from mdabench.data.training import TrainingData
from mdabench.exceptions import build_unknown_name_error
from mdabench.predictor import Predictor
from mdabench.progress import logger
from mdabench.registry import Plugins, Registry, as_registry
from mdabench.similarity import Similarity
from mdabench.specs import format_spec, split_source
lazy from mdabench import reading
lazy from mdabench.evaluation.leakage import uses_associations
lazy from mdabench.evaluation.protocols import Protocol, SingleFit
lazy from mdabench.runs.experiment import Experiment
lazy from mdabench.runs.run import list_metrics, normalize_metric_name


def load_dataset(
    source: Any,
    test: Any = None,
    *,
    plugins: Plugins = (),
    for_prediction: bool = False,
    **options: Any,
) -> Dataset:
    """Load a registered dataset or your own data.

    Args:
        source: A name such as "demo[mirnas=300]", a path, a DataFrame or a `Dataset`.
        test: A path or a DataFrame of held-out pairs. It replaces the dataset's labels.
        plugins: Additional plugins: paths of .py or .toml files, modules, or a `Registry`.
        for_prediction: Whether to load the data that `predict` trains on, with nothing held out.
        **options: The settings that otherwise go in brackets.

    Returns:
        The dataset.

    Raises:
        MdabenchError: If the name is unknown, or a file is invalid or unavailable.
    """
    registry = as_registry(plugins)
    if isinstance(source, str):
        source, settings = split_source(source)
        options = settings | options
    if isinstance(source, str) and not _is_path(source, registry.datasets):
        settings_text = ",".join(f"{key}={value}" for key, value in options.items())
        loader = registry.datasets.configure_item(f"{source}[{settings_text}]")
        source = loader.load_for_prediction() if for_prediction else loader.load()
        source = replace(source, name=format_spec(loader))
    if not isinstance(source, Dataset):
        return reading.read_dataset(source, test, options, registry)
    return source if test is None else reading.add_test_pairs(source, test, registry)


def training_data(
    dataset: Any, mirna_similarity: Any = None, *, plugins: Plugins = ()
) -> TrainingData:
    """Return what a predictor sees of a dataset under `holdout`.

    Args:
        dataset: As in `run`.
        mirna_similarity: As in `run`.
        plugins: As in `run`.

    Returns:
        The training data, with all of the dataset's training pairs.
    """
    registry = as_registry(plugins)
    dataset = load_dataset(dataset, plugins=registry)
    return TrainingData.from_dataset(
        dataset, resolve_similarity(dataset, mirna_similarity, registry)
    )


def resolve_similarity(
    dataset: Dataset, choice: Any, registry: Registry
) -> Similarity | SimilaritySource:
    """Return the miRNA similarity for a name, a file or a matrix; the dataset's own for None."""
    own = dataset.mirna_similarity
    if choice is None or (isinstance(choice, str) and choice == getattr(own, "name", None)):
        choice = own
    if isinstance(choice, Similarity) and choice is not own:
        return replace(choice, source=choice.source or "array")
    if isinstance(choice, Similarity | SimilaritySource):
        return choice
    source, options = split_source(choice)
    if isinstance(source, str) and not _is_path(source, registry.similarities):
        return registry.similarities.configure_item(choice)
    return reading.read_mirna_similarity(source, dataset, options, registry)


def add_inputs(
    dataset: Dataset,
    disease_similarity: Any,
    features: Mapping[str, Any] | None,
    registry: Registry,
) -> Dataset:
    """Return `dataset` with `features`, and with `disease_similarity` unless that is None."""
    annotations, added = dataset.annotations, {}
    if disease_similarity is not None:
        similarities = _resolve_disease_similarity(dataset, disease_similarity, registry)
        annotations = replace(annotations, disease_similarities=similarities)
    for name, choice in (features or {}).items():
        if isinstance(choice, Feature):
            added[name] = replace(choice, name=name, source=choice.source or "array")
        else:
            source, options = split_source(choice)
            added[name] = reading.read_feature(name, source, dataset, options, registry)
    if annotations is dataset.annotations and not added:
        return dataset
    new_inputs: list[Feature | Similarity] = [
        *added.values(),
        *annotations.disease_similarities * (disease_similarity is not None),
    ]
    notes = [*dataset.notes, *(note for item in new_inputs for note in item.notes)]
    return replace(
        dataset, annotations=annotations, features={**dataset.features, **added}, notes=notes
    )


def _resolve_disease_similarity(
    dataset: Dataset, choice: Any, registry: Registry
) -> tuple[Similarity, ...]:
    if isinstance(choice, Similarity):
        return (replace(choice, source=choice.source or "array"),)
    source, options = split_source(choice)
    named = dict(zip(("model1", "model2"), dataset.annotations.disease_similarities, strict=False))
    named["none"] = Similarity.unknown(len(dataset.diseases))
    if not isinstance(source, str) or _is_path(source, named):
        return (reading.read_disease_similarity(source, dataset, options, registry),)
    if source.casefold() not in named:
        raise build_unknown_name_error("disease similarity", source, named)
    return (named[source.casefold()],)


def build_experiment(
    registry: Registry,
    dataset: Dataset,
    predictors: Mapping[str, Predictor],
    protocol: str | Protocol | None = None,
    mirna_similarity: Any = None,
    disease_similarity: Any = None,
    features: Mapping[str, Any] | None = None,
    metric: str | None = None,
    **settings: Any,
) -> Experiment:
    """Resolve the protocol, the inputs and the metric. `settings` go to `Experiment`."""
    if not isinstance(protocol, Protocol):
        default = "holdout" if dataset.labels else "kfold"
        protocol = registry.protocols.configure_item(protocol or default)
    if protocol.cross_validates and not isinstance(protocol, SingleFit):
        dataset = dataset.for_cross_validation()
    dataset = add_inputs(dataset, disease_similarity, features, registry)
    similarity = resolve_similarity(dataset, mirna_similarity, registry)
    if (
        protocol.cross_validates
        and mirna_similarity is None
        and uses_associations(similarity.trained_on)
    ):
        similarity = registry.similarities[REBUILT_SIMILARITY]
    metric = metric and normalize_metric_name(metric, registry.metrics)
    metrics, releases = list_metrics(registry, metric), list(registry.releases.values())
    return Experiment(
        dataset, protocol, predictors, similarity, metrics, releases, metric=metric, **settings
    )


def log_warnings(registry: Registry, dataset: Dataset) -> None:
    """Log the problems of installed plugins, and what loading `dataset` dropped or assumed."""
    for message in (*registry.problems, *dataset.notes):
        logger.warning("%s", message)


def _is_path(name: str, registered: Mapping[str, Any]) -> bool:
    path = Path(name).expanduser()
    return name not in registered and (
        (bool(name) and path.exists()) or bool(path.suffix) or len(path.parts) > 1
    )
