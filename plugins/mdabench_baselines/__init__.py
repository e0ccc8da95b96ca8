"""Baseline predictors, which a method must outperform to be of use."""

from dataclasses import dataclass

import numpy as np

import mdabench


@dataclass(frozen=True)
class Degree(mdabench.Predictor):
    """The product of the miRNA's degree and the disease's degree.

    A degree of 0 counts as 0.5, so that the other side's degree ranks the pairs of a miRNA or a
    disease that has no training pair.
    """

    name = "degree"
    category = "baseline"
    reference = True
    files = ()
    cost = 0.0

    def predict(self, data: mdabench.TrainingData) -> mdabench.Matrix:
        degrees = (data.associations.sum(axis=axis).clip(min=0.5) for axis in (1, 0))
        return np.outer(*degrees)


@dataclass(frozen=True)
class Random(mdabench.Predictor):
    """Uniform random scores, whose expected auprc is the fraction of positives."""

    name = "random"
    category = "baseline"
    stochastic = True
    files = ()
    cost = 0.0

    def predict(self, data: mdabench.TrainingData) -> mdabench.Matrix:
        return data.rng.random(data.associations.shape)


@dataclass(frozen=True)
class SimilarityAverage(mdabench.Predictor):
    """The mean of two similarity-weighted averages: over the miRNAs and over the diseases."""

    name = "similarity-average"
    category = "baseline"
    files = ()
    cost = 0.01

    def predict(self, data: mdabench.TrainingData) -> mdabench.Matrix:
        mirnas, diseases = (
            mdabench.ratio(similarity, np.abs(similarity).sum(axis=1, keepdims=True))
            for similarity in (data.integrated_mirna_similarity, data.integrated_disease_similarity)
        )
        return (mirnas @ data.associations + data.associations @ diseases.T) / 2


@mdabench.hookimpl
def mdabench_predictors() -> list[type[mdabench.Predictor]]:
    """Return the baselines."""
    return [Degree, Random, SimilarityAverage]
