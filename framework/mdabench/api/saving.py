"""Saving runs and analyses under a directory lock, and redrawing the report."""

import contextlib
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

lazy from matplotlib.figure import Figure

from mdabench.escaping import escape_file_name
from mdabench.exceptions import InputUnavailable, MdabenchError, describe_error, format_option
from mdabench.progress import logger
from mdabench.registry import Plugins, Registry, as_registry
from mdabench.runs.records import TableInfo
from mdabench.runs.run import Run
from mdabench.specs import as_list
from mdabench.tables import Table
lazy from mdabench.analysis import base
lazy from mdabench.output import check_writable, is_unused, lock_directory
lazy from mdabench.report import Section, build_figures, render_report
lazy from mdabench.runs import storage
lazy from mdabench.runs.comparison import (
    align_runs,
    combine_runs,
    describe_mismatch,
    summarize_results,
)

#: The directory of the tables that were computed for earlier results.
STALE = "stale"
#: The pseudo-analysis of the leaderboards on further label sets.
LEADERBOARD = "leaderboard"


class SaveError(MdabenchError):
    """A failure to save a finished run. `run` holds its results."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


def load_run(folder: Run | str | Path) -> Run:
    """Open a saved run. Its scores are read on demand.

    Args:
        folder: A directory that `run` wrote. A `Run` is returned as it is.

    Returns:
        The run.

    Raises:
        MdabenchError: If the directory is not a run, is damaged, or has a later format.
    """
    return folder if isinstance(folder, Run) else storage.read_run(Path(folder).expanduser())


def write_report(
    run: Run | str | Path, *, predictors: str | Sequence[str] = (), plugins: Plugins = ()
) -> Path:
    """Write report.html and figures/ in a run's directory again.

    Args:
        run: A saved run, or its directory.
        predictors: The labels that the figures show. Default: the best ones.
        plugins: The plugins whose analyses draw sections of their own.

    Returns:
        The path of the page.

    Raises:
        MdabenchError: If the run was not saved.
    """
    with open_for_update(run) as current:
        if current.directory is None:
            raise MdabenchError("This run was not saved, so it has no directory. Give it out=DIR.")
        storage.write_exports(current, current.directory)
        return redraw_report(current, as_registry(plugins), current.directory, as_list(predictors))


def plot(run: Run | str | Path, predictors: str | Sequence[str] = ()) -> dict[str, Figure]:
    """Draw the figures of a run's report, for restyling or saving.

    Args:
        run: A run or its directory.
        predictors: The labels to show. Default: all, with the best ones named.

    Returns:
        matplotlib figures by name, such as "roc" and "precision-recall".

    Raises:
        MdabenchError: If one of `predictors` has no scores in the run.
    """
    return build_figures(load_run(run), as_list(predictors) or None)


def find_run_of_splits(new: Run, directory: Path) -> Run | None:
    """Return the run in `directory`, if any; raise unless it has the data and splits of `new`."""
    if not _check_destination(directory):
        return None
    existing = storage.read_run(directory)
    mismatch = describe_mismatch(new, existing)
    if not mismatch and new.info.labels not in existing.pairs.label_sets:
        mismatch = "their label sets differ"
    if mismatch:
        raise MdabenchError(
            f"{directory} holds another run, and {mismatch}. Give {format_option('out')} a new "
            "directory."
        )
    return existing


def find_run_to_extend(new: Run, directory: Path, overwrite: bool) -> Run | None:
    """Return the run in `directory` to which `new` adds; raise if `new` may not be saved there."""
    if not _check_destination(directory) or overwrite:
        return None
    existing = storage.read_run(directory)
    mismatch = describe_mismatch(new, existing)
    if existing.pairs.label_sets.keys() != new.pairs.label_sets.keys():
        mismatch = mismatch or "their label sets differ"
    fields = ("inputs", "evidence_digest") if existing.info.inputs else ("mirna_similarity",)
    if any(_get_comparable(existing, name) != _get_comparable(new, name) for name in fields):
        mismatch = mismatch or "their inputs differ"
    if mismatch:
        raise MdabenchError(
            f"{directory} holds another run, and {mismatch}. Give {format_option('out')} a new "
            f"directory, or replace that run with {format_option('overwrite')}."
        )
    return existing


def _get_comparable(run: Run, name: str) -> object:
    """Return a field of the run's metadata, without the paths that its inputs were read from."""
    if name != "inputs":
        return getattr(run.info, name)
    return {k: (v["digest"] or v["name"], v["trained_on"]) for k, v in run.info.inputs.items()}


def _check_destination(directory: Path) -> bool:
    """Return whether `directory` holds a run; raise if it holds anything else."""
    check_writable(directory)
    if is_unused(directory):
        return False
    if storage.read_manifest(directory) is None:
        raise MdabenchError(
            f"{directory} exists and is not a run, so it is left alone. Give "
            f"{format_option('out')} a new directory."
        )
    return True


@contextlib.contextmanager
def add_to_directory(
    new: Run, directory: Path | None, overwrite: bool, registry: Registry
) -> Iterator[Run]:
    """Yield `new` combined with the run in `directory`; on exit, save it with its tables."""
    if directory is None:
        yield new
        return
    try:
        with lock_directory(directory):
            if existing := find_run_to_extend(new, directory, overwrite):
                new = _extend_run(existing, new, registry)
            try:
                yield replace(new, directory=directory.resolve())
            finally:
                storage.write_run(new, directory)
            redraw_report(new, registry, directory)
    except (MdabenchError, OSError, MemoryError) as error:
        raise SaveError(f"Saving to '{directory}' failed. {describe_error(error)}", new) from error


def _extend_run(existing: Run, new: Run, registry: Registry) -> Run:
    """Add the predictors of `new`, replacing those of the same label."""
    reranked = align_runs(existing, [new], registry)
    replaced = {label.casefold() for label in new.rows}
    retained = [label for label in existing.rows if label.casefold() not in replaced]
    selections = [(reranked, retained), (new, list(new.rows))]
    combined = combine_runs(new, [(run, {n: n for n in labels}) for run, labels in selections])
    is_stale = summarize_results(combined) != summarize_results(existing)
    outdated = []
    for name, info in sorted(
        existing.table_info.items(), key=lambda item: item[1].analysis != STALE
    ):
        table = existing.tables[name]
        if is_stale and info.analysis != STALE:
            outdated.append(name)
            name, info = f"{STALE}/{name}", replace(info, analysis=STALE)
        combined.tables[name], combined.table_info[name] = table, info
    if retained:
        logger.info(
            "Added to the run in %s, which has %d other predictors.",
            existing.directory,
            len(retained),
        )
    if outdated:
        logger.warning("Tables of the earlier results move to %s/: %s.", STALE, ", ".join(outdated))
    return replace(combined, new_labels=list(new.rows))


@contextlib.contextmanager
def open_for_update(source: Run | str | Path) -> Iterator[Run]:
    """Yield the current state of a run, with its directory locked if it has one."""
    run = load_run(source)
    if run.directory is None:
        yield run
        return
    with lock_directory(run.directory):
        current = storage.read_run(run.directory)
        if run is not source:
            run = current
        elif current.info.revision != run.info.revision:
            raise MdabenchError(
                f"The run in {run.directory} has changed since it was loaded. Load it again."
            )
        run.tables.update(current.tables)
        run.table_info.update(current.table_info)
        # The copy may have been ranked on another label set than the saved run.
        yield (
            run
            if run.info == current.info
            else replace(current, tables=run.tables, table_info=run.table_info)
        )


def add_tables(run: Run, analysis: str, labels: str, tables: Mapping[str, Table]) -> None:
    """Store the `tables` of an analysis on the label set `labels` in `run`."""
    for key, table in tables.items():
        name = escape_file_name(key) + base.get_table_suffix(run, labels)
        owner = run.table_info[name].analysis if name in run.table_info else analysis
        if owner != analysis or name.casefold() == LEADERBOARD:
            raise MdabenchError(f"Analysis '{analysis}' names a table '{key}', which is taken.")
        run.tables[name] = table.table
        run.table_info[name] = TableInfo(analysis, key, labels, table.title, list(table.notes))


def apply_analyses(
    run: Run, ranked: Run, analyses: Sequence[base.Analysis]
) -> tuple[dict[str, Table], list[str]]:
    """Compute `analyses` on `ranked`, and store them in `run`. Return the tables and notes."""
    results: dict[str, Table] = {}
    notes = []
    for analysis in analyses:
        try:
            tables = analysis.compute_tables(ranked)
        except InputUnavailable as error:
            notes.append(f"{analysis.name.capitalize()} is left out: {error}.")
        else:
            add_tables(run, analysis.name, ranked.info.labels, tables)
            results |= tables
    return results, notes


def save_analyses(run: Run, registry: Registry) -> None:
    """Write the tables and the report of a run from `open_for_update`, if it has a directory."""
    if run.directory:
        storage.write_run(run, run.directory)
        redraw_report(run, registry, run.directory)


def redraw_report(
    run: Run, registry: Registry, directory: Path, predictors: Sequence[str] = ()
) -> Path:
    files = render_report(
        run,
        list(_build_sections(run, registry)),
        _suggest_commands(run, directory),
        predictors or None,
    )
    output = storage.open_directory(directory)
    output.replace_group("report", files)
    return output.get_path("report.html")


def _build_sections(run: Run, registry: Registry) -> Iterator[Section]:
    stored = {info.analysis for info in run.table_info.values()} - {STALE, LEADERBOARD}
    for name in dict.fromkeys([*registry.analyses, *sorted(stored)]):
        for labels in dict.fromkeys([run.info.labels, *run.pairs.label_sets]):
            tables = {
                info.key: Table(run.tables[key], info.title, info.notes, run.info.simulated)
                for key, info in run.table_info.items()
                if (info.analysis, info.labels) == (name, labels)
            }
            if not tables:
                continue
            suffix = base.get_table_suffix(run, labels)
            result = base.AnalysisResult(tables, run.with_labels(labels, registry), suffix)
            if name in registry.analyses:
                section = registry.analyses[name].build_section(result)
            else:
                section = base.build_table_section(name, result)
            if section and suffix:
                section = replace(section, title=f"{section.title}: {labels}", findings=())
            if section:
                yield replace(section, id=escape_file_name(name) + suffix)


def _suggest_commands(run: Run, directory: Path) -> dict[str, str]:
    """Return the command for each missing analysis, to be run beside `directory`."""
    info, path = run.info, f"./{directory.resolve().name}"
    if not info.stores_score_matrices or not run.estimates:
        return {}
    swap = ["swap", info.dataset, "--out", path]
    if info.cross_validated:
        swap += ["--protocol", info.protocol, "--seed", str(info.seed)]
    elif info.labels != next(iter(run.pairs.label_sets)):
        swap += ["--labels", info.labels]
    commands = {
        "ensemble": ("Ensembles of these predictors", ["ensemble", path, "--normalization", "all"]),
        "swap": ("The effect of other miRNA similarities", swap),
        "strata": ("Bias, causality and results by disease", ["analyze", path]),
    }
    if sum(record.status == "ok" for record in run.rows.values()) < 2:
        del commands["ensemble"]
    return {
        description: shlex.join(["mdabench", *arguments])
        for name, (description, arguments) in commands.items()
        if all(table.analysis != name for table in run.table_info.values())
    }
