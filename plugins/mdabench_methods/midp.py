"""MIDP: a random walk with restart that leaves known miRNAs more often than unknown ones.

Xuan et al. 2015, Bioinformatics 31:1805. A reconstruction from a third party's code and from the
summary in the MDHGI paper. It omits the paper's extension to diseases without a known miRNA, which
score 0. Negative similarities count as 0.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import normalize_columns, remove_self_loops

_TOLERANCE = 1e-10


@dataclass(frozen=True)
class MIDP(Predictor):
    """A walk on the miRNA similarity for each disease.

    Attributes:
        known_continuation: The probability that the walk continues from a known miRNA.
        unknown_continuation: The probability that it continues from any other miRNA.
    """

    name = "midp"
    citation = "Xuan et al. 2015, Bioinformatics 31:1805"
    category = "network"
    fidelity = "reconstruction"
    within_disease = True
    files = ()
    cost = 0.06

    known_continuation: float = 0.4
    unknown_continuation: float = 0.1

    def __post_init__(self) -> None:
        for probability in ("known_continuation", "unknown_continuation"):
            require(0 <= getattr(self, probability) < 1, self, f"0 <= {probability} < 1")

    def predict(self, data: TrainingData) -> Matrix:
        transitions = normalize_columns(remove_self_loops(data.mirna_similarity.clip(min=0)).T)
        rates = np.where(data.associations, self.known_continuation, self.unknown_continuation)
        scores = start = normalize_columns(data.associations)
        while True:
            previous, moving = scores, rates * scores
            scores = transitions @ moving + (1 - moving.sum(axis=0)) * start
            if np.abs(scores - previous).sum(axis=0).max() < _TOLERANCE:
                return scores
