"""Reference data on miRNAs and diseases, apart from their associations."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from mdabench.arrays import Indices
from mdabench.data.disease_tree import DiseaseTree
from mdabench.data.names import fold_name, get_mirna_key
from mdabench.similarity import Similarity


@dataclass(frozen=True)
class MirnaRecord:
    """The reference data of one miRNA.

    Attributes:
        sequence: The mature sequence of the guide strand.
        family: The name of its family.
        cluster: The name of its genomic cluster.
        mature_names: The names of its mature products.
        family_members: For a family label such as hsa-mir-29, the miRNAs that it may stand for;
            empty for a miRNA.
    """

    sequence: str | None = None
    family: str | None = None
    cluster: str | None = None
    mature_names: tuple[str, ...] = ()
    family_members: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class LncrnaLinks:
    """The lncRNAs that interact with each miRNA, and that are associated with each disease.

    Attributes:
        by_mirna: The lncRNAs of each miRNA that has any.
        by_disease: The lncRNAs of each disease that has any.
    """

    by_mirna: Mapping[str, Sequence[str]] = field(default_factory=dict)
    by_disease: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def lncrnas(self) -> tuple[str, ...]:
        """All linked lncRNAs, sorted."""
        return tuple(sorted(set[str]().union(*self.by_mirna.values(), *self.by_disease.values())))


@dataclass(frozen=True, eq=False)
class MirnaCatalog:
    """The records and former names of miRNAs, as in miRBase.

    Attributes:
        records: The records, by `mirna_stem` of the current name or of a family label.
        renamed: The current stem for each stem that is no longer in use.
        lncrnas: The lncRNAs that interact with each miRNA, by any of its names.
    """

    records: Mapping[str, MirnaRecord]
    renamed: Mapping[str, str] = field(default_factory=dict)
    lncrnas: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def get_current_name(self, name: str) -> str:
        """Return the current stem of a miRNA.

        Args:
            name: A current or former name, with or without locus and arm.
        """
        stem = get_mirna_key(name)
        return self.renamed.get(stem, stem)

    def get_family_members(self, name: str) -> tuple[str, ...]:
        """Return the miRNAs that a family label may stand for; nothing for any other name.

        Args:
            name: A name in any spelling, such as miR-29.
        """
        return self.records.get(self.get_current_name(name), MirnaRecord()).family_members


@dataclass(frozen=True, eq=False)
class Annotations:
    """The reference data of a dataset. A tuple is in the dataset's order, or empty.

    Attributes:
        disease_similarities: Semantic models 1 and 2, or one matrix that stands for both.
        disease_terms: Each disease's term in the hierarchy, or None.
        mirna_records: Each miRNA's record.
        lncrna_links: The lncRNAs of the dataset's miRNAs and diseases.
        scope_notes: The definition of each disease that has one.
    """

    disease_similarities: tuple[Similarity, ...] = ()
    disease_terms: tuple[str | None, ...] = ()
    mirna_records: tuple[MirnaRecord, ...] = ()
    lncrna_links: LncrnaLinks = field(default_factory=LncrnaLinks)
    scope_notes: Mapping[str, str] = field(default_factory=dict)

    def reorder(self, rows: Indices, columns: Indices) -> Annotations:
        """Return the annotations of a permuted grid.

        Args:
            rows: The current index of each miRNA of the result.
            columns: The current index of each disease of the result.
        """
        return replace(
            self,
            disease_similarities=tuple(model.take(columns) for model in self.disease_similarities),
            disease_terms=self.disease_terms and tuple(self.disease_terms[c] for c in columns),
            mirna_records=self.mirna_records and tuple(self.mirna_records[row] for row in rows),
        )


def annotate(
    mirnas: Sequence[str],
    diseases: Sequence[str],
    catalog: MirnaCatalog | None = None,
    tree: DiseaseTree | None = None,
    mesh_names: Mapping[str, str] | None = None,
) -> Annotations:
    """Return miRNA records, disease similarities and lncRNA links for `mirnas` and `diseases`.

    Args:
        mirnas: The row names.
        diseases: The column names.
        catalog: The source of miRNA records; without it there are none.
        tree: The disease hierarchy; without it there are no disease similarities.
        mesh_names: The term of each disease that is not to be looked up by its own name.
    """
    annotations = Annotations()
    by_mirna: Mapping[str, Sequence[str]] = {}
    by_disease: Mapping[str, Sequence[str]] = {}
    if catalog:
        stems = [catalog.get_current_name(name) for name in mirnas]
        records = tuple(catalog.records.get(stem, MirnaRecord()) for stem in stems)
        annotations = replace(annotations, mirna_records=records)
        by_mirna = _match_links(catalog.lncrnas, mirnas, stems, catalog.get_current_name)
    if tree:
        terms = tuple(tree.find_term((mesh_names or {}).get(name, name)) for name in diseases)
        annotations = replace(
            annotations,
            disease_similarities=tree.similarities(terms) if any(terms) else (),
            disease_terms=terms,
            scope_notes={
                name: tree.scope_notes[term]
                for name, term in zip(diseases, terms, strict=True)
                if term and term in tree.scope_notes
            },
        )
        keys = [term or fold_name(name) for name, term in zip(diseases, terms, strict=True)]
        by_disease = _match_links(
            tree.lncrnas, diseases, keys, lambda name: tree.find_term(name) or fold_name(name)
        )
    return replace(annotations, lncrna_links=LncrnaLinks(by_mirna, by_disease))


def _match_links(
    links: Mapping[str, Sequence[str]],
    names: Sequence[str],
    keys: Sequence[str],
    get_key: Callable[[str], str],
) -> dict[str, list[str]]:
    """Assign each entry of `links` to its exact name or, failing that, to the names of its key."""
    names_by_key = defaultdict(list)
    for name, key in zip(names, keys, strict=True):
        names_by_key[key].append(name)
    matched = defaultdict[str, set[str]](set)
    for source, lncrnas in links.items():
        for name in [source] if source in names else names_by_key[get_key(source)]:
            matched[name].update(lncrnas)
    return {name: sorted(lncrnas) for name, lncrnas in matched.items()}
