"""The list of candidates: its records, and the notes that its reader needs."""

from string import ascii_lowercase

import numpy as np
import pandas as pd

from mdabench.arrays import Matrix
from mdabench.data.dataset import Dataset
from mdabench.exceptions import MdabenchError, format_option
from mdabench.formatting import format_count
from mdabench.prediction.backtest import Backtest, format_years
from mdabench.prediction.display import MAX_DISPLAYED, Prediction
from mdabench.prediction.evidence import SEPARATOR, Citation, collect_evidence, format_evidence
from mdabench.prediction.query import DISEASE_AXIS, MIRNA_AXIS, Query
from mdabench.predictor import Predictor
from mdabench.specs import format_spec

STATUSES = ("candidate", "implied", "known", "unmatched")


def build_prediction(
    query: Query, predictor: Predictor, scores: Matrix, top: int | None, backtest: Backtest
) -> Prediction:
    """List the `top` candidates of each subject (all for None), or a disease's named miRNAs."""
    dataset, is_lookup = query.dataset, bool(query.mirnas) and query.axis == DISEASE_AXIS
    ranked = _rank_candidates(query, predictor, scores)
    if is_lookup:
        records = pd.DataFrame({"row": [match.row for match in query.mirnas]})
        records = records.merge(ranked, how="left").assign(column=query.indices[0])
        notes = [f"Ranks are among the {len(ranked):,} candidates for {query.subject}."]
        notes *= bool(records["rank"].notna().any())
    elif ranked.empty:
        raise MdabenchError(f"{format_spec(predictor)} has no score for any of these candidates.")
    else:
        notes = _describe_ranking(query, ranked, top)
        records = ranked[ranked["rank"] <= (top or len(ranked))].reset_index(drop=True)
        if unmatched_count := sum(match.row < 0 for match in query.mirnas):
            unmatched = pd.DataFrame({"row": [-1] * unmatched_count, "column": -1})
            records = pd.concat([records, unmatched], ignore_index=True)
    table, evidence = _build_table(query, records, is_lookup)
    if backtest.calibration and backtest.years:
        # Ranked among the pairs that the training data alone leaves open, as in the back-test.
        pool = query.select_candidates_at(dataset) & dataset.associations.any(axis=0)
        chances = backtest.calibration.estimate_chances(scores, pool, table["score"].to_numpy())
        table["chance"] = np.where(
            table["status"].eq("candidate") & table["score"].notna(), chances, np.nan
        )
    if is_lookup:
        keys = table.assign(status=table["status"].map(STATUSES.index))
        order = keys.sort_values(["status", "rank"], kind="stable").index
        table, evidence = (frame.loc[order].reset_index(drop=True) for frame in (table, evidence))
        counts = table["status"].value_counts()
        summary = ", ".join(
            f"{counts[status]:,} {status}" for status in STATUSES if status in counts
        )
        notes.insert(0, f"Of {format_count(len(table), 'name')}: {summary}.")
    else:
        notes += _describe_exclusions(query) + _describe_confirmations(query, evidence)
    if len(table) > MAX_DISPLAYED:
        notes.append(
            f"csv and json hold all {len(table):,} rows; other formats, {MAX_DISPLAYED:,}."
        )
    if table["chance"].notna().any() and backtest.years:
        notes.append(
            f"chance: how often a pair of the same overall rank was reported within "
            f"{format_years(backtest.years)} in the back-test."
        )
    verdict = backtest.verdict
    if verdict and dataset.newest_evidence is not None and not (query.include_implied or is_lookup):
        verdict += " Expect fewer hits here: newer data has removed the likeliest pairs."
    subject = "Candidate pairs" if query.axis is None else f"Candidates for {query.subject}"
    if is_lookup:
        subject = f"Named miRNAs in {query.subject}"
    return Prediction(
        table,
        f"{subject}, by {format_spec(predictor)} on {dataset.name}",
        [
            *query.notes,
            *notes,
            *_describe_provenance(dataset),
            *backtest.notes,
            *filter(None, [verdict]),
        ],
        dataset.simulated,
        backtest.precisions,
        query.subject if query.axis == DISEASE_AXIS else None,
        query.subject if query.axis == MIRNA_AXIS and len(query.mirnas) == 1 else None,
        tuple(dataset.confirmations),
        evidence,
        verdict,
        backtest.calibration.deciles if backtest.calibration else None,
    )


def _rank_candidates(query: Query, predictor: Predictor, scores: Matrix) -> pd.DataFrame:
    """Return row, column, score and rank, best first in each list. Ties are alphabetical."""
    rows, columns = np.nonzero(query.candidates & ~np.isnan(scores))
    mirna_order = np.argsort(np.argsort(query.dataset.mirnas))[rows]
    disease_order = np.argsort(np.argsort(query.dataset.diseases))[columns]
    groups = disease_order * predictor.within_disease
    if query.axis == MIRNA_AXIS:
        groups = pd.Index(query.indices).get_indexer(pd.Index(rows))
    order = np.lexsort((disease_order, mirna_order, -scores[rows, columns], groups))
    rows, columns, groups = rows[order], columns[order], groups[order]
    ranks = np.arange(len(order)) - np.searchsorted(groups, groups) + 1
    return pd.DataFrame(
        {"row": rows, "column": columns, "score": scores[rows, columns], "rank": ranks}
    )


def _build_table(
    query: Query, records: pd.DataFrame, is_lookup: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table of `records`, in which index -1 is no match, and its structured evidence."""
    dataset = query.dataset
    rows, columns = records["row"].to_numpy(), records["column"].to_numpy()
    is_matched = rows >= 0
    mirnas = np.array([*dataset.mirnas, ""], dtype=object)[rows]
    inputs = np.full(len(rows), "", dtype=object)
    statuses, bases = (
        np.full(len(rows), "candidate", dtype=object),
        np.empty(len(rows), dtype=object),
    )
    bases.fill(())
    for index, match in zip(
        np.flatnonzero(~is_matched), (m for m in query.mirnas if m.row < 0), strict=True
    ):
        mirnas[index], inputs[index] = match.mirna, match.text
        statuses[index], bases[index] = "unmatched", (Citation(match.reason),)
    if is_lookup:
        inputs[:] = [match.text for match in query.mirnas]
    elif query.mirnas:
        inputs[is_matched] = records["row"][is_matched].map({m.row: m.text for m in query.mirnas})
    knowledge = query.knowledge
    is_cited = is_lookup | (is_matched & (knowledge.mentioned | knowledge.implied)[rows, columns])
    cited = np.flatnonzero(is_cited & (mirnas != ""))
    pairs = list(zip(mirnas[cited], columns[cited].tolist(), strict=True))
    for index, (status, basis) in zip(cited, knowledge.cite_pairs(pairs), strict=True):
        if is_matched[index] or status != "candidate":
            statuses[index], bases[index] = status, basis
    evidence = collect_evidence(dataset, rows[is_matched], columns[is_matched])
    if not is_matched.all():
        evidence = evidence.set_axis(np.flatnonzero(is_matched)).reindex(records.index)
        evidence = evidence.map(lambda cell: cell if isinstance(cell, tuple) else ())
    evidence["basis"] = bases
    texts = format_evidence(evidence)
    table = pd.DataFrame(
        {
            "rank": records["rank"].astype("Int64" if query.mirnas else int),
            "mirna": mirnas,
            "disease": np.array([*dataset.diseases, ""], dtype=object)[columns],
            "score": records["score"],
            **dict(texts.drop(columns="basis").items()),
            "chance": np.nan,
            "status": statuses,
            "basis": texts["basis"],
        }
    )
    return table.assign(input=inputs) if query.mirnas else table, evidence


def _describe_ranking(query: Query, ranked: pd.DataFrame, top: int | None) -> list[str]:
    values, notes = ranked["score"].to_numpy(), []
    if unscored_count := int(query.candidates.sum()) - len(values):
        notes.append(f"{unscored_count:,} candidates have no score, and are left out.")
    if ranked["rank"].iloc[-1] < len(ranked):
        if query.axis is None:
            notes.append("The scores compare only within one disease, so each has its own ranks.")
    elif len(values) > 1 and values[0] == values[-1]:
        notes.append("Every candidate has the same score: the order is only alphabetical.")
    elif top is not None and top < len(values) and values[top - 1] == values[top]:
        tied = np.count_nonzero(values == values[top])
        notes.append(f"The list ends within a tie of {tied:,} candidates, in alphabetical order.")
    return notes


def _describe_exclusions(query: Query) -> list[str]:
    knowledge = query.knowledge
    remaining = query.scope & ~query.dataset.associations & ~query.candidates
    counts = []
    for mask, description in (
        (knowledge.known, "known in newer data"),
        (knowledge.implied, "known in a subtype or a synonym"),
        (knowledge.family_labels, "with a family label"),
    ):
        if count := np.count_nonzero(remaining & mask):
            counts.append(f"{count:,} {description}")
        remaining &= ~mask
    if not counts:
        return []
    return [f"Left out: {', '.join(counts)}. {format_option('include_implied')} lists them."]


def _describe_confirmations(query: Query, evidence: pd.DataFrame) -> list[str]:
    # The other databases are aligned with the dataset, so they cannot confirm a disease it lacks.
    if not query.dataset.confirmations or query.is_unseen:
        return []
    counts = evidence["confirmed_by"].explode().value_counts()
    legend = SEPARATOR.join(
        f"{letter} = {name} ({counts.get(name, 0):,})"
        for letter, name in zip(ascii_lowercase, query.dataset.confirmations, strict=False)
    )
    return [
        f"Confirmed: {evidence['confirmed_by'].map(bool).sum():,} of {len(evidence):,}, "
        f"in {legend}."
    ]


def _describe_provenance(dataset: Dataset) -> list[str]:
    release, date = dataset.release, "of unknown date"
    if release is not None:
        date = f"from {release.name}"
        if release.year is not None and str(int(release.year)) not in date:
            date += f" ({int(release.year)})"
    training = f"Trained on {dataset.associations.sum():,} pairs {date}."
    if dataset.simulated:
        return [training, "The data is simulated: its names and PMIDs are made up."]
    if (newest := dataset.newest_evidence) is not None:
        sources = " and ".join(newest["source"].unique())
        training += f" Checked against {sources}, to {newest['year'].max()}."
    has_pmids = dataset.evidence is not None and "pmid" in dataset.evidence
    return [
        f"{training} Later papers may have reported a candidate since.",
        "Numbers in brackets are PMIDs. " * has_pmids
        + "A rank is a lead, not proof of a mechanism.",
    ]
