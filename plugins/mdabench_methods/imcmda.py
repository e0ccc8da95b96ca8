"""IMCMDA: inductive matrix completion."""

from dataclasses import dataclass

import numpy as np

from mdabench import Matrix, Predictor, TrainingData, require
from mdabench_methods.numerics.linear_algebra import select_dtype

#: Entries that decay would otherwise become subnormal, which is slow, and then stay at 0.
_MIN_ENTRY = 1e-16
_NEGLIGIBLE_FRACTION = 1e-9


@dataclass(frozen=True)
class IMCMDA(Predictor):
    """A fit of the associations by SM H W' SD', with nonnegative H and W and a ridge on both.

    Follows the authors' code: multiplicative updates from a uniform random start. Departures:
    large inputs use single precision, no entry of H or W falls below 1e-16, and a negative
    similarity, for which the updates are undefined, counts as 0.

    Attributes:
        rank: The number of columns of H and W.
        sweeps: The number of updates of each factor.
    """

    name = "imcmda"
    citation = "Chen, Wang, Qu, Guan and Li 2018, Bioinformatics 34:4256"
    category = "machine learning"
    fidelity = "from-code"
    stochastic = True
    files = ()
    cost = 1.1

    rank: int = 100
    sweeps: int = 999

    def __post_init__(self) -> None:
        require(1 <= self.rank <= 10_000, self, "1 <= rank <= 10000")
        require(self.sweeps >= 1, self, "sweeps >= 1")

    def predict(self, data: TrainingData) -> Matrix:
        SM = data.integrated_mirna_similarity.clip(min=0)
        SD = data.integrated_disease_similarity.clip(min=0)
        starts = (data.rng.random((side, self.rank)) for side in data.associations.shape)
        Z, dtype = SM.T @ data.associations @ SD, select_dtype(data.associations)
        inputs = np.hstack([SM.T @ SM, Z]), np.hstack([SD.T @ SD, Z.T]), *starts
        H, W = self._fit_factors(*(np.ascontiguousarray(matrix, dtype) for matrix in inputs))
        return (SM @ H) @ (SD @ W).T

    def _fit_factors(self, PZ: Matrix, QZ: Matrix, H: Matrix, W: Matrix) -> tuple[Matrix, Matrix]:
        """Run the sweeps, given [P Z] and [Q Z'] for P = SM'SM, Q = SD'SD and Z = SM' A SD."""
        PH, _, _ = _multiply_factor(PZ, H)
        for _ in range(self.sweeps):
            QW, ZW, WQW = _multiply_factor(QZ, W)
            H = _update_factor(H, ZW, PH @ WQW)
            PH, ZH, HPH = _multiply_factor(PZ, H)
            W = _update_factor(W, ZH, QW @ HPH)
        return H, W


def _multiply_factor(PZ: Matrix, H: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """Return P H, Z'H and H'P H. Most rows of H decay to nearly 0, and are skipped."""
    sums = H @ np.ones(H.shape[1], H.dtype)
    active = np.flatnonzero(sums > _NEGLIGIBLE_FRACTION * sums.max())
    PH, ZH = np.split(PZ[active].T @ H[active], [len(H)])
    return PH, ZH, H[active].T @ PH[active]


def _update_factor(factor: Matrix, target: Matrix, fitted: Matrix) -> Matrix:
    return np.maximum(factor * (target / (fitted + factor)), _MIN_ENTRY)
