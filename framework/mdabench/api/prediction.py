"""The commands that rank candidates for a disease or a miRNA."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from mdabench.api import resolution
from mdabench.api.names import build_resolver
from mdabench.api.selection import (
    PredictorChoice,
    PredictorChoices,
    build_selection,
    resolve_predictors,
)
from mdabench.data.dataset import Dataset
from mdabench.data.names import split_words
from mdabench.data.training import TaskKind
from mdabench.evaluation.protocols import SingleFit
from mdabench.exceptions import MdabenchError, format_option
from mdabench.execution import ExecutionConfig
from mdabench.formatting import format_list
from mdabench.prediction.backtest import Backtest, collect_fits, get_scores, run_backtest
from mdabench.prediction.candidates import build_prediction
from mdabench.prediction.case_study import CaseStudy, build_case_study, select_databases
from mdabench.prediction.display import Prediction
from mdabench.prediction.query import MIRNA_AXIS, Query, remove_known_pairs, select_disease
from mdabench.predictor import Predictor, StoredScores
from mdabench.progress import logger
from mdabench.registry import Catalog, Plugins, Registry, as_registry
from mdabench.runs.experiment import Experiment
from mdabench.specs import as_list, format_spec
from mdabench.tables import Table
lazy from mdabench import reading

#: The default length of one list, and of each miRNA's list if several are named.
DEFAULT_TOP, DEFAULT_TOP_EACH = 50, 10
#: The length at which the back-test cuts an unlimited list of all pairs.
BACKTEST_TOP = 1000


def predict(
    dataset: Any = None,
    predictor: PredictorChoice | None = None,
    *,
    disease: str | None = None,
    mirna: str | Iterable[str] | None = None,
    mirna_list: str | Path | None = None,
    top: int | None = None,
    include_implied: bool = False,
    forget: bool = False,
    backtest: bool = True,
    plugins: Plugins = (),
    test: Any = None,
    mirna_similarity: Any = None,
    seed: int = 0,
    timeout: float | str | None = None,
    cache: bool = True,
) -> Prediction:
    """Rank the candidates of a disease, of miRNAs, or with neither of the whole dataset.

    With both a disease and miRNAs, each miRNA comes back as known, implied by a subtype, a
    candidate with its rank, or unmatched.

    Args:
        dataset: As in `run`. Default: the recommended dataset, with all of its evidence.
        predictor: One predictor, as in `run`. Default: the recommended one.
        disease: The disease to rank miRNAs for: one of the dataset, or any MeSH disease.
        mirna: One miRNA or several, by precursor, mature or former names.
        mirna_list: A text file or a spreadsheet with a column of further miRNAs.
        top: The length of a list. Default: 50; 10 for each of several miRNAs; every candidate of
            the whole dataset. It does not limit the named miRNAs of a disease.
        include_implied: Whether to list every pair outside the training data, including family
            labels and pairs that are known in newer data, a subtype or a synonym.
        forget: Whether to remove the known pairs of the disease or the miRNA before the fit.
        backtest: Whether to test the same kind of list on known answers.
        plugins: As in `run`.
        test: As in `run`.
        mirna_similarity: As in `run`.
        seed: As in `run`.
        timeout: As in `run`.
        cache: As in `run`.

    Returns:
        The candidates, with the evidence near each and the back-test.

    Raises:
        MdabenchError: If a name is unknown or ambiguous, or the predictor gives no scores.
    """
    mirnas = _collect_mirna_names(mirna, mirna_list)
    if top is not None and top < 1:
        raise MdabenchError(f"{format_option('top')} must be 1 or more; got {top}.")
    if forget and disease is None and not mirnas:
        raise MdabenchError(f"{format_option('forget')} needs the disease or the miRNA to forget.")
    registry, config = as_registry(plugins), ExecutionConfig(1, timeout, cache=cache)
    choice = _get_recommended(registry.predictors) if predictor is None else predictor
    selected, *others = resolve_predictors(registry, [choice])
    if others:
        raise MdabenchError(f"`predict` takes one predictor; '{choice}' names {len(others) + 1}.")
    loaded = _load_dataset(dataset, registry, test)
    query = _build_query(loaded, registry, disease, mirnas, forget, include_implied)
    predictors = build_selection(registry, selected).predictors
    experiment = _build_experiment(query, predictors, registry, mirna_similarity, seed)
    if top is None and query.axis is not None:
        top = DEFAULT_TOP if len(query.indices) == 1 else DEFAULT_TOP_EACH
    if backtest:
        scores, result = run_backtest(query, experiment, config, top or BACKTEST_TOP)
    else:
        alone = replace(experiment, predictors={format_spec(selected): selected})
        scores, result = get_scores(*collect_fits(alone, config).values()), Backtest()
    return build_prediction(query, selected, scores, top, result)


def case_study(
    dataset: Any,
    disease: str,
    predictors: PredictorChoices = (),
    *,
    forget: bool = False,
    databases: str | Sequence[str] = (),
    plugins: Plugins = (),
    test: Any = None,
    mirna_similarity: Any = None,
    seed: int = 0,
    cache: bool = True,
) -> CaseStudy:
    """Count the candidates in a disease's top 10, 20 and 50 that other databases confirm.

    Args:
        dataset: As in `run`.
        disease: As in `predict`.
        predictors: As in `run`. Default: the recommended predictor. The reference is added.
        forget: Whether to remove the disease's known pairs, which then count as a database.
        databases: The databases that count. Default: all that the dataset has.
        plugins: As in `run`.
        test: As in `run`.
        mirna_similarity: As in `run`.
        seed: As in `run`.
        cache: As in `run`.

    Returns:
        The counts by any of the databases and by each, and each predictor's list.

    Raises:
        MdabenchError: If a name is unknown, or there is no database to confirm a candidate.
    """
    registry = as_registry(plugins)
    query = _build_query(
        _load_dataset(dataset, registry, test), registry, disease, [], forget, True
    )
    if not query.dataset.confirmations:
        raise MdabenchError(
            f"'{query.dataset.name}' has no other database to confirm a candidate. Give later "
            f"pairs with {format_option('test')}, or hide the disease's own with "
            f"{format_option('forget')}."
        )
    names = select_databases(list(query.dataset.confirmations), as_list(databases))
    selected = build_selection(
        registry, predictors or _get_recommended(registry.predictors)
    ).predictors
    experiment = _build_experiment(query, selected, registry, mirna_similarity, seed)
    return build_case_study(query, collect_fits(experiment, ExecutionConfig(cache=cache)), names)


def search_diseases(query: str, dataset: Any = None, *, plugins: Plugins = ()) -> Table:
    """Search the disease names of a dataset, their aliases, and MeSH.

    Args:
        query: Words, or the starts of words. Near spellings are tried if nothing matches.
        dataset: As in `predict`.
        plugins: As in `run`.

    Returns:
        The diseases that have every word, with the columns disease, known_mirnas, source and alias.

    Raises:
        MdabenchError: If `query` has no word.
    """
    if not split_words(query):
        raise MdabenchError("Give a word of the disease's name to search for, such as 'lung'.")
    registry = as_registry(plugins)
    loaded = _load_dataset(dataset, registry)
    degrees = dict(zip(loaded.diseases, loaded.associations.sum(axis=0).tolist(), strict=True))
    resolver = build_resolver(loaded, registry)
    aliases = resolver.search_diseases(query, degrees)
    matches = pd.DataFrame(
        [
            (disease, degrees.get(disease, 0), loaded.name if disease in degrees else "MeSH", alias)
            for disease, alias in aliases.items()
        ],
        columns=["disease", "known_mirnas", "source", "alias"],
    )
    notes = [] if len(matches) else ["Nothing matches. Try fewer words, or the start of one."]
    if not matches["source"].eq(loaded.name).all():
        notes.append(f"A MeSH disease is not in {loaded.name}, but `predict` takes it too.")
    title = f"Diseases that match '{query}' in {loaded.name}"
    return Table(matches, title, notes, loaded.simulated)


def _collect_mirna_names(mirna: str | Iterable[str] | None, path: str | Path | None) -> list[str]:
    """Return the distinct names. Blank cells, as a column of a DataFrame has them, are skipped."""
    items = [mirna] if isinstance(mirna, str) else list(() if mirna is None else mirna)
    items += [] if path is None else reading.read_name_list(path)
    names = [str(item).strip() for item in items if not pd.isna(item)]
    if mirna is not None and not any(names):
        raise MdabenchError(f"{format_option('mirna')} must name a miRNA; got {mirna!r}.")
    return list(dict.fromkeys(filter(None, names)))


def _get_recommended(catalog: Catalog[Any]) -> str:
    for name, item in catalog.items():
        if item.recommended:
            logger.info("No %s is named, so the recommended one is used: %s.", catalog.kind, name)
            return name
    raise MdabenchError(f"Name a {catalog.kind}: no installed plugin recommends one.")


def _load_dataset(source: Any, registry: Registry, test: Any = None) -> Dataset:
    source = _get_recommended(registry.datasets) if source is None else source
    dataset = resolution.load_dataset(source, test, plugins=registry, for_prediction=True)
    resolution.log_warnings(registry, dataset)
    return dataset


def _build_query(
    dataset: Dataset,
    registry: Registry,
    disease: str | None,
    mirnas: Sequence[str],
    forget: bool,
    include_implied: bool,
) -> Query:
    resolver = build_resolver(dataset, registry)
    matches = resolver.match_mirnas(mirnas, allow_families=include_implied) if mirnas else []
    query = Query(dataset, resolver.tree, mirnas=matches, include_implied=include_implied)
    if disease is not None:
        query = select_disease(query, resolver.resolve_disease(disease))
        readings = [(disease, query.subject)]
    elif matches:
        readings = [(match.text, match.mirna) for match in matches if match.row >= 0]
        if not readings:
            reasons = format_list([f"'{match.text}' ({match.reason})" for match in matches], 3)
            raise MdabenchError(f"No miRNA of {dataset.name} matches {reasons}.")
        rows = dict.fromkeys(match.row for match in matches if match.row >= 0)
        query = replace(query, axis=MIRNA_AXIS, indices=list(rows))
    else:
        readings = []
    if renamed := [f"'{text}' is read as {name}" for text, name in readings if text != name]:
        query = replace(query, notes=(f"{'; '.join(renamed)}.", *query.notes))
    if forget:
        query = remove_known_pairs(query)
    if not query.candidates.any() and not (disease and matches):
        remedy = f" {format_option('include_implied')} also lists the implied ones."
        raise MdabenchError(
            "There is no candidate: every pair that was asked for is known."
            + remedy * bool((query.scope & ~query.dataset.associations).any())
        )
    return query


def _build_experiment(
    query: Query,
    predictors: Mapping[str, Predictor],
    registry: Registry,
    mirna_similarity: Any,
    seed: int,
) -> Experiment:
    hides_pairs = query.removed_pairs is not None
    for label, predictor in predictors.items():
        if hides_pairs and isinstance(predictor, StoredScores):
            raise MdabenchError(
                f"{format_option('forget')} needs a new fit, but the scores of {label} are stored."
            )
        if query.axis == MIRNA_AXIS and predictor.within_disease:
            raise MdabenchError(
                f"The scores of {label} compare only within one disease, so it cannot rank the "
                "diseases of a miRNA. Choose another predictor."
            )
    task: TaskKind = "new-mirna" if query.axis == MIRNA_AXIS else "new-disease"
    protocol = SingleFit(hides_pairs, task if hides_pairs else "forecast")
    # The dataset's own similarity stays even if pairs are hidden, as in the papers' case studies.
    similarity = resolution.resolve_similarity(query.dataset, mirna_similarity, registry)
    return resolution.build_experiment(
        registry, query.dataset, predictors, protocol, similarity, seed=seed
    )
