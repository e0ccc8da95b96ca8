"""The neural predictors: their speed, and the result tables of docs/neural.md.

`python -m tests.benchmarks neural` measures the speed. `python -m tests.benchmarks.neural` prints
the tables, which takes hours without a GPU; `--help` shows how to select fewer fits.
"""

from collections import defaultdict
from dataclasses import dataclass, field, fields
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import typer
lazy import torch

import mdabench
from mdabench_neural import mdabench_predictors
from tests.benchmarks.timing import Ratio, time_call, time_literal_mdhgi

OLDER_PREDICTORS = ["degree", "snmda", "icfmda", "llcmda", "hamda", "ease"]
PREDICTORS = [
    *OLDER_PREDICTORS,
    *(p.name for p in mdabench_predictors()),
    "lightgcn[select_epochs=True]",
]
#: The predictors that read a Gaussian kernel of the training data.
KERNEL_PREDICTORS = ["llcmda", "hamda", "nimcgcn", "mmgcn-like", "gaemda", "minimda", "mkgat"]
SEED_COUNT = 3
KFOLD = "kfold[negatives=1]"
#: The label set and the metric of each column of a cross-validation table.
KFOLD_COLUMNS = [
    *(("uniform", metric) for metric in ("auroc", "auprc", "accuracy", "f1")),
    ("degree-matched", "auroc"),
    ("held-out", "auprc"),
]


def measure_ratios(thread_count=2):
    data, unit = mdabench.training_data("hmdd2"), time_literal_mdhgi()
    create_ratio = partial(Ratio, baseline="one literal MDHGI fit", baseline_value=unit)
    total_seconds, previous_thread_count = 0, torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        for predictor in mdabench_predictors():
            predictor(epochs=1, device="cpu").predict(data.for_task(0))
            seconds = time_call(partial(predictor(device="cpu").predict, data.for_task(0)), 1)
            total_seconds += seconds
            yield create_ratio(f"`{predictor.name}` on `hmdd2`", value=seconds)
    finally:
        torch.set_num_threads(previous_thread_count)
    yield create_ratio("All neural predictors on `hmdd2`", value=total_seconds)


@dataclass(frozen=True, eq=False, repr=False)
class LeakedData(mdabench.TrainingData):
    """Training data whose Gaussian kernels are those of all pairs, including the test pairs."""

    all_pairs: np.ndarray | None = None

    @property
    def mirna_kernel(self):
        return mdabench.gaussian_kernel(self.all_pairs)

    @property
    def disease_kernel(self):
        return mdabench.gaussian_kernel(self.all_pairs.T)


@dataclass(frozen=True, eq=False)
class LeakedPredictor(mdabench.Predictor):
    """A predictor that is given `LeakedData`. It keeps its name, and therefore its seeds."""

    name: str
    predictor: mdabench.Predictor
    dataset: mdabench.Dataset = field(repr=False)

    def __post_init__(self):
        for attribute in ("exclusive", "requires", "stochastic", "threshold"):
            object.__setattr__(self, attribute, getattr(self.predictor, attribute))

    def predict(self, data):
        inputs = {item.name: getattr(data, item.name) for item in fields(mdabench.TrainingData)}
        all_pairs = self.dataset.associations.astype(float)
        return self.predictor.predict(LeakedData(**inputs, all_pairs=all_pairs))


class Experiment(NamedTuple):
    """The settings of one `mdabench.run`."""

    dataset: str
    protocol: str
    predictors: list[str]
    mirna_similarity: str | None = None
    leaks_kernels: bool = False


EXPERIMENTS = {
    "hmdd2 holdout": Experiment("hmdd2", "holdout", PREDICTORS),
    "hmdd32 holdout": Experiment("hmdd32", "holdout", PREDICTORS),
    "hmdd2 rebuilt": Experiment("hmdd2", KFOLD, PREDICTORS),
    "hmdd2 misim1": Experiment("hmdd2", KFOLD, KERNEL_PREDICTORS, "misim1"),
    "hmdd2 leaked": Experiment("hmdd2", KFOLD, KERNEL_PREDICTORS, "misim1", leaks_kernels=True),
    "hmdd32-853 rebuilt": Experiment("hmdd32-853", KFOLD, PREDICTORS),
    "hmdd32-853 leaked": Experiment("hmdd32-853", KFOLD, KERNEL_PREDICTORS, leaks_kernels=True),
}


def run_experiment(experiment, seeds=SEED_COUNT, **options):
    """Return a record for each predictor, fit, label set and metric."""
    dataset, predictors = mdabench.load_dataset(experiment.dataset), experiment.predictors
    if experiment.leaks_kernels:
        registered = mdabench.Registry().predictors
        predictors = [LeakedPredictor(name, registered[name], dataset) for name in predictors]
    run = mdabench.run(
        dataset,
        predictors,
        protocol=experiment.protocol,
        mirna_similarity=experiment.mirna_similarity,
        seeds=seeds if experiment.protocol == "holdout" else 1,
        **options,
    )
    assert not run.failed, run.board[["predictor", "status", "reason"]].to_string()
    return run.metrics


def select_metric(metrics, labels, metric):
    """Return one metric's values on one label set, grouped by predictor."""
    selected = metrics[(metrics["labels"] == labels) & (metrics["metric"] == metric)]
    return selected.groupby("predictor", observed=True)["value"]


def format_range(values):
    extremes = f" ({values.min():.3f}-{values.max():.3f})" if len(values) > 1 else ""
    return f"{values.mean():.3f}{extremes}"


def build_tables(results):
    """Return the columns of each table by title, from the metrics of each experiment by name."""
    tables = defaultdict(dict)
    for name, metrics in results.items():
        dataset, setting = name.split()
        columns = {}
        if setting == "holdout":
            auprc = select_metric(metrics, "all", "auprc").agg(format_range)
            tables["Through time"][f"`{dataset}` auprc"] = auprc
            columns["Through time", f"`{dataset}` AUROC"] = "all", "auroc"
        else:
            for labels in ("uniform", "degree-matched"):
                columns[f"The leak on `{dataset}`", f"{labels} AUROC, {setting}"] = labels, "auroc"
        if setting == "rebuilt":
            title = f"Cross-validation on `{dataset}`"
            columns |= {(title, f"{labels} {m}"): (labels, m) for labels, m in KFOLD_COLUMNS}
        for (title, heading), key in columns.items():
            tables[title][heading] = select_metric(metrics, *key).mean().map("{:.3f}".format)
    return tables


def print_tables(results):
    for title, columns in build_tables(results).items():
        table = pd.DataFrame(columns).reindex(PREDICTORS).dropna(how="all").fillna("")
        table = table.rename("`{}`".format).rename_axis("Predictor")
        print(f"{title}\n\n{table.to_markdown(disable_numparse=True)}\n")


def main(dataset: str = "", seeds: int = SEED_COUNT):
    """Print the tables of one dataset, by default of all, with `seeds` fits through time."""
    print_tables(
        {
            name: run_experiment(experiment, seeds)
            for name, experiment in EXPERIMENTS.items()
            if dataset in ("", experiment.dataset)
        }
    )


if __name__ == "__main__":
    # Workers import the classes above by module name.
    from tests.benchmarks import neural

    typer.run(neural.main)
