"""DRMDA: a stacked sparse autoencoder on pairs, then a support vector classifier.

Chen, Gong, Zhang, You and Li 2018, J Cell Mol Med 22:472. A reconstruction that was not checked
against the paper. The penalties and the optimizer are chosen here, and the classifier has LIBSVM's
defaults. Its kernel matrix is approximated with at most 250 landmarks.
"""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.autoencoder import Autoencoder, apply_sigmoid
from mdabench_methods.numerics.pairs import PairFeatures, sample_pairs
from mdabench_methods.numerics.svc import fit_svc


@dataclass(frozen=True)
class DRMDA(Predictor):
    """Deep representations of the known pairs and as many random unknown pairs.

    Attributes:
        first_width: The number of hidden units of the first autoencoder.
        second_width: That of the second; the kernel's gamma is its reciprocal.
        sparsity: The target of each hidden unit's mean activation.
        sparsity_weight: The weight of the divergence from that target.
        weight_decay: The weight of half the sum of the squared weights.
        epochs: The number of training epochs of each autoencoder.
        batch_size: The number of pairs in each of their steps.
        c: The classifier's weight of the hinge loss.
    """

    name = "drmda"
    citation = "Chen, Gong, Zhang, You and Li 2018, J Cell Mol Med 22:472"
    category = "machine learning"
    fidelity = "reconstruction"
    stochastic = True
    files = ()
    cost = 9.0
    max_default_pairs = 1_000_000

    first_width: int = 250
    second_width: int = 80
    sparsity: float = 0.05
    sparsity_weight: float = 0.1
    weight_decay: float = 1e-4
    epochs: int = 10
    batch_size: int = 64
    c: float = 1.0

    def __post_init__(self) -> None:
        for count in ("first_width", "second_width", "epochs", "batch_size"):
            require(getattr(self, count) >= 1, self, f"{count} >= 1")
        require(0 < self.sparsity < 1, self, "0 < sparsity < 1")
        require(self.sparsity_weight >= 0, self, "sparsity_weight >= 0")
        require(self.weight_decay >= 0, self, "weight_decay >= 0")
        require(self.c > 0, self, "c > 0")

    def predict(self, data: TrainingData) -> Matrix:
        positives, negatives = sample_pairs(data, 1)
        if not len(negatives):
            return data.associations.copy()
        pairs = np.concatenate([positives, negatives])
        mirnas = data.integrated_mirna_similarity.astype(np.float32)
        diseases = data.integrated_disease_similarity.astype(np.float32)
        penalties = self.sparsity, self.sparsity_weight, self.weight_decay
        settings = *penalties, self.epochs, self.batch_size
        weights, bias = Autoencoder(self.first_width, *settings).fit_encoder(
            PairFeatures(mirnas, diseases).build_vectors, pairs, data.rng
        )
        # The first layer's input is a term of the miRNA plus a term of the disease.
        mirna_terms = mirnas @ weights[: len(mirnas)] + bias
        disease_terms = diseases @ weights[len(mirnas) :]
        rows, columns = np.unravel_index(pairs, data.associations.shape)
        hidden = apply_sigmoid(mirna_terms[rows] + disease_terms[columns])
        weights, bias = Autoencoder(self.second_width, *settings).fit_encoder(
            lambda indices: hidden[indices], np.arange(len(pairs)), data.rng
        )
        signs = 2 * data.associations.flat[pairs] - 1
        codes = apply_sigmoid(hidden @ weights + bias)
        classifier = fit_svc(codes, signs, self.c, 1 / self.second_width)
        row_codes = (
            apply_sigmoid(apply_sigmoid(term + disease_terms) @ weights + bias)
            for term in mirna_terms
        )
        return np.array(list(map(classifier.compute_decisions, row_codes)))
