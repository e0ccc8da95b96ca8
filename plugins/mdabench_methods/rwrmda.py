"""RWRMDA: random walk with restart."""

from dataclasses import dataclass

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.graphs import normalize_columns, propagate_labels


@dataclass(frozen=True)
class RWRMDA(Predictor):
    """For each disease, the limit of a random walk with restart from its known miRNAs.

    A reconstruction, checked against neither the paper's full text nor its code. Each disease's
    scores sum to 1, so they compare only within it; a disease with no known miRNA scores 0.

    Attributes:
        restart: The restart probability. The default is from a third party's implementation.
    """

    name = "rwrmda"
    citation = "Chen, Liu and Yan 2012, Mol BioSyst 8:2792"
    category = "network"
    fidelity = "reconstruction"
    within_disease = True
    files = ()
    cost = 0.02

    restart: float = 0.9

    def __post_init__(self) -> None:
        require(0 < self.restart < 1, self, "0 < restart < 1")

    def predict(self, data: TrainingData) -> Matrix:
        transitions = normalize_columns(data.mirna_similarity)
        return propagate_labels(transitions, normalize_columns(data.associations), 1 - self.restart)
