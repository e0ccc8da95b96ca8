"""Commands for plugins, data files and the cache."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import mdabench
from mdabench.cli import options, terminal


def list_plugins(
    plugin: options.Plugins = None,
    expand: Annotated[
        bool, typer.Option("--expand", help="List each file of the score archive.")
    ] = False,
    format: options.Format = options.FormatName.table,
) -> None:
    """List the predictors, datasets and other plugins."""
    terminal.print_table(mdabench.list_plugins(plugin or (), expand=expand), format)


def create_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Your predictor's name.")],
    out: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="The directory. Default: ./NAME.")
    ] = None,
    template: Annotated[str, typer.Option(metavar="NAME", help="basic or torch.")] = "basic",
) -> None:
    """Write an installable plugin package, with its tests."""
    directory = mdabench.new_plugin(name, out, template=template)
    path = shlex.quote(str(directory) if directory.is_absolute() else f"./{directory}")
    terminal.print_message(
        f"Wrote {directory}. Next:\n  pip install -e {path}\n  mdabench check {name}\n"
        f"  mdabench run demo -p {name}"
    )


def check_predictor(
    name: Annotated[
        str, typer.Argument(metavar="NAME[k=v,...]", help="A predictor; * is a wildcard.")
    ],
    plugin: options.Plugins = None,
    dataset: Annotated[
        str | None,
        typer.Option("--dataset", metavar="DATASET", help="Default: a small made-up sample."),
    ] = None,
    timeout: Annotated[
        str | None, typer.Option("--timeout", metavar="10m", help="The limit for one check.")
    ] = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Run the conformance checks on a predictor. Exits with 1 if one fails."""
    report = mdabench.check(name, plugin or (), dataset=dataset, timeout=timeout)
    if report.traceback:
        terminal.print_message(report.traceback)
    terminal.print_table(report, format)
    raise typer.Exit(0 if report.passed else 1)


def list_data_files(format: options.Format = options.FormatName.table) -> None:
    """List the data files, and whether this machine has them."""
    terminal.print_table(mdabench.data_files(), format)


def fetch_data_files(
    directory: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A directory for MDABENCH_DATA. Default: the cache."),
    ] = None,
    optional: Annotated[
        bool, typer.Option("--optional", help="Also the published score archive.")
    ] = False,
) -> None:
    """Download and verify every data file."""
    paths = mdabench.fetch_data(directory, optional)
    advice = f" Set MDABENCH_DATA={directory}." * bool(directory)
    terminal.print_message(f"Verified {len(paths)} files.{advice}")


def print_cache_info() -> None:
    """Show where the cached results are, and their size."""
    print(mdabench.cache_info())


def clear_cache() -> None:
    """Delete the cached results. Downloaded data stays."""
    terminal.print_message(f"Deleted {mdabench.clear_cache()}")
