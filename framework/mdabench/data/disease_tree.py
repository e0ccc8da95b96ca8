"""A hierarchy of diseases, such as MeSH: term lookup and semantic similarity."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
lazy from scipy import sparse

from mdabench.arrays import ratio
from mdabench.data.names import fold_name, split_words
from mdabench.similarity import Similarity

#: The weight of an ancestor in model 1, for each step of distance.
DECAY = 0.5

_TUMOR_WORDS = re.compile(r"(?i)\b(cancer|tumou?r)s?\b")
_BRACKETED_SUFFIX = re.compile(r"(?P<body>[^()\[\]]+)[(\[](?P<suffix>[^()\[\]]+)[)\]]")
# The letter that American spelling omits: leukaemia, oesophagus, tumour.
_BRITISH_LETTER = re.compile(r"[ao](?=e[a-z]{2})|(?<=tumo)u")


def _get_word_key(name: str) -> str:
    """Return the sorted singular words of `name`, each followed by a space."""
    words = (_BRITISH_LETTER.sub("", word) for word in split_words(name))
    singular = (word.removesuffix("s") if len(word) > 4 else word for word in words)
    return "".join(sorted(f"{word} " for word in singular if word not in ("of", "the")))


@dataclass(frozen=True, eq=False)
class DiseaseTree:
    """A hierarchy of diseases, such as MeSH.

    Attributes:
        numbers: Each term's tree numbers. "C04.588" is a child of "C04".
        terms: The term of each tree number.
        entry_terms: The synonyms and abbreviations of each term that has any.
        scope_notes: The definition of each term that has one.
        lncrnas: The lncRNAs that are associated with each disease, by any of its names.
        descriptors: The term of each descriptor ID, such as D001943.
        corrections: The right term for each known wrong annotation, keyed by the disease's name
            and the wrong term, both after `fold_name`.
    """

    numbers: Mapping[str, Sequence[str]]
    terms: Mapping[str, str]
    entry_terms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    scope_notes: Mapping[str, str] = field(default_factory=dict)
    lncrnas: Mapping[str, Sequence[str]] = field(default_factory=dict)
    descriptors: Mapping[str, str] = field(default_factory=dict)
    corrections: Mapping[tuple[str, str], str] = field(default_factory=dict)

    @classmethod
    def from_numbers(cls, entries: Iterable[tuple[str, str]]) -> DiseaseTree:
        """Build a tree from (term, tree number) pairs.

        Args:
            entries: The pairs. A term may have several numbers.
        """
        numbers = defaultdict(list)
        terms = {}
        for term, number in entries:
            numbers[term].append(number)
            terms[number] = term
        return cls(dict(numbers), terms)

    def find_terms(self, name: str) -> list[str]:
        """Return every term that `name` may denote.

        Case, punctuation, word order, plurals, possessives and British spellings are ignored, as
        is a trailing abbreviation in parentheses or "[unspecific]". If nothing matches, "cancer"
        and "tumor" are tried as "neoplasms".

        Args:
            name: A heading, an entry term or an abbreviation.
        """
        terms = (
            self.index.get(fold_name(name))
            or self.index.get(_get_word_key(name))
            or self.index.get(_get_word_key(_TUMOR_WORDS.sub("neoplasms", name)))
        )
        if terms:
            return list(terms)
        body = self._strip_suffix(name)
        return [] if body == name else self.find_terms(body)

    def find_term(self, name: str) -> str | None:
        """Return the term that `name` denotes, or None if there is none or several.

        Args:
            name: A name, as for `find_terms`.
        """
        terms = self.find_terms(name)
        return terms[0] if len(terms) == 1 else None

    def resolve_declared_term(self, name: str, value: str) -> str:
        """Return the term for a disease that a table annotates with `value`.

        Args:
            name: The disease's name in the table.
            value: A heading, an entry term, a tree number or a descriptor ID.

        Returns:
            The correction of a known error; else the term of `value`; else that of `name`; else
            `value` itself.
        """
        value = value.strip()
        return (
            self.corrections.get((fold_name(name), fold_name(value)))
            or self.terms.get(value)
            or self.descriptors.get(value.upper().removeprefix("MESH:"))
            or self.find_term(value)
            or self.find_term(name)
            or value
        )

    @cached_property
    def index(self) -> Mapping[str, Sequence[str]]:
        """The terms by normalized name. A heading takes precedence over entry terms."""
        synonyms, headings = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for term in self.numbers:
            for target, names in ((headings, [term]), (synonyms, self.entry_terms.get(term, ()))):
                for name in names:
                    target[fold_name(name)].add(term)
                    target[_get_word_key(name)].add(term)
        return {key: tuple(sorted(terms)) for key, terms in (synonyms | headings).items() if key}

    def _strip_suffix(self, name: str) -> str:
        """Remove a trailing bracket that repeats the name. One that names a subtype stays."""
        if not (match := _BRACKETED_SUFFIX.fullmatch(name.strip())):
            return name
        body, suffix = match["body"], fold_name(match["suffix"])
        initials = {word[0] for word in split_words(body)}
        is_abbreviation = (
            " " not in match["suffix"]
            and not match["suffix"].islower()
            and suffix[:1] in initials
            and set(suffix) <= set(fold_name(body))
        )
        if is_abbreviation or suffix in ("unspecific", "unspecified"):
            return body
        return body if set(self.find_terms(match["suffix"])) & set(self.find_terms(body)) else name

    def get_ancestors(self, term: str) -> dict[str, int]:
        """Return `term` and each of its ancestors, with the shortest distance to it.

        Args:
            term: A term of the tree.
        """
        distances: dict[str, int] = {}
        for number in self.numbers[term]:
            steps = number.split(".")
            for distance in range(len(steps)):
                if ancestor := self.terms.get(".".join(steps[: len(steps) - distance])):
                    distances[ancestor] = min(distance, distances.get(ancestor, distance))
        return distances

    def get_descendants(self, term: str) -> set[str]:
        """Return the terms below `term`, at any depth.

        Args:
            term: A term of the tree.
        """
        prefixes = tuple(f"{number}." for number in self.numbers[term])
        return {other for number, other in self.terms.items() if number.startswith(prefixes)}

    def similarities(self, terms: Sequence[str | None]) -> tuple[Similarity, Similarity]:
        """Compute semantic models 1 and 2.

        Args:
            terms: Each disease's term. A disease with None is masked.
        """
        lineages = [self.get_ancestors(term) if term else {} for term in terms]
        indices: dict[str, int] = {}
        columns = np.array(
            [indices.setdefault(term, len(indices)) for lineage in lineages for term in lineage],
            dtype=int,
        )
        distances = np.array([distance for lineage in lineages for distance in lineage.values()])
        starts = np.cumsum([0, *map(len, lineages)])
        has_term, by_distance, by_rarity = (
            sparse.csr_array((weights, columns, starts), (len(terms), len(indices)))
            for weights in (
                np.ones(len(columns)),
                DECAY**distances,
                -np.log(np.bincount(columns)[columns] / len(terms)),
            )
        )
        absent = np.array([term is None for term in terms])
        models = []
        for name, contributions in (("mesh1", by_distance), ("mesh2", by_rarity)):
            one_way, totals = (contributions @ has_term.T).toarray(), contributions.sum(axis=1)
            values = ratio(one_way + one_way.T, totals[:, None] + totals)
            values[absent] = values[:, absent] = np.nan
            np.fill_diagonal(values, 1.0)
            models.append(Similarity.of(values, name))
        return models[0], models[1]
