"""Commands that rank candidates for a disease or a miRNA."""

from typing import Annotated, Literal

import typer

import mdabench
from mdabench.cli import options, terminal

OptionalDataset = Annotated[
    str | None,
    typer.Argument(
        metavar="DATASET", help="A name, or the path of your table. Default: the recommended one."
    ),
]


def predict_candidates(
    dataset: OptionalDataset = None,
    predictor: Annotated[
        str | None,
        typer.Option(
            "--predictor", "-p", metavar="NAME[k=v,...]", help="Default: the recommended one."
        ),
    ] = None,
    disease: Annotated[
        str | None, typer.Option(metavar="NAME", help="Rank miRNAs for it. Any MeSH disease.")
    ] = None,
    mirna: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Rank diseases for it, or with --disease give its status; repeatable.",
        ),
    ] = None,
    mirna_list: Annotated[
        str | None, typer.Option(metavar="FILE", help="A column of miRNAs, as for --mirna.")
    ] = None,
    every_pair: Annotated[bool, typer.Option("--all", help="Rank every candidate pair.")] = False,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="How many. Default: 50, or all with --all.")
    ] = None,
    include_implied: Annotated[
        bool,
        typer.Option(
            "--include-implied",
            help="Also list family labels, and pairs known in a subtype, a synonym or newer data.",
        ),
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="First remove all that is known of it.")
    ] = False,
    no_backtest: Annotated[
        bool, typer.Option("--no-backtest", help="Skip the back-test, which may cost a second fit.")
    ] = False,
    plugin: options.Plugins = None,
    test: options.Test = None,
    mirna_similarity: options.MirnaSimilarity = None,
    seed: options.Seed = 0,
    timeout: options.Timeout = None,
    no_cache: options.NoCache = False,
    format: Annotated[
        Literal["table", "markdown", "latex", "csv", "json", "html"] | None,
        typer.Option(case_sensitive=False, help="Default: table, or csv for a whole --all."),
    ] = None,
) -> None:
    """Rank new miRNAs for a disease, or check your own miRNAs."""
    if every_pair == (disease is not None or bool(mirna) or mirna_list is not None):
        raise mdabench.MdabenchError(
            "Give --disease NAME, miRNAs (--mirna NAME, --mirna-list FILE), both, or --all alone."
        )
    prediction = mdabench.predict(
        dataset,
        predictor,
        disease=disease,
        mirna=mirna or None,
        mirna_list=mirna_list,
        top=top,
        include_implied=include_implied,
        forget=forget,
        backtest=not no_backtest,
        plugins=plugin or (),
        test=test,
        mirna_similarity=mirna_similarity,
        seed=seed,
        timeout=timeout,
        cache=not no_cache,
    )
    selected = format or ("csv" if every_pair and top is None else "table")
    terminal.print_table(prediction, selected)
    if selected in ("csv", "json"):
        terminal.print_message("\n".join([prediction.heading, *prediction.notes]))


def search_diseases(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Words, or the starts of words.")],
    dataset: OptionalDataset = None,
    plugin: options.Plugins = None,
    format: options.Format = options.FormatName.table,
) -> None:
    """Search the diseases' names, their aliases and MeSH."""
    terminal.print_table(mdabench.search_diseases(query, dataset, plugins=plugin or ()), format)


def run_case_study(
    dataset: options.DatasetName,
    disease: Annotated[str, typer.Option(metavar="NAME", help="The disease to rank miRNAs for.")],
    predictor: options.Predictors = None,
    forget: Annotated[bool, typer.Option("--forget", help="First remove its known pairs.")] = False,
    database: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Count only this database; repeatable. Default: all."),
    ] = None,
    plugin: options.Plugins = None,
    test: options.Test = None,
    mirna_similarity: options.MirnaSimilarity = None,
    seed: options.Seed = 0,
    no_cache: options.NoCache = False,
    format: options.Format = options.FormatName.table,
) -> None:
    """Count how many top candidates other databases confirm."""
    result = mdabench.case_study(
        dataset,
        disease,
        predictor or (),
        forget=forget,
        databases=database or (),
        plugins=plugin or (),
        test=test,
        mirna_similarity=mirna_similarity,
        seed=seed,
        cache=not no_cache,
    )
    terminal.print_table(result, format)
