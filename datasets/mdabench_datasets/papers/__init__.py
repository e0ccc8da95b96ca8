"""The published figures of two papers, and how each is recomputed."""

import mdabench
from mdabench_datasets.papers.chen2018 import Chen2018
from mdabench_datasets.papers.huang2019 import Huang2019


@mdabench.hookimpl
def mdabench_reproductions() -> list[type[mdabench.Reproduction]]:
    """Return the built-in papers."""
    return [Huang2019, Chen2018]
