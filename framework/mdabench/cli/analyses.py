"""Commands that analyze a run."""

from pathlib import Path
from typing import Annotated

import typer

import mdabench
from mdabench.cli import options, terminal


def build_ensembles(
    directory: options.RunDirectory,
    normalization: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="max-min (default), z-score, sigmoid, none, rank or all; repeatable.",
        ),
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", help="The most members.")] = 10,
    predictor: Annotated[
        list[str] | None,
        typer.Option(
            "--predictor", "-p", metavar="NAME", help="A predictor to choose from; repeatable."
        ),
    ] = None,
    labels: options.Labels = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What is optimized and compared. Default: the run's."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Keep the ensemble, for --plugin.")
    ] = None,
    plugin: options.Plugins = None,
    jobs: options.Jobs = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Combine predictors, and test the gain on held-out diseases."""
    result = mdabench.ensemble(
        directory,
        normalization or (),
        rounds,
        predictors=predictor or (),
        labels=labels,
        jobs=jobs,
        plugins=plugin or (),
        save=save,
        metric=metric,
    )
    terminal.print_table(result, format)
    if save:
        terminal.print_message(f"Saved {save}. Use it with --plugin {save} -p {save.stem}.")


def swap_similarities(
    dataset: options.DatasetName,
    predictor: options.Predictors = None,
    mirna_similarity: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name or a file; repeatable. Default: every name."),
    ] = None,
    disease_similarity: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="model1, model2, none or a file; repeatable."),
    ] = None,
    metric: options.Metric = None,
    plugin: options.Plugins = None,
    test: options.Test = None,
    labels: options.Labels = None,
    protocol: options.Protocol = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    no_cache: options.NoCache = False,
    out: options.Out = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Refit with other miRNA similarities, and compare the results."""
    result = mdabench.swap(
        dataset,
        predictor or (),
        mirna_similarity or (),
        plugins=plugin or (),
        test=test,
        labels=labels,
        protocol=protocol,
        jobs=jobs,
        timeout=timeout,
        scheduler=scheduler,
        seed=seed,
        cache=not no_cache,
        out=out,
        disease_similarities=disease_similarity or (),
        metric=metric,
    )
    terminal.print_table(result, format)
    if out is not None:
        terminal.print_message(f"Saved in {out}.")
    raise typer.Exit(int(result.failed))


def analyze_run(
    directory: options.RunDirectory,
    disease: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A disease to show; repeatable. Default: the nine largest."
        ),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Print only this table, such as strata."),
    ] = None,
    labels: options.Labels = None,
    plugin: options.Plugins = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Break results down by popularity, causality and disease."""
    result = mdabench.analyze(directory, disease or (), labels=labels, plugins=plugin or ())
    terminal.print_table(result[table] if table else result, format)


def audit_directory(
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A paper's data directory, as it is.")
    ],
    claim: Annotated[
        list[str] | None,
        typer.Option(
            metavar="METRIC=VALUE", help="A reported result, such as auroc=0.96; repeatable."
        ),
    ] = None,
    protocol: Annotated[
        str, typer.Option(metavar="NAME[k=v,...]", help="The paper's protocol.")
    ] = "kfold[negatives=1]",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Test a paper's data for leaks, and its claim against degree."""
    result = mdabench.audit(path, claim or (), protocol=protocol, seed=seed, jobs=jobs)
    terminal.print_table(result, format)
    if format in ("csv", "json"):
        terminal.print_message("\n".join(result.notes))
