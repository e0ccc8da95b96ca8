"""Resolution of a name that a user types to one disease or miRNA.

A near miss is suggested and never taken, and an ambiguous name lists its meanings.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

lazy from rapidfuzz import fuzz

from mdabench.data.annotations import MirnaCatalog, MirnaRecord
from mdabench.data.dataset import Dataset
from mdabench.data.disease_tree import DiseaseTree
from mdabench.data.identity import match_mirnas
from mdabench.data.names import fold_name, get_mirna_key, split_words, standardize_mirna_name
from mdabench.exceptions import MdabenchError, find_similar_names

#: Equivalent in a search only, since they do not name one disease.
_CANCER_WORDS = ("cancer", "carcinoma", "neoplasm", "tumor", "tumour")
_STOP_WORDS = ("of", "the", "in", "and")
#: The least similarity, out of 100, of a word and its misspelling.
_MIN_SPELLING_SIMILARITY = 80


class MirnaMatch(NamedTuple):
    """A typed name, the miRNA that it denotes, and that miRNA's row; -1 and a reason for none."""

    text: str
    mirna: str
    row: int = -1
    reason: str = ""


@dataclass(frozen=True, eq=False)
class NameResolver:
    """The names of a grid and their synonyms.

    Attributes:
        mirnas: The row names.
        diseases: The column names.
        disease_aliases: The other names of each disease.
        disease_terms: Each disease's term in `tree`, or None.
        mirna_records: Each miRNA's record, with its mature names.
        tree: The disease hierarchy. Its terms resolve even if the grid lacks them.
        catalog: The source of former miRNA names.
    """

    mirnas: Sequence[str]
    diseases: Sequence[str]
    disease_aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    disease_terms: Sequence[str | None] = ()
    mirna_records: Sequence[MirnaRecord] = ()
    tree: DiseaseTree | None = None
    catalog: MirnaCatalog | None = None

    @classmethod
    def from_dataset(
        cls, dataset: Dataset, tree: DiseaseTree | None, catalog: MirnaCatalog | None
    ) -> Self:
        """Return the resolver of `dataset`."""
        annotations = dataset.annotations
        return cls(
            dataset.mirnas,
            dataset.diseases,
            dataset.disease_aliases,
            annotations.disease_terms,
            annotations.mirna_records,
            tree,
            catalog,
        )

    def resolve_disease(self, name: str) -> str:
        """Return the disease of the grid, or else the term of the tree, that `name` denotes.

        Raises:
            MdabenchError: If `name` is unknown or ambiguous.
        """
        if name.strip() in self.diseases:
            return name.strip()
        matches = _build_index(self.diseases, {}).find_terms(name)
        if not matches:
            terms = self.tree.find_terms(name) if self.tree else []
            matches = [self._diseases_by_term.get(term, term) for term in terms]
            if len(matches) < 2 and set(matches).isdisjoint(self.diseases):
                aliases = _build_index(self.diseases, self.disease_aliases)
                matches = aliases.find_terms(name) or matches
        # Twin columns are one disease, and the shorter name is the plain one.
        if len(set(map(fold_name, matches))) == 1:
            return min(matches, key=len)
        if matches:
            raise MdabenchError(f"'{name}' may stand for {_join_names(matches)}. Name one of them.")
        similar = list(self.search_diseases(name))[:3] or find_similar_names(name, self.diseases)
        suggestion = f" Did you mean {_join_names(similar)}?" * bool(similar)
        raise MdabenchError(
            f"Unknown disease '{name}'.{suggestion} Search with `mdabench diseases WORD [DATASET]`."
        )

    def match_mirnas(self, names: Sequence[str], allow_families: bool = False) -> list[MirnaMatch]:
        """Match short, mature and former names. A family label matches only if it is allowed."""
        rows = match_mirnas(names, self.mirnas, self.catalog).tolist()
        return [
            self._build_match(name, row, allow_families)
            for name, row in zip(names, rows, strict=True)
        ]

    def search_diseases(
        self, query: str, degrees: Mapping[str, int] | None = None
    ) -> dict[str, str]:
        """Find the diseases that have every word of `query`, or its start, in one of their names.

        Returns:
            The matching alias of each disease, or "" if its own name matches. Whole names come
            first, then the highest `degrees`. Near spellings are tried if nothing matches.
        """
        terms = [word for word in split_words(query) if word not in _STOP_WORDS]
        terms = terms or split_words(query)
        spellings = [
            (split_words(alias or disease), alias, disease)
            for disease, aliases in self._collect_aliases(with_tree=True).items()
            for alias in ("", *aliases)
        ]
        vocabulary = {word for words, _, _ in spellings for word in words}
        for match in (_match_prefix, _match_misspelling):
            accepted = [set(filter(functools.partial(match, term), vocabulary)) for term in terms]
            matches = [
                s for s in spellings if terms and not any(a.isdisjoint(s[0]) for a in accepted)
            ]
            if matches:
                break
        counts = degrees or dict.fromkeys(self.diseases, 1)
        matches.sort(
            key=lambda s: (s[0] != terms, len(s[0]) > len(terms), -counts.get(s[2], 0), len(s[0]))
        )
        has_own_name = {disease for _, alias, disease in matches if not alias}
        results: dict[str, str] = {}
        for _, alias, disease in matches:
            results.setdefault(disease, "" if disease in has_own_name else alias)
        return results

    def export_aliases(self) -> dict[str, dict[str, list[str]]]:
        """Return the other names of each disease and miRNA, for a search without the references.

        Returns:
            For "disease" and "mirna", the aliases of each name that has any. Those of "disease"
            can serve as `disease_aliases`. Aliases that only reorder words are omitted.
        """
        diseases = {}
        for disease, aliases in self._collect_aliases(with_tree=False).items():
            cancer = re.sub(r"(?i)\bneoplasms?\b", "Cancer", disease)
            distinct = {tuple(split_words(name)): name for name in (cancer, *aliases, disease)}
            diseases[disease] = [name for name in distinct.values() if name != disease]
        mirnas: dict[str, list[str]] = defaultdict(list)
        for mirna, record in zip(self.mirnas, self.mirna_records, strict=False):
            mirnas[mirna] += record.mature_names
        for match in self.match_mirnas(list(self.catalog.renamed if self.catalog else ())):
            if match.row >= 0 and match.text != match.mirna:
                mirnas[match.mirna].append(match.text)
        return {
            side: {name: aliases for name, aliases in table.items() if aliases}
            for side, table in (("disease", diseases), ("mirna", mirnas))
        }

    @cached_property
    def _diseases_by_term(self) -> dict[str, str]:
        """The grid's disease for each term: that of the same name, or else the shortest."""
        pairs = [(t, d) for t, d in zip(self.disease_terms, self.diseases, strict=False) if t]
        return dict(sorted(pairs, key=lambda p: (fold_name(p[0]) == fold_name(p[1]), -len(p[1]))))

    @cached_property
    def _mirnas_by_mature_name(self) -> dict[str | None, set[str]]:
        mirnas: dict[str | None, set[str]] = defaultdict(set)
        for mirna, record in zip(self.mirnas, self.mirna_records, strict=False):
            for mature_name in record.mature_names:
                mirnas[standardize_mirna_name(mature_name) or mature_name].add(mirna)
        return dict(mirnas)

    def _collect_aliases(self, with_tree: bool) -> dict[str, list[str]]:
        aliases = {name: list(self.disease_aliases.get(name, ())) for name in self.diseases}
        entry_terms = self.tree.entry_terms if self.tree else {}
        for disease, term in zip(self.diseases, self.disease_terms, strict=False):
            if term:
                aliases[disease] += [term, *entry_terms.get(term, ())]
        for term in self.tree.numbers if self.tree and with_tree else ():
            if term not in self._diseases_by_term:
                aliases.setdefault(term, list(entry_terms.get(term, ())))
        return aliases

    def _build_match(self, text: str, row: int, allow_families: bool) -> MirnaMatch:
        stem = self.catalog.get_current_name(text) if self.catalog else get_mirna_key(text)
        meanings = list(self.catalog.get_family_members(text) if self.catalog else ())
        if row >= 0 and (allow_families or not meanings):
            return MirnaMatch(text, self.mirnas[row], row)
        if not meanings:
            meanings = sorted(self._mirnas_by_mature_name.get(standardize_mirna_name(text), ()))
            if len(meanings) == 1:
                return MirnaMatch(text, meanings[0], self.mirnas.index(meanings[0]))
        is_cataloged = self.catalog is not None and stem in self.catalog.records
        if not meanings and not is_cataloged:
            # Similar names are unrelated miRNAs, but a name without its letter stands for several.
            lettered = re.compile(f"{re.escape(stem)}[a-z]*")
            meanings = [name for name in self.mirnas if lettered.fullmatch(get_mirna_key(name))]
        if meanings:
            return MirnaMatch(text, "", reason=f"may stand for {_join_names(meanings)}")
        if is_cataloged:
            return MirnaMatch(text, stem, reason="in miRBase, but without a pair in the dataset")
        return MirnaMatch(text, "", reason="not a miRNA of the dataset")


def _build_index(diseases: Iterable[str], aliases: Mapping[str, Sequence[str]]) -> DiseaseTree:
    """Return a flat tree, which matches the names of a grid by the same rules as MeSH's."""
    return DiseaseTree(dict.fromkeys(diseases, ()), {}, aliases)


def _match_prefix(term: str, word: str) -> bool:
    if term.removesuffix("s") in _CANCER_WORDS and word.startswith(_CANCER_WORDS):
        return True
    return word.startswith(term) or term == f"{word}s"


def _match_misspelling(term: str, word: str) -> bool:
    synonyms = _CANCER_WORDS if word.startswith(_CANCER_WORDS) else ()
    similarity = max(fuzz.ratio(term, other) for other in (word, *synonyms))
    return _match_prefix(term, word) or similarity >= _MIN_SPELLING_SIMILARITY


def _join_names(names: Iterable[str]) -> str:
    return " or ".join(f"'{name}'" for name in names)
