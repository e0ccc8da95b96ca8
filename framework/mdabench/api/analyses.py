"""The commands that analyze a run."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from mdabench.analysis.base import describe_scores, get_table_suffix, require_score_matrices
from mdabench.analysis.breakdowns import DiseaseAnalysis, StrataAnalysis
from mdabench.analysis.ensemble import Ensemble, EnsembleAnalysis, find_metric
from mdabench.analysis.ensemble_predictor import check_ensemble_path
from mdabench.analysis.similarity_swap import Swap, SwapAnalysis, find_readers
from mdabench.api import resolution, saving
from mdabench.api.names import add_aliases
from mdabench.api.selection import PredictorChoices, build_selection
from mdabench.data.download import DataUnreachable
from mdabench.data.similarity_sources import SimilaritySource
from mdabench.evaluation.leakage import uses_associations
from mdabench.exceptions import InputUnavailable, MdabenchError, format_option
from mdabench.execution import ExecutionConfig, count_usable_cores
from mdabench.output import lock_directory
from mdabench.registry import Plugins, Registry, as_registry
from mdabench.runs.experiment import Experiment
from mdabench.runs.run import Run
from mdabench.runs.runner import create_empty_run, run_experiment
from mdabench.specs import as_list, format_spec
from mdabench.tables import TableGroup


def analyze(
    run: Run | str | Path,
    diseases: str | Sequence[str] = (),
    *,
    labels: str | None = None,
    count_test_pairs: bool = False,
    plugins: Plugins = (),
) -> TableGroup:
    """Break a run's results down, and store the tables with the run.

    Args:
        run: A run or its directory.
        diseases: The diseases to display. Default: the nine with the most positives.
        labels: The label set. Default: the run's own.
        count_test_pairs: Whether the strata count test pairs too. That selects on the outcome,
            and serves only to compare with papers that did so.
        plugins: Additional plugins, whose analyses run too.

    Returns:
        The tables "strata", "causality" (if the labels allow), "diseases", "categories" and those
        of plugins, by name.

    Raises:
        MdabenchError: If the run has no score matrices, or a disease has no positive.
    """
    registry = as_registry(plugins)
    configured = StrataAnalysis(count_test_pairs), DiseaseAnalysis(as_list(diseases))
    analyses = {**registry.analyses, **{analysis.name: analysis for analysis in configured}}
    with _open_for_analysis(run, labels, registry) as (saved, ranked):
        automatic = [analysis for analysis in analyses.values() if analysis.automatic]
        tables, omissions = saving.apply_analyses(saved, ranked, automatic)
    parts = {name.removesuffix("-with-test-pairs"): table for name, table in tables.items()}
    frames = {name: part.table.convert_dtypes() for name, part in parts.items()}
    stacked = pd.concat(frames, names=["table"]).reset_index("table").reset_index(drop=True)
    info = ranked.info
    notes = [f"On {info.summary}.", *omissions, *describe_scores(ranked, ranked.scored_labels)]
    return TableGroup(stacked, f"Analyses of {info.summary}", notes, info.simulated, parts)


def ensemble(
    run: Run | str | Path,
    normalization: str | Sequence[str] = "max-min",
    rounds: int = 10,
    *,
    predictors: str | Iterable[str] = (),
    labels: str | None = None,
    jobs: int | None = None,
    plugins: Plugins = (),
    save: str | Path | None = None,
    metric: str | None = None,
) -> Ensemble:
    """Combine a run's predictors greedily, and test the gain on held-out diseases.

    Args:
        run: A run or its directory.
        normalization: One or more names, or "all".
        rounds: The largest number of members, from 1 to 20.
        predictors: The labels to choose from. Default: every ranked predictor. An `unverified` one
            takes part only if it is named.
        labels: The label set. Default: the run's own.
        jobs: The largest number of processes or threads. Default: all cores.
        plugins: Additional plugins, for their normalizations and for saving their predictors.
        save: A .toml path for `Ensemble.save`.
        metric: The metric that is optimized and compared. Default: the one that ranks the run.

    Returns:
        The rounds, the summary, the weights and, for several normalizations, their paired
        differences. The tables are stored with the run.

    Raises:
        MdabenchError: If there are fewer than two predictors, or positives in under 5 diseases.
    """
    registry = as_registry(plugins)
    if save is not None:
        check_ensemble_path(Path(save).expanduser(), registry)
    names: list[str] = as_list(normalization) or ["max-min"]
    if "all" in map(str.casefold, names):
        names = list(registry.normalizations)
    normalizations = {n.name: n for n in map(registry.normalizations.__getitem__, names)}
    process_count = ExecutionConfig(jobs).jobs or count_usable_cores()
    analysis = EnsembleAnalysis(
        list(normalizations.values()), rounds, as_list(predictors), process_count
    )
    metric = metric or (run.info.metric if isinstance(run, Run) else None)
    with _open_for_analysis(run, labels, registry) as (saved, ranked):
        analysis = replace(analysis, metric=find_metric(ranked, metric, registry))
        tables, _ = saving.apply_analyses(saved, ranked, [analysis])
        if "normalizations" not in tables:  # An earlier comparison belongs to the replaced tables.
            outdated = "normalizations" + get_table_suffix(saved, ranked.info.labels)
            saved.tables.pop(outdated, None)
            saved.table_info.pop(outdated, None)
    result = cast(Ensemble, tables["ensemble"])
    if save is not None:
        result.save(save, plugins=registry)
    return result


@contextlib.contextmanager
def _open_for_analysis(
    source: Run | str | Path, labels: str | None, registry: Registry
) -> Iterator[tuple[Run, Run]]:
    """Yield the run that stores the tables, and the same run ranked on `labels`."""
    with saving.open_for_update(source) as run:
        require_score_matrices(run)
        if not run.estimates:
            raise MdabenchError("No predictor of this run has scores. Its leaderboard says why.")
        own_labels = source.info.labels if isinstance(source, Run) else None
        yield run, run.with_labels(labels or own_labels, registry)
        saving.save_analyses(run, registry)


def swap(
    dataset: Any,
    predictors: PredictorChoices = (),
    similarities: Any = (),
    *,
    plugins: Plugins = (),
    test: Any = None,
    labels: str | None = None,
    protocol: str | None = None,
    jobs: int | None = None,
    timeout: float | str | None = None,
    scheduler: Any = None,
    seed: int = 0,
    cache: bool = True,
    out: str | Path | None = None,
    disease_similarities: Any = (),
    metric: str | None = None,
) -> Swap:
    """Refit predictors under other similarities, and measure the paired change.

    Args:
        dataset: As in `run`.
        predictors: As in `run`. Only those that read the similarity are refitted.
        similarities: miRNA similarities: names, paths or matrices, or a dict of them by label.
            Default, without `disease_similarities`: every registered one.
        plugins: As in `run`.
        test: As in `run`.
        labels: The label set. Default: the dataset's first.
        protocol: As in `run`.
        jobs: As in `run`.
        timeout: As in `run`.
        scheduler: As in `run`.
        seed: As in `run`.
        cache: As in `run`.
        out: A directory for the run under the default similarity. A run of the same data and
            splits that is already there is retained, and gains the table.
        disease_similarities: The same for diseases. The names are model1, model2 and none.
        metric: As in `run`.

    Returns:
        A record for each predictor and similarity.

    Raises:
        MdabenchError: If no predictor reads the similarity, or `out` holds another run.
    """
    registry, config = as_registry(plugins), ExecutionConfig(jobs, timeout, scheduler, cache)
    selection = build_selection(registry, predictors)
    loaded = resolution.load_dataset(dataset, test, plugins=registry)
    settings = selection.get_settings(loaded, registry)
    experiment = resolution.build_experiment(
        registry,
        loaded,
        selection.predictors,
        protocol,
        metric=metric,
        labels=labels,
        seed=seed,
        **settings,
    )
    require_score_matrices(planned := create_empty_run(experiment))
    directory = None if out is None else Path(out).expanduser()
    if directory:
        saving.find_run_of_splits(planned, directory)
    choices = {
        "mirna": _label_choices(similarities),
        "disease": _label_choices(disease_similarities),
    }
    variants = dict(_build_variants(experiment, choices, registry))
    resolution.log_warnings(registry, loaded)

    base = run_experiment(experiment, config, planned)
    if directory:
        base = add_aliases(base, experiment.dataset, registry)
    sides = [side for side in choices if choices[side]] or ["mirna"]
    readers = {
        side: {n: experiment.predictors[n] for n in find_readers(base, side)} for side in sides
    }
    if not any(readers.values()) and not base.failed:
        raise MdabenchError(
            f"That similarity is read by none of {', '.join(base.rows)}, so there is nothing to "
            f"swap. Name other predictors with {format_option('predictors')}."
        )
    alternatives: dict[str, dict[str, Run | str]] = {side: {} for side in sides}
    for (side, name), variant in variants.items():
        if isinstance(variant, str):
            alternatives[side][name] = variant
        elif readers[side]:
            alternatives[side][name] = run_experiment(
                replace(variant, predictors=readers[side]), config
            )
    tables = SwapAnalysis(alternatives).compute_tables(base)
    with lock_directory(directory) if directory else contextlib.nullcontext():
        existing = directory and saving.find_run_of_splits(base, directory)
        saved = existing or replace(base, directory=directory and directory.resolve())
        saving.add_tables(saved, SwapAnalysis.name, base.info.labels, tables)
        saving.save_analyses(saved, registry)
    return replace(tables[SwapAnalysis.name], run=saved)


def _build_variants(
    experiment: Experiment, choices: Mapping[str, Mapping[str, Any]], registry: Registry
) -> Iterator[tuple[tuple[str, str], Experiment | str]]:
    """Yield the side and the label of each similarity, with its experiment or why there is none."""
    dataset, is_default = experiment.dataset, not any(choices.values())
    for name, choice in (registry.similarities if is_default else choices["mirna"]).items():
        if is_default and dataset.simulated and uses_associations(choice.trained_on):
            yield ("mirna", name), "it was built from real miRNAs, and these are simulated"
            continue
        try:
            similarity = resolution.resolve_similarity(dataset, choice, registry)
            if similarity is not experiment.similarity and name != experiment.similarity.name:
                variant = replace(experiment, similarity=similarity)
                _ = variant.data  # Raises, before any fit, if the similarity is unavailable.
                yield ("mirna", name), variant
        except (InputUnavailable, DataUnreachable) as error:
            yield ("mirna", name), str(error)
    for name, choice in choices["disease"].items():
        changed = resolution.add_inputs(dataset, choice, None, registry)
        yield ("disease", name), replace(experiment, dataset=changed)


def _label_choices(choices: Any) -> Mapping[str, Any]:
    if isinstance(choices, Mapping):
        return choices
    labeled = {}
    for number, choice in enumerate(choices if isinstance(choices, list | tuple) else [choices], 1):
        label = str(choice) if isinstance(choice, str | Path) else f"matrix {number}"
        labeled[format_spec(choice) if isinstance(choice, SimilaritySource) else label] = choice
    return labeled
