"""Array types and helpers that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]


def as_read_only[ArrayT: NDArray[Any]](array: ArrayT) -> ArrayT:
    view = array.view()
    view.flags.writeable = False
    return view


def ratio(numerator: Any, denominator: Any, fill: float = 0.0) -> Matrix:
    """Divide entrywise, without warnings.

    Args:
        numerator: An array or a number.
        denominator: An array or a number that broadcasts with `numerator`.
        fill: The result where `denominator` is 0.

    Returns:
        The quotients, as floats.
    """
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    return np.divide(numerator, denominator, out=np.full(shape, fill), where=denominator != 0)
