"""The truncated singular value decomposition."""

import numpy as np

from mdabench import Matrix

#: Squared singular values that differ by less than this fraction of the largest are equal.
_TOLERANCE = 1e-12


def compute_truncated_svd(matrix: Matrix, rank: int) -> tuple[Matrix, Matrix]:
    """Compute the leading singular values of `matrix` and their left singular vectors.

    Args:
        matrix: Any matrix; the cost is cubic in its number of rows.
        rank: The number of values. Zeros are omitted, and values equal to the last are included,
            because a part of their subspace would be arbitrary.

    Returns:
        The vectors as columns, and the values, in ascending order.
    """
    squares, vectors = np.linalg.eigh(matrix @ matrix.T)
    margin = _TOLERANCE * squares[-1]
    selected = (squares > margin) & (squares >= squares[-rank:][0] - margin)
    return vectors[:, selected], np.sqrt(squares[selected])
