"""Construction of a dataset from tables of evidence, split in time or by a second table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
lazy import pandas as pd

from mdabench.arrays import Mask
from mdabench.data import identity
from mdabench.data.annotations import MirnaCatalog, annotate
from mdabench.data.dataset import CAUSAL, Dataset, LabelSet, check_size, mark_pairs, twin_groups
from mdabench.data.disease_tree import DiseaseTree
from mdabench.data.release import YEAR_END, Release, pmid_year
from mdabench.exceptions import MdabenchError, find_similar_names
from mdabench.formatting import format_count, format_list, quote_text

#: A smaller cutoff is a year, and a larger one is a PMID.
_MAX_YEAR = 3000
_SIDES = ("mirna", "disease")
_LISTED_NAME_COUNT = 3

type Grid = tuple[Sequence[str] | None, Sequence[str] | None]


def split_in_time(
    evidence: pd.DataFrame, cutoff: int, until: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split evidence into earlier and later records.

    Args:
        evidence: A table with the column pmid or year. Without years, they are estimated from the
            PMIDs.
        cutoff: The last PMID or year of the training records.
        until: The last PMID or year of the test records; by default there is no limit.

    Returns:
        The training records and the test records.

    Raises:
        MdabenchError: If a record has no date, or either part is empty.
    """
    dates = _get_dates(evidence, "cutoff", cutoff)
    earlier = dates <= cutoff
    later = ~earlier
    if until is not None:
        later &= _get_dates(evidence, "until", until) <= until
    if not earlier.any() or not later.any():
        raise MdabenchError(
            f"No rows are left to {'test' if earlier.any() else 'train'} on with cutoff={cutoff}"
            f"{f' and until={until}' * (until is not None)}. The {dates.name} column runs from "
            f"{dates.min():.0f} to {dates.max():.0f}; cutoff must be in that range, before until."
        )
    return evidence[earlier], evidence[later]


def _get_dates(evidence: pd.DataFrame, parameter: str, value: int) -> pd.Series:
    """Return each record's year or PMID, whichever `value` is."""
    unit = "year" if value < _MAX_YEAR else "pmid"
    column = unit if unit in evidence else "pmid"
    if column not in evidence:
        raise MdabenchError(
            f"{parameter}={value} is read as a {unit}, but there is no such column."
        )
    if undated_count := int(evidence[column].isna().sum()):
        raise MdabenchError(
            f"{undated_count:,} rows have no {column}, so they belong to neither side of the "
            "cutoff. Date them or remove them."
        )
    if column == unit:
        return evidence[column]
    return pd.Series(pmid_year(evidence["pmid"].to_numpy(float)) // 1, evidence.index, name=unit)


def build_dataset(
    name: str,
    training: pd.DataFrame,
    test: pd.DataFrame | None = None,
    catalog: MirnaCatalog | None = None,
    tree: DiseaseTree | None = None,
    *,
    grid: Grid | None = None,
    merge: bool = True,
) -> Dataset:
    """Build a dataset from tables whose names are spelled as their authors wrote them.

    All spellings, synonyms and former names of a miRNA or a disease are merged, and counted in the
    dataset's notes. The test table has no influence on the grid.

    Args:
        name: The dataset's name.
        training: The columns mirna and disease, and any of pmid, year, causal (Boolean), mesh (the
            disease's MeSH heading, tree number or descriptor ID) and others.
        test: The held-out records, with the same columns.
        catalog: The source of miRNA records and former names.
        tree: The source of disease synonyms and similarities.
        grid: The miRNAs and the diseases in order, including any without a pair. For a side that
            is None, the names of `training` are sorted.
        merge: If false, only identical names are merged, and none is changed.

    Raises:
        MdabenchError: If the grid is too large, or no test pair is new and on the grid.
    """
    given = {side: names for side, names in zip(_SIDES, grid or (), strict=False) if names}
    row_names = given.get("mirna") or sorted(training["mirna"].unique())
    spellings = [*training["disease"].tolist(), *given.get("disease", ())]
    terms = identity.get_declared_terms(training, tree)
    if merge:
        mirnas = identity.merge_mirna_names(row_names, catalog)
        diseases = identity.merge_disease_names(spellings, tree, terms)
    else:
        mirnas, diseases = ({name: name for name in side} for side in (row_names, spellings))
    renames = {"mirna": mirnas, "disease": diseases}
    source_order = {side: [renames[side][name] for name in given[side]] for side in given}
    evidence = training.drop(columns="mesh", errors="ignore").assign(
        mirna=training["mirna"].map(mirnas), disease=training["disease"].map(diseases)
    )
    terms = {diseases[spelling]: term for spelling, term in terms.items()}
    dataset = _assemble(name, evidence, catalog, tree, terms, source_order)

    aliases = defaultdict(list)
    for spelling, disease in sorted(diseases.items()):
        if spelling != disease:
            aliases[disease].append(spelling)
    notes = identity.describe_renames("miRNA", mirnas)
    notes += identity.describe_renames("disease", diseases)
    row_count, column_count = dataset.shape
    if (len(mirnas), len(diseases)) != dataset.shape:
        notes.append(
            f"Its {len(mirnas):,} miRNA names and {len(diseases):,} disease names are spellings of "
            f"{row_count:,} miRNAs and {column_count:,} diseases."
        )
    if tree:
        term_count = sum(map(bool, dataset.annotations.disease_terms))
        notes.append(f"MeSH gives a similarity for {term_count:,} of {column_count:,} diseases.")
    dataset = replace(dataset, disease_aliases=dict(aliases), notes=notes)
    return dataset if test is None else hold_out(dataset, test, catalog, tree)


def dataset_from_evidence(
    name: str,
    training: pd.DataFrame,
    test: pd.DataFrame | None = None,
    catalog: MirnaCatalog | None = None,
    tree: DiseaseTree | None = None,
) -> Dataset:
    """Build a dataset from tables whose names are final: unlike `build_dataset`, it merges none.

    Args:
        name: The dataset's name.
        training: The columns mirna and disease, and any of pmid, year, causal (Boolean), mesh (the
            disease's MeSH term) and others. Its sorted names are the grid.
        test: The held-out records, with the same columns.
        catalog: The source of miRNA records.
        tree: The source of disease similarities.
    """
    terms = identity.get_declared_terms(training, tree)
    dataset = _assemble(name, training, catalog, tree, terms, {})
    return dataset if test is None else add_test_labels(dataset, test)


def _assemble(
    name: str,
    evidence: pd.DataFrame,
    catalog: MirnaCatalog | None,
    tree: DiseaseTree | None,
    terms: Mapping[str, str],
    source_order: Mapping[str, Sequence[str]],
) -> Dataset:
    mirnas, diseases = (
        list(dict.fromkeys(source_order.get(side) or sorted(evidence[side].unique())))
        for side in _SIDES
    )
    check_size(len(mirnas), len(diseases))
    return Dataset(
        name,
        mirnas,
        diseases,
        mark_pairs(evidence, mirnas, diseases),
        evidence=evidence.reset_index(drop=True),
        annotations=annotate(mirnas, diseases, catalog, tree, terms),
        release=_infer_release(evidence),
        ordered=len(source_order) == len(_SIDES),
        source_order=source_order,
    )


def match_pairs(
    table: pd.DataFrame,
    dataset: Dataset,
    catalog: MirnaCatalog | None = None,
    tree: DiseaseTree | None = None,
) -> pd.DataFrame:
    """Rewrite a table's miRNA and disease names as a dataset spells them.

    Args:
        table: The columns mirna and disease, and any others.
        dataset: The dataset whose names are to be used.
        catalog: The source of former miRNA names.
        tree: The source of disease synonyms.

    Returns:
        A copy of `table`. The spellings of a name that is not on the grid are merged.
    """
    mirnas, diseases = (table[side].unique().tolist() for side in _SIDES)
    terms = identity.get_declared_terms(table, tree)
    rows = identity.match_mirnas(mirnas, dataset.mirnas, catalog)
    columns = identity.match_diseases(
        diseases, dataset.diseases, tree, dataset.disease_aliases, terms
    )
    mirna_names = identity.merge_mirna_names(mirnas, catalog) | {
        name: dataset.mirnas[row] for name, row in zip(mirnas, rows, strict=True) if row >= 0
    }
    disease_names = identity.merge_disease_names(diseases, tree, terms) | {
        name: dataset.diseases[column]
        for name, column in zip(diseases, columns, strict=True)
        if column >= 0
    }
    return table.assign(
        mirna=table["mirna"].map(mirna_names), disease=table["disease"].map(disease_names)
    )


def hold_out(
    dataset: Dataset,
    test: pd.DataFrame,
    catalog: MirnaCatalog | None = None,
    tree: DiseaseTree | None = None,
) -> Dataset:
    """Return `dataset` with labels from `test`, whose names may be in any spelling.

    Args:
        dataset: The training side. Its labels are replaced.
        test: The columns mirna and disease, and any of pmid, year, causal and mesh.
        catalog: The source of former miRNA names.
        tree: The source of disease synonyms.

    Raises:
        MdabenchError: If no test pair is new and on the grid.
    """
    matched = match_pairs(test, dataset, catalog, tree)
    notes = []
    for noun, grid_names in (("miRNA", dataset.mirnas), ("disease", dataset.diseases)):
        side = noun.lower()
        on_grid = matched[side].isin(grid_names).to_numpy()
        renames = dict(
            zip(test[side][on_grid].tolist(), matched[side][on_grid].tolist(), strict=True)
        )
        notes += identity.describe_renames(noun, renames, "Test pairs: Matched")
        if unmatched := test[side][~on_grid].unique().tolist():
            # miRNAs with similar names are unrelated.
            choices = grid_names if side == "disease" else ()
            listed = [_suggest_name(name, choices) for name in unmatched[:_LISTED_NAME_COUNT]]
            notes.append(
                f"Test pairs: {format_count(len(unmatched), f'unmatched {noun} name')}: "
                f"{format_list(listed + unmatched[len(listed) :], len(listed))}."
            )
    dataset = add_test_labels(dataset, matched)
    if not dataset.labels["all"].positives.any():
        raise MdabenchError(" ".join(["Nothing is left to test on.", dataset.notes[-1], *notes]))
    return replace(dataset, notes=[*dataset.notes, *notes])


def hold_out_latest(dataset: Dataset, share: float = 0.25) -> Dataset | None:
    """Return the same grid at an earlier date, labeled with the training pairs reported after it.

    Args:
        dataset: A dataset whose evidence has PMIDs or years. An undated record counts as earliest.
        share: The approximate share of the training pairs to hold out.

    Returns:
        A dataset with the label set "all", whose candidates exclude the miRNAs that have no pair
        yet; or None if the dates do not divide the pairs.
    """
    evidence = dataset.evidence
    if evidence is None or not (columns := [c for c in ("pmid", "year") if c in evidence]):
        return None
    dates = evidence[max(columns, key=lambda name: evidence[name].count())].astype(float).fillna(0)
    first_dates = dates.groupby([evidence["mirna"], evidence["disease"]]).min()
    cutoffs = first_dates[first_dates.between(0, first_dates.max(), "neither")]
    if cutoffs.empty:
        return None
    cutoff = np.clip(first_dates.quantile(1 - share, "lower"), cutoffs.min(), cutoffs.max())
    grid, earlier = (dataset.mirnas, dataset.diseases), evidence[dates <= cutoff]
    reported = mark_pairs(evidence.loc[dates > cutoff, ["mirna", "disease"]], *grid)
    later = reported & ~mark_pairs(earlier, *grid)
    training = dataset.associations & ~later
    has_pair = training.sum(axis=1, keepdims=True) > 0
    return replace(
        dataset,
        associations=training,
        evidence=earlier.reset_index(drop=True),
        labels={"all": LabelSet.beyond(training, later, has_pair, "pairs reported later")},
        release=_infer_release(earlier),
        labels_release=dataset.release,
    )


def _suggest_name(name: str, choices: Sequence[str]) -> str:
    similar = find_similar_names(name, choices, limit=1)
    return quote_text(name) + "".join(f" (near {quote_text(other)})" for other in similar)


def add_test_labels(dataset: Dataset, test: pd.DataFrame) -> Dataset:
    """Return `dataset` with labels from `test`, whose names are spelled as in the dataset."""
    grid, training = (dataset.mirnas, dataset.diseases), _extend_to_twins(dataset)
    reported = mark_pairs(test, *grid)
    labels = {"all": LabelSet.beyond(training, reported, description="every held-out pair")}
    if "causal" in test:
        causal = mark_pairs(test[test["causal"].fillna(False).astype(bool)], *grid)
        if (causal & ~training).any():
            labels[CAUSAL] = LabelSet.beyond(
                training, causal, causal | ~reported, "held-out pairs with causal evidence"
            )
    total = len(test[["mirna", "disease"]].drop_duplicates())
    positive_count, dropped = int(labels["all"].positives.sum()), labels["all"].dropped
    summary = (
        f"Of {total:,} test pairs, {positive_count:,} are kept; {dropped:,} are training pairs, "
        f"and {total - positive_count - dropped:,} name a miRNA or a disease that training lacks."
    )
    notes = [*dataset.notes, summary]
    return replace(dataset, labels=labels, labels_release=_infer_release(test), notes=notes)


def _extend_to_twins(dataset: Dataset) -> Mask:
    """Return the training pairs, each marked in every twin column of its disease."""
    groups = twin_groups(dataset.diseases)
    pairs = dataset.associations.copy()
    for group in np.flatnonzero(np.bincount(groups) > 1):
        pairs[:, groups == group] = pairs[:, groups == group].any(axis=1, keepdims=True)
    return pairs


def _infer_release(evidence: pd.DataFrame) -> Release | None:
    """Return the date of the last paper."""
    if "year" in evidence and evidence["year"].notna().any():
        year = int(evidence["year"].max())
        return Release(f"papers up to {year}", year + YEAR_END)
    if "pmid" in evidence and evidence["pmid"].notna().any():
        pmid = int(evidence["pmid"].max())
        date = float(pmid_year(pmid))
        return Release(f"papers up to PMID {pmid} (about {int(date)})", date)
    return None
