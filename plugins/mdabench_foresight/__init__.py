"""mdabench's own predictor of the pairs that the literature reports next."""

import mdabench
from mdabench_foresight.predictor import Foresight, ForesightText


@mdabench.hookimpl
def mdabench_predictors() -> list[type[mdabench.Predictor]]:
    return [Foresight, ForesightText]
