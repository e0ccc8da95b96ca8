"""A request for candidates, and the training data that answers it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mdabench.arrays import Mask
from mdabench.data.dataset import Dataset, LabelSet, locate_pairs, twin_groups
from mdabench.data.disease_tree import DiseaseTree
from mdabench.exceptions import MdabenchError
from mdabench.prediction.status import Knowledge
from mdabench.resolver import MirnaMatch
from mdabench.similarity import Similarity

MIRNA_AXIS, DISEASE_AXIS = 0, 1


@dataclass(frozen=True, eq=False)
class Query:
    """The candidates of one disease, of some miRNAs, or of the whole dataset."""

    dataset: Dataset
    tree: DiseaseTree | None = None
    #: The subjects' axis and their indices on that axis. None asks for every pair.
    axis: int | None = None
    indices: Sequence[int] = ()
    #: The miRNAs that the user named, including those without a match.
    mirnas: Sequence[MirnaMatch] = ()
    #: Whether every pair outside the training data is a candidate, as in the papers.
    include_implied: bool = True
    #: The known pairs that were removed from `dataset`.
    removed_pairs: Mask | None = None
    notes: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        """The name of the subject, or the number of miRNAs if there are several."""
        if len(self.indices) > 1:
            return f"{len(self.indices):,} miRNAs"
        return (self.dataset.diseases if self.axis else self.dataset.mirnas)[self.indices[0]]

    @property
    def is_unseen(self) -> bool:
        """Whether the data has never had a pair of the subject."""
        if self.axis is None or self.removed_pairs is not None:
            return False
        return not (self.dataset.associations & self.scope).any()

    @cached_property
    def scope(self) -> Mask:
        """The pairs of the subjects, known or not."""
        shape = self.dataset.shape
        if self.axis is None:
            return np.ones(shape, dtype=bool)
        axis_indices = np.indices(shape, sparse=True)[self.axis]
        return np.broadcast_to(np.isin(axis_indices, self.indices), shape)

    @cached_property
    def knowledge(self) -> Knowledge:
        return Knowledge(self.dataset, self.tree)

    @cached_property
    def candidates(self) -> Mask:
        return self.scope & (
            ~self.dataset.associations if self.include_implied else self.knowledge.new
        )

    def select_candidates_at(self, dataset: Dataset) -> Mask:
        """Return the pairs that such a list could hold when `dataset` was the newest data."""
        if self.include_implied:
            return ~dataset.associations
        return self.knowledge.select_new_pairs(dataset.associations)


def select_disease(query: Query, disease: str) -> Query:
    """Return the query for a column of the dataset, or for a term of the tree that it lacks."""
    dataset, notes = query.dataset, query.notes
    if query.tree is not None and disease not in dataset.diseases:
        notes += (
            f"{dataset.name} has no miRNA for {disease}; MeSH relates it to the other diseases.",
        )
        dataset = _add_disease(dataset, disease, query.tree)
    indices = [dataset.diseases.index(disease)]
    return replace(query, dataset=dataset, axis=DISEASE_AXIS, indices=indices, notes=notes)


def remove_known_pairs(query: Query) -> Query:
    """Remove the subjects' pairs from training, and list them as one more confirming database."""
    dataset, is_disease, is_subject = query.dataset, query.axis == DISEASE_AXIS, query.scope
    if is_disease:
        groups = twin_groups(dataset.diseases)
        is_subject = np.isin(groups, groups[query.indices])
    removed = dataset.associations & is_subject
    if not removed.any():
        return query
    if (removed == dataset.associations).all():
        raise MdabenchError(f"Forgetting {query.subject} would leave nothing to train on.")
    positives = is_subject & removed.any(axis=1, keepdims=True) if is_disease else removed
    evidence = dataset.evidence
    if evidence is not None:
        is_removed = removed[locate_pairs(evidence, dataset.mirnas, dataset.diseases)]
        evidence = evidence[~is_removed].reset_index(drop=True)
    source = dataset.release.name if dataset.release else dataset.name
    reduced = replace(
        dataset,
        associations=dataset.associations & ~removed,
        evidence=evidence,
        newest_evidence=None,
        confirmations={**dataset.confirmations, source: positives},
    )
    note = f"The {removed.sum():,} known pairs of {query.subject} were removed before the fit."
    return replace(query, dataset=reduced, removed_pairs=positives, notes=(*query.notes, note))


def _add_disease(dataset: Dataset, term: str, tree: DiseaseTree) -> Dataset:
    """Append an empty column, with its similarities to the other diseases from `tree`."""

    def add_column(pairs: Mask) -> Mask:
        return np.pad(pairs, ((0, 0), (0, 1)))

    def extend_similarity(original: Similarity, computed: Similarity) -> Similarity:
        values, mask = computed.values.copy(), computed.mask.copy()
        values[:-1, :-1], mask[:-1, :-1] = original.values, original.mask
        return replace(original, values=values, mask=mask)

    annotations = dataset.annotations
    terms = (*annotations.disease_terms, term)
    computed = tree.similarities([name if name in tree.numbers else None for name in terms])
    similarities = tuple(map(extend_similarity, annotations.disease_similarities, computed))
    return replace(
        dataset,
        diseases=(*dataset.diseases, term),
        associations=add_column(dataset.associations),
        labels={
            name: LabelSet(add_column(old.positives), add_column(old.candidates), old.description)
            for name, old in dataset.labels.items()
        },
        annotations=replace(annotations, disease_terms=terms, disease_similarities=similarities),
        confirmations={name: add_column(pairs) for name, pairs in dataset.confirmations.items()},
        features={name: f for name, f in dataset.features.items() if f.side == "mirna"},
    )
