"""The commands that publish a leaderboard over several tasks."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mdabench.api import resolution, saving
from mdabench.api.selection import TOO_SLOW, build_selection, describe_origin
from mdabench.escaping import escape_file_name
from mdabench.exceptions import MdabenchError, format_option
from mdabench.execution import ExecutionConfig
from mdabench.output import OutputDirectory, check_writable, lock_directory
from mdabench.progress import logger
from mdabench.registry import Plugins, Registry
from mdabench.runs.comparison import combine_runs, describe_mismatch, merge_runs, summarize_results
from mdabench.runs.experiment import Experiment
from mdabench.runs.records import FAILED_STATUSES, PredictorRecord
from mdabench.runs.run import Run
from mdabench.runs.runner import create_empty_run, run_experiment, serialize_parameters
from mdabench.specs import as_list, format_spec
from mdabench.tables import TableGroup
lazy from mdabench.analysis.normalization_comparison import compare_normalizations_across
lazy from mdabench.api.analyses import ensemble
lazy from mdabench.api.submissions import resolve_entry
lazy from mdabench.api.suite_file import Suite, SuiteTask, read_suite
lazy from mdabench.report import Section, build_overall_table, render_site

#: A digest of what the site shows.
_STAMP = ".mdabench-site"


def suite(
    source: str | Path,
    out: str | Path,
    *,
    plugins: Plugins = (),
    jobs: int | None = None,
    timeout: float | str | None = None,
    scheduler: Any = None,
    cache: bool = True,
    overwrite: bool = False,
) -> TableGroup:
    """Run what is missing of a suite, and write its static site.

    Args:
        source: "standard", "demo", or the path of a suite's TOML file.
        out: The directory of the site. The runs are stored in its subdirectory `runs`.
        plugins: Additional plugins, besides those that the file names.
        jobs: As in `run`.
        timeout: As in `run`.
        scheduler: As in `run`.
        cache: As in `run`.
        overwrite: Whether to discard the stored runs and compute everything again.

    Returns:
        The tables "overall" and, if the suite compares them, "normalizations". Its `failed` says
        whether a predictor or an entry failed.

    Raises:
        MdabenchError: If the file is invalid, or a stored run has other data or splits.
    """
    definition, base = read_suite(source)
    directory = _check_site_directory(out)
    if not isinstance(plugins, Registry):
        plugins = Registry([*as_list(plugins), *(base / path for path in definition.plugins)])
    config = ExecutionConfig(jobs, timeout, scheduler, cache)
    runner = _SuiteRunner(definition, base, directory / "runs", plugins, config, overwrite)
    # Tasks that differ only in their label set or metric share their fits.
    groups: dict[tuple[str, str | None], list[SuiteTask]] = {}
    for task in definition.tasks:
        groups.setdefault((task.dataset, task.protocol), []).append(task)
    plans = [(tasks, *runner.plan_run(tasks)) for tasks in groups.values()]
    with lock_directory(directory):
        runs = {**runner.complete_tasks(*plan) for plan in plans}
        return write_site({task.name: runs[task.name] for task in definition.tasks}, directory)


class _SuiteRunner:
    def __init__(
        self,
        definition: Suite,
        base: Path,
        directory: Path,
        registry: Registry,
        config: ExecutionConfig,
        overwrite: bool,
    ) -> None:
        self._suite, self._base, self._directory = definition, base, directory
        self._registry, self._config, self._overwrite = registry, config, overwrite
        self._selection = build_selection(registry, definition.predictors)
        entry_names = {entry.name.casefold() for entry in definition.entries}
        for label in [n for n in self._selection.predictors if n.casefold() in entry_names]:
            # An installed submission is among the default predictors too.
            if label not in self._selection.optional or registry.predictors.is_built_in(label):
                raise MdabenchError(
                    f"The entry '{label}' has the name of a predictor of the suite."
                )
            del self._selection.predictors[label]
            self._selection.optional.remove(label)

    def plan_run(self, tasks: Sequence[SuiteTask]) -> tuple[Experiment, Run]:
        """Resolve and validate what `tasks` share, before anything is fitted."""
        first, registry = tasks[0], self._registry
        is_file = (self._base / first.dataset.partition("[")[0]).exists()
        is_file &= registry.datasets.find_name(first.dataset.partition("[")[0]) is None
        dataset = resolution.load_dataset(
            str(self._base / first.dataset) if is_file else first.dataset, plugins=registry
        )
        experiment = resolution.build_experiment(
            registry,
            dataset,
            self._selection.predictors,
            first.protocol,
            metric=first.metric,
            labels=first.labels,
            seed=self._suite.seed,
            seeds=self._suite.seeds,
            **self._selection.get_settings(dataset, registry),
        )
        planned = create_empty_run(experiment)
        for task in tasks:
            planned.pairs.get_labels(task.labels or planned.info.labels)
        return experiment, planned

    def complete_tasks(
        self, tasks: Sequence[SuiteTask], experiment: Experiment, planned: Run
    ) -> dict[str, Run]:
        """Return the run of each task. Entries are stored apart, so they outdate no analysis."""
        name = escape_file_name(f"{tasks[0].dataset}-{planned.info.protocol}")
        run = self._update_run(experiment, planned, self._directory / name)
        labels = {id(task): task.labels or next(iter(planned.pairs.label_sets)) for task in tasks}
        for task in tasks:
            stored = {
                (info.key, info.labels)
                for info in run.table_info.values()
                if info.analysis == "ensemble"
            }
            if task.normalizations and ("normalizations", labels[id(task)]) not in stored:
                pool = [n for n in experiment.predictors if run.rows[n].status == "ok"]
                ensemble(
                    run,
                    "all",
                    predictors=pool,
                    labels=labels[id(task)],
                    jobs=self._config.jobs,
                    plugins=self._registry,
                )
        entries, failures = self._resolve_entries(tasks, experiment, planned)
        parts = [(run, experiment.predictors), (replace(planned, rows=failures), failures)]
        if entries.predictors:
            submitted = self._update_run(entries, planned, self._directory / f"{name}-entries")
            rows = {n: replace(submitted.rows[n], origin=o) for n, o in entries.origins.items()}
            parts.append((replace(submitted, rows=rows), rows))
        combined = combine_runs(run, [(part, {n: n for n in names}) for part, names in parts])
        default_metric = experiment.protocol.metric
        return {
            task.name: combined.with_labels(
                labels[id(task)], self._registry, metric=task.metric or default_metric
            )
            for task in tasks
        }

    def _resolve_entries(
        self, tasks: Sequence[SuiteTask], experiment: Experiment, planned: Run
    ) -> tuple[Experiment, dict[str, PredictorRecord]]:
        """Return the experiment of the entries, and a record for each that cannot be loaded."""
        predictors, origins, failures = {}, {}, {}
        for entry in self._suite.entries:
            try:
                resolved = resolve_entry(
                    entry, planned, [t.name for t in tasks], self._registry, self._base
                )
            except MdabenchError as error:
                logger.warning("The entry '%s' failed: %s", entry.name, error)
                reason = str(error).replace(f"{self._base}/", "")
                failures[entry.name] = PredictorRecord(
                    entry.name, entry.name, status="failed", reason=reason, origin=entry.origin
                )
                continue
            if resolved:
                predictors[entry.name] = resolved[0]
                origins[entry.name] = describe_origin(*resolved) | entry.origin
        settings: dict[str, Any] = {"optional": set(predictors), "skipped": {}, "labeled": ()}
        return replace(experiment, predictors=predictors, origins=origins, **settings), failures

    def _update_run(self, experiment: Experiment, planned: Run, directory: Path) -> Run:
        """Fit the predictors that `directory` lacks, or has from other code or files."""
        existing = saving.find_run_to_extend(planned, directory, self._overwrite)
        is_usable = existing and (existing.info.seed, existing.info.seeds) == (
            experiment.seed,
            experiment.seeds,
        )
        missing = {
            label: predictor
            for label, predictor in experiment.predictors.items()
            if not (existing and is_usable and _is_current(existing.rows.get(label), experiment))
        }
        if existing and not missing:
            return existing
        logger.info("%s: %d to run.", planned.info.summary, len(missing))
        run = run_experiment(
            replace(experiment, predictors=missing),
            self._config,
            replace(planned, tables={}, table_info={}),
        )
        with saving.add_to_directory(run, directory, self._overwrite, self._registry):
            pass
        return saving.load_run(directory)


def _is_current(record: PredictorRecord | None, experiment: Experiment) -> bool:
    if record is None or record.status in FAILED_STATUSES:
        return False
    predictor, origin = experiment.predictors[record.label], experiment.origins[record.label]
    return (
        record.spec == format_spec(predictor)
        and record.parameters == serialize_parameters(predictor)
        and (record.status == "skipped" and record.reason.startswith(TOO_SLOW))
        == (record.label in experiment.skipped)
        and all(
            record.origin.get(key) == origin.get(key)
            for key in ("version", "code_digest", "files_digest")
        )
    )


def publish_runs(runs: Sequence[Run], out: str | Path, registry: Registry) -> TableGroup:
    """Write the site of finished runs. Those of one benchmark are merged into one task."""
    directory, groups = _check_site_directory(out), list[list[Run]]()
    for run in runs:
        matches = (
            g
            for g in groups
            if g[0].info.labels == run.info.labels and not describe_mismatch(g[0], run)
        )
        if group := next(matches, None):
            group.append(run)
        else:
            groups.append([run])
    tasks: dict[str, Run] = {}
    for number, group in enumerate(groups, start=1):
        info = group[0].info
        name = f"{info.dataset}, {info.protocol if info.cross_validated else info.labels}"
        tasks[f"{name} ({number})" if name in tasks else name] = (
            merge_runs(group, registry) if len(group) > 1 else group[0]
        )
    with lock_directory(directory):
        return write_site(tasks, directory)


def _check_site_directory(out: str | Path) -> Path:
    directory = Path(out).expanduser()
    check_writable(directory)
    if (directory / "index.html").exists() and "index.html" not in OutputDirectory(
        directory
    ).ledger:
        raise MdabenchError(
            f"{directory} has an index.html that mdabench did not write. Give "
            f"{format_option('out')} another directory."
        )
    return directory


def write_site(tasks: Mapping[str, Run], directory: Path) -> TableGroup:
    """Write the site of `tasks` unless it is current, and return its main tables."""
    parts = {"overall": (overall := build_overall_table(tasks))}
    if normalizations := compare_normalizations_across(tasks):
        parts["normalizations"] = normalizations
    output = OutputDirectory(directory, ["index.html", _STAMP])
    content = [(name, run.info, run.rows, summarize_results(run)) for name, run in tasks.items()]
    csv = {f"{name}.csv": f"{table.render('csv')}\n".encode() for name, table in parts.items()}
    stamp = hashlib.sha256(repr([version("mdabench"), content, csv]).encode()).hexdigest().encode()
    paths = list(map(output.get_path, [_STAMP, *output.ledger]))
    if not all(map(Path.is_file, paths)) or paths[0].read_bytes() != stamp:
        sections = [
            Section("Normalizations", parts=[table], findings=table.notes[:1])
            for table in filter(None, [normalizations])
        ]
        output.replace_group("site", csv | render_site(tasks, sections) | {_STAMP: stamp})
    failed = any(run.failed for run in tasks.values())
    return TableGroup(overall.table, overall.title, (), overall.simulated, parts, failed=failed)
