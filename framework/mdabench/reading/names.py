"""The names that a file is read against, and matching its names with a dataset's."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdabench.arrays import Indices
from mdabench.data.annotations import MirnaCatalog
from mdabench.data.dataset import Dataset
from mdabench.data.disease_tree import DiseaseTree
from mdabench.data.download import DataUnreachable
from mdabench.data.identity import match_diseases
from mdabench.data.names import (
    HUMAN,
    fold_name,
    get_mirna_key,
    normalize_case,
    standardize_mirna_name,
)
from mdabench.data.training import TrainingData
from mdabench.exceptions import find_similar_names
from mdabench.formatting import format_count, format_list, quote_text
from mdabench.reading.formats import read_grid
from mdabench.reading.headings import has_disease_keyword
from mdabench.reading.name_lists import NameList, load_name_list
from mdabench.reading.options import DISPLAY_NAMES, SIDES, ReadOptions, Side
from mdabench.registry import Plugins, Registry, as_registry

#: A file is rejected if a smaller fraction of its names matches the dataset.
MIN_MATCHED_FRACTION = 0.1
_MAX_LISTED_NAMES = 10

type CatalogLoader = Callable[[], MirnaCatalog | None]


class Vocabulary:
    """The names and orders by which a file's layout is inferred.

    Attributes:
        dataset_names: The dataset's names on each side; empty while the dataset is being read.
        name_lists: The lists that `mirna_names` and `disease_names` give.
        identifiers: For each of those lists, its names by number or ID.
        uncertain_headers: The sides whose list may start with an unrecognized heading.
        aliases: The table that `aliases` gives.
        first_index: The base of the numbered pairs that were last read.
        is_mirna_first: Whether their first column held the miRNAs.
        notes: Audit sentences on the name lists.
    """

    def __init__(
        self,
        options: ReadOptions,
        dataset: Dataset | TrainingData | None = None,
        plugins: Plugins = (),
    ) -> None:
        self._options, self._dataset, self._plugins = options, dataset, plugins
        mirnas, diseases = (dataset.mirnas, dataset.diseases) if dataset else ((), ())
        self.dataset_names: dict[Side, Sequence[str]] = {"mirna": mirnas, "disease": diseases}
        self._source_order = dataset.source_order if dataset else {}
        self._is_ordered = bool(dataset and (dataset.ordered or options.order))
        self._merges_names = getattr(options, "merge", True)
        self.name_lists: dict[Side, list[str]] = {}
        self.identifiers: dict[Side, dict[str, str]] = {"mirna": {}, "disease": {}}
        self.uncertain_headers: set[Side] = set()
        self.first_index: int | None = options.first_index
        self.is_mirna_first: bool | None = None
        self.notes: list[str] = []
        for side in SIDES:
            if (source := getattr(options, f"{side}_names")) is not None:
                self._add_name_list(side, load_name_list(source, side))
        self.aliases = _read_aliases(options.aliases)
        mirna_ids, disease_ids = (
            [k for k in self.identifiers[s] if not k.isdecimal()] for s in SIDES
        )
        self._mirnas = set(map(normalize_case, [*mirnas, *mirna_ids]))
        self._diseases = set(map(fold_name, [*diseases, *disease_ids]))
        self._mirnas |= {normalize_case(a) for a, n in self.aliases.items() if self._is_mirna(n)}
        self._diseases |= {fold_name(a) for a, n in self.aliases.items() if self.is_disease(n)}
        self.is_mirna = functools.cache(self._is_mirna)

    @functools.cached_property
    def registry(self) -> Registry:
        """The registry of `plugins`, which is built only if it is needed."""
        return as_registry(self._plugins)

    def load_catalog(self) -> MirnaCatalog | None:
        """Return miRBase, unless the option `mirbase` is false."""
        try:
            return self.registry.load_mirna_catalog() if self._options.mirbase else None
        except DataUnreachable as error:
            raise DataUnreachable(f"{error} To run without miRBase, set mirbase=false.") from error

    def load_tree(self) -> DiseaseTree | None:
        """Return MeSH if the dataset's diseases were annotated with it."""
        if isinstance(self._dataset, Dataset):
            has_terms = any(self._dataset.annotations.disease_terms)
        else:
            has_terms = bool(self._dataset and any(self._dataset.scope_notes))
        return self.registry.load_disease_tree() if has_terms else None

    def match_names(self, side: Side, names: Sequence[str]) -> NameMatches:
        """Match `names` with the dataset's, by all rules including disease synonyms."""

        def match_synonyms(unmatched: Sequence[str]) -> Indices:
            aliases = self._dataset.disease_aliases if self._dataset else {}
            return match_diseases(unmatched, self.dataset_names[side], self.load_tree(), aliases)

        known_names = self.dataset_names[side]
        return match_names(
            side, names, known_names, self.aliases, self.load_catalog, match_synonyms
        )

    def list_orders(self, side: Side, size: int) -> list[Sequence[str]]:
        """Return the orders that an unlabeled axis of `size` items may follow, the best first."""
        if side in self.name_lists:
            return [self.name_lists[side]]
        if not (order := self._source_order.get(side)):
            return [self.dataset_names[side]] if self._is_ordered else []
        if size > len(order) and all(map(str.isdecimal, order)):
            # Numbered pairs do not show the last numbers if those have no pair.
            order = [*order, *(str(int(order[-1]) + n + 1) for n in range(size - len(order)))]
        return [order, self.dataset_names[side]]

    def has_size(self, side: Side, size: int) -> bool:
        """Return whether an axis of `size` items fits the names of `side`."""
        orders = self.list_orders(side, 0) or [self.dataset_names[side]]
        return size in map(len, orders)

    def resolve_repeats(self, side: Side, names: list[str]) -> list[str]:
        """Append "_" to each repetition of a name, if the grid keeps repetitions apart."""
        unique_names: dict[str, None] = {}
        for name in names:
            while name in unique_names:
                name += "_"
            unique_names[name] = None
        is_unmerged = unique_names.keys() - set(names) <= set(self.dataset_names[side])
        return list(unique_names) if is_unmerged or not self._merges_names else names

    def _add_name_list(self, side: Side, name_list: NameList) -> None:
        names = [name or f"unnamed {n}" for n, name in enumerate(name_list.names, 1)]
        self.name_lists[side] = self.resolve_repeats(side, names)
        self.identifiers[side] = dict(
            zip(name_list.identifiers, self.name_lists[side], strict=False)
        )
        self.notes += name_list.notes
        if name_list.may_have_header and not self.dataset_names[side]:
            self.uncertain_headers.add(side)

    def is_disease(self, text: str) -> bool:
        """Return whether `text` is a disease of the dataset or an alias of one."""
        return fold_name(text) in self._diseases

    def get_predicate(self, side: Side) -> Callable[[str], bool]:
        """Return `is_mirna` or `is_disease`."""
        return self.is_mirna if side == "mirna" else self.is_disease

    def is_name(self, text: str) -> bool:
        """Return whether `text` is a miRNA or a disease."""
        return self.is_mirna(text) or self.is_disease(text)

    def is_disease_like(self, text: str) -> bool:
        """Return whether `text` is a disease, or is short and contains a disease keyword."""
        return self.is_disease(text) or has_disease_keyword(text)

    def _is_mirna(self, text: str) -> bool:
        return standardize_mirna_name(text) is not None or normalize_case(text) in self._mirnas


def _read_aliases(source: Any) -> dict[str, str]:
    if source is None or isinstance(source, Mapping):
        return {str(alias): str(name) for alias, name in (source or {}).items()}
    grid = read_grid(source, ReadOptions())
    if grid.width != 2:
        raise grid.build_error(
            "aliases must have two columns, the file's name and the dataset's; got "
            f"{grid.width}. Separate them with a tab."
        )
    aliases: dict[str, str] = {}
    for row in range(grid.height):
        alias, name = grid.get_row_texts(row)
        if alias and name and aliases.setdefault(alias, name) != name:
            problem = f"{quote_text(alias)} is already an alias of {quote_text(aliases[alias])}."
            raise grid.build_error(problem, row)
    return aliases


def apply_aliases(names: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    """Replace each name that is a key of `aliases`, exactly or ignoring case."""
    caseless = {normalize_case(alias): name for alias, name in aliases.items()}
    return [aliases.get(n) or caseless.get(normalize_case(n), n) if aliases else n for n in names]


def normalize_mirna_name(name: str) -> str:
    """Return miRBase's spelling of a miRNA name in lower case, or any other name in lower case."""
    return standardize_mirna_name(name) or normalize_case(name)


def get_name_key(side: Side, name: str) -> str:
    """Return the key that the spellings of a miRNA or a disease share."""
    return get_mirna_key(name) if side == "mirna" else fold_name(name)


def has_human_mirna(names: Iterable[str]) -> bool:
    """Return whether any name is a human miRNA, so that miRBase is worth loading."""
    return any((standardize_mirna_name(name) or "").startswith(HUMAN) for name in names)


def _normalize_punctuation(name: str) -> str:
    """Unlike `fold_name`, distinguish the duplicate columns "Name" and "Name_"."""
    return re.sub(r"[^\w+]+|_", " ", normalize_case(name))


_MATCH_RULES: dict[Side, list[tuple[str, Callable[[str], str]]]] = {
    "mirna": [("spelling", normalize_mirna_name), ("locus or arm", get_mirna_key)],
    "disease": [("spelling", _normalize_punctuation), ("spelling", fold_name)],
}


@dataclass(frozen=True, eq=False)
class NameMatches:
    """The result of `match_names`.

    Attributes:
        positions: Each name's index in the dataset, or -1.
        levels: 0 for an exact name or an alias, and higher for each less exact rule.
        notes: Audit sentences on inexact matches and unmatched names.
    """

    positions: Indices
    levels: Indices
    notes: list[str]


def match_names(
    side: Side,
    names: Sequence[str],
    dataset_names: Sequence[str],
    aliases: Mapping[str, str],
    catalog: CatalogLoader,
    match_synonyms: Callable[[Sequence[str]], Indices] | None = None,
) -> NameMatches:
    """Match names with a dataset's by successively less exact rules.

    A name matches only if its key identifies one dataset name. Similar names are suggested in
    the notes and never matched.

    Args:
        side: "mirna" or "disease".
        names: The names to match.
        dataset_names: The dataset's names on that side.
        aliases: Replacements that are applied to `names` first.
        catalog: Loader of miRBase; called only if a human miRNA is otherwise unmatched.
        match_synonyms: Function that returns the index, or -1, of otherwise unmatched diseases.

    Returns:
        The index and the match level of each name, and notes for the audit.

    Raises:
        DataUnreachable: If miRBase is needed and cannot be downloaded.
    """
    resolved_names = apply_aliases(names, aliases)
    positions, levels = np.full(len(names), -1), np.zeros(len(names), dtype=np.int8)
    changes_by_rule: dict[str, list[str]] = {}
    notes = []

    def apply_rule(level: int, rule: str, get_key: Callable[[str], str]) -> None:
        if not (pending := np.flatnonzero(positions < 0).tolist()):
            return
        indices: dict[str, int] = {}
        for position, key in enumerate(map(get_key, dataset_names)):
            indices[key] = -1 if key in indices or not key else position
        for index in pending:
            if (position := indices.get(get_key(resolved_names[index]), -1)) >= 0:
                positions[index], levels[index] = position, level
                if names[index] != dataset_names[position]:
                    change = f"{quote_text(names[index])} is {quote_text(dataset_names[position])}"
                    changes_by_rule.setdefault(rule, []).append(change)

    for level, (rule, get_key) in enumerate([("the alias table", str), *_MATCH_RULES[side]]):
        apply_rule(level, rule, get_key)
    unmatched = [resolved_names[index] for index in np.flatnonzero(positions < 0).tolist()]
    if side == "mirna" and has_human_mirna(unmatched) and has_human_mirna(dataset_names):
        if mirbase := catalog():
            apply_rule(3, "a former miRBase name", mirbase.get_current_name)
    elif side == "disease" and unmatched and match_synonyms:
        indices = zip(unmatched, match_synonyms(unmatched).tolist(), strict=True)
        synonyms = {name: dataset_names[index] for name, index in indices if index >= 0}
        apply_rule(3, "a synonym", lambda name: synonyms.get(name, name))
    noun = f"{DISPLAY_NAMES[side]} name"
    for rule, changes in changes_by_rule.items():
        count = format_count(len(changes), noun)
        notes.append(f"Matched {count} by {rule}: {format_list(changes, 2)}.")
    if unmatched := [names[index] for index in np.flatnonzero(positions < 0).tolist()]:
        unused = sorted(set(dataset_names) - {dataset_names[p] for p in positions if p >= 0})
        listed = [_format_unmatched(side, n, unused) for n in unmatched[:_MAX_LISTED_NAMES]]
        listing = format_list(listed + unmatched[_MAX_LISTED_NAMES:], _MAX_LISTED_NAMES)
        notes.append(f"{format_count(len(unmatched), 'unmatched ' + noun)}: {listing}.")
    return NameMatches(positions, levels, notes)


def _format_unmatched(side: Side, name: str, unused: Sequence[str]) -> str:
    """Quote a name with suggestions. miRNAs with similar numbers are unrelated."""
    if side == "mirna" and standardize_mirna_name(name):
        family = get_mirna_key(name).rstrip("abcdefgh")
        similar = [other for other in unused if get_mirna_key(other).rstrip("abcdefgh") == family]
    else:
        similar = find_similar_names(name, unused, limit=2)
    suggestions = " or ".join(map(quote_text, similar[:2]))
    return quote_text(name) + (f" (similar to {suggestions})" if similar else "")
