"""What is already known of a pair: directly, or through a subtype or a synonym of its disease."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mdabench.arrays import Mask
from mdabench.data.dataset import Dataset, locate_pairs
from mdabench.data.disease_tree import DiseaseTree
from mdabench.data.names import fold_name, split_words
from mdabench.prediction.evidence import Citation

#: Screens that list more than this share of the miRNAs for a disease make none of them known.
MAX_SCREEN_SHARE = 0.5
_TUMOR_WORDS = ("cancer", "neoplasm", "tumor", "tumour")

type Report = Mapping[Any, Any]
type StatusRecord = tuple[str, tuple[Citation, ...]]


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The training pairs and the newest evidence of a dataset, and the pairs that they imply."""

    dataset: Dataset
    tree: DiseaseTree | None = None

    @cached_property
    def family_labels(self) -> Mask:
        """A column vector that marks the rows that name a family and not one miRNA."""
        records = self.dataset.annotations.mirna_records
        flags = [bool(record.family_members) for record in records]
        return np.array(flags or [False] * self.dataset.shape[0])[:, None]

    @cached_property
    def known(self) -> Mask:
        """The pairs that are reported for the disease itself."""
        return self._reported[:, : self.dataset.shape[1]]

    @cached_property
    def implied(self) -> Mask:
        """The other pairs that are reported for a subtype or a synonym of the disease."""
        return self._propagate_pairs(self._reported) & ~self.known

    @cached_property
    def mentioned(self) -> Mask:
        """The known pairs, and those that only a screen of most miRNAs lists."""
        return self._mark_pairs(self._newest)[:, : self.dataset.shape[1]]

    @cached_property
    def new(self) -> Mask:
        """The pairs that a default list may hold."""
        return ~(self.known | self.implied | self.family_labels)

    def select_new_pairs(self, associations: Mask) -> Mask:
        """Return what `new` would be if only `associations`, on the same grid, were known."""
        reported = np.pad(associations, ((0, 0), (0, len(self._diseases) - associations.shape[1])))
        return ~(associations | self._propagate_pairs(reported) | self.family_labels)

    def cite_pairs(self, pairs: Sequence[tuple[str, int]]) -> list[StatusRecord]:
        """Return the status of each (miRNA name, column), and the sources or subtypes behind it."""
        if not pairs:
            return []
        relevant = {source for _, c in pairs for source in (c, *self._subtypes.get(c, ()))}
        reports = self._reports
        reports = reports[
            reports["mirna"].isin({mirna for mirna, _ in pairs}) & reports["column"].isin(relevant)
        ].sort_values("pmid", ascending=False)
        by_pair: dict[tuple[str, int], list[Report]] = defaultdict(list)
        for report in reports.to_dict("records"):
            by_pair[report["mirna"], report["column"]].append(report)
        results = []
        for mirna, column in pairs:
            subtypes = (by_pair[mirna, source] for source in self._subtypes.get(column, ()))
            indirect = [report for group in subtypes for report in group if report["counts"]]
            results.append(_summarize_reports(by_pair[mirna, column], indirect))
        return results

    @cached_property
    def _diseases(self) -> pd.Index:
        """The grid's diseases, followed by those that only the newest evidence has."""
        newest = self.dataset.newest_evidence
        others = () if newest is None else newest["disease"].unique().tolist()
        return pd.Index(dict.fromkeys([*self.dataset.diseases, *others]))

    @cached_property
    def _reported(self) -> Mask:
        return self._mark_pairs(self._newest, "counts")

    def _propagate_pairs(self, reported: Mask) -> Mask:
        by_disease = np.ascontiguousarray(reported.T)
        implied = np.zeros(self.dataset.shape[::-1], dtype=bool)
        for column, sources in self._subtypes.items():
            implied[column] = by_disease[sources].any(axis=0)
        return implied.T

    def _mark_pairs(self, reports: pd.DataFrame | None, flag: str | None = None) -> Mask:
        """Mark the training pairs, and those of the `reports` whose column `flag` is true."""
        associations = self.dataset.associations
        pairs = np.pad(associations, ((0, 0), (0, len(self._diseases) - associations.shape[1])))
        if reports is not None:
            mask = (reports["row"] >= 0) & (reports[flag] if flag else True)
            pairs[reports["row"][mask], reports["column"][mask]] = True
        return pairs

    @cached_property
    def _newest(self) -> pd.DataFrame | None:
        """The newest evidence, with each record's indices and whether it makes its pair known."""
        if (newest := self.dataset.newest_evidence) is None:
            return None
        newest = self._locate_reports(newest)
        is_screened = np.zeros((self.dataset.shape[0], len(self._diseases)), dtype=bool)
        screens = newest.loc[newest["screen"] & (newest["row"] >= 0), ["row", "column"]]
        is_screened[screens["row"], screens["column"]] = True
        is_saturated = is_screened.mean(axis=0) > MAX_SCREEN_SHARE
        return newest.assign(counts=~(newest["screen"] & is_saturated[newest["column"]]))

    @cached_property
    def _reports(self) -> pd.DataFrame:
        """A record for each report: the newest evidence, and the training pairs that it lacks."""
        dataset = self.dataset
        rows, columns = np.nonzero(dataset.associations)
        pairs = {"mirna": pd.Index(dataset.mirnas)[rows], "disease": self._diseases[columns]}
        tables = [pd.DataFrame(pairs)]
        if dataset.evidence is not None and "pmid" in dataset.evidence:
            tables.append(dataset.evidence[["mirna", "disease", "pmid"]])
        training = self._locate_reports(pd.concat(tables)).assign(
            source=dataset.release.name if dataset.release else dataset.name,
            screen=False,
            counts=True,
        )
        if (newest := self._newest) is not None:
            counted = newest.loc[newest["counts"], ["row", "column"]]
            training = pd.concat([newest, training.merge(counted, how="left_anti")])
        return training.reindex(columns=training.columns.union(["pmid", "year"]))

    def _locate_reports(self, reports: pd.DataFrame) -> pd.DataFrame:
        rows, columns = locate_pairs(reports, self.dataset.mirnas, self._diseases.tolist())
        return reports.assign(row=rows, column=columns)

    @cached_property
    def _subtypes(self) -> Mapping[int, list[int]]:
        """For each column, the indices in `_diseases` of its subtypes and synonyms."""
        own_terms, names = self.dataset.annotations.disease_terms, self._diseases.tolist()
        hierarchy = self.tree.numbers if self.tree else {}
        terms = [*own_terms, *(n if n in hierarchy else None for n in names[len(own_terms) :])]
        if self.tree:
            # "Carcinoma, Ovarian" has no term, and means what "ovarian cancer" means.
            find_term = self.tree.find_term
            terms = [
                term or find_term(re.sub(r"(?i)\bcarcinoma\b", "cancer", name))
                for name, term in zip(names, terms, strict=True)
            ]
        columns_by_key, columns_by_word = defaultdict(set), defaultdict(set)
        words = [set(map(_normalize_word, split_words(name))) for name in self.dataset.diseases]
        for column, name in enumerate(self.dataset.diseases):
            for key in (fold_name(name), fold_name(terms[column] or name)):
                columns_by_key[key or name].add(column)
            columns_by_word[max(words[column], key=len, default="")].add(column)
        subtypes = defaultdict(list)
        for source, (name, term) in enumerate(zip(names, terms, strict=True)):
            tree = self.tree if term in hierarchy else None
            ancestors = tree.get_ancestors(term) if tree and term else {}
            keys = map(fold_name, (name, term or name, *ancestors))
            columns = set().union(*(columns_by_key.get(key, ()) for key in keys))
            if not ancestors:
                # Outside the hierarchy, a name that has all words of another one is its subtype.
                own = _expand_words(name)
                candidates = (c for word in own for c in columns_by_word.get(word, ()))
                columns.update(c for c in candidates if words[c] <= own)
            for column in columns - {source}:
                subtypes[column].append(source)
        return dict(subtypes)


def _summarize_reports(own: list[Report], indirect: list[Report]) -> StatusRecord:
    """Return a pair's status and basis from its own reports and those of its subtypes."""
    is_known = any(report["counts"] for report in own)
    # A study of a subtype says more than a probable screen whose paper is not known.
    is_weak = all(report["screen"] and pd.isna(report["pmid"]) for report in own)
    is_implied = bool(indirect) and (is_weak or not is_known)
    pmids: dict[str, dict[int, None]] = {}
    for reports, key in ((indirect * is_implied, "disease"), (own, "source")):
        for report in reports:
            parts, has_pmid = [report[key]], pd.notna(report["pmid"])
            if not has_pmid and pd.notna(report["year"]):
                parts[key == "disease" :] = [f"{report['source']} by {report['year']:.0f}"]
            if report["screen"]:
                parts.append("a screen" if has_pmid else "probably a screen")
            cited = pmids.setdefault(", ".join(parts), {})
            if has_pmid:
                cited[int(report["pmid"])] = None
    basis = sorted(
        (Citation(n, tuple(ids)) for n, ids in pmids.items()), key=lambda c: -len(c.pmids)
    )
    return "implied" if is_implied else "known" if is_known else "candidate", tuple(basis)


def _normalize_word(word: str) -> str:
    return "neoplasm" if word.removesuffix("s") in _TUMOR_WORDS else word


def _expand_words(name: str) -> set[str]:
    """Return the words of `name` and the broader words that they imply; none if it is negated."""
    words = set(map(_normalize_word, split_words(name)))
    if any(word.endswith("carcinoma") for word in words):
        words |= {"carcinoma", "neoplasm"}
    return words if words.isdisjoint({"non", "not", "without"}) else set()
