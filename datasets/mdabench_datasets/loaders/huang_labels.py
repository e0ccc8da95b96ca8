"""The test labels of Huang et al. 2019, mapped from HMDD v3's disease names to v2's columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
lazy import pandas as pd

from mdabench import LabelSet, Mask, Release, fold_name, mark_pairs, twin_groups
from mdabench_datasets import sources
from mdabench_datasets.loaders.tables import read_hmdd32

CITATION = "Huang et al. 2019, Genome Biol 20:202 (the test labels)"
_DBDEMC_CITATION = "dbDEMC, the database of differentially expressed miRNAs in human cancers"
#: A column's labels count as borrowed if at most this share comes from its own disease.
_MAX_OWN_SHARE = 0.1

#: The v3 names of each v2 column, in the order of the columns.
type NameMapping = Mapping[str, Sequence[str]]


def read_name_mapping(diseases: Sequence[str]) -> NameMapping:
    """Read the v3 names that the published mapping gives each of `diseases`, twins included."""
    path = sources.fetch("huang2019/disease_mapping2019.txt")
    by_folded = defaultdict[str, list[str]](list)
    for old, _, new in pd.read_csv(path, sep="\t", na_filter=False).itertuples(index=False):
        names = (name.strip() for name in new.split(";"))
        by_folded[fold_name(old)].extend(name for name in names if name not in ("", "NA"))
    return {disease: by_folded[fold_name(disease)] for disease in diseases}


def select_synonyms(mapping: NameMapping) -> NameMapping:
    """Select the v3 names in `mapping` that equal the column's name, or have it as MeSH name."""
    annotated = read_hmdd32()[["disease", "mesh"]].dropna().drop_duplicates()
    mesh = {(name, fold_name(term)) for name, term in annotated.itertuples(index=False)}
    return {
        column: [
            name
            for name in names
            if fold_name(name) == fold_name(column) or (name, fold_name(column)) in mesh
        ]
        for column, names in mapping.items()
    }


def build_label_sets(
    training: Mask, mirnas: Sequence[str], mapping: NameMapping, synonyms: NameMapping
) -> dict[str, LabelSet]:
    """Build the label sets of `hmdd2`.

    Args:
        training: The pairs of HMDD v2.0.
        mirnas: The row names.
        mapping: The published mapping, from `read_name_mapping`.
        synonyms: Its exact part, from `select_synonyms`.
    """

    def map_labels(suffix: str, names: NameMapping) -> Mask:
        published = sources.read_named_pairs(f"huang2019/benchmark2019{suffix}.txt", header=True)
        links = pd.DataFrame({"disease": list(names), "name": list(names.values())}).explode("name")
        mapped = published.rename(columns={"disease": "name"}).merge(links.dropna())
        return mark_pairs(mapped, mirnas, list(names))

    def build_labels(suffix: str, within: Mask | bool, description: str) -> LabelSet:
        labels = LabelSet.beyond(training, map_labels(suffix, mapping), within, description)
        own_counts = (labels.positives & map_labels(suffix, synonyms)).sum(axis=0)
        counts = labels.positives.sum(axis=0)
        borrowed = {
            column: [name for name in names if name not in synonyms[column]]
            for (column, names), own, total in zip(mapping.items(), own_counts, counts, strict=True)
            if total and own <= _MAX_OWN_SHARE * total
        }
        return replace(labels, borrowed=borrowed)

    non_causal = map_labels("", mapping) & ~map_labels("_causal", mapping)
    has_expression = map_labels("_dbDEMC", mapping).sum(axis=0) > 0
    has_synonym = np.array([bool(names) for names in synonyms.values()])
    return {
        "all": build_labels("", True, "HMDD v3.1, by the published name mapping"),
        "causal": build_labels("_causal", ~non_causal, "the causal pairs of HMDD v3.1"),
        "dbdemc": replace(
            build_labels("_dbDEMC", has_expression, "differential expression in dbDEMC"),
            citations=(_DBDEMC_CITATION, CITATION),
            release=Release("dbDEMC"),
        ),
        "strict": LabelSet.beyond(
            training,
            map_labels("", synonyms),
            has_synonym & ~_mark_aliases(training, synonyms),
            "HMDD v3.1, only where both releases name the same disease",
        ),
    }


def _mark_aliases(training: Mask, synonyms: NameMapping) -> Mask:
    """Mark pairs whose miRNA is known for a twin column, or for one with the same v3 name."""
    groups = twin_groups(list(synonyms))
    is_same = groups[:, None] == groups
    columns_by_name = defaultdict(list)
    for column, names in enumerate(synonyms.values()):
        for name in names:
            columns_by_name[name].append(column)
    for columns in columns_by_name.values():
        is_same[np.ix_(columns, columns)] = True
    return training.astype(np.float32) @ is_same.astype(np.float32) > 0
