"""Commands that make, export and compare runs."""

from pathlib import Path
from typing import Annotated

import typer

import mdabench
from mdabench.cli import options, terminal


def run_benchmark(
    dataset: options.DatasetName,
    predictor: options.Predictors = None,
    scores: options.Scores = None,
    plugin: options.Plugins = None,
    test: options.Test = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A label set; repeatable. The first ranks the leaderboard."
        ),
    ] = None,
    protocol: options.Protocol = None,
    mirna_similarity: options.MirnaSimilarity = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    seeds: Annotated[
        int, typer.Option(metavar="N", help="Refit stochastic predictors N times.")
    ] = 1,
    no_cache: options.NoCache = False,
    out: options.Out = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the run in --out instead of adding to it.")
    ] = False,
    metric: options.Metric = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="Select from each grid inside the training data.")
    ] = False,
    disease_similarity: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="model1, model2, none or a file. Default: the dataset's."
        ),
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=PATH", help="A further input matrix; repeatable."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show what predictors print, as they run.")
    ] = False,
    format: options.Format = options.FormatName.table,
) -> None:
    """Score predictors on a dataset, and print the leaderboard."""
    with terminal.print_unsaved_results(format):
        run = mdabench.run(
            dataset,
            predictor or (),
            scores=options.parse_named_paths(scores),
            plugins=plugin or (),
            test=test,
            labels=labels or (),
            protocol=protocol,
            mirna_similarity=mirna_similarity,
            jobs=jobs,
            timeout=timeout,
            scheduler=scheduler,
            seed=seed,
            seeds=seeds,
            cache=not no_cache,
            out=out,
            overwrite=overwrite,
            metric=metric,
            tune=tune,
            disease_similarity=disease_similarity,
            features=options.parse_named_paths(feature, "--feature"),
            verbose=verbose,
        )
    terminal.print_table(run.leaderboard, format)
    if format not in ("csv", "json"):
        others = [run.with_labels(name, plugin or ()).leaderboard for name in (labels or [])[1:]]
        for table in filter(None, [*others, run.negatives_table, run.ablation_table]):
            print()
            terminal.print_table(table, format)
    if out is None:
        terminal.print_message(
            f"Add --out DIR to keep the scores{', tracebacks' * run.failed} and a report."
        )
    else:
        tracebacks = f" Tracebacks are in {out / 'errors'}." * run.failed
        terminal.print_message(
            f"Saved in {out}. Open {out / 'report.html'} for the findings.{tracebacks}"
        )
    raise typer.Exit(int(run.failed))


def print_leaderboard(
    directories: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run directories.")],
    labels: options.Labels = None,
    metric: options.Metric = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Print folds, negatives or ablation instead.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a static site of these runs here.")
    ] = None,
    plugin: options.Plugins = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Print the leaderboard of a run, or merge those of several."""
    result = mdabench.leaderboard(
        *directories, labels=labels, metric=metric, table=table, out=out, plugins=plugin or ()
    )
    terminal.print_table(result, format)


def run_suite(
    source: Annotated[str, typer.Argument(metavar="SUITE", help="standard, demo or a TOML file.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The directory of the site and its runs.")
    ],
    plugin: options.Plugins = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    scheduler: options.Scheduler = None,
    no_cache: options.NoCache = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Discard the stored runs, and run everything again.")
    ] = False,
    format: options.Format = options.FormatName.table,
) -> None:
    """Run what is missing of a suite of tasks, and write its site."""
    result = mdabench.suite(
        source,
        out,
        plugins=plugin or (),
        jobs=jobs,
        timeout=timeout,
        scheduler=scheduler,
        cache=not no_cache,
        overwrite=overwrite,
    )
    terminal.print_table(result, format)
    terminal.print_message(f"Open {out / 'index.html'}.")
    raise typer.Exit(int(result.failed))


def compare_predictors(
    directory: options.RunDirectory,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A predictor of the run.")],
    labels: options.Labels = None,
    metric: options.Metric = None,
    plugin: options.Plugins = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Compare one predictor with every other, by paired tests."""
    result = mdabench.compare(directory, name, labels, metric=metric, plugins=plugin or ())
    terminal.print_table(result, format)


def export_splits(
    dataset: options.DatasetName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new directory.")],
    protocol: options.Protocol = None,
    mirna_similarity: options.MirnaSimilarity = None,
    seed: options.Seed = 0,
    plugin: options.Plugins = None,
) -> None:
    """Write each split's training inputs, for outside tools."""
    directories = mdabench.export(
        dataset,
        out,
        protocol=protocol,
        mirna_similarity=mirna_similarity,
        seed=seed,
        plugins=plugin or (),
    )
    print(*directories, sep="\n")
    terminal.print_message(
        f"Save scores.csv in each directory. Then run with --scores NAME={out} and the same "
        "dataset, protocol and seed."
    )


def write_report(
    directory: options.RunDirectory,
    predictor: Annotated[
        list[str] | None,
        typer.Option(
            "--predictor", "-p", metavar="NAME", help="A predictor for the figures; repeatable."
        ),
    ] = None,
    plugin: options.Plugins = None,
) -> None:
    """Write a run's report and figures again."""
    print(mdabench.write_report(directory, predictors=predictor or (), plugins=plugin or ()))


def reproduce_paper(
    paper: Annotated[
        str, typer.Argument(metavar="PAPER", help="A paper that `mdabench plugins` lists.")
    ],
    full: Annotated[
        bool, typer.Option("--full", help="Sample and skip nothing. It can take hours.")
    ] = False,
    plugin: options.Plugins = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    scheduler: options.Scheduler = None,
    no_cache: options.NoCache = False,
    out: options.Out = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Recompute a paper's published figures, and compare them."""
    result = mdabench.reproduce(
        paper,
        full=full,
        out=out,
        plugins=plugin or (),
        jobs=jobs,
        timeout=timeout,
        scheduler=scheduler,
        cache=not no_cache,
    )
    terminal.print_table(result, format)
    if out is not None:
        terminal.print_message(f"Saved in {out}.")
    raise typer.Exit(int(result.failed))
