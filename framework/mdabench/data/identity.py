"""The rule that decides when two names denote one miRNA or one disease.

Built-in datasets and users' tables share it, so that a new spelling of a training pair never
counts as a discovery.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
lazy import pandas as pd

from mdabench.arrays import Indices
from mdabench.data.annotations import MirnaCatalog
from mdabench.data.disease_tree import DiseaseTree
from mdabench.data.names import (
    fold_name,
    get_mirna_key,
    is_numbered_mirna,
    normalize_case,
    standardize_mirna_name,
)
from mdabench.formatting import format_count, format_list, quote_text


def merge_mirna_names(spellings: Iterable[str], catalog: MirnaCatalog | None) -> dict[str, str]:
    """Choose one name for all spellings, loci, arms and former names of each miRNA.

    Args:
        spellings: The names in a table.
        catalog: The source of former names.

    Returns:
        For each spelling, the current stem; or, for a viral miRNA, a lncRNA or an ID, the first
        spelling that differs from it only in case or punctuation.
    """
    get_key = catalog.get_current_name if catalog else get_mirna_key
    first_spellings: dict[str, str] = {}
    return {
        spelling: get_key(spelling)
        if is_numbered_mirna(spelling)
        else first_spellings.setdefault(get_key(spelling), spelling)
        for spelling in spellings
    }


def merge_disease_names(
    spellings: Iterable[str], tree: DiseaseTree | None, mesh: Mapping[str, str]
) -> dict[str, str]:
    """Choose one name for all spellings and synonyms of each disease.

    Args:
        spellings: The names in a table, each as often as it occurs.
        tree: The source of synonyms.
        mesh: The terms that the table declares, from `get_declared_terms`.

    Returns:
        For each spelling, the declared term of its disease; otherwise the MeSH heading, if it is
        among the spellings; otherwise the most frequent spelling.
    """
    counts = Counter(spellings)
    declared = {fold_name(name): term for name, term in mesh.items()}
    groups = defaultdict(list)
    for spelling in counts:
        groups[_get_disease_key(declared.get(fold_name(spelling), spelling), tree)].append(spelling)
    headings = {_get_disease_key(term, tree): term for term in sorted(mesh.values())}
    names: dict[str, str] = {}
    for key, members in groups.items():
        name = min(members, key=lambda s: (fold_name(s) != key, -counts[s], len(s), s))
        names |= dict.fromkeys(members, headings.get(key, name))
    return names


def get_declared_terms(table: pd.DataFrame, tree: DiseaseTree | None) -> dict[str, str]:
    """Return the term that the column mesh of `table` gives each disease name.

    Args:
        table: A table with the column disease, and optionally mesh. Where the records of one name
            disagree, the most frequent value counts.
        tree: The hierarchy that converts IDs and former headings, and corrects known errors.
    """
    if "mesh" not in table:
        return {}
    counts = table[["disease", "mesh"]].dropna().astype("str").value_counts().sort_index()
    values = dict(counts.sort_values(kind="stable").index.tolist())
    return {
        name: tree.resolve_declared_term(name, value) if tree else value
        for name, value in values.items()
    }


def match_mirnas(
    names: Sequence[str], mirnas: Sequence[str], catalog: MirnaCatalog | None = None
) -> Indices:
    """Find each of `names` among a dataset's miRNAs. A closer match wins over a looser one.

    Args:
        names: Precursor, mature or former names, in any spelling.
        mirnas: The dataset's row names.
        catalog: The source of former names.

    Returns:
        A row index for each name, or -1 if no row or several rows match.
    """
    steps: list[Callable[[str], str]] = [
        str,
        lambda name: standardize_mirna_name(name) or normalize_case(name),
        get_mirna_key,
    ]
    return _match_by_steps(names, mirnas, [*steps, catalog.get_current_name] if catalog else steps)


def match_diseases(
    names: Sequence[str],
    diseases: Sequence[str],
    tree: DiseaseTree | None = None,
    aliases: Mapping[str, Sequence[str]] | None = None,
    mesh: Mapping[str, str] | None = None,
) -> Indices:
    """Find each of `names` among a dataset's diseases. A closer match wins over a looser one.

    Args:
        names: Names, synonyms or abbreviations, in any spelling.
        diseases: The dataset's column names.
        tree: The source of synonyms.
        aliases: The other names of each of `diseases`.
        mesh: The declared term of those of `names` that have one. It is tried first.

    Returns:
        A column index for each name, or -1 if no disease or several diseases match. Of twin
        columns, the first stands for both unless the name is exact.
    """

    def match(queries: Sequence[str]) -> Indices:
        steps: list[Callable[[str], str]] = [str, normalize_case, _get_disease_key]
        indices = _match_by_steps(queries, diseases, steps)
        columns_by_alias = defaultdict(set)
        for column, disease in enumerate(diseases):
            for alias in (aliases or {}).get(disease, ()):
                columns_by_alias[_get_disease_key(alias)].add(column)
        for index in np.flatnonzero(indices < 0).tolist():
            columns = columns_by_alias[_get_disease_key(queries[index])]
            indices[index] = _select_unambiguous(columns, diseases)
        return _match_by_steps(queries, diseases, [lambda n: _get_disease_key(n, tree)], indices)

    by_name = match(names)
    if not mesh:
        return by_name
    by_term = match([mesh.get(name, name) for name in names])
    return np.where(by_term >= 0, by_term, by_name)


def describe_renames(noun: str, renames: Mapping[str, str], verb: str = "Read") -> list[str]:
    """Return an audit note for each cause of the changes in `renames`.

    Args:
        noun: "miRNA" or "disease".
        renames: The dataset's name for each spelling.
        verb: The first word of each note.
    """
    get_key, causes = (
        (get_mirna_key, ("spelling, locus or arm", "a former miRBase name"))
        if noun == "miRNA"
        else (fold_name, ("spelling", "MeSH term"))
    )
    changes = defaultdict(list)
    for old, new in sorted(renames.items()):
        if old != new:
            cause = causes[get_key(old) != get_key(new)]
            changes[cause].append(f"{quote_text(old)} is {quote_text(new)}")
    return [
        f"{verb} {format_count(len(changes[cause]), f'{noun} name')} by {cause}: "
        f"{format_list(changes[cause], 2)}."
        for cause in causes
        if changes[cause]
    ]


def _get_disease_key(name: str, tree: DiseaseTree | None = None) -> str:
    return fold_name((tree and tree.find_term(name)) or name) or name


def _match_by_steps(
    names: Sequence[str],
    targets: Sequence[str],
    steps: Iterable[Callable[[str], str]],
    indices: Indices | None = None,
) -> Indices:
    """Fill in the negative `indices`, comparing by each key function of `steps` in turn."""
    indices = np.full(len(names), -1) if indices is None else indices
    for get_key in steps:
        if not (unmatched := np.flatnonzero(indices < 0).tolist()):
            break
        by_key = defaultdict(set)
        for index, target in enumerate(targets):
            by_key[get_key(target)].add(index)
        indices[unmatched] = [
            _select_unambiguous(by_key[get_key(names[index])], targets) for index in unmatched
        ]
    return indices


def _select_unambiguous(indices: set[int], targets: Sequence[str]) -> int:
    """Return the first of `indices` if they all spell one name, and -1 otherwise."""
    return min(indices) if len({fold_name(targets[index]) for index in indices}) == 1 else -1
