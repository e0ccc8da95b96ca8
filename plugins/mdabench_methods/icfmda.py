"""ICFMDA: improved collaborative filtering."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, ratio


@dataclass(frozen=True)
class ICFMDA(Predictor):
    """Collaborative filtering in which neighbors are weighted by similarity and significance.

    Reproduces the scores that its authors published. Departure: a matrix that sums to 0, such as
    the significance when no two miRNAs share a disease, is not divided by its sum.
    """

    name = "icfmda"
    citation = "Jiang et al. 2018, Neuroinformatics 16:363"
    category = "machine learning"
    fidelity = "verified"
    files = ()
    cost = 0.03

    def predict(self, data: TrainingData) -> Matrix:
        by_mirna = _filter_profiles(data.associations, data.mirna_similarity)
        by_disease = _filter_profiles(data.associations.T, data.disease_similarity)
        return by_mirna + by_disease.T


def _filter_profiles(profiles: Matrix, similarity: Matrix) -> Matrix:
    significance = _compute_significance(profiles)
    weights = ratio(similarity, similarity.sum()) + ratio(significance, significance.sum())
    return weights @ profiles


def _compute_significance(profiles: Matrix) -> Matrix:
    """Weight row b for row a: up by rare shared columns, and down by the other columns of b."""
    degrees = profiles.sum(axis=1)
    shared = profiles @ profiles.T
    shared_by_rarity = ratio(profiles, profiles.sum(axis=0)) @ profiles.T
    np.fill_diagonal(shared_by_rarity, 0)
    return ratio(shared_by_rarity, degrees[:, None] * (degrees - shared + 1))
