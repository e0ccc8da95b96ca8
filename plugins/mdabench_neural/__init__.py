"""Graph neural predictors on PyTorch. Importing this package does not import PyTorch."""

from mdabench import Predictor, hookimpl
from mdabench_neural.predictors import AGAEMD, GAEMDA, MINIMDA, MKGAT, NIMCGCN, LightGCN, MMGCNLike


@hookimpl
def mdabench_predictors() -> list[type[Predictor]]:
    """Return the predictors of the group `neural`."""
    return [NIMCGCN, MMGCNLike, GAEMDA, AGAEMD, MINIMDA, MKGAT, LightGCN]
