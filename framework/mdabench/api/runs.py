"""The commands that make, export and compare runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mdabench.api import resolution, saving
from mdabench.api.names import add_aliases
from mdabench.api.selection import PredictorChoices, build_selection, resolve_predictors
from mdabench.arrays import Matrix
from mdabench.escaping import escape_file_name
from mdabench.evaluation.protocols import SingleFit
from mdabench.exceptions import MdabenchError, build_unknown_name_error, format_option
from mdabench.execution import ExecutionConfig
from mdabench.filesystem import write_atomically
from mdabench.progress import track_progress
from mdabench.registry import Plugins, as_registry
from mdabench.runs.comparison import build_comparison, merge_runs
from mdabench.runs.experiment import fit_predictors
from mdabench.runs.run import Run
from mdabench.runs.runner import create_empty_run, run_experiment
from mdabench.runs.summaries import SUMMARIES
from mdabench.specs import as_list, format_spec
from mdabench.tables import Table
lazy from mdabench.api.suites import publish_runs
lazy from mdabench.output import is_unused
lazy from mdabench.reading import write_training_data
lazy from mdabench.runs.tuning import tune_predictors

MAX_EXPORTED_SPLITS = 1000
EXPORT_FILE = "export.json"


def run(
    dataset: Any,
    predictors: PredictorChoices = (),
    *,
    scores: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
    test: Any = None,
    labels: str | Sequence[str] = (),
    protocol: str | None = None,
    mirna_similarity: Any = None,
    jobs: int | None = None,
    timeout: float | str | None = None,
    scheduler: Any = None,
    seed: int = 0,
    seeds: int = 1,
    cache: bool = True,
    out: str | Path | None = None,
    overwrite: bool = False,
    metric: str | None = None,
    tune: bool = False,
    disease_similarity: Any = None,
    features: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> Run:
    """Score predictors and score files on a dataset.

    Args:
        dataset: A name such as "demo[mirnas=300]", a path, a DataFrame or a `Dataset`.
        predictors: Names, grids such as "hgimda[alpha=0.2|0.4]", patterns with `*`, groups such
            as "@neural", classes or instances. "LABEL=NAME" or a dict gives labels. Default:
            every predictor that is not opt-in. `degree` is always included.
        scores: Paths, DataFrames or arrays of scores, by label.
        plugins: Additional plugins: paths of .py or .toml files, modules, or a `Registry`.
        test: A path or a DataFrame of held-out pairs.
        labels: Label sets. The first ranks the leaderboard; each other one adds the table
            `leaderboard-NAME`.
        protocol: Such as "kfold[folds=10]". Default: holdout if there are labels, else kfold.
        mirna_similarity: A name, a path or a matrix. Default: the dataset's.
        jobs: The number of workers. Default: all cores.
        timeout: The limit for one fit, in seconds or as text such as "10m".
        scheduler: The address of a Dask scheduler, or a Dask cluster.
        seed: The seed of the splits and of stochastic predictors.
        seeds: The number of fits of each stochastic predictor.
        cache: Whether to read and write the result cache.
        out: A directory for the results and the report. If it holds a run of the same data,
            splits and inputs, the predictors are added to it, or replaced by label.
        overwrite: Whether to replace the run in `out` instead.
        metric: The metric that ranks, compares and tunes. Default: auprc; auroc for loocv.
        tune: Whether each grid becomes one entry, selected inside each split's training data.
        disease_similarity: "model1", "model2", "none", a path or a matrix. Default: the dataset's.
        features: Further input matrices by name: paths, DataFrames, arrays or `Feature`s.
        verbose: Whether to show what predictors print, as they run.

    Returns:
        The run. A predictor that fails has that status, and does not stop the others.

    Raises:
        MdabenchError: If a name, a parameter or a file is invalid, or `out` holds anything else.
    """
    registry = as_registry(plugins)
    config = ExecutionConfig(jobs, timeout, scheduler, cache, verbose)
    selection = build_selection(registry, predictors, scores, tune)
    first_labels, *other_labels = as_list(labels) or [""]
    loaded = resolution.load_dataset(dataset, test, plugins=registry)
    experiment = resolution.build_experiment(
        registry,
        loaded,
        selection.predictors,
        protocol,
        mirna_similarity,
        disease_similarity,
        features,
        metric,
        labels=first_labels,
        seed=seed,
        seeds=seeds,
        **selection.get_settings(loaded, registry),
    )
    planned = create_empty_run(experiment)
    for name in other_labels:
        planned.pairs.get_labels(name)
    directory = None if out is None else Path(out).expanduser()
    if directory:
        saving.find_run_to_extend(planned, directory, overwrite)
    resolution.log_warnings(registry, experiment.dataset)
    if selection.grids:
        experiment = tune_predictors(experiment, selection.grids, config)
    finished = run_experiment(experiment, config, planned)
    if directory:
        finished = add_aliases(finished, experiment.dataset, registry)
    with saving.add_to_directory(finished, directory, overwrite, registry) as result:
        for name in other_labels:
            table = result.with_labels(name, registry).leaderboard
            saving.add_tables(result, saving.LEADERBOARD, name, {saving.LEADERBOARD: table})
        if result.estimates and registry.has_requested("mdabench_analyses"):
            requested = registry.analyses.providers.items()
            analyses = [registry.analyses[n] for n, p in requested if registry.is_requested(p)]
            saving.apply_analyses(result, result, [a for a in analyses if a.automatic])
    return result


def fit_once(
    dataset: Any,
    predictors: PredictorChoices,
    *,
    mirna_similarity: Any = None,
    seed: int = 0,
    execution: ExecutionConfig | None = None,
    plugins: Plugins = (),
) -> dict[str, Matrix]:
    """Fit predictors on all training pairs, without evaluating them.

    Args:
        dataset: As in `run`.
        predictors: As in `run`, but without a default.
        mirna_similarity: As in `run`.
        seed: As in `run`.
        execution: The workers, timeout and cache. Default: all cores, with the cache.
        plugins: As in `run`.

    Returns:
        Each predictor's miRNAs x diseases scores, by label.

    Raises:
        MdabenchError: If a predictor fails or is skipped.
    """
    registry = as_registry(plugins)
    selected = {format_spec(p): p for p in resolve_predictors(registry, predictors)}
    loaded = resolution.load_dataset(dataset, plugins=registry)
    experiment = resolution.build_experiment(
        registry, loaded, selected, SingleFit(), mirna_similarity, seed=seed
    )
    scores = {}
    for outcome in fit_predictors(experiment, execution or ExecutionConfig()):
        if outcome.result.values is None:
            label = outcome.fit.label
            raise MdabenchError(f"{label} gave no scores ({outcome.status}): {outcome.reason}")
        scores[outcome.fit.label] = outcome.result.values
    return {label: scores[label] for label in selected}


def leaderboard(
    *runs: Run | str | Path,
    labels: str | None = None,
    metric: str | None = None,
    table: str | None = None,
    out: str | Path | None = None,
    plugins: Plugins = (),
) -> Table:
    """Return the leaderboard of one run, or of several that share their data and splits.

    Args:
        *runs: Runs or their directories.
        labels: The label set that ranks it. Default: the runs' own.
        metric: The metric that ranks it. Default: the first run's.
        table: "folds", "negatives" or "ablation", for that table instead of the leaderboard.
        out: A directory for a static site. The runs may then be of different benchmarks.
        plugins: The plugins that provide `metric`.

    Returns:
        The leaderboard; with `out`, the site's overall table.

    Raises:
        MdabenchError: If the runs differ in data, splits or labels, or one is damaged.
    """
    if not runs:
        raise MdabenchError("Name at least one run directory.")
    registry = as_registry(plugins)
    loaded = [saving.load_run(run).with_labels(labels, registry, metric=metric) for run in runs]
    if out is not None:
        return publish_runs(loaded, out, registry)
    merged = merge_runs(loaded, registry) if len(loaded) > 1 else loaded[0]
    if table is None:
        return merged.leaderboard
    if table not in SUMMARIES:
        raise build_unknown_name_error("table", table, SUMMARIES)
    build_table, requirement = SUMMARIES[table]
    if (result := build_table(merged)) is None:
        raise MdabenchError(f"The table '{table}' needs {requirement}.")
    return result


def compare(
    run: Run | str | Path,
    name: str,
    labels: str | None = None,
    *,
    metric: str | None = None,
    plugins: Plugins = (),
) -> Table:
    """Compute the paired differences between one predictor and every other.

    Args:
        run: A run or its directory.
        name: The predictor's label.
        labels: The label set. Default: the run's own.
        metric: The metric. Default: the run's own.
        plugins: The plugins that provide `metric`.

    Returns:
        `name` minus each other predictor, with an interval, Holm's p and a verdict.

    Raises:
        MdabenchError: If `name` has no scores in the run.
    """
    return build_comparison(saving.load_run(run).with_labels(labels, plugins, metric=metric), name)


def export(
    dataset: Any,
    out: str | Path,
    *,
    protocol: str | None = None,
    mirna_similarity: Any = None,
    seed: int = 0,
    plugins: Plugins = (),
) -> list[Path]:
    """Write each split's training inputs, for a tool that runs outside mdabench.

    Args:
        dataset: As in `run`.
        out: A new or empty directory.
        protocol: As in `run`.
        mirna_similarity: As in `run`.
        seed: As in `run`.
        plugins: As in `run`.

    Returns:
        The directory of each split. None of them holds a test label.

    Raises:
        MdabenchError: If `out` is in use, there are over 1,000 splits, or an input is leaky.
    """
    out, registry = Path(out).expanduser(), as_registry(plugins)
    if not is_unused(out):
        raise MdabenchError(
            f"{out} exists, and may hold scores. Give {format_option('out')} a new directory."
        )
    loaded = resolution.load_dataset(dataset, plugins=registry)
    experiment = resolution.build_experiment(
        registry, loaded, {}, protocol, mirna_similarity, seed=seed
    )
    splits = experiment.splits
    if len(splits) > MAX_EXPORTED_SPLITS:
        raise MdabenchError(
            f"{len(splits):,} splits are past the limit of {MAX_EXPORTED_SPLITS:,} for export. "
            "Sample them, as in 'loocv[sample=200]'."
        )
    if reason := experiment.leak_rule.check_fit(None, experiment.leak_rule.inputs).reason:
        raise MdabenchError(f"Scores from this export could be leaky: {reason}.")
    with write_atomically(out) as staged:
        for split in track_progress(splits, len(splits), "Exporting"):
            data = experiment.data.without(split.test_indices).for_task(seed)
            write_training_data(data, staged / escape_file_name(split.name))
        info = asdict(create_empty_run(experiment).info)
        (staged / EXPORT_FILE).write_text(json.dumps(info, indent=1), encoding="utf-8")
    return [out / escape_file_name(split.name) for split in splits]
