import pandas as pd

import mdabench


def create_worksheet(*predictors):
    """Return a worksheet on which only these predictors and `degree` are installed."""
    registry = mdabench.Registry()
    for name in set(registry.predictors) - {"degree", *predictors}:
        del registry.predictors[name]
    return mdabench.Worksheet(False, registry, {"plugins": registry, "jobs": 1, "cache": True})


def get_figures(sheet):
    return pd.DataFrame(sheet.figures).set_index("figure")
