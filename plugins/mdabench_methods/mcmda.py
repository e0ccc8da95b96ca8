"""MCMDA: matrix completion."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.sparse import csr_array

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.linear_algebra import compute_leading_eigenpair
from mdabench_methods.numerics.low_rank import Shrinker

_TOLERANCE = 1e-4
_SHRINKAGE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class MCMDA(Predictor):
    """Singular value thresholding of the associations, whose ones are the only observed entries.

    A reconstruction, not checked against the paper. On real data the last iteration is far from the
    tolerance, so `rounds` is a model parameter: more fit the training pairs better and rank new
    ones worse. The textbook step, 1.2 over the observed fraction, diverges on these data.

    Attributes:
        threshold: The singular value threshold, in units of sqrt(miRNAs x diseases).
        step: The step size of the dual ascent.
        rounds: The maximum number of iterations.
    """

    name = "mcmda"
    citation = "Li, Rong, Chen, Yan and You 2017, Oncotarget 8:21187"
    category = "machine learning"
    fidelity = "reconstruction"
    files = ()
    cost = 0.5

    threshold: float = 5.0
    step: float = 1.5
    rounds: int = 500

    def __post_init__(self) -> None:
        require(self.threshold > 0, self, "threshold > 0")
        require(0 < self.step < 2, self, "0 < step < 2")
        require(self.rounds >= 1, self, "rounds >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        A = data.associations
        if not A.any():
            return np.zeros(A.shape)
        # Shrinkage decomposes the Gram matrix of the rows, so the shorter side goes first.
        return self._complete_matrix(A.T).T if len(A) > len(A.T) else self._complete_matrix(A)

    def _complete_matrix(self, A: Matrix) -> Matrix:
        threshold = self.threshold * np.sqrt(A.size)
        # Until the norm of Z exceeds the threshold, X is 0 and an iteration adds step A to Z.
        idle_rounds = int(threshold / (self.step * np.sqrt(compute_leading_eigenpair(A @ A.T)[0])))
        X: Matrix = np.zeros(A.shape)
        Z, observed = csr_array(A), np.flatnonzero(A)
        Z.data *= idle_rounds * self.step
        shrink = Shrinker(_SHRINKAGE_TOLERANCE)
        for _ in range(idle_rounds, self.rounds):
            X = shrink(Z, threshold)
            residual = 1 - X.take(observed)
            if np.sqrt(np.mean(residual**2)) < _TOLERANCE:
                break
            Z.data += self.step * residual
        return X
